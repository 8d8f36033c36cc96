; passes: correlated-propagation

define i32 @range_from_a_branch(i32 %x) {
entry:
  %small = icmp ult i32 %x, 10
  br i1 %small, label %then, label %else
then:
  %fits = icmp slt i32 %x, 100
  %low = and i32 %x, 255
  %half = sdiv i32 %low, 2
  %r = select i1 %fits, i32 %half, i32 0
  ret i32 %r
else:
  %may_be_negative = sdiv i32 %x, 2
  ret i32 %may_be_negative
}

define i32 @order_of_two_variables(i32 %x, i32 %y) {
entry:
  %less = icmp slt i32 %x, %y
  br i1 %less, label %then, label %else
then:
  %known = icmp sgt i32 %y, %x
  %unsigned_is_open = icmp ult i32 %x, %y
  %both = and i1 %known, %unsigned_is_open
  %r = zext i1 %both to i32
  ret i32 %r
else:
  ret i32 2
}

define i32 @join_forgets(i32 %x) {
entry:
  %small = icmp ult i32 %x, 10
  br i1 %small, label %then, label %join
then:
  br label %join
join:
  %low = and i32 %x, 255
  ret i32 %low
}

define i32 @impossible_case_goes(i32 %x) {
entry:
  %large = icmp ugt i32 %x, 4
  br i1 %large, label %choose, label %other
choose:
  switch i32 %x, label %other [i32 1, label %hit i32 6, label %hit]
hit:
  ret i32 1
other:
  ret i32 0
}

define i32 @rising_counter_is_not_negative(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %rest = srem i32 %i, 4
  %next = add nsw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %rest
}

define i32 @dying_phi_takes_the_next_instruction(i32 %x) {
entry:
  br label %loop
loop:
  %p = phi i32 [%x, %entry], [%next, %loop]
  %zero = and i32 %p, 0
  %next = mul i32 %x, %x
  %more = icmp ugt i32 %zero, %x
  br i1 %more, label %loop, label %done
done:
  ret i32 %zero
}

define i32 @phi_of_a_value_that_may_be_poison_stays(i32 %x, i32 %amount) {
entry:
  %shifted = lshr i32 %x, %amount
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %join, label %then
then:
  br label %join
join:
  %r = phi i32 [0, %entry], [%shifted, %then]
  ret i32 %r
}

define i32 @phi_of_the_tested_value(i32 %x) {
entry:
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %join, label %then
then:
  call void @log(i32 1)
  br label %join
join:
  %r = phi i32 [0, %entry], [%x, %then]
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
  %r1 = call i32 @range_from_a_branch(i32 9)
  call void @expect(i32 %r1, i32 4)
  %r2 = call i32 @range_from_a_branch(i32 -7)
  call void @expect(i32 %r2, i32 -3)
  %r3 = call i32 @order_of_two_variables(i32 -1, i32 1)
  call void @expect(i32 %r3, i32 0)
  %r4 = call i32 @order_of_two_variables(i32 0, i32 1)
  call void @expect(i32 %r4, i32 1)
  %r5 = call i32 @join_forgets(i32 257)
  call void @expect(i32 %r5, i32 1)
  %r6 = call i32 @impossible_case_goes(i32 6)
  call void @expect(i32 %r6, i32 1)
  %r7 = call i32 @rising_counter_is_not_negative(i32 7)
  call void @expect(i32 %r7, i32 2)
  %r8 = call i32 @phi_of_the_tested_value(i32 8)
  call void @expect(i32 %r8, i32 8)
  ret i32 0
}
