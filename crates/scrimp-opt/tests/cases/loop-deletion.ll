; passes: loop-deletion

define i32 @result_has_a_formula(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [5, %entry], [%sum.next, %loop]
  %sum.next = add i32 %sum, 3
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}

define i32 @constant_count(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [5, %entry], [%sum.next, %loop]
  %sum.next = add i32 %sum, 3
  %next = add i32 %i, 4
  %more = icmp slt i32 %next, 10
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}

define i32 @may_never_end_and_stays(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [5, %entry], [%sum.next, %loop]
  %sum.next = add i32 %sum, 3
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}

define i32 @inclusive_bound_may_never_end(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [5, %entry], [%sum.next, %loop]
  %sum.next = add i32 %sum, 3
  %next = add i32 %i, 1
  %more = icmp ule i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}

define i32 @effect_stays(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [5, %entry], [%sum.next, %loop]
  call void @log(i32 1)
  %sum.next = add i32 %sum, 3
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}

define i32 @single_iteration_loses_its_back_edge(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [5, %entry], [%sum.next, %loop]
  call void @log(i32 2)
  %sum.next = add i32 %sum, 3
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 1
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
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
  %r1 = call i32 @result_has_a_formula(i32 4)
  call void @expect(i32 %r1, i32 17)
  %r2 = call i32 @constant_count(i32 0)
  call void @expect(i32 %r2, i32 14)
  %r3 = call i32 @effect_stays(i32 2)
  call void @expect(i32 %r3, i32 11)
  %r4 = call i32 @single_iteration_loses_its_back_edge(i32 0)
  call void @expect(i32 %r4, i32 8)
  %r5 = load i32, ptr @trace
  call void @expect(i32 %r5, i32 112)
  ret i32 0
}
