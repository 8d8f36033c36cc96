//! Dominance frontiers: the blocks where a block's dominance ends.
//!
//! In the reversed graph, a block's frontier is the set of branches that decide whether it runs.

use std::collections::BinaryHeap;
use std::sync::Arc;

use scrimp_ir::{Block, DomTree, EntityRef, Function};

use super::graph::Lists;
use super::postdom::PostDomTree;

/// The frontier of every block. These can be quadratic in size: to place phis, use [`IteratedFrontier`].
#[derive(Clone, Debug)]
pub struct Frontiers(Lists<Block>);

impl Frontiers {
    /// The dominance frontiers.
    pub fn new(func: &Function) -> Frontiers {
        Self::build(func, &func.dominators(), |block| func.preds(block))
    }

    /// The post-dominance frontiers: for each block, the branches on which it is control dependent.
    pub fn reverse(func: &Function, tree: &PostDomTree) -> Frontiers {
        Self::build(func, tree, |block| func.succs(block))
    }

    fn build<I: Iterator<Item = Block>>(func: &Function, tree: &DomTree, preds: impl Fn(Block) -> I) -> Frontiers {
        let mut pairs = Vec::new();
        let mut newest = vec![None; func.block_capacity()];
        for join in func.blocks().filter(|&block| tree.is_reachable(block)) {
            for pred in preds(join).filter(|&pred| tree.is_reachable(pred)) {
                let ancestors = std::iter::successors(Some(pred), |&block| tree.idom(block));
                for block in ancestors.take_while(|&block| Some(block) != tree.idom(join)) {
                    if newest[block.index()].replace(join) == Some(join) {
                        break;
                    }
                    pairs.push((block.index(), join));
                }
            }
        }
        Frontiers(Lists::group(func.block_capacity(), &pairs))
    }

    /// The frontier of a block, in the order of the text.
    pub fn of(&self, block: Block) -> &[Block] {
        self.0.get(block.index())
    }
}

/// Finds iterated frontiers by Sreedhar and Gao's method. Make one for a graph and ask it many times.
///
/// It borrows nothing, so instructions may change between questions. Edges may not.
#[derive(Clone, Debug)]
pub struct IteratedFrontier {
    tree: Arc<DomTree>,
    /// The edges that are not edges of the tree.
    joins: Lists<Block>,
    nodes: Vec<Node>,
    /// Counts the questions. A mark is set if it equals this, so none is ever cleared.
    epoch: u32,
    deepest_first: BinaryHeap<(u32, Block)>,
    found: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// The least depth to which a join edge leads from the subtree. It lets a search pass over most subtrees.
    reach: u32,
    walked: u32,
    offered: u32,
}

impl IteratedFrontier {
    /// For dominance frontiers.
    pub fn new(func: &Function) -> Self {
        Self::build(func, func.dominators(), |block| func.succs(block))
    }

    /// For post-dominance frontiers.
    pub fn reverse(func: &Function, tree: &PostDomTree) -> Self {
        Self::build(func, tree.tree.clone(), |block| func.preds(block))
    }

    fn build<I: Iterator<Item = Block>>(func: &Function, tree: Arc<DomTree>, succs: impl Fn(Block) -> I) -> Self {
        let mut nodes = vec![Node { reach: u32::MAX, ..Node::default() }; func.block_capacity() + 1];
        let mut pairs = Vec::new();
        // The root is in no frontier and has none.
        for &block in tree.preorder()[1..].iter().rev() {
            let mut reach = nodes[block.index()].reach;
            for join in succs(block).filter(|&succ| tree.idom(succ) != Some(block)) {
                pairs.push((block.index(), join));
                reach = reach.min(tree.depth(join));
            }
            nodes[block.index()].reach = reach;
            let parent = &mut nodes[tree.idom(block).expect("only the root has no parent").index()];
            parent.reach = parent.reach.min(reach);
        }
        let joins = Lists::group(nodes.len(), &pairs);
        Self { tree, joins, nodes, epoch: 0, deepest_first: BinaryHeap::new(), found: Vec::new() }
    }

    /// The iterated frontier of `blocks` in reverse postorder: where phis go for a variable that they assign.
    ///
    /// A block that is not `wanted` is left out and not followed, which prunes the phis if `wanted` means "live here".
    pub fn of(&mut self, blocks: impl IntoIterator<Item = Block>, mut wanted: impl FnMut(Block) -> bool) -> &[Block] {
        let Self { tree, joins, nodes, epoch, deepest_first, found } = self;
        *epoch += 1;
        found.clear();
        let reachable = blocks.into_iter().filter(|&block| tree.is_reachable(block));
        deepest_first.extend(reachable.map(|block| (tree.depth(block), block)));
        while let Some((depth, top)) = deepest_first.pop() {
            let mut rest = tree.subtree(top);
            while let Some(&block) = rest.first() {
                let node = &mut nodes[block.index()];
                if node.reach > depth || std::mem::replace(&mut node.walked, *epoch) == *epoch {
                    rest = &rest[tree.subtree(block).len()..];
                    continue;
                }
                rest = &rest[1..];
                for &join in joins.get(block.index()).iter().filter(|&&join| tree.depth(join) <= depth) {
                    if std::mem::replace(&mut nodes[join.index()].offered, *epoch) != *epoch && wanted(join) {
                        found.push(join);
                        deepest_first.push((tree.depth(join), join));
                    }
                }
            }
        }
        found.sort_unstable_by_key(|&block| tree.rpo_number(block));
        found
    }
}
