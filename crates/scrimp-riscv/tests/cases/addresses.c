// Variables, functions and thread-local storage are found in every code model.
// build: -Oz
// build: -mcmodel=medany
// build: -fPIC
// build: -fPIC -O0
// build: -fPIE -ftls-model=initial-exec
// build: -msmall-data-limit=8 -mno-relax
#include "check.h"

int small = 5, large[3000] = {[2999] = 7}, *table[] = {&small, large + 2999};
static short hidden_variable[4] = {1, 2, 3, 4};
extern int absent __attribute__((weak));
void absent_function(void) __attribute__((weak));
extern int same __attribute__((alias("small")));
_Thread_local int counter = 3;
_Thread_local long long zeroed[600];
static _Thread_local char own[3] = {1, 2, 3};

APART int twice(int value) { return value * 2; }

int main(void) {
  CHECK(HIDE(small) == 5 && large[2999] == 7 && *table[1] == 7 && scramble(&same) == table[0]);
  hidden_variable[HIDE(1)] += 5;
  CHECK(hidden_variable[1] == 7 && hidden_variable[3] == 4);
  CHECK(!&absent && !absent_function);
  CHECK(HIDE(&twice)(4) == twice(HIDE(4)));
  int kept = HIDE(11);
  zeroed[599] += counter++;
  own[HIDE(2)]++;
  CHECK(*(long long *)scramble(zeroed + 599) == 3 && *(int *)scramble(&counter) == 4 && own[2] == 4 && kept == 11);
  CHECK((unsigned)((char *)&counter - (char *)__builtin_thread_pointer()) < 0x4000);
}
