; passes: simplifycfg

define i32 @chain_is_a_switch(i32 %x) {
entry:
  %a = icmp eq i32 %x, 4
  br i1 %a, label %join, label %next
next:
  %b = icmp ne i32 %x, 9
  br i1 %b, label %last, label %join
last:
  %repeated = icmp eq i32 %x, 4
  br i1 %repeated, label %join, label %other
other:
  call void @log(i32 1)
  br label %join
join:
  %r = phi i32 [1, %entry], [2, %next], [3, %last], [0, %other]
  ret i32 %r
}

define i32 @adjacent_cases_are_a_range(i32 %x) {
entry:
  switch i32 %x, label %join [i32 -1, label %case0 i32 0, label %case1 i32 1, label %case2]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
join:
  %r = phi i32 [0, %entry], [7, %case0], [7, %case1], [7, %case2]
  ret i32 %r
}

define i32 @cases_with_a_gap_stay(i32 %x) {
entry:
  switch i32 %x, label %join [i32 1, label %case0 i32 2, label %case1 i32 4, label %case2]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
join:
  %r = phi i32 [0, %entry], [7, %case0], [7, %case1], [7, %case2]
  ret i32 %r
}

define i32 @results_on_a_line(i32 %x) {
entry:
  switch i32 %x, label %join [i32 2, label %case0 i32 3, label %case1 i32 4, label %case2]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
join:
  %r = phi i32 [1, %entry], [10, %case0], [13, %case1], [16, %case2]
  ret i32 %r
}

define i32 @results_off_the_line_stay(i32 %x) {
entry:
  switch i32 %x, label %join [i32 2, label %case0 i32 3, label %case1 i32 4, label %case2]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
join:
  %r = phi i32 [1, %entry], [10, %case0], [13, %case1], [17, %case2]
  ret i32 %r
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
  %r1 = call i32 @chain_is_a_switch(i32 4)
  call void @expect(i32 %r1, i32 1)
  %r2 = call i32 @chain_is_a_switch(i32 9)
  call void @expect(i32 %r2, i32 2)
  %r3 = call i32 @chain_is_a_switch(i32 5)
  call void @expect(i32 %r3, i32 0)
  %r4 = call i32 @adjacent_cases_are_a_range(i32 -1)
  call void @expect(i32 %r4, i32 7)
  %r5 = call i32 @adjacent_cases_are_a_range(i32 2)
  call void @expect(i32 %r5, i32 0)
  %r6 = call i32 @cases_with_a_gap_stay(i32 3)
  call void @expect(i32 %r6, i32 0)
  %r7 = call i32 @results_on_a_line(i32 4)
  call void @expect(i32 %r7, i32 16)
  %r8 = call i32 @results_on_a_line(i32 1)
  call void @expect(i32 %r8, i32 1)
  %r9 = call i32 @results_on_a_line(i32 5)
  call void @expect(i32 %r9, i32 1)
  ret i32 0
}
