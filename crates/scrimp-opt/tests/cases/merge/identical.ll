; passes: merge-functions<identical>
; `hidden` goes. `compared` keeps an address of its own, and `weak` and `placed` are left alone.
@trace = global i32 0

define void @note(i32 %n) noinline {
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %n
  store i32 %new, ptr @trace
  ret void
}

define i32 @kept(i32 %x) {
  call void @note(i32 %x)
  call void @note(i32 1)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  %r = mul i32 %x, %x
  ret i32 %r
}

define internal i32 @hidden(i32 %x) {
  call void @note(i32 %x)
  call void @note(i32 1)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  %r = mul i32 %x, %x
  ret i32 %r
}

define internal i32 @compared(i32 %x) {
  call void @note(i32 %x)
  call void @note(i32 1)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  %r = mul i32 %x, %x
  ret i32 %r
}

define weak i32 @weak(i32 %x) {
  call void @note(i32 %x)
  call void @note(i32 1)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  %r = mul i32 %x, %x
  ret i32 %r
}

define internal i32 @placed(i32 %x) section ".text.ram" {
  call void @note(i32 %x)
  call void @note(i32 1)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  %r = mul i32 %x, %x
  ret i32 %r
}


@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %kept0 = call i32 @kept(i32 3)
  call void @note(i32 %kept0)
  %hidden0 = call i32 @hidden(i32 3)
  call void @note(i32 %hidden0)
  %compared0 = call i32 @compared(i32 3)
  call void @note(i32 %compared0)
  %weak0 = call i32 @weak(i32 3)
  call void @note(i32 %weak0)
  %placed0 = call i32 @placed(i32 3)
  call void @note(i32 %placed0)
  %same = icmp eq ptr @kept, @compared
  %flag = zext i1 %same to i32
  call void @note(i32 %flag)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
