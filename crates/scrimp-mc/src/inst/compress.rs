//! The table of compressed forms: which full-size instructions each one stands for, and where its fields lie.

use super::{Inst, Opcode};
use crate::{Isa, Reg};

/// One two-byte spelling of an opcode.
pub(crate) struct Form {
    pub name: &'static str,
    pub op: Opcode,
    pub extension: Isa,
    bits: u16,
    /// The rules for `rd`, `rs1` and `rs2`.
    pub slots: [Slot; 3],
    pub imm: Field,
}

/// What a form requires of one register. A number is the position of its field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Unused,
    /// This register, which the text leaves out.
    Is(Reg),
    /// The stack pointer, which the text names.
    Sp,
    /// The same as `rd`.
    Tied,
    /// One of the eight that three bits can name.
    Low(u8),
    Any(u8),
    NotZero(u8),
    NotZeroOrSp(u8),
}

/// What a form requires of the immediate.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Absent,
    Exactly(i32),
    Bits {
        /// The bit of the immediate that each of the instruction's bits 12 down to 2 holds, or `NO`.
        layout: [u8; 11],
        /// The bits that `layout` names.
        mask: i32,
        signed: bool,
        nonzero: bool,
    },
}

use Field::{Absent, Exactly};
use Slot::{Any, Is, Low, NotZero, NotZeroOrSp, Sp, Tied, Unused};

const NO: u8 = u8::MAX;
const ZERO: Slot = Is(Reg::ZERO);
const RA: Slot = Is(Reg::RA);

const fn field(layout: [u8; 11], signed: bool, nonzero: bool) -> Field {
    let (mut mask, mut index) = (0, 0);
    while index < layout.len() {
        if layout[index] != NO {
            mask |= 1 << layout[index];
        }
        index += 1;
    }
    Field::Bits { layout, mask, signed, nonzero }
}

const fn unsigned(layout: [u8; 11]) -> Field {
    field(layout, false, false)
}

const SIX_BITS: [u8; 11] = [5, NO, NO, NO, NO, NO, 4, 3, 2, 1, 0];
const SMALL: Field = field(SIX_BITS, true, false);
const SMALL_NONZERO: Field = field(SIX_BITS, true, true);
const SHIFT: Field = field([NO, NO, NO, NO, NO, NO, 4, 3, 2, 1, 0], false, true);
const STACK_ADDRESS: Field = field([5, 4, 9, 8, 7, 6, 2, 3, NO, NO, NO], false, true);
const STACK_STEP: Field = field([9, NO, NO, NO, NO, NO, 4, 6, 8, 7, 5], true, true);
const JUMP: Field = field([11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5], true, false);
const BRANCH: Field = field([8, 4, 3, NO, NO, NO, 7, 6, 2, 1, 5], true, false);
const BYTE: Field = unsigned([NO, NO, NO, NO, NO, NO, 0, 1, NO, NO, NO]);
const HALF: Field = unsigned([NO, NO, NO, NO, NO, NO, NO, 1, NO, NO, NO]);
const WORD: Field = unsigned([5, 4, 3, NO, NO, NO, 2, 6, NO, NO, NO]);
const DOUBLE: Field = unsigned([5, 4, 3, NO, NO, NO, 7, 6, NO, NO, NO]);
const WORD_RELOAD: Field = unsigned([5, NO, NO, NO, NO, NO, 4, 3, 2, 7, 6]);
const DOUBLE_RELOAD: Field = unsigned([5, NO, NO, NO, NO, NO, 4, 3, 8, 7, 6]);
const WORD_SPILL: Field = unsigned([5, 4, 3, 2, 7, 6, NO, NO, NO, NO, NO]);
const DOUBLE_SPILL: Field = unsigned([5, 4, 3, 8, 7, 6, NO, NO, NO, NO, NO]);

macro_rules! forms {
    ($($op:ident { $($name:literal $extension:ident $bits:literal $slots:expr, $imm:expr;)+ })*) => {
        /// Every form, in the encoder's order of preference. Of several with one name, the first is what the name means.
        pub(crate) const FORMS: &[Form] = &[$($(
            Form { name: $name, op: Opcode::$op, extension: Isa::$extension, bits: $bits, slots: $slots, imm: $imm },
        )+)*];
    };
}

forms! {
    Addi {
        "c.addi4spn" ZCA 0x0000 [Low(2), Sp, Unused], STACK_ADDRESS;
        "c.nop" ZCA 0x0001 [ZERO, ZERO, Unused], Exactly(0);
        "c.addi" ZCA 0x0001 [NotZero(7), Tied, Unused], SMALL_NONZERO;
        "c.li" ZCA 0x4001 [NotZero(7), ZERO, Unused], SMALL;
        "c.addi16sp" ZCA 0x6101 [Sp, Tied, Unused], STACK_STEP;
        "c.mv" ZCA 0x8002 [NotZero(7), NotZero(2), Unused], Exactly(0);
    }
    Add {
        "c.mv" ZCA 0x8002 [NotZero(7), ZERO, NotZero(2)], Absent;
        "c.mv" ZCA 0x8002 [NotZero(7), NotZero(2), ZERO], Absent;
        "c.add" ZCA 0x9002 [NotZero(7), Tied, NotZero(2)], Absent;
        "c.add" ZCA 0x9002 [NotZero(7), NotZero(2), Tied], Absent;
    }
    Lui { "c.lui" ZCA 0x6001 [NotZeroOrSp(7), Unused, Unused], SMALL_NONZERO; }
    Slli { "c.slli" ZCA 0x0002 [NotZero(7), Tied, Unused], SHIFT; }
    Srli { "c.srli" ZCA 0x8001 [Low(7), Tied, Unused], SHIFT; }
    Srai { "c.srai" ZCA 0x8401 [Low(7), Tied, Unused], SHIFT; }
    Andi {
        "c.andi" ZCA 0x8801 [Low(7), Tied, Unused], SMALL;
        "c.zext.b" ZCB 0x9c61 [Low(7), Tied, Unused], Exactly(255);
    }
    Sub { "c.sub" ZCA 0x8c01 [Low(7), Tied, Low(2)], Absent; }
    Xor {
        "c.xor" ZCA 0x8c21 [Low(7), Tied, Low(2)], Absent;
        "c.xor" ZCA 0x8c21 [Low(7), Low(2), Tied], Absent;
    }
    Or {
        "c.or" ZCA 0x8c41 [Low(7), Tied, Low(2)], Absent;
        "c.or" ZCA 0x8c41 [Low(7), Low(2), Tied], Absent;
    }
    And {
        "c.and" ZCA 0x8c61 [Low(7), Tied, Low(2)], Absent;
        "c.and" ZCA 0x8c61 [Low(7), Low(2), Tied], Absent;
    }
    Mul {
        "c.mul" ZCB 0x9c41 [Low(7), Tied, Low(2)], Absent;
        "c.mul" ZCB 0x9c41 [Low(7), Low(2), Tied], Absent;
    }
    Xori { "c.not" ZCB 0x9c75 [Low(7), Tied, Unused], Exactly(-1); }
    SextB { "c.sext.b" ZCB 0x9c65 [Low(7), Tied, Unused], Absent; }
    ZextH { "c.zext.h" ZCB 0x9c69 [Low(7), Tied, Unused], Absent; }
    SextH { "c.sext.h" ZCB 0x9c6d [Low(7), Tied, Unused], Absent; }
    Lbu { "c.lbu" ZCB 0x8000 [Low(2), Low(7), Unused], BYTE; }
    Lhu { "c.lhu" ZCB 0x8400 [Low(2), Low(7), Unused], HALF; }
    Lh { "c.lh" ZCB 0x8440 [Low(2), Low(7), Unused], HALF; }
    Sb { "c.sb" ZCB 0x8800 [Unused, Low(7), Low(2)], BYTE; }
    Sh { "c.sh" ZCB 0x8c00 [Unused, Low(7), Low(2)], HALF; }
    Lw {
        "c.lw" ZCA 0x4000 [Low(2), Low(7), Unused], WORD;
        "c.lwsp" ZCA 0x4002 [NotZero(7), Sp, Unused], WORD_RELOAD;
    }
    Sw {
        "c.sw" ZCA 0xc000 [Unused, Low(7), Low(2)], WORD;
        "c.swsp" ZCA 0xc002 [Unused, Sp, Any(2)], WORD_SPILL;
    }
    Flw {
        "c.flw" ZCF 0x6000 [Low(2), Low(7), Unused], WORD;
        "c.flwsp" ZCF 0x6002 [Any(7), Sp, Unused], WORD_RELOAD;
    }
    Fsw {
        "c.fsw" ZCF 0xe000 [Unused, Low(7), Low(2)], WORD;
        "c.fswsp" ZCF 0xe002 [Unused, Sp, Any(2)], WORD_SPILL;
    }
    Fld {
        "c.fld" ZCD 0x2000 [Low(2), Low(7), Unused], DOUBLE;
        "c.fldsp" ZCD 0x2002 [Any(7), Sp, Unused], DOUBLE_RELOAD;
    }
    Fsd {
        "c.fsd" ZCD 0xa000 [Unused, Low(7), Low(2)], DOUBLE;
        "c.fsdsp" ZCD 0xa002 [Unused, Sp, Any(2)], DOUBLE_SPILL;
    }
    Jal {
        "c.jal" ZCA 0x2001 [RA, Unused, Unused], JUMP;
        "c.j" ZCA 0xa001 [ZERO, Unused, Unused], JUMP;
    }
    Jalr {
        "c.jr" ZCA 0x8002 [ZERO, NotZero(7), Unused], Exactly(0);
        "c.jalr" ZCA 0x9002 [RA, NotZero(7), Unused], Exactly(0);
    }
    Beq {
        "c.beqz" ZCA 0xc001 [Unused, Low(7), ZERO], BRANCH;
        "c.beqz" ZCA 0xc001 [Unused, ZERO, Low(7)], BRANCH;
    }
    Bne {
        "c.bnez" ZCA 0xe001 [Unused, Low(7), ZERO], BRANCH;
        "c.bnez" ZCA 0xe001 [Unused, ZERO, Low(7)], BRANCH;
    }
    Ebreak { "c.ebreak" ZCA 0x9002 [Unused, Unused, Unused], Absent; }
    Unimp { "c.unimp" ZCA 0x0000 [Unused, Unused, Unused], Absent; }
}

impl Form {
    /// Whether `inst` fits this form.
    pub fn accepts(&self, inst: Inst) -> bool {
        let fitting = super::form_sets::fitting_forms(inst, Isa::COMPRESSED);
        FORMS
            .iter()
            .enumerate()
            .any(|(index, form)| fitting >> index & 1 != 0 && form.name == self.name && form.slots == self.slots)
    }

    /// Encodes an instruction that this form accepts.
    pub fn encode(&self, inst: Inst) -> u32 {
        let mut word = u32::from(self.bits);
        for (slot, reg) in self.slots.into_iter().zip([inst.rd, inst.rs1, inst.rs2]) {
            match slot {
                Low(position) => word |= (reg.number() & 7) << position,
                Any(position) | NotZero(position) | NotZeroOrSp(position) => word |= reg.number() << position,
                Unused | Is(_) | Sp | Tied => {}
            }
        }
        if let Field::Bits { layout, .. } = self.imm {
            for (source, position) in bit_moves(layout) {
                word |= (inst.imm as u32 >> source & 1) << position;
            }
        }
        word
    }

    /// The instruction that `word` stands for, if it has this form.
    pub fn decode(&self, word: u32) -> Option<Inst> {
        let mut regs = [Reg::ZERO; 3];
        for (index, slot) in self.slots.into_iter().enumerate() {
            let class = if self.holds_float(index) { Reg::f } else { Reg::x };
            regs[index] = match slot {
                Unused => Reg::ZERO,
                Is(reg) => reg,
                Sp => Reg::SP,
                Tied => regs[0],
                Low(position) => class(8 + (word >> position & 7) as u8),
                Any(position) | NotZero(position) | NotZeroOrSp(position) => class((word >> position & 31) as u8),
            };
        }
        let imm = match self.imm {
            Absent => 0,
            Exactly(value) => value,
            Field::Bits { layout, mask, signed, .. } => {
                let value: u32 = bit_moves(layout).map(|(source, position)| (word >> position & 1) << source).sum();
                let unused = if signed { mask.leading_zeros() } else { 0 };
                (value << unused) as i32 >> unused
            }
        };
        let imm = if self.op == Opcode::Lui { imm & 0xf_ffff } else { imm };
        let inst = Inst { rd: regs[0], rs1: regs[1], rs2: regs[2], imm, ..Inst::new(self.op) };
        (self.encode(inst) == word && self.accepts(inst)).then_some(inst)
    }

    /// Whether the slot with this index names a float register.
    fn holds_float(&self, slot: usize) -> bool {
        slot != 1 && self.extension.intersects(Isa::ZCF | Isa::ZCD)
    }
}

/// Pairs each bit of an immediate with its position in the instruction.
fn bit_moves(layout: [u8; 11]) -> impl Iterator<Item = (u8, u8)> {
    layout.into_iter().zip((2..=12).rev()).filter(|&(source, _)| source != NO)
}

impl Slot {
    /// Whether this register fits, apart from being tied.
    pub(super) const fn accepts(self, reg: Reg) -> bool {
        match self {
            Unused | Any(_) => true,
            Is(required) => reg.0 == required.0,
            Sp => reg.0 == Reg::SP.0,
            Tied => false,
            Low(_) => reg.is_compressible(),
            NotZero(_) => reg.0 != 0,
            NotZeroOrSp(_) => reg.0 != 0 && reg.0 != Reg::SP.0,
        }
    }
}
