; passes: loop-simplify
; The nest is entered twice and shares its exit with the entry, so it needs a preheader and exits.
define i32 @nest(i32 %n) {
entry:
  switch i32 %n, label %outer [
    i32 0, label %done
    i32 1, label %other
    i32 2, label %outer
  ]
other:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ 0, %entry ], [ 1, %other ], [ %next, %inner ]
  %stop = icmp sgt i32 %i, 20
  br i1 %stop, label %done, label %inner
inner:
  %j = phi i32 [ %i, %outer ], [ %next, %inner ]
  %next = add i32 %j, %n
  switch i32 %next, label %outer [
    i32 4, label %inner
    i32 9, label %done
  ]
done:
  %result = phi i32 [ -1, %entry ], [ %i, %outer ], [ %j, %inner ]
  ret i32 %result
}

; An edge out of an indirectbr cannot be split.
define void @fixed(ptr %target) {
entry:
  indirectbr ptr %target, [label %loop, label %done]
loop:
  br label %loop
done:
  ret void
}

define i32 @main() {
  %a = call i32 @nest(i32 1)
  %b = call i32 @nest(i32 2)
  %sum = add i32 %a, %b
  %status = sub i32 %sum, 30
  ret i32 %status
}
