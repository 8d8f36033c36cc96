; passes: instcombine

define i32 @into_phi(i1 %c, i32 %x) {
  %not = xor i1 %c, true
  br i1 %not, label %left, label %right
left:
  br label %join
right:
  br label %join
join:
  %p = phi i32 [ 3, %left ], [ %x, %right ]
  %r = mul i32 %p, 5
  ret i32 %r
}

define i32 @out_of_phi(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %left, label %right
left:
  %a = add nsw i32 %x, 7
  br label %join
right:
  %b = add i32 %y, 7
  br label %join
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %r
}

define i32 @one_load(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p
  br label %join
right:
  %b = load i32, ptr %q
  br label %join
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %r
}

define i32 @overwritten(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p
  store i32 0, ptr %q
  br label %join
right:
  %b = load i32, ptr %q
  br label %join
join:
  %r = phi i32 [ %a, %left ], [ %b, %right ]
  ret i32 %r
}

define i32 @idle_counter(i32 %n) {
entry:
  br label %loop
loop:
  %idle = phi i32 [ 0, %entry ], [ %idle.next, %loop ]
  %left = phi i32 [ %n, %entry ], [ %left.next, %loop ]
  %idle.next = add i32 %idle, 2
  %left.next = lshr i32 %left, 1
  %more = icmp ugt i32 %left.next, 9
  br i1 %more, label %loop, label %done
done:
  ret i32 %left.next
}

define i32 @cannot_overflow(i8 %x) {
  %wide = zext i8 %x to i32
  %pair = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %wide, i32 1)
  %sum = extractvalue { i32, i1 } %pair, 0
  %overflow = extractvalue { i32, i1 } %pair, 1
  %r = select i1 %overflow, i32 0, i32 %sum
  ret i32 %r
}

declare { i32, i1 } @llvm.uadd.with.overflow.i32(i32, i32)

define i32 @main() noinline optnone {
  %r0 = call i32 @into_phi(i1 false, i32 1)
  %ok0 = icmp eq i32 %r0, 15
  %s0 = select i1 %ok0, i32 0, i32 1
  %r1 = call i32 @into_phi(i1 true, i32 1)
  %ok1 = icmp eq i32 %r1, 5
  %s1 = select i1 %ok1, i32 %s0, i32 2
  %r2 = call i32 @out_of_phi(i1 false, i32 1, i32 2147483647)
  %ok2 = icmp eq i32 %r2, -2147483642
  %s2 = select i1 %ok2, i32 %s1, i32 3
  %r3 = call i32 @idle_counter(i32 64)
  %ok3 = icmp eq i32 %r3, 8
  %s3 = select i1 %ok3, i32 %s2, i32 4
  %r4 = call i32 @cannot_overflow(i8 -1)
  %ok4 = icmp eq i32 %r4, 256
  %s4 = select i1 %ok4, i32 %s3, i32 5
  ret i32 %s4
}
