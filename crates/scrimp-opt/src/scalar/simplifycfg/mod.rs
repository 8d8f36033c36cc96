//! Cleans up the control-flow graph, and chooses the form of each branch that takes the fewest bytes.
//!
//! ```text
//!       br i1 true, label %a, label %b
//! a:    br label %join                      =>      ret i32 1
//! b:    br label %join
//! join: %p = phi i32 [1, %a], [2, %b]
//!       ret i32 %p
//! ```
//!
//! Each file holds a few rewrites around one block, and says why they are sound. A queue brings a block back when it
//! or a neighbour has changed.

mod blocks;
mod chains;
mod common_code;
mod common_dest;
mod identical;
mod phis;
mod selects;
pub(crate) mod switch_results;
mod terminators;
mod unreachable;

use std::collections::VecDeque;

use scrimp_ir::{Block, EntitySet, Function, Op};
use smallvec::SmallVec;

use super::jump_threading;
use crate::PassContext;

/// Merging equal blocks and deleting dead cycles can uncover more work, but less each time.
const MAX_ROUNDS: usize = 8;
/// Threading could chase an edge round a cycle whose header was merged away, so a round has a limit.
const MAX_REWRITES_PER_INST: usize = 8;

/// The pass `simplifycfg`.
pub fn run(func: &mut Function, cx: &PassContext) {
    unreachable::cut_after_dead_ends(func, cx);
    func.remove_unreachable_blocks();
    identical::merge_returns(func, cx);
    for _ in 0..MAX_ROUNDS {
        let order = func.dominators().reverse_postorder().to_vec();
        let mut headers = jump_threading::cycle_headers(func);
        // From the far end of a chain of empty blocks, each edge moves only once.
        for &block in order.iter().rev() {
            blocks::forward(func, cx, block, &mut headers);
        }
        drain(func, cx, &order, &mut headers);

        let revision = func.revision();
        func.remove_unreachable_blocks();
        identical::merge_blocks(func, cx, &order);
        if func.revision() == revision {
            break;
        }
    }
}

/// Removes the needless jumps and phis of some blocks, in time that does not depend on the rest of the function.
pub(crate) fn remove_jumps(func: &mut Function, cx: &PassContext, blocks: &[Block]) {
    type Rewrite = fn(&mut Function, &PassContext, Block);
    let forward: Rewrite = |func, cx, block| blocks::forward(func, cx, block, &mut EntitySet::new());
    for _ in 0..MAX_ROUNDS {
        let revision = func.revision();
        for rewrite in [phis::simplify, blocks::absorb_successors, forward, terminators::simplify] {
            for &block in blocks {
                if func.has_block(block) {
                    rewrite(func, cx, block);
                }
            }
        }
        if func.revision() == revision {
            break;
        }
    }
    func.remove_unreachable_blocks();
}

/// Simplifies each block, and again whenever something next to it has changed.
fn drain(func: &mut Function, cx: &PassContext, order: &[Block], headers: &mut EntitySet<Block>) {
    let mut queue: VecDeque<Block> = order.iter().copied().collect();
    let mut queued = EntitySet::with_capacity(func.block_capacity());
    queued.extend(order.iter().copied());
    let mut neighbours = SmallVec::<[Block; 16]>::new();
    let mut rewrites_left = MAX_REWRITES_PER_INST * func.inst_count();
    while let Some(block) = queue.pop_front() {
        while func.has_block(block) && rewrites_left > 0 {
            neighbours.extend(func.succs(block).chain(func.preds(block)));
            if !simplify_once(func, cx, block, headers) {
                neighbours.clear();
                break;
            }
            rewrites_left -= 1;
            neighbours.extend(func.succs(block).chain(func.preds(block)));
            for neighbour in neighbours.drain(..) {
                if !queued.contains(neighbour) {
                    queued.insert(neighbour);
                    queue.push_back(neighbour);
                }
            }
        }
        queued.remove(block);
    }
}

/// Applies the first rewrite that fits the block, and says whether there was one.
fn simplify_once(func: &mut Function, cx: &PassContext, block: Block, headers: &mut EntitySet<Block>) -> bool {
    let revision = func.revision();
    if block != func.entry() && func.preds(block).all(|pred| pred == block) {
        if !func.is_address_taken(block) {
            func.erase_block(block);
            cx.count("unreachable blocks removed", 1);
        }
        return func.revision() != revision;
    }
    type Rewrite = fn(&mut Function, &PassContext, Block);
    let first_to_fit = |func: &mut Function, rewrites: &[Rewrite]| {
        rewrites.iter().any(|rewrite| {
            rewrite(func, cx, block);
            func.revision() != revision
        })
    };
    if first_to_fit(func, &[phis::simplify, terminators::simplify, unreachable::propagate, blocks::absorb_successors]) {
        return true;
    }
    blocks::forward(func, cx, block, headers);
    if func.revision() == revision && !headers.contains(block) {
        jump_threading::thread(func, cx, block, &mut 0);
    }
    func.revision() != revision
        || match func.op(func.terminator(block)) {
            Op::CondBr => first_to_fit(func, &[common_code::hoist, chains::gather, common_dest::fold, selects::form]),
            Op::Switch => first_to_fit(func, &[common_code::hoist, chains::gather, switch_results::compute]),
            _ => false,
        }
        || (!headers.contains(block) && first_to_fit(func, &[common_code::sink]))
}
