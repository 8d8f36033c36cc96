; passes: ipsccp

@mode = internal global i32 2
@changing = internal global i32 2
@in_section = internal global i32 2, section ".data.kept"
@pointer = global ptr @address_taken

define internal i32 @argument_is_constant(i32 %x, i32 %by) {
  %product = mul i32 %x, %by
  ret i32 %product
}

define internal i32 @address_taken(i32 %x) {
  ret i32 %x
}

define weak i32 @replaceable() {
  ret i32 1
}

define internal { i32, i32 } @pair(i32 %x) {
  %first = insertvalue { i32, i32 } poison, i32 %x, 0
  %both = insertvalue { i32, i32 } %first, i32 9, 1
  ret { i32, i32 } %both
}

define i32 @member_is_constant(i32 %x) {
  %both = call { i32, i32 } @pair(i32 %x)
  %first = extractvalue { i32, i32 } %both, 0
  %second = extractvalue { i32, i32 } %both, 1
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i32 @only_mode_is_constant(i32 %x) {
  store i32 2, ptr @mode
  store i32 %x, ptr @changing
  %a = load i32, ptr @mode
  %b = load i32, ptr @changing
  %c = load i32, ptr @in_section
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}

declare void @abort()

define void @expect(i32 %actual, i32 %wanted) noinline optnone {
  %same = icmp eq i32 %actual, %wanted
  br i1 %same, label %pass, label %fail
fail:
  call void @abort()
  unreachable
pass:
  ret void
}

define i32 @main() {
  %r1 = call i32 @argument_is_constant(i32 3, i32 4)
  call void @expect(i32 %r1, i32 12)
  %r2 = call i32 @argument_is_constant(i32 5, i32 4)
  call void @expect(i32 %r2, i32 20)
  %r3 = call i32 @address_taken(i32 1)
  call void @expect(i32 %r3, i32 1)
  %callee = load ptr, ptr @pointer
  %r4 = call i32 %callee(i32 2)
  call void @expect(i32 %r4, i32 2)
  %r5 = call i32 @replaceable()
  call void @expect(i32 %r5, i32 1)
  %r6 = call i32 @member_is_constant(i32 1)
  call void @expect(i32 %r6, i32 10)
  %r7 = call i32 @only_mode_is_constant(i32 5)
  call void @expect(i32 %r7, i32 9)
  ret i32 0
}
