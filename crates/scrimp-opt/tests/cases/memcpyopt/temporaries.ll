; passes: memcpyopt

@from = global [2 x i32] [i32 3, i32 4]
@to = global [3 x i32] zeroinitializer

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)

define void @make(ptr noalias captures(none) sret([2 x i32]) %out) nounwind willreturn memory(argmem: write) {
  store i64 25769803781, ptr %out, align 4
  ret void
}

define void @reverse(ptr captures(none) %out, ptr captures(none) %in) nounwind willreturn memory(argmem: readwrite) {
  %in1 = getelementptr i32, ptr %in, i32 1
  %b = load i32, ptr %in1
  store i32 %b, ptr %out
  %a = load i32, ptr %in
  %out1 = getelementptr i32, ptr %out, i32 1
  store i32 %a, ptr %out1
  ret void
}

define i32 @first(ptr captures(none) readonly %p) memory(argmem: read) {
  %v = load i32, ptr %p
  ret i32 %v
}

; The result is built in the field, whose address moves up.
define void @call_slot(ptr %out) {
  %tmp = alloca [2 x i32]
  call void @make(ptr sret([2 x i32]) %tmp)
  %field = getelementptr i8, ptr %out, i32 4
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %field, ptr align 4 %tmp, i32 8, i1 false)
  ret void
}

; Near miss: the call reads the target.
define void @call_reads_target(ptr %p) {
  %tmp = alloca [2 x i32]
  call void @reverse(ptr %tmp, ptr %p)
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %p, ptr align 4 %tmp, i32 8, i1 false)
  ret void
}

define i32 @only_read(ptr %p) {
  %tmp = alloca [2 x i32]
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %tmp, ptr align 4 %p, i32 8, i1 false)
  %v = call i32 @first(ptr %tmp)
  ret i32 %v
}

; Near miss: the source changes first.
define i32 @source_changes(ptr %p) {
  %tmp = alloca [2 x i32]
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %tmp, ptr align 4 %p, i32 8, i1 false)
  store i32 3, ptr %p
  %v = call i32 @first(ptr %tmp)
  ret i32 %v
}

; A move from one slot to another, in different blocks: they become one.
define i32 @moved(i1 %c) {
entry:
  %old = alloca [2 x i32]
  %new = alloca [2 x i32]
  call void @make(ptr sret([2 x i32]) %old)
  br i1 %c, label %move, label %stay
move:
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %new, ptr align 4 %old, i32 8, i1 false)
  store i32 8, ptr %new
  %a = call i32 @first(ptr %new)
  ret i32 %a
stay:
  %b = call i32 @first(ptr %old)
  ret i32 %b
}

; Near miss: the source is read again after the target has changed.
define i32 @not_moved() {
entry:
  %old = alloca [2 x i32]
  %new = alloca [2 x i32]
  call void @make(ptr sret([2 x i32]) %old)
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %new, ptr align 4 %old, i32 8, i1 false)
  store i32 8, ptr %new
  %v = call i32 @first(ptr %old)
  ret i32 %v
}

; A copy of filled bytes is a fill, and a move between different objects is a copy.
define void @cheaper_operations(ptr %p) {
  call void @llvm.memset.p0.i32(ptr %p, i8 1, i32 8, i1 false)
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 @from, ptr align 4 %p, i32 8, i1 false)
  store i32 9, ptr @from
  call void @llvm.memmove.p0.p0.i32(ptr @to, ptr @from, i32 8, i1 false)
  ret void
}

; A part of the slot is copied on, and comes straight from the origin.
define void @forwarded(ptr noalias %out, ptr %p) {
  %tmp = alloca [3 x i32]
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %tmp, ptr align 4 %p, i32 8, i1 false)
  %second = getelementptr i8, ptr %tmp, i32 4
  call void @llvm.memcpy.p0.p0.i32(ptr %out, ptr %second, i32 4, i1 false)
  ret void
}

define i32 @main() noinline optnone {
  call void @call_slot(ptr @to)
  %got1 = load i32, ptr getelementptr (i32, ptr @to, i32 2)
  %ok1 = icmp eq i32 %got1, 6
  call void @call_reads_target(ptr @from)
  %got2 = load i64, ptr @from, align 4
  %ok2 = icmp eq i64 %got2, 12884901892
  %got3 = call i32 @only_read(ptr @from)
  %ok3 = icmp eq i32 %got3, 4
  %got4 = call i32 @source_changes(ptr @from)
  %ok4 = icmp eq i32 %got4, 4
  %got5 = call i32 @moved(i1 true)
  %ok5 = icmp eq i32 %got5, 8
  %got6 = call i32 @moved(i1 false)
  %ok6 = icmp eq i32 %got6, 5
  %got7 = call i32 @not_moved()
  %ok7 = icmp eq i32 %got7, 5
  call void @cheaper_operations(ptr @to)
  %got8 = load i64, ptr @to, align 4
  %ok8 = icmp eq i64 %got8, 72340172821233673
  call void @forwarded(ptr @to, ptr @from)
  %got9 = load i32, ptr @to
  %ok9 = icmp eq i32 %got9, 16843009
  %failed9 = select i1 %ok9, i32 0, i32 9
  %failed8 = select i1 %ok8, i32 %failed9, i32 8
  %failed7 = select i1 %ok7, i32 %failed8, i32 7
  %failed6 = select i1 %ok6, i32 %failed7, i32 6
  %failed5 = select i1 %ok5, i32 %failed6, i32 5
  %failed4 = select i1 %ok4, i32 %failed5, i32 4
  %failed3 = select i1 %ok3, i32 %failed4, i32 3
  %failed2 = select i1 %ok2, i32 %failed3, i32 2
  %failed1 = select i1 %ok1, i32 %failed2, i32 1
  ret i32 %failed1
}
