//! Natural loops: a header, and the blocks that reach a back edge to it without passing it.
//!
//! A cycle with several entries has no header, and is no loop here.

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{Block, EntityRef, Function, Op, PrimaryMap, SecondaryMap, Value};

/// A loop of one [`Loops`]. It has a higher number than the loops around it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// The loops of a function. A block made later counts as outside all of them.
#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    /// Each loop is a run of this.
    order: Vec<Block>,
    places: SecondaryMap<Block, Place>,
}

#[derive(Clone, Debug)]
struct LoopData {
    parent: Option<Loop>,
    children: Vec<Loop>,
    depth: u32,
    start: u32,
    size: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    innermost: PackedOption<Loop>,
    position: u32,
}

/// For each block, the header of the innermost loop around it other than its own, and the size of its own loop.
fn nest(func: &Function) -> (SecondaryMap<Block, PackedOption<Block>>, SecondaryMap<Block, u32>) {
    let tree = func.dominators();
    let (mut enclosing, mut sizes) = (SecondaryMap::new(), SecondaryMap::new());
    // A union-find forest, in which the header of a finished loop stands for all its blocks.
    let mut merged: SecondaryMap<Block, PackedOption<Block>> = SecondaryMap::new();
    let mut pending = Vec::new();
    for &header in tree.reverse_postorder().iter().rev() {
        pending.extend(func.preds(header).filter(|&pred| tree.is_reachable(pred) && tree.dominates(header, pred)));
        if !pending.is_empty() {
            sizes[header] = 1;
        }
        while let Some(mut block) = pending.pop() {
            while let Some(outer) = merged[block].expand() {
                merged[block] = merged[outer].expand().unwrap_or(outer).into();
                block = merged[block].unwrap();
            }
            if block != header {
                (merged[block], enclosing[block]) = (header.into(), header.into());
                sizes[header] += u32::max(sizes[block], 1);
                pending.extend(func.preds(block).filter(|&pred| tree.is_reachable(pred)));
            }
        }
    }
    (enclosing, sizes)
}

impl Loops {
    /// Finds the loops, in close to linear time.
    pub fn new(func: &Function) -> Loops {
        let (enclosing, sizes) = nest(func);
        let mut found = Loops::default();
        let mut next_free: SecondaryMap<Loop, u32> = SecondaryMap::new();
        for &block in func.dominators().reverse_postorder() {
            let parent = enclosing[block].expand().and_then(|header| found.innermost(header));
            let size = sizes[block];
            let start = match parent {
                Some(parent) => next_free[parent],
                None if size == 0 => continue,
                None => found.order.len() as u32,
            };
            match parent {
                Some(parent) => next_free[parent] += size.max(1),
                None => found.order.resize((start + size) as usize, block),
            }
            let mut innermost = parent;
            if size > 0 {
                let depth = parent.map_or(0, |parent| found.depth(parent)) + 1;
                let id = found.loops.push(LoopData { parent, children: Vec::new(), depth, start, size });
                parent.into_iter().for_each(|parent| found.loops[parent].children.push(id));
                (next_free[id], innermost) = (start + 1, Some(id));
            }
            found.order[start as usize] = block;
            found.places[block] = Place { innermost: innermost.into(), position: start };
        }
        found
    }

    /// Whether the function has no loop.
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Every loop, each before those inside it.
    pub fn outermost_first(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len()).map(Loop::new)
    }

    /// Every loop, each after those inside it.
    pub fn innermost_first(&self) -> impl Iterator<Item = Loop> + use<> {
        self.outermost_first().rev()
    }

    /// The smallest loop that holds a block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.places[block].innermost.expand()
    }

    /// The loop of which a block is the header.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&id| self.header(id) == block)
    }

    /// How many loops hold a block.
    pub fn block_depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |id| self.depth(id))
    }

    /// One for an outermost loop, two for one inside that, and so on.
    pub fn depth(&self, id: Loop) -> u32 {
        self.loops[id].depth
    }

    /// The smallest loop around a loop.
    pub fn parent(&self, id: Loop) -> Option<Loop> {
        self.loops[id].parent
    }

    /// The loops directly inside a loop.
    pub fn children(&self, id: Loop) -> &[Loop] {
        &self.loops[id].children
    }

    /// The block through which a loop is entered.
    pub fn header(&self, id: Loop) -> Block {
        self.order[self.loops[id].start as usize]
    }

    /// The blocks of a loop and of those inside it. Each comes after its dominators, so the header is first.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.order[self.loops[id].start as usize..][..self.loops[id].size as usize]
    }

    /// Whether a loop, or one inside it, holds a block. Takes constant time.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        let (place, data) = (self.places[block], &self.loops[id]);
        place.innermost.is_some() && place.position.wrapping_sub(data.start) < data.size
    }

    /// Whether a value is computed outside a loop.
    pub fn is_invariant(&self, func: &Function, id: Loop, value: Value) -> bool {
        value.as_inst().is_none_or(|inst| !self.contains(id, func.block_of(inst)))
    }

    /// The origin of each edge back to the header, so that one may come twice.
    pub fn latches(&self, func: &Function, id: Loop) -> impl Iterator<Item = Block> {
        func.preds(self.header(id)).filter(move |&pred| self.contains(id, pred))
    }

    /// The origin of the only edge back to the header.
    pub fn single_latch(&self, func: &Function, id: Loop) -> Option<Block> {
        let mut latches = self.latches(func, id);
        latches.next().filter(|_| latches.next().is_none())
    }

    /// The only block that enters a loop, if it goes nowhere else.
    pub fn preheader(&self, func: &Function, id: Loop) -> Option<Block> {
        let mut entries = func.preds(self.header(id)).filter(|&pred| !self.contains(id, pred));
        entries.next().filter(|&entry| entries.next().is_none() && func.op(func.terminator(entry)) == Op::Br)
    }

    /// Each edge that leaves a loop, as the block inside and the block outside.
    pub fn exit_edges(&self, func: &Function, id: Loop) -> impl Iterator<Item = (Block, Block)> {
        let edges = self.blocks(id).iter().flat_map(|&from| func.succs(from).map(move |to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }

    /// The blocks outside a loop to which it jumps, each once.
    pub fn exit_blocks(&self, func: &Function, id: Loop) -> Vec<Block> {
        let exits: IndexSet<Block, FxBuildHasher> = self.exit_edges(func, id).map(|(_, to)| to).collect();
        exits.into_iter().collect()
    }
}
