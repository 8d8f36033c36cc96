; passes: sroa
target datalayout = "E"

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
