//! What passes see of old IR. LLVM would upgrade our output again, so these look at our own text.

use scrimp_ir::Context;
use scrimp_llvm::print;

use crate::judge::{read, run};

/// Checks that text of LLVM 14, and its bitcode, both print with all of `wanted` and none of `unwanted`.
fn assert_becomes(old: &str, wanted: &[&str], unwanted: &[&str]) {
    for input in [old.as_bytes(), &run("llvm-as-14", &[], old.as_bytes())] {
        assert_prints(input, wanted, unwanted);
    }
}

fn assert_prints(input: &[u8], wanted: &[&str], unwanted: &[&str]) {
    let text = print::module(&read("old", input));
    wanted.iter().for_each(|piece| assert!(text.contains(piece), "`{piece}` is missing from\n{text}"));
    unwanted.iter().for_each(|piece| assert!(!text.contains(piece), "`{piece}` is still in\n{text}"));
}

#[test]
fn intrinsics_lose_their_pointees() {
    assert_becomes(
        "%struct.a.b = type { i8 }
         declare void @llvm.memcpy.p0i8.p0i8.i32(i8*, i8*, i32, i1)
         declare void @llvm.memcpy.p0s_struct.a.bs.p0i16.i32(%struct.a.b*, i16*, i32, i1)
         declare void @llvm.va_start(i8*)
         declare i8* @llvm.stacksave()
         declare i32 @llvm.arm.ldrex.p0i16(i16*)
         declare <2 x i8> @llvm.masked.gather.v2i8.v2p0i8(<2 x i8*>, i32, <2 x i1>, <2 x i8>)
         define void @f(i8* %p, i16* %q, %struct.a.b* %r, <2 x i8*> %v, <2 x i1> %m, ...) {
           call void @llvm.memcpy.p0i8.p0i8.i32(i8* %p, i8* %p, i32 1, i1 false)
           call void @llvm.memcpy.p0s_struct.a.bs.p0i16.i32(%struct.a.b* %r, i16* %q, i32 2, i1 false)
           call void @llvm.va_start(i8* %p)
           call i8* @llvm.stacksave()
           call i32 @llvm.arm.ldrex.p0i16(i16* %q)
           call <2 x i8> @llvm.masked.gather.v2i8.v2p0i8(<2 x i8*> %v, i32 4, <2 x i1> %m, <2 x i8> undef)
           ret void
         }",
        &[
            "@llvm.memcpy.p0.p0.i32(ptr %p, ptr %p, i32 1,",
            "@llvm.memcpy.p0.p0.i32(ptr %r, ptr %q, i32 2,",
            "@llvm.va_start.p0(ptr %p)",
            "call ptr @llvm.stacksave.p0()",
            "@llvm.arm.ldrex.p0(ptr elementtype(i16) %q)",
            "@llvm.masked.gather.v2i8.v2p0(<2 x ptr> align 4 %v, <2 x i1> %m,",
        ],
        &["p0i8", "p0s_", "i32.1"],
    );
}

#[test]
fn intrinsics_of_llvm_5_get_todays_parameters() {
    assert_prints(
        b"declare void @llvm.memset.p0i8.i32(i8*, i8, i32, i32, i1)
          declare i32 @llvm.objectsize.i32.p0i8(i8*, i1, i1)
          declare i32 @llvm.ctlz.i32(i32)
          define void @f(i8* %p) {
            call void @llvm.memset.p0i8.i32(i8* %p, i8 0, i32 9, i32 8, i1 true)
            call i32 @llvm.objectsize.i32.p0i8(i8* %p, i1 true, i1 true)
            call i32 @llvm.ctlz.i32(i32 5)
            ret void
          }",
        &[
            "@llvm.memset.p0.i32(ptr align 8 %p, i8 0, i32 9, i1 true)",
            "@llvm.objectsize.i32.p0(ptr %p, i1 true, i1 true, i1 false)",
            "@llvm.ctlz.i32(i32 5, i1 false)",
        ],
        &["p0i8"],
    );
}

#[test]
fn lifetime_markers_stay_only_on_whole_allocas() {
    assert_becomes(
        "declare void @llvm.lifetime.start.p0i8(i64, i8*)
         define void @f(i8* %outside) {
           %slot = alloca i32
           %bytes = bitcast i32* %slot to i8*
           %inner = getelementptr i8, i8* %bytes, i32 1
           call void @llvm.lifetime.start.p0i8(i64 4, i8* %bytes)
           call void @llvm.lifetime.start.p0i8(i64 1, i8* %inner)
           call void @llvm.lifetime.start.p0i8(i64 4, i8* %outside)
           ret void
         }",
        &["call void @llvm.lifetime.start.p0(ptr %slot)\n  ret void"],
        &["(ptr %inner)", "p0(ptr %outside)"],
    );
}

#[test]
fn only_the_layout_of_bitcode_changes() {
    let old = b"target datalayout = \"e-m:e-p:64:64-i64:64-i128:128-n64-S128\" target triple = \"riscv64\"";
    assert_prints(&run("llvm-as-14", &[], old), &["-n32:64-"], &["-n64-"]);
    assert_prints(old, &["-n64-"], &["-n32:64-"]);
}

#[test]
fn attributes_and_flags() {
    assert_becomes(
        "declare void @f(i8* nocapture readonly) argmemonly readonly
         define void @g() \"implicit-section-name\"=\".ram\" { ret void }
         !llvm.module.flags = !{!0}
         !0 = !{i32 7, !\"PIC Level\", i32 2}",
        &["readonly", "captures(none)", "memory(argmem: read)", "section \".ram\"", "i32 8, !\"PIC Level\""],
        &["nocapture", "argmemonly", "implicit-section-name"],
    );
}

#[test]
fn labels_of_asm_goto_are_no_longer_arguments() {
    assert_becomes(
        "define void @f(i32 %x) {
           callbr void asm \"j ${1:l}\", \"r,i,~{memory}\"(i32 %x, i8* blockaddress(@f, %far)) to label %near [label %far]
         near:
           ret void
         far:
           ret void
         }",
        &["\"r,!i,~{memory}\"(i32 %x)"],
        &["blockaddress"],
    );
}

#[test]
fn an_obsolete_expression_in_a_phi_is_computed_once_in_the_predecessor() {
    assert_becomes(
        "@g = external global i8
         define i32 @f(i32 %x) {
         entry:
           switch i32 %x, label %join [i32 1, label %join]
         join:
           %y = phi i32 [mul (i32 ptrtoint (i8* @g to i32), i32 3), %entry], [mul (i32 ptrtoint (i8* @g to i32), i32 3), %entry]
           ret i32 %y
         }",
        &["%0 = mul i32 ptrtoint (ptr @g to i32), 3\n  switch", "phi i32 [ %0, %entry ], [ %0, %entry ]"],
        &[],
    );
}

#[test]
fn an_obsolete_expression_in_an_initializer_is_refused() {
    let text = b"@g = global i32 mul (i32 ptrtoint (i32* @g to i32), i32 3)";
    let error = scrimp_llvm::read(&Context::new(), text).map(drop).unwrap_err();
    assert_eq!(error.cause, "the value of @g needs a constant expression that LLVM 22 no longer has");
}
