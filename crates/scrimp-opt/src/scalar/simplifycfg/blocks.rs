//! Removes jumps: a block absorbs a successor that only it leads to, and edges skip a block that only jumps on.

use scrimp_ir::{Block, EntitySet, Function, Op, Use};
use smallvec::SmallVec;

use crate::PassContext;
use crate::analysis::progress::loop_properties;
use crate::utils::edges;

/// The block to which `block` jumps unconditionally, unless that is itself.
pub fn jump_target(func: &Function, block: Block) -> Option<Block> {
    let jump = func.terminator(block);
    (func.op(jump) == Op::Br).then(|| func.operand(jump, 0).block()).filter(|&target| target != block)
}

/// Appends to `block` the chain of blocks that always follow it and nothing else.
pub fn absorb_successors(func: &mut Function, cx: &PassContext, block: Block) {
    while let Some(next) =
        jump_target(func, block).filter(|&next| func.has_one_use(next) && !func.is_address_taken(next))
    {
        super::phis::fold_single_entries(func, next);
        func.erase(func.terminator(block));
        func.move_tail(func.first_non_phi(next), block);
        func.rename_pred(next, block);
        func.erase_block(next);
        cx.count("blocks merged", 1);
    }
}

/// Leads the edges into a block that has only phis and a jump to the jump's target, as far as its phis allow.
pub fn forward(func: &mut Function, cx: &PassContext, block: Block, headers: &mut EntitySet<Block>) {
    let Some(target) = jump_target(func, block) else { return };
    let jump = func.terminator(block);
    let is_empty = func.prev_inst(jump).is_none_or(|previous| func.op(previous) == Op::Phi);
    let feeds_only_the_target =
        |phi| func.uses(phi).all(|found| func.use_block(found) == block && func.block_of(found.inst) == target);
    if !is_empty
        || block == func.entry()
        || func.is_address_taken(block)
        || !func.phis(block).all(feeds_only_the_target)
    {
        return;
    }
    let entries: SmallVec<[Use; 8]> = func.uses(block).collect();
    // A constant is loaded once here, but would be loaded on each edge.
    if entries.len() > 1 && func.phis(target).any(|phi| edges::entry_from(func, phi, block).is_const()) {
        return;
    }
    let has_loop_properties = loop_properties(func, cx, block).next().is_some();
    for edge in entries {
        let pred = func.block_of(edge.inst);
        let is_movable = edges::is_redirectable(func, edge) || matches!(func.op(edge.inst), Op::Invoke(_));
        // The properties of one loop must not end up on the back edge of another.
        let closes_no_other_loop =
            || func.op(edge.inst) != Op::Switch && !func.succs(pred).any(|succ| headers.contains(succ));
        if is_movable
            && (!has_loop_properties || closes_no_other_loop())
            && edges::can_bypass(func, pred, block, target)
        {
            edges::bypass(func, edge, target);
            if has_loop_properties {
                func.set_attachments(edge.inst, func.attachments(jump));
            }
            if headers.contains(block) {
                headers.insert(target);
            }
        }
    }
    if func.is_unused(block) {
        func.erase_block(block);
        cx.count("empty blocks removed", 1);
    }
}
