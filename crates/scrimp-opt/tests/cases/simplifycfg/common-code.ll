; passes: simplifycfg

define i32 @hoisting_keeps_common_flags(i1 %c, i32 %x) {
entry:
  br i1 %c, label %a, label %b
a:
  %p = add nuw nsw i32 %x, 1
  call void @log(i32 %p)
  store i32 1, ptr @cell
  br label %join
b:
  %q = add nsw i32 %x, 1
  call void @log(i32 %q)
  br label %join
join:
  ret i32 0
}

define i32 @calls_sink_with_a_phi(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @log(i32 2)
  br label %join
b:
  call void @log(i32 3)
  br label %join
join:
  ret i32 0
}

define i32 @nomerge_calls_stay(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @log(i32 4) nomerge
  br label %join
b:
  call void @log(i32 4) nomerge
  br label %join
join:
  ret i32 0
}

define i32 @load_is_not_hoisted_over_a_store(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  store i32 8, ptr @cell
  %p = load i32, ptr @cell
  %r = add i32 %p, 1
  br label %join
b:
  %q = load i32, ptr @cell
  br label %join
join:
  %v = phi i32 [%r, %a], [%q, %b]
  ret i32 %v
}

define i32 @two_of_three_sink(i32 %x) {
entry:
  switch i32 %x, label %join [i32 1, label %a i32 5, label %b]
a:
  call void @log(i32 5)
  br label %join
b:
  call void @log(i32 6)
  br label %join
join:
  ret i32 0
}

@cell = global i32 0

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
  %r1 = call i32 @hoisting_keeps_common_flags(i1 false, i32 0)
  call void @expect(i32 %r1, i32 0)
  %r2 = call i32 @calls_sink_with_a_phi(i1 true)
  call void @expect(i32 %r2, i32 0)
  %r3 = call i32 @calls_sink_with_a_phi(i1 false)
  call void @expect(i32 %r3, i32 0)
  %r4 = call i32 @nomerge_calls_stay(i1 true)
  call void @expect(i32 %r4, i32 0)
  %r5 = call i32 @two_of_three_sink(i32 1)
  call void @expect(i32 %r5, i32 0)
  %r6 = call i32 @two_of_three_sink(i32 2)
  call void @expect(i32 %r6, i32 0)
  %r7 = call i32 @two_of_three_sink(i32 5)
  call void @expect(i32 %r7, i32 0)
  %r8 = load i32, ptr @trace
  call void @expect(i32 %r8, i32 123456)
  %r9 = call i32 @load_is_not_hoisted_over_a_store(i1 true)
  call void @expect(i32 %r9, i32 9)
  ret i32 0
}
