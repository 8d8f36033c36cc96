// Each operation at each width gives the old value, stores the new one and leaves its neighbours alone.
// build: -Oz
// build: -O0
// build: -march=rv32imc
// build: -march=rv32imc -Xclang -target-feature -Xclang +forced-atomics
// build: -march=rv32eac
#include "check.h"

#define ORDER __ATOMIC_SEQ_CST
#define UPDATE(operation, new) \
  old = *place; \
  CHECK(operation(place, value, ORDER) == old && *place == (T)(new))

#define TEST(name, type) \
  static APART void name(int index, type value) { \
    typedef type T; \
    static _Alignas(8) T cells[6]; \
    for (int each = 0; each < 6; each++) cells[each] = -3; \
    T *place = scramble(cells + index), old, expected = 1; \
    __atomic_store_n(place, (T)0x8182838485868788, ORDER); \
    CHECK(__atomic_load_n(place, ORDER) == (T)0x8182838485868788); \
    UPDATE(__atomic_fetch_add, (unsigned long long)old + value); \
    UPDATE(__atomic_fetch_xor, old ^ value); \
    UPDATE(__atomic_fetch_max, old > value ? old : value); \
    UPDATE(__atomic_fetch_nand, ~(old & value)); \
    UPDATE(__atomic_fetch_min, old < value ? old : value); \
    UPDATE(__atomic_fetch_sub, (unsigned long long)old - value); \
    UPDATE(__atomic_fetch_or, old | value); \
    UPDATE(__atomic_fetch_and, old & value); \
    UPDATE(__atomic_exchange_n, value); \
    CHECK(!__atomic_compare_exchange_n(place, &expected, 9, 0, ORDER, ORDER) && expected == value); \
    CHECK(__atomic_compare_exchange_n(place, &expected, -9, 0, ORDER, ORDER) && *place == (T)-9); \
    __atomic_thread_fence(__ATOMIC_ACQUIRE); \
    for (int each = 0; each < 6; each++) CHECK(each == index || cells[each] == (T)-3); \
  }

TEST(bytes, unsigned char)
TEST(signed_bytes, signed char)
TEST(halves, unsigned short)
TEST(signed_halves, short)
TEST(words, unsigned)
TEST(signed_words, int)
TEST(pairs, long long)

int main(void) {
  for (int index = 1; index < 5; index++) {
    long long value = HIDE(index & 2 ? -0x1234567890abcd15 : 0x1234567870ab4d15);
    bytes(index, value), signed_bytes(index, value), halves(index, value), signed_halves(index, value);
    words(index, value), signed_words(index, value), pairs(index, value);
  }
  static float sum = 1.5f;
  CHECK(__atomic_fetch_add(&sum, HIDE(2.0f), ORDER) == 1.5f && sum == 3.5f);
}
