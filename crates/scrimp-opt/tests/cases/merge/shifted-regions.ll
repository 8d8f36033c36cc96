; passes: seme-fusion,cfm-cs
; The diamonds start at different depths, and their blocks are too small to find each other by fingerprint.
; So `seme-fusion` leaves them to `cfm-cs`.
@trace = global i32 0

define void @note(i32 %n) noinline {
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %n
  store i32 %new, ptr @trace
  ret void
}

define i32 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %before, label %right
before:
  call void @note(i32 99)
  br label %left
left:
  %left.n = xor i32 %x, 1
  %left.bit = trunc i32 %left.n to i1
  br i1 %left.bit, label %left.odd, label %left.even
left.odd:
  %left.more = add i32 %left.n, 1
  %left.up = and i32 %left.more, 127
  br label %left.join
left.even:
  %left.half = lshr i32 %left.n, 1
  %left.down = and i32 %left.half, 63
  br label %left.join
left.join:
  %left.next = phi i32 [ %left.up, %left.odd ], [ %left.down, %left.even ]
  %left.r = add i32 %left.next, 2
  br label %done
right:
  %right.n = xor i32 %x, 1
  %right.bit = trunc i32 %right.n to i1
  br i1 %right.bit, label %right.odd, label %right.even
right.odd:
  %right.more = add i32 %right.n, 1
  %right.up = and i32 %right.more, 127
  br label %right.join
right.even:
  %right.half = lshr i32 %right.n, 1
  %right.down = and i32 %right.half, 63
  br label %right.join
right.join:
  %right.next = phi i32 [ %right.up, %right.odd ], [ %right.down, %right.even ]
  %right.r = add i32 %right.next, 2
  br label %done
done:
  %r = phi i32 [ %left.r, %left.join ], [ %right.r, %right.join ]
  ret i32 %r
}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %f0 = call i32 @f(i1 true, i32 3)
  call void @note(i32 %f0)
  %f1 = call i32 @f(i1 false, i32 3)
  call void @note(i32 %f1)
  %f2 = call i32 @f(i1 true, i32 8)
  call void @note(i32 %f2)
  %f3 = call i32 @f(i1 false, i32 8)
  call void @note(i32 %f3)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
