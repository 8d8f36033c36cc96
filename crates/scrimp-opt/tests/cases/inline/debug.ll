; passes: always-inline

define internal i32 @count(i32 %n) alwaysinline !dbg !3 {
entry:
    #dbg_value(i32 %n, !7, !DIExpression(), !8)
  br label %loop, !dbg !8
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  %next = sub i32 %i, 1, !dbg !8
  %again = icmp ne i32 %next, 0, !dbg !8
  br i1 %again, label %loop, label %done, !dbg !8, !llvm.loop !10
done:
  ret i32 %next, !dbg !8
}

define internal i32 @middle(i32 %n) alwaysinline !dbg !4 {
  %zero = call i32 @count(i32 %n), !dbg !DILocation(line: 6, scope: !4)
  ret i32 %zero, !dbg !DILocation(line: 7, scope: !4)
}

define i32 @undescribed() {
  %zero = call i32 @count(i32 2)
  ret i32 %zero
}

define i32 @main() !dbg !5 {
  %zero = call i32 @middle(i32 3), !dbg !DILocation(line: 10, scope: !5)
  ret i32 %zero, !dbg !DILocation(line: 11, scope: !5)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "count.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "count", file: !1, line: 1, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "middle", file: !1, line: 5, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "main", file: !1, line: 9, type: !6, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DISubroutineType(types: !{})
!7 = !DILocalVariable(name: "n", arg: 1, scope: !3, file: !1, line: 1, type: !9)
!8 = !DILocation(line: 2, scope: !3)
!9 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = distinct !{!10, !8, !{!"llvm.loop.mustprogress"}}
