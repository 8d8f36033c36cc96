; passes: print<known-bits>
target datalayout = "e-p:16:16"

define void @f(i8 noundef %x, i8 range(i8 -4, 4) %small, ptr align 4 %p) {
entry:
  %high = shl i8 %x, 4
  %odd = add i8 %high, 3
  %wide = sext i8 %small to i16
  %field = getelementptr i8, ptr %p, i16 6
  %ranged = load i8, ptr %field, !range !0
  br label %loop
loop:
  %index = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i8 %index, 4
  br label %loop
}

!0 = !{i8 16, i8 20}
