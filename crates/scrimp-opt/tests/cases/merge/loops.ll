; passes: branch-fusion
; Two loops become one, though their branches are written the other way round. Only one promises `nsw`.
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
  %left.i = phi i32 [ 0, %entry ], [ %left.next, %left.latch ]
  %left.odd = and i32 %left.i, 1
  %left.skip = icmp eq i32 %left.odd, 0
  br i1 %left.skip, label %left.latch, label %left.body
left.body:
  %left.sum = add nsw i32 %left.i, %x
  call void @note(i32 %left.sum)
  call void @note(i32 7)
  br label %left.latch
left.latch:
  %left.next = add i32 %left.i, 1
  %left.more = icmp slt i32 %left.next, 4
  br i1 %left.more, label %left, label %done
right:
  %right.i = phi i32 [ 0, %entry ], [ %right.next, %right.latch ]
  %right.odd = and i32 %right.i, 1
  %right.skip = icmp ne i32 %right.odd, 0
  br i1 %right.skip, label %right.body, label %right.latch
right.body:
  %right.sum = add i32 %right.i, %x
  call void @note(i32 %right.sum)
  call void @note(i32 9)
  br label %right.latch
right.latch:
  %right.next = add i32 %right.i, 1
  %right.more = icmp slt i32 %right.next, 4
  br i1 %right.more, label %right, label %done
done:
  %r = phi i32 [ %left.next, %left.latch ], [ %right.next, %right.latch ]
  ret i32 %r
}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %f0 = call i32 @f(i1 true, i32 3)
  call void @note(i32 %f0)
  %f1 = call i32 @f(i1 false, i32 2147483647)
  call void @note(i32 %f1)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
