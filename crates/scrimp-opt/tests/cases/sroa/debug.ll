; passes: sroa
; `count` gets a value at each store and at the phi. Each field of `pair` becomes a fragment.
define i32 @variables(i1 %c, i32 %x) !dbg !3 {
entry:
  %count = alloca i32
  %pair = alloca { i32, i32 }
    #dbg_declare(ptr %count, !4, !DIExpression(), !8)
    #dbg_declare(ptr %pair, !5, !DIExpression(), !8)
  store i32 0, ptr %count
  store i32 %x, ptr %pair
  %second = getelementptr i8, ptr %pair, i32 4
  store i32 2, ptr %second
  br i1 %c, label %then, label %join
then:
  %a = load i32, ptr %pair
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  store i32 %sum, ptr %count
  br label %join
join:
  %v = load i32, ptr %count
  ret i32 %v
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "variables.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "variables", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "count", scope: !3, type: !6)
!5 = !DILocalVariable(name: "pair", scope: !3, type: !7)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 64)
!8 = !DILocation(line: 1, scope: !3)
