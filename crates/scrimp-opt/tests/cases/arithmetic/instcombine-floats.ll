; passes: instcombine

define float @quarter(float %x) {
  %wide = fpext float %x to double
  %part = fdiv double %wide, 4.0
  %r = fptrunc double %part to float
  ret float %r
}

; No float is a tenth, and a tenth has no exact reciprocal.
define float @tenth(float %x) {
  %wide = fpext float %x to double
  %part = fdiv double %wide, 0.1
  %r = fptrunc double %part to float
  ret float %r
}

define float @root(float %x) {
  %wide = fpext float %x to double
  %whole = call double @llvm.floor.f64(double %wide)
  %root = call double @sqrt(double %whole)
  %r = fptrunc double %root to float
  ret float %r
}

declare double @llvm.floor.f64(double)
declare double @sqrt(double)

; Adding positive zero turns negative zero into positive zero.
define float @zeros(float %x) {
  %same = fadd float %x, -0.0
  %r = fadd float %same, 0.0
  ret float %r
}

define i32 @main() noinline optnone {
  %r0 = call float @quarter(float 3.0)
  %ok0 = fcmp oeq float %r0, 0.75
  %s0 = select i1 %ok0, i32 0, i32 1
  %r1 = call float @tenth(float 3.0)
  %ok1 = fcmp oeq float %r1, 30.0
  %s1 = select i1 %ok1, i32 %s0, i32 2
  %r2 = call float @zeros(float 1.0)
  %ok2 = fcmp oeq float %r2, 1.0
  %s2 = select i1 %ok2, i32 %s1, i32 3
  ret i32 %s2
}
