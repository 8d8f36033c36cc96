; passes: branch-fusion
; Calls marked `nomerge` stay apart, and so do arms that have too little in common.
@trace = global i32 0

define void @note(i32 %n) noinline {
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %n
  store i32 %new, ptr @trace
  ret void
}

define i32 @f(i1 %c) {
  br i1 %c, label %left, label %right
left:
  call void @note(i32 1) nomerge
  call void @note(i32 20) nomerge
  call void @note(i32 30) nomerge
  call void @note(i32 40) nomerge
  ret i32 1
right:
  call void @note(i32 2) nomerge
  call void @note(i32 20) nomerge
  call void @note(i32 30) nomerge
  call void @note(i32 40) nomerge
  ret i32 2
}

define i32 @g(i1 %c) {
  br i1 %c, label %left, label %right
left:
  call void @note(i32 1)
  ret i32 4
right:
  call void @note(i32 5)
  ret i32 8
}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %f0 = call i32 @f(i1 true)
  call void @note(i32 %f0)
  %f1 = call i32 @f(i1 false)
  call void @note(i32 %f1)
  %g0 = call i32 @g(i1 true)
  call void @note(i32 %g0)
  %g1 = call i32 @g(i1 false)
  call void @note(i32 %g1)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
