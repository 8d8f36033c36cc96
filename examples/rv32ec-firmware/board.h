// The devices of QEMU's `virt` board. A real chip needs its own.
#pragma once
#include <stdint.h>

#define UART (*(volatile uint8_t *)0x10000000)
#define POWER (*(volatile uint32_t *)0x100000)
#define TIMER (*(volatile uint32_t *)0x200bff8)
#define ALARM (*(volatile uint32_t *)0x2004000)
#define ALARM_HIGH (*(volatile uint32_t *)0x2004004)

enum { TIMER_ENABLE = 1 << 7, INTERRUPTS_ENABLE = 1 << 3 };

void timer_handler(void);
int main(void);
