//! Single instructions: their size, encoding, decoding and text.

pub(crate) mod compress;
mod constant;
pub(crate) mod csr;
mod form_sets;
mod format;
pub(crate) mod print;
mod table;

pub use constant::{Sequence, load_constant};
pub use format::{Format, Operand};
pub use table::Opcode;

use crate::{Isa, Reg};

/// One instruction. Its opcode's [`Format`] says which fields count; the others stay zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst {
    /// The operation.
    pub op: Opcode,
    /// The destination.
    pub rd: Reg,
    /// The first source, or the base of an address.
    pub rs1: Reg,
    /// The second source, or the value that is stored.
    pub rs2: Reg,
    /// The addend of a fused multiplication.
    pub rs3: Reg,
    /// A rounding mode, an ordering, the value of `csrrwi` or the length of a register list.
    pub extra: u8,
    /// The immediate, offset or CSR number.
    pub imm: i32,
}

/// How a float instruction rounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// As the `frm` register says.
    #[default]
    Dynamic,
    /// To nearest, ties to even.
    NearestEven,
    /// Toward zero, as C's conversions to integers do.
    TowardZero,
    /// Toward negative infinity.
    Down,
    /// Toward positive infinity.
    Up,
    /// To nearest, ties away from zero.
    NearestAway,
}

impl Inst {
    /// `nop`
    pub const NOP: Inst = Inst::new(Opcode::Addi);
    /// `ret`
    pub const RET: Inst = Inst::i(Opcode::Jalr, Reg::ZERO, Reg::RA, 0);

    /// An instruction whose operands are all zero.
    pub const fn new(op: Opcode) -> Inst {
        Inst { op, rd: Reg::ZERO, rs1: Reg::ZERO, rs2: Reg::ZERO, rs3: Reg::ZERO, extra: 0, imm: 0 }
    }

    /// `op rd, rs1, rs2`
    pub const fn r(op: Opcode, rd: Reg, rs1: Reg, rs2: Reg) -> Inst {
        Inst { rd, rs1, rs2, ..Inst::new(op) }
    }

    /// `op rd, rs1`
    pub const fn unary(op: Opcode, rd: Reg, rs1: Reg) -> Inst {
        Inst { rd, rs1, ..Inst::new(op) }
    }

    /// `op rd, rs1, imm`, or a load or `jalr`: `op rd, imm(rs1)`.
    pub const fn i(op: Opcode, rd: Reg, rs1: Reg, imm: i32) -> Inst {
        Inst { rd, rs1, imm, ..Inst::new(op) }
    }

    /// `op value, offset(base)`
    pub const fn store(op: Opcode, value: Reg, base: Reg, offset: i32) -> Inst {
        Inst { rs1: base, rs2: value, imm: offset, ..Inst::new(op) }
    }

    /// `op rs1, rs2, offset`
    pub const fn branch(op: Opcode, rs1: Reg, rs2: Reg, offset: i32) -> Inst {
        Inst { rs1, rs2, imm: offset, ..Inst::new(op) }
    }

    /// `lui` or `auipc` with a 20-bit field, or `jal` with an offset.
    pub const fn u(op: Opcode, rd: Reg, imm: i32) -> Inst {
        Inst { rd, imm, ..Inst::new(op) }
    }

    /// `mv rd, rs`
    pub const fn mv(rd: Reg, rs: Reg) -> Inst {
        Inst::i(Opcode::Addi, rd, rs, 0)
    }

    /// `cm.push` or one of the pops, for `ra` and the first `saved` s registers (0 to 10, or 12).
    /// `frame` is positive: [`Inst::least_push_frame`] plus 0, 16, 32 or 48.
    pub const fn push_pop(op: Opcode, saved: u8, frame: i32) -> Inst {
        Inst { extra: saved, imm: frame, ..Inst::new(op) }
    }

    /// The bytes that `cm.push` takes at least for `ra` and `saved` s registers.
    pub const fn least_push_frame(saved: u8) -> i32 {
        (saved as i32 / 4 + 1) * 16
    }

    /// Sets the rounding mode of a float instruction.
    #[must_use]
    pub const fn with_rounding(self, rounding: Rounding) -> Inst {
        Inst { extra: rounding as u8, ..self }
    }

    /// Sets the `.aq` and `.rl` bits of an atomic instruction.
    #[must_use]
    pub const fn with_ordering(self, acquire: bool, release: bool) -> Inst {
        Inst { extra: (acquire as u8) << 1 | release as u8, ..self }
    }

    /// The bytes it takes, 2 or 4, once compressed as far as `isa` allows.
    #[inline]
    pub fn size(self, isa: Isa) -> u32 {
        let is_short = (form_sets::fitting_forms(self, isa) != 0) | (self.op >= Opcode::CmPush);
        4 - 2 * u32::from(is_short)
    }

    /// The name of the compressed form that the encoder picks, such as `c.lwsp`.
    pub fn compressed_mnemonic(self, isa: Isa) -> Option<&'static str> {
        form_sets::form_for(self, isa).map(|form| form.name)
    }

    /// Whether every operand is in range and of the right register class.
    pub fn is_valid(self) -> bool {
        self.op.format().operands().iter().all(|operand| operand.is_valid(self))
    }

    /// Whether it names one of x16 to x31, which RV32E lacks.
    pub fn needs_upper_registers(self) -> bool {
        let lists_upper = matches!(self.op.format(), Format::Push | Format::Pop) && self.extra > 2;
        lists_upper || [self.rd, self.rs1, self.rs2].iter().any(|reg| (16..32).contains(&reg.0))
    }

    /// The shortest encoding of a valid instruction. [`encoded_size`] tells its length.
    pub fn encode(self, isa: Isa) -> u32 {
        match form_sets::form_for(self, isa) {
            Some(form) => form.encode(self),
            None => self.encode_uncompressed(),
        }
    }

    /// The encoding that the instruction table gives.
    pub fn encode_uncompressed(self) -> u32 {
        self.op.format().operands().iter().fold(self.op.bits(), |word, operand| word | operand.encode(self))
    }

    /// The instruction at the start of `bytes` and its size. Hints, reserved encodings and instructions outside `isa`
    /// give `None`.
    pub fn decode(bytes: &[u8], isa: Isa) -> Option<(Inst, u32)> {
        let size = encoded_size(u32::from(*bytes.first()?));
        let word = bytes.get(..size as usize)?.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let compressed = || {
            let mut forms =
                compress::FORMS.iter().filter(|form| isa.contains(form.extension) && form.op.is_available(isa));
            forms.find_map(|form| form.decode(word))
        };
        let from_table = |&op: &Opcode| {
            if word & op.bits() != op.bits() || !op.is_available(isa | ALWAYS_ACCEPTED) {
                return None;
            }
            let mut inst = Inst::new(op);
            op.format().operands().iter().for_each(|operand| operand.decode(word, &mut inst));
            (inst.is_valid() && inst.encode_uncompressed() == word).then_some(inst)
        };
        let inst = (size == 2).then(compressed).flatten().or_else(|| Opcode::ALL.iter().find_map(from_table))?;
        Some((inst, size))
    }
}

/// These were once part of the base set, and LLVM still takes their instructions unasked.
pub(crate) const ALWAYS_ACCEPTED: Isa = Isa::ZICSR.union(Isa::ZIFENCEI);

/// The length in bytes of the instruction whose encoding starts with these bits.
pub const fn encoded_size(word: u32) -> u32 {
    if word & 3 == 3 { 4 } else { 2 }
}

/// Splits a value into the field of `lui` or `auipc` and the signed 12 bits to add to it: `%hi` and `%lo`.
pub const fn split_hi_lo(value: i32) -> (i32, i32) {
    ((value.wrapping_add(0x800) as u32 >> 12) as i32, value << 20 >> 20)
}
