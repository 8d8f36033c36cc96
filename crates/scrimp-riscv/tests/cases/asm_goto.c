// Assembly that jumps to labels, with outputs that are valid on every path.
// build: -Oz
// build: -O0
#include "check.h"

static APART int classify(int value) {
  int doubled, kept = HIDE(1000);
  __asm__ goto("add %0, %1, %1; bltz %1, %l[negative]; beqz %1, %l[zero] # a comment ends the text"
               : "=&r"(doubled) : "r"(value) : "a0" : negative, zero);
  return doubled;
negative:
  kept += doubled;
zero:
  return kept;
}

static APART int count_down(int count) {
  int rounds = 0;
again:
  rounds++;
  __asm__ goto("addi %0, %0, -1; bnez %0, %l[again]" : "+r"(count) : : : again);
  __asm__ goto("j %l0" : : : : next);
next:
  return rounds;
}

int main(void) {
  CHECK(classify(HIDE(4)) == 8 && classify(HIDE(-4)) == 992 && classify(HIDE(0)) == 1000);
  CHECK(count_down(HIDE(5)) == 5);
}
