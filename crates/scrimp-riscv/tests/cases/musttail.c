// A million guaranteed tail calls fit the stack, with arguments that change places in registers and in memory.
// build: -Oz
// build: -O0
// build: -march=rv32ec
#include "check.h"

#define ARGS int count, int a, int b, int c, int d, int e, int f, int g, int h, int i
typedef struct { int words[5]; } Large;
int pong(ARGS);
int (*volatile indirect)(ARGS) = pong;

APART int ping(ARGS) {
  volatile char room[3000];
  room[2999] = 0;
  if (!count) return a + 10 * g + 100 * h + 1000 * i;
  __attribute__((musttail)) return indirect(count - 1, i, b, c, d, e, f, a, g, h);
}

APART int pong(ARGS) {
  scramble(0);
  __attribute__((musttail)) return ping(count, a, b, c, d, e, f, g, i, h);
}

APART Large last(int value) { return (Large){{[4] = value}}; }
APART Large first(int value) { __attribute__((musttail)) return last(value + 1); }

int main(void) {
  CHECK(ping(HIDE(1000000), 1, 0, 0, 0, 0, 0, 2, 3, 4) == 2314);
  CHECK(first(HIDE(4)).words[4] == 5);
}
