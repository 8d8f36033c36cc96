; passes: loop-rotate

define i32 @constant_bound(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp slt i32 %i, 3
  br i1 %more, label %body, label %done
body:
  call void @log(i32 %i)
  %next = add i32 %i, 1
  br label %head
done:
  ret i32 %i
}

define i32 @guarded_bound(i32 %n) {
entry:
  %positive = icmp sgt i32 %n, 0
  br i1 %positive, label %head, label %skip
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @log(i32 %i)
  %next = add i32 %i, 1
  br label %head
done:
  ret i32 %i
skip:
  ret i32 -1
}

define i32 @unknown_bound_stays(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %done
body:
  call void @log(i32 %i)
  %next = add i32 %i, 1
  br label %head
done:
  ret i32 %i
}

define i32 @header_with_a_call_stays(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  call void @log(i32 9)
  %more = icmp slt i32 %i, 3
  br i1 %more, label %body, label %done
body:
  call void @log(i32 %i)
  %next = add i32 %i, 1
  br label %head
done:
  ret i32 %i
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
  %r1 = call i32 @constant_bound(i32 0)
  call void @expect(i32 %r1, i32 3)
  %r2 = call i32 @guarded_bound(i32 2)
  call void @expect(i32 %r2, i32 2)
  %r3 = call i32 @guarded_bound(i32 0)
  call void @expect(i32 %r3, i32 -1)
  %r4 = call i32 @unknown_bound_stays(i32 0)
  call void @expect(i32 %r4, i32 0)
  %r5 = load i32, ptr @trace
  call void @expect(i32 %r5, i32 1201)
  ret i32 0
}
