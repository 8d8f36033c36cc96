; passes: function-attrs,argpromotion,sroa

%pair = type { i32, i32 }

@shared = global i32 1
@leaked = global ptr null

define internal void @make(ptr noalias sret(%pair) %result, i32 %x) {
  store i32 %x, ptr %result
  %second = getelementptr %pair, ptr %result, i32 0, i32 1
  store i32 2, ptr %second
  ret void
}

define internal i32 @sum(ptr byval(%pair) %copy) {
  %second = getelementptr %pair, ptr %copy, i32 0, i32 1
  %a = load i32, ptr %copy
  %b = load i32, ptr %second
  store i32 0, ptr %copy
  %sum = add i32 %a, %b
  ret i32 %sum
}

; Where it does not write, the old value must survive.
define internal i1 @maybe_set(ptr %out, i1 %sets) {
  br i1 %sets, label %set, label %done
set:
  store i32 9, ptr %out
  br label %done
done:
  ret i1 %sets
}

; These stay. The first is given null, and in the others the pointer has a rival.
define internal i32 @if_any(ptr %p, i1 %is_there) {
  br i1 %is_there, label %read, label %none
read:
  %value = load i32, ptr %p
  ret i32 %value
none:
  ret i32 0
}

define internal i32 @after_store(ptr %p) {
  store i32 2, ptr @shared
  %value = load i32, ptr %p
  ret i32 %value
}

define internal i32 @overlapping(ptr %written, ptr %read) {
  store i32 3, ptr %written
  %value = load i32, ptr %read
  ret i32 %value
}

define internal i32 @through_global(ptr %p) {
  store i32 4, ptr %p
  %other = load ptr, ptr @leaked
  %value = load i32, ptr %other
  ret i32 %value
}

define i32 @main() {
  %pair = alloca %pair
  %out = alloca i32
  %twice = alloca i32
  %known = alloca i32
  call void @make(ptr sret(%pair) %pair, i32 5)
  %seven = call i32 @sum(ptr byval(%pair) %pair)
  %five = load i32, ptr %pair
  store i32 1, ptr %out
  %was_set = call i1 @maybe_set(ptr %out, i1 false)
  %one = load i32, ptr %out
  %zero = call i32 @if_any(ptr null, i1 false)
  %two = call i32 @after_store(ptr @shared)
  %three = call i32 @overlapping(ptr %twice, ptr %twice)
  store ptr %known, ptr @leaked
  %four = call i32 @through_global(ptr %known)
  %s1 = add i32 %seven, %five
  %s2 = add i32 %s1, %one
  %s3 = add i32 %s2, %zero
  %s4 = add i32 %s3, %two
  %s5 = add i32 %s4, %three
  %s6 = add i32 %s5, %four
  %result = sub i32 %s6, 22
  ret i32 %result
}
