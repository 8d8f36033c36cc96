; passes: adce

define i32 @useless_branch_goes(i32 %x, i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %a = add i32 %x, 1
  br label %join
join:
  %unused = phi i32 [%a, %then], [0, %entry]
  ret i32 %x
}

define i32 @branch_that_feeds_a_phi_stays(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %p = phi i32 [1, %then], [2, %entry]
  ret i32 %p
}

define i32 @branches_around_an_effect_stay(i1 %c, i1 %d) {
entry:
  br i1 %c, label %outer, label %join
outer:
  br i1 %d, label %inner, label %join
inner:
  call void @log(i32 7)
  br label %join
join:
  ret i32 0
}

define i32 @idle_loop_stays(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [%x, %entry], [%next, %loop]
  %next = lshr i32 %i, 1
  %more = icmp ne i32 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret i32 %x
}

define i32 @idle_loop_that_must_progress_goes(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [%x, %entry], [%next, %loop]
  %next = lshr i32 %i, 1
  %more = icmp ne i32 %next, 0
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret i32 %x
}

define void @loop_without_exit_stays(i1 %c) mustprogress {
entry:
  br i1 %c, label %spin, label %done
spin:
  br label %spin
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}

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
  %r1 = call i32 @useless_branch_goes(i32 3, i1 true)
  call void @expect(i32 %r1, i32 3)
  %r2 = call i32 @branch_that_feeds_a_phi_stays(i1 false)
  call void @expect(i32 %r2, i32 2)
  %r3 = call i32 @branches_around_an_effect_stay(i1 true, i1 false)
  call void @expect(i32 %r3, i32 0)
  %r4 = call i32 @branches_around_an_effect_stay(i1 true, i1 true)
  call void @expect(i32 %r4, i32 0)
  %r5 = load i32, ptr @trace
  call void @expect(i32 %r5, i32 7)
  %r6 = call i32 @idle_loop_that_must_progress_goes(i32 9)
  call void @expect(i32 %r6, i32 9)
  ret i32 0
}
