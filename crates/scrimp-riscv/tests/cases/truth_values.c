// A comparison gives 0 or 1 already, so nothing masks it.
// lacks: andi
#include <stdbool.h>

bool less(int left, int right) { return left < right; }
int both(unsigned first, unsigned second, unsigned third) { return (first < second) & (second != third); }
void store(bool *place, long long value) { *place = value > 5; }
int count(const int *values, int length) {
  int zeros = 0;
  while (length--) zeros += *values++ == 0;
  return zeros;
}

int main(void) {}
