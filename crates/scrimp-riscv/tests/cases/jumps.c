// Computed gotos and setjmp keep the values that are alive across them.
// build: -Oz
// build: -O0
// build: -O2 -fPIC
#include <setjmp.h>
#include "check.h"

static APART int interpret(const char *code) {
  static void *const labels[] = {&&add, &&swap, &&call, &&stop};
  int top = 1, other = 10;
  goto *labels[*code++];
add: top += other; goto *labels[*code++];
swap: { int old = top; top = other, other = old; } goto *labels[*code++];
call: scramble(code); goto *labels[*code++];
stop: return top * 100 + other;
}

static APART int by_distance(int index) {
  static const int distances[] = {&&first - &&first, &&second - &&first, &&third - &&first};
  goto *(&&first + distances[index]);
first: return 5;
second: scramble(0);
third: return 7 + index;
}

static jmp_buf buffer;
static APART void leave(int value) { scramble(0), longjmp(buffer, value); }

// More values than registers, whose slots must not be reused before the second return.
#define MANY(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11) each(12) each(13) each(14)
#define EARLY(n) int early##n = HIDE(n);
#define LATE(n) int late##n = HIDE(100 + n);
#define CHECK_EARLY(n) CHECK(early##n == n);
#define CHECK_LATE(n) CHECK(late##n == 100 + n);

static APART int returns_twice(void) {
  MANY(EARLY)
  if (setjmp(buffer)) {
    MANY(CHECK_EARLY)
    return 1;
  }
  MANY(LATE)
  scramble(0);
  MANY(CHECK_LATE)
  leave(2);
  return 0;
}

int main(void) {
  CHECK(interpret(scramble("\0\1\2\0\3")) == 2111);
  CHECK(by_distance(HIDE(0)) == 5 && by_distance(HIDE(1)) == 8 && by_distance(HIDE(2)) == 9);
  CHECK(returns_twice());
}
