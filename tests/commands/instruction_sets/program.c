// Prints the results of code that each extension compiles differently.
#include <stdarg.h>
#include "board.h"

volatile u32 words[] = {0, 1, 31, 0x80, 0x1234, 0xfedcba98, 0x7fffffff, 0x80000000};
volatile double reals[] = {0.0, -0.0, 1.5, -2.25, 1e-3, 16777217.0, __builtin_inf(), __builtin_nan("")};
u32 table[8];
struct record { u8 tag, flags; short level; u16 id; signed char bias; } record;

APART u32 with_bit(u32 bits, u32 index) { return bits | 1u << index; }
APART u32 without_bit(u32 bits, u32 index) { return bits & ~(1u << index); }
APART u32 flip_bit(u32 bits, u32 index) { return 1u << index ^ bits; }
APART u32 bit_of(u32 bits, u32 index) { return bits >> (index >> 1) & 1; }
APART u32 of_bytes(u32 low, u32 high) { return (low & 255) | (high & 255) << 8; }
APART u32 of_halves(u32 low, u32 high) { return (low & 0xffff) | high << 16; }
// Near misses for `packh` and `pack`, whose operands have bits that those would drop.
APART u32 overlapping(u32 low, u32 high) { return ((low & 511) | (high & 255) << 8) + ((low & 0x1ffff) | high << 16); }
APART u32 too_high(u32 low, u32 high) { return (low & 255) | (high & 511) << 8; }
APART void swap_bytes(u8 *pair) { u8 first = pair[0]; pair[0] = pair[1], pair[1] = first + 1; }

APART static void bits(u32 x, u32 y) {
  u32 index = y & 31;
  SHOW(with_bit(x, index)), SHOW(without_bit(x, index)), SHOW(flip_bit(x, index)), SHOW(bit_of(x, index));
  SHOW(of_bytes(x, y)), SHOW(of_halves(x, y)), SHOW(overlapping(x, y)), SHOW(too_high(x, y));
  if (x & 1u << index) SHOW(x & ~y);
  SHOW(x | 0x4000), SHOW(x & ~0x10000), SHOW(~(x ^ y)), SHOW(x ? y : 0), SHOW(y ? 0 : x);
  SHOW(__builtin_rotateleft32(x, y)), SHOW(__builtin_bswap32(x)), SHOW(__builtin_bitreverse32(y));
  SHOW(__builtin_popcount(x)), SHOW(x ? __builtin_clz(x) : 32), SHOW(y ? __builtin_ctz(y) : 32);
  SHOW(x < y ? x : y), SHOW((int)x > (int)y ? x : y), SHOW((signed char)x + (short)y + (u16)(x + y));
  table[x & 7] += y;
  swap_bytes((u8 *)table + (y & 15));
  record.flags ^= x, record.level += y, record.id -= x, record.bias = record.tag++;
  SHOW(table[y & 7] + record.flags + record.level + record.id + record.bias);
}

APART static void arithmetic(u32 x, u32 y) {
  SHOW(x * 10 + y), SHOW(x * 60), SHOW(x * -7), SHOW(y * 1103515245), SHOW(x * y);
  SHOW(x / 10), SHOW((int)x % 8), SHOW(x % (y | 1)), SHOW((int)x / (int)(y >> 1 | 1));
  u64 wide = (u64)x * y + ((long long)(int)x * (int)y >> 7);
  SHOW(wide >> 32), SHOW(wide << (y & 63) >> 32), SHOW(wide / (y | 1ull));
}

// Keeps both arguments over calls, and returns zero in more than one place.
APART int search(u32 low, u32 high) {
  SHOW(1);
  if (low > high) return 0;
  show(high, low), show(low, high);
  if (high - low < 200) return search(low + 90, high) + 1;
  SHOW(2);
  return 0;
}

APART static u32 many(u32 a, u64 b, u32 c, u32 d, u32 e, u64 f, u32 g, u32 h, u32 i, u32 j, u32 k, u32 l, u32 m) {
  scramble();
  SHOW(a), SHOW(b >> 3), SHOW(c), SHOW(d), SHOW(e), SHOW(f >> 5), SHOW(g), SHOW(h), SHOW(i), SHOW(j), SHOW(k), SHOW(l);
  return a + c + d + e + g + h + i + j + k + l + m;
}

APART static u32 only_locals(u32 index) {
  volatile u32 local[3] = {4, 5, 6};
  return local[index % 3];
}

#define REALS(name, type, SHOW_REAL, suffix)                                                                    \
  APART static void name(type x, type y) {                                                                      \
    SHOW_REAL(x + y), SHOW_REAL(x - y), SHOW_REAL(x * y), SHOW_REAL(x / y), SHOW_REAL(-x);                      \
    SHOW_REAL(__builtin_fabs##suffix(x)), SHOW_REAL(__builtin_copysign##suffix(2, y == y ? y : 1));             \
    SHOW_REAL(x < y ? x : 3), SHOW_REAL(x * (type)0.1 + 100000), SHOW_FLOAT(x), SHOW_DOUBLE(y);                 \
    SHOW((x < y) | (x <= y) << 1 | (x == y) << 2 | (x != y) << 3 | !(x > y) << 4 | !(x >= y) << 5);             \
    SHOW(__builtin_isunordered(x, y) | __builtin_islessgreater(x, y) << 1 | __builtin_isinf(x) << 2);           \
    if (__builtin_fabs##suffix(x) < 1e9f) SHOW((int)x), SHOW((u32)__builtin_fabs##suffix(x)), SHOW((long long)x); \
  }                                                                                                             \
  /* More values live through calls than there are saved registers, in frames of each kind. */                  \
  APART static void name##_under_pressure(u32 count) {                                                          \
    type a = (int)words[5], b = words[5], c = a / 3, d = b / 5, e = a / 7, f = b / 9, g = a / 11, h = b / 13;   \
    type i = a / 15, j = b / 17, k = a / 19, l = b / 21, m = a / 23, n = b / 25;                                \
    while (count--) {                                                                                           \
      type first = a;                                                                                           \
      SHOW_REAL(a);                                                                                             \
      a = b + n, b = c, c = d - e, d = e, e = f, f = g * 2, g = h, h = i, i = j, j = k, k = l, l = m, m = n;    \
      n = first;                                                                                                \
    }                                                                                                           \
  }                                                                                                             \
  APART static type name##_in_large_frame(type x, u32 index) {                                                  \
    volatile type large[1200];                                                                                  \
    large[index] = x, large[1199] = x + 1, scramble();                                                          \
    return large[index] + large[1199] * x;                                                                      \
  }                                                                                                             \
  APART static type name##_in_dynamic_frame(type x, u32 count) {                                                \
    volatile type dynamic[count];                                                                               \
    dynamic[count - 1] = x + 1, scramble();                                                                     \
    return dynamic[count - 1] * x;                                                                              \
  }
REALS(floats, float, SHOW_FLOAT, f)
REALS(doubles, double, SHOW_DOUBLE, )

APART static double own_crowded(float a, double b, int c, struct pair d, struct mixed e, float f, float g, double h, u64 i,
                                float j, double k, int l, int m, int n, double o, float p) {
  SHOW_DOUBLE(native_crowded(p, o, n, d, native_mixed(d), j, g, k, i, f, h, m, l, c, b, a));
  return e.weight * e.count + a + o;
}

APART static double own_sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double sum = 0;
  while (count--) sum = native_sum(3, sum, va_arg(list, double), 0.5);
  return sum;
}

static void float_instructions(float x, double y) {
#if __riscv_flen >= 32
  float root, sum = x;
  u32 class;
  __asm__("fsqrt.s %0, %2; fclass.s %1, %2" : "=&f"(root), "=r"(class) : "f"(x));
  __asm__("fadd.s %0, %0, %1; fmv.w.x fs0, zero; fmv.w.x ft0, zero" : "+f"(sum) : "f"(2.5f) : "fs0", "ft0");
  register float named __asm__("fa3") = sum;
  __asm__("fneg.s fa3, fa3" : "+f"(named));
  sum = named;
  SHOW_FLOAT(root), SHOW(class), SHOW_FLOAT(sum), SHOW_FLOAT(__builtin_fmaf(x, sum, root)), SHOW_FLOAT(__builtin_fminf(x, 1));
  float a = x + 0.3f, b = words[4], c = words[2];
  SHOW_FLOAT(__builtin_fmaf(-a, b, c)), SHOW_FLOAT(__builtin_fmaf(a, c, -b)), SHOW_FLOAT(__builtin_fmaf(b, -c, -a));
  SHOW_FLOAT(__builtin_fmaf(a, a, b * -x)), SHOW_FLOAT(__builtin_fmaf(x, x, __builtin_copysignf(a, -c)));
#endif
#if __riscv_flen >= 64
  __asm__("fmul.d %0, %0, %1" : "+f"(y) : "f"(0.1));
  SHOW_DOUBLE(y), SHOW_DOUBLE(__builtin_fma(y, y, x)), SHOW_DOUBLE(__builtin_fmax(y, 0.125));
#endif
}

#define HANDLER __attribute__((interrupt("machine")))
volatile u32 events;
volatile float level = 1;
APART static void count_event(void) { events++; }
APART static float filtered(float x) { return x * level + 2; }
HANDLER void calls_leaf(void) { count_event(); }
HANDLER void computes(void) { level = level * 3 + words[1], reals[4] *= 1.25; }
HANDLER void calls_own(void) { float old = level; level = filtered(old) + filtered(old + 1) - old; }
HANDLER void calls_native(void) { float old = level * 2; scramble(), level = old + 1; }

int main(void) {
  for (u32 first = 0; first < 8; first++) {
    for (u32 second = 0; second < 8; second++) {
      bits(words[first], words[second]), arithmetic(words[first], words[second]);
      floats(reals[first], reals[second]), doubles(reals[first], reals[second]);
    }
    u32 x = words[first], y = words[4];
    SHOW(search(x, words[3])), SHOW(search(words[1], x)), SHOW(only_locals(x));
    SHOW(many(x, (u64)y << 20, x + 1, y + 2, x + 3, ~(u64)x, y + 4, x + 5, y + 6, x + 7, y + 8, x + 9, y + 10));
    double real = reals[first];
    SHOW_FLOAT(floats_in_large_frame(real, first)), SHOW_DOUBLE(doubles_in_large_frame(real, first));
    SHOW_FLOAT(floats_in_dynamic_frame(real, first + 1)), SHOW_DOUBLE(doubles_in_dynamic_frame(real, first + 1));
    SHOW_DOUBLE(own_sum(5, real, 1.0, 2.0, real, 3.0)), float_instructions(real, real);
  }
  floats_under_pressure(words[2]), doubles_under_pressure(words[2]);
  SHOW_DOUBLE(call_crowded(own_crowded));
  u32 damaged = damaged_by(calls_leaf) + damaged_by(computes) + damaged_by(calls_own) + damaged_by(calls_native);
  SHOW(events), SHOW_FLOAT(level), SHOW_DOUBLE(reals[4]);
  show(0, damaged);
}
