; passes: loop-reduce

@numbers = global [8 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]

define i32 @index_becomes_a_pointer(ptr %array) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%sum.next, %loop]
  %address = getelementptr i32, ptr %array, i64 %i
  %element = load i32, ptr %address
  %sum.next = add i32 %sum, %element
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, 8
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}

define i32 @bare_counter_counts_down(i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %body]
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @log(i32 1)
  %next = add i64 %i, 1
  br label %head
done:
  ret i32 0
}

define i32 @parallel_counters_merge() {
entry:
  br label %loop
loop:
  %p = phi ptr [@numbers, %entry], [%p.next, %loop]
  %q = phi ptr [getelementptr (i8, ptr @numbers, i64 4), %entry], [%q.next, %loop]
  %left = load i32, ptr %p
  %right = load i32, ptr %q
  %product = mul i32 %left, %right
  %p.next = getelementptr i32, ptr %p, i64 1
  %q.next = getelementptr i32, ptr %q, i64 1
  %more = icmp ult i32 %product, 20
  br i1 %more, label %loop, label %done
done:
  ret i32 %product
}

; With this count, the end pointer would wrap round to the start.
define i32 @search_is_not_ended_by_a_pointer(ptr %array, i64 %n) {
entry:
  br label %head
head:
  %i = phi i64 [0, %entry], [%next, %latch]
  %more = icmp ne i64 %i, %n
  br i1 %more, label %body, label %missing
body:
  %address = getelementptr i32, ptr %array, i64 %i
  %element = load i32, ptr %address
  %hit = icmp ugt i32 %element, 2
  br i1 %hit, label %found, label %latch
latch:
  %next = add i64 %i, 1
  br label %head
found:
  ret i32 %element
missing:
  ret i32 -1
}

define i32 @narrow_counter_widens() {
entry:
  br label %loop
loop:
  %i = phi i8 [1, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%sum.next, %loop]
  %wide = zext i8 %i to i32
  %sum.next = add i32 %sum, %wide
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, 4
  br i1 %more, label %loop, label %done
done:
  ret i32 %sum.next
}

define i32 @wrapping_counter_stays_narrow() {
entry:
  br label %loop
loop:
  %i = phi i8 [126, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%sum.next, %loop]
  %wide = zext i8 %i to i32
  %sum.next = add i32 %sum, %wide
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, 2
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
  %r1 = call i32 @index_becomes_a_pointer(ptr @numbers)
  call void @expect(i32 %r1, i32 36)
  %r2 = call i32 @bare_counter_counts_down(i64 3)
  call void @expect(i32 %r2, i32 0)
  %r3 = call i32 @bare_counter_counts_down(i64 -9223372036854775808)
  call void @expect(i32 %r3, i32 0)
  %r4 = load i32, ptr @trace
  call void @expect(i32 %r4, i32 111)
  %r5 = call i32 @parallel_counters_merge()
  call void @expect(i32 %r5, i32 20)
  %r6 = call i32 @search_is_not_ended_by_a_pointer(ptr @numbers, i64 4611686018427387904)
  call void @expect(i32 %r6, i32 3)
  %r7 = call i32 @narrow_counter_widens()
  call void @expect(i32 %r7, i32 6)
  %r8 = call i32 @wrapping_counter_stays_narrow()
  call void @expect(i32 %r8, i32 24766)
  ret i32 0
}
