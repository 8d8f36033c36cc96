// Switches of each shape agree with a chain of comparisons, at and around every case.
// build: -Oz
// build: -O0
// build: -fPIC -march=rv32ec
// build: -O2 -fno-jump-tables
#include "check.h"

static volatile int chosen;
#define CASE(value) case value: chosen = __COUNTER__; scramble(0); chosen = (int)(value) ^ 0x55; break;
#define COMPARE(value) if (HIDE(key) == (__typeof__(key))(value)) expected = (int)(value) ^ 0x55;
#define LIST(value) value,
#define TEST(name, type, cases) \
  static APART void name##_of(type key) { \
    int expected = chosen = -1; \
    switch (key) { cases(CASE) } \
    cases(COMPARE) \
    CHECK(chosen == expected); \
  } \
  static void name(void) { \
    static const unsigned long long keys[] = {cases(LIST)}; \
    for (unsigned index = 0; index < 4 * sizeof keys / sizeof *keys; index++) \
      name##_of(keys[index / 4] + (index % 4 == 3 ? 1ull << 32 : index % 4 - 1ull)); \
  }

#define RUN(each, from) each(from) each(from + 1) each(from + 2) each(from + 3) each(from + 5) each(from + 6) each(from + 7)
#define DENSE(each) RUN(each, -9) RUN(each, 0) RUN(each, 8) RUN(each, 17)
#define ENDS(each) RUN(each, -128) RUN(each, 120)
#define SPARSE(each) each(-0x7fffffff - 1) each(-4096) each(7) each(2048) each(99999) RUN(each, 0x7ffffff8)
#define STRIDED(each) each(0) each(16) each(32) each(48) each(64) each(96) each(112) each(128) each(144) each(160)
#define WIDE(each) RUN(each, 0xfffffffcll) RUN(each, -3ll) each(1ll << 62)
TEST(dense, int, DENSE)
TEST(ends, signed char, ENDS)
TEST(sparse, int, SPARSE)
TEST(strided, unsigned short, STRIDED)
TEST(wide, long long, WIDE)

int main(void) { dense(), ends(), sparse(), strided(), wide(); }
