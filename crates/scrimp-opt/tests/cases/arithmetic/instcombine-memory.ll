; passes: instcombine

@hello = constant [6 x i8] c"hello\00"
@table = constant [3 x i32] [i32 4, i32 5, i32 6], align 4

declare i64 @strlen(ptr)
declare i32 @strncmp(ptr, ptr, i64)
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define i64 @length() {
  %r = call i64 @strlen(ptr getelementptr (i8, ptr @hello, i64 1))
  ret i64 %r
}

define i64 @own_strlen() "no-builtins" {
  %r = call i64 @strlen(ptr @hello)
  ret i64 %r
}

define i32 @order() {
  %r = call i32 @strncmp(ptr getelementptr (i8, ptr @hello, i64 2), ptr getelementptr (i8, ptr @hello, i64 3), i64 1)
  ret i32 %r
}

define i32 @copied_table(i64 %i) {
  %copy = alloca [3 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 12, i1 false)
  %at = getelementptr inbounds [3 x i32], ptr %copy, i64 0, i64 %i
  %r = load i32, ptr %at
  ret i32 %r
}

define i32 @changed_table(i64 %i) {
  %copy = alloca [3 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @table, i64 12, i1 false)
  store i32 9, ptr %copy
  %at = getelementptr inbounds [3 x i32], ptr %copy, i64 0, i64 %i
  %r = load i32, ptr %at
  ret i32 %r
}

define i1 @never_read() {
  %block = call ptr @malloc(i64 8)
  %failed = icmp eq ptr %block, null
  store i32 1, ptr %block
  call void @free(ptr %block)
  ret i1 %failed
}

define void @small_copies(ptr align 4 %to, ptr align 4 %from, ptr %unaligned) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %unaligned, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 4, i1 true)
  ret void
}

define i32 @least(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %less = icmp slt i32 %a, %b
  %at = select i1 %less, ptr %p, ptr %q
  %r = load i32, ptr %at
  ret i32 %r
}

define i32 @least_overwritten(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %less = icmp slt i32 %a, %b
  %at = select i1 %less, ptr %p, ptr %q
  store i32 0, ptr %q
  %r = load i32, ptr %at
  ret i32 %r
}

define ptr @index_is_an_address(ptr %p) {
  %r = getelementptr i32, ptr %p, i64 ptrtoint (ptr @table to i64)
  ret ptr %r
}

define i64 @distance(ptr %p, i64 %i) {
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %end = ptrtoint ptr %at to i64
  %start = ptrtoint ptr %p to i64
  %bytes = sub i64 %end, %start
  %r = sdiv exact i64 %bytes, 4
  ret i64 %r
}

define i32 @main() noinline optnone {
  %r0 = call i64 @length()
  %ok0 = icmp eq i64 %r0, 4
  %s0 = select i1 %ok0, i32 0, i32 1
  %r1 = call i64 @own_strlen()
  %ok1 = icmp eq i64 %r1, 5
  %s1 = select i1 %ok1, i32 %s0, i32 2
  %r2 = call i32 @order()
  %ok2 = icmp eq i32 %r2, 0
  %s2 = select i1 %ok2, i32 %s1, i32 3
  %r3 = call i32 @copied_table(i64 2)
  %ok3 = icmp eq i32 %r3, 6
  %s3 = select i1 %ok3, i32 %s2, i32 4
  %r4 = call i32 @changed_table(i64 0)
  %ok4 = icmp eq i32 %r4, 9
  %s4 = select i1 %ok4, i32 %s3, i32 5
  %r5 = call i1 @never_read()
  %ok5 = icmp eq i1 %r5, false
  %s5 = select i1 %ok5, i32 %s4, i32 6
  %r6 = call i64 @distance(ptr @table, i64 2)
  %ok6 = icmp eq i64 %r6, 2
  %s6 = select i1 %ok6, i32 %s5, i32 7
  ret i32 %s6
}
