//! Sends control straight to where a later branch is sure to send it.
//!
//! ```text
//! a:    br label %join                                   a:    br label %yes
//! b:    br label %join                                   b:    br label %join
//! join: %p = phi i32 [1, %a], [%x, %b]            =>     join: %c = icmp ne i32 %x, 0
//!       %c = icmp ne i32 %p, 0                                 br i1 %c, label %yes, label %no
//!       br i1 %c, label %yes, label %no
//! ```
//!
//! The outcome follows from the entries of phis and from the branches that led to the edge. What the bypassed block
//! does besides branching would have to be copied, so only blocks that do next to nothing else are bypassed. Loop
//! headers are left alone, since a second way into a loop hides it from the loop passes.

use scrimp_ir::{Block, EntitySet, Function, Use};

use crate::PassContext;
use crate::utils::threading::{Junction, Route};
use crate::utils::{dead, edges};

/// A bypass lets the next block be bypassed in the same sweep, so further sweeps find little.
const MAX_SWEEPS: usize = 3;
/// How many instructions may be copied in all to be rid of a block and its branch.
const MAX_COPIES: usize = 2;

/// The pass `jump-threading`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let mut repairs_left = repair_budget(func);
    for _ in 0..MAX_SWEEPS {
        let revision = func.revision();
        func.remove_unreachable_blocks();
        let headers = cycle_headers(func);
        for &block in func.dominators().reverse_postorder() {
            if !headers.contains(block) {
                thread(func, cx, block, &mut repairs_left);
            }
        }
        if func.revision() == revision {
            return;
        }
    }
    func.remove_unreachable_blocks();
}

/// For how many values a pass may repair SSA form, each of which can take a search of the whole function.
pub(super) fn repair_budget(func: &Function) -> usize {
    20_000_000 / func.blocks().count()
}

/// The targets of back edges.
pub(super) fn cycle_headers(func: &Function) -> EntitySet<Block> {
    let tree = func.dominators();
    let mut headers = EntitySet::with_capacity(func.block_capacity());
    for &block in tree.reverse_postorder() {
        headers.extend(func.succs(block).filter(|&succ| tree.rpo_number(succ) <= tree.rpo_number(block)));
    }
    headers
}

/// Bypasses `block` on every edge where that is free. Each result that needs new phis takes one of `repairs_left`.
pub(super) fn thread(func: &mut Function, cx: &PassContext, block: Block, repairs_left: &mut usize) {
    let Some(junction) = Junction::new(func, block) else { return };
    let entries: Vec<Use> = func.uses(block).collect();
    let mut routes: Vec<Route> = entries.iter().filter_map(|&edge| junction.route(func, cx, None, edge)).collect();
    let Some(first_target) = routes.first().map(|route| route.target) else { return };
    if routes.len() == entries.len() && routes.iter().all(|route| route.target == first_target) {
        cx.count("branches decided", 1);
        return edges::jump_to(func, cx, block, first_target);
    }
    // If no edge is left, the block itself goes and pays for the copies.
    let is_emptied =
        routes.len() == entries.len() && routes.iter().map(|route| route.cost).sum::<usize>() <= MAX_COPIES;
    routes.retain(|route| is_emptied || route.cost == 0);
    if let Some(left) = repairs_left.checked_sub(junction.escaping(func).count()).filter(|_| !routes.is_empty()) {
        *repairs_left = left;
        cx.count("edges threaded", routes.len());
        let conditions: Vec<_> = func.phis(block).flat_map(|phi| func.incoming(phi)).map(|(value, _)| value).collect();
        junction.bypass(func, routes);
        if func.is_unused(block) && !func.is_address_taken(block) {
            func.erase_block(block);
        }
        for value in conditions {
            dead::erase_if_dead(func, cx, value);
        }
    }
}
