// Start-up code and I/O for judged programs under qemu-riscv32. The argument is a limit in milliseconds of CPU time.
#include <stdio.h>
#include <stdlib.h>

enum { WRITE = 64, EXIT = 93, SETITIMER = 103, ITIMER_PROF = 2, ABORTED = 134 };

static long system_call(long number, long first, long second, long third) {
  register long a0 __asm__("a0") = first, a1 __asm__("a1") = second, a2 __asm__("a2") = third;
#ifdef __riscv_abi_rve
  register long selector __asm__("t0") = number;
#else
  register long selector __asm__("a7") = number;
#endif
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(selector) : "memory");
  return a0;
}

void _exit(int status) {
  for (;;) system_call(EXIT, status, 0, 0);
}

__attribute__((weak)) void abort(void) { _exit(ABORTED); }

static int put(char letter, FILE *file) {
  system_call(WRITE, 1, (long)&letter, 1);
  return (unsigned char)letter;
}

static FILE console = FDEV_SETUP_STREAM(put, NULL, NULL, _FDEV_SETUP_WRITE);
FILE *const stdin = &console, *const stdout = &console, *const stderr = &console;

int main(int, char **);
extern void (*__preinit_array_start[])(void), (*__init_array_end[])(void);

__attribute__((used)) static void start(char **arguments) {
  // A limit on CPU time gives the same verdict on a busy machine.
  long milliseconds = 0;
  for (char *digit = arguments[1]; digit && *digit; digit++) milliseconds = milliseconds * 10 + *digit - '0';
  long timer[] = {0, 0, milliseconds / 1000, milliseconds % 1000 * 1000};
  system_call(SETITIMER, ITIMER_PROF, (long)timer, 0);
  arguments[1] = NULL;
  for (void (**constructor)(void) = __preinit_array_start; constructor != __init_array_end;) (*constructor++)();
  exit(main(1, arguments));
}

__asm__(".pushsection .text._start, \"ax\"; .globl _start; _start:\n"
        ".option push; .option norelax; la gp, __global_pointer$; .option pop\n"
        "la tp, __tls_base; addi a0, sp, 4; tail start; .popsection");
