// What cannot be compiled is refused with its place and its cause.
// build: -g -DMNEMONIC
// error: refusals.c:11:3: in `refused`:
// build: -g -DOPERAND -O0
// error: refusals.c:13:3: in `refused`: the operand of inline assembly does not satisfy the constraint `i`
// build: -g -DUNWIND -fexceptions
// error: refusals.c:16:3: in `refused`: code that unwinds is not supported
void other(int *);
void refused(int value) {
#if defined MNEMONIC
  __asm__ volatile("frobnicate a0");
#elif defined OPERAND
  __asm__ volatile("li a0, %0" : : "i"(value));
#else
  __attribute__((cleanup(other))) int guarded = value;
  other(&guarded);
#endif
}
