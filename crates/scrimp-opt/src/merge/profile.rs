//! Summaries of a function's instructions and blocks, by which similar code is found quickly.

use std::sync::Arc;

use scrimp_ir::{Block, DomTree, Function, Inst, ModuleView, Op, SecondaryMap};

use super::matching;
use crate::cost::{BYTE, CostTable};

/// The bytes that a piece of code spends on each kind of instruction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint([u16; 32]);

impl Fingerprint {
    /// Includes more code.
    pub fn add(&mut self, other: &Fingerprint) {
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| *own = own.saturating_add(more));
    }

    /// The bytes in all.
    pub fn size(&self) -> i32 {
        self.0.iter().map(|&bytes| i32::from(bytes)).sum()
    }

    /// The most bytes that merging the two could save. Their Manhattan distance is both sizes less twice this.
    pub fn common(&self, other: &Fingerprint) -> i32 {
        self.0.iter().zip(other.0).map(|(&own, theirs)| i32::from(own.min(theirs))).sum()
    }
}

/// A function with its summaries.
pub struct Profile<'a> {
    pub func: &'a Function,
    pub module: &'a ModuleView,
    pub table: CostTable,
    pub tree: Arc<DomTree>,
    /// The [`matching::key`] of each instruction, and its tenths of a byte.
    pub insts: SecondaryMap<Inst, (u32, i32)>,
    pub blocks: SecondaryMap<Block, Fingerprint>,
}

impl<'a> Profile<'a> {
    pub fn new(func: &'a Function, module: &'a ModuleView, table: CostTable) -> Profile<'a> {
        let tree = func.dominators();
        let mut insts = SecondaryMap::with_capacity(func.inst_capacity());
        let mut blocks: SecondaryMap<Block, Fingerprint> = SecondaryMap::with_capacity(func.block_capacity());
        for &block in tree.preorder() {
            for inst in func.insts(block).filter(|&inst| func.op(inst) != Op::Phi) {
                let (key, cost) = (matching::key(func, inst), table.inst_cost(func, module, inst));
                insts[inst] = (key, cost);
                let slot = &mut blocks[block].0[key as usize % 32];
                *slot = slot.saturating_add(((cost + BYTE / 2) / BYTE).min(u16::MAX.into()) as u16);
            }
        }
        Profile { func, module, table, tree, insts, blocks }
    }

    /// The instructions of a block after its phis.
    pub fn body(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.func.insts(block).skip_while(|&inst| self.func.op(inst) == Op::Phi)
    }

    /// Whether two blocks head arms that can be fused.
    pub fn are_arms(&self, [left, right]: [Block; 2]) -> bool {
        let is_head = |block| {
            self.func.has_block(block)
                && self.tree.is_reachable(block)
                && !self.func.op(self.func.first_non_phi(block)).is_exception_pad()
        };
        is_head(left) && is_head(right) && !self.tree.dominates(left, right) && !self.tree.dominates(right, left)
    }

    /// The successors of two blocks that end alike, in the order in which they resemble each other most.
    pub fn paired_successors(&self, blocks: [Block; 2]) -> Option<Vec<[Block; 2]>> {
        let ends = blocks.map(|block| self.func.terminator(block));
        if self.insts[ends[0]].0 != self.insts[ends[1]].0 {
            return None;
        }
        let mut pairs: Vec<[Block; 2]> =
            self.func.succs(blocks[0]).zip(self.func.succs(blocks[1])).map(<[Block; 2]>::from).collect();
        if let (Op::CondBr, &[[first, second], [third, fourth]]) = (self.func.op(ends[0]), &pairs[..]) {
            let likeness = |left: Block, right: Block| {
                let (own, other) = (&self.blocks[left], &self.blocks[right]);
                if left == right { 8 } else { 3 * own.common(other) - own.size() - other.size() }
            };
            let crossed = likeness(first, fourth).max(0) + likeness(third, second).max(0);
            if crossed > likeness(first, second).max(0) + likeness(third, fourth).max(0) + 4 {
                pairs = vec![[first, fourth], [third, second]];
            }
        }
        Some(pairs)
    }
}
