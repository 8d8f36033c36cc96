; passes: inline

@input = global i32 3

; The estimate cannot see that the slot dissolves, which a trial does.
define internal void @step(ptr %p) {
  %a = load i32, ptr %p
  %b = add i32 %a, 1
  store i32 %b, ptr %p
  %c = load i32, ptr %p
  %d = add i32 %c, 1
  store i32 %d, ptr %p
  ret void
}

; This one is tried and stays.
define internal i32 @mix(i32 %x) {
  %a = mul i32 %x, 12345
  %b = xor i32 %a, 54321
  %c = mul i32 %b, %x
  %d = add i32 %c, 99999
  %e = mul i32 %d, %b
  %f = xor i32 %e, 77777
  ret i32 %f
}

define i32 @main() {
  %slot = alloca i32
  store i32 -6, ptr %slot
  call void @step(ptr %slot)
  call void @step(ptr %slot)
  call void @step(ptr %slot)
  %zero = load i32, ptr %slot
  %x = load volatile i32, ptr @input
  %y = load volatile i32, ptr @input
  %first = call i32 @mix(i32 %x)
  %second = call i32 @mix(i32 %y)
  %differ = icmp ne i32 %first, %second
  %result = select i1 %differ, i32 1, i32 %zero
  ret i32 %result
}
