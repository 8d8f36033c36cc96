; passes: mem2reg

; One phi at the join, and none for %scratch, which is dead there.
define i32 @diamond(i1 %c) {
entry:
  %x = alloca i32
  %scratch = alloca i32
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %scratch
  %one = load i32, ptr %scratch
  store i32 %one, ptr %x
  br label %join
right:
  store i32 2, ptr %scratch
  store i32 2, ptr %x
  br label %join
join:
  %v = load i32, ptr %x
  ret i32 %v
}

; The load comes before the only store of its block, and sees the previous round's.
define i32 @swap_in_loop(i32 %n) {
entry:
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  store i32 2, ptr %b
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %old.a = load i32, ptr %a
  %old.b = load i32, ptr %b
  store i32 %old.b, ptr %a
  store i32 %old.a, ptr %b
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %exit
exit:
  %v = load i32, ptr %a
  ret i32 %v
}

; A cycle with two entries, a repeated edge and a block that nothing reaches.
define i32 @irreducible(i32 %way) {
entry:
  %x = alloca i32
  store i32 1, ptr %x
  switch i32 %way, label %double [ i32 1, label %add
                                   i32 2, label %add ]
double:
  %a = load i32, ptr %x
  %twice = shl i32 %a, 1
  store i32 %twice, ptr %x
  br label %add
add:
  %b = load i32, ptr %x
  %sum = add i32 %b, 3
  store i32 %sum, ptr %x
  %more = icmp ult i32 %sum, 20
  br i1 %more, label %double, label %exit
dead:
  store i32 99, ptr %x
  br label %add
exit:
  ret i32 %sum
}

; %x is free once %p is promoted.
define i32 @through_pointer() {
  %x = alloca i32
  %p = alloca ptr
  store ptr %x, ptr %p
  %q = load ptr, ptr %p
  store i32 7, ptr %q
  %v = load i32, ptr %x
  ret i32 %v
}

define void @set(ptr %p) {
  store i32 5, ptr %p
  ret void
}

; These stay: one escapes, one is volatile and one is seen as two types.
define i32 @near_misses() {
  %passed = alloca i32
  %volatile = alloca i32
  %punned = alloca float
  store i32 0, ptr %passed
  call void @set(ptr %passed)
  %a = load i32, ptr %passed
  store volatile i32 %a, ptr %volatile
  %b = load i32, ptr %volatile
  store float 0.0, ptr %punned
  %c = load i32, ptr %punned
  %sum = add i32 %b, %c
  ret i32 %sum
}

define i32 @main() noinline optnone {
  %got1 = call i32 @diamond(i1 true)
  %ok1 = icmp eq i32 %got1, 1
  %got2 = call i32 @diamond(i1 false)
  %ok2 = icmp eq i32 %got2, 2
  %got3 = call i32 @swap_in_loop(i32 3)
  %ok3 = icmp eq i32 %got3, 2
  %got4 = call i32 @swap_in_loop(i32 4)
  %ok4 = icmp eq i32 %got4, 1
  %got5 = call i32 @irreducible(i32 0)
  %ok5 = icmp eq i32 %got5, 29
  %got6 = call i32 @irreducible(i32 2)
  %ok6 = icmp eq i32 %got6, 25
  %got7 = call i32 @through_pointer()
  %ok7 = icmp eq i32 %got7, 7
  %got8 = call i32 @near_misses()
  %ok8 = icmp eq i32 %got8, 5
  %failed8 = select i1 %ok8, i32 0, i32 8
  %failed7 = select i1 %ok7, i32 %failed8, i32 7
  %failed6 = select i1 %ok6, i32 %failed7, i32 6
  %failed5 = select i1 %ok5, i32 %failed6, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
