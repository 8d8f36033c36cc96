; passes: inline

@input = global i32 3

define internal i32 @tiny(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}

define internal i32 @called_once(i32 %x) {
  %a = mul i32 %x, 12345
  %b = xor i32 %a, 54321
  %c = mul i32 %b, %x
  %d = add i32 %c, 99999
  %e = mul i32 %d, %b
  %f = xor i32 %e, 77777
  ret i32 %f
}

; Only the call that passes false is inlined.
define internal i32 @called_often(i32 %x, i1 %mixes) {
  br i1 %mixes, label %mix, label %plain
mix:
  %a = mul i32 %x, 12345
  %b = xor i32 %a, 54321
  %c = mul i32 %b, %x
  %d = add i32 %c, 99999
  %e = mul i32 %d, %b
  %f = xor i32 %e, 77777
  ret i32 %f
plain:
  ret i32 %x
}

define i32 @main() {
  %x = load i32, ptr @input
  %a = call i32 @tiny(i32 %x)
  %b = call i32 @tiny(i32 %a)
  %once = call i32 @called_once(i32 %b)
  %same = call i32 @called_often(i32 %b, i1 false)
  %first = call i32 @called_often(i32 %same, i1 true)
  %second = call i32 @called_often(i32 %b, i1 true)
  %left = xor i32 %once, %first
  %right = xor i32 %once, %second
  %either = or i32 %left, %right
  %wrong = icmp ne i32 %either, 0
  %result = zext i1 %wrong to i32
  ret i32 %result
}
