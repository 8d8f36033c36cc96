//! Operands, and the lists that lead from a value back to them. Constants have no such lists.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, entity_impl};

use super::Function;
use crate::{Block, Inst, Op, Value, ValueKind};

/// A place in the function's operand pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(u32);
entity_impl!(Slot, "slot");

#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    user: Inst,
    previous: PackedOption<Slot>,
    next: PackedOption<Slot>,
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub inst: Inst,
    pub index: usize,
}

impl Function {
    /// An instruction's operands, laid out as [`Op`] describes.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        let data = &self.insts[inst];
        &self.operands[data.start as usize..][..data.len as usize]
    }

    /// One operand.
    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        self.operands(inst)[index]
    }

    /// Replaces one operand.
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: impl Into<Value>) {
        let value = value.into();
        if self.operand(inst, index) != value {
            let slot = Slot::new(self.insts[inst].start as usize + index);
            self.unlink(slot);
            self.link(slot, value);
        }
    }

    /// Replaces all operands.
    pub fn set_operands(&mut self, inst: Inst, values: &[Value]) {
        let capacity = self.capacity(inst);
        self.truncate_operands(inst, 0);
        if values.len() > capacity {
            self.insts[inst].start = self.allocate(inst, values.len());
            self.insts[inst].capacity_log2 = None;
        }
        self.insts[inst].len = values.len() as u32;
        for (slot, &value) in (self.insts[inst].start..).zip(values) {
            self.link(Slot(slot), value);
        }
    }

    /// Appends an operand.
    pub fn push_operand(&mut self, inst: Inst, value: impl Into<Value>) {
        let (start, len) = (self.insts[inst].start, self.insts[inst].len);
        if len as usize == self.capacity(inst) {
            let capacity = (len + 1).next_power_of_two().max(4);
            let new_start = self.allocate(inst, capacity as usize);
            for index in 0..len {
                self.unlink(Slot(start + index));
                self.link(Slot(new_start + index), self.operands[(start + index) as usize]);
            }
            self.insts[inst].start = new_start;
            self.insts[inst].capacity_log2 = Some(capacity.ilog2() as u8);
        }
        self.insts[inst].len += 1;
        self.link(Slot(self.insts[inst].start + len), value.into());
    }

    /// Drops the operands from `len` on.
    pub fn truncate_operands(&mut self, inst: Inst, len: usize) {
        let data = self.insts[inst];
        for index in len as u32..data.len {
            self.unlink(Slot(data.start + index));
        }
        self.insts[inst].len = data.len.min(len as u32);
    }

    /// Removes the two operands at `index`, a phi's entry or a switch's case, by moving the last pair there.
    pub fn swap_remove_pair(&mut self, inst: Inst, index: usize) {
        let last = self.operands(inst).len() - 2;
        self.set_operand(inst, index, self.operand(inst, last));
        self.set_operand(inst, index + 1, self.operand(inst, last + 1));
        self.truncate_operands(inst, last);
    }

    /// The operands that hold a value, newest first. For a block these are the edges into it; a constant has none.
    #[inline]
    pub fn uses(&self, value: impl Into<Value>) -> impl Iterator<Item = Use> + Clone {
        self.chain(match value.into().kind() {
            ValueKind::Inst(inst) => self.insts[inst].first_use,
            ValueKind::Arg(index) => self.args[index].first_use,
            ValueKind::Block(block) => self.blocks[block].first_edge,
            ValueKind::Const(_) => None.into(),
        })
    }

    /// The operands of phis that name `block` as a predecessor. The incoming value is the operand before each.
    pub fn phi_entries_from(&self, block: Block) -> impl Iterator<Item = Use> + Clone {
        self.chain(self.blocks[block].first_phi_entry)
    }

    /// The instruction of each use; one with several uses comes several times.
    #[inline]
    pub fn users(&self, value: impl Into<Value>) -> impl Iterator<Item = Inst> + Clone {
        self.uses(value).map(|found| found.inst)
    }

    /// Whether no operand holds the value.
    #[inline]
    pub fn is_unused(&self, value: impl Into<Value>) -> bool {
        self.uses(value).next().is_none()
    }

    /// The value's use, if it has exactly one.
    #[inline]
    pub fn single_use(&self, value: impl Into<Value>) -> Option<Use> {
        let mut uses = self.uses(value);
        uses.next().filter(|_| uses.next().is_none())
    }

    /// Whether exactly one operand holds the value.
    #[inline]
    pub fn has_one_use(&self, value: impl Into<Value>) -> bool {
        self.single_use(value).is_some()
    }

    /// Where the value of a use must be available: its block, or for a phi the predecessor.
    pub fn use_block(&self, found: Use) -> Block {
        match self.op(found.inst) {
            Op::Phi => self.operand(found.inst, found.index + 1).block(),
            _ => self.block_of(found.inst),
        }
    }

    /// Makes every use of `old` a use of `new`. For a block this redirects the edges into it, and leaves phis alone.
    pub fn replace_all_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        if old == new {
            return;
        }
        loop {
            let Some(found) = self.uses(old).next() else { break };
            self.set_operand(found.inst, found.index, new);
        }
        self.debug.forward(old, new);
    }

    #[inline]
    fn chain(&self, first: PackedOption<Slot>) -> impl Iterator<Item = Use> + Clone {
        std::iter::successors(first.expand(), |slot| self.links[slot.index()].next.expand()).map(|slot| {
            let inst = self.links[slot.index()].user;
            Use { inst, index: (slot.0 - self.insts[inst].start) as usize }
        })
    }

    fn capacity(&self, inst: Inst) -> usize {
        self.insts[inst].capacity_log2.map_or(self.insts[inst].len as usize, |log2| 1 << log2)
    }

    fn allocate(&mut self, user: Inst, count: usize) -> u32 {
        let start = self.operands.len();
        self.operands.resize(start + count, user.into());
        self.links.resize(start + count, Link { user, previous: None.into(), next: None.into() });
        start as u32
    }

    /// The head of the list that `slot` belongs in. Everything that changes an operand comes through here.
    #[inline]
    fn head_for_edit(&mut self, slot: Slot) -> Option<&mut PackedOption<Slot>> {
        self.revision += 1;
        Some(match self.operands[slot.index()].kind() {
            ValueKind::Inst(inst) => &mut self.insts[inst].first_use,
            ValueKind::Arg(index) => &mut self.args[index].first_use,
            ValueKind::Block(block) if self.op(self.links[slot.index()].user) == Op::Phi => {
                &mut self.blocks[block].first_phi_entry
            }
            ValueKind::Block(block) => {
                self.dominators.take();
                &mut self.blocks[block].first_edge
            }
            ValueKind::Const(_) => return None,
        })
    }

    #[inline]
    fn link(&mut self, slot: Slot, value: Value) {
        self.operands[slot.index()] = value;
        let Some(head) = self.head_for_edit(slot) else { return };
        let next = std::mem::replace(head, slot.into());
        let link = &mut self.links[slot.index()];
        (link.previous, link.next) = (None.into(), next);
        if let Some(next) = next.expand() {
            self.links[next.index()].previous = slot.into();
        }
    }

    #[inline]
    fn unlink(&mut self, slot: Slot) {
        let Link { previous, next, .. } = self.links[slot.index()];
        let Some(head) = self.head_for_edit(slot) else { return };
        match previous.expand() {
            Some(previous) => self.links[previous.index()].next = next,
            None => *head = next,
        }
        if let Some(next) = next.expand() {
            self.links[next.index()].previous = previous;
        }
    }
}
