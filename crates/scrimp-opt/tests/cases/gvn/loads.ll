; passes: gvn

@g = global i32 0
@h = global i32 0
@list = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

define void @bump() {
  %old = load i32, ptr @g
  %new = add i32 %old, 1
  store i32 %new, ptr @g
  ret void
}

define i32 @on_both_paths(i1 %c, i32 %x) {
entry:
  br i1 %c, label %left, label %right
left:
  store i32 %x, ptr @g
  br label %join
right:
  %old = load i32, ptr @g
  store i32 %old, ptr @h
  br label %join
join:
  %v = load i32, ptr @g
  ret i32 %v
}

; Near miss: one path would need a new load.
define i32 @on_one_path(i1 %c) {
entry:
  br i1 %c, label %left, label %join
left:
  store i32 8, ptr @g
  br label %join
join:
  %v = load i32, ptr @g
  ret i32 %v
}

; Each round loads what the one before stored, at an address that is translated through the phi.
define i32 @running_sum(ptr %a) {
entry:
  store i32 1, ptr %a
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %a, i32 %i
  %v = load i32, ptr %at
  %next = add i32 %i, 1
  %sum = add i32 %v, %next
  %after = getelementptr i32, ptr %a, i32 %next
  store i32 %sum, ptr %after
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %sum
}

; Near miss: the store of the round before went to another element, although it names the same address.
define i32 @same_name_other_round(ptr %a) {
entry:
  store i32 5, ptr %a
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %a, i32 %i
  %v = load i32, ptr %at
  store i32 5, ptr %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 2
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %v
}

; No call reaches a slot that does not escape.
define i16 @after_fill() {
  %a = alloca [8 x i8], align 4
  call void @llvm.memset.p0.i32(ptr %a, i8 1, i32 8, i1 false)
  call void @bump()
  %at = getelementptr i8, ptr %a, i32 2
  %v = load i16, ptr %at
  ret i16 %v
}

; The low byte is a truncation; the second one stays a load.
define i8 @narrower(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %low = load i8, ptr %p
  %at = getelementptr i8, ptr %p, i32 1
  %second = load i8, ptr %at
  %sum = add i8 %low, %second
  ret i8 %sum
}

; Near miss: %x would have to survive the call, in a function that asks for few bytes.
define i32 @across_call(ptr noalias %p, i32 %x) minsize {
  store i32 %x, ptr %p
  call void @bump()
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @main() noinline optnone {
  %got1 = call i32 @on_both_paths(i1 true, i32 4)
  %ok1 = icmp eq i32 %got1, 4
  %got2 = call i32 @on_both_paths(i1 false, i32 9)
  %ok2 = icmp eq i32 %got2, 4
  %got3 = call i32 @on_one_path(i1 false)
  %ok3 = icmp eq i32 %got3, 4
  %got4 = call i32 @running_sum(ptr @list)
  %ok4 = icmp eq i32 %got4, 7
  %got5 = call i32 @same_name_other_round(ptr @list)
  %ok5 = icmp eq i32 %got5, 2
  %got6 = call i16 @after_fill()
  %ok6 = icmp eq i16 %got6, 257
  %got7 = call i8 @narrower(ptr @h, i32 772)
  %ok7 = icmp eq i8 %got7, 7
  %got8 = call i32 @across_call(ptr @h, i32 3)
  %ok8 = icmp eq i32 %got8, 3
  %failed8 = select i1 %ok8, i32 0, i32 8
  %failed7 = select i1 %ok7, i32 %failed8, i32 7
  %failed6 = select i1 %ok6, i32 %failed7, i32 6
  %failed5 = select i1 %ok5, i32 %failed6, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
