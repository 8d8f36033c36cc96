//! Functions and their jump tables.

use scrimp_mc::{
    Inst, Isa, Item, Modifier, Opcode, Reach, Reg, SectionId, SymbolId, SymbolKind, SymbolSize, load_constant,
};

use super::{Emitter, assembly_error};
use crate::code::{Callee, Op};
use crate::error::Result;
use crate::image::Piece;
use crate::listing::{Kind, Label, Line, TableEntry};
use crate::program::Sym;
use crate::ssa::{TlsAccess, fits_immediate};

/// Writes one piece.
struct Writer<'a, 'b> {
    emitter: &'a mut Emitter<'b>,
    piece: &'a Piece<'a>,
    section: SectionId,
    /// The symbol of label 0; those of the others follow.
    labels: SymbolId,
    entries: Vec<TableEntry>,
    /// The tables to write after the code: a label, the entries' form, what they count from, and the targets.
    tables: Vec<(SymbolId, TableEntry, SymbolId, &'a [Label])>,
}

impl Emitter<'_> {
    /// The alignment that a piece needs beyond what all code has.
    fn extra_alignment(&self, piece: &Piece) -> Option<u32> {
        let stated = if let Sym::Global(id) = piece.sym { self.module[id].align } else { None };
        let wanted = stated.map_or(0, |align| align.bytes() as u32).max(Inst::RET.size(piece.unit.isa));
        (wanted > Inst::RET.size(self.target.isa)).then_some(wanted)
    }

    /// `following` is the piece that is emitted next.
    pub(super) fn piece(&mut self, piece: &Piece, following: Option<&Piece>) -> Result<()> {
        let section = if let Sym::Global(id) = piece.sym { self.function_section(id) } else { self.shared_text() };
        let (listing, symbol) = (&piece.listing, self.define(piece.sym, SymbolKind::Function)?);
        self.out.push(section, Item::Options(piece.unit.isa));
        if let Some(bytes) = self.extra_alignment(piece) {
            self.out.push(section, Item::align(bytes));
        }
        self.out.push(section, Item::Label(symbol));
        let is_adjacent =
            |next: &&Piece| piece.in_shared_text && next.is_final() && self.extra_alignment(next).is_none();
        // Functions have distinct addresses, so none may be left empty.
        let lines = match (&listing.lines[..], following.filter(is_adjacent)) {
            ([rest @ .., last], Some(next))
                if last.kind == Kind::JumpOut(next.sym) && rest.iter().any(|line| line.kind.is_instruction()) =>
            {
                rest
            }
            (lines, _) => lines,
        };
        let (labels, entries) = (self.out.new_labels(listing.label_count), listing.table_entries(&piece.unit));
        let mut description = self.describer.open(&mut self.out, piece, section);
        let mut writer = Writer { emitter: self, piece, section, labels, entries, tables: Vec::new() };
        for (index, line) in lines.iter().enumerate() {
            writer.emitter.describer.line(&mut writer.emitter.out, &mut description, index);
            writer.line(line)?;
        }
        if lines.iter().all(|line| line.kind == Kind::Stop) {
            writer.push(Inst::new(Opcode::Unimp));
        }
        let end = writer.emitter.out.label_here(section);
        writer.emitter.out.symbol_mut(symbol).size = SymbolSize::Until(end);
        writer.emitter.describer.close(&mut writer.emitter.out, description, end);
        writer.write_tables();
        Ok(())
    }
}

impl Writer<'_, '_> {
    fn push(&mut self, item: impl Into<Item>) {
        self.emitter.out.push(self.section, item);
    }

    fn label(&self, label: Label) -> SymbolId {
        self.labels.nth(label.as_u32())
    }

    fn symbolic(&mut self, inst: Inst, modifier: Modifier, symbol: SymbolId) {
        self.push(Item::Symbolic { inst, modifier, symbol });
    }

    fn without_relaxation(&mut self, write: impl FnOnce(&mut Self)) {
        self.push(Item::Options(self.piece.unit.isa - Isa::RELAX));
        write(self);
        self.push(Item::Options(self.piece.unit.isa));
    }

    /// `auipc`, and `second` with the low half.
    fn pc_relative(&mut self, modifier: Modifier, symbol: SymbolId, offset: i32, second: Inst) {
        let here = self.emitter.out.label_here(self.section);
        self.symbolic(Inst::u(Opcode::Auipc, second.rd, offset), modifier, symbol);
        self.symbolic(second, Modifier::PcrelLo, here);
    }

    fn line(&mut self, line: &Line) -> Result<()> {
        let (listing, reach) = (&self.piece.listing, Reach::Section);
        match line.kind {
            Kind::Op(op) => return self.op(op).map_err(|error| self.piece.unit.locate(error, line.location)),
            Kind::Label(label) => self.push(Item::Label(self.label(label))),
            Kind::Symbol(sym) => {
                let symbol = self.emitter.symbol(sym);
                self.push(Item::Label(symbol));
            }
            Kind::Branch { op, rs1, rs2, target } => {
                self.push(Item::Branch { op, rs1, rs2, target: self.label(target), scratch: listing.scratch, reach });
            }
            Kind::Jump(target) => {
                self.push(Item::Jump { link: Reg::ZERO, target: self.label(target), scratch: listing.scratch, reach })
            }
            Kind::Table { index, temps, table } => {
                let entry = self.entries[table as usize];
                let (label, origin) = self.dispatch(entry, index, temps);
                self.tables.push((label, entry, origin, &listing.tables[table as usize]));
            }
            Kind::JumpOut(sym) => {
                let target = self.emitter.symbol(sym);
                self.push(if line.live.contains(Reg::T1) {
                    Item::jump(target)
                } else {
                    Item::tail(target, Reg::T1, self.reach(sym))
                });
            }
            Kind::Leave(inst) => self.push(inst),
            Kind::Stop => {}
        }
        Ok(())
    }

    fn op(&mut self, op: Op) -> Result<()> {
        let unit = &self.piece.unit;
        match op {
            Op::Inst(inst) => self.push(inst),
            Op::Const { rd, value } => load_constant(rd, value, unit.isa).iter().for_each(|&inst| self.push(inst)),
            Op::Address { rd, sym, offset } => self.address(rd, sym, offset),
            Op::Symbolic { inst, modifier, sym, relaxable } => {
                let symbol = self.emitter.symbol(sym);
                if relaxable {
                    self.symbolic(inst, modifier, symbol)
                } else {
                    self.without_relaxation(|this| this.symbolic(inst, modifier, symbol))
                }
            }
            Op::ThreadLocal { rd, sym, access } => self.thread_local(rd, sym, access),
            Op::Call { callee: Callee::Indirect(reg), link, .. } => self.push(Inst::i(Opcode::Jalr, link, reg, 0)),
            Op::Call { callee: Callee::Direct(sym), link, .. } => {
                let target = self.emitter.symbol(sym);
                self.push(Item::call(link, target, self.reach(sym)));
            }
            Op::Asm { index, .. } => {
                let unique = self.emitter.next_unique();
                let text = self.piece.listing.asms[index as usize].template.render(unique, |sym| {
                    let symbol = self.emitter.symbol(sym);
                    quoted(self.emitter.out.name(symbol).unwrap_or_default())
                });
                let assembled = self.emitter.out.assemble(&text, self.section, unit.isa);
                assembled.map_err(|error| assembly_error(&error, &text))?;
            }
        }
        Ok(())
    }

    fn reach(&self, sym: Sym) -> Reach {
        if self.emitter.program.is_local(sym) { Reach::Section } else { Reach::Linker }
    }

    fn address(&mut self, rd: Reg, sym: Sym, offset: i32) {
        let (symbol, add) = (self.emitter.symbol(sym), |imm| Inst::i(Opcode::Addi, rd, rd, imm));
        if self.emitter.target.absolute {
            self.symbolic(Inst::u(Opcode::Lui, rd, offset), Modifier::Hi, symbol);
            self.symbolic(add(offset), Modifier::Lo, symbol);
        } else if self.emitter.program.is_local(sym) {
            self.pc_relative(Modifier::PcrelHi, symbol, offset, add(0));
        } else {
            // Lowering adds offsets to such addresses separately.
            debug_assert!(fits_immediate(offset));
            self.pc_relative(Modifier::GotPcrelHi, symbol, 0, Inst::i(Opcode::Lw, rd, rd, 0));
            (offset != 0).then(|| self.push(add(offset)));
        }
    }

    fn thread_local(&mut self, rd: Reg, sym: Sym, access: TlsAccess) {
        let symbol = self.emitter.symbol(sym);
        let (add_low, add_base) = (Inst::i(Opcode::Addi, rd, rd, 0), Inst::r(Opcode::Add, rd, rd, Reg::TP));
        match access {
            TlsAccess::LocalExec => {
                self.symbolic(Inst::u(Opcode::Lui, rd, 0), Modifier::TprelHi, symbol);
                self.symbolic(add_base, Modifier::TprelAdd, symbol);
                self.symbolic(add_low, Modifier::TprelLo, symbol);
            }
            TlsAccess::InitialExec => {
                self.pc_relative(Modifier::TlsIePcrelHi, symbol, 0, Inst::i(Opcode::Lw, rd, rd, 0));
                self.push(add_base);
            }
            TlsAccess::GeneralDynamic => self.pc_relative(Modifier::TlsGdPcrelHi, symbol, 0, add_low),
        }
    }

    /// Jumps through a table. Returns the labels of the table and of the place from which its entries count.
    fn dispatch(&mut self, entry: TableEntry, mut index: Reg, [address, spare]: [Reg; 2]) -> (SymbolId, SymbolId) {
        let (table, origin) = (self.emitter.out.new_label(), self.emitter.out.new_label());
        if entry.size() > 1 {
            self.push(Inst::i(Opcode::Slli, spare, std::mem::replace(&mut index, spare), entry.size().ilog2() as i32));
        }
        let load = Inst::i(if let TableEntry::Relative(load) = entry { load } else { Opcode::Lw }, address, address, 0);
        // The linker must not fold the halves into `gp`, since the index comes between them.
        self.without_relaxation(|this| {
            let (here, absolute) = (this.emitter.out.label_here(this.section), this.emitter.target.absolute);
            let (op, high, low) = if absolute {
                (Opcode::Lui, Modifier::Hi, Modifier::Lo)
            } else {
                (Opcode::Auipc, Modifier::PcrelHi, Modifier::PcrelLo)
            };
            this.symbolic(Inst::u(op, address, 0), high, table);
            this.push(Inst::r(Opcode::Add, address, address, index));
            this.symbolic(load, low, if absolute { table } else { here });
        });
        if entry != TableEntry::Absolute {
            self.push(Item::Label(origin));
            self.push(Inst::u(Opcode::Auipc, spare, 0));
            self.push(Inst::r(Opcode::Add, address, address, spare));
        }
        self.push(Inst::i(Opcode::Jalr, Reg::ZERO, address, 0));
        (table, origin)
    }

    fn write_tables(mut self) {
        let unit = &self.piece.unit;
        if self.tables.is_empty() {
            return;
        } else if !unit.confined {
            self.section = self.emitter.table_section(unit.id);
        }
        let mut tables = std::mem::take(&mut self.tables);
        tables.sort_by_key(|table| std::cmp::Reverse(table.1.size()));
        self.push(Item::align(tables[0].1.size()));
        let mut bytes = 0;
        for (table, entry, origin, targets) in tables {
            self.push(Item::Label(table));
            bytes += entry.size() * targets.len() as u32;
            for &target in targets {
                let label = self.label(target);
                self.push(if entry == TableEntry::Absolute {
                    Item::address(label, 0)
                } else {
                    Item::difference(entry.size() as u8, label, origin)
                });
            }
        }
        if unit.confined {
            self.push(Item::zeros(bytes.next_multiple_of(Inst::RET.size(unit.isa)) - bytes));
        }
    }
}

/// A symbol's name as assembly text.
fn quoted(name: &[u8]) -> Vec<u8> {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    if name.iter().all(is_plain) && !name.first().is_some_and(u8::is_ascii_digit) {
        return name.into();
    }
    let escape = |byte: &u8| if b"\"\\\n".contains(byte) { format!("\\{byte:03o}").into_bytes() } else { vec![*byte] };
    [b'"'].into_iter().chain(name.iter().flat_map(escape)).chain([b'"']).collect()
}
