//! The spellings that the parser and the printer share.

pub mod dwarf;
pub mod float;

use scrimp_ir::{CallConv, Flags, FloatKind, Global, Linkage, MemoryEffects, ModRef, Visibility};

/// Words and what they stand for. Where they stand for bits, a printer takes the first words that fit.
pub type Words<T> = &'static [(&'static str, T)];

/// What `word` stands for.
#[inline]
pub fn meaning<T: Copy>(table: Words<T>, word: &[u8]) -> Option<T> {
    table.iter().find(|(known, _)| is_same_word(known, word)).map(|&(_, value)| value)
}

/// Words are short and mostly differ early, so this beats a call of `memcmp`.
#[inline]
pub fn is_same_word(known: &str, word: &[u8]) -> bool {
    known.len() == word.len() && known.bytes().zip(word).all(|(left, &right)| left == right)
}

/// The word for `value`.
pub fn spelling<T: PartialEq>(table: Words<T>, value: T) -> Option<&'static str> {
    table.iter().find(|(_, known)| *known == value).map(|&(word, _)| word)
}

/// The words for a set of bits. They are cleared from `bits`, which leaves those that have no word.
pub fn take_words(table: Words<u64>, bits: &mut u64) -> Vec<&'static str> {
    let mut take = |mask: u64| (mask != 0 && *bits & mask == mask).then(|| *bits &= !mask);
    table.iter().filter_map(|&(word, mask)| take(mask).map(|()| word)).collect()
}

/// Whether a byte may stand in a name that has no quotes.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Whether a global is `dso_local` without saying so.
pub fn implies_dso_local(global: &Global) -> bool {
    global.linkage.is_local() || global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak
}

#[rustfmt::skip]
pub const FLOAT_TYPES: Words<FloatKind> = &[
    ("float", FloatKind::Float), ("double", FloatKind::Double), ("half", FloatKind::Half),
    ("bfloat", FloatKind::BFloat), ("x86_fp80", FloatKind::X86Fp80), ("fp128", FloatKind::Fp128),
    ("ppc_fp128", FloatKind::PpcFp128),
];

#[rustfmt::skip]
pub const FLAGS: Words<Flags> = &[
    ("inbounds", Flags::INBOUNDS.union(Flags::NUSW)), ("nusw", Flags::NUSW), ("nuw", Flags::NUW), ("nsw", Flags::NSW),
    ("exact", Flags::EXACT), ("disjoint", Flags::DISJOINT), ("nneg", Flags::NNEG), ("samesign", Flags::SAME_SIGN),
    ("fast", Flags::FAST), ("reassoc", Flags::REASSOC), ("nnan", Flags::NNAN), ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ), ("arcp", Flags::ARCP), ("contract", Flags::CONTRACT), ("afn", Flags::AFN),
];

#[rustfmt::skip]
pub const CALL_CONVS: Words<u16> = &[
    ("ccc", 0), ("fastcc", 8), ("coldcc", 9), ("ghccc", 10), ("anyregcc", 13), ("preserve_mostcc", 14),
    ("preserve_allcc", 15), ("swiftcc", 16), ("cxx_fast_tlscc", 17), ("tailcc", 18), ("cfguard_checkcc", 19),
    ("swifttailcc", 20), ("preserve_nonecc", 21), ("x86_stdcallcc", 64), ("x86_fastcallcc", 65), ("arm_apcscc", 66),
    ("arm_aapcscc", 67), ("arm_aapcs_vfpcc", 68), ("msp430_intrcc", 69), ("x86_thiscallcc", 70), ("ptx_kernel", 71),
    ("ptx_device", 72), ("spir_func", 75), ("spir_kernel", 76), ("intel_ocl_bicc", 77), ("x86_64_sysvcc", 78),
    ("win64cc", 79), ("x86_vectorcallcc", 80), ("hhvmcc", 81), ("hhvm_ccc", 82), ("x86_intrcc", 83),
    ("avr_intrcc", 84), ("avr_signalcc", 85), ("amdgpu_vs", 87), ("amdgpu_gs", 88), ("amdgpu_ps", 89),
    ("amdgpu_cs", 90), ("amdgpu_kernel", 91), ("x86_regcallcc", 92), ("amdgpu_hs", 93), ("amdgpu_ls", 95),
    ("amdgpu_es", 96), ("aarch64_vector_pcs", 97), ("aarch64_sve_vector_pcs", 98), ("amdgpu_gfx", 100),
    ("aarch64_sme_preservemost_from_x0", 102), ("aarch64_sme_preservemost_from_x2", 103), ("amdgpu_cs_chain", 104),
    ("amdgpu_cs_chain_preserve", 105), ("m68k_rtdcc", 106), ("graalcc", 107), ("riscv_vector_cc", 110),
    ("aarch64_sme_preservemost_from_x1", 111), ("amdgpu_gfx_whole_wave", 124), ("cheriot_compartmentcallcc", 125),
    ("cheriot_compartmentcalleecc", 126), ("cheriot_librarycallcc", 127), ("x86_64_win64cc", 79),
];

/// Each `riscv_vls_cc(BITS)`, with its number.
pub fn riscv_vls_convs() -> impl Iterator<Item = (u32, CallConv)> {
    (0..12).map(|step| (32 << step, CallConv(112 + step)))
}

#[rustfmt::skip]
pub const FLOAT_CLASSES: Words<u64> = &[
    ("all", 0x3ff), ("nan", 0x3), ("snan", 0x1), ("qnan", 0x2), ("inf", 0x204), ("ninf", 0x4), ("pinf", 0x200),
    ("zero", 0x60), ("nzero", 0x20), ("pzero", 0x40), ("sub", 0x90), ("nsub", 0x10), ("psub", 0x80), ("norm", 0x108),
    ("nnorm", 0x8), ("pnorm", 0x100),
];

pub const ALLOC_KINDS: Words<u64> =
    &[("alloc", 1), ("realloc", 2), ("free", 4), ("uninitialized", 8), ("zeroed", 16), ("aligned", 32)];

pub const CAPTURES: Words<u64> =
    &[("none", 0), ("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4)];

pub const SANITIZERS: Words<u64> = &[
    ("no_sanitize_address", 1),
    ("no_sanitize_hwaddress", 2),
    ("sanitize_memtag", 4),
    ("sanitize_address_dyninit", 8),
];

pub const MEMORY_ACCESSES: Words<ModRef> =
    &[("none", ModRef::empty()), ("read", ModRef::READ), ("write", ModRef::WRITE), ("readwrite", ModRef::all())];

pub const MEMORY_LOCATIONS: Words<u32> = &[
    ("argmem", MemoryEffects::ARGUMENTS),
    ("inaccessiblemem", MemoryEffects::INACCESSIBLE),
    ("errnomem", MemoryEffects::ERRNO),
    ("target_mem0", 4),
    ("target_mem1", 5),
];

/// The argument of `uwtable(sync)`.
pub const UWTABLE_SYNC: u64 = 1;
/// The argument of a plain `uwtable`.
pub const UWTABLE_ASYNC: u64 = 2;
