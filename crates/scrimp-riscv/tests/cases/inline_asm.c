// The constraints and modifiers of inline assembly.
// build: -Oz
// build: -O0
// build: -march=rv32ec
#include "check.h"

int variable[2] = {3, 4};

int main(void) {
  int left = HIDE(20), right = HIDE(3), result, other;
  __asm__("sub %0, %1, %2" : "=r"(result) : "r"(left), "r"(right));
  CHECK(result == 17);
  __asm__("li %0, 1; add %0, %0, %1; add %0, %0, %2" : "=&r"(result) : "r"(left), "r"(right));
  CHECK(result == 24);
  __asm__("addi %0, %0, %2; addi %1, %1, 1" : "=r"(result), "=r"(other) : "I"(-2048), "0"(left), "1"(left));
  CHECK(result == -2028 && other == 21 && left == 20);
  __asm__("add%i2 %0, %z1, %2; slli %0, %0, %3" : "=r"(result) : "rJ"(0), "ri"(5), "K"(2));
  CHECK(result == 20);
  __asm__("lw %1, %2; sw %1, %0" : "=m"(variable[0]), "=&r"(other) : "A"(variable[1]));
  CHECK(variable[0] == 4);
  __asm__("lw %1, %0; addi %1, %1, 1; sw %1, %0" : "+m"(result), "=&r"(other));
  CHECK(result == 21);
  int *address;
  __asm__("la %0, %1" : "=r"(address) : "i"(variable + 1));
  CHECK(address == variable + 1);
  __asm__("c.and %0, %1" : "+cr"(result) : "cr"(right));
  CHECK(result == 1);

  register int fixed __asm__("a3") = left, saved __asm__("s1");
  __asm__("add s1, a3, a3" : "=r"(saved) : "r"(fixed));
  CHECK(saved == 40);
  __asm__ volatile("li a0, 0; li a1, 0; li a2, 0; li s1, 0; li ra, 0; mv %0, %1"
                   : "=r"(result) : "r"(left) : "a0", "a1", "a2", "s1", "ra");
  CHECK(result == 20 && left == 20 && right == 3);

  signed char narrow;
  float real;
  __asm__("li %0, 0x1ff; mv %1, %2" : "=&r"(narrow), "=r"(real) : "r"(HIDE(1.5f)));
  CHECK(narrow == -1 && real == 1.5f);
  for (int round = 0; round < 2; round++) __asm__ volatile("j skip%=; unimp; skip%=: j 1f; unimp; 1:" :);
}
