; passes: dse

@g = global i32 0
@h = global i32 0
@list = global [2 x i32] zeroinitializer

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

define void @bump() {
  %old = load i32, ptr @g
  %new = add i32 %old, 1
  store i32 %new, ptr @g
  ret void
}

define void @overwritten_on_both_paths(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  store i32 3, ptr %p
  ret void
}

; Near miss.
define void @overwritten_on_one_path(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  ret void
}

; The fill goes, since two stores cover it together.
define void @covered_in_parts(ptr %p) {
  call void @llvm.memset.p0.i32(ptr %p, i8 -1, i32 8, i1 false)
  %second = getelementptr i8, ptr %p, i32 4
  store i32 2, ptr %second
  store i32 1, ptr %p
  ret void
}

; Near miss: one byte of the fill is left.
define void @one_byte_left(ptr %p) {
  call void @llvm.memset.p0.i32(ptr %p, i8 -1, i32 4, i1 false)
  %last = getelementptr i8, ptr %p, i32 3
  store i8 0, ptr %last
  store i16 0, ptr %p
  ret void
}

define void @never_read() {
entry:
  %a = alloca [4 x i32]
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i32, ptr %a, i32 %i
  store i32 %i, ptr %at
  call void @bump()
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Near miss: the next round overwrites the same name, but another element.
define i32 @read_in_later_round() {
entry:
  %a = alloca [2 x i32]
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr i32, ptr %a, i32 %i
  store i32 1, ptr %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 2
  br i1 %more, label %latch, label %exit
latch:
  store i32 7, ptr %at
  br label %loop
exit:
  %v = load i32, ptr %a
  ret i32 %v
}

; The first store puts back what is there. The others stay: a call reads one, and a device may see another.
define void @observed() {
  %same = load i32, ptr @g
  store i32 0, ptr @h
  store i32 %same, ptr @g
  call void @bump()
  store i32 1, ptr @h
  store volatile i32 1, ptr @list
  store i32 2, ptr @h
  ret void
}

define i32 @main() noinline optnone {
  call void @overwritten_on_both_paths(i1 false, ptr @h)
  %got1 = load i32, ptr @h
  %ok1 = icmp eq i32 %got1, 3
  call void @overwritten_on_one_path(i1 false, ptr @h)
  %got2 = load i32, ptr @h
  %ok2 = icmp eq i32 %got2, 1
  call void @covered_in_parts(ptr @list)
  %got3 = load i64, ptr @list, align 4
  %ok3 = icmp eq i64 %got3, 8589934593
  call void @one_byte_left(ptr @h)
  %got4 = load i32, ptr @h
  %ok4 = icmp eq i32 %got4, 16711680
  %got5 = call i32 @read_in_later_round()
  %ok5 = icmp eq i32 %got5, 7
  call void @never_read()
  call void @observed()
  %got6 = load i32, ptr @g
  %ok6 = icmp eq i32 %got6, 5
  %failed6 = select i1 %ok6, i32 0, i32 6
  %failed5 = select i1 %ok5, i32 %failed6, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
