//! The fields of every kind of debug-information node, with LLVM 22's names and in the order in which it prints them.

use FieldType::*;
use Vocabulary::*;

/// One field of a kind of node.
#[derive(Clone, Copy, Debug)]
pub struct FieldSpec {
    pub name: &'static str,
    pub ty: FieldType,
    /// The number that an absent field stands for. `None` if being absent differs from every number, or from `""`.
    pub default: Option<u64>,
    pub presence: Presence,
}

/// What a field holds, and so which [`Field`](crate::Field) stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    /// `Node`
    Node,
    /// `Node`: a tuple whose items are written in place.
    List,
    /// `String`
    String,
    /// `Number`
    Unsigned,
    /// `Number`
    Signed,
    /// `Number`: zero or one.
    Bool,
    /// `Number`
    Enum(Vocabulary),
    /// `Number`
    Flags(Vocabulary),
    /// `Wide`: signed, unless the node's `isUnsigned` is set.
    Wide,
    /// An unsigned `Number`, or a `Node`.
    Size,
    /// A signed `Number`, or a `Node`.
    Bound,
}

/// A set of names for numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vocabulary {
    /// `DW_TAG_*`
    Tag,
    /// `DW_ATE_*`
    Encoding,
    /// `DW_LANG_*`
    Language,
    /// `DW_LNAME_*`
    LanguageName,
    /// `DW_CC_*`
    CallingConvention,
    /// `DW_MACINFO_*`
    MacroKind,
    /// `DW_APPLE_ENUM_KIND_*`
    EnumKind,
    /// `DW_OP_*`
    Operation,
    /// `DW_VIRTUALITY_*`
    Virtuality,
    /// `NoDebug`, `FullDebug`, `LineTablesOnly` and `DebugDirectivesOnly`, from zero.
    EmissionKind,
    /// `Default`, `GNU`, `None` and `Apple`, from zero.
    NameTableKind,
    /// `CSK_MD5`, `CSK_SHA1` and `CSK_SHA256`, from one.
    ChecksumKind,
    /// `Binary`, `Decimal` and `Rational`, from zero.
    FixedPointKind,
    /// `DIFlag*`
    NodeFlags,
    /// `DISPFlag*`
    SubprogramFlags,
}

/// When text spells a field out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Only when it differs from its default.
    Elided,
    /// Always, though a reader does not insist.
    Shown,
    /// Always.
    Required,
}

const fn field(name: &'static str, ty: FieldType) -> FieldSpec {
    FieldSpec { name, ty, default: Some(0), presence: Presence::Elided }
}

impl FieldSpec {
    const fn or(self, default: u64) -> Self {
        Self { default: Some(default), ..self }
    }

    const fn optional(self) -> Self {
        Self { default: None, ..self }
    }

    const fn shown(self) -> Self {
        Self { presence: Presence::Shown, ..self }
    }

    const fn required(self) -> Self {
        Self { presence: Presence::Required, ..self }
    }
}

macro_rules! schema {
    ($($kind:ident $word:literal [$($field:expr,)*])*) => {
        crate::keyword_enum! {
            /// A kind of [`DebugNode`](crate::DebugNode).
            DebugKind { $($kind $word,)* }
        }

        impl DebugKind {
            /// The fields of this kind of node; at most 32.
            pub fn fields(self) -> &'static [FieldSpec] {
                match self {
                    $(Self::$kind => const { &[$($field,)*] },)*
                }
            }

            /// Where a field is among [`DebugKind::fields`].
            pub fn position(self, name: &str) -> Option<usize> {
                self.fields().iter().position(|spec| spec.name == name)
            }
        }
    };
}

schema! {
    Generic "GenericDINode" [
        field("tag", Enum(Tag)).required(), field("header", String), field("operands", List),
    ]
    AssignId "DIAssignID" []
    BasicType "DIBasicType" [
        field("tag", Enum(Tag)).or(0x24), field("name", String), field("size", Size), field("align", Unsigned),
        field("dataSize", Unsigned), field("encoding", Enum(Encoding)), field("num_extra_inhabitants", Unsigned),
        field("flags", Flags(NodeFlags)),
    ]
    CommonBlock "DICommonBlock" [
        field("scope", Node).required(), field("declaration", Node).shown(), field("name", String), field("file", Node),
        field("line", Unsigned),
    ]
    CompileUnit "DICompileUnit" [
        field("language", Enum(Language)), field("sourceLanguageName", Enum(LanguageName)),
        field("sourceLanguageVersion", Unsigned), field("file", Node).required(), field("producer", String),
        field("isOptimized", Bool).shown(), field("flags", String), field("runtimeVersion", Unsigned).shown(),
        field("splitDebugFilename", String), field("emissionKind", Enum(EmissionKind)).shown(), field("enums", Node),
        field("retainedTypes", Node), field("globals", Node), field("imports", Node), field("macros", Node),
        field("dwoId", Unsigned), field("splitDebugInlining", Bool).or(1), field("debugInfoForProfiling", Bool),
        field("nameTableKind", Enum(NameTableKind)), field("rangesBaseAddress", Bool), field("sysroot", String),
        field("sdk", String),
    ]
    CompositeType "DICompositeType" [
        field("tag", Enum(Tag)).required(), field("name", String), field("scope", Node), field("file", Node),
        field("line", Unsigned), field("baseType", Node), field("size", Size), field("align", Unsigned),
        field("offset", Size), field("num_extra_inhabitants", Unsigned), field("flags", Flags(NodeFlags)),
        field("elements", Node), field("runtimeLang", Enum(Language)), field("vtableHolder", Node),
        field("templateParams", Node), field("identifier", String), field("discriminator", Node),
        field("dataLocation", Node), field("associated", Node), field("allocated", Node),
        field("rank", Bound).optional(), field("annotations", Node), field("specification", Node),
        field("enumKind", Enum(EnumKind)).optional(), field("bitStride", Node),
    ]
    DerivedType "DIDerivedType" [
        field("tag", Enum(Tag)).required(), field("name", String), field("scope", Node), field("file", Node),
        field("line", Unsigned), field("baseType", Node).required(), field("size", Size), field("align", Unsigned),
        field("offset", Size), field("flags", Flags(NodeFlags)), field("extraData", Node),
        field("dwarfAddressSpace", Unsigned).optional(), field("annotations", Node), field("ptrAuthKey", Unsigned),
        field("ptrAuthIsAddressDiscriminated", Bool), field("ptrAuthExtraDiscriminator", Unsigned),
        field("ptrAuthIsaPointer", Bool), field("ptrAuthAuthenticatesNullValues", Bool),
    ]
    Enumerator "DIEnumerator" [
        field("name", String).required(), field("value", Wide).required(), field("isUnsigned", Bool),
    ]
    File "DIFile" [
        field("filename", String).required(), field("directory", String).required(),
        field("checksumkind", Enum(ChecksumKind)), field("checksum", String), field("source", String).optional(),
    ]
    FixedPointType "DIFixedPointType" [
        field("tag", Enum(Tag)).or(0x24), field("name", String), field("size", Size), field("align", Unsigned),
        field("encoding", Enum(Encoding)), field("flags", Flags(NodeFlags)),
        field("kind", Enum(FixedPointKind)).shown(), field("factor", Signed), field("numerator", Wide),
        field("denominator", Wide),
    ]
    GenericSubrange "DIGenericSubrange" [
        field("count", Bound).optional(), field("lowerBound", Bound).optional(), field("upperBound", Bound).optional(),
        field("stride", Bound).optional(),
    ]
    GlobalVariable "DIGlobalVariable" [
        field("name", String), field("linkageName", String), field("scope", Node).shown(), field("file", Node),
        field("line", Unsigned), field("type", Node), field("isLocal", Bool).shown(),
        field("isDefinition", Bool).or(1).shown(), field("declaration", Node), field("templateParams", Node),
        field("align", Unsigned), field("annotations", Node),
    ]
    GlobalVariableExpression "DIGlobalVariableExpression" [
        field("var", Node).required(), field("expr", Node).required(),
    ]
    ImportedEntity "DIImportedEntity" [
        field("tag", Enum(Tag)).required(), field("name", String), field("scope", Node).required(),
        field("entity", Node), field("file", Node), field("line", Unsigned), field("elements", Node),
    ]
    Label "DILabel" [
        field("scope", Node).required(), field("name", String).required(), field("file", Node).required(),
        field("line", Unsigned).required(), field("column", Unsigned), field("isArtificial", Bool),
        field("coroSuspendIdx", Unsigned).optional(),
    ]
    LexicalBlock "DILexicalBlock" [
        field("scope", Node).required(), field("file", Node), field("line", Unsigned), field("column", Unsigned),
    ]
    LexicalBlockFile "DILexicalBlockFile" [
        field("scope", Node).required(), field("file", Node), field("discriminator", Unsigned).required(),
    ]
    LocalVariable "DILocalVariable" [
        field("name", String), field("arg", Unsigned), field("scope", Node).required(), field("file", Node),
        field("line", Unsigned), field("type", Node), field("flags", Flags(NodeFlags)), field("align", Unsigned),
        field("annotations", Node),
    ]
    Macro "DIMacro" [
        field("type", Enum(MacroKind)).required(), field("line", Unsigned), field("name", String).required(),
        field("value", String),
    ]
    MacroFile "DIMacroFile" [
        field("type", Enum(MacroKind)).or(3), field("line", Unsigned), field("file", Node).required(),
        field("nodes", Node),
    ]
    Module "DIModule" [
        field("scope", Node).required(), field("name", String).required(), field("configMacros", String),
        field("includePath", String), field("apinotes", String), field("file", Node), field("line", Unsigned),
        field("isDecl", Bool),
    ]
    Namespace "DINamespace" [
        field("name", String), field("scope", Node).required(), field("exportSymbols", Bool),
    ]
    ObjCProperty "DIObjCProperty" [
        field("name", String), field("file", Node), field("line", Unsigned), field("setter", String),
        field("getter", String), field("attributes", Unsigned), field("type", Node),
    ]
    StringType "DIStringType" [
        field("tag", Enum(Tag)).or(0x12), field("name", String), field("stringLength", Node),
        field("stringLengthExpression", Node), field("stringLocationExpression", Node), field("size", Size),
        field("align", Unsigned), field("encoding", Enum(Encoding)),
    ]
    Subprogram "DISubprogram" [
        field("name", String), field("linkageName", String), field("scope", Node).shown(), field("file", Node),
        field("line", Unsigned), field("type", Node), field("scopeLine", Unsigned), field("containingType", Node),
        field("virtualIndex", Unsigned), field("thisAdjustment", Signed), field("flags", Flags(NodeFlags)),
        field("spFlags", Flags(SubprogramFlags)).shown(), field("unit", Node), field("templateParams", Node),
        field("declaration", Node), field("retainedNodes", Node), field("thrownTypes", Node),
        field("annotations", Node), field("targetFuncName", String), field("keyInstructions", Bool),
    ]
    Subrange "DISubrange" [
        field("count", Bound).optional(), field("lowerBound", Bound).optional(), field("upperBound", Bound).optional(),
        field("stride", Bound).optional(),
    ]
    SubrangeType "DISubrangeType" [
        field("name", String), field("scope", Node), field("file", Node), field("line", Unsigned), field("size", Size),
        field("align", Unsigned), field("flags", Flags(NodeFlags)), field("baseType", Node),
        field("lowerBound", Bound).optional(), field("upperBound", Bound).optional(), field("stride", Bound).optional(),
        field("bias", Bound).optional(),
    ]
    SubroutineType "DISubroutineType" [
        field("flags", Flags(NodeFlags)), field("cc", Enum(CallingConvention)), field("types", Node).required(),
    ]
    TemplateTypeParameter "DITemplateTypeParameter" [
        field("name", String), field("type", Node).required(), field("defaulted", Bool),
    ]
    TemplateValueParameter "DITemplateValueParameter" [
        field("tag", Enum(Tag)).or(0x30), field("name", String), field("type", Node), field("defaulted", Bool),
        field("value", Node).required(),
    ]
}
