/* Uses the corners of C that give unusual IR. It needs no headers, so it compiles for any target. */
typedef int lanes __attribute__((vector_size(4 * sizeof(int))));
struct packet { char tag; unsigned low : 3, high : 9; long long payload[5]; } __attribute__((packed));
union number { float real; int whole; };
enum colour { RED = -1, GREEN, BLUE = 1000 };
struct node { struct node *next; int (*visit)(struct node); };

extern int optional __attribute__((weak));
extern int report(const char *, ...);
static const char *const names[] = {"zero", "one\n\"", "\xff"};
_Atomic int counter;
volatile enum colour lamp = BLUE;
long double precise = 3.14159265358979323846L;
struct packet first = {'a', 1, 2, {3}};
long long *inner = (long long *)((char *)&first + 3);
struct node ring = {&ring, 0};
__asm__("# module assembly");

struct packet echo(struct packet packet, int index) {
    packet.high += packet.low;
    packet.payload[index] = names[index][0];
    return packet;
}

int sum(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    int values[count], total = 0;
    for (int index = 0; index < count; index++)
        total += values[index] = __builtin_va_arg(list, int);
    __builtin_va_end(list);
    return report("%d %f", values[total % count], (double)total);
}

int interpret(const unsigned char *code) {
    static void *const steps[] = {&&add, &&halt};
    int total = 0;
    goto *steps[*code++];
add:
    total++;
    goto *steps[*code++];
halt:
    return total;
}

int synchronize(int expected) {
    counter += 2;
    __c11_atomic_thread_fence(__ATOMIC_ACQUIRE);
    return __c11_atomic_compare_exchange_weak(&counter, &expected, 5, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}

void mix(lanes *left, lanes *right, _Complex float *turn) {
    *left = __builtin_shufflevector(*left * *right, *right, 0, 5, 2, 7);
    *turn *= *turn;
}

int classify(union number number) {
    switch (number.whole) {
    case 1 ... 3: return lamp;
    case 100: return __builtin_popcount(number.whole);
    default: __asm__ volatile("" : "+m"(number.whole) : : "memory");
    }
    return number.real < precise;
}
