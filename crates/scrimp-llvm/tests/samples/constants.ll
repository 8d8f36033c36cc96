; Every kind of constant that LLVM 22 has.
%record = type { i8, ptr, [2 x i32] }

@ints = global { i1, i1, i8, i8, i64, i64, i128, i128, i200, i32, i32 } { i1 true, i1 0, i8 255, i8 -128, i64 -9223372036854775808, i64 18446744073709551615, i128 -1, i128 170141183460469231731687303715884105727, i200 -803469022129495137770981046170581301261101496891396417650688, i32 u0xFFFE, i32 s0xFFFE }
@doubles = global [9 x double] [double 1.0, double -0.0, double 0.1, double 1.5e+300, double 4.9e-324, double 0x7FF0000000000000, double 0xFFF8000000000001, double 0x1, double +2.5E3]
@floats = global [6 x float] [float 1.25, float 0x3FB99999A0000000, float 0x7FF4000000000000, float 0xFFF8000020000000, float 0x36A0000000000000, float 0xFFF0000000000000]
@small = global { half, half, bfloat, bfloat } { half 0xH7C01, half 1.5, bfloat 0xR3F80, bfloat -2.0 }
@large = global { x86_fp80, fp128, ppc_fp128 } { x86_fp80 0xK4000C90FDAA22168C235, fp128 0xL8469898CC51701B84000921FB54442D1, ppc_fp128 0xM400921FB54442D183CA1A62633145C07 }
@text = constant [9 x i8] c"a\22\\\5C;{\00\FF\0A"
@bytes = constant [2 x i8] [i8 1, i8 2]
@blank = constant [2 x i8] c"\00\00"
@none = constant [0 x i32] zeroinitializer
@mixed = global [3 x i8] [i8 1, i8 undef, i8 poison]
@record = global %record { i8 1, ptr @record, [2 x i32] undef }
@packed = global <{ i8, i32 }> <{ i8 1, i32 2 }>
@vectors = global { <2 x i32>, <4 x i8>, <2 x ptr>, <2 x float> } { <2 x i32> <i32 1, i32 2>, <4 x i8> splat (i8 7), <2 x ptr> splat (ptr @text), <2 x float> <float 1.0, float 1.0> }
@far = addrspace(2) global ptr addrspace(1) null
@casts = global { i64, ptr, ptr, i32, i64 } { i64 ptrtoint (ptr @text to i64), ptr inttoptr (i32 16 to ptr), ptr addrspacecast (ptr addrspace(2) @far to ptr), i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @casts to i64)) to i32), i64 ptrtoaddr (ptr @text to i64) }
@sums = global [2 x i64] [i64 add nuw nsw (i64 ptrtoint (ptr @text to i64), i64 1), i64 xor (i64 ptrtoint (ptr @text to i64), i64 5)]
@steps = global [4 x ptr] [ptr getelementptr inbounds (%record, ptr @record, i32 0, i32 2, i64 1), ptr getelementptr nusw nuw (i8, ptr @text, i64 3), ptr getelementptr inbounds inrange(-8, 16) (i8, ptr @record, i64 8), ptr getelementptr (%record, ptr @record, i32 0, i32 0)]
@lanes = global <2 x ptr> getelementptr (i8, ptr @text, <2 x i64> <i64 1, i64 2>)
@lane = global i32 extractelement (<2 x i32> bitcast (i64 ptrtoint (ptr @text to i64) to <2 x i32>), i32 1)
@changed = global <2 x i32> insertelement (<2 x i32> bitcast (i64 ptrtoint (ptr @text to i64) to <2 x i32>), i32 3, i32 1)
@targets = global [2 x ptr] [ptr blockaddress(@jumps, %"two words"), ptr blockaddress(@jumps, %1)]
@equivalents = global [2 x ptr] [ptr dso_local_equivalent @jumps, ptr no_cfi @jumps]
@signed = global [2 x ptr] [ptr ptrauth (ptr @jumps, i32 1), ptr ptrauth (ptr @jumps, i32 2, i64 77, ptr @signed)]

; A comment may mention blockaddress(@jumps, %nowhere).
define <vscale x 2 x i32> @jumps(ptr %to) {
  indirectbr ptr %to, [label %1, label %"two words"]
"two words":
  store ptr blockaddress(@jumps, %1), ptr %to
  ret <vscale x 2 x i32> splat (i32 3)
1:
  ret <vscale x 2 x i32> zeroinitializer
}

define ptr @elsewhere() {
  ret ptr blockaddress(@jumps, %"two words")
}
