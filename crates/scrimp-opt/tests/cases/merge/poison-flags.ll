; passes: merge-functions,instcombine
; Must hold: main returns 0. Each pair of functions differs only in a no-wrap flag, and the plain one is given wrapping inputs;
; a merged body may keep only the flags both had, or later folding turns the comparison into a constant.

@high = global i32 -16
@step = global i32 32
@top = global i32 2147483647

define internal i1 @a_wraps_strict(ptr %p, i32 %n) unnamed_addr noinline minsize {
  %end = getelementptr nuw i8, ptr %p, i32 %n
  %r = icmp ult ptr %end, %p
  ret i1 %r
}
define internal i1 @b_wraps_plain(ptr %p, i32 %n) unnamed_addr noinline minsize {
  %end = getelementptr i8, ptr %p, i32 %n
  %r = icmp ult ptr %end, %p
  ret i1 %r
}
define internal i1 @a_grows_strict(i32 %x) unnamed_addr noinline minsize {
  %y = add nsw i32 %x, 1
  %r = icmp sgt i32 %y, %x
  ret i1 %r
}
define internal i1 @b_grows_plain(i32 %x) unnamed_addr noinline minsize {
  %y = add i32 %x, 1
  %r = icmp sgt i32 %y, %x
  ret i1 %r
}
define i32 @main() minsize {
  %h = load volatile i32, ptr @high
  %n = load volatile i32, ptr @step
  %t = load volatile i32, ptr @top
  %wide = sext i32 %h to i64
  %hp = inttoptr i64 %wide to ptr
  %np = inttoptr i32 %n to ptr
  %w0 = call i1 @a_wraps_strict(ptr %np, i32 %n)
  %w1 = call i1 @b_wraps_plain(ptr %hp, i32 %n)
  %g0 = call i1 @a_grows_strict(i32 %n)
  %g1 = call i1 @b_grows_plain(i32 %t)
  %e0 = select i1 %w0, i32 1, i32 0
  %e1 = select i1 %w1, i32 %e0, i32 2
  %e2 = select i1 %g0, i32 %e1, i32 3
  %e3 = select i1 %g1, i32 4, i32 %e2
  ret i32 %e3
}
