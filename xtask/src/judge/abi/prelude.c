#include <stdarg.h>

#define PASTE(left, right) left##_##right
#define JOIN(left, right) PASTE(left, right)
#define OWN(name) JOIN(SELF, name)

void fail(const char *function, int line);
#define CHECK(condition) if (!(condition)) fail(__func__, __LINE__)

// A callee may overwrite its arguments, so a caller that passes one by reference must pass a copy.
void spoil(void *bytes, unsigned size);
#define SPOIL(argument) if (sizeof argument > 8) spoil(&argument, sizeof argument)

// Nobody else can call this copy, so scrimp may choose its convention.
#define PRIVATE static __attribute__((noinline))

#define CALL_ALL(n) \
  type##n *volatile pointer = n % 2 ? gcc_f##n : scrimp_f##n; \
  CALL##n(scrimp_f##n) CALL##n(clang_f##n) CALL##n(gcc_f##n) CALL##n(private_f##n) CALL##n(pointer)

#if defined IS_SCRIMP || defined __riscv_abi_rve
#define CHECK_STACK()
#else
#define CHECK_STACK() unsigned stack; __asm__ volatile("mv %0, sp" : "=r"(stack)); CHECK(stack % 16 == 0)
#endif

#ifndef IS_GCC
#define VARIABLE(type, name, ...) extern type name
#else
#define VARIABLE(type, name, ...) type name = __VA_ARGS__
#include <stdio.h>
#include <stdlib.h>

static const char *caller;
void scrimp_run(void), clang_run(void), gcc_run(void);

void fail(const char *function, int line) {
  printf("line %d, in %s, with %s calling\n", line, function, caller);
  exit(1);
}

void spoil(void *bytes, unsigned size) { __builtin_memset(bytes, 0x5a, size); }

int main(void) {
  caller = "GCC", gcc_run();
  caller = "clang", clang_run();
  caller = "scrimp", scrimp_run();
}
#endif
