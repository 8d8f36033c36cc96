; passes: print<demanded-bits>,bdce

define i8 @two_users(i32 %x) {
  %masked = and i32 %x, 65535
  %shifted = shl nuw i32 %masked, 2
  %high = lshr i32 %masked, 8
  %sum = add nuw i32 %shifted, %high
  %r = trunc i32 %sum to i8
  ret i8 %r
}

define i8 @one_bit_more(i32 %x) {
  %masked = and i32 %x, 255
  %high = lshr i32 %masked, 1
  %r = trunc i32 %high to i8
  ret i8 %r
}

define i32 @main() noinline optnone {
  %r0 = call i8 @two_users(i32 -65023)
  %ok0 = icmp eq i8 %r0, 6
  %s0 = select i1 %ok0, i32 0, i32 1
  %r1 = call i8 @one_bit_more(i32 -1)
  %ok1 = icmp eq i8 %r1, 127
  %s1 = select i1 %ok1, i32 %s0, i32 2
  ret i32 %s1
}
