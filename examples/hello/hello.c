// Prints a greeting and the primes below 50. To make hello.ll again:
//   clang --target=riscv32-unknown-elf -march=rv32imac -Oz -S -emit-llvm -fno-ident hello.c
long write(int file, const void *bytes, unsigned length);

static void print(const char *text) {
  while (*text) write(1, text++, 1);
}

static void print_number(unsigned number) {
  if (number >= 10) print_number(number / 10);
  char digit = '0' + number % 10;
  write(1, &digit, 1);
}

static int is_prime(unsigned number) {
  for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
    if (number % divisor == 0) return 0;
  return 1;
}

int main(void) {
  print("Hello from RV32. Primes:");
  for (unsigned number = 2; number < 50; number++) {
    if (!is_prime(number)) continue;
    print(" ");
    print_number(number);
  }
  print("\n");
  return 0;
}
