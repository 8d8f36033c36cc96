; passes: instcombine
target datalayout = "e-p:32:32-n32"

declare void @use(i32)

define i1 @chain(i32 %x) {
  %a = add i32 %x, 3
  %b = add i32 4, %a
  %r = icmp eq i32 %b, 9
  ret i1 %r
}

; Merging these would need a constant that no instruction holds.
define i32 @constant_would_grow(i32 %x) {
  %a = add i32 %x, 2000
  call void @use(i32 %a)
  %b = add i32 %a, 2000
  ret i32 %b
}

define i8 @constant_shrinks(i32 %x, ptr %p) {
  %a = and i32 %x, 65520
  %b = lshr i32 %a, 2
  %r = trunc i32 %b to i8
  ret i8 %r
}

; This may be free of branches on purpose.
define i32 @constant_time(i1 %c, i32 %x) {
  %mask = sext i1 %c to i32
  %r = and i32 %mask, %x
  ret i32 %r
}

define i1 @digit(i32 %c) {
  %above = icmp sge i32 %c, 48
  %below = icmp sle i32 %c, 57
  %r = select i1 %above, i1 %below, i1 false
  ret i1 %r
}

define i1 @gap(i32 %c) {
  %first = icmp eq i32 %c, 48
  %second = icmp eq i32 %c, 51
  %r = or i1 %first, %second
  ret i1 %r
}

define i1 @different_widths(i8 %x, i16 %y) {
  %left = zext i8 %x to i32
  %right = zext i16 %y to i32
  %r = icmp ne i32 %left, %right
  ret i1 %r
}

define i32 @unreachable_cycle() {
  ret i32 0
never:
  %x = add i32 %x, 1
  br label %never
}
