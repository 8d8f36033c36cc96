; passes: simplifycfg

declare void @exit(i32) noreturn

define i32 @collapses(i32 %x) {
entry:
  br i1 true, label %a, label %b
a:
  br label %join
b:
  br label %join
join:
  %p = phi i32 [%x, %a], [2, %b]
  ret i32 %p
}

define i32 @duplicate_phi_goes_and_distinct_edges_stay(i32 %x) {
entry:
  switch i32 %x, label %join [i32 1, label %empty i32 7, label %busy]
empty:
  br label %join
busy:
  call void @log(i32 1)
  br label %join
join:
  %p = phi i32 [4, %entry], [5, %empty], [9, %busy]
  %q = phi i32 [5, %empty], [4, %entry], [9, %busy]
  %r = add i32 %p, %q
  ret i32 %r
}

define i32 @path_to_unreachable_goes(i1 %c) {
entry:
  br i1 %c, label %bad, label %good
bad:
  store i32 1, ptr @trace
  unreachable
good:
  ret i32 3
}

define i32 @volatile_store_and_exit_stay(i32 %x) {
entry:
  switch i32 %x, label %good [i32 1, label %reset i32 5, label %quit]
reset:
  store volatile i32 1, ptr @trace
  unreachable
quit:
  call void @exit(i32 1)
  call void @log(i32 9)
  br label %good
good:
  ret i32 3
}

define i32 @address_taken_block_stays(ptr %slot) {
entry:
  store ptr blockaddress(@address_taken_block_stays, %named), ptr %slot
  br label %named
named:
  ret i32 4
}

define i32 @invoke_of_nounwind_is_a_call() personality ptr null {
entry:
  invoke void @log(i32 2) nounwind to label %fine unwind label %pad
fine:
  ret i32 5
pad:
  %caught = landingpad { ptr, i32 } cleanup
  ret i32 6
}

define i32 @equal_blocks_merge(i32 %x, i32 %y) {
entry:
  %first = icmp slt i32 %x, 0
  br i1 %first, label %fail, label %next
fail:
  call void @exit(i32 2)
  unreachable
next:
  %second = icmp slt i32 %y, 0
  br i1 %second, label %again, label %good
again:
  call void @exit(i32 2)
  unreachable
good:
  ret i32 6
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
  %r1 = call i32 @collapses(i32 8)
  call void @expect(i32 %r1, i32 8)
  %r2 = call i32 @duplicate_phi_goes_and_distinct_edges_stay(i32 1)
  call void @expect(i32 %r2, i32 10)
  %r3 = call i32 @duplicate_phi_goes_and_distinct_edges_stay(i32 2)
  call void @expect(i32 %r3, i32 8)
  %r4 = call i32 @path_to_unreachable_goes(i1 false)
  call void @expect(i32 %r4, i32 3)
  %r5 = call i32 @volatile_store_and_exit_stay(i32 0)
  call void @expect(i32 %r5, i32 3)
  %r6 = call i32 @equal_blocks_merge(i32 0, i32 1)
  call void @expect(i32 %r6, i32 6)
  ret i32 0
}
