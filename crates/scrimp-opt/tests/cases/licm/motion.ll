; passes: licm

@g = global i32 0
@h = global i32 0

define void @bump() {
  %old = load i32, ptr @g
  %new = add i32 %old, 1
  store i32 %new, ptr @g
  ret void
}

; The load and the division are hoisted, @g lives in a register, and the product sinks.
define i32 @all_three(i32 %x) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %step = load i32, ptr @h
  %quotient = udiv i32 %x, %step
  %old = load i32, ptr @g
  %new = add i32 %old, %quotient
  store i32 %new, ptr @g
  %late = mul i32 %i, 5
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %late
}

; Near misses: each would fault or write on a path where it did not run.
define i32 @guarded(i1 %c, ptr %p, i32 %divisor) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  %v = load i32, ptr %p
  %quotient = udiv i32 100, %divisor
  %sum = add i32 %v, %quotient
  store i32 %sum, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret i32 0
}

; Near miss: the call reads and writes @g.
define i32 @with_call() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr @g
  %new = shl i32 %old, 1
  store i32 %new, ptr @g
  call void @bump()
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %new
}

; Near miss: %p may be @g.
define i32 @may_alias(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr @g
  store i32 %i, ptr %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %v
}

; Near miss: the sum would need one more register, in a function that asks for few bytes.
define i32 @few_bytes(i32 %x) minsize {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = add i32 %x, 1
  store volatile i32 %sum, ptr @g
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %x
}

define i32 @main() noinline optnone {
  store i32 2, ptr @h
  %got1 = call i32 @all_three(i32 6)
  %ok1 = icmp eq i32 %got1, 15
  %got2 = load i32, ptr @g
  %ok2 = icmp eq i32 %got2, 12
  %got3 = call i32 @guarded(i1 false, ptr null, i32 0)
  %ok3 = icmp eq i32 %got3, 0
  %got4 = call i32 @with_call()
  %ok4 = icmp eq i32 %got4, 206
  %got5 = call i32 @may_alias(ptr @g)
  %ok5 = icmp eq i32 %got5, 2
  %got6 = call i32 @few_bytes(i32 1)
  %ok6 = icmp eq i32 %got6, 1
  %failed6 = select i1 %ok6, i32 0, i32 6
  %failed5 = select i1 %ok5, i32 %failed6, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
