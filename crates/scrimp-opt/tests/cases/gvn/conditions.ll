; passes: gvn

@g = global i32 0
@h = global i32 0

define void @bump() {
  %old = load i32, ptr @g
  %new = add i32 %old, 1
  store i32 %new, ptr @g
  ret void
}

; Both halves of the condition hold: %x is 3, and the opposite comparison is false.
define i32 @conjunction(i32 %x, i32 %y) {
entry:
  %is3 = icmp eq i32 %x, 3
  %small = icmp ult i32 %y, 10
  %both = and i1 %is3, %small
  br i1 %both, label %then, label %else
then:
  %large = icmp uge i32 %y, 10
  %square = mul i32 %x, %x
  %v = select i1 %large, i32 0, i32 %square
  ret i32 %v
else:
  ; Near miss: either half may have failed.
  %w = select i1 %is3, i32 1, i32 2
  ret i32 %w
}

; Near miss in %shared, which two cases lead to.
define i32 @cases(i32 %x) {
entry:
  switch i32 %x, label %other [ i32 1, label %alone
                                i32 2, label %shared
                                i32 3, label %shared ]
alone:
  %a = add i32 %x, 10
  ret i32 %a
shared:
  %b = add i32 %x, 20
  ret i32 %b
other:
  ret i32 %x
}

define i32 @peek() nounwind willreturn memory(read) {
  %v = load i32, ptr @g
  ret i32 %v
}

; The second call repeats the first; the third follows a write.
define i32 @reading_calls() {
  %a = call i32 @peek()
  %b = call i32 @peek()
  call void @bump()
  %c = call i32 @peek()
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

define i32 @main() noinline optnone {
  %got1 = call i32 @conjunction(i32 3, i32 4)
  %ok1 = icmp eq i32 %got1, 9
  %got2 = call i32 @conjunction(i32 3, i32 40)
  %ok2 = icmp eq i32 %got2, 1
  %got3 = call i32 @cases(i32 1)
  %ok3 = icmp eq i32 %got3, 11
  %got4 = call i32 @cases(i32 2)
  %ok4 = icmp eq i32 %got4, 22
  %got5 = call i32 @reading_calls()
  %ok5 = icmp eq i32 %got5, 1
  %failed5 = select i1 %ok5, i32 0, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
