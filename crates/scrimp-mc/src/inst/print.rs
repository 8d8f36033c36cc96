//! Instructions as assembly text, with the usual aliases.

use std::fmt::{self, Display, Write};

use super::{Inst, Opcode, Operand, csr};
use crate::Reg;

/// The spelling of each [`Rounding`](super::Rounding).
pub(crate) const ROUNDING_NAMES: [&str; 6] = ["dyn", "rne", "rtz", "rdn", "rup", "rmm"];
/// The mnemonic's suffix for each value of the ordering bits.
pub(crate) const ORDERING_SUFFIXES: [&str; 4] = ["", ".rl", ".aq", ".aqrl"];

/// Branches and jumps show their distance, as `.+8`.
impl Display for Inst {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inst { op, rd, rs1, rs2, imm, .. } = *self;
        match (op, rd, rs1, imm) {
            _ if *self == Inst::NOP => out.write_str("nop"),
            _ if *self == Inst::RET => out.write_str("ret"),
            (Opcode::Addi, _, Reg::ZERO, _) => write!(out, "li {rd}, {imm}"),
            (Opcode::Addi, _, _, 0) => write!(out, "mv {rd}, {rs1}"),
            (Opcode::Xori, _, _, -1) => write!(out, "not {rd}, {rs1}"),
            (Opcode::Sltiu, _, _, 1) => write!(out, "seqz {rd}, {rs1}"),
            (Opcode::Sltu, _, Reg::ZERO, _) => write!(out, "snez {rd}, {rs2}"),
            (Opcode::Sub, _, Reg::ZERO, _) => write!(out, "neg {rd}, {rs2}"),
            (Opcode::Jalr, Reg::ZERO, _, 0) => write!(out, "jr {rs1}"),
            (Opcode::Jalr, Reg::RA, _, 0) => write!(out, "jalr {rs1}"),
            _ if op == Opcode::Jal || op.inverted_branch().is_some() => self.write_with(out, &format_args!(".{imm:+}")),
            _ => self.write_with(out, &imm),
        }
    }
}

impl Inst {
    /// Writes the instruction with `imm` in the place of its immediate.
    pub(crate) fn write_with(self, out: &mut dyn Write, imm: &dyn Display) -> fmt::Result {
        let Inst { op, rd, rs1, rs2, rs3, extra, .. } = self;
        match op {
            Opcode::Jal if rd == Reg::ZERO => return write!(out, "j {imm}"),
            Opcode::Jal if rd == Reg::RA => return write!(out, "jal {imm}"),
            Opcode::Beq | Opcode::Bne | Opcode::Blt | Opcode::Bge if rs2 == Reg::ZERO => {
                return write!(out, "{}z {rs1}, {imm}", op.mnemonic());
            }
            _ => out.write_str(op.mnemonic())?,
        }
        let mut separator = " ";
        for operand in op.format().operands() {
            match operand {
                Operand::Ordering => {
                    out.write_str(ORDERING_SUFFIXES[usize::from(extra & 3)])?;
                    continue;
                }
                Operand::Rounding if extra == 0 => continue,
                _ => out.write_str(std::mem::replace(&mut separator, ", "))?,
            }
            match operand {
                Operand::Rd | Operand::Fd => write!(out, "{rd}"),
                Operand::Rs1 | Operand::Fs1 | Operand::Saved1 => write!(out, "{rs1}"),
                Operand::Rs2 | Operand::Fs2 | Operand::Saved2 => write!(out, "{rs2}"),
                Operand::Fs3 => write!(out, "{rs3}"),
                Operand::LoadAddress | Operand::StoreAddress => write!(out, "{imm}({rs1})"),
                Operand::Address => write!(out, "({rs1})"),
                Operand::FenceSets => write!(out, "{}, {}", fence_set(self.imm >> 4), fence_set(self.imm)),
                Operand::Csr => match csr::portable_name(self.imm) {
                    Some(name) => out.write_str(name),
                    None => write!(out, "{:#x}", self.imm),
                },
                Operand::CsrValue => write!(out, "{extra}"),
                Operand::Rounding => out.write_str(ROUNDING_NAMES.get(usize::from(extra)).unwrap_or(&"?")),
                Operand::RegisterList => match extra {
                    0 => out.write_str("{ra}"),
                    1 => out.write_str("{ra, s0}"),
                    _ => write!(out, "{{ra, s0-s{}}}", extra - 1),
                },
                Operand::FrameGrowth => write!(out, "-{imm}"),
                _ => write!(out, "{imm}"),
            }?;
        }
        Ok(())
    }
}

fn fence_set(bits: i32) -> String {
    let set: String = "iorw".chars().zip([8, 4, 2, 1]).filter(|pair| bits & pair.1 != 0).map(|pair| pair.0).collect();
    if set.is_empty() { "0".to_owned() } else { set }
}
