; passes: reg2mem

; The phis read each other, and %a is also needed after its slot has been written for the next round.
define i32 @swap_in_loop(i32 %n) {
entry:
  br label %loop
loop:
  %a = phi i32 [ 1, %entry ], [ %b, %loop ]
  %b = phi i32 [ 2, %entry ], [ %a, %loop ]
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %a
}

define i32 @personality(...) {
  ret i32 0
}

; An invoke's result feeds a phi of its own successor.
define i32 @invoke_into_phi(i1 %c) personality ptr @personality {
entry:
  br i1 %c, label %try, label %done
try:
  %r = invoke i32 @local_only(i32 4) to label %done unwind label %pad
pad:
  %caught = landingpad { ptr, i32 } cleanup
  br label %done
done:
  %v = phi i32 [ 0, %entry ], [ %r, %try ], [ -1, %pad ]
  ret i32 %v
}

; Nothing crosses a block, so nothing changes.
define i32 @local_only(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}

define i32 @main() noinline optnone {
  %got1 = call i32 @swap_in_loop(i32 3)
  %ok1 = icmp eq i32 %got1, 1
  %got2 = call i32 @swap_in_loop(i32 4)
  %ok2 = icmp eq i32 %got2, 2
  %got3 = call i32 @invoke_into_phi(i1 true)
  %ok3 = icmp eq i32 %got3, 5
  %failed3 = select i1 %ok3, i32 0, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
