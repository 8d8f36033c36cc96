; passes: tailcallelim

define i32 @gcd(i32 %a, i32 %b) {
entry:
  %stops = icmp eq i32 %b, 0
  br i1 %stops, label %done, label %again
again:
  %rest = urem i32 %a, %b
  %inner = call i32 @gcd(i32 %b, i32 %rest)
  br label %done
done:
  %result = phi i32 [ %a, %entry ], [ %inner, %again ]
  ret i32 %result
}

define i32 @factorial(i32 %n) {
  %stops = icmp eq i32 %n, 0
  br i1 %stops, label %done, label %again
again:
  %less = sub i32 %n, 1
  %inner = call i32 @factorial(i32 %less)
  %product = mul nsw i32 %inner, %n
  ret i32 %product
done:
  ret i32 1
}

; Subtraction cannot be reordered.
define i32 @alternating(i32 %n) {
  %stops = icmp eq i32 %n, 0
  br i1 %stops, label %done, label %again
again:
  %less = sub i32 %n, 1
  %inner = call i32 @alternating(i32 %less)
  %difference = sub i32 %n, %inner
  ret i32 %difference
done:
  ret i32 0
}

; Each level reads the slot of the one before.
define i32 @chained(ptr %outer, i32 %n) {
  %own = alloca i32
  store i32 %n, ptr %own
  %stops = icmp eq i32 %n, 0
  br i1 %stops, label %done, label %again
again:
  %less = sub i32 %n, 1
  %inner = call i32 @chained(ptr %own, i32 %less)
  ret i32 %inner
done:
  %previous = load i32, ptr %outer
  ret i32 %previous
}

define i32 @main() {
  %six = call i32 @gcd(i32 12, i32 18)
  %many = call i32 @factorial(i32 4)
  %two = call i32 @alternating(i32 4)
  %one = call i32 @chained(ptr null, i32 2)
  %s1 = add i32 %six, %many
  %s2 = add i32 %s1, %two
  %s3 = add i32 %s2, %one
  %result = sub i32 %s3, 33
  ret i32 %result
}
