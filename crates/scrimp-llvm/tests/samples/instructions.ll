; Every instruction except those of exception handling, with every flag.
%record = type { i8, [4 x { i16, float }] }

declare i32 @printf(ptr, ...)
declare void @far() addrspace(1)

define i32 @integers(i32 %a, i32, <2 x i32> %v) {
  %2 = add nuw nsw i32 %a, %0
  sub nsw i32 %2, 1
  %10 = mul nuw i32 %3, -1
  %q = udiv exact i32 %10, 3
  %"a b" = sdiv i32 %q, 3
  %"7" = urem i32 %"a b", 3
  %r.1 = srem i32 %"7", 3
  %-x = shl nuw nsw i32 %r.1, 3
  %$y = lshr exact i32 %-x, 3
  %z = ashr i32 %$y, 3
  %or = or disjoint i32 %z, 8
  %and = and <2 x i32> %v, splat (i32 1)
  %xor = xor i32 %or, -1
  %less = icmp samesign ult i32 %xor, 4
  %lanes = icmp sge <2 x i32> %and, %v
  %picked = select <2 x i1> %lanes, <2 x i32> %v, <2 x i32> zeroinitializer
  %frozen = freeze i32 %xor
  ret i32 %frozen
}

define float @floats(float %a) {
  %b = fadd fast float %a, 1.0
  %c = fsub nnan ninf float %b, %a
  %d = fmul nsz arcp float %c, %a
  %e = fdiv contract afn reassoc float %d, %a
  %f = frem float %e, %a
  %g = fneg nnan float %f
  %h = fcmp ninf uno float %g, %a
  %always = fcmp true float %g, %a
  %i = select nsz i1 %h, float %g, float %a
  %j = call fast float @llvm.sqrt.f32(float %i)
  ret float %j
}

declare float @llvm.sqrt.f32(float)

define void @casts(i64 %a, ptr %p) {
  %b = trunc nuw nsw i64 %a to i8
  %c = zext nneg i8 %b to i32
  %d = sext i8 %b to i32
  %e = uitofp nneg i32 %c to float
  %f = sitofp i32 %d to double
  %g = fptrunc nnan double %f to half
  %h = fpext ninf float %e to fp128
  %i = fptoui float %e to i32
  %j = fptosi float %e to i32
  %k = ptrtoint ptr %p to i32
  %l = ptrtoaddr ptr %p to i64
  %m = inttoptr i64 %a to ptr
  %n = bitcast i64 %a to <2 x float>
  %o = addrspacecast ptr %p to ptr addrspace(1)
  ret void
}

define void @memory(ptr %p, i64 %n, <2 x i64> %offsets) {
  %one = alloca %record
  %many = alloca i8, i64 %n, align 16
  %packed = alloca <{ i8, i32 }>
  %wide = alloca i8, i64 1
  %far = alloca i32, align 4, addrspace(5)
  %arguments = alloca inalloca i32
  %error = alloca swifterror ptr
  %a = load i64, ptr %p
  %b = load volatile i32, ptr %p, align 1, !range !0, !noundef !{}
  %c = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4
  store i64 %a, ptr %p, !nontemporal !1
  store atomic i32 %b, ptr %p seq_cst, align 4
  fence syncscope("agent") acq_rel
  fence release
  %d = cmpxchg weak volatile ptr %p, i32 %b, i32 %c syncscope("agent") acq_rel monotonic, align 8
  %e = cmpxchg ptr %p, ptr null, ptr %p seq_cst seq_cst
  %f = atomicrmw volatile nand ptr %p, i32 1 monotonic
  %g = atomicrmw fmaximum ptr %p, float 1.0 release, align 4
  %h = atomicrmw usub_sat ptr %p, i8 1 seq_cst
  %i = getelementptr inbounds nuw %record, ptr %p, i64 %n, i32 1, i64 2, i32 1
  %j = getelementptr nusw i8, ptr %p, <2 x i64> %offsets
  %k = getelementptr %record, <2 x ptr> %j, i64 0, <2 x i32> splat (i32 1), !note !1
  %l = getelementptr i8, ptr %p
  %m = va_arg ptr %p, double
  ret void
}

define <4 x i8> @members(%record %r, <2 x i8> %v) {
  %a = extractvalue %record %r, 1, 2, 0, !note !1
  %b = insertvalue %record %r, i16 %a, 1, 3, 0
  %c = extractelement <2 x i8> %v, i64 1
  %d = insertelement <2 x i8> %v, i8 %c, i32 0
  %e = shufflevector <2 x i8> %v, <2 x i8> %d, <4 x i32> <i32 0, i32 poison, i32 3, i32 1>
  %f = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> zeroinitializer
  ret <4 x i8> %e
}

define i32 @control(i32 %n, ptr %f) {
entry:
  br label %loop
late:
  ret i32 %next
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ], [ %i, %0 ], [ %i, %0 ], !note !1
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %0, label %loop, !llvm.loop !2
0:
  switch i32 %i, label %late [
    i32 0, label %loop
    i32 -1, label %loop
    i32 7, label %calls
  ]
calls:
  %a = tail call i32 (ptr, ...) @printf(ptr %f, i32 1, double 2.0)
  %b = notail call coldcc i32 %f()
  call addrspace(1) void @far() [ "tag"(i32 %a, ptr %f), "empty"() ]
  %c = call { i32, i32 } asm sideeffect alignstack inteldialect "mov $0, $2\0A", "=r,=r,r,~{memory}"(i32 %b)
  %d = callbr i32 asm "", "=r,!i,!i"() to label %dead [label %late, label %empty]
empty:
  switch i32 %i, label %dead []
dead:
  unreachable
  uselistorder i32 %next, { 2, 1, 0 }
}

define i32 @forwards(ptr %format, ...) {
  %result = musttail call i32 (ptr, ...) @printf(ptr %format, ...)
  ret i32 %result
}

!0 = !{i32 0, i32 10}
!1 = !{i32 1}
!2 = distinct !{!2}
