//! The names of the numbers in debug information: DWARF's from gimli, and those that LLVM adds.

use std::sync::OnceLock;

use gimli::constants::{self as dw, DwOp};
use rustc_hash::FxHashMap;
use scrimp_ir::Vocabulary;

use super::{Words, meaning, spelling};

/// `DW_OP_LLVM_fragment`
pub const OP_FRAGMENT: u64 = 0x1000;
/// `DW_OP_LLVM_convert`, whose second argument is an encoding.
pub const OP_CONVERT: u64 = 0x1001;

/// The name of a number.
pub fn name(vocabulary: Vocabulary, number: u64) -> Option<&'static str> {
    spelling(own_words(vocabulary), number).or_else(|| standard_name(vocabulary, number))
}

/// The number of a name.
pub fn number(vocabulary: Vocabulary, name: &[u8]) -> Option<u64> {
    static STANDARD: [OnceLock<FxHashMap<&[u8], u64>>; 16] = [const { OnceLock::new() }; 16];
    let named = |number| Some((standard_name(vocabulary, number)?.as_bytes(), number));
    let standard = STANDARD[vocabulary as usize].get_or_init(|| (0..=u16::MAX.into()).filter_map(named).collect());
    standard.get(name).copied().or_else(|| meaning(own_words(vocabulary), name))
}

/// How many numbers follow an operation in a `DIExpression`.
pub fn argument_count(operation: u64) -> usize {
    match (operation, u8::try_from(operation).map(DwOp)) {
        (OP_FRAGMENT | OP_CONVERT | 0x1006 | 0x1007, _) | (_, Ok(dw::DW_OP_bregx)) => 2,
        (0x1002 | 0x1003 | 0x1005, _) => 1,
        (_, Ok(dw::DW_OP_constu | dw::DW_OP_consts | dw::DW_OP_deref_size)) => 1,
        (_, Ok(dw::DW_OP_plus_uconst | dw::DW_OP_regx)) => 1,
        (_, Ok(standard)) => (dw::DW_OP_breg0..=dw::DW_OP_breg31).contains(&standard).into(),
        _ => 0,
    }
}

fn standard_name(vocabulary: Vocabulary, number: u64) -> Option<&'static str> {
    let (byte, half) = (u8::try_from(number).ok(), u16::try_from(number).ok());
    match vocabulary {
        Vocabulary::Tag => dw::DwTag(half?).static_string(),
        Vocabulary::Encoding => dw::DwAte(byte?).static_string(),
        Vocabulary::Language => dw::DwLang(half?).static_string(),
        Vocabulary::LanguageName => dw::DwLname(half?).static_string(),
        Vocabulary::CallingConvention => dw::DwCc(byte?).static_string(),
        Vocabulary::MacroKind => dw::DwMacinfo(byte?).static_string(),
        Vocabulary::Operation => DwOp(byte?).static_string(),
        Vocabulary::Virtuality => dw::DwVirtuality(byte?).static_string(),
        _ => None,
    }
    // These mark the ends of ranges, and LLVM does not read them.
    .filter(|name| !name.ends_with("_user"))
}

/// The names that gimli lacks or spells otherwise.
pub fn own_words(vocabulary: Vocabulary) -> Words<u64> {
    match vocabulary {
        Vocabulary::Tag => TAGS,
        Vocabulary::CallingConvention => CONVENTIONS,
        Vocabulary::Operation => OPERATIONS,
        Vocabulary::NodeFlags => NODE_FLAGS,
        Vocabulary::SubprogramFlags => SUBPROGRAM_FLAGS,
        Vocabulary::EnumKind => &[("DW_APPLE_ENUM_KIND_Closed", 0), ("DW_APPLE_ENUM_KIND_Open", 1)],
        Vocabulary::EmissionKind => {
            &[("NoDebug", 0), ("FullDebug", 1), ("LineTablesOnly", 2), ("DebugDirectivesOnly", 3)]
        }
        Vocabulary::NameTableKind => &[("Default", 0), ("GNU", 1), ("None", 2), ("Apple", 3)],
        Vocabulary::ChecksumKind => &[("CSK_None", 0), ("CSK_MD5", 1), ("CSK_SHA1", 2), ("CSK_SHA256", 3)],
        Vocabulary::FixedPointKind => &[("Binary", 0), ("Decimal", 1), ("Rational", 2)],
        _ => &[],
    }
}

#[rustfmt::skip]
const TAGS: Words<u64> = &[
    ("DW_TAG_LLVM_ptrauth_type", 0x4300), ("DW_TAG_LLVM_annotation", 0x6000),
];

#[rustfmt::skip]
const CONVENTIONS: Words<u64> = &[
    ("DW_CC_GNU_renesas_sh", 0x40), ("DW_CC_GNU_borland_fastcall_i386", 0x41), ("DW_CC_BORLAND_safecall", 0xb0),
    ("DW_CC_BORLAND_stdcall", 0xb1), ("DW_CC_BORLAND_pascal", 0xb2), ("DW_CC_BORLAND_msfastcall", 0xb3),
    ("DW_CC_BORLAND_msreturn", 0xb4), ("DW_CC_BORLAND_thiscall", 0xb5), ("DW_CC_BORLAND_fastcall", 0xb6),
    ("DW_CC_LLVM_vectorcall", 0xc0), ("DW_CC_LLVM_Win64", 0xc1), ("DW_CC_LLVM_X86_64SysV", 0xc2),
    ("DW_CC_LLVM_AAPCS", 0xc3), ("DW_CC_LLVM_AAPCS_VFP", 0xc4), ("DW_CC_LLVM_IntelOclBicc", 0xc5),
    ("DW_CC_LLVM_SpirFunction", 0xc6), ("DW_CC_LLVM_DeviceKernel", 0xc7), ("DW_CC_LLVM_Swift", 0xc8),
    ("DW_CC_LLVM_PreserveMost", 0xc9), ("DW_CC_LLVM_PreserveAll", 0xca), ("DW_CC_LLVM_X86RegCall", 0xcb),
    ("DW_CC_LLVM_M68kRTD", 0xcc), ("DW_CC_LLVM_PreserveNone", 0xcd), ("DW_CC_LLVM_RISCVVectorCall", 0xce),
    ("DW_CC_LLVM_SwiftTail", 0xcf), ("DW_CC_LLVM_RISCVVLSCall", 0xd0), ("DW_CC_GDB_IBM_OpenCL", 0xff),
];

#[rustfmt::skip]
const OPERATIONS: Words<u64> = &[
    ("DW_OP_LLVM_fragment", 0x1000), ("DW_OP_LLVM_convert", 0x1001), ("DW_OP_LLVM_tag_offset", 0x1002),
    ("DW_OP_LLVM_entry_value", 0x1003), ("DW_OP_LLVM_implicit_pointer", 0x1004), ("DW_OP_LLVM_arg", 0x1005),
    ("DW_OP_LLVM_extract_bits_sext", 0x1006), ("DW_OP_LLVM_extract_bits_zext", 0x1007),
];

/// The last few are of older versions.
#[rustfmt::skip]
const NODE_FLAGS: Words<u64> = &[
    ("DIFlagZero", 0), ("DIFlagPublic", 3), ("DIFlagPrivate", 1), ("DIFlagProtected", 2),
    ("DIFlagVirtualInheritance", 0x30000), ("DIFlagSingleInheritance", 0x10000), ("DIFlagMultipleInheritance", 0x20000),
    ("DIFlagIndirectVirtualBase", 0x24), ("DIFlagFwdDecl", 1 << 2), ("DIFlagAppleBlock", 1 << 3),
    ("DIFlagReservedBit4", 1 << 4), ("DIFlagVirtual", 1 << 5), ("DIFlagArtificial", 1 << 6), ("DIFlagExplicit", 1 << 7),
    ("DIFlagPrototyped", 1 << 8), ("DIFlagObjcClassComplete", 1 << 9), ("DIFlagObjectPointer", 1 << 10),
    ("DIFlagVector", 1 << 11), ("DIFlagStaticMember", 1 << 12), ("DIFlagLValueReference", 1 << 13),
    ("DIFlagRValueReference", 1 << 14), ("DIFlagExportSymbols", 1 << 15), ("DIFlagIntroducedVirtual", 1 << 18),
    ("DIFlagBitField", 1 << 19), ("DIFlagNoReturn", 1 << 20), ("DIFlagTypePassByValue", 1 << 22),
    ("DIFlagTypePassByReference", 1 << 23), ("DIFlagEnumClass", 1 << 24), ("DIFlagThunk", 1 << 25),
    ("DIFlagNonTrivial", 1 << 26), ("DIFlagBigEndian", 1 << 27), ("DIFlagLittleEndian", 1 << 28),
    ("DIFlagAllCallsDescribed", 1 << 29), ("DIFlagNameIsSimplified", 1 << 30), ("DIFlagFixedEnum", 1 << 24),
    ("DIFlagBlockByrefStruct", 0), ("DIFlagTrivial", 0), ("DIFlagMainSubprogram", 0), ("DIFlagArgumentNotModified", 0),
];

#[rustfmt::skip]
const SUBPROGRAM_FLAGS: Words<u64> = &[
    ("DISPFlagZero", 0), ("DISPFlagVirtual", 0x1), ("DISPFlagPureVirtual", 0x2), ("DISPFlagLocalToUnit", 0x4),
    ("DISPFlagDefinition", 0x8), ("DISPFlagOptimized", 0x10), ("DISPFlagPure", 0x20), ("DISPFlagElemental", 0x40),
    ("DISPFlagRecursive", 0x80), ("DISPFlagMainSubprogram", 0x100), ("DISPFlagDeleted", 0x200),
    ("DISPFlagObjCDirect", 0x800),
];
