#include "board.h"

#define UART (*(volatile uint8_t *)0x10000000)
#define MTIME ((volatile uint32_t *)0x200bff8)
#define MTIMECMP ((volatile uint32_t *)0x2004000)
#define POWER (*(volatile uint32_t *)0x100000)

void print(const char *text) {
  while (*text) UART = *text++;
}

void print_hex(uint32_t number) {
  for (int shift = 28; shift >= 0; shift -= 4) UART = "0123456789abcdef"[number >> shift & 15];
}

void set_alarm(uint32_t ticks) {
  uint32_t high, low;
  do {
    high = MTIME[1];
    low = MTIME[0];
  } while (high != MTIME[1]);
  uint64_t alarm = ((uint64_t)high << 32 | low) + ticks;
  MTIMECMP[1] = alarm >> 32;
  MTIMECMP[0] = alarm;
}

void power_off(int status) {
  for (;;) POWER = status ? status << 16 | 0x3333 : 0x5555;
}
