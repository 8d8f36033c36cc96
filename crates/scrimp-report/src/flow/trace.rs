//! Follows every path through one function.
//!
//! A function is all that runs on its behalf, wherever that lies: a shared prologue called through `t0`, an outlined
//! routine, the tail of another function, or a jump that relays a call. Those are walked as part of it, once for each
//! place that calls them. Only a call or jump to the start of another function leaves it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use scrimp_mc::{Format, Inst, Opcode, Reg};

use super::values::{Registers, Value};
use super::{Doubt, Relation};
use crate::{Image, names};

/// Routines call routines, and relays lead to relays, far less deeply than this.
const MAX_NESTING: usize = 12;
/// Code of other pieces that one function may borrow, in instructions. Only a damaged image comes near it.
const MAX_BORROWED: usize = 1 << 20;

/// What one function does.
#[derive(Default)]
pub struct Trace {
    /// The most stack that it takes itself.
    pub depth: u32,
    /// The functions that it calls or jumps to, with the most stack that it holds meanwhile.
    pub calls: BTreeMap<u32, u32>,
    pub uses: BTreeSet<Use>,
    pub doubts: BTreeSet<Doubt>,
    /// Whether it ends in `mret` or `sret`.
    pub is_handler: bool,
}

/// An instruction's reference to an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub at: u32,
    pub target: u32,
    pub relation: Relation,
    /// Whether it is made of absolute numbers, which may only look like an address.
    pub is_absolute: bool,
}

/// An instruction, with the index of the list of routine calls that are under way.
type Place = (u32, usize);

struct Walk<'a> {
    image: &'a Image<'a>,
    start: u32,
    trace: Trace,
    /// Lists of link registers with their return addresses.
    contexts: IndexSet<Vec<(Reg, u32)>>,
    seen: FxHashMap<Place, Registers>,
    pending: Vec<Place>,
    /// Ways that may not exist, such as on from a call that may never return. They wait until all others are done.
    doubtful: Vec<(Place, Registers)>,
    /// The registers at a jump within the function whose targets are not known.
    lost_jump: Option<Registers>,
}

impl Trace {
    pub fn new(image: &Image, start: u32) -> Trace {
        let mut walk = Walk {
            image,
            start,
            trace: Trace::default(),
            contexts: IndexSet::from([Vec::new()]),
            seen: FxHashMap::default(),
            pending: Vec::new(),
            doubtful: Vec::new(),
            lost_jump: None,
        };
        walk.reach((start, 0), Registers::on_entry(image.global_pointer));
        walk.finish();
        // Such a jump may lead to any instruction that nothing else does.
        if let Some((registers, piece)) = walk.lost_jump.zip(image.piece_at(start)) {
            for (address, _, inst) in image.instructions(piece) {
                let is_relay = |inst: Inst| {
                    inst.op == Opcode::Jal
                        && inst.rd == Reg::ZERO
                        && registers.depth() > 0
                        && walk.starts_function(address.wrapping_add_signed(inst.imm))
                };
                if inst.is_some_and(|inst| !is_relay(inst)) && !walk.seen.contains_key(&(address, 0)) {
                    walk.reach((address, 0), registers);
                    walk.finish();
                }
            }
        }
        walk.trace
    }
}

impl Walk<'_> {
    fn finish(&mut self) {
        let own = self.image.piece_at(self.start).map_or(0, |piece| self.image.pieces[piece].range.len());
        loop {
            if self.seen.len() > own + MAX_BORROWED {
                self.trace.doubts.insert(Doubt::UnknownCode);
                return;
            } else if let Some(place) = self.pending.pop() {
                self.step(place);
            } else if let Some((place, registers)) = self.doubtful.pop() {
                if self.seen.get(&place).is_none_or(|seen| seen.get(Reg::SP) == registers.get(Reg::SP)) {
                    self.reach(place, registers);
                }
            } else {
                return;
            }
        }
    }

    fn reach(&mut self, place: Place, registers: Registers) {
        self.trace.depth = self.trace.depth.max(registers.depth());
        let Some(seen) = self.seen.get_mut(&place) else {
            self.seen.insert(place, registers);
            return self.pending.push(place);
        };
        let is_deeper = registers.depth() > seen.depth();
        if seen.meet(&registers) {
            self.pending.push(place);
        }
        if is_deeper {
            self.trace.doubts.insert(Doubt::VariableFrame);
        }
    }

    fn step(&mut self, place @ (address, context): Place) {
        let (mut registers, bytes) = (self.seen[&place], self.image.bytes_at(address));
        let Some((inst, size)) = self.image.decode(bytes) else {
            // Zeros are the compressed trap. Anything else is taken for a vendor's instruction that leaves `sp` alone.
            match bytes {
                [0, 0, ..] => {}
                [first, _, ..] => self.go_on(place, scrimp_mc::encoded_size(u32::from(*first)), registers),
                _ => drop(self.trace.doubts.insert(Doubt::UnknownCode)),
            }
            return;
        };
        let next = address.wrapping_add(size);
        match inst.op {
            Opcode::Mret | Opcode::Sret => self.trace.is_handler = true,
            Opcode::Unimp | Opcode::Dret | Opcode::CmPopret | Opcode::CmPopretz => {}
            Opcode::Ecall | Opcode::Ebreak => self.resume(address, (next, context), registers),
            Opcode::Jal => self.transfer(place, inst.rd, address.wrapping_add_signed(inst.imm), next, registers),
            Opcode::Jalr => self.through_register(place, inst, next, registers),
            _ if inst.op.format() == Format::Branch => {
                self.jump(place, address.wrapping_add_signed(inst.imm), registers);
                self.go_on(place, size, registers);
            }
            _ => {
                self.note_operand(address, inst, &registers);
                match registers.result(inst, address) {
                    Some((Reg::SP, value)) => self.move_stack(&mut registers, value, next),
                    // Start-up code is only setting what the symbol table has told already.
                    Some((Reg::GP, _)) | None => {}
                    Some((reg, value)) => registers.set(reg, value),
                }
                self.go_on(place, size, registers);
            }
        }
    }

    fn move_stack(&mut self, registers: &mut Registers, value: Value, next: u32) {
        let is_completed = |(inst, _): (Inst, u32)| (inst.op, inst.rd, inst.rs1) == (Opcode::Addi, Reg::SP, Reg::SP);
        match value {
            Value::Stack(_) => registers.set(Reg::SP, value),
            Value::Upper(..) if self.image.decode(self.image.bytes_at(next)).is_some_and(is_completed) => {
                registers.set(Reg::SP, value);
            }
            // With nothing on the old stack, this is start-up code or a handler choosing its own.
            _ if registers.depth() == 0 => registers.set(Reg::SP, Value::Stack(0)),
            _ => drop(self.trace.doubts.insert(Doubt::VariableFrame)),
        }
    }

    fn note_operand(&mut self, at: u32, inst: Inst, registers: &Registers) {
        let is_access =
            matches!(inst.op.format(), Format::Load | Format::Store | Format::FloatLoad | Format::FloatStore);
        let (base, relation, is_absolute) = match registers.get(inst.rs1) {
            // A linker leaves out an addition of zero.
            _ if inst.op == Opcode::Lui => ((inst.imm as u32) << 12, Relation::MayUse, true),
            _ if !is_access && inst.op != Opcode::Addi || [Reg::SP, Reg::GP].contains(&inst.rd) => return,
            Value::Upper(base, is_relative) => (base.wrapping_add_signed(inst.imm), Relation::Uses, !is_relative),
            // An index was added between the two halves of an address.
            Value::Within(base) if base != 0 && base % 0x1000 == 0 => {
                (base.wrapping_add_signed(inst.imm), Relation::Uses, true)
            }
            Value::Constant(base) | Value::Within(base) => (base.wrapping_add_signed(inst.imm), Relation::MayUse, true),
            _ => return,
        };
        self.trace.uses.insert(Use { at, target: base, relation, is_absolute });
    }

    fn through_register(&mut self, place @ (address, context): Place, inst: Inst, next: u32, registers: Registers) {
        let value = registers.get(inst.rs1);
        if inst.rd == Reg::ZERO && self.leave_routine(context, inst.rs1, registers) {
            return;
        }
        match value {
            Value::Upper(base, _) => self.transfer(place, inst.rd, base.wrapping_add_signed(inst.imm), next, registers),
            Value::Constant(target) if inst.imm == 0 && self.starts_function(target) => {
                self.transfer(place, inst.rd, target, next, registers);
            }
            _ if inst.rd != Reg::ZERO => {
                self.trace.doubts.insert(Doubt::IndirectCall);
                self.return_to(address, (next, context), registers);
            }
            _ if inst.rs1 == Reg::RA || value == Value::Return => {}
            Value::Entry(table) | Value::Within(table) if self.is_switch(value, table) => self.switch(table, registers),
            // A tail call comes after the epilogue, unless a routine makes it for its caller.
            _ if registers.depth() > 0 && context == 0 => self.lost_jump = Some(registers),
            _ => {
                self.trace.doubts.insert(Doubt::IndirectCall);
                self.leave_routine(context, Reg::RA, registers);
            }
        }
    }

    /// Whether a table holds places within a function, as opposed to functions or to whatever is stored in it later.
    fn is_switch(&self, value: Value, table: u32) -> bool {
        let Some(piece) = self.image.piece_at(table) else { return false };
        let is_label = |word: u32| self.image.piece_at(word) == self.image.piece_at(self.start) && word != self.start;
        let is_anonymous = |piece: &crate::Piece| !piece.has_symbol || piece.name.starts_with(".LJTI");
        match self.image.word_at(table) {
            _ if value == Value::Within(table) => self.image.is_code(piece),
            Some(first) if is_label(first) => true,
            Some(first) if first == 0 || self.starts_function(first) || first == self.start => false,
            _ => {
                self.image.is_code(piece)
                    || is_anonymous(&self.image.pieces[piece]) && !self.image.section_of(piece).takes_ram()
            }
        }
    }

    fn switch(&mut self, table: u32, registers: Registers) {
        let home = self.image.piece_at(self.start);
        let words = self.image.bytes_at(table).as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        let targets = words.take_while(|&word| self.image.piece_at(word) == home && word != self.start);
        // The table's end is not marked, so the last of these may belong to another switch.
        self.doubtful.extend(targets.map(|target| ((target, 0), registers)));
        self.lost_jump = Some(registers);
    }

    /// A jump, or a call that leaves `next` in `link`.
    fn transfer(
        &mut self,
        place @ (address, context): Place,
        link: Reg,
        target: u32,
        next: u32,
        mut registers: Registers,
    ) {
        if link == Reg::ZERO {
            return self.jump(place, target, registers);
        }
        let target = self.past_relays(target);
        if link == Reg::RA && !self.is_shared(target) {
            self.call(address, target, &registers);
            return self.return_to(address, (next, context), registers);
        }
        let nested = [&self.contexts[context][..], &[(link, next)]].concat();
        if nested.len() > MAX_NESTING {
            self.trace.doubts.insert(Doubt::UnknownCode);
            return;
        }
        self.trace.uses.insert(Use { at: address, target, relation: Relation::Calls, is_absolute: false });
        registers.set(link, Value::Unknown);
        let nested = self.contexts.insert_full(nested).0;
        self.reach((target, nested), registers);
    }

    fn jump(&mut self, (address, context): Place, target: u32, mut registers: Registers) {
        if self.starts_function(target) || (target == self.start && context != 0) {
            self.call(address, target, &registers);
            registers.after_call();
            self.leave_routine(context, Reg::RA, registers);
        } else {
            if self.is_shared(target) {
                self.trace.uses.insert(Use { at: address, target, relation: Relation::Calls, is_absolute: false });
            }
            self.reach((target, context), registers);
        }
    }

    /// Runs on to the next instruction, which may be the first of another function.
    fn go_on(&mut self, place: Place, size: u32, registers: Registers) {
        let next = place.0.wrapping_add(size);
        if self.starts_function(next) {
            self.jump(place, next, registers)
        } else {
            self.reach((next, place.1), registers)
        }
    }

    fn call(&mut self, at: u32, target: u32, registers: &Registers) {
        self.trace.uses.insert(Use { at, target, relation: Relation::Calls, is_absolute: false });
        // A call to a weak function that is missing leads nowhere, or to itself.
        if target != at && (target != 0 || self.image.piece_at(0).is_some()) {
            let depth = self.trace.calls.entry(target).or_default();
            *depth = registers.depth().max(*depth);
        }
    }

    /// Returns from the innermost routine, if it was called through `link`.
    fn leave_routine(&mut self, context: usize, link: Reg, registers: Registers) -> bool {
        let Some((&(_, back), outer)) = self.contexts[context].split_last().filter(|(last, _)| last.0 == link) else {
            return false;
        };
        let place = (back, self.contexts.get_index_of(outer).expect("the call was made from there"));
        // A routine that is called through `ra` may end in a call that never returns.
        if link == Reg::RA {
            self.resume(back.wrapping_sub(1), place, registers)
        } else {
            self.reach(place, registers)
        }
        true
    }

    fn return_to(&mut self, call: u32, place: Place, mut registers: Registers) {
        registers.after_call();
        self.resume(call, place, registers);
    }

    /// Goes on after something that may never come back, and surely does not if it ends its piece.
    fn resume(&mut self, from: u32, place: Place, registers: Registers) {
        if self.image.piece_at(from) == self.image.piece_at(place.0) {
            self.doubtful.push((place, registers));
        }
    }

    fn past_relays(&self, mut target: u32) -> u32 {
        for _ in 0..MAX_NESTING {
            let is_named = self.image.piece_at(target).is_some_and(|piece| {
                self.image.pieces[piece].range.start == target && self.image.pieces[piece].has_symbol
            });
            match self.image.decode(self.image.bytes_at(target)) {
                Some((Inst { op: Opcode::Jal, rd: Reg::ZERO, imm, .. }, _)) if !is_named => {
                    target = target.wrapping_add_signed(imm)
                }
                _ => break,
            }
        }
        target
    }

    fn is_shared(&self, address: u32) -> bool {
        self.image.piece_at(address).is_some_and(|piece| names::is_shared_code(&self.image.pieces[piece].name))
    }

    /// Whether another function than this one starts at an address.
    fn starts_function(&self, address: u32) -> bool {
        let starts = |index: usize| {
            let piece = &self.image.pieces[index];
            piece.range.start == address
                && piece.has_symbol
                && self.image.is_code(index)
                && !names::is_shared_code(&piece.name)
        };
        address != self.start && self.image.piece_at(address).is_some_and(starts)
    }
}
