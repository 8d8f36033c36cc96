; passes: constmerge

@first = private unnamed_addr constant [2 x i8] c"ab", align 1
@compared = internal constant [2 x i8] c"ab", align 1
@aligned = private unnamed_addr constant [2 x i8] c"ab", align 4
; These stay.
@also_compared = internal constant [2 x i8] c"ab"
@placed = private unnamed_addr constant [2 x i8] c"ab", section ".ramdata"
@writable = internal unnamed_addr global [2 x i8] c"ab"
@visible = unnamed_addr constant [2 x i8] c"ab"

define i32 @main() {
  %a = load i8, ptr @first
  %b = load i8, ptr @aligned, align 4
  %differ = icmp ne i8 %a, %b
  %same_place = icmp eq ptr @compared, @also_compared
  %wrong = or i1 %differ, %same_place
  %result = zext i1 %wrong to i32
  ret i32 %result
}
