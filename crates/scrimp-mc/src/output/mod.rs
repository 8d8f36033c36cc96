//! Turns a laid-out assembly into an ELF object or into text.

mod elf;
mod encode;
mod frames;
mod symbol_table;
mod text;

pub(crate) use encode::relocation_for;
use object::elf::{R_RISCV_32, R_RISCV_CALL_PLT, R_RISCV_JAL, R_RISCV_NONE, R_RISCV_RELAX, RelocationType};

use crate::{SectionId, SymbolId};

/// The types that `.reloc` can name.
pub(crate) const RELOCATION_NAMES: [(&str, RelocationType); 5] = [
    ("R_RISCV_NONE", R_RISCV_NONE),
    ("R_RISCV_32", R_RISCV_32),
    ("R_RISCV_JAL", R_RISCV_JAL),
    ("R_RISCV_CALL_PLT", R_RISCV_CALL_PLT),
    ("R_RISCV_RELAX", R_RISCV_RELAX),
];

/// The bytes of a section, and what the linker must still do to them.
#[derive(Default)]
struct Contents {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    /// Where runs of instructions (true) and of data (false) start in a code section.
    runs: Vec<(u32, bool)>,
}

struct Relocation {
    offset: u32,
    kind: RelocationType,
    target: Target,
    addend: i64,
}

#[derive(Clone, Copy)]
enum Target {
    None,
    Symbol(SymbolId),
    /// An offset in a section that has no label there.
    Place(SectionId, u32),
}

impl Contents {
    /// Adds a relocation for the bytes that come next.
    fn relocate(&mut self, kind: RelocationType, target: Target, addend: i64) {
        self.relocations.push(Relocation { offset: self.bytes.len() as u32, kind, target, addend });
    }

    fn put(&mut self, value: u64, size: u32) {
        self.bytes.extend_from_slice(&value.to_le_bytes()[..size as usize]);
    }
}

/// The bytes that a number takes in LEB128.
pub(crate) fn leb128_size(value: i64, signed: bool) -> u32 {
    let bits = if signed { 65 - (value ^ (value >> 63)).leading_zeros() } else { 64 - value.leading_zeros() };
    bits.div_ceil(7).max(1)
}

/// Appends a number in LEB128, padded to at least `size` bytes.
pub(crate) fn put_leb128(bytes: &mut Vec<u8>, mut value: i64, signed: bool, size: u32) {
    for remaining in (0..size.max(leb128_size(value, signed))).rev() {
        bytes.push(value as u8 & 0x7f | if remaining > 0 { 0x80 } else { 0 });
        value = if signed { value >> 7 } else { (value as u64 >> 7) as i64 };
    }
}

/// Whether a number fits `size` bytes, as a signed or as an unsigned one.
pub(crate) fn fits_bytes(value: i64, size: u8) -> bool {
    size >= 8 || (-1 << (8 * size - 1)..1 << (8 * size)).contains(&value)
}
