; Every kind of node with every field, and every kind of debug record.
@counter = global i32 0, !dbg !30

define void @described(i32 %a, ptr %p) !dbg !40 {
  %slot = alloca i32, !DIAssignID !60
    #dbg_declare(ptr %p, !41, !DIExpression(), !50)
    #dbg_declare_value(ptr %p, !41, !DIExpression(), !50)
    #dbg_assign(i32 poison, !42, !DIExpression(), !60, ptr %slot, !DIExpression(DW_OP_plus_uconst, 4), !50)
    #dbg_value(i32 %later, !42, !DIExpression(DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value, DW_OP_LLVM_fragment, 0, 16), !50)
    #dbg_value(!DIArgList(i32 %a, i32 7), !42, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !51)
    #dbg_value(!DIArgList(), !42, !DIExpression(DW_OP_constu, 18446744073709551615, DW_OP_stack_value), !51)
    #dbg_value(!{}, !42, !DIExpression(), !DILocation(line: 9, scope: !40))
    #dbg_value(ptr @counter, !41, !DIExpression(DW_OP_deref), !50)
    #dbg_label(!43, !50)
  %later = add i32 %a, 1, !dbg !52, !odd\20kind !1
  %sp = call i32 @llvm.read_register.i32(metadata !{!"sp"})
  %is = call i1 @llvm.type.test(ptr %p, metadata !"name")
  ret void, !dbg !53
}

declare i32 @llvm.read_register.i32(metadata)
declare i1 @llvm.type.test(ptr, metadata)

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!10, !12}
!empty = !{}
!\31odd\20name = !{!1, !DIExpression()}
!all = !{!2}
!all = !{!3}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !{!1, null, !"te\22xt\00", !"", i64 -1, ptr @counter, !{!{}}, [2 x i8] c"ab", double 1.5}
!2 = !{!20, !21, !22, !23, !24, !25, !26, !27, !28, !29, !32, !33, !34, !35, !36, !37, !38, !39}
!3 = !{!70, !71, !72, !73, !74, !75, !76, !77, !78, !79, !80, !81, !82, !83, !84, !4000000000}
!4 = !{}
!10 = distinct !DICompileUnit(language: DW_LANG_C11, file: !11, producer: "by hand", isOptimized: true, flags: "-g", runtimeVersion: 2, splitDebugFilename: "a.dwo", emissionKind: FullDebug, enums: !4, retainedTypes: !4, globals: !{!30}, imports: !{!37}, macros: !{!38}, dwoId: 18446744073709551615, splitDebugInlining: false, debugInfoForProfiling: true, nameTableKind: None, rangesBaseAddress: true, sysroot: "/", sdk: "kit")
!11 = !DIFile(filename: "a.c", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f", source: "")
!12 = distinct !DICompileUnit(sourceLanguageName: DW_LNAME_C_plus_plus, sourceLanguageVersion: 201703, file: !11, emissionKind: NoDebug)
!20 = !DIBasicType(name: "int", size: 32, align: 32, dataSize: 17, encoding: DW_ATE_signed, num_extra_inhabitants: 2, flags: DIFlagBigEndian)
!21 = !DIBasicType(tag: DW_TAG_unspecified_type, name: "nullptr_t")
!22 = !DIDerivedType(tag: DW_TAG_pointer_type, name: "p", scope: !11, file: !11, line: 1, baseType: null, size: 64, align: 8, offset: 8, flags: DIFlagPublic | DIFlagArtificial | 2097152, extraData: i64 3, dwarfAddressSpace: 0, annotations: !4)
!23 = !DIDerivedType(tag: DW_TAG_LLVM_ptrauth_type, baseType: !22, ptrAuthKey: 1, ptrAuthIsAddressDiscriminated: true, ptrAuthExtraDiscriminator: 99, ptrAuthIsaPointer: true, ptrAuthAuthenticatesNullValues: true)
!24 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "s", scope: !11, file: !11, line: 2, baseType: !20, size: !42, align: 8, offset: 1, num_extra_inhabitants: 3, flags: DIFlagVirtualInheritance | DIFlagNonTrivial, elements: !4, runtimeLang: DW_LANG_Rust, vtableHolder: !24, templateParams: !{!33}, identifier: "id", annotations: !4, specification: !25)
!25 = !DICompositeType(tag: DW_TAG_array_type, baseType: !20, elements: !{!26}, dataLocation: !DIExpression(DW_OP_push_object_address), associated: !42, allocated: !42, rank: 0, bitStride: i32 4)
!26 = !DISubrange(count: -1, lowerBound: 0, stride: !42)
!27 = !DIGenericSubrange(lowerBound: 1, upperBound: !42, stride: !DIExpression(DW_OP_constu, 4))
!28 = !DIEnumerator(name: "low", value: -170141183460469231731687303715884105728)
!29 = !DIEnumerator(name: "high", value: 18446744073709551615, isUnsigned: true)
!30 = !DIGlobalVariableExpression(var: !31, expr: !DIExpression())
!31 = distinct !DIGlobalVariable(name: "counter", linkageName: "_counter", scope: !10, file: !11, line: 3, type: !20, isLocal: true, isDefinition: false, declaration: !DIDerivedType(tag: DW_TAG_member, baseType: !20), templateParams: !4, align: 32, annotations: !4)
!32 = !DISubroutineType(flags: DIFlagLValueReference, cc: DW_CC_LLVM_PreserveMost, types: !{null, !20})
!33 = !DITemplateTypeParameter(name: "T", type: !20, defaulted: true)
!34 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_template_param, name: "V", type: !20, defaulted: true, value: !"vector")
!35 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!36 = !DIModule(scope: null, name: "m", configMacros: "-DX", includePath: "/i", apinotes: "notes", file: !11, line: 4, isDecl: true)
!37 = !DIImportedEntity(tag: DW_TAG_imported_module, name: "alias", scope: !10, entity: !35, file: !11, line: 5, elements: !4)
!38 = !DIMacroFile(line: 1, file: !11, nodes: !{!39})
!39 = !DIMacro(type: DW_MACINFO_define, line: 6, name: "X", value: "1")
!40 = distinct !DISubprogram(name: "described", linkageName: "_d", scope: !11, file: !11, line: 7, type: !32, scopeLine: 8, containingType: !24, virtualIndex: 2, thisAdjustment: -8, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagVirtual | DISPFlagDefinition | DISPFlagOptimized, unit: !10, templateParams: !4, declaration: !70, retainedNodes: !{!41}, thrownTypes: !{!20}, annotations: !4, targetFuncName: "t", keyInstructions: true)
!41 = !DILocalVariable(name: "p", arg: 2, scope: !40, file: !11, line: 7, type: !22, flags: DIFlagObjectPointer, align: 8, annotations: !4)
!42 = !DILocalVariable(name: "x", scope: !40, type: !20)
!43 = !DILabel(scope: !40, name: "again", file: !11, line: 9, column: 2, isArtificial: true, coroSuspendIdx: 0)
!50 = !DILocation(line: 0, scope: !40)
!51 = !DILocation(line: 8, column: 3, scope: !71, isImplicitCode: true)
!52 = !DILocation(line: 8, column: 4, scope: !72, inlinedAt: !53, atomGroup: 5, atomRank: 2)
!53 = distinct !DILocation(line: 9, column: 1, scope: !40)
!60 = distinct !DIAssignID()
!70 = !DISubprogram(name: "described", scope: null, spFlags: 0)
!71 = distinct !DILexicalBlock(scope: !40, file: !11, line: 8, column: 1)
!72 = !DILexicalBlockFile(scope: !71, file: !11, discriminator: 0)
!73 = !DICommonBlock(scope: !40, declaration: !31, name: "block", file: !11, line: 1)
!74 = !DIObjCProperty(name: "p", file: !11, line: 1, attributes: 7, type: !20)
!75 = !DIStringType(name: "text", stringLength: !42, stringLengthExpression: !DIExpression(), stringLocationExpression: !DIExpression(), size: 8, align: 8, encoding: DW_ATE_ASCII)
!76 = !DIFixedPointType(name: "q", size: 32, align: 32, encoding: DW_ATE_signed_fixed, flags: DIFlagArtificial, kind: Binary, factor: -4)
!77 = !DIFixedPointType(name: "r", size: 32, encoding: DW_ATE_unsigned_fixed, kind: Rational, numerator: 1, denominator: 30)
!78 = !DISubrangeType(name: "digit", scope: !11, file: !11, line: 1, size: 8, align: 8, flags: DIFlagArtificial, baseType: !20, lowerBound: i64 0, upperBound: i64 9, stride: !42, bias: i64 -1)
!79 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!20, null, !"s"})
!80 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "e", elements: !{!28, !29}, enumKind: DW_APPLE_ENUM_KIND_Closed)
!81 = !DICompositeType(tag: DW_TAG_variant_part, discriminator: !22)
!82 = !DISubprogram(name: "old", scope: null, isLocal: true, isDefinition: false, isOptimized: true, virtuality: DW_VIRTUALITY_pure_virtual)
!83 = !DISubrange(upperBound: 3)
!84 = !DIGenericSubrange(count: 2, lowerBound: 0, stride: 1)
!4000000000 = !DIObjCProperty(name: "q", setter: "setQ:", getter: "q")
