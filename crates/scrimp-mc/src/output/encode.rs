//! Encodes a section's items. What the linker cannot change is resolved here; the rest becomes relocations.

use object::elf::{self, RelocationType};

use super::{Contents, Target, fits_bytes, put_leb128};
use crate::error::{Error, Fallible};
use crate::inst::ALWAYS_ACCEPTED;
use crate::layout::{Layout, SectionLayout, Value, inverted};
use crate::{
    Binding, Definition, Inst, Isa, Item, Modifier, Opcode, Operand, Reg, SectionId, SectionKind, SymbolId,
    encoded_size, split_hi_lo,
};

pub(super) fn encode_section(layout: &Layout, id: SectionId) -> Result<Contents, Error> {
    let assembly = layout.assembly;
    let section = assembly.section(id);
    if section.spec.kind == SectionKind::NOBITS {
        return match section.items.iter().position(|&item| !is_zero(layout, item)) {
            Some(index) => Err(assembly.error_at(id, index, "a `nobits` section can only hold zeros".into())),
            None => Ok(Contents::default()),
        };
    }
    let offsets = &layout.sections[id.index()];
    let mut encoder = Encoder { layout, id, offsets, index: 0, isa: assembly.isa, out: Contents::default() };
    encoder.out.bytes.reserve_exact(offsets.size() as usize);
    for (index, item, isa) in assembly.items_with_isa(id) {
        (encoder.index, encoder.isa) = (index, isa);
        let (start, end) = (offsets.offsets[index], offsets.offsets[index + 1]);
        if end > start && section.is_code() {
            let is_code = !matches!(
                item,
                Item::Bytes(_) | Item::Fill { .. } | Item::Data { .. } | Item::Leb128 { .. } | Item::Org { .. }
            );
            let run = encoder.out.runs.last().map(|run| run.1);
            if run.is_none() || run != Some(is_code) && !matches!(item, Item::Align { .. }) {
                encoder.out.runs.push((start, is_code));
            }
        }
        encoder.item(item, end - start).map_err(|cause| assembly.error_at(id, index, cause))?;
        assert_eq!(encoder.out.bytes.len(), end as usize, "layout and encoding disagree on {item:?}");
    }
    Ok(encoder.out)
}

fn is_zero(layout: &Layout, item: Item) -> bool {
    match item {
        Item::Label(_)
        | Item::Options(_)
        | Item::Align { .. }
        | Item::Org { fill: 0, .. }
        | Item::Fill { byte: 0, .. } => true,
        Item::Bytes(bytes) => layout.assembly.bytes(bytes).iter().all(|&byte| byte == 0),
        _ => false,
    }
}

impl Inst {
    /// Says why the instruction cannot be encoded for `isa`, if it cannot.
    #[inline]
    pub(crate) fn check(self, isa: Isa) -> Fallible<()> {
        if !self.op.is_available(isa | ALWAYS_ACCEPTED) {
            let names: Vec<_> = self.op.extensions().extension_names().collect();
            Err(format!("`{}` needs the extension `{}`", self.op.mnemonic(), names.join("` or `")))
        } else if !self.is_valid() {
            Err(format!("an operand of `{self}` cannot be encoded"))
        } else if isa.contains(Isa::E) && self.needs_upper_registers() {
            Err(format!("`{self}` names a register that RV32E lacks"))
        } else {
            Ok(())
        }
    }

    /// The operand that can hold `%modifier(symbol)`.
    pub(crate) fn symbolic_field(self) -> Option<Operand> {
        let is_field = |operand: &Operand| {
            matches!(operand, Operand::Signed12 | Operand::LoadAddress | Operand::StoreAddress | Operand::Upper20)
        };
        self.op.format().operands().iter().copied().find(is_field)
    }
}

/// The relocation that puts this part of an address into this field.
pub(crate) fn relocation_for(modifier: Modifier, field: Option<Operand>) -> Option<RelocationType> {
    use Operand::{LoadAddress, Signed12, StoreAddress, Upper20};
    Some(match (modifier, field) {
        (Modifier::Hi, Some(Upper20)) => elf::R_RISCV_HI20,
        (Modifier::PcrelHi, Some(Upper20)) => elf::R_RISCV_PCREL_HI20,
        (Modifier::GotPcrelHi, Some(Upper20)) => elf::R_RISCV_GOT_HI20,
        (Modifier::TprelHi, Some(Upper20)) => elf::R_RISCV_TPREL_HI20,
        (Modifier::TlsIePcrelHi, Some(Upper20)) => elf::R_RISCV_TLS_GOT_HI20,
        (Modifier::TlsGdPcrelHi, Some(Upper20)) => elf::R_RISCV_TLS_GD_HI20,
        (Modifier::Lo, Some(Signed12 | LoadAddress)) => elf::R_RISCV_LO12_I,
        (Modifier::Lo, Some(StoreAddress)) => elf::R_RISCV_LO12_S,
        (Modifier::PcrelLo, Some(Signed12 | LoadAddress)) => elf::R_RISCV_PCREL_LO12_I,
        (Modifier::PcrelLo, Some(StoreAddress)) => elf::R_RISCV_PCREL_LO12_S,
        (Modifier::TprelLo, Some(Signed12 | LoadAddress)) => elf::R_RISCV_TPREL_LO12_I,
        (Modifier::TprelLo, Some(StoreAddress)) => elf::R_RISCV_TPREL_LO12_S,
        (Modifier::TprelAdd, None) => elf::R_RISCV_TPREL_ADD,
        _ => return None,
    })
}

struct Encoder<'a> {
    layout: &'a Layout<'a>,
    id: SectionId,
    offsets: &'a SectionLayout,
    index: usize,
    isa: Isa,
    out: Contents,
}

impl Encoder<'_> {
    fn item(&mut self, item: Item, size: u32) -> Fallible<()> {
        match item {
            Item::Inst(inst) => {
                inst.check(self.isa)?;
                self.word(inst.encode(self.isa));
            }
            Item::Symbolic { inst, modifier, symbol } => {
                let blank = Inst { imm: 0, ..inst };
                blank.check(self.isa)?;
                let value = self.layout.value(symbol).offset(inst.imm.into());
                self.symbolic(blank.encode_uncompressed(), inst.symbolic_field(), modifier, value)?;
            }
            Item::Branch { op, rs1, rs2, target, scratch, .. } => {
                self.branch(Inst::branch(op, rs1, rs2, 0), target, scratch, size)?
            }
            Item::Jump { link, target, scratch, .. } => self.jump(link, target, scratch, size)?,
            Item::Encoded(word) => self.word(word),
            Item::EncodedSymbolic {
                word,
                field: field @ (Operand::BranchOffset | Operand::JumpOffset),
                symbol,
                ..
            } => {
                let kind = if field == Operand::JumpOffset { elf::R_RISCV_JAL } else { elf::R_RISCV_BRANCH };
                let distance = self.distance(symbol, field, kind)?;
                self.word(word | field.place_immediate(distance));
            }
            Item::EncodedSymbolic { word, field, modifier, symbol } => {
                self.symbolic(word, Some(field), modifier, self.layout.value(symbol))?;
            }
            Item::Relocation { kind, symbol } => {
                let value = symbol.map(|symbol| self.layout.value(symbol)).unwrap_or_default();
                self.out.relocate(RelocationType(kind), self.target(value.plus)?, value.addend);
            }
            Item::Label(_) | Item::Options(_) | Item::Cfi(_) => {}
            Item::Bytes(bytes) => self.out.bytes.extend_from_slice(self.layout.assembly.bytes(bytes)),
            Item::Fill { byte, .. } | Item::Org { fill: byte, .. } => self.fill(byte, size),
            Item::Data { size, symbol, minus, addend } => {
                self.data(self.layout.difference(symbol, minus, addend)?, size)?
            }
            Item::Leb128 { signed, symbol, minus } => {
                let value = self.layout.difference(symbol, minus, 0)?;
                if self.layout.final_number(value).is_none() {
                    if signed {
                        return Err("linker relaxation cannot update a signed LEB128 distance".into());
                    }
                    self.relocate_pair(elf::R_RISCV_SET_ULEB128, elf::R_RISCV_SUB_ULEB128, value)?;
                }
                put_leb128(&mut self.out.bytes, self.layout.leb128_value(symbol, minus)?, signed, size);
            }
            Item::Align { fill, .. } => self.padding(fill, size),
        }
        Ok(())
    }

    fn word(&mut self, word: u32) {
        match encoded_size(word) {
            2 => self.out.bytes.extend_from_slice(&(word as u16).to_le_bytes()),
            _ => self.out.bytes.extend_from_slice(&word.to_le_bytes()),
        }
    }

    fn fill(&mut self, byte: u8, count: u32) {
        self.out.bytes.resize(self.out.bytes.len() + count as usize, byte);
    }

    fn target(&self, symbol: Option<SymbolId>) -> Fallible<Target> {
        let Some(symbol) = symbol else { return Ok(Target::None) };
        let assembly = self.layout.assembly;
        if assembly.symbol(symbol).definition == Definition::Undefined && assembly.is_temporary(symbol) {
            return Err(format!("{} is used but never defined", assembly.describe(symbol)));
        }
        Ok(Target::Symbol(symbol))
    }

    fn relocate(&mut self, kind: RelocationType, value: Value) -> Fallible<()> {
        if value.minus.is_some() {
            return Err("this operand cannot hold a difference that only the linker knows".into());
        }
        self.out.relocate(kind, self.target(value.plus)?, value.addend);
        if self.offsets.is_relaxable(self.index) {
            self.out.relocate(elf::R_RISCV_RELAX, Target::None, 0);
        }
        Ok(())
    }

    fn relocate_pair(&mut self, add: RelocationType, subtract: RelocationType, value: Value) -> Fallible<()> {
        self.out.relocate(add, self.target(value.plus)?, value.addend);
        if value.minus.is_some() {
            self.out.relocate(subtract, self.target(value.minus)?, 0);
        }
        Ok(())
    }

    fn symbolic(&mut self, word: u32, field: Option<Operand>, modifier: Modifier, value: Value) -> Fallible<()> {
        let kind = relocation_for(modifier, field);
        let imm = match (modifier, self.layout.final_number(value), kind) {
            (Modifier::Whole, Some(number), _) if field.is_some_and(|field| field.fits(number)) => number as i32,
            (Modifier::Whole, Some(number), _) => return Err(format!("the operand's value {number} is out of range")),
            (Modifier::Whole, None, _) => {
                return Err("the operand must be a constant; use `%lo` or `%hi` for an address".into());
            }
            (_, _, None) => return Err("this instruction cannot take that `%` modifier".into()),
            (Modifier::Hi, Some(number), _) => split_hi_lo(number as i32).0,
            (Modifier::Lo, Some(number), _) => split_hi_lo(number as i32).1,
            (_, _, Some(kind)) => {
                self.relocate(kind, value)?;
                0
            }
        };
        self.word(word | field.map_or(0, |field| field.place_immediate(imm)));
        Ok(())
    }

    fn branch(&mut self, inst: Inst, target: SymbolId, scratch: Option<Reg>, size: u32) -> Fallible<()> {
        inst.check(self.isa)?;
        if size <= 4 {
            let kind = if size == 2 { elf::R_RISCV_RVC_BRANCH } else { elf::R_RISCV_BRANCH };
            let imm = self.distance(target, Operand::BranchOffset, kind)?;
            self.sized(Inst { imm, ..inst }, size);
            return Ok(());
        }
        let skip = Inst { imm: size as i32, ..inverted(inst.op, inst.rs1, inst.rs2) };
        let skip_size = skip.size(self.isa);
        if self.offsets.is_relaxable(self.index) {
            let kind = if skip_size == 2 { elf::R_RISCV_RVC_BRANCH } else { elf::R_RISCV_BRANCH };
            self.out.relocate(kind, Target::Place(self.id, self.offsets.offsets[self.index + 1]), 0);
        }
        self.sized(skip, skip_size);
        self.jump(Reg::ZERO, target, scratch, size - skip_size)
    }

    fn jump(&mut self, link: Reg, target: SymbolId, scratch: Option<Reg>, size: u32) -> Fallible<()> {
        if let (8, Some(scratch)) = (size, scratch) {
            let jalr = Inst::i(Opcode::Jalr, link, scratch, 0);
            jalr.check(self.isa)?;
            self.relocate(elf::R_RISCV_CALL_PLT, self.layout.value(target))?;
            self.sized(Inst::u(Opcode::Auipc, scratch, 0), 4);
            self.sized(jalr, 4);
        } else {
            Inst::u(Opcode::Jal, link, 0).check(self.isa)?;
            let kind = if size == 2 { elf::R_RISCV_RVC_JUMP } else { elf::R_RISCV_JAL };
            let distance = self.distance(target, Operand::JumpOffset, kind)?;
            self.sized(Inst::u(Opcode::Jal, link, distance), size);
        }
        Ok(())
    }

    fn sized(&mut self, inst: Inst, size: u32) {
        self.word(if size == 2 { inst.encode(self.isa) } else { inst.encode_uncompressed() });
    }

    /// The immediate of a branch or jump that starts here; zero if a relocation has to supply it.
    fn distance(&mut self, target: SymbolId, field: Operand, kind: RelocationType) -> Fallible<i32> {
        let assembly = self.layout.assembly;
        if let Some(anchor) = self.layout.anchor(target).filter(|anchor| anchor.section == self.id) {
            let binding = assembly.symbol(anchor.symbol).binding;
            let distance = self.layout.offset(anchor).wrapping_sub(self.out.bytes.len() as i64);
            let is_final = binding == Binding::Local && !self.offsets.may_shrink(self.index as u32, anchor.item);
            if is_final && field.fits(distance) {
                return Ok(distance as i32);
            } else if binding != Binding::Weak && !field.fits(distance) {
                let fault = if distance % 2 == 0 { "out of reach" } else { "at an odd address" };
                return Err(format!(
                    "the target, {}, is {fault}: {distance} bytes away",
                    assembly.describe(anchor.symbol)
                ));
            }
        }
        self.relocate(kind, self.layout.value(target))?;
        Ok(0)
    }

    fn data(&mut self, value: Value, size: u8) -> Fallible<()> {
        let (add, subtract) = match size {
            1 => (elf::R_RISCV_ADD8, elf::R_RISCV_SUB8),
            2 => (elf::R_RISCV_ADD16, elf::R_RISCV_SUB16),
            4 => (elf::R_RISCV_ADD32, elf::R_RISCV_SUB32),
            8 => (elf::R_RISCV_ADD64, elf::R_RISCV_SUB64),
            _ => return Err(format!("a number cannot have {size} bytes")),
        };
        // The linker does not check these relocations for overflow, but it only shortens distances.
        if let Some(number) = self.layout.present_number(value).filter(|&number| !fits_bytes(number, size)) {
            return Err(format!("the value {number} does not fit in {} bits", 8 * size));
        }
        let is_weak = value.plus.is_some_and(|plus| self.layout.assembly.symbol(plus).binding == Binding::Weak);
        let number = self.layout.final_number(value).filter(|_| !is_weak);
        match (number, value.minus, size) {
            (Some(_), ..) => {}
            (None, None, 4) => self.relocate(elf::R_RISCV_32, value)?,
            (None, None, 8) => self.relocate(elf::R_RISCV_64, value)?,
            (None, ..) => self.relocate_pair(add, subtract, value)?,
        }
        self.out.put(number.unwrap_or(0) as u64, size.into());
        Ok(())
    }

    fn padding(&mut self, fill: Option<u8>, size: u32) {
        let assembly = self.layout.assembly;
        let is_relaxable = self.offsets.is_relaxable(self.index);
        if !assembly.section(self.id).is_code() || fill.is_some() && !is_relaxable {
            return self.fill(fill.unwrap_or(0), size);
        }
        let nops = size - size % assembly.nop_size();
        self.fill(0, size - nops);
        if is_relaxable {
            self.out.relocate(elf::R_RISCV_ALIGN, Target::None, nops.into());
        }
        if nops % 4 == 2 {
            self.word(Inst::NOP.encode(Isa::ZCA));
        }
        (0..nops / 4).for_each(|_| self.sized(Inst::NOP, 4));
    }
}
