; passes: always-inline

%pair = type { i32, i32 }

define internal i32 @magnitude(i32 %x) alwaysinline {
entry:
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %flip, label %keep
flip:
  %flipped = sub i32 0, %x
  ret i32 %flipped
keep:
  ret i32 %x
}

; The store must go to a copy.
define internal i32 @spoil(ptr byval(%pair) %copy) alwaysinline {
  %old = load i32, ptr %copy
  store i32 99, ptr %copy
  ret i32 %old
}

define internal i32 @peek(ptr %p) noinline {
  %value = load i32, ptr %p
  ret i32 %value
}

; Once inlined, the call may be given the caller's slot, so it loses its mark. The scopes held for one call only.
define internal i32 @forward(ptr %p) alwaysinline {
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %value = tail call i32 @peek(ptr %p), !noalias !0
  ret i32 %value
}

define internal i32 @scratch(i32 %count) alwaysinline {
  %fixed = alloca i32
  %room = alloca i8, i32 %count
  store i32 1, ptr %fixed
  store volatile i8 0, ptr %room
  %value = load i32, ptr %fixed
  ret i32 %value
}

; Without giving back the dynamic slot, the loop would overflow the stack.
define i32 @main() {
entry:
  %original = alloca %pair
  store i32 5, ptr %original
  %a = call i32 @magnitude(i32 -3)
  %b = call i32 @spoil(ptr byval(%pair) %original)
  %c = call i32 @forward(ptr %original)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %step = call i32 @scratch(i32 65536)
  %next = add i32 %i, %step
  %again = icmp ult i32 %next, 1000
  br i1 %again, label %loop, label %done
done:
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %result = sub i32 %abc, 13
  ret i32 %result
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
