// Takes a reading at each tick of the timer, and prints their average in millivolts.
#include "board.h"

enum { PERIOD = 1000, READINGS = 8 };

static volatile uint16_t readings[READINGS];
static volatile uint8_t taken;
static uint16_t sensor = 300;

// Stands in for a 10-bit converter.
static uint16_t read_sensor(void) { return sensor = (sensor * 5 + 17) % 1024; }

// `mtvec` takes a multiple of four.
__attribute__((interrupt("machine"), aligned(4))) void timer_handler(void) {
  readings[taken] = read_sensor();
  ALARM = TIMER + PERIOD;
  if (++taken == READINGS) __asm__ volatile("csrc mie, %0" ::"r"(TIMER_ENABLE));
}

static void print(const char *text) {
  while (*text) UART = *text++;
}

static void print_number(uint32_t number) {
  if (number >= 10) print_number(number / 10);
  UART = '0' + number % 10;
}

int main(void) {
  ALARM_HIGH = 0;
  ALARM = TIMER + PERIOD;
  __asm__ volatile("csrs mie, %0\n csrsi mstatus, %1" ::"r"(TIMER_ENABLE), "i"(INTERRUPTS_ENABLE) : "memory");
  while (taken < READINGS) {}

  uint32_t sum = 0;
  for (int index = 0; index < READINGS; index++) sum += readings[index];
  print("average ");
  print_number(sum * 3300 / (1023 * READINGS));
  print(" mV\n");
  return 0;
}
