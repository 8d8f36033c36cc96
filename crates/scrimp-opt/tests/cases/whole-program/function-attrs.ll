; passes: function-attrs

@kept = global ptr null

declare void @abort() noreturn nounwind

define i32 @get(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

define ptr @put(ptr %p, i32 %value) {
  store i32 %value, ptr %p
  ret ptr %p
}

; It writes through the result of a call, and so perhaps through its parameter.
define void @put_twice(ptr %p) {
  %same = call ptr @put(ptr %p, i32 1)
  store i32 0, ptr %same
  ret void
}

define void @keep(ptr %p) {
  store ptr %p, ptr @kept
  ret void
}

define i32 @poll(ptr %p) {
  %value = load volatile i32, ptr %p
  ret i32 %value
}

; May never return.
define void @spin(i1 %forever) {
  br label %loop
loop:
  br i1 %forever, label %loop, label %done
done:
  ret void
}

define void @fail() {
  call void @abort()
  unreachable
}

; The parameters change places, so both are written.
define void @swapping(ptr %first, ptr %second, i1 %again) {
  store i32 0, ptr %first
  br i1 %again, label %recurse, label %done
recurse:
  call void @swapping(ptr %second, ptr %first, i1 false)
  ret void
done:
  ret void
}

; Another definition may run.
define linkonce_odr i32 @inexact() { ret i32 0 }

define i32 @main() {
  %slot = alloca i32
  call void @put_twice(ptr %slot)
  %result = call i32 @get(ptr %slot)
  ret i32 %result
}
