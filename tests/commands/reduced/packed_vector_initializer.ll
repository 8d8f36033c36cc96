; The lanes of a vector are packed bit by bit, in an initializer too.
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-elf"

@lanes = global <3 x i7> <i7 1, i7 -1, i7 5>

define i32 @main() {
  %lanes = load volatile <3 x i7>, ptr @lanes
  %bits = bitcast <3 x i7> %lanes to i21
  %wrong = icmp ne i21 %bits, u0x17f81
  %status = zext i1 %wrong to i32
  ret i32 %status
}
