; passes: print<alias>
@defined = global i32 0
@fixed = constant i32 1
; A linker script may give these one address, or that of @defined.
@region_start = external global i32
@region_end = external global i32

declare noalias ptr @malloc(i32) memory(inaccessiblemem: readwrite)
declare void @unknown(ptr)
declare void @fill(ptr writeonly captures(none)) memory(argmem: readwrite)
declare i32 @setjmp(ptr) returns_twice

define void @symbols() {
  store i32 0, ptr @defined
  store i32 0, ptr @region_start
  store i32 0, ptr @region_end
  %v = load i32, ptr @fixed
  call void @unknown(ptr null)
  ret void
}

define void @offsets(ptr %p, i64 %i, i64 %j) {
  %next = add i64 %i, 1
  %first = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 0
  %following = getelementptr { i32, i32 }, ptr %p, i64 %next, i32 0
  %other.second = getelementptr { i32, i32 }, ptr %p, i64 %j, i32 1
  %inside = getelementptr i8, ptr %first, i64 1
  store i32 0, ptr %first
  store i32 0, ptr %following
  store i32 0, ptr %other.second
  store i8 0, ptr %inside
  ret void
}

; Multiples of 12 wrap around to every multiple of 4.
define void @wrapping(ptr %p, i64 %i) {
  %element = getelementptr [3 x i32], ptr %p, i64 %i
  %second = getelementptr i32, ptr %p, i64 1
  store i32 0, ptr %element
  store i32 0, ptr %second
  ret void
}

define void @locals(ptr %p, ptr noalias %restricted) {
  %kept = alloca i32
  %passed = alloca i32
  %fresh = call ptr @malloc(i32 4)
  %loaded = load ptr, ptr %p
  store i32 0, ptr %restricted
  store i32 0, ptr %kept
  store i32 0, ptr %passed
  store i32 0, ptr %fresh
  store i32 0, ptr %loaded
  call void @fill(ptr %kept)
  call void @unknown(ptr %passed)
  ret void
}

define void @merged(i1 %c, ptr %p) {
  %kept = alloca i32
  %either = select i1 %c, ptr %kept, ptr %p
  store i32 0, ptr %kept
  store i32 0, ptr %either
  ret void
}

define void @barriers(ptr noalias %flag) {
  %kept = alloca i32
  store i32 0, ptr %kept
  store i32 0, ptr @defined
  fence acquire
  %v = load atomic i32, ptr %flag acquire, align 4
  call void asm sideeffect "", "~{memory}"()
  ret void
}

; Any later call may jump back to code that reads %kept.
define void @jumps(ptr %buffer) {
  %kept = alloca i32
  %again = call i32 @setjmp(ptr %buffer)
  store i32 0, ptr %kept
  call void @unknown(ptr %buffer)
  ret void
}

; !4 and !5 are both `int`, as they would be after linking two modules.
define void @types(ptr %int, ptr %same, ptr %float, ptr %char, ptr %x, ptr %y) {
  store i32 0, ptr %int, !tbaa !{!4, !4, i64 0}
  store i32 0, ptr %same, !tbaa !{!5, !5, i64 0}
  store float 0.0, ptr %float, !tbaa !{!6, !6, i64 0}
  store i8 0, ptr %char, !tbaa !{!2, !2, i64 0}
  store i32 0, ptr %x, !tbaa !{!7, !4, i64 0}
  store i32 0, ptr %y, !tbaa !{!7, !4, i64 4}
  ret void
}

!0 = !{!"Simple C/C++ TBAA"}
!1 = !{!"Simple C/C++ TBAA"}
!2 = !{!"omnipotent char", !0, i64 0}
!3 = !{!"omnipotent char", !1, i64 0}
!4 = !{!"int", !2, i64 0}
!5 = !{!"int", !3, i64 0}
!6 = !{!"float", !2, i64 0}
!7 = !{!"point", !4, i64 0, !4, i64 4}
