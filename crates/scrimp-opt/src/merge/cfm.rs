//! `cfm-cs`: pairs the blocks of regions that have the same shape.
//!
//! Each arm is read as a chain of regions with one entry and one exit; a plain block is the smallest. The two chains
//! are aligned by the similarity of their regions, and only isomorphic regions can pair.
//!
//! An arm that is a single block may also stand in for any block of the other arm's regions. That is region
//! replication, without the empty blocks: its conditions would be constants, so the way through the replica is a jump
//! to the shared block and a branch out of it.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::Block;

use super::align::{self, Plan};
use super::profile::Profile;
use crate::analysis::postdom::PostDomTree;

/// The most regions of a chain, and the most blocks of a region.
const MAX_REGIONS: usize = 12;
const MAX_BLOCKS: usize = 96;
/// Regions pair only if what they have in common is this fraction of both together.
const MIN_SIMILARITY: (i32, i32) = (1, 5);

struct Region {
    /// The entry comes first.
    blocks: IndexSet<Block, FxBuildHasher>,
}

/// The best plan that the shapes of two arms allow, and whether it replicates a region.
pub fn plan(profile: &Profile, post: &PostDomTree, arms: [Block; 2]) -> Option<(Plan, bool)> {
    let chains = arms.map(|arm| chain(profile, post, arm));
    let melded = align::plan(profile, arms, &align_chains(profile, &chains)).map(|plan| (plan, false));
    let replicated = (0..2).filter_map(|side| replicate(profile, arms, side, &chains[1 - side]));
    replicated.map(|plan| (plan, true)).chain(melded).max_by_key(|(plan, _)| plan.gain)
}

/// The regions that every way through an arm passes, in order.
fn chain(profile: &Profile, post: &PostDomTree, arm: Block) -> Vec<Region> {
    let (mut regions, mut next) = (Vec::new(), Some(arm));
    while let Some(entry) = next.filter(|_| regions.len() < MAX_REGIONS) {
        let exit = post.ipdom(entry);
        let Some(region) = region(profile, entry, exit) else { break };
        regions.push(region);
        next = exit.filter(|&exit| exit != entry && profile.tree.dominates(entry, exit));
    }
    regions
}

/// The blocks from `entry` up to `exit`, unless another edge enters them.
fn region(profile: &Profile, entry: Block, exit: Option<Block>) -> Option<Region> {
    let mut blocks = IndexSet::from_iter([entry]);
    let mut next = 0;
    while let Some(&block) = blocks.get_index(next) {
        for succ in profile.func.succs(block).filter(|&succ| Some(succ) != exit) {
            blocks.insert(succ);
            (profile.tree.dominates(entry, succ) && blocks.len() <= MAX_BLOCKS).then_some(())?;
        }
        next += 1;
    }
    Some(Region { blocks })
}

/// Walks two regions in step. If they are isomorphic and similar, returns their common bytes and their paired blocks.
fn compare(profile: &Profile, regions: [&Region; 2]) -> Option<(i32, Vec<[Block; 2]>)> {
    (regions[0].blocks.len() == regions[1].blocks.len()).then_some(())?;
    let mut pairs = vec![regions.map(|region| region.blocks[0])];
    let mut numbers: FxHashMap<Block, usize> = pairs[0].iter().map(|&entry| (entry, 0)).collect();
    let (mut next, mut common, mut total) = (0, 0, 0);
    while let Some(&blocks) = pairs.get(next) {
        let [left, right] = blocks.map(|block| &profile.blocks[block]);
        (common, total) = (common + left.common(right), total + left.size() + right.size());
        let succs = if regions[0].blocks.len() == 1 { Vec::new() } else { profile.paired_successors(blocks)? };
        for succs in succs {
            match [0, 1].map(|side| regions[side].blocks.contains(&succs[side]).then(|| numbers.get(&succs[side]))) {
                [Some(None), Some(None)] => {
                    numbers.extend(succs.map(|succ| (succ, pairs.len())));
                    pairs.push(succs);
                }
                [left, right] => (left == right).then_some(())?,
            }
        }
        next += 1;
    }
    (common * MIN_SIMILARITY.1 >= total * MIN_SIMILARITY.0).then_some((common + 1, pairs))
}

/// The blocks of the regions in the best alignment of two chains, where gaps are free.
fn align_chains(profile: &Profile, [lefts, rights]: &[Vec<Region>; 2]) -> Vec<[Block; 2]> {
    let compared: Vec<Vec<_>> =
        lefts.iter().map(|left| rights.iter().map(|right| compare(profile, [left, right])).collect()).collect();
    let mut best = [[0; MAX_REGIONS + 1]; MAX_REGIONS + 1];
    for row in (0..lefts.len()).rev() {
        for column in (0..rights.len()).rev() {
            let paired = compared[row][column].as_ref().map_or(0, |(common, _)| common + best[row + 1][column + 1]);
            best[row][column] = paired.max(best[row + 1][column]).max(best[row][column + 1]);
        }
    }
    let (mut row, mut column, mut pairs) = (0, 0, Vec::new());
    while best[row][column] > 0 {
        match &compared[row][column] {
            Some((common, blocks)) if best[row][column] == common + best[row + 1][column + 1] => {
                pairs.extend(blocks);
                (row, column) = (row + 1, column + 1);
            }
            _ if best[row][column] == best[row + 1][column] => row += 1,
            _ => column += 1,
        }
    }
    pairs
}

/// If the arm of `side` is a single block, pairs it with the most similar block inside the other's regions.
fn replicate(profile: &Profile, arms: [Block; 2], side: usize, others: &[Region]) -> Option<Plan> {
    let &[single] = profile.tree.subtree(arms[side]) else { return None };
    let inside = others.iter().filter(|region| region.blocks.len() > 1).flat_map(|region| &region.blocks);
    let mut pair = [single; 2];
    pair[1 - side] = *inside.max_by_key(|&&block| {
        let other = &profile.blocks[block];
        (profile.blocks[single].common(other), -other.size())
    })?;
    align::plan(profile, arms, &[pair])
}
