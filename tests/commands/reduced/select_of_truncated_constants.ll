; Only the lowest bit of a constant word counts when a `select` of `i1` becomes `and` or `or`.
target datalayout = "e-m:e-p:32:32-i64:64-n32-S128"
target triple = "riscv32-unknown-elf"

@no = global i1 false

define i32 @main() {
  %no = load volatile i1, ptr @no
  %odd = trunc i32 33 to i1
  %even = trunc i32 2 to i1
  %true = select i1 %no, i1 %no, i1 %odd
  %false = select i1 %true, i1 %even, i1 %no
  %right = icmp ugt i1 %true, %false
  %status = select i1 %right, i32 0, i32 1
  ret i32 %status
}
