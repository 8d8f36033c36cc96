// Start-up code, and the helpers that the installed libraries lack. LLVM compiles this file.
#include <stdint.h>

#ifdef __riscv_abi_rve
#define SYSTEM_CALL "t0"
#define TEMPORARIES "a1, a2, a3, a4, a5, t0, t1, t2"
#else
#define SYSTEM_CALL "a7"
#define TEMPORARIES "a1, a2, a3, a4, a5, a6, a7, t0, t1, t2, t3, t4, t5, t6"
#endif

__asm__(".globl _start, _exit, scramble\n"
        "_start: .option push; .option norelax; la gp, __global_pointer$; .option pop\n"
        "  la tp, __tls_base; call main\n"
        "_exit: li " SYSTEM_CALL ", 93; ecall\n"
        "scramble: .irp name, " TEMPORARIES "\n li \\name, -77\n .endr\n ret");

// There is one module, and RISC-V biases its offsets.
void *__tls_get_addr(const uintptr_t *entry) { return (char *)__builtin_thread_pointer() + entry[1] + 0x800; }

// There is one thread. clang reserves these names, so they are given as labels.
#define HELPER(result, name, ...) result own##name(__VA_ARGS__) __asm__(#name); result own##name(__VA_ARGS__)
#define UPDATE(name, new) HELPER(T, name, T *place, T value) { T old = *place; *place = new; return old; }
#define BOTH(operation, size, new) \
  UPDATE(__atomic_fetch_##operation##_##size, new) UPDATE(__sync_fetch_and_##operation##_##size, new)
#define ATOMICS(size) \
  BOTH(add, size, old + value) BOTH(sub, size, old - value) BOTH(nand, size, ~(old & value)) \
  BOTH(and, size, old & value) BOTH(or, size, old | value) BOTH(xor, size, old ^ value) \
  UPDATE(__atomic_exchange_##size, value) UPDATE(__sync_lock_test_and_set_##size, value) \
  UPDATE(__atomic_store_##size, value) \
  UPDATE(__sync_fetch_and_umax_##size, old > value ? old : value) \
  UPDATE(__sync_fetch_and_umin_##size, old < value ? old : value) \
  UPDATE(__sync_fetch_and_max_##size, (S)old > (S)value ? old : value) \
  UPDATE(__sync_fetch_and_min_##size, (S)old < (S)value ? old : value) \
  HELPER(T, __atomic_load_##size, T *place) { return *place; } \
  HELPER(T, __sync_val_compare_and_swap_##size, T *place, T expected, T value) { \
    T old = *place; \
    if (old == expected) *place = value; \
    return old; \
  } \
  HELPER(_Bool, __atomic_compare_exchange_##size, T *place, T *expected, T value) { \
    if (*place != *expected) return *expected = *place, 0; \
    return *place = value, 1; \
  }

#pragma clang diagnostic ignored "-Wmacro-redefined"
#define T uint8_t
#define S int8_t
ATOMICS(1)
#define T uint16_t
#define S int16_t
ATOMICS(2)
#define T uint32_t
#define S int32_t
ATOMICS(4)
#define T uint64_t
#define S int64_t
ATOMICS(8)

// These convert normal numbers and zero, and round towards zero.
typedef union { float value; uint32_t bits; } Single;
typedef union { _Float16 value; uint16_t bits; } Half;
enum { BIAS_DIFFERENCE = (127 - 15) << 10 };

float __extendhfsf2(_Float16 value) {
  uint32_t bits = (Half){value}.bits, magnitude = bits & 0x7fff;
  return (Single){.bits = bits >> 15 << 31 | (magnitude ? magnitude + BIAS_DIFFERENCE << 13 : 0)}.value;
}

_Float16 __truncsfhf2(float value) {
  uint32_t bits = (Single){value}.bits, magnitude = bits << 1 >> 14;
  return (Half){.bits = bits >> 31 << 15 | (magnitude ? magnitude - BIAS_DIFFERENCE : 0)}.value;
}

_Float16 __truncdfhf2(double value) { return __truncsfhf2(value); }
