; passes: dce

define i32 @chain_goes(i32 %x) {
  %a = mul i32 %x, %x
  %b = add i32 %a, %a
  ret i32 %x
}

define i32 @effects_stay(i32 %x) {
  %unused = load volatile i32, ptr @trace
  %n = add i32 %x, 1
  call void @log(i32 %n)
  ret i32 0
}

@trace = global i32 0

define void @log(i32 %n) {
  %old = load i32, ptr @trace
  %shifted = mul i32 %old, 10
  %new = add i32 %shifted, %n
  store i32 %new, ptr @trace
  ret void
}

declare void @abort()

define void @expect(i32 %actual, i32 %wanted) noinline optnone {
  %same = icmp eq i32 %actual, %wanted
  br i1 %same, label %pass, label %fail
fail:
  call void @abort()
  unreachable
pass:
  ret void
}

define i32 @main() {
  %r1 = call i32 @chain_goes(i32 3)
  call void @expect(i32 %r1, i32 3)
  %r2 = call i32 @effects_stay(i32 3)
  call void @expect(i32 %r2, i32 0)
  %r3 = load i32, ptr @trace
  call void @expect(i32 %r3, i32 4)
  ret i32 0
}
