// Writing past a buffer is caught before the function returns, and staying inside it is not.
// build: -fstack-protector-strong
// build: -fstack-protector -O0
#include "check.h"

unsigned __stack_chk_guard = 0x12345678;
static volatile int overflows;
void __stack_chk_fail(void) { _exit(!overflows); }

static APART int fill(int count) {
  char buffer[16];
  __builtin_memset(scramble(buffer), 1, count);
  return buffer[3];
}

int main(void) {
  CHECK(fill(HIDE(16)) == 1);
  overflows = 1;
  fill(HIDE(32));
  CHECK(0);
}
