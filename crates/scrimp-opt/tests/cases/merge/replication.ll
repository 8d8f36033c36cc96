; passes: cfm-cs
; A single block shares a block inside the other arm's region. The load and the division must not run on its side.
@trace = global i32 0

define void @note(i32 %n) noinline {
  %old = load i32, ptr @trace
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %n
  store i32 %new, ptr @trace
  ret void
}

define i32 @f(i32 %k, ptr %p) {
entry:
  %first = icmp eq i32 %k, 0
  br i1 %first, label %single, label %region
single:
  call void @note(i32 1)
  call void @note(i32 20)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  br label %done
region:
  %v = load i32, ptr %p
  %q = sdiv i32 %v, %k
  %big = icmp sgt i32 %q, 9
  br i1 %big, label %inner, label %done
inner:
  call void @note(i32 %q)
  call void @note(i32 20)
  call void @note(i32 30)
  call void @note(i32 40)
  call void @note(i32 50)
  br label %done
done:
  %r = phi i32 [ 1, %single ], [ %q, %region ], [ 3, %inner ]
  ret i32 %r
}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %f0 = call i32 @f(i32 0, ptr null)
  call void @note(i32 %f0)
  %f1 = call i32 @f(i32 1, ptr @trace)
  call void @note(i32 %f1)
  %f2 = call i32 @f(i32 100000000, ptr @trace)
  call void @note(i32 %f2)
  %trace = load i32, ptr @trace
  call i32 (ptr, ...) @printf(ptr @format, i32 %trace)
  ret i32 0
}
