// Frames that are large, over-aligned or of changing size, with arguments on the stack above and below.
// build: -Oz
// build: -O0
// build: -march=rv32e
// build: -O2 -fno-omit-frame-pointer -msave-restore
#include <stdarg.h>
#include "check.h"

#define TEN int a, int b, int c, int d, int e, int f, int g, int h, int i, int j
APART int weigh(TEN) { return scramble(0), a + b + c + d + e + f + g + h + 100 * i + 1000 * j; }

#define FRAME(name, declaration, size, alignment) \
  APART int name(TEN, ...) { \
    volatile int before = a; \
    declaration; \
    volatile int after = b; \
    CHECK((unsigned)scramble(bytes) % alignment == 0); \
    __builtin_memset(scramble(bytes), 0x55, size); \
    bytes[0] = c, bytes[size - 1] = d; \
    int sum = weigh(a, b, c, d, e, f, g, h, j, i); \
    va_list list; \
    va_start(list, j); \
    CHECK(va_arg(list, long long) == -5 && before == a && after == b); \
    CHECK(bytes[0] == c && bytes[1] == 0x55 && bytes[size - 1] == d); \
    return sum + j; \
  }

FRAME(just_beyond_reach, char bytes[2030], 2030, 1)
FRAME(five_kilobytes, char bytes[5000], 5000, 1)
FRAME(megabyte, char bytes[1 << 20], (1 << 20), 1)
FRAME(aligned, _Alignas(64) char bytes[10], 10, 64)
FRAME(page_aligned, _Alignas(8192) char bytes[10], 10, 8192)
FRAME(dynamic, char bytes[j * 7], j * 7, 1)
FRAME(dynamic_aligned, char *bytes = __builtin_alloca_with_align(j * 7, 128 * 8), j * 7, 128)
FRAME(dynamic_and_large, _Alignas(32) char large[70000]; scramble(large); char bytes[j * 7], j * 7, 1)

static APART void gives_back(int count) {
  void *first = 0;
  for (int round = 0; round < 3; round++) {
    int numbers[count];
    first = first ? first : scramble(numbers);
    CHECK(scramble(numbers) == first);
  }
}

int main(void) {
  int (*volatile functions[])(TEN, ...) = {just_beyond_reach, five_kilobytes, megabyte, aligned, page_aligned, dynamic,
                                           dynamic_aligned, dynamic_and_large};
  for (int index = 0; index < 8; index++) CHECK(functions[index](1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -5LL) == 10046);
  gives_back(HIDE(33));
}
