// The devices of QEMU's `virt` board. A real chip needs its own board.c.
#pragma once
#include <stdint.h>

#define INTERRUPT __attribute__((interrupt("machine")))
// Such code calls nothing in flash that its source does not call.
#define IN_RAM __attribute__((section(".ramcode"), noinline))

void print(const char *text);
void print_hex(uint32_t number);
// Raises the timer interrupt after so many ticks of 10 MHz.
void set_alarm(uint32_t ticks);
_Noreturn void power_off(int status);
