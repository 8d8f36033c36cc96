#include "board.h"

extern uint32_t copy_source[], copy_start[], copy_end[], bss_start[], bss_end[];
int main(void);

INTERRUPT void default_handler(void) {
  print("unexpected trap\n");
  power_off(1);
}

// A function of the same name elsewhere replaces each of these.
#define DEFAULT __attribute__((weak, alias("default_handler")))
DEFAULT void exception_handler(void);
DEFAULT void software_handler(void);
DEFAULT void timer_handler(void);
DEFAULT void external_handler(void);

// Cause N jumps to entry N, so that each must keep its four bytes.
__attribute__((naked, section(".vectors"), aligned(64))) void vectors(void) {
  __asm__(".option push\n .option norvc\n .option norelax\n"
          "j exception_handler\n"
          ".rept 2\n j default_handler\n .endr\n"
          "j software_handler\n"
          ".rept 3\n j default_handler\n .endr\n"
          "j timer_handler\n"
          ".rept 3\n j default_handler\n .endr\n"
          "j external_handler\n"
          ".option pop");
}

// A naked function holds only assembly. The C part of starting up is `start`.
__attribute__((naked, section(".reset"))) void reset(void) {
  __asm__(".option push\n .option norelax\n la gp, __global_pointer$\n .option pop\n"
          "la sp, stack_top\n"
          "tail start");
}

__attribute__((used)) _Noreturn void start(void) {
  for (uint32_t *to = copy_start, *from = copy_source; to < copy_end;) *to++ = *from++;
  for (uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
  // The barrier keeps the program's accesses after the copying, and `fence.i` makes the code in RAM visible.
  __asm__ volatile(".option push\n .option arch, +zifencei\n fence.i\n .option pop" ::: "memory");
  __asm__ volatile("csrw mtvec, %0" ::"r"((uintptr_t)vectors | 1));
  power_off(main());
}
