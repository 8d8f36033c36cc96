//! Post-dominators: which blocks lie on every way from a block out of the function.
//!
//! The tree's root is a virtual block, to which every block without successors leads. One block of each cycle that
//! cannot be left leads there too, so that every block is in the tree.

use std::ops::Deref;
use std::sync::Arc;

use scrimp_ir::{Block, DomTree, EntityRef, Function};

use super::graph::Components;

/// The dominator tree of the reversed graph, to which this derefs. That tree includes [`PostDomTree::root`].
#[derive(Clone, Debug)]
pub struct PostDomTree {
    pub(super) tree: Arc<DomTree>,
    root: Block,
    exits: Vec<Block>,
}

impl PostDomTree {
    /// The tree of a function.
    pub fn new(func: &Function) -> PostDomTree {
        let components = Components::new(func.blocks(), func.block_capacity(), |block| func.succs(block));
        let is_closed = |&(index, members): &(usize, &[Block])| {
            members.iter().flat_map(|&block| func.succs(block)).all(|succ| components.index_of(succ) == Some(index))
        };
        let exits: Vec<Block> = components.iter().enumerate().filter(is_closed).map(|(_, blocks)| blocks[0]).collect();
        let root = Block::new(func.block_capacity());
        let tree = DomTree::new(root, root.index() + 1, |block| {
            let (listed, preds) = if block == root { (&exits[..], None) } else { (&[][..], Some(func.preds(block))) };
            listed.iter().copied().chain(preds.into_iter().flatten())
        });
        PostDomTree { tree: Arc::new(tree), root, exits }
    }

    /// The virtual block at the root. It is not in the function, and the next block made will have its id.
    pub fn root(&self) -> Block {
        self.root
    }

    /// The blocks that lead to the root: those without successors, and one of each endless cycle.
    pub fn exits(&self) -> &[Block] {
        &self.exits
    }

    /// The nearest other block that post-dominates `block`, unless that is the root.
    pub fn ipdom(&self, block: Block) -> Option<Block> {
        self.tree.idom(block).filter(|&parent| parent != self.root)
    }

    /// Whether every way from `block` to an exit passes `later`. A block post-dominates itself.
    pub fn post_dominates(&self, later: Block, block: Block) -> bool {
        self.tree.dominates(later, block)
    }
}

impl Deref for PostDomTree {
    type Target = DomTree;
    fn deref(&self) -> &DomTree {
        &self.tree
    }
}
