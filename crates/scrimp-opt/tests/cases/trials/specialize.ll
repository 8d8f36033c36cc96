; passes: specialize

@total = global i32 0

; The two modes share nothing, so each gets a function.
define internal void @update(i1 %adds, i32 %x) {
  br i1 %adds, label %add, label %subtract
add:
  %old = load volatile i32, ptr @total
  %more = add i32 %old, %x
  store volatile i32 %more, ptr @total
  ret void
subtract:
  %before = load volatile i32, ptr @total
  %less = sub i32 %before, %x
  store volatile i32 %less, ptr @total
  ret void
}

; A copy would cost more than the arguments do.
define internal i32 @mix(i32 %x, i32 %salt) {
  %a = mul i32 %x, 12345
  %b = xor i32 %a, 54321
  %c = mul i32 %b, %x
  %d = add i32 %c, 99999
  %e = mul i32 %d, %b
  %f = xor i32 %e, 77777
  %g = xor i32 %f, %salt
  ret i32 %g
}

define i32 @main() {
  %x = load volatile i32, ptr @total
  %first = call i32 @mix(i32 %x, i32 1)
  %second = call i32 @mix(i32 %first, i32 2)
  call void @update(i1 true, i32 %first)
  call void @update(i1 true, i32 %second)
  call void @update(i1 false, i32 %first)
  call void @update(i1 false, i32 %second)
  %result = load volatile i32, ptr @total
  ret i32 %result
}
