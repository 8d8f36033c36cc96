// Arithmetic, comparisons, conversions and intrinsics at each precision.
// build: -fno-math-errno
// build: -O0 -fno-math-errno
// build: -march=rv32ec -fno-math-errno
// build: -march=rv32imafc -mabi=ilp32f -fno-math-errno
// build: -march=rv32imafdc -mabi=ilp32d -fno-math-errno
#include "check.h"

#define ARITHMETIC(T) { \
    T big = HIDE((T)6), small = HIDE((T)-1.5); \
    CHECK(big + small == 4.5f && big - small == 7.5f && big * small == -9 && big / small == -4 && -small == 1.5f); \
    CHECK(big > small && small <= big && big != small && !(big < small)); \
    CHECK((int)small == -1 && (unsigned)big == 6 && (long long)small == -1 && (unsigned char)big == 6); \
    CHECK((T)HIDE(-6) == -big && (T)HIDE(6ull) == big && (T)HIDE((signed char)-6) == -big); \
    CHECK(HIDE((float)small) == -1.5f && HIDE((double)small) == -1.5 && (T)HIDE(-1.5) == small); \
    CHECK(__builtin_signbit(small) && __builtin_isnormal(small) && !__builtin_isnan(big)); \
  }

#define SPECIAL(T, suffix) { \
    T nan = HIDE((T)__builtin_nan("")), infinity = HIDE((T)__builtin_inf()), value = HIDE((T)-2.5); \
    CHECK(nan != nan && !(nan < value) && !(nan >= value) && __builtin_isunordered(value, nan)); \
    CHECK(!__builtin_islessgreater(nan, value) && __builtin_islessgreater(infinity, value)); \
    CHECK(__builtin_isinf(-infinity) && !__builtin_isfinite(nan) && __builtin_fpclassify(0, 1, 2, 3, 4, value * 0) == 4); \
    CHECK(__builtin_fabs##suffix(value) == 2.5f && __builtin_copysign##suffix(infinity, value) == -infinity); \
    CHECK(__builtin_powi##suffix(value, HIDE(2)) == 6.25f); \
  }

#define LIBRARY(T, suffix) { \
    T value = HIDE((T)-2.5), nan = HIDE((T)__builtin_nan("")); \
    int exponent; \
    CHECK(__builtin_floor##suffix(value) == -3 && __builtin_ceil##suffix(value) == -2); \
    CHECK(__builtin_trunc##suffix(value) == -2 && __builtin_round##suffix(value) == -3); \
    CHECK(__builtin_rint##suffix(value) == -2 && __builtin_lround##suffix(value) == -3); \
    CHECK(__builtin_llrint##suffix(value) == -2 && __builtin_sqrt##suffix(value * value) == 2.5f); \
    CHECK(__builtin_fmin##suffix(nan, value) == value && __builtin_fmax##suffix(value, 1) == 1); \
    CHECK(__builtin_fma##suffix(value, value, value) == 3.75f && __builtin_fmod##suffix(value, 2) == -0.5f); \
    CHECK(__builtin_frexp##suffix(value, &exponent) == -0.625f && __builtin_ldexp##suffix(value, exponent) == -10); \
  }

int main(void) {
  ARITHMETIC(_Float16)
  ARITHMETIC(float)
  ARITHMETIC(double)
  SPECIAL(float, f)
  SPECIAL(double, )
  LIBRARY(float, f)
  LIBRARY(double, )
  ARITHMETIC(long double)
  SPECIAL(long double, l)
}
