//! Moves a loop's test to its bottom where the first test is sure to pass, which saves the jump back.
//!
//! ```text
//! head: %i = phi i32 [0, %entry], [%next, %body]          body: %i = phi i32 [0, %entry], [%next, %head]
//!       %go = icmp ult i32 %i, 8                     =>         ...
//!       br i1 %go, label %body, label %done               head: %go = icmp ult i32 %next, 8
//! body: ... br label %head                                      br i1 %go, label %body, label %done
//! ```
//!
//! This is jump threading of the edge into the loop. No guard is left in front of the loop, and nothing is copied.

use scrimp_ir::{Attachments, DomTree, Function, Op, Use};

use super::jump_threading::repair_budget;
use crate::PassContext;
use crate::analysis::loops::{Loop, Loops};
use crate::utils::threading::Junction;

/// The pass `loop-rotate`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let (tree, loops) = (func.dominators(), Loops::new(func));
    let mut repairs_left = repair_budget(func);
    // Rotating a loop changes only what its header dominates, so in this order the tree is right above each loop.
    let rotated = loops.innermost_first().filter_map(|id| rotate(func, cx, &tree, &loops, id, &mut repairs_left));
    cx.count("loops rotated", rotated.count());
}

fn rotate(
    func: &mut Function,
    cx: &PassContext,
    tree: &DomTree,
    loops: &Loops,
    id: Loop,
    repairs_left: &mut usize,
) -> Option<()> {
    let header = loops.header(id);
    let test = func.terminator(header);
    let is_inside = |block| loops.contains(id, block);
    if func.op(test) != Op::CondBr || func.succs(header).all(is_inside) {
        return None;
    }
    let (back_edges, entries): (Vec<Use>, Vec<Use>) =
        func.uses(header).partition(|edge| is_inside(func.block_of(edge.inst)));
    let jump_back = back_edges.iter().map(|edge| edge.inst).find(|&latch| func.op(latch) == Op::Br)?;
    let [entry] = entries[..] else { return None };
    let junction = Junction::new(func, header)?;
    let mut route =
        junction.route(func, cx, Some(tree), entry).filter(|route| route.cost == 0 && is_inside(route.target))?;
    *repairs_left = repairs_left.checked_sub(junction.escaping(func).count())?;

    if !func.has_one_use(route.target) {
        // The body starts with an inner loop, which keeps a header of its own.
        let edge = func.uses(route.target).find(|edge| edge.inst == test)?;
        route.target = func.split_edge(edge);
    }
    junction.bypass(func, vec![route]);
    func.set_attachments(test, func.attachments(jump_back));
    func.set_attachments(jump_back, Attachments::EMPTY);
    func.place_block(header, Some(func.block_of(jump_back)));
    Some(())
}
