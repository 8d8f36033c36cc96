//! The order of blocks and of the instructions in them.

use std::iter::successors;

use cranelift_entity::PrimaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::{BlockData, Function};
use crate::{Block, Inst, Op};

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Inst),
    After(Inst),
    /// Before everything in the block, phis included.
    Start(Block),
    /// After everything in the block, its terminator included.
    End(Block),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    insts: PrimaryMap<Inst, InstNode>,
    blocks: PrimaryMap<Block, BlockNode>,
    first: PackedOption<Block>,
    last: PackedOption<Block>,
    inst_count: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct InstNode {
    block: PackedOption<Block>,
    previous: PackedOption<Inst>,
    next: PackedOption<Inst>,
    /// Grows along the block, with gaps so that insertions seldom renumber.
    rank: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockNode {
    previous: PackedOption<Block>,
    next: PackedOption<Block>,
    first: PackedOption<Inst>,
    last: PackedOption<Inst>,
}

const APPEND_GAP: u64 = 1 << 32;
const INSERT_GAP: u64 = 1 << 14;

impl Order {
    pub fn reserve(&mut self, insts: usize, blocks: usize) {
        self.insts.reserve(insts);
        self.blocks.reserve(blocks);
    }

    pub fn add_inst(&mut self) {
        self.insts.push(InstNode::default());
    }

    fn assign_rank(&mut self, inst: Inst) {
        let node = self.insts[inst];
        let low = node.previous.expand().map_or(0, |previous| self.insts[previous].rank);
        let Some(next) = node.next.expand() else {
            self.insts[inst].rank = low + APPEND_GAP;
            return;
        };
        let high = self.insts[next].rank;
        let step = ((high - low) / 2).min(INSERT_GAP);
        if step > 0 {
            self.insts[inst].rank = if node.previous.is_none() { high - step } else { low + step };
            return;
        }
        let (mut rank, mut current) = (low, Some(inst));
        while let Some(crowded) = current.filter(|&other| other == inst || self.insts[other].rank <= rank) {
            rank += INSERT_GAP;
            self.insts[crowded].rank = rank;
            current = self.insts[crowded].next.expand();
        }
    }
}

impl Function {
    /// The block where execution starts.
    #[inline]
    pub fn entry(&self) -> Block {
        self.order.first.expect("a body has a block")
    }

    /// The blocks, in order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        successors(self.order.first.expand(), |&block| self.next_block(block))
    }

    /// The block that is laid out after `block`.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.order.blocks[block].next.expand()
    }

    /// Whether the block is in the function: placed, and not erased.
    pub fn has_block(&self, block: Block) -> bool {
        self.order.blocks[block].previous.is_some() || self.order.first.expand() == Some(block)
    }

    /// Makes a block that has no place in the order yet.
    pub fn create_block(&mut self) -> Block {
        self.order.blocks.push(BlockNode::default());
        self.blocks.push(BlockData::default())
    }

    /// Makes a block at the end of the function.
    pub fn add_block(&mut self) -> Block {
        let block = self.create_block();
        self.append_block(block);
        block
    }

    /// Makes a block right after another.
    pub fn add_block_after(&mut self, previous: Block) -> Block {
        let block = self.create_block();
        self.place_block(block, Some(previous));
        block
    }

    /// Places or moves a block at the end of the function.
    pub fn append_block(&mut self, block: Block) {
        self.detach_block(block);
        self.place_block(block, self.order.last.expand());
    }

    /// Places or moves a block after another, or first, which makes it the entry.
    pub fn place_block(&mut self, block: Block, previous: Option<Block>) {
        self.detach_block(block);
        let order = &mut self.order;
        let before = previous.map_or(&mut order.first, |previous| &mut order.blocks[previous].next);
        let next = std::mem::replace(before, block.into());
        *next.expand().map_or(&mut order.last, |next| &mut order.blocks[next].previous) = block.into();
        (order.blocks[block].previous, order.blocks[block].next) = (previous.into(), next);
    }

    pub(super) fn detach_block(&mut self, block: Block) {
        self.revision += 1;
        self.dominators.take();
        if self.has_block(block) {
            let order = &mut self.order;
            let (previous, next) = (order.blocks[block].previous.take(), order.blocks[block].next.take());
            *previous.map_or(&mut order.first, |previous| &mut order.blocks[previous].next) = next.into();
            *next.map_or(&mut order.last, |next| &mut order.blocks[next].previous) = previous.into();
        }
    }

    /// The instructions of a block, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    /// The instructions of a block, last first.
    #[inline]
    pub fn insts_rev(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.last_inst(block), |&inst| self.prev_inst(inst))
    }

    /// Every instruction, in order.
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> + Clone {
        self.blocks().flat_map(|block| self.insts(block))
    }

    /// How many instructions are in blocks.
    pub fn inst_count(&self) -> usize {
        self.order.inst_count
    }

    /// The first instruction of a block.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.order.blocks[block].first.expand()
    }

    /// The last instruction of a block.
    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.order.blocks[block].last.expand()
    }

    /// The next instruction in the same block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.order.insts[inst].next.expand()
    }

    /// The previous instruction in the same block.
    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self.order.insts[inst].previous.expand()
    }

    /// The last instruction of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.last_inst(block).expect("the block is finished")
    }

    /// The phis at the start of a block.
    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| matches!(self.op(inst), Op::Phi))
    }

    /// The first instruction of a finished block that is no phi.
    pub fn first_non_phi(&self, block: Block) -> Inst {
        self.insts(block).find(|&inst| !matches!(self.op(inst), Op::Phi)).expect("the block is finished")
    }

    /// The earliest place for an ordinary instruction. The block of a `catchswitch` has none.
    pub fn first_insertion_point(&self, block: Block) -> Option<Position> {
        let first = self.first_non_phi(block);
        if self.op(first).is_exception_pad() { self.next_inst(first) } else { Some(first) }.map(Position::Before)
    }

    /// Whether the instruction is in a block: placed, and not erased.
    #[inline]
    pub fn has_inst(&self, inst: Inst) -> bool {
        self.order.insts[inst].block.is_some()
    }

    /// The block that holds an instruction.
    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.order.insts[inst].block.expect("the instruction is in a block")
    }

    /// Whether `first` comes before `second` in their common block. Takes constant time.
    #[inline]
    pub fn comes_before(&self, first: Inst, second: Inst) -> bool {
        self.order.insts[first].rank < self.order.insts[second].rank
    }

    /// Places or moves an instruction. Debug records stay where it was.
    pub fn place(&mut self, inst: Inst, position: Position) {
        self.detach(inst);
        let (block, previous, next) = match position {
            Position::Before(next) => (self.block_of(next), self.prev_inst(next), Some(next)),
            Position::After(previous) => (self.block_of(previous), Some(previous), self.next_inst(previous)),
            Position::Start(block) => (block, None, self.first_inst(block)),
            Position::End(block) => (block, self.last_inst(block), None),
        };
        let Order { insts, blocks, inst_count, .. } = &mut self.order;
        insts[inst] = InstNode { block: block.into(), previous: previous.into(), next: next.into(), rank: 0 };
        *previous.map_or(&mut blocks[block].first, |previous| &mut insts[previous].next) = inst.into();
        *next.map_or(&mut blocks[block].last, |next| &mut insts[next].previous) = inst.into();
        *inst_count += 1;
        self.order.assign_rank(inst);
        self.note_moved(inst, previous.filter(|_| next.is_none()));
        if next.is_none() && self.op(inst) != Op::Phi {
            self.debug.move_records(block.into(), inst.into());
        }
    }

    /// Takes an instruction out of its block, if it is in one. It keeps its operands and users.
    pub fn detach(&mut self, inst: Inst) {
        let Order { insts, blocks, inst_count, .. } = &mut self.order;
        let InstNode { block, previous, next, .. } = std::mem::take(&mut insts[inst]);
        let Some(block) = block.expand() else { return };
        *previous.expand().map_or(&mut blocks[block].first, |previous| &mut insts[previous].next) = next;
        *next.expand().map_or(&mut blocks[block].last, |next| &mut insts[next].previous) = previous;
        *inst_count -= 1;
        self.note_moved(inst, previous.expand().filter(|_| next.is_none()));
        self.debug.move_records(inst.into(), next.expand().map_or(block.into(), Into::into));
    }

    /// Moves `first` and everything after it in its block, with their debug records, to the end of `target`.
    pub fn move_tail(&mut self, first: Inst, target: Block) {
        let mut current = Some(first);
        while let Some(inst) = current {
            current = self.next_inst(inst);
            let records = self.take_debug_records(inst);
            self.place(inst, Position::End(target));
            records.into_iter().for_each(|record| self.add_debug_record(inst, record));
        }
    }

    /// `other_end` is what ends the block when `inst` does not. Only the last instruction has edges.
    fn note_moved(&mut self, inst: Inst, other_end: Option<Inst>) {
        self.revision += 1;
        if self.op(inst).is_terminator() || other_end.is_some_and(|end| self.op(end).is_terminator()) {
            self.dominators.take();
        }
    }
}
