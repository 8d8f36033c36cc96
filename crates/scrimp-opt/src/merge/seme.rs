//! `seme-fusion`: pairs the blocks of two arms by their fingerprints, whatever the arms' shapes and exits.
//!
//! Each left block takes the nearest right block that is still free. Blocks that paired predecessors lead to count as
//! nearer, since they can share their edge, and so equal graphs pair as they should.

use rustc_hash::FxHashMap;
use scrimp_ir::Block;

use super::align::{self, Plan};
use super::profile::Profile;

/// The bytes that a shared edge is worth.
const NEIGHBOUR_BONUS: i32 = 10;
/// Blocks that are no neighbours must have this many bytes in common to pay for meeting and parting.
const MIN_COMMON: i32 = 10;
/// How far from its own position a block looks for a partner.
const WINDOW: usize = 48;

/// A plan for the first `max_blocks` blocks of each arm.
pub fn plan(profile: &Profile, arms: [Block; 2], max_blocks: usize) -> Option<Plan> {
    let [lefts, rights] = arms.map(|arm| {
        let mut blocks: Vec<Block> = profile.tree.subtree(arm).iter().copied().take(max_blocks).collect();
        blocks.sort_unstable_by_key(|&block| profile.tree.rpo_number(block));
        blocks
    });
    let mut free: FxHashMap<Block, i32> = rights.iter().map(|&block| (block, profile.blocks[block].size())).collect();
    let mut neighbours: FxHashMap<Block, Block> = FxHashMap::from_iter([arms.into()]);
    let mut pairs = Vec::new();
    for (position, &left) in lefts.iter().enumerate() {
        let (own, neighbour) = (&profile.blocks[left], neighbours.get(&left).copied());
        let size = own.size();
        let middle = position * rights.len() / lefts.len();
        let nearby = &rights[middle.saturating_sub(WINDOW)..rights.len().min(middle + WINDOW)];
        let candidates = nearby.iter().rev().copied().filter(|_| size >= MIN_COMMON).chain(neighbour);
        let score = |right: Block| {
            let (common, is_neighbour) = (own.common(&profile.blocks[right]), Some(right) == neighbour);
            (is_neighbour || common >= MIN_COMMON).then_some(())?;
            let distance = size + free.get(&right)? - 2 * common;
            let score = common - distance / 3 + if is_neighbour { NEIGHBOUR_BONUS } else { 0 };
            (score > 0).then_some((score, right))
        };
        let Some((_, right)) = candidates.filter_map(score).max_by_key(|&(score, _)| score) else { continue };
        free.remove(&right);
        pairs.push([left, right]);
        for [next, partner] in profile.paired_successors([left, right]).unwrap_or_default() {
            neighbours.entry(next).or_insert(partner);
        }
    }
    align::plan(profile, arms, &pairs)
}
