; passes: cfm-cs,seme-fusion
; Arms with two exits each are no regions, so `cfm-cs` leaves them to `seme-fusion`.
; The phis of both exits need a choice.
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
  br i1 %c, label %left, label %right
left:
  call void @note(i32 1)
  call void @note(i32 %x)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  %left.low = icmp slt i32 %x, 5
  br i1 %left.low, label %failed, label %done
right:
  call void @note(i32 2)
  call void @note(i32 %x)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  %right.low = icmp slt i32 %x, 5
  br i1 %right.low, label %failed, label %done
failed:
  %why = phi i32 [ 11, %left ], [ 12, %right ]
  call void @note(i32 %why)
  br label %done
done:
  %r = phi i32 [ -1, %failed ], [ 1, %left ], [ %x, %right ]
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
