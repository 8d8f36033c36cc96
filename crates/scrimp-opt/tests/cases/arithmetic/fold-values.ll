; passes: local-opts

declare void @folded(...)
declare double @llvm.sqrt.f64(double)
declare double @llvm.round.f64(double)
declare float @llvm.minnum.f32(float, float)
declare i8 @llvm.fptosi.sat.i8.f32(float)
declare i1 @llvm.is.fpclass.f32(float, i32)
declare i128 @llvm.fshl.i128(i128, i128, i128)
declare { i8, i1 } @llvm.smul.with.overflow.i8(i8, i8)

define void @integers() {
  %quotient = sdiv i32 -7, 2
  %by_zero = sdiv i32 1, 0
  %wrapped = add nsw i8 127, 1
  %wide = call i128 @llvm.fshl.i128(i128 1, i128 -1, i128 65)
  %checked = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 -128, i8 -1)
  %masked = and i32 undef, 12
  %lanes = add <2 x i8> <i8 1, i8 poison>, <i8 2, i8 3>
  %shuffled = shufflevector <2 x i8> %lanes, <2 x i8> <i8 8, i8 9>, <2 x i32> <i32 3, i32 0>
  call void (...) @folded(i32 %quotient, i32 %by_zero, i8 %wrapped, i128 %wide, { i8, i1 } %checked, i32 %masked, <2 x i8> %shuffled)
  ret void
}

define i1 @only_a_sign() {
  %r = fptosi float -1.0 to i1
  ret i1 %r
}

define void @floats() {
  %sum = fadd double 0.1, 0.2
  %rest = frem double -7.0, 4.0
  %narrow = fptrunc double 0.1 to float
  %unordered = fcmp une float 0x7FF8000000000000, 0.0
  %too_big = fptoui float 256.0 to i8
  %towards_zero = fptosi float -1.5 to i8
  %least = sitofp i32 -2147483648 to float
  %bits = bitcast float 1.0 to i32
  call void (...) @folded(double %sum, double %rest, float %narrow, i1 %unordered, i8 %too_big, i8 %towards_zero, float %least, i32 %bits)
  %root = call double @llvm.sqrt.f64(double 6.25)
  %away = call double @llvm.round.f64(double -2.5)
  %number = call float @llvm.minnum.f32(float 0x7FF8000000000000, float 3.0)
  %saturated = call i8 @llvm.fptosi.sat.i8.f32(float -300.0)
  %negative_zero = call i1 @llvm.is.fpclass.f32(float -0.0, i32 32)
  call void (...) @folded(double %root, double %away, float %number, i8 %saturated, i1 %negative_zero)
  ret void
}
