//! Finds the pairs of arms that are worth planning for.
//!
//! Besides the two sides of each branch, any two blocks that do not dominate each other can head a pair. Each block
//! proposes the few that resemble it most: among the cases of its switch or the next link of its else-if chain, or in
//! a wide search anywhere in the function.

use std::cmp::Reverse;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{Block, Op, SecondaryMap};

use super::profile::{Fingerprint, Profile};

/// The bytes that two arms must have in common.
const MIN_COMMON: i32 = 10;
/// How many blocks of about its size a block is compared with.
const WINDOW: usize = 64;
/// How many of those it proposes.
const PROPOSALS: usize = 2;
/// The most arms that are fused in one trial.
const MAX_TWINS: usize = 24;

/// The summaries of all arms.
pub struct Sites<'a> {
    profile: &'a Profile<'a>,
    arms: SecondaryMap<Block, Fingerprint>,
}

impl<'a> Sites<'a> {
    pub fn new(profile: &'a Profile<'a>) -> Sites<'a> {
        let mut arms = profile.blocks.clone();
        for &block in profile.tree.preorder().iter().rev() {
            if let Some(parent) = profile.tree.idom(block) {
                let own = arms[block];
                arms[parent].add(&own);
            }
        }
        Sites { profile, arms }
    }

    /// The pairs of heads.
    pub fn pairs(&self, is_wide: bool) -> Vec<[Block; 2]> {
        let Profile { func, tree, blocks, .. } = self.profile;
        let mut pairs: IndexSet<[Block; 2], FxBuildHasher> = IndexSet::default();
        let mut propose = |mut pair: [Block; 2]| {
            pair.sort_unstable_by_key(|&block| tree.rpo_number(block));
            pairs.insert(pair);
        };
        for &block in tree.preorder() {
            if let Some((Op::CondBr, &[_, left, right])) = func.def(func.terminator(block).into()) {
                let pair = [left.block(), right.block()];
                if self.arms[pair[0]].common(&self.arms[pair[1]]) >= MIN_COMMON && self.profile.are_arms(pair) {
                    propose(pair);
                }
            }
        }
        if is_wide {
            for prints in [&self.arms, blocks] {
                self.nearest(tree.preorder().iter().copied(), prints, PROPOSALS, &mut propose);
            }
        } else {
            for &block in tree.preorder().iter().filter(|&&block| func.succs(block).nth(1).is_some()) {
                let is_link = |succ: Block| func.has_one_use(succ) && func.op(func.terminator(succ)) == Op::CondBr;
                let links = func.succs(block).filter(|&succ| is_link(succ)).flat_map(|link| func.succs(link));
                let heads = func.succs(block).chain(links).filter(|&head| func.has_one_use(head));
                self.nearest(heads, &self.arms, 1, &mut propose);
            }
        }
        pairs.into_iter().collect()
    }

    /// Proposes for each of `heads` the `count` smaller ones whose `prints` resemble its own most.
    fn nearest(
        &self,
        heads: impl Iterator<Item = Block>,
        prints: &SecondaryMap<Block, Fingerprint>,
        count: usize,
        propose: &mut impl FnMut([Block; 2]),
    ) {
        let func = self.profile.func;
        let sized = heads.map(|block| (prints[block].size(), block));
        let mut sized: Vec<(i32, Block)> = sized.filter(|&(size, _)| size >= MIN_COMMON).collect();
        sized.sort_by_key(|&(size, _)| Reverse(size));
        for (index, &(size, block)) in sized.iter().enumerate() {
            let score = |&(other_size, other): &(i32, Block)| {
                let common = prints[block].common(&prints[other]);
                let score = common - (size + other_size - 2 * common) / 2;
                (score >= MIN_COMMON && self.profile.are_arms([block, other])).then(|| {
                    // Arms that go on to the same place need no branch to part.
                    let rejoins = func.succs(block).take(2).any(|succ| func.succs(other).take(2).any(|to| to == succ));
                    (score + if rejoins { MIN_COMMON } else { 0 }, other)
                })
            };
            let mut scored: Vec<_> = sized[index + 1..].iter().take(WINDOW).filter_map(score).collect();
            scored.sort_by_key(|&(score, _)| Reverse(score));
            scored.iter().take(count).for_each(|&(_, other)| propose([block, other]));
        }
    }

    /// The heads of further arms that look exactly like both of `pair`, and leave for the same place.
    pub fn twins(&self, pair: [Block; 2]) -> Vec<Block> {
        let Profile { func, tree, .. } = self.profile;
        let exit = |head: Block| {
            let blocks = tree.subtree(head).iter();
            blocks.flat_map(|&block| func.succs(block)).find(|&succ| !tree.dominates(head, succ))
        };
        let keys = |head: Block| self.profile.body(head).map(|inst| self.profile.insts[inst].0);
        let looks_alike = |head: Block| {
            tree.subtree(head).len() == tree.subtree(pair[0]).len()
                && keys(head).eq(keys(pair[0]))
                && exit(head) == exit(pair[0])
        };
        if !looks_alike(pair[1]) {
            return Vec::new();
        }
        let others = tree.preorder().iter().copied().filter(|head| !pair.contains(head));
        others.filter(|&head| looks_alike(head)).take(MAX_TWINS).collect()
    }
}
