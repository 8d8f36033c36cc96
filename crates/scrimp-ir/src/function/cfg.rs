//! Edges between blocks, and the phis that go with them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Function, Position, Use};
use crate::{Block, DomTree, Inst, Op, Type, Value};

impl Function {
    /// The target of each edge out of a block, so that one may come twice.
    #[inline]
    pub fn succs(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        let terminator = self.last_inst(block).filter(|&last| self.op(last).is_terminator());
        terminator.map_or(&[][..], |inst| self.operands(inst)).iter().filter_map(|operand| operand.as_block())
    }

    /// The origin of each edge into a block, so that one may come twice.
    #[inline]
    pub fn preds(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.users(block).filter(|&user| self.has_inst(user)).map(|user| self.block_of(user))
    }

    /// The origin of the only edge into a block.
    pub fn single_pred(&self, block: Block) -> Option<Block> {
        let mut preds = self.preds(block);
        preds.next().filter(|_| preds.next().is_none())
    }

    /// The dominator tree. It is kept until an edit changes an edge, so it is never stale when asked for.
    pub fn dominators(&self) -> Arc<DomTree> {
        let compute = || DomTree::new(self.entry(), self.block_capacity(), |block| self.succs(block));
        self.dominators.get_or_init(|| Arc::new(compute())).clone()
    }

    /// The entries of a phi.
    #[inline]
    pub fn incoming(&self, phi: Inst) -> impl ExactSizeIterator<Item = (Value, Block)> + Clone {
        self.operands(phi).as_chunks().0.iter().map(|&[value, block]| (value, block.block()))
    }

    /// The value that a phi takes when control comes from `pred`.
    pub fn incoming_from(&self, phi: Inst, pred: Block) -> Option<Value> {
        self.phi_entry(phi, pred).map(|index| self.operand(phi, index - 1))
    }

    /// Adds an entry to a phi.
    pub fn add_incoming(&mut self, phi: Inst, value: impl Into<Value>, pred: Block) {
        self.push_operand(phi, value);
        self.push_operand(phi, pred);
    }

    /// The cases of a switch, without its default.
    pub fn cases(&self, switch: Inst) -> impl ExactSizeIterator<Item = (Value, Block)> + Clone {
        self.operands(switch)[2..].as_chunks().0.iter().map(|&[value, block]| (value, block.block()))
    }

    /// The operand of `phi` that names `pred`.
    fn phi_entry(&self, phi: Inst, pred: Block) -> Option<usize> {
        // Either list can be long, so walk both and stop when the shorter has the answer.
        self.incoming(phi).zip(self.phi_entries_from(pred)).enumerate().find_map(|(entry, ((_, block), mention))| {
            if block == pred { Some(2 * entry + 1) } else { (mention.inst == phi).then_some(mention.index) }
        })
    }

    /// Drops from the phis of `block` the entry for one edge from `pred`.
    pub fn remove_phi_entries(&mut self, block: Block, pred: Block) {
        for phi in self.phis(block).collect::<SmallVec<[Inst; 8]>>() {
            if let Some(index) = self.phi_entry(phi, pred) {
                self.swap_remove_pair(phi, index - 1);
            }
        }
    }

    /// Makes the phis of `block` say that one edge from `old` now comes from `new`.
    pub fn rename_phi_entries(&mut self, block: Block, old: Block, new: Block) {
        for phi in self.phis(block).collect::<SmallVec<[Inst; 8]>>() {
            if let Some(index) = self.phi_entry(phi, old) {
                self.set_operand(phi, index, new);
            }
        }
    }

    /// Makes every phi that names `old` as a predecessor name `new`.
    pub fn rename_pred(&mut self, old: Block, new: Block) {
        for mention in self.phi_entries_from(old).collect::<SmallVec<[Use; 8]>>() {
            self.set_operand(mention.inst, mention.index, new);
        }
    }

    /// Moves `first` and all after it to a new block, which is returned, and ends the old one with a jump there.
    pub fn split_block(&mut self, first: Inst) -> Block {
        let head = self.block_of(first);
        let tail = self.add_block_after(head);
        self.move_tail(first, tail);
        self.rename_pred(head, tail);
        self.append_jump(head, tail, first);
        tail
    }

    /// Puts a new block on an edge, given as an operand of a terminator.
    pub fn split_edge(&mut self, edge: Use) -> Block {
        let (from, to) = (self.block_of(edge.inst), self.operand(edge.inst, edge.index).block());
        let middle = self.add_block_after(from);
        self.set_operand(edge.inst, edge.index, middle);
        self.rename_phi_entries(to, from, middle);
        self.append_jump(middle, to, edge.inst);
        middle
    }

    fn append_jump(&mut self, block: Block, target: Block, located_like: Inst) {
        let jump = self.create_inst(Op::Br, Type::VOID, &[target.into()]);
        self.set_location(jump, self.location(located_like));
        self.place(jump, Position::End(block));
    }

    /// Deletes a block with its instructions, and its entries in other blocks' phis.
    /// Only blocks that are deleted too may still jump to it.
    pub fn erase_block(&mut self, block: Block) {
        loop {
            let Some(mention) = self.phi_entries_from(block).next() else { break };
            self.swap_remove_pair(mention.inst, mention.index - 1);
        }
        while let Some(inst) = self.last_inst(block) {
            self.erase(inst);
        }
        self.detach_block(block);
    }

    /// Deletes the blocks that the entry does not lead to. One whose address is taken stays, as `unreachable`.
    pub fn remove_unreachable_blocks(&mut self) {
        let mut reached = vec![false; self.block_capacity()];
        let mut pending = vec![self.entry()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reached[block.as_u32() as usize], true) {
                pending.extend(self.succs(block));
            }
        }
        for block in self.blocks().filter(|block| !reached[block.as_u32() as usize]).collect::<Vec<_>>() {
            if !self.is_address_taken(block) {
                self.erase_block(block);
            } else if self.first_inst(block).map(|first| self.op(first)) != Some(Op::Unreachable) {
                self.erase_block(block);
                self.append_block(block);
                let end = self.create_inst(Op::Unreachable, Type::VOID, &[]);
                self.place(end, Position::End(block));
            }
        }
    }
}
