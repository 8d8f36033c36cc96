// A naked function is its assembly and nothing else.
// build: -Oz
// build: -O0 -fstack-protector-all -fno-omit-frame-pointer
#include "check.h"

__attribute__((naked)) static unsigned stack_plus(int first, int second) { __asm__("add a0, sp, a1; ret"); }

int main(void) {
  unsigned stack;
  __asm__ volatile("mv %0, sp" : "=r"(stack));
  CHECK(stack_plus(0, 12) == stack + 12);
}

unsigned __stack_chk_guard = 0x12345678;
void __stack_chk_fail(void) { _exit(1); }
