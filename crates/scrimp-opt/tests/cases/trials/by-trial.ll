; passes: by-trial<reg2mem;early-cse+dce>

; The first trial would add a slot and loses. The second finds the repeated product and wins.
define i32 @square_twice(i32 %x) {
entry:
  %first = mul i32 %x, %x
  br label %next
next:
  %second = mul i32 %x, %x
  %difference = sub i32 %first, %second
  ret i32 %difference
}

define i32 @main() {
  %zero = call i32 @square_twice(i32 3)
  ret i32 %zero
}
