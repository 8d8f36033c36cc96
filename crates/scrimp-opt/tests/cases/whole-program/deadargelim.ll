; passes: deadargelim

@seen = global i32 0
@hook = global ptr @address_taken

; %carried only goes round the recursion, and into a result that nobody reads.
define internal i32 @countdown(i32 %carried, i32 %n) {
  %stops = icmp eq i32 %n, 0
  br i1 %stops, label %done, label %again
again:
  store i32 %n, ptr @seen
  %less = sub i32 %n, 1
  %changed = udiv i32 100, %carried
  %inner = call i32 @countdown(i32 %changed, i32 %less)
  ret i32 %inner
done:
  ret i32 %carried
}

define internal { i32, i32, i32 } @triple(i32 %x, ...) {
  %a = insertvalue { i32, i32, i32 } { i32 1, i32 2, i32 3 }, i32 %x, 2
  ret { i32, i32, i32 } %a
}

; These keep their signatures.
define internal i32 @address_taken(i32 noundef %ignored) { ret i32 0 }
define weak i32 @replaceable(i32 %ignored) { ret i32 0 }
define internal i32 @miscalled(i32 %ignored) { ret i32 0 }

define i32 @miscaller() {
  %zero = call i32 @miscalled()
  ret i32 %zero
}

define i32 @main() {
  %unread = call i32 @countdown(i32 5, i32 3)
  %all = call { i32, i32, i32 } (i32, ...) @triple(i32 4, i32 9)
  %one = extractvalue { i32, i32, i32 } %all, 0
  %four = extractvalue { i32, i32, i32 } %all, 2
  %a = call i32 @address_taken(i32 noundef 6)
  %b = call i32 @replaceable(i32 7)
  %last = load i32, ptr @seen
  %five = add i32 %one, %four
  %six = add i32 %five, %last
  %result = sub i32 %six, 6
  ret i32 %result
}
