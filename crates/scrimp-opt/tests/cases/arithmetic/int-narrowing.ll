; passes: int-narrowing
target datalayout = "e-m:e-p:64:64-i64:64-n32"

@sink = global i64 0

define i32 @loop(i64 %x) {
entry:
  br label %again
again:
  %sum = phi i64 [ 1, %entry ], [ %next, %again ]
  %scaled = mul nuw i64 %sum, 3
  %next = add i64 %scaled, %x
  %low = trunc i64 %next to i32
  %more = icmp ult i32 %low, 100
  br i1 %more, label %again, label %done
done:
  ret i32 %low
}

define i64 @small_operands(i32 %x, i16 %y) {
  %left = zext i32 %x to i64
  %right = zext i16 %y to i64
  %r = udiv i64 %left, %right
  ret i64 %r
}

; In 32 bits, the least number divided by minus one would overflow.
define i64 @signed_operands(i32 %x, i32 %y) {
  %left = sext i32 %x to i64
  %right = sext i32 %y to i64
  %r = sdiv i64 %left, %right
  ret i64 %r
}

; The store needs the whole sum, so only the mask shrinks.
define i64 @shared(i64 %x) {
  %sum = add i64 %x, 1
  store i64 %sum, ptr @sink
  %low = and i64 %sum, 255
  ret i64 %low
}

define i32 @main() noinline optnone {
  %r0 = call i32 @loop(i64 4294967297)
  %ok0 = icmp eq i32 %r0, 121
  %s0 = select i1 %ok0, i32 0, i32 1
  %r1 = call i64 @small_operands(i32 -2, i16 2)
  %ok1 = icmp eq i64 %r1, 2147483647
  %s1 = select i1 %ok1, i32 %s0, i32 2
  %r2 = call i64 @signed_operands(i32 -2147483648, i32 -1)
  %ok2 = icmp eq i64 %r2, 2147483648
  %s2 = select i1 %ok2, i32 %s1, i32 3
  %r3 = call i64 @shared(i64 4294967552)
  %ok3 = icmp eq i64 %r3, 1
  %s3 = select i1 %ok3, i32 %s2, i32 4
  ret i32 %s3
}
