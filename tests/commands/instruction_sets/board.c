// Start-up code and output on QEMU's `virt` board, and the native side of calls.
#include <stdarg.h>
#include "board.h"

#define UART (*(volatile u8 *)0x10000000)

static void hex(u32 value, char end) {
  for (int shift = 28; shift >= 0; shift -= 4) UART = "0123456789abcdef"[value >> shift & 15];
  UART = end;
}

void show(u32 line, u32 value) { hex(line, ' '), hex(value, '\n'), scramble(); }
void show_float(u32 line, float value) { show(line, value == value ? (union { float f; u32 u; }){value}.u : -1); }
void show_double(u32 line, double value) {
  u64 bits = value == value ? (union { double f; u64 u; }){value}.u : -1;
  show(line, bits >> 32), show(line, bits);
}

void *memset(void *to, int byte, u32 count) {
  while (count--) ((volatile u8 *)to)[count] = byte;
  return to;
}

void *memcpy(void *to, const void *from, u32 count) {
  while (count--) ((volatile u8 *)to)[count] = ((const u8 *)from)[count];
  return to;
}

double native_crowded(float a, double b, int c, struct pair d, struct mixed e, float f, float g, double h, u64 i, float j,
                      double k, int l, int m, int n, double o, float p) {
  double all[] = {a, b, c, d.first, d.second, e.weight, e.count, f, g, h, i, j, k, l, m, n, o, p}, sum = 0;
  for (u32 index = 0; index < sizeof all / sizeof *all; index++) sum = 3 * sum + all[index];
  return sum;
}

double call_crowded(crowded *callee) {
  return callee(1, 2, 3, (struct pair){4, 5}, (struct mixed){6, 7}, 8, 9, 10, 11ull << 31, 12, 13, 14, 15, 16, 17, 18);
}

struct mixed native_mixed(struct pair pair) { return (struct mixed){pair.first, pair.second}; }

double native_sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double sum = 0;
  while (count--) sum = 2 * sum + va_arg(list, double);
  return sum;
}

#ifdef __riscv_32e
#define UPPER(list)
#else
#define UPPER(list) list
#endif
#if __riscv_flen == 64
#define FLOATS(list, text) ".irp n," list "\n" text "\n.endr\n"
#define F "d"
#elif __riscv_flen == 32
#define FLOATS(list, text) ".irp n," list "\n" text "\n.endr\n"
#define F "s"
#else
#define FLOATS(list, text)
#endif
#define LOWER "1,5,6,7,8,9,10,11,12,13,14,15"
#define HIGHER "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
#define INTEGERS(text) ".irp n," LOWER UPPER("," HIGHER) "\n" text "\n.endr\n"

__asm__(".section .start, \"ax\"; .globl _start; _start:\n"
        ".option push; .option norelax; la gp, __global_pointer$; .option pop\n"
        "li sp, 0x80100000; li t0, 0x2000; csrs mstatus, t0; la t0, crash; csrw mtvec, t0\n"
        "call main; li t1, 0x5555; j 1f\n"
        ".balign 4; crash: li t1, 0x13333\n"
        "1: li t0, 0x100000; sw t1, 0(t0); j 1b\n"

        ".text; .globl scramble; scramble:\n"
        ".irp n,5,6,7,10,11,12,13,14,15" UPPER(",16,17,28,29,30,31") "\n li x\\n, -\\n\n .endr\n"
        FLOATS("0,1,2,3,4,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31", "fmv.w.x f\\n, t0")
#ifdef __riscv_float_abi_single
        // Of a `double` in a saved register, only half is kept.
        "addi sp, sp, -16; fsw fs0, 0(sp); flw fs0, 0(sp); addi sp, sp, 16\n"
#elif defined __riscv_float_abi_soft
        FLOATS("8,9,18,19,20,21,22,23,24,25,26,27", "fmv.w.x f\\n, t0")
#endif
        "ret\n"

        // The handler is entered as by a trap whose `mret` leads to the check.
        ".globl damaged_by; damaged_by: addi sp, sp, -256\n"
        INTEGERS("sw x\\n, 4*\\n(sp)")
        "mv tp, a0; csrw mscratch, sp; la t0, 2f; csrw mepc, t0; li t0, 0x1800; csrs mstatus, t0\n"
        FLOATS("0,2,3,4," LOWER "," HIGHER, "li t0, 200+\\n; fcvt." F ".w f\\n, t0")
        INTEGERS("li x\\n, 100+\\n")
        "jr tp\n"
        "2: li tp, 0\n"
        INTEGERS("addi x\\n, x\\n, -100-\\n; snez x\\n, x\\n; add tp, tp, x\\n")
        FLOATS("0,2,3,4," LOWER "," HIGHER, "fcvt.w." F " t0, f\\n; addi t0, t0, -200-\\n; snez t0, t0; add tp, tp, t0")
        "csrr t0, mscratch; sub t1, t0, sp; snez t1, t1; add tp, tp, t1; mv sp, t0\n"
        INTEGERS("lw x\\n, 4*\\n(sp)")
        "mv a0, tp; addi sp, sp, 256; ret");
