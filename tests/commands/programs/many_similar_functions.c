// Gives threads many functions to share, and the optimizer many equal choices.
#define APART __attribute__((noinline))
struct point { int x, y; short weight; char tag[6]; };
volatile int seed = 5;

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

#define FAMILY(n)                                                                      \
  static struct point points##n[4] = {{n, 2 * n, 3, "a" #n}, {1, n, n, "b" #n}};       \
  static int classify##n(int key) {                                                    \
    switch (key & 7) {                                                                 \
    case 0: return 100 + n; case 1: return 7 * n; case 2: return -n; case 3: return 9; \
    case 5: return 1000 * n; default: return key;                                      \
    }                                                                                  \
  }                                                                                    \
  static APART unsigned walk##n(struct point *all, int count) {                        \
    unsigned long long total = 0x12345 * n;                                            \
    for (int index = 0; index < count; index++) {                                      \
      struct point copy = all[index];                                                  \
      if (copy.x > n) total += copy.y * copy.weight + copy.tag[1];                     \
      else total ^= (unsigned long long)clamp(copy.y, n, 40 + n) << (n + 20);          \
      all[index].y = classify##n(copy.x + index);                                      \
    }                                                                                  \
    return total + (total >> 32);                                                      \
  }                                                                                    \
  static APART unsigned check##n(void) { return walk##n(points##n, seed - 1) * 31 + walk##n(points##n + 1, seed & 3); }

FAMILY(1) FAMILY(2) FAMILY(3) FAMILY(4) FAMILY(5) FAMILY(6)

int main(void) {
  unsigned (*const checks[])(void) = {check1, check2, check3, check4, check5, check6};
  unsigned total = 0;
  for (int index = 0; index <= seed; index++) total = total * 33 + checks[index]();
  return total != 1909313824u;
}
