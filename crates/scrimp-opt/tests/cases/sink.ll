; passes: sink

@cell = global i32 5

define i32 @expression_sinks(i32 %x, i1 %c) {
entry:
  %loaded = load i32, ptr @cell
  %a = mul i32 %x, %loaded
  br i1 %c, label %then, label %else
then:
  ret i32 %a
else:
  ret i32 0
}

define i32 @load_stays_above_a_store(i1 %c) {
entry:
  %loaded = load i32, ptr @cell
  store i32 6, ptr @cell
  br i1 %c, label %then, label %else
then:
  ret i32 %loaded
else:
  ret i32 0
}

define i32 @nothing_enters_a_loop(i32 %x, i1 %c) {
entry:
  %step = mul i32 %x, %x
  br i1 %c, label %loop, label %done
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %i, %step
  %more = icmp ult i32 %next, 9
  br i1 %more, label %loop, label %done
done:
  %r = phi i32 [0, %entry], [%next, %loop]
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
  %r1 = call i32 @expression_sinks(i32 3, i1 true)
  call void @expect(i32 %r1, i32 15)
  %r2 = call i32 @load_stays_above_a_store(i1 true)
  call void @expect(i32 %r2, i32 5)
  %r3 = call i32 @nothing_enters_a_loop(i32 2, i1 true)
  call void @expect(i32 %r3, i32 12)
  ret i32 0
}
