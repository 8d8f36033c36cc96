#include "board.h"

extern uint32_t data_source[], data_start[], data_end[], bss_start[], bss_end[];

// A naked function holds only assembly. The C part of starting up is `start`.
__attribute__((naked, section(".reset"))) void reset(void) {
  __asm__(".option push\n .option norelax\n la gp, __global_pointer$\n .option pop\n"
          "la sp, stack_top\n"
          "tail start");
}

__attribute__((used)) _Noreturn void start(void) {
  for (uint32_t *to = data_start, *from = data_source; to < data_end;) *to++ = *from++;
  for (uint32_t *to = bss_start; to < bss_end;) *to++ = 0;
  // The barrier keeps the program's accesses after the copying.
  __asm__ volatile("csrw mtvec, %0" ::"r"(timer_handler) : "memory");
  int status = main();
  for (;;) POWER = status ? status << 16 | 0x3333 : 0x5555;
}
