; passes: instcombine
target datalayout = "e-p:32:32-n32"

@array = global [4 x i32] zeroinitializer, align 8
@other = global i32 0
@weak = extern_weak global i8
@script_start = external global i8, align 4
@script_end = external global i8
@text = unnamed_addr constant [2 x i8] c"a\00"
@twin = unnamed_addr constant [2 x i8] c"a\00"

declare void @folded(...)
declare void @kept(...)

define void @comparisons() {
  %defined = icmp eq ptr @array, null
  %distinct = icmp ne ptr @array, @other
  %ordered = icmp ult ptr @array, getelementptr (i8, ptr @array, i32 4)
  call void (...) @folded(i1 %defined, i1 %distinct, i1 %ordered)
  %weak = icmp eq ptr @weak, null
  %script_null = icmp eq ptr @script_start, null
  %script_empty = icmp eq ptr @script_start, @script_end
  %adjacent = icmp eq ptr getelementptr (i8, ptr @array, i32 16), @other
  %mergeable = icmp eq ptr @text, @twin
  call void (...) @kept(i1 %weak, i1 %script_null, i1 %script_empty, i1 %adjacent, i1 %mergeable)
  ret void
}

define void @numbers() {
  %third = getelementptr [4 x i32], ptr @array, i32 0, i32 3
  %end = ptrtoint ptr %third to i32
  %distance = sub i32 %end, ptrtoint (ptr @array to i32)
  %low = and i32 %end, 7
  %register = getelementptr i32, ptr inttoptr (i32 -16 to ptr), i32 1
  call void (...) @folded(ptr %third, i32 %distance, i32 %low, ptr %register)
  %beyond_alignment = and i32 %end, 15
  %script_value = and i32 ptrtoint (ptr @script_start to i32), 3
  call void (...) @kept(i32 %beyond_alignment, i32 %script_value)
  ret void
}
