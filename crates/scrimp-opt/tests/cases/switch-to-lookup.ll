; passes: switch-to-lookup

define i32 @signed_bytes_with_a_hole(i32 %x) {
entry:
  switch i32 %x, label %join [i32 1, label %case0 i32 2, label %case1 i32 3, label %case2 i32 5, label %case3 i32 6, label %case4]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
case3:
  br label %join
case4:
  br label %join
join:
  %r = phi i32 [9, %entry], [-7, %case0], [100, %case1], [5, %case2], [-128, %case3], [33, %case4]
  ret i32 %r
}

define i32 @unsigned_halves(i32 %x) {
entry:
  switch i32 %x, label %join [i32 0, label %case0 i32 1, label %case1 i32 2, label %case2 i32 3, label %case3]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
case3:
  br label %join
join:
  %r = phi i32 [0, %entry], [65535, %case0], [2, %case1], [900, %case2], [4, %case3]
  ret i32 %r
}

define i32 @small_results_fit_a_constant(i32 %x) {
entry:
  switch i32 %x, label %join [i32 0, label %case0 i32 1, label %case1 i32 2, label %case2 i32 3, label %case3]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
case3:
  br label %join
join:
  %r = phi i32 [0, %entry], [3, %case0], [1, %case1], [2, %case2], [1, %case3]
  ret i32 %r
}

define i32 @own_section_gets_no_table(i32 %x) section ".text.ram" {
entry:
  switch i32 %x, label %join [i32 1, label %case0 i32 2, label %case1 i32 3, label %case2 i32 5, label %case3 i32 6, label %case4]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
case3:
  br label %join
case4:
  br label %join
join:
  %r = phi i32 [9, %entry], [-7, %case0], [100, %case1], [5, %case2], [-128, %case3], [33, %case4]
  ret i32 %r
}

define i32 @two_cases_stay(i32 %x) {
entry:
  switch i32 %x, label %join [i32 0, label %case0 i32 9, label %case1]
case0:
  br label %join
case1:
  br label %join
join:
  %r = phi i32 [1, %entry], [300, %case0], [7, %case1]
  ret i32 %r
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
  %r1 = call i32 @signed_bytes_with_a_hole(i32 5)
  call void @expect(i32 %r1, i32 -128)
  %r2 = call i32 @signed_bytes_with_a_hole(i32 4)
  call void @expect(i32 %r2, i32 9)
  %r3 = call i32 @signed_bytes_with_a_hole(i32 0)
  call void @expect(i32 %r3, i32 9)
  %r4 = call i32 @unsigned_halves(i32 0)
  call void @expect(i32 %r4, i32 65535)
  %r5 = call i32 @small_results_fit_a_constant(i32 2)
  call void @expect(i32 %r5, i32 2)
  %r6 = call i32 @small_results_fit_a_constant(i32 4)
  call void @expect(i32 %r6, i32 0)
  ret i32 0
}
