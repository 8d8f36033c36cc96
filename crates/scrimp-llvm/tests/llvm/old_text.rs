//! Text that only older versions of LLVM read, beside what it means today.

use crate::judge::assert_reads_as;

fn assert_upgrades(old: &str, new: &str) {
    assert_reads_as(old, old.as_bytes(), new.as_bytes());
}

#[test]
fn typed_pointers() {
    assert_upgrades(
        "%list = type { %list*, void (%list, %tree)*, [2 x %list] addrspace(1)* }
         %tree = type { %list, <2 x %tree*> }
         @text = constant [2 x i8] c\"a\\00\"
         @first = global i8* getelementptr inbounds ([2 x i8], [2 x i8]* @text, i32 0, i32 0)
         @second = global i16* bitcast (i8* getelementptr ([2 x i8], [2 x i8]* @text, i32 0, inrange i32 1) to i16*)
         @same = alias i16, bitcast ([2 x i8]* @text to i16*)
         declare i32 (i8**)* @pick(x86_mmx) \"null-pointer-is-valid\"=\"true\"
         define void @copy(%tree* noalias sret, %list* byval nocapture align 4) {
           %3 = bitcast %tree* %0 to i8*
           call void bitcast (void (%tree*, %list*)* @copy to void (i8*)*)(i8* byval %3)
           %4 = call i32 asm \"\", \"=r,=*m,r,*m,~{cc}\"(%list* %1, i8* %3, i8* %3)
           fence singlethread seq_cst
           ret void
         }",
        "%list = type { ptr, ptr, ptr addrspace(1) }
         %tree = type { %list, <2 x ptr> }
         @text = constant [2 x i8] c\"a\\00\"
         @first = global ptr @text
         @second = global ptr getelementptr ([2 x i8], ptr @text, i32 0, i32 1)
         @same = alias i16, ptr @text
         declare ptr @pick(<1 x i64>) null_pointer_is_valid
         define void @copy(ptr noalias sret(%tree), ptr byval(%list) captures(none) align 4) {
           %3 = bitcast ptr %0 to ptr
           call void @copy(ptr byval(i8) %3)
           %4 = call i32 asm \"\", \"=r,=*m,r,*m,~{cc}\"(ptr elementtype(%list) %1, ptr %3, ptr elementtype(i8) %3)
           fence syncscope(\"singlethread\") seq_cst
           ret void
         }",
    );
}

#[test]
fn constant_expressions_that_are_gone() {
    assert_upgrades(
        "@weak = extern_weak global i8
         @folded = global i32 select (i1 icmp ult (i8 1, i8 2), i32 shl (i32 1, i32 4), i32 zext (i8 3 to i32))
         define i32 @f() {
           ret i32 and (i32 zext (i1 icmp ne (i8* @weak, i8* null) to i32), i32 ptrtoint (i8* @weak to i32))
         }",
        "@weak = extern_weak global i8
         @folded = global i32 16
         define i32 @f() {
           %1 = icmp ne ptr @weak, null
           %2 = zext i1 %1 to i32
           %3 = and i32 %2, ptrtoint (ptr @weak to i32)
           ret i32 %3
         }",
    );
}

#[test]
fn debug_information_of_llvm_5() {
    let shared = "!llvm.module.flags = !{!0}
         !llvm.dbg.cu = !{!1}
         !0 = !{i32 2, !\"Debug Info Version\", i32 3}
         !2 = !DIFile(filename: \"a.c\", directory: \"\")
         !4 = !DILocalVariable(name: \"x\", scope: !3)
         !5 = !DILocation(line: 1, scope: !3)
         !6 = distinct !DIGlobalVariable(name: \"g\", type: !DIBasicType(name: \"int\"))";
    let old = "@g = global i32 0, !dbg !DIGlobalVariableExpression(var: !6)
         define void @f(i32* %p) !dbg !3 {
           call void @llvm.dbg.declare(metadata i32* %p, metadata !4, metadata !DIExpression()), !dbg !5
           tail call void @llvm.dbg.value(metadata i32 1, i64 0, metadata !4, metadata !7) #0, !dbg !5
           call void @llvm.dbg.addr(metadata i32* %p, metadata !4, metadata !7), !dbg !5
           ret void
         }
         declare void @llvm.dbg.declare(metadata, metadata, metadata)
         declare void @llvm.dbg.value(metadata, i64, metadata, metadata)
         attributes #0 = { nounwind }
         !1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, gnuPubnames: true)
         !3 = distinct !DISubprogram(name: \"f\", isLocal: true, isDefinition: true, unit: !1, variables: !{!4})
         !7 = !DIExpression()";
    let new = "@g = global i32 0, !dbg !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
         define void @f(ptr %p) !dbg !3 {
           #dbg_declare(ptr %p, !4, !DIExpression(), !5)
           #dbg_value(i32 1, !4, !DIExpression(), !5)
           #dbg_value(ptr %p, !4, !DIExpression(DW_OP_deref), !5)
           ret void
         }
         !1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, nameTableKind: GNU)
         !3 = distinct !DISubprogram(name: \"f\", spFlags: DISPFlagLocalToUnit | DISPFlagDefinition, unit: !1,
                                     retainedNodes: !{!4})";
    assert_upgrades(&format!("{old}\n{shared}"), &format!("{new}\n{shared}"));
}
