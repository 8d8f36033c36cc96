//! Machine instructions, read by the operand lists of the instruction table.

use super::Assembler;
use super::cursor::{Cursor, Parsed, wrong_count};
use crate::error::quoted;
use crate::inst::compress::{FORMS, Field, Form, Slot};
use crate::inst::print::{ORDERING_SUFFIXES, ROUNDING_NAMES};
use crate::layout::Value;
use crate::{Inst, Isa, Item, Modifier, Opcode, Operand, Reach, Reg, csr_number};

/// An instruction, and the value of its immediate if that is not yet a number.
pub(super) struct Draft {
    pub inst: Inst,
    pub symbolic: Option<(Modifier, Value)>,
}

impl Draft {
    pub fn new(op: Opcode) -> Draft {
        Draft { inst: Inst::new(op), symbolic: None }
    }
}

impl Assembler<'_> {
    pub(super) fn instruction(&mut self, name: &str, line: Cursor) -> Parsed<()> {
        let operands = line.operands();
        if self.pseudo_instruction(name, &operands)? {
            return Ok(());
        }
        match FORMS.iter().find(|form| form.name == name) {
            Some(form) => self.compressed(form, &operands),
            None => self.machine_instruction(name, &operands),
        }
    }

    pub(super) fn machine_instruction(&mut self, name: &str, operands: &[Cursor]) -> Parsed<()> {
        let (op, ordering) =
            find_opcode(name).ok_or_else(|| format!("unknown instruction {}", quoted(name.as_bytes())))?;
        let op = match (immediate_twin(op), operands) {
            (Some(twin), [_, _, last]) if last.as_register().is_none() => twin,
            _ => op,
        };
        let mut draft = Draft::new(op);
        draft.inst.extra = ordering;
        let mut wanted = op.format().operands();
        wanted = wanted.strip_prefix(&[Operand::Ordering]).unwrap_or(wanted);
        if operands.len() < wanted.len() {
            wanted = wanted.strip_suffix(&[Operand::Rounding]).unwrap_or(wanted);
        }
        if operands.len() != wanted.len() {
            return Err(wrong_count(wanted.len(), operands.len()).into());
        }
        for (&operand, &text) in wanted.iter().zip(operands) {
            self.operand(operand, text, &mut draft)?;
        }
        // Whoever writes `j .+8` has counted on four bytes, which is what LLVM gives.
        if let (Some((modifier, target)), &[.., field @ (Operand::BranchOffset | Operand::JumpOffset)]) =
            (draft.symbolic, wanted)
            && target.addend != 0
        {
            let symbol = self.symbol_for(target);
            self.emit(Item::EncodedSymbolic { word: draft.inst.encode_uncompressed(), field, modifier, symbol });
            return Ok(());
        }
        self.emit_draft(draft)
    }

    pub(super) fn emit_draft(&mut self, Draft { inst, symbolic }: Draft) -> Parsed<()> {
        inst.check(self.isa)?;
        let Some((modifier, value)) = symbolic else {
            self.emit(inst);
            return Ok(());
        };
        let (symbol, scratch, reach) = (self.symbol_for(value), None, Reach::Local);
        self.emit(match inst.op {
            Opcode::Jal => Item::Jump { link: inst.rd, target: symbol, scratch, reach },
            op if op.inverted_branch().is_some() => {
                Item::Branch { op, rs1: inst.rs1, rs2: inst.rs2, target: symbol, scratch, reach }
            }
            _ => Item::Symbolic { inst, modifier, symbol },
        });
        Ok(())
    }

    /// An explicit `c.` instruction. Branches to labels still grow when they must, as in other assemblers.
    fn compressed(&mut self, form: &Form, operands: &[Cursor]) -> Parsed<()> {
        if !self.isa.contains(form.extension) {
            return Err(format!(
                "`{}` needs the extension `{}`",
                form.name,
                form.extension.extension_names().collect::<String>()
            )
            .into());
        }
        let mut draft = Draft::new(form.op);
        let mut texts = operands.iter().copied();
        for &operand in form.op.format().operands() {
            let mut next = || texts.next().ok_or_else(|| format!("`{}` needs more operands", form.name));
            let inst = &mut draft.inst;
            let rd = inst.rd;
            let register = match operand {
                Operand::Rd | Operand::Fd => Some((form.slots[0], &mut inst.rd)),
                Operand::Rs1 => Some((form.slots[1], &mut inst.rs1)),
                Operand::Rs2 | Operand::Fs2 => Some((form.slots[2], &mut inst.rs2)),
                _ => None,
            };
            match (register, form.imm) {
                (Some((Slot::Is(fixed), reg)), _) => *reg = fixed,
                (Some((Slot::Tied, reg)), _) => *reg = rd,
                (None, Field::Exactly(_)) if operand == Operand::LoadAddress => {
                    self.operand(Operand::Rs1, next()?, &mut draft)?
                }
                (None, Field::Exactly(imm)) => draft.inst.imm = imm,
                _ => self.operand(operand, next()?, &mut draft)?,
            }
        }
        texts.try_for_each(Cursor::finish)?;
        let inst = draft.inst;
        let is_transfer = inst.op == Opcode::Jal || inst.op.inverted_branch().is_some();
        if !form.accepts(inst) || draft.symbolic.is_some() && !is_transfer {
            return Err(format!("these operands do not fit `{}`", form.name).into());
        }
        if is_transfer || inst.encode(self.isa) == form.encode(inst) {
            return self.emit_draft(draft);
        }
        self.emit(Item::Encoded(form.encode(inst)));
        Ok(())
    }

    pub(super) fn integer_register(&self, text: Cursor) -> Parsed<Reg> {
        match text.as_register().filter(|reg| !reg.is_float()) {
            Some(reg) if reg.0 >= 16 && self.isa.contains(Isa::E) => {
                Err(text.fault(format!("RV32E has no register `{reg}`")))
            }
            Some(reg) => Ok(reg),
            None => Err(text.expected("an integer register")),
        }
    }

    pub(super) fn operand(&mut self, operand: Operand, text: Cursor, draft: &mut Draft) -> Parsed<()> {
        let float_register =
            || text.as_register().filter(|reg| reg.is_float()).ok_or_else(|| text.expected("a float register"));
        let inst = &mut draft.inst;
        match operand {
            Operand::Rd => inst.rd = self.integer_register(text)?,
            Operand::Rs1 | Operand::Saved1 => inst.rs1 = self.integer_register(text)?,
            Operand::Rs2 | Operand::Saved2 => inst.rs2 = self.integer_register(text)?,
            Operand::Fd => inst.rd = float_register()?,
            Operand::Fs1 => inst.rs1 = float_register()?,
            Operand::Fs2 => inst.rs2 = float_register()?,
            Operand::Fs3 => inst.rs3 = float_register()?,
            Operand::LoadAddress | Operand::StoreAddress | Operand::Address => {
                let (offset, base) = text.as_address().ok_or_else(|| text.expected("an address such as `4(sp)`"))?;
                inst.rs1 = self.integer_register(base)?;
                match operand {
                    _ if offset.is_empty() => {}
                    Operand::Address => drop(self.constant_in(offset, 0, 0)?),
                    _ => self.immediate(operand, offset, draft)?,
                }
            }
            Operand::Signed12 | Operand::Upper20 | Operand::BranchOffset | Operand::JumpOffset => {
                self.immediate(operand, text, draft)?
            }
            Operand::ShiftAmount => inst.imm = self.constant_in(text, 0, 31)? as i32,
            Operand::Csr => {
                let named = csr_number(&String::from_utf8_lossy(text.rest()).to_ascii_lowercase());
                let number = match named {
                    Some(number) => Some(number.into()),
                    None => self.expression(text)?.as_number().filter(|&number| operand.fits(number)),
                };
                inst.imm = number.ok_or_else(|| text.expected("a CSR's name, or a number from 0 to 4095"))? as i32;
            }
            Operand::CsrValue => inst.extra = self.constant_in(text, 0, 31)? as u8,
            Operand::Rounding => {
                let mode = ROUNDING_NAMES.iter().position(|name| name.as_bytes() == text.rest());
                inst.extra = mode.ok_or_else(|| text.expected("a rounding mode"))? as u8;
            }
            Operand::RegisterList => {
                inst.extra = register_list(text).ok_or_else(|| text.expected("a list such as `{ra, s0-s2}`"))?
            }
            Operand::FrameGrowth => inst.imm = -self.constant_in(text, -112, -16)? as i32,
            Operand::FrameRelease => inst.imm = self.constant_in(text, 16, 112)? as i32,
            Operand::FenceSets | Operand::Ordering => return Err(text.expected("two sets such as `rw, rw`")),
        }
        Ok(())
    }

    /// An immediate that may depend on a symbol.
    pub(super) fn immediate(&mut self, field: Operand, text: Cursor, draft: &mut Draft) -> Parsed<()> {
        let (modifier, value) = self.modified_expression(text)?;
        let is_transfer = matches!(field, Operand::BranchOffset | Operand::JumpOffset);
        if modifier != Modifier::Whole
            && (is_transfer || crate::output::relocation_for(modifier, Some(field)).is_none())
        {
            return Err(text.fault("this operand cannot take that modifier"));
        }
        let (Modifier::Whole, Some(number)) = (modifier, value.as_number()) else {
            draft.symbolic = Some((modifier, value));
            return Ok(());
        };
        // On a 32-bit machine 0xfffffff0 is -16.
        let number = u32::try_from(number).map_or(number, |unsigned| (unsigned as i32).into());
        if let Some((least, greatest, step)) = field.immediate_range().filter(|_| !field.fits(number)) {
            let kind = if step == 2 { "an even number from " } else { "" };
            return Err(text.fault(format!("{number} is out of range; expected {kind}{least} to {greatest}")));
        }
        draft.inst.imm = number as i32;
        Ok(())
    }
}

/// The opcode, and the ordering that the mnemonic's suffix gives.
fn find_opcode(name: &str) -> Option<(Opcode, u8)> {
    ORDERING_SUFFIXES.iter().zip(0..).find_map(|(suffix, ordering)| {
        let op = Opcode::from_mnemonic(name.strip_suffix(suffix)?)?;
        (ordering == 0 || op.format().operands().contains(&Operand::Ordering)).then_some((op, ordering))
    })
}

/// What `add a0, a0, 1` and its kin mean.
fn immediate_twin(op: Opcode) -> Option<Opcode> {
    match op {
        Opcode::Sltu => Some(Opcode::Sltiu),
        _ => Opcode::from_mnemonic(&format!("{}i", op.mnemonic())),
    }
}

/// How many s registers `{ra, s0-s2}` or `{x1, x8-x9, x18}` names.
fn register_list(text: Cursor) -> Option<u8> {
    let inner = str::from_utf8(text.rest()).ok()?.strip_prefix('{')?.strip_suffix('}')?;
    let saved_index = |name: &str| match Reg::parse(name.trim())?.0 {
        number @ (8 | 9) => Some(number - 8),
        number @ 18..=27 => Some(number - 16),
        _ => None,
    };
    let mut ranges = inner.split(',');
    Reg::parse(ranges.next()?.trim()).filter(|&first| first == Reg::RA)?;
    ranges.try_fold(0, |count, range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (saved_index(first)?, saved_index(last)?);
        (first == count && last >= first).then_some(last + 1)
    })
}
