//! Gives loops a preheader and exit blocks of their own, so that code can move out of them.
//!
//! ```text
//! a:    br i1 %c, label %loop, label %out         a:    br i1 %c, label %pre, label %out
//!                                            =>   pre:  br label %loop
//! loop: ...                                       loop: ...
//! ```
//!
//! The new blocks hold only phis and a jump, so every path computes what it did. Edges that cannot be split, into an
//! exception pad or out of an `indirectbr` or `callbr`, stay as they are.

use scrimp_ir::{Block, Builder, Function, Inst, Op, Use, Value};

use crate::PassContext;
use crate::analysis::loops::Loops;

/// The pass `loop-simplify`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let before = func.block_capacity();
    let loops = add_preheaders(func, Loops::new(func));
    add_dedicated_exits(func, loops);
    cx.count("blocks added", func.block_capacity() - before);
}

/// Gives every loop that can have one a preheader, and returns the loops as they then are.
pub fn add_preheaders(func: &mut Function, loops: Loops) -> Loops {
    let revision = func.revision();
    for id in loops.outermost_first() {
        if loops.preheader(func, id).is_none() {
            split_predecessors(func, loops.header(id), |pred| !loops.contains(id, pred), ".preheader");
        }
    }
    if func.revision() == revision { loops } else { Loops::new(func) }
}

/// Makes every exit block that allows it reachable from its loop alone, and returns the loops as they then are.
pub fn add_dedicated_exits(func: &mut Function, loops: Loops) -> Loops {
    let revision = func.revision();
    // To an outer loop a new block looks like an exit, but one that only its own blocks reach, and so is left alone.
    for id in loops.innermost_first() {
        for exit in loops.exit_blocks(func, id) {
            let inside = |pred: Block| loops.contains(id, pred);
            if !func.preds(exit).all(inside) {
                split_predecessors(func, exit, inside, ".loopexit");
            }
        }
    }
    if func.revision() == revision { loops } else { Loops::new(func) }
}

/// Sends the edges into `block` from the `chosen` predecessors through one new block, named like it with a suffix.
/// Does nothing if there is no such edge, or one of them cannot be split.
pub fn split_predecessors(
    func: &mut Function,
    block: Block,
    chosen: impl Fn(Block) -> bool,
    suffix: &str,
) -> Option<Block> {
    let is_chosen = |edge: &Use| func.has_inst(edge.inst) && chosen(func.block_of(edge.inst));
    let edges: Vec<Use> = func.uses(block).filter(is_chosen).collect();
    let is_fixed = |edge: &Use| matches!(func.op(edge.inst), Op::IndirectBr | Op::CallBr(_));
    if func.op(func.first_non_phi(block)).is_exception_pad() || edges.iter().any(is_fixed) {
        return None;
    }
    let model = edges.first()?.inst;
    let middle = func.add_block_after(func.block_of(model));
    func.name_after(middle, block, suffix);
    for phi in func.phis(block).collect::<Vec<Inst>>() {
        let (moved, kept): (Vec<_>, Vec<_>) = func.incoming(phi).partition(|&(_, pred)| chosen(pred));
        let mut merged = moved[0].0;
        if moved.iter().any(|&(value, _)| value != merged) {
            let ty = func.ty(phi);
            merged = Builder::at_end(func, middle).phi(ty, &moved).into();
            func.name_after(merged, phi, suffix);
        }
        let entries = kept.into_iter().chain([(merged, middle)]);
        func.set_operands(phi, &entries.flat_map(|(value, pred)| [value, pred.into()]).collect::<Vec<Value>>());
    }
    edges.iter().for_each(|edge| func.set_operand(edge.inst, edge.index, middle));
    let jump = Builder::at_end(func, middle).br(block);
    func.set_location(jump, func.location(model));
    Some(middle)
}
