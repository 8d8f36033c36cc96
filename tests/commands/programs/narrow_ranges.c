// Range tests of bytes are done in whole words, also where the range wraps around. Sums that saturate are clamped.
// Each result is compared with one that volatile keeps the optimizer away from.
typedef unsigned char byte;
#define APART __attribute__((noinline))
#define RANGES(X) X(0, 1) X(48, 10) X(100, 253) X(200, 56) X(200, 57) X(255, 2) X(1, 254) X(128, 128)
#define DEFINE(low, count) \
  static APART int inside_##low##_##count(byte *x) { return (byte)(*x - low) < count; } \
  static APART int beyond_##low##_##count(byte *x) { return (byte)(*x - low) > count; } \
  static APART int in_word_##low##_##count(int x) { return (byte)(x - low) < count; }
RANGES(DEFINE)

static APART short sum(short a, short b) { return __builtin_elementwise_add_sat(a, b); }
static APART int difference(short a, short b) { return __builtin_elementwise_sub_sat(a, b); }
static APART int product(signed char a, short b) { return (short)(a * (signed char)b) + (short)(a * b); }
static APART int quotient(short a) { return (short)(a / -2) + (short)(a % 7); }

static int clamp(volatile int x) { return x > 32767 ? 32767 : x < -32768 ? -32768 : x; }
static int narrow(volatile int x) { return (short)x; }

int main(void) {
  for (volatile int x = 0; x < 256; x++) {
    byte value = x;
#define CHECK(low, count) { \
    volatile int distance = (x - low) & 255; \
    if (inside_##low##_##count(&value) != (distance < count)) return 1; \
    if (beyond_##low##_##count(&value) != (distance > count)) return 2; \
    if (in_word_##low##_##count(x + 512) != (distance < count)) return 3; }
    RANGES(CHECK)
  }
  static volatile const short edges[] = {-32768, -32767, -129, -128, -1, 0, 1, 127, 16384, 32767};
  for (int i = 0; i < 10; i++) {
    for (int j = 0; j < 10; j++) {
      volatile int a = edges[i], b = edges[j], low_a = (signed char)a, low_b = (signed char)b;
      if (sum(a, b) != clamp(a + b) || difference(a, b) != clamp(a - b)) return 4;
      if (product(a, b) != narrow(low_a * low_b) + narrow(low_a * b)) return 5;
      if (quotient(a) != narrow(a / -2) + narrow(a % 7)) return 6;
    }
  }
  return 0;
}
