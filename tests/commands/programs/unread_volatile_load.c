// A volatile load whose result nobody reads leaves its register to the next value.
// A later copy of that register is a copy of the new value, and must not be folded into the load.
volatile int status = 100, counter;

__attribute__((noinline, weak)) int next(void) { return ++counter; }

__attribute__((noinline)) int difference(void) {
  (void)status;
  int first = next();
  return next() - first;
}

int main(void) { return difference() != 1; }
