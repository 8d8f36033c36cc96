// Uses the library and the parts of C that depend on the target, and prints the same on all of them.
#include <stdarg.h>
#include <stddef.h>

int printf(const char *, ...), snprintf(char *, size_t, const char *, ...), vprintf(const char *, va_list);
int puts(const char *), putchar(int), atoi(const char *), strcmp(const char *, const char *), toupper(int);
int memcmp(const void *, const void *, size_t), _setjmp(void *) __attribute__((returns_twice));
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), *memmove(void *, const void *, size_t);
void free(void *), exit(int), _longjmp(void *, int);
char *strcpy(char *, const char *), *strcat(char *, const char *), *strchr(const char *, int), *strdup(const char *);
char *strstr(const char *, const char *), *strncpy(char *, const char *, size_t), *strrchr(const char *, int);
size_t strlen(const char *);
long strtol(const char *, char **, int);
double sqrt(double), pow(double, double), sin(double), floor(double), fmod(double, double);

struct fields { unsigned low : 3; int middle : 9; char tail; long long wide; };
struct big { int words[9]; };
typedef int quad __attribute__((vector_size(16)));

static int started;
static long long buffer[64];
__attribute__((constructor)) static void start(void) { started = 5; }

static double total(int count, ...) {
  va_list list, copy;
  va_start(list, count);
  va_copy(copy, list);
  double sum = va_arg(copy, int);
  while (count--) {
    sum += va_arg(list, int);
    sum += va_arg(list, long long);
    sum += va_arg(list, double);
  }
  va_end(copy);
  va_end(list);
  return sum;
}

static void say(const char *format, ...) {
  va_list list;
  va_start(list, format);
  vprintf(format, list);
  va_end(list);
}

__attribute__((noinline)) static int spoil(struct big copy) { return ++copy.words[8]; }
static int deep(int depth) { return depth ? deep(depth - 1) ^ depth : 0; }
static void leave(int depth) { depth ? leave(depth - 1) : _longjmp(buffer, 3); }

int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  printf("%d %d|%5d|%-5d|%05d|%+d|%.4d|%#x|%#o|%X|%hhd|%u|%lld\n", argc, started, n, n, -n, n, n, n, n, 255, 200, -1, -1LL << 40);
  printf("%c|%3s|%-6.2s|%*d|%%|%.0d|%zu\n", 'x', "a", "abc", -4, 1, 0, sizeof(char));
  printf("%f %.2f %e %g %g %g %#g %08.1f %G %.0f\n", 1.5, -2.345, 12345.678, 1e-5, 100000.0, 1e6, 2.0, -1.25, 1e-10, 2.5);
  printf("%g %g %.6f %g %g\n", sqrt(n - 6), pow(2, n), sin(n), floor(n / -8.0), fmod(n, 5));
  say("%s %d %lld %g %g\n", "list", n, 1LL << 33, 0.25, total(2, 1, 2LL, 0.5, 3, 1LL << 32, 0.25));

  char text[32], *end;
  strcat(strcpy(text, "one "), argv[1]);
  memmove(text + 1, text, strlen(text) + 1);
  printf("%s %s %s %s %d\n", text, strchr(text, 'e'), strstr(text, " 4"), strrchr(text, 'o'), strcmp(text, "p") < 0);
  printf("%d ", snprintf(text, 5, "%d", n * 1000));
  puts(text);
  printf("%ld", strtol(" -0x1fz", &end, 0));
  putchar(toupper(*end));

  int *numbers = calloc(4, sizeof(int));
  numbers = realloc(numbers, n * sizeof(int));
  for (int i = 4; i < n; i++) numbers[i] = numbers[i - 1] + i;
  char *copy = strdup(text);
  printf(" %d %d\n", numbers[n - 1], memcmp(copy, text, 5));
  free(copy);
  free(numbers);

  struct fields fresh, moved;
  fresh.middle = -n;
  moved = fresh;
  struct big big = {{[8] = n}};
  quad lanes = (quad){1, 2, 3, n} * n;
  int spoilt = spoil(big);
  printf("%d %d %d %d %d\n", moved.middle, spoilt, big.words[8], lanes[3] + lanes[argc], deep(n * 500));
  for (int i = 1; i < 4; i++) {
    char sized[i * n];
    sized[i] = i;
    __atomic_fetch_add(&started, sized[i], __ATOMIC_SEQ_CST);
  }
  if (!_setjmp(buffer)) leave(5);
  printf("%d\n", started);
  exit(7);
}
