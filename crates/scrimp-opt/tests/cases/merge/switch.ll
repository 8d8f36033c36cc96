; passes: branch-fusion
; Cases that differ in a constant are fused all at once.
@trace = global i32 0

define void @note(i32 %n) noinline {
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %n
  store i32 %new, ptr @trace
  ret void
}

define i32 @f(i32 %k, i32 %x) {
entry:
  switch i32 %k, label %done [ i32 0, label %case0 i32 1, label %case1 i32 2, label %case2 i32 3, label %case3 ]
case0:
  %v0 = xor i32 %x, 5
  call void @note(i32 %v0)
  call void @note(i32 %x)
  call void @note(i32 77)
  br label %done
case1:
  %v1 = xor i32 %x, 8
  call void @note(i32 %v1)
  call void @note(i32 %x)
  call void @note(i32 77)
  br label %done
case2:
  %v2 = xor i32 %x, 11
  call void @note(i32 %v2)
  call void @note(i32 %x)
  call void @note(i32 77)
  br label %done
case3:
  %v3 = xor i32 %x, 14
  call void @note(i32 %v3)
  call void @note(i32 %x)
  call void @note(i32 77)
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %v0, %case0 ], [ %v1, %case1 ], [ %v2, %case2 ], [ %v3, %case3 ]
  ret i32 %r
}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %f0 = call i32 @f(i32 0, i32 100)
  call void @note(i32 %f0)
  %f1 = call i32 @f(i32 1, i32 100)
  call void @note(i32 %f1)
  %f2 = call i32 @f(i32 2, i32 100)
  call void @note(i32 %f2)
  %f3 = call i32 @f(i32 3, i32 100)
  call void @note(i32 %f3)
  %f4 = call i32 @f(i32 4, i32 100)
  call void @note(i32 %f4)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
