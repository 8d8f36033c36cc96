; passes: early-cse

@g = global i32 0
@h = global i32 0

define void @bump() {
  %old = load i32, ptr @g
  %new = add i32 %old, 1
  store i32 %new, ptr @g
  ret void
}

; One sum is left, without the flag that only one of them had.
define i32 @flags(i32 %x, i32 %y, i1 %c) {
  %a = add nsw i32 %x, %y
  %b = add i32 %y, %x
  %v = select i1 %c, i32 %a, i32 %b
  ret i32 %v
}

; The first store is overwritten, the load forwarded and the last store changes nothing.
define i32 @memory(ptr %p, i32 %x) {
  store i32 0, ptr %p
  store i32 %x, ptr %p
  %v = load i32, ptr %p
  store i32 %v, ptr %p
  ret i32 %v
}

; The second comparison is known, but the product of the other arm is not available.
define i32 @scopes(i32 %x, i32 %y) {
entry:
  %less = icmp slt i32 %x, %y
  br i1 %less, label %left, label %right
left:
  %again = icmp sgt i32 %y, %x
  %a = mul i32 %x, %y
  %v = select i1 %again, i32 %a, i32 0
  ret i32 %v
right:
  %b = mul i32 %x, %y
  ret i32 %b
}

; Near misses: a write on one path to the join, a store that may alias, and volatile loads.
define i32 @clobbers(i1 %c, ptr %p) {
entry:
  store i32 1, ptr @g
  br i1 %c, label %call, label %join
call:
  call void @bump()
  br label %join
join:
  %a = load i32, ptr @g
  store i32 10, ptr %p
  %b = load i32, ptr @g
  %first = load volatile i32, ptr @g
  %second = load volatile i32, ptr @g
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @main() noinline optnone {
  %got1 = call i32 @flags(i32 2147483647, i32 1, i1 false)
  %ok1 = icmp eq i32 %got1, -2147483648
  %got2 = call i32 @memory(ptr @h, i32 6)
  %ok2 = icmp eq i32 %got2, 6
  %got3 = load i32, ptr @h
  %ok3 = icmp eq i32 %got3, 6
  %got4 = call i32 @scopes(i32 2, i32 3)
  %ok4 = icmp eq i32 %got4, 6
  %got5 = call i32 @clobbers(i1 true, ptr @g)
  %ok5 = icmp eq i32 %got5, 12
  %failed5 = select i1 %ok5, i32 0, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
