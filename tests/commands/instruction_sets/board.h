// What board.c offers. That file is always clang's own code, so each call to it checks the calling convention.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
#define APART __attribute__((noinline))

void show(u32 line, u32 value);
#define SHOW(value) show(__LINE__, value)
void show_float(u32 line, float value);
#define SHOW_FLOAT(value) show_float(__LINE__, value)
void show_double(u32 line, double value);
#define SHOW_DOUBLE(value) show_double(__LINE__, value)

// Overwrites every register that a callee may.
void scramble(void);
// Traps into a handler with a pattern in every register, and gives the number of those that come back changed.
u32 damaged_by(void (*handler)(void));

struct pair { float first, second; };
struct mixed { double weight; int count; };
typedef double crowded(float, double, int, struct pair, struct mixed, float, float, double, u64, float, double, int, int,
                       int, double, float);
double call_crowded(crowded *callee);
crowded native_crowded;
struct mixed native_mixed(struct pair pair);
double native_sum(int count, ...);
