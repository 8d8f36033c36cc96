; What rustc makes of `enum Shape { Empty, Circle(u16) }`, in a static.
target triple = "riscv32-unknown-none-elf"

@shape = global { i16, i16 } { i16 1, i16 77 }, !dbg !3

define i32 @main() {
  ret i32 0
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: FullDebug, globals: !{!3})
!2 = !DIFile(filename: "main.rs", directory: "/demo")
!3 = !DIGlobalVariableExpression(var: !4, expr: !DIExpression())
!4 = distinct !DIGlobalVariable(name: "SHAPE", linkageName: "shape", scope: !5, file: !2, line: 3, type: !6)
!5 = !DINamespace(name: "demo", scope: null)
!6 = !DICompositeType(tag: DW_TAG_structure_type, name: "Shape", scope: !5, size: 32, align: 16, elements: !{!7})
!7 = distinct !DICompositeType(tag: DW_TAG_variant_part, scope: !6, size: 32, elements: !{!9, !10}, discriminator: !8)
!8 = !DIDerivedType(tag: DW_TAG_member, scope: !6, baseType: !14, size: 16, flags: DIFlagArtificial)
!9 = !DIDerivedType(tag: DW_TAG_member, name: "Empty", scope: !7, baseType: !11, size: 32, extraData: i16 0)
!10 = !DIDerivedType(tag: DW_TAG_member, name: "Circle", scope: !7, baseType: !12, size: 32, extraData: i16 1)
!11 = !DICompositeType(tag: DW_TAG_structure_type, name: "Empty", scope: !6, size: 32, elements: !{})
!12 = !DICompositeType(tag: DW_TAG_structure_type, name: "Circle", scope: !6, size: 32, elements: !{!13})
!13 = !DIDerivedType(tag: DW_TAG_member, name: "__0", scope: !12, baseType: !14, size: 16, offset: 16)
!14 = !DIBasicType(name: "u16", size: 16, encoding: DW_ATE_unsigned)
