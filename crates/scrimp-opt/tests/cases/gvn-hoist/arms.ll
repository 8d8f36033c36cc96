; passes: gvn-hoist

@g = global i32 0
@h = global i32 0

; The load and the sum move up. They keep only the promises of both arms.
define i32 @both_arms(i1 %c, ptr %p, i32 %x) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p, align 4, !range !0
  %sum.a = add nuw nsw i32 %a, %x
  %twice = shl i32 %sum.a, 1
  ret i32 %twice
right:
  %b = load i32, ptr %p, align 1
  %sum.b = add nsw i32 %x, %b
  ret i32 %sum.b
}

; Near miss: one arm writes first.
define i32 @clobbered(i1 %c, ptr %p, ptr %q) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p
  ret i32 %a
right:
  store i32 7, ptr %q
  %b = load i32, ptr %p
  ret i32 %b
}

; Near miss: the default does not divide.
define i32 @not_everywhere(i32 %way, i32 %divisor) {
entry:
  switch i32 %way, label %other [ i32 1, label %one
                                  i32 2, label %two ]
one:
  %a = udiv i32 12, %divisor
  ret i32 %a
two:
  %b = udiv i32 12, %divisor
  ret i32 %b
other:
  ret i32 0
}

define void @may_not_return() memory(none) {
  ret void
}

; Near miss: one arm may never get to its load.
define i32 @after_call(i1 %c, ptr %p) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p
  ret i32 %a
right:
  call void @may_not_return()
  %b = load i32, ptr %p
  ret i32 %b
}

!0 = !{i32 0, i32 10}

define i32 @main() noinline optnone {
  store i32 50, ptr @g
  %got1 = call i32 @both_arms(i1 false, ptr @g, i32 -1)
  %ok1 = icmp eq i32 %got1, 49
  %got2 = call i32 @both_arms(i1 true, ptr @h, i32 4)
  %ok2 = icmp eq i32 %got2, 8
  %got3 = call i32 @clobbered(i1 false, ptr @g, ptr @g)
  %ok3 = icmp eq i32 %got3, 7
  %got4 = call i32 @not_everywhere(i32 0, i32 0)
  %ok4 = icmp eq i32 %got4, 0
  %got5 = call i32 @after_call(i1 false, ptr @g)
  %ok5 = icmp eq i32 %got5, 7
  %failed5 = select i1 %ok5, i32 0, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
