; passes: merge-functions
; Four differing constants form two columns, and so two parameters. The external member becomes a thunk.
@trace = global i32 0

define void @note(i32 %n) noinline {
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %n
  store i32 %new, ptr @trace
  ret void
}

define internal i32 @one(i32 %x) {
  call void @note(i32 %x)
  call void @note(i32 1)
  call void @note(i32 30)
  call void @note(i32 10)
  call void @note(i32 50)
  call void @note(i32 1)
  %r = add i32 %x, 10
  ret i32 %r
}

define internal i32 @two(i32 %x) {
  call void @note(i32 %x)
  call void @note(i32 2)
  call void @note(i32 30)
  call void @note(i32 20)
  call void @note(i32 50)
  call void @note(i32 2)
  %r = add i32 %x, 20
  ret i32 %r
}

define i32 @three(i32 %x) {
  call void @note(i32 %x)
  call void @note(i32 3)
  call void @note(i32 30)
  call void @note(i32 10)
  call void @note(i32 50)
  call void @note(i32 3)
  %r = add i32 %x, 10
  ret i32 %r
}


@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %one0 = call i32 @one(i32 3)
  call void @note(i32 %one0)
  %two0 = call i32 @two(i32 3)
  call void @note(i32 %two0)
  %three0 = call i32 @three(i32 3)
  call void @note(i32 %three0)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
