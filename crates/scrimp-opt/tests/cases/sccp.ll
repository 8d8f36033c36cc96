; passes: sccp

define i32 @optimism_around_a_loop(i32 %n) {
entry:
  br label %loop
loop:
  %x = phi i32 [1, %entry], [%y, %next]
  %i = phi i32 [0, %entry], [%j, %next]
  %one = icmp eq i32 %x, 1
  br i1 %one, label %next, label %other
other:
  br label %next
next:
  %y = phi i32 [%x, %loop], [2, %other]
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %y
}

define i32 @ranges_prune_a_switch(i32 %x) {
entry:
  %low = and i32 %x, 1
  switch i32 %low, label %other [i32 0, label %even i32 1, label %odd i32 2, label %other]
even:
  ret i32 10
odd:
  ret i32 11
other:
  ret i32 12
}

define i32 @mask_of_small_numbers_goes(i1 %c) {
  %x = select i1 %c, i32 3, i32 7
  %masked = and i32 %x, 255
  ret i32 %masked
}

define i32 @mask_of_undef_stays(i1 %c, i1 %d) {
  %x = select i1 %c, i32 3, i32 7
  %y = select i1 %d, i32 %x, i32 undef
  %masked = and i32 %y, 255
  ret i32 %masked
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
  %r1 = call i32 @optimism_around_a_loop(i32 4)
  call void @expect(i32 %r1, i32 1)
  %r2 = call i32 @ranges_prune_a_switch(i32 7)
  call void @expect(i32 %r2, i32 11)
  %r3 = call i32 @mask_of_small_numbers_goes(i1 false)
  call void @expect(i32 %r3, i32 7)
  %r4 = call i32 @mask_of_undef_stays(i1 true, i1 true)
  call void @expect(i32 %r4, i32 3)
  ret i32 0
}
