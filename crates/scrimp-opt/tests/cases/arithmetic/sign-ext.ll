; passes: sign-ext

define i64 @fires(i32 %x, i32 %y) {
  %sign = ashr i32 %x, 31
  %high = zext i32 %sign to i64
  %shifted = shl i64 %high, 32
  %low = zext i32 %x to i64
  %r = or i64 %low, %shifted
  ret i64 %r
}

; `movsx`, as a lifter writes it.
define i32 @lifted(i8 %x) {
  %wide = zext i8 %x to i32
  %low = and i32 %wide, 255
  %top = lshr i8 %x, 7
  %bit = and i8 %top, 1
  %sign = trunc i8 %bit to i1
  %negative = icmp ne i1 %sign, 0
  %fill = select i1 %negative, i24 -1, i24 0
  %high = zext i24 %fill to i32
  %masked = and i32 %high, 16777215
  %shifted = shl i32 %masked, 8
  %r = or i32 %low, %shifted
  ret i32 %r
}

define i64 @foreign_low_half(i32 %x, i32 %y) {
  %sign = ashr i32 %x, 31
  %high = zext i32 %sign to i64
  %shifted = shl i64 %high, 32
  %low = zext i32 %y to i64
  %r = or i64 %low, %shifted
  ret i64 %r
}

define i64 @short_left_shift(i32 %x, i32 %y) {
  %sign = ashr i32 %x, 31
  %high = zext i32 %sign to i64
  %shifted = shl i64 %high, 8
  %low = zext i32 %x to i64
  %r = or i64 %low, %shifted
  ret i64 %r
}

define i64 @short_right_shift(i32 %x, i32 %y) {
  %sign = ashr i32 %x, 15
  %high = zext i32 %sign to i64
  %shifted = shl i64 %high, 16
  %low = zext i32 %x to i64
  %r = or i64 %low, %shifted
  ret i64 %r
}

define i32 @main() noinline optnone {
  %r0 = call i64 @fires(i32 -5, i32 0)
  %ok0 = icmp eq i64 %r0, -5
  %s0 = select i1 %ok0, i32 0, i32 1
  %r1 = call i64 @foreign_low_half(i32 1, i32 5)
  %ok1 = icmp eq i64 %r1, 5
  %s1 = select i1 %ok1, i32 %s0, i32 2
  %r2 = call i64 @short_left_shift(i32 -2147483648, i32 0)
  %ok2 = icmp eq i64 %r2, 1099511627520
  %s2 = select i1 %ok2, i32 %s1, i32 3
  %r3 = call i64 @short_right_shift(i32 65536, i32 0)
  %ok3 = icmp eq i64 %r3, 196608
  %s3 = select i1 %ok3, i32 %s2, i32 4
  ret i32 %s3
}
