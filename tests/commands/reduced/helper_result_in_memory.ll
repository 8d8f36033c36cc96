; A helper that returns its result in memory is not dead just because no register is read.
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-elf"

@one = global fp128 0xL00000000000000003FFF000000000000

define i32 @main() {
  %one = load volatile fp128, ptr @one
  %two = fadd fp128 %one, %one
  %bits = bitcast fp128 %two to i128
  %wrong = icmp ne i128 %bits, u0x40000000000000000000000000000000
  %status = zext i1 %wrong to i32
  ret i32 %status
}
