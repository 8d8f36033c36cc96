//! Functions and their jump tables.

use cranelift_entity::SecondaryMap;
use scrimp_mc::{
    Inst, Isa, Item, Modifier, Opcode, Reach, Reg, SectionId, SymbolId, SymbolKind, SymbolSize, load_constant,
};

use super::{Emitter, assembly_error};
use crate::code::{Block, Callee, Exit, Instr, Op, TableEntry};
use crate::error::Result;
use crate::image::Piece;
use crate::program::Sym;
use crate::ssa::{TlsAccess, fits_immediate};

/// Writes one piece.
struct Writer<'a, 'b> {
    emitter: &'a mut Emitter<'b>,
    piece: &'a Piece<'a>,
    section: SectionId,
    /// The label of block 0; those of the others follow.
    labels: SymbolId,
    /// The tables to write after the code: a label, the entries' form, what they count from, and the targets.
    tables: Vec<(SymbolId, TableEntry, SymbolId, &'a [Block])>,
}

impl Emitter<'_> {
    fn section_of(&mut self, piece: &Piece) -> SectionId {
        if let Sym::Global(id) = piece.sym { self.function_section(id) } else { self.shared_text() }
    }

    /// `following` is the piece that is emitted next.
    pub(super) fn piece(&mut self, piece: &Piece, following: Option<&Piece>) -> Result<()> {
        let (code, section, symbol) =
            (&piece.code, self.section_of(piece), self.define(piece.sym, SymbolKind::Function)?);
        self.out.push(section, Item::Options(piece.unit.isa));
        let least = Inst::RET.size(piece.unit.isa);
        let wanted = if let Sym::Global(id) = piece.sym { self.module[id].align } else { None }
            .map_or(least, |align| align.bytes() as u32);
        if wanted.max(least) > Inst::RET.size(self.target.isa) {
            self.out.push(section, Item::align(wanted.max(least)));
        }
        self.out.push(section, Item::Label(symbol));
        let (labels, items_before) =
            (self.out.new_labels(code.blocks.len() as u32), self.out.section(section).items().len());
        let falls_into = following
            .map(|next| next.sym)
            .filter(|next| matches!(next, Sym::Routine(_)) && section == self.shared_text());
        let mut writer = Writer { emitter: self, piece, section, labels, tables: Vec::new() };
        let mut is_target = SecondaryMap::<Block, bool>::new();
        code.order
            .iter()
            .flat_map(|&block| code.blocks[block].exit.targets())
            .for_each(|&target| is_target[target] = true);
        let needs_offsets = |position: usize| match &code.blocks[code.order[position]].exit {
            Exit::Branch { targets, .. } => code.order.get(position + 1).is_none_or(|next| !targets.contains(next)),
            exit => matches!(exit, Exit::Table { .. }),
        };
        let offsets = if (0..code.order.len()).any(needs_offsets) {
            code.offsets(&piece.unit, true).0
        } else {
            SecondaryMap::new()
        };
        for (position, &block) in code.order.iter().enumerate() {
            let (data, next) = (&code.blocks[block], code.order.get(position + 1).copied());
            if is_target[block] {
                writer.push(Item::Label(writer.label(block)));
            }
            if let Some(label) = data.label {
                let label = writer.emitter.symbol(Sym::Label(piece.unit.id, label));
                writer.push(Item::Label(label));
            }
            data.instrs.iter().try_for_each(|instr| writer.instr(instr))?;
            if !matches!(data.exit, Exit::TailCall { callee: Callee::Direct(sym), .. } if next.is_none() && Some(sym) == falls_into)
            {
                writer.exit(block, next, &offsets);
            }
        }
        // Functions have distinct addresses, even those that are never run.
        if code.order.iter().all(|&block| code.blocks[block].instrs.is_empty() && code.blocks[block].exit == Exit::Stop)
        {
            debug_assert_eq!(writer.emitter.out.section(section).items().len(), items_before);
            writer.push(Inst::new(Opcode::Unimp));
        }
        let end = writer.emitter.out.label_here(section);
        writer.emitter.out.symbol_mut(symbol).size = SymbolSize::Until(end);
        writer.write_tables();
        Ok(())
    }
}

impl Writer<'_, '_> {
    fn push(&mut self, item: impl Into<Item>) {
        self.emitter.out.push(self.section, item);
    }

    fn label(&self, block: Block) -> SymbolId {
        self.labels.nth(block.as_u32())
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

    fn instr(&mut self, instr: &Instr) -> Result<()> {
        let unit = &self.piece.unit;
        match instr.op {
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
                let text = self.piece.code.asms[index as usize].template.render(unique, |sym| {
                    let symbol = self.emitter.symbol(sym);
                    quoted(self.emitter.out.name(symbol).unwrap_or_default())
                });
                let assembled = self.emitter.out.assemble(&text, self.section, unit.isa);
                assembled.map_err(|error| unit.locate(assembly_error(&error, &text), instr.location))?;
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

    fn jump(&mut self, target: Block, next: Option<Block>) {
        if Some(target) != next {
            self.push(Item::Jump {
                link: Reg::ZERO,
                target: self.label(target),
                scratch: self.piece.code.scratch,
                reach: Reach::Section,
            });
        }
    }

    fn exit(&mut self, block: Block, next: Option<Block>, offsets: &SecondaryMap<Block, (u32, u32)>) {
        let code = &self.piece.code;
        let jump_to = |reg| Inst::i(Opcode::Jalr, Reg::ZERO, reg, 0);
        match code.blocks[block].exit {
            Exit::Jump(target) => self.jump(target, next),
            Exit::Branch { mut op, rs1, rs2, mut targets } => {
                // A jump reaches further than a branch.
                let distance = |target: Block| {
                    if Some(target) == next { u32::MAX } else { offsets[target].0.abs_diff(offsets[block].1) }
                };
                if distance(targets[0]) > distance(targets[1]) {
                    (op, targets) = (op.inverted_branch().expect("it is a branch"), [targets[1], targets[0]]);
                }
                self.push(Item::Branch {
                    op,
                    rs1,
                    rs2,
                    target: self.label(targets[0]),
                    scratch: code.scratch,
                    reach: Reach::Section,
                });
                self.jump(targets[1], next);
            }
            Exit::Table { index, temps, ref targets } => {
                let entry = code.table_entry(&self.piece.unit, block, offsets);
                let (table, origin) = self.dispatch(entry, index, temps);
                self.tables.push((table, entry, origin, targets));
            }
            Exit::Indirect { address: reg, .. } | Exit::TailCall { callee: Callee::Indirect(reg), .. } => {
                self.push(jump_to(reg))
            }
            Exit::TailCall { callee: Callee::Direct(sym), reads, .. } => {
                let target = self.emitter.symbol(sym);
                self.push(if reads.contains(Reg::T1) {
                    Item::jump(target)
                } else {
                    Item::tail(target, Reg::T1, self.reach(sym))
                });
            }
            Exit::Leave { inst, .. } => self.push(inst),
            Exit::Return { .. } => unreachable!("frames have been expanded"),
            Exit::Stop => {}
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
