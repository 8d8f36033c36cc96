; passes: merge-functions
; The functions differ in a parameter and in a division, which must run on one side only.
@trace = global i32 0

define void @note(i32 %n) noinline {
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %n
  store i32 %new, ptr @trace
  ret void
}

define internal i32 @plain(i32 %x) {
  %slot = alloca i32
  store volatile i32 %x, ptr %slot
  call void @note(i32 %x)
  call void @note(i32 20)
  call void @note(i32 30)
  call void @note(i32 40)
  %low = icmp slt i32 %x, 5
  br i1 %low, label %then, label %end
then:
  call void @note(i32 50)
  call void @note(i32 60)
  call void @note(i32 70)
  br label %end
end:
  %r = load volatile i32, ptr %slot
  ret i32 %r
}

define internal i32 @divides(i32 %y, i32 %x) {
  %slot = alloca i32
  store volatile i32 %x, ptr %slot
  call void @note(i32 %x)
  call void @note(i32 20)
  call void @note(i32 30)
  call void @note(i32 40)
  %low = icmp slt i32 %x, 5
  br i1 %low, label %then, label %end
then:
  %q = sdiv i32 %y, %x
  store volatile i32 %q, ptr %slot
  call void @note(i32 50)
  call void @note(i32 60)
  call void @note(i32 70)
  br label %end
end:
  %r = load volatile i32, ptr %slot
  ret i32 %r
}


@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %plain0 = call i32 @plain(i32 0)
  call void @note(i32 %plain0)
  %plain1 = call i32 @plain(i32 9)
  call void @note(i32 %plain1)
  %divides0 = call i32 @divides(i32 50, i32 2)
  call void @note(i32 %divides0)
  %divides1 = call i32 @divides(i32 50, i32 9)
  call void @note(i32 %divides1)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
