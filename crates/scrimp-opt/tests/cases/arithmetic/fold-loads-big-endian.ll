; passes: instcombine
target datalayout = "E-p:32:32-n32"

@record = constant { i8, i32, ptr, [2 x i16] } { i8 1, i32 305419896, ptr @record, [2 x i16] [i16 -2, i16 3] }
@replaceable = weak constant i32 5

declare void @folded(...)
declare void @kept(...)

define void @loads() {
  %part = load i16, ptr getelementptr (i8, ptr @record, i32 5)
  %across = load i32, ptr getelementptr (i8, ptr @record, i32 12)
  %pointer = load ptr, ptr getelementptr (i8, ptr @record, i32 8)
  %address = load i32, ptr getelementptr (i8, ptr @record, i32 8)
  %bytes = load <4 x i8>, ptr getelementptr (i8, ptr @record, i32 4)
  call void (...) @folded(i16 %part, i32 %across, ptr %pointer, i32 %address, <4 x i8> %bytes)
  %half_address = load i16, ptr getelementptr (i8, ptr @record, i32 8)
  %outside = load i32, ptr getelementptr (i8, ptr @record, i32 14)
  %volatile = load volatile i8, ptr @record
  %weak = load i32, ptr @replaceable
  call void (...) @kept(i16 %half_address, i32 %outside, i8 %volatile, i32 %weak)
  ret void
}
