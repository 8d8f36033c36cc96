; passes: sroa

; A word is written, and one of its bytes read.
define i8 @second_byte(i32 %word) {
  %u = alloca i32
  store i32 %word, ptr %u
  %at = getelementptr i8, ptr %u, i32 1
  %v = load i8, ptr %at
  ret i8 %v
}

; Halves are written, and the word read.
define i32 @join_halves(i16 %first, i16 %second) {
  %u = alloca [2 x i16], align 4
  store i16 %first, ptr %u
  %at = getelementptr i16, ptr %u, i32 1
  store i16 %second, ptr %at
  %v = load i32, ptr %u
  ret i32 %v
}

; A float is not cut, so its first byte is replaced within an integer.
define float @patch_float(float %f, i8 %byte) {
  %u = alloca float
  store float %f, ptr %u
  store i8 %byte, ptr %u
  %v = load float, ptr %u
  ret float %v
}

define i32 @main() noinline optnone {
  %got1 = call i8 @second_byte(i32 16909060)
  %ok1 = icmp eq i8 %got1, 3
  %got2 = call i32 @join_halves(i16 1, i16 2)
  %ok2 = icmp eq i32 %got2, 131073
  %patched = call float @patch_float(float 1.0, i8 64)
  %got3 = bitcast float %patched to i32
  %ok3 = icmp eq i32 %got3, 1065353280
  %failed3 = select i1 %ok3, i32 0, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
