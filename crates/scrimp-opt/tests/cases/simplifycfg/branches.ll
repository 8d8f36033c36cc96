; passes: simplifycfg

define i32 @two_bounds_are_a_range(i32 %x, i32 %y) {
entry:
  %first = icmp slt i32 %x, 48
  br i1 %first, label %no, label %next
next:
  %second = icmp sgt i32 %x, 57
  br i1 %second, label %no, label %yes
yes:
  call void @log(i32 1)
  ret i32 1
no:
  ret i32 0
}

define i32 @two_orders_are_one(i32 %x, i32 %y) {
entry:
  %first = icmp slt i32 %x, %y
  br i1 %first, label %no, label %next
next:
  %second = icmp eq i32 %x, %y
  br i1 %second, label %no, label %yes
yes:
  call void @log(i32 1)
  ret i32 1
no:
  ret i32 0
}

define i32 @range_with_a_hole_stays(i32 %x, i32 %y) {
entry:
  %first = icmp slt i32 %x, 48
  br i1 %first, label %no, label %next
next:
  %second = icmp eq i32 %x, 57
  br i1 %second, label %no, label %yes
yes:
  call void @log(i32 1)
  ret i32 1
no:
  ret i32 0
}

define i32 @unrelated_tests_stay(i32 %x, i32 %y) {
entry:
  %first = icmp slt i32 %x, 48
  br i1 %first, label %no, label %next
next:
  %second = icmp sgt i32 %y, 57
  br i1 %second, label %no, label %yes
yes:
  call void @log(i32 1)
  ret i32 1
no:
  ret i32 0
}

define i32 @triangle_is_a_select(i32 %x) {
entry:
  %c = icmp ne i32 %x, 0
  br i1 %c, label %then, label %join
then:
  %y = add i32 %x, 1
  br label %join
join:
  %p = phi i32 [%y, %then], [0, %entry]
  ret i32 %p
}

define i32 @division_stays_guarded(i32 %x) {
entry:
  %c = icmp ne i32 %x, 0
  br i1 %c, label %then, label %join
then:
  %y = udiv i32 12, %x
  br label %join
join:
  %p = phi i32 [%y, %then], [0, %entry]
  ret i32 %p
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
  %r1 = call i32 @two_bounds_are_a_range(i32 47, i32 0)
  call void @expect(i32 %r1, i32 0)
  %r2 = call i32 @two_bounds_are_a_range(i32 48, i32 0)
  call void @expect(i32 %r2, i32 1)
  %r3 = call i32 @two_bounds_are_a_range(i32 57, i32 0)
  call void @expect(i32 %r3, i32 1)
  %r4 = call i32 @two_bounds_are_a_range(i32 58, i32 0)
  call void @expect(i32 %r4, i32 0)
  %r5 = call i32 @two_orders_are_one(i32 2, i32 2)
  call void @expect(i32 %r5, i32 0)
  %r6 = call i32 @two_orders_are_one(i32 2, i32 -1)
  call void @expect(i32 %r6, i32 1)
  %r7 = call i32 @range_with_a_hole_stays(i32 58, i32 0)
  call void @expect(i32 %r7, i32 1)
  %r8 = call i32 @triangle_is_a_select(i32 4)
  call void @expect(i32 %r8, i32 5)
  %r9 = call i32 @division_stays_guarded(i32 0)
  call void @expect(i32 %r9, i32 0)
  ret i32 0
}
