// A failed check exits with its line's number, so a case has fewer than 256 lines.
_Noreturn void _exit(int status);
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

// The same value, which clang cannot fold.
#define HIDE(value) ({ __typeof__(value) volatile hidden = (value); hidden; })
#define APART __attribute__((noinline))

// Overwrites every register that a call may, and returns its argument.
void *scramble(const volatile void *pointer);
