; passes: sroa

@pair = global { i32, i32 } { i32 3, i32 4 }
@table = global [10 x i32] [i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9]
@out = global [10 x i32] zeroinitializer

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

; A copy through two slots becomes one load.
define i32 @copied_field(ptr %from) {
  %second = alloca { i32, i32 }
  %first = alloca { i32, i32 }
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %second, ptr align 4 %from, i32 8, i1 false)
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %first, ptr align 4 %second, i32 8, i1 false)
  %at = getelementptr { i32, i32 }, ptr %first, i32 0, i32 1
  %v = load i32, ptr %at
  ret i32 %v
}

define i32 @filled(i8 %byte) {
  %s = alloca { float, i32 }
  call void @llvm.memset.p0.i32(ptr %s, i8 %byte, i32 8, i1 false)
  %at = getelementptr { float, i32 }, ptr %s, i32 0, i32 1
  %v = load i32, ptr %at
  ret i32 %v
}

define { i32, i8 } @first_class({ i32, i8 } %whole) {
  %s = alloca { i32, i8 }
  store { i32, i8 } %whole, ptr %s
  store i32 9, ptr %s
  %v = load { i32, i8 }, ptr %s
  ret { i32, i8 } %v
}

; The first word becomes a value, and the rest stays a block.
define void @patch_block(ptr %from, ptr %to) {
  %s = alloca [10 x i32]
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %s, ptr align 4 %from, i32 40, i1 false)
  store i32 77, ptr %s
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 4 %s, i32 40, i1 false)
  ret void
}

; Near miss: a cut in the middle would double the calls, in a function that asks for few bytes.
define void @patch_middle(ptr %from, ptr %to) minsize {
  %s = alloca [10 x i32]
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %s, ptr align 4 %from, i32 40, i1 false)
  %at = getelementptr i32, ptr %s, i32 5
  store i32 77, ptr %at
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 4 %s, i32 40, i1 false)
  ret void
}

define i32 @through_select_and_phi(i1 %c, ptr %other) {
entry:
  %a = alloca i32
  %b = alloca i32
  store i32 10, ptr %a
  store i32 20, ptr %b
  %chosen = select i1 %c, ptr %a, ptr %b
  %x = load i32, ptr %chosen
  br i1 %c, label %foreign, label %join
foreign:
  br label %join
join:
  %merged = phi ptr [ %a, %entry ], [ %other, %foreign ]
  %y = load i32, ptr %merged
  %sum = add i32 %x, %y
  ret i32 %sum
}

; Near miss: %maybe_null must not be loaded unless it is chosen.
define i32 @select_may_fault(i1 %c, ptr %maybe_null) {
  %a = alloca i32
  store i32 10, ptr %a
  %chosen = select i1 %c, ptr %a, ptr %maybe_null
  %v = load i32, ptr %chosen
  ret i32 %v
}

; Near miss: the offset is not known.
define i32 @variable_index(i32 %i) {
  %a = alloca [2 x i32]
  store i64 4294967297, ptr %a, align 4
  %at = getelementptr i32, ptr %a, i32 %i
  %v = load i32, ptr %at
  ret i32 %v
}

define i32 @main() noinline optnone {
  %got1 = call i32 @copied_field(ptr @pair)
  %ok1 = icmp eq i32 %got1, 4
  %got2 = call i32 @filled(i8 2)
  %ok2 = icmp eq i32 %got2, 33686018
  %whole = call { i32, i8 } @first_class({ i32, i8 } { i32 1, i8 2 })
  %got3 = extractvalue { i32, i8 } %whole, 0
  %ok3 = icmp eq i32 %got3, 9
  %got4 = extractvalue { i32, i8 } %whole, 1
  %ok4 = icmp eq i8 %got4, 2
  call void @patch_block(ptr @table, ptr @out)
  %got5 = load i32, ptr @out
  %ok5 = icmp eq i32 %got5, 77
  %got6 = load i32, ptr getelementptr (i32, ptr @out, i32 9)
  %ok6 = icmp eq i32 %got6, 9
  call void @patch_middle(ptr @table, ptr @out)
  %got7 = load i32, ptr getelementptr (i32, ptr @out, i32 5)
  %ok7 = icmp eq i32 %got7, 77
  %got8 = call i32 @through_select_and_phi(i1 true, ptr @pair)
  %ok8 = icmp eq i32 %got8, 13
  %got9 = call i32 @through_select_and_phi(i1 false, ptr null)
  %ok9 = icmp eq i32 %got9, 30
  %got10 = call i32 @select_may_fault(i1 true, ptr null)
  %ok10 = icmp eq i32 %got10, 10
  %got11 = call i32 @variable_index(i32 1)
  %ok11 = icmp eq i32 %got11, 1
  %failed11 = select i1 %ok11, i32 0, i32 11
  %failed10 = select i1 %ok10, i32 %failed11, i32 10
  %failed9 = select i1 %ok9, i32 %failed10, i32 9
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
