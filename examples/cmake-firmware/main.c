// Computes a checksum in RAM for as long as it takes the timer to tick five times.
#include "board.h"

enum { PERIOD = 1000, TICKS = 5, TIMER_ENABLE = 1 << 7, INTERRUPTS_ENABLE = 1 << 3 };

static volatile uint32_t ticks;
char message[] = "123456789";

INTERRUPT void timer_handler(void) {
  if (++ticks == TICKS) __asm__ volatile("csrc mie, %0" ::"r"(TIMER_ENABLE));
  set_alarm(PERIOD);
}

IN_RAM uint32_t crc32(const volatile char *text) {
  uint32_t crc = ~0u;
  while (*text) {
    crc ^= (uint8_t)*text++;
    for (int bit = 0; bit < 8; bit++) crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
  }
  return ~crc;
}

int main(void) {
  uint32_t expected = crc32(message);
  set_alarm(PERIOD);
  __asm__ volatile("csrs mie, %0\n csrsi mstatus, %1" ::"r"(TIMER_ENABLE), "i"(INTERRUPTS_ENABLE) : "memory");
  while (ticks < TICKS)
    if (crc32(message) != expected) return 2;
  print("crc ");
  print_hex(expected);
  print("\nticks ");
  print_hex(ticks);
  print("\n");
  return 0;
}
