// Has every kind of frame and of shared code that the back end makes.
#include <stdarg.h>
#define APART __attribute__((noinline))

int sink(int value);
volatile int port[8];

static inline __attribute__((always_inline)) int inner(int x) {
  return sink(x) ^ 9; // inner
}

static inline __attribute__((always_inline)) int outer(int x) {
  return inner(x + 1) * 3; // outer
}

APART int inlines(int x) {
  return outer(x) + 1; // inlines
}

APART static int leaf(int x) {
  port[0] = x; // leaf
  return port[1];
}

APART int parks(int x) {
  return leaf(x) + 1; // parks
}

#define BUSY(name, n)                                    \
  APART int name(int a, int b, int c) {                  \
    int first = sink(a + n);                             \
    port[2] = (first ^ 0x12345) + (b << 7) - c;          \
    port[3] = (first | 0x54321) - (c >> 3) + b;          \
    int second = sink(b * n);                            \
    port[n] = second;                                    \
    return (second ^ 0x7654) + (first << 9) + c * 0x321; \
  }
BUSY(busy1, 1)
BUSY(busy2, 2)
BUSY(busy3, 3)
BUSY(busy4, 4)
BUSY(busy5, 5)

// A routine that made the rest of these frames and then jumped to `sink` would hide them from it.
#define ROOMY(name, n)                    \
  APART int name(void) {                  \
    volatile char room[400];              \
    room[0] = sink(0x1234567 + port[1]);  \
    room[port[n] & 1] = n;                \
    return room[0] + n;                   \
  }
ROOMY(roomy1, 1)
ROOMY(roomy2, 2)
ROOMY(roomy3, 3)
ROOMY(roomy4, 4)

APART int huge(int x) {
  volatile char room[9000];
  room[x] = 1;
  return sink(room[x]) + x;
}

APART int dynamic(int count) {
  int total = 0;
  for (int round = 1; round < 3; round++) {
    volatile char room[count * round];
    room[0] = round;
    total += sink(room[0]);
  }
  return total;
}

APART int variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = 0;
  while (count--) total += sink(va_arg(list, int));
  va_end(list);
  return total;
}

APART int table(int x) {
  switch (x) {
    case 0: return busy1(1, 2, 3) + 1;
    case 1: return busy2(4, 5, 6) - 2;
    case 2: return busy3(7, 8, 9) ^ 3;
    case 3: return busy4(1, 4, 7) | 4;
    case 4: return busy5(2, 5, 8) & 5;
    case 5: return roomy1() + roomy2();
    case 6: return roomy3() - roomy4();
    case 7: return huge(x) * 3;
    case 8: return dynamic(x) << 1;
    case 9: return variadic(2, x, 7) >> 1;
    default: return inlines(x) + parks(x);
  }
}

APART int computed(int x) {
  static void *const next[] = {&&odd, &&even, &&done};
  goto *next[x++];
odd:
  sink(1);
  goto *next[x++];
even:
  sink(2);
  goto *next[x++];
done:
  return x;
}

APART __attribute__((noreturn)) void never_returns(int x) {
  sink(sink(x) + x);
  for (;;) __asm__ volatile("li a0, 42; li a7, 93; ecall");
}

int main(void) {
  for (int x = 0; x < 11; x++) port[7] = table(x);
  computed(port[1] & 0);
  if (port[1] == 0) never_returns(1);
  return 0;
}
