; passes: instcombine,print,lower-constant-intrinsics
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare i1 @llvm.is.constant.i32(i32)
declare void @answers(...)

define void @questions(ptr %unknown, i32 %x) {
  %buffer = alloca [10 x i8]
  %inside = getelementptr i8, ptr %buffer, i64 3
  %left = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  %at_most = call i64 @llvm.objectsize.i64.p0(ptr %unknown, i1 false, i1 true, i1 false)
  %at_least = call i64 @llvm.objectsize.i64.p0(ptr %unknown, i1 true, i1 true, i1 false)
  %fixed = call i1 @llvm.is.constant.i32(i32 4)
  %varies = call i1 @llvm.is.constant.i32(i32 %x)
  call void (...) @answers(i64 %left, i64 %at_most, i64 %at_least, i1 %fixed, i1 %varies)
  ret void
}
