//! Regions with a single entry and a single exit.
//!
//! A region is a set of blocks that control enters only at one of them, the entry, and leaves only for one block
//! outside, the exit. These are the canonical regions, as LLVM has them: none is a sequence of smaller ones or a
//! lone block that jumps to its exit, and so any two are nested or apart.

use std::sync::Arc;

use cranelift_entity::entity_impl;
use scrimp_ir::{Block, DomTree, EntityRef, Function, PrimaryMap, SecondaryMap};

use super::frontier::Frontiers;
use super::postdom::PostDomTree;

/// A region of one [`Regions`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Region(u32);
entity_impl!(Region, "region");

/// The tree of a function's regions. Its root is the whole function, which alone has no exit.
#[derive(Clone, Debug)]
pub struct Regions {
    tree: Arc<DomTree>,
    /// Each after the regions around it.
    regions: PrimaryMap<Region, RegionData>,
    innermost: SecondaryMap<Block, Option<Region>>,
}

#[derive(Clone, Debug)]
struct RegionData {
    entry: Block,
    exit: Option<Block>,
    parent: Option<Region>,
    children: Vec<Region>,
}

/// For each block, the exits of the regions that it is the entry of, from the smallest to the largest.
fn find_exits(func: &Function, tree: &DomTree) -> SecondaryMap<Block, Vec<Block>> {
    let (post, frontiers) = (PostDomTree::new(func), Frontiers::new(func));
    let is_region = |entry: Block, exit: Block| {
        let mut escapes = frontiers.of(entry).iter().filter(|&&block| block != entry && block != exit);
        if !tree.dominates(entry, exit) {
            return escapes.next().is_none();
        }
        let is_inside = |block: Block| tree.dominates(entry, block) && !tree.dominates(exit, block);
        let mut returns = frontiers.of(exit).iter().filter(|&&block| block != entry);
        !returns.any(|&block| is_inside(block)) && !escapes.any(|&block| func.preds(block).any(is_inside))
    };
    let mut exits: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    // Where the longest sequence of regions from a block ends. Stopping within it would make a sequence.
    let mut far_end: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    for &entry in tree.preorder().iter().rev() {
        let (mut candidate, mut last) = (entry, None);
        while let Some(exit) = post.ipdom(far_end[candidate].unwrap_or(candidate)) {
            if is_region(entry, exit) {
                if !func.succs(entry).eq([exit]) {
                    exits[entry].push(exit);
                }
                last = Some(exit);
            }
            if !tree.dominates(entry, exit) {
                break;
            }
            candidate = exit;
        }
        far_end[entry] = last.map(|last| far_end[last].unwrap_or(last));
    }
    exits
}

impl Regions {
    /// Finds the regions among the reachable blocks.
    pub fn new(func: &Function) -> Regions {
        let tree = func.dominators();
        let exits = find_exits(func, &tree);
        let mut regions = PrimaryMap::new();
        let root = regions.push(RegionData { entry: func.entry(), exit: None, parent: None, children: Vec::new() });
        let mut innermost: SecondaryMap<Block, Option<Region>> = SecondaryMap::new();
        for &block in tree.preorder() {
            let mut region = tree.idom(block).and_then(|idom| innermost[idom]).unwrap_or(root);
            while regions[region].exit == Some(block) {
                region = regions[region].parent.expect("the root has no exit");
            }
            for &exit in exits[block].iter().rev() {
                let data = RegionData { entry: block, exit: Some(exit), parent: Some(region), children: Vec::new() };
                let inner = regions.push(data);
                regions[region].children.push(inner);
                region = inner;
            }
            innermost[block] = Some(region);
        }
        Regions { tree, regions, innermost }
    }

    /// The whole function.
    pub fn root(&self) -> Region {
        Region::new(0)
    }

    /// Every region, each after those inside it.
    pub fn innermost_first(&self) -> impl DoubleEndedIterator<Item = Region> + use<> {
        (0..self.regions.len()).rev().map(Region::new)
    }

    /// The smallest region that holds a reachable block.
    pub fn innermost(&self, block: Block) -> Option<Region> {
        self.innermost[block]
    }

    /// The region with these ends.
    pub fn find(&self, entry: Block, exit: Option<Block>) -> Option<Region> {
        let around = std::iter::successors(self.innermost(entry), |&id| self.parent(id));
        around.take_while(|&id| self.entry(id) == entry).find(|&id| self.exit(id) == exit)
    }

    /// The first block of a region.
    pub fn entry(&self, id: Region) -> Block {
        self.regions[id].entry
    }

    /// The first block after a region.
    pub fn exit(&self, id: Region) -> Option<Block> {
        self.regions[id].exit
    }

    /// The smallest region around a region.
    pub fn parent(&self, id: Region) -> Option<Region> {
        self.regions[id].parent
    }

    /// The regions directly inside a region.
    pub fn children(&self, id: Region) -> &[Region] {
        &self.regions[id].children
    }

    /// Whether a region, or one inside it, holds a block. Takes constant time.
    pub fn contains(&self, id: Region, block: Block) -> bool {
        let is_beyond = self.dominated_exit(id).is_some_and(|exit| self.tree.dominates(exit, block));
        self.tree.is_reachable(block) && self.tree.dominates(self.entry(id), block) && !is_beyond
    }

    /// The blocks of a region and of those inside it, each after its dominators.
    pub fn blocks(&self, id: Region) -> impl Iterator<Item = Block> {
        let (all, exit) = (self.tree.subtree(self.entry(id)), self.dominated_exit(id));
        let start = all.iter().position(|&block| Some(block) == exit).unwrap_or(all.len());
        let beyond = exit.map_or(0, |exit| self.tree.subtree(exit).len());
        all[..start].iter().chain(&all[start + beyond..]).copied()
    }

    fn dominated_exit(&self, id: Region) -> Option<Block> {
        self.exit(id).filter(|&exit| self.tree.dominates(self.entry(id), exit))
    }
}
