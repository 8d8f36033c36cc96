; passes: jump-threading

define i32 @phi_decides(i1 %c, i32 %x) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @log(i32 1)
  br label %join
b:
  br label %join
join:
  %p = phi i32 [1, %a], [%x, %b]
  %set = icmp ne i32 %p, 0
  br i1 %set, label %yes, label %no
yes:
  br label %end
no:
  call void @log(i32 2)
  br label %end
end:
  ret i32 %p
}

define i32 @earlier_branch_decides(i32 %x) {
entry:
  %small = icmp ult i32 %x, 5
  br i1 %small, label %a, label %join
a:
  call void @log(i32 3)
  br label %join
join:
  %medium = icmp ult i32 %x, 9
  br i1 %medium, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

define i32 @call_is_not_copied(i1 %c, i1 %d) {
entry:
  br i1 %c, label %a, label %join
a:
  br label %join
join:
  %p = phi i1 [true, %a], [%d, %entry]
  call void @log(i32 4)
  br i1 %p, label %yes, label %no
yes:
  ret i32 1
no:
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
  %r1 = call i32 @phi_decides(i1 true, i32 0)
  call void @expect(i32 %r1, i32 1)
  %r2 = call i32 @phi_decides(i1 false, i32 0)
  call void @expect(i32 %r2, i32 0)
  %r3 = call i32 @earlier_branch_decides(i32 2)
  call void @expect(i32 %r3, i32 1)
  %r4 = call i32 @earlier_branch_decides(i32 7)
  call void @expect(i32 %r4, i32 1)
  %r5 = call i32 @call_is_not_copied(i1 true, i1 false)
  call void @expect(i32 %r5, i32 1)
  %r6 = load i32, ptr @trace
  call void @expect(i32 %r6, i32 1234)
  ret i32 0
}
