; passes: local-opts

define i32 @all_three(i32 %x) {
  %eight = add i32 2, 6
  %same = mul i32 1, %x
  %scaled = mul i32 %eight, %same
  %still = sub i32 %scaled, 0
  ret i32 %still
}

define i32 @rounds_towards_zero(i32 noundef %x) {
  %r = sdiv i32 %x, 4
  ret i32 %r
}

define i128 @wide(i128 %x) {
  %r = udiv i128 %x, 36893488147419103232
  ret i128 %r
}

define i32 @wrong_side(i32 %x) {
  %negated = sub i32 0, %x
  %r = udiv i32 8, %negated
  ret i32 %r
}

define i32 @main() noinline optnone {
  %r0 = call i32 @all_three(i32 3)
  %ok0 = icmp eq i32 %r0, 24
  %s0 = select i1 %ok0, i32 0, i32 1
  %r1 = call i32 @rounds_towards_zero(i32 -7)
  %ok1 = icmp eq i32 %r1, -1
  %s1 = select i1 %ok1, i32 %s0, i32 2
  %r2 = call i128 @wide(i128 110680464442257309696)
  %ok2 = icmp eq i128 %r2, 3
  %s2 = select i1 %ok2, i32 %s1, i32 3
  %r3 = call i32 @wrong_side(i32 -2)
  %ok3 = icmp eq i32 %r3, 4
  %s3 = select i1 %ok3, i32 %s2, i32 4
  ret i32 %s3
}
