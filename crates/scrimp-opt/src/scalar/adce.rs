//! Assumes that everything is dead, branches included, until something with an effect is found to depend on it.
//!
//! ```text
//!       br i1 %c, label %then, label %join
//! then: %a = add i32 %x, 1                     =>          br label %join
//!       br label %join                               join: ret void
//! join: %p = phi i32 [%a, %then], [0, %entry]
//!       ret void
//! ```
//!
//! A live instruction needs its operands, and the branches that decide whether its block runs. A live phi needs
//! those that decide which edge is taken. Any other branch leads to its nearest post-dominator without doing
//! anything that matters, and so can jump there. Not ending is an effect: back edges are live, unless `mustprogress`
//! rules out an idle loop, and a loop with no way out always stays.

use scrimp_ir::{Block, EntityRef, EntitySet, Function, Inst, Op};

use crate::PassContext;
use crate::analysis::postdom::PostDomTree;
use crate::analysis::progress::must_progress;
use crate::utils::{dead, edges};

/// The pass `adce`.
pub fn run(func: &mut Function, cx: &PassContext) {
    func.remove_unreachable_blocks();
    let post_dominators = PostDomTree::new(func);
    let live = find_live(func, cx, &post_dominators);

    let is_dead = |&inst: &Inst| !live.contains(inst) && func.op(inst) != Op::Br;
    let (branches, others): (Vec<Inst>, Vec<Inst>) =
        func.all_insts().filter(is_dead).partition(|&inst| func.op(inst).is_terminator());
    others.iter().rev().for_each(|&inst| func.erase(inst));
    for &branch in &branches {
        let block = func.block_of(branch);
        let target = post_dominators.ipdom(block).expect("a branch without a post-dominator is live");
        edges::jump_to(func, cx, block, target);
    }
    if !branches.is_empty() {
        func.remove_unreachable_blocks();
    }
    cx.count("instructions removed", others.len());
    cx.count("branches removed", branches.len());
}

fn find_live(func: &Function, cx: &PassContext, post_dominators: &PostDomTree) -> EntitySet<Inst> {
    let mut pending: Vec<Inst> = Vec::new();
    let dominators = func.dominators();
    for block in func.blocks() {
        pending.extend(func.insts(block).filter(|&inst| match func.op(inst) {
            Op::Br | Op::CondBr | Op::Switch => {
                let goes_back = |succ: Block| dominators.rpo_number(succ) <= dominators.rpo_number(block);
                post_dominators.ipdom(block).is_none()
                    || (func.succs(block).any(goes_back) && !must_progress(func, cx, block))
            }
            _ => !dead::is_removable(func, cx, inst),
        }));
    }

    let mut dependences = ControlDependences::new(func, post_dominators);
    let mut live = EntitySet::with_capacity(func.inst_capacity());
    while let Some(inst) = pending.pop() {
        if live.contains(inst) {
            continue;
        }
        live.insert(inst);
        pending.extend(func.operands(inst).iter().filter_map(|operand| operand.as_inst()));
        let mut need = |block| dependences.take(block, |branching| pending.push(func.terminator(branching)));
        need(func.block_of(inst));
        if func.op(inst) == Op::Phi {
            func.incoming(inst).for_each(|(_, pred)| need(pred));
        }
    }
    live
}

/// Finds the branches on which a block depends, each only once. Listing all dependences could take quadratic space.
///
/// A block depends on the edge from `a` to `b` if it post-dominates `b` and lies deeper in the tree than the nearest
/// post-dominator of `a`. With the edges sorted by the place of `b` in the tree, that is a search within a run for
/// shallow entries, which a tree of minima answers.
struct ControlDependences<'a> {
    tree: &'a PostDomTree,
    /// For each block, its place in the preorder; `None` once it has been asked about.
    places: Vec<Option<usize>>,
    /// For each place in the preorder, the first edge into that block or a later one.
    first_edges: Vec<usize>,
    origins: Vec<Block>,
    /// A binary heap's layout. Each leaf is the depth of an edge's origin, which is one below its post-dominator.
    least_depths: Vec<u32>,
}

impl<'a> ControlDependences<'a> {
    fn new(func: &Function, tree: &'a PostDomTree) -> Self {
        let mut places = vec![None; func.block_capacity()];
        let (mut first_edges, mut origins) = (vec![0], Vec::new());
        for (place, &block) in tree.preorder().iter().enumerate().skip(1) {
            places[block.index()] = Some(place);
            first_edges.push(origins.len());
            origins.extend(func.preds(block).filter(|&pred| tree.idom(pred) != Some(block)));
        }
        first_edges.push(origins.len());
        let mut least_depths = vec![u32::MAX; origins.len()];
        least_depths.extend(origins.iter().map(|&origin| tree.depth(origin)));
        for node in (1..origins.len()).rev() {
            least_depths[node] = least_depths[2 * node].min(least_depths[2 * node + 1]);
        }
        Self { tree, places, first_edges, origins, least_depths }
    }

    /// Reports the blocks whose branches decide whether `block` runs, apart from edges that were reported before.
    fn take(&mut self, block: Block, mut report: impl FnMut(Block)) {
        let Some(place) = self.places[block.index()].take() else { return };
        let (depth, leaves) = (self.tree.depth(block), self.origins.len());
        let mut start = leaves + self.first_edges[place];
        let mut end = leaves + self.first_edges[place + self.tree.subtree(block).len()];
        while start < end {
            if start % 2 == 1 {
                self.take_below(start, depth, &mut report);
            }
            if end % 2 == 1 {
                self.take_below(end - 1, depth, &mut report);
            }
            (start, end) = (start.div_ceil(2), end / 2);
        }
    }

    /// The minima above `node` may stay too low. That costs one visit, which repairs them.
    fn take_below(&mut self, node: usize, depth: u32, report: &mut impl FnMut(Block)) {
        if self.least_depths[node] > depth {
            return;
        }
        self.least_depths[node] = if let Some(edge) = node.checked_sub(self.origins.len()) {
            report(self.origins[edge]);
            u32::MAX
        } else {
            self.take_below(2 * node, depth, report);
            self.take_below(2 * node + 1, depth, report);
            self.least_depths[2 * node].min(self.least_depths[2 * node + 1])
        };
    }
}
