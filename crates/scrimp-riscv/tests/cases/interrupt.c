// A handler returns with the instruction of its mode. One that calls saves even the registers that it does not use.
// build: -Oz
// build: -O0 -msave-restore
// has: mret
// has: sret
// has: sw t6,
// has: lw a7,
// lacks: __riscv_save
#include "check.h"

volatile int ticks;
__attribute__((interrupt("machine"))) void calls(void) { scramble(0); }
__attribute__((interrupt("supervisor"))) void counts(void) { ticks++; }

int main(void) {}
