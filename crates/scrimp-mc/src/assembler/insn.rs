//! `.insn`: instructions given field by field, for extensions that the table lacks.

use super::Assembler;
use super::cursor::{Cursor, Parsed, wrong_count};
use super::instructions::Draft;
use crate::{Item, Opcode, Operand, encoded_size};

/// One operand of an `.insn` format.
#[derive(Clone, Copy)]
enum Part {
    /// The major opcode, with its width.
    Major(u32),
    /// A number, with its position and width.
    Number(u32, u32),
    /// A register of either class, with its position.
    Register(u32),
    /// One of the eight compressible registers, with its position.
    LowRegister(u32),
    /// An immediate or address laid out as in the standard formats.
    Standard(Operand),
    /// The signed six bits of `c.addi`.
    SmallImmediate,
    /// `offset(base)` with five raw bits, as in `c.lw`.
    SmallAddress,
}

use Part::{LowRegister, Major, Number, Register, SmallAddress, SmallImmediate, Standard};

const FUNCT3: Part = Number(12, 3);
const SHORT_FUNCT3: Part = Number(13, 3);
const RD: Part = Register(7);
const RS1: Part = Register(15);
const RS2: Part = Register(20);

/// The names and operands of each format. The number of operands tells apart formats that share a name.
const FORMATS: &[(&[&str], &[Part])] = &[
    (&["r"], &[Major(7), FUNCT3, Number(25, 7), RD, RS1, RS2]),
    (&["r", "r4"], &[Major(7), FUNCT3, Number(25, 2), RD, RS1, RS2, Register(27)]),
    (&["i"], &[Major(7), FUNCT3, RD, RS1, Standard(Operand::Signed12)]),
    (&["i"], &[Major(7), FUNCT3, RD, Standard(Operand::LoadAddress)]),
    (&["s"], &[Major(7), FUNCT3, RS2, Standard(Operand::StoreAddress)]),
    (&["b", "sb"], &[Major(7), FUNCT3, RS1, RS2, Standard(Operand::BranchOffset)]),
    (&["u"], &[Major(7), RD, Standard(Operand::Upper20)]),
    (&["j", "uj"], &[Major(7), RD, Standard(Operand::JumpOffset)]),
    (&["cr"], &[Major(2), Number(12, 4), RD, Register(2)]),
    (&["ci"], &[Major(2), SHORT_FUNCT3, RD, SmallImmediate]),
    (&["ciw"], &[Major(2), SHORT_FUNCT3, LowRegister(2), Number(5, 8)]),
    (&["css"], &[Major(2), SHORT_FUNCT3, Register(2), Number(7, 6)]),
    (&["cl", "cs"], &[Major(2), SHORT_FUNCT3, LowRegister(2), SmallAddress]),
    (&["ca"], &[Major(2), Number(10, 6), Number(5, 2), LowRegister(7), LowRegister(2)]),
];

#[rustfmt::skip]
const MAJOR_OPCODES: &[(&str, u32)] = &[
    ("C0", 0), ("C1", 1), ("C2", 2), ("LOAD", 0x03), ("LOAD_FP", 0x07), ("CUSTOM_0", 0x0b), ("MISC_MEM", 0x0f),
    ("OP_IMM", 0x13), ("AUIPC", 0x17), ("OP_IMM_32", 0x1b), ("STORE", 0x23), ("STORE_FP", 0x27), ("CUSTOM_1", 0x2b),
    ("AMO", 0x2f), ("OP", 0x33), ("LUI", 0x37), ("OP_32", 0x3b), ("MADD", 0x43), ("MSUB", 0x47), ("NMSUB", 0x4b),
    ("NMADD", 0x4f), ("OP_FP", 0x53), ("OP_V", 0x57), ("CUSTOM_2", 0x5b), ("BRANCH", 0x63), ("JALR", 0x67),
    ("JAL", 0x6f), ("SYSTEM", 0x73), ("CUSTOM_3", 0x7b),
];

impl Assembler<'_> {
    pub(super) fn insn(&mut self, line: Cursor) -> Parsed<()> {
        let mut rest = line;
        let name = rest.keyword();
        let operands = rest.operands();
        let mut named = FORMATS.iter().filter(|format| format.0.contains(&&*name)).map(|format| format.1);
        let Some(first) = named.clone().next() else { return self.insn_by_value(line) };
        let parts = named.find(|parts| parts.len() == operands.len());
        let parts = parts.ok_or_else(|| rest.fault(wrong_count(first.len(), operands.len())))?;
        let (mut word, mut draft) = (0, Draft::new(Opcode::Addi));
        for (&part, &text) in parts.iter().zip(&operands) {
            word |= self.insn_part(part, text, &mut draft)?;
        }
        let item = match (draft.symbolic, parts) {
            (Some((modifier, value)), &[.., Standard(field)]) => {
                Item::EncodedSymbolic { word, field, modifier, symbol: self.symbol_for(value) }
            }
            _ => Item::Encoded(word),
        };
        self.emit(item);
        Ok(())
    }

    fn insn_part(&mut self, part: Part, text: Cursor, draft: &mut Draft) -> Parsed<u32> {
        Ok(match part {
            Major(width) => {
                let named = MAJOR_OPCODES.iter().find(|major| major.0.as_bytes() == text.rest());
                let major = named
                    .map_or_else(|| self.constant_in(text, 0, 127).map(|major| major as u32), |major| Ok(major.1))?;
                if major >> width != 0 || (encoded_size(major) == 2) != (width == 2) {
                    return Err(text.fault("this opcode belongs to instructions of another length"));
                }
                major
            }
            Number(position, width) => (self.constant_in(text, 0, (1 << width) - 1)? as u32) << position,
            Register(position) => text.register()?.number() << position,
            LowRegister(position) => {
                let reg = text.as_register().filter(|reg| reg.is_compressible());
                (reg.ok_or_else(|| text.expected("a register from x8 to x15"))?.number() & 7) << position
            }
            Standard(operand) => {
                self.operand(operand, text, draft)?;
                operand.encode(draft.inst)
            }
            SmallImmediate => {
                let imm = self.constant_in(text, -32, 31)? as u32;
                (imm & 0x20) << 7 | (imm & 0x1f) << 2
            }
            SmallAddress => {
                let (offset, base) = text.as_address().ok_or_else(|| text.expected("an address such as `4(a0)`"))?;
                let imm = if offset.is_empty() { 0 } else { self.constant_in(offset, 0, 31)? as u32 };
                (imm >> 2) << 10 | (imm & 3) << 5 | self.insn_part(LowRegister(7), base, draft)?
            }
        })
    }

    /// `.insn value` and `.insn length, value`
    fn insn_by_value(&mut self, line: Cursor) -> Parsed<()> {
        let (length, value) = match line.operands()[..] {
            [value] => (None, value),
            [length, value] => (Some(self.constant(length)?), value),
            _ => return Err(line.expected("a supported format, or an encoding")),
        };
        let word = self.constant_in(value, 0, u32::MAX.into())? as u32;
        let size = encoded_size(word);
        if length.is_some_and(|length| length != i64::from(size)) || size == 2 && word > 0xffff {
            return Err(value.fault(format!("the low bits of this encoding call for exactly {size} bytes")));
        }
        self.emit(Item::Encoded(word));
        Ok(())
    }
}
