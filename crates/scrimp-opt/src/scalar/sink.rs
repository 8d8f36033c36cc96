//! Moves instructions down to the block that needs them, so that other paths neither run them nor hold their results.
//!
//! ```text
//!       %a = mul i32 %x, %y                          br i1 %c, label %then, label %else
//!       br i1 %c, label %then, label %else   =>   then: %a = mul i32 %x, %y
//! then: ret i32 %a                                   ret i32 %a
//! ```
//!
//! The new block dominates all users and is dominated by the old one, and the instruction has no side effects. One
//! that reads memory moves a single edge at a time, past nothing that writes. Nothing moves into another loop.

use scrimp_ir::{AttrKind, Block, DomTree, Function, Inst, ModRef, Op};

use crate::PassContext;
use crate::analysis::loops::Loops;

/// How far up the dominator tree the search for a place goes, which bounds the work for each use.
const MAX_CLIMB: usize = 32;

/// The pass `sink`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let (tree, loops) = (func.dominators(), Loops::new(func));
    let mut sunk = 0;
    // Users first, so that a whole expression follows its root.
    for &block in tree.reverse_postorder().iter().rev() {
        if func.succs(block).nth(1).is_none() {
            continue;
        }
        let mut is_written_below = false;
        let mut next = func.last_inst(block);
        while let Some(inst) = next {
            next = func.prev_inst(inst);
            let access = cx.memory_access(func, inst);
            is_written_below |= access.contains(ModRef::WRITE);
            let reads = access.contains(ModRef::READ);
            if is_movable(func, cx, inst)
                && !(reads && is_written_below)
                && let Some(target) = find_target(func, &tree, &loops, inst, reads)
                && let Some(position) = func.first_insertion_point(target)
            {
                func.place(inst, position);
                sunk += 1;
            }
        }
    }
    cx.count("instructions sunk", sunk);
}

fn is_movable(func: &Function, cx: &PassContext, inst: Inst) -> bool {
    match func.op(inst) {
        Op::Phi | Op::Alloca { .. } => false,
        Op::Call(..) if cx.call_has_attr(func, inst, AttrKind::Convergent) => false,
        // Inline assembly may read registers that nothing here tracks.
        Op::Call(..) if func.callee(inst).is_none() => false,
        _ => !cx.has_side_effects(func, inst),
    }
}

fn find_target(func: &Function, tree: &DomTree, loops: &Loops, inst: Inst, reads: bool) -> Option<Block> {
    let home = func.block_of(inst);
    let ancestors = |block| std::iter::successors(Some(block), |&block| tree.idom(block)).take(MAX_CLIMB);
    let mut needed_in = func.uses(inst).map(|found| func.use_block(found)).filter(|&block| tree.is_reachable(block));
    let first = needed_in.next()?;
    let lowest = needed_in.try_fold(first, |common, block| {
        ancestors(common).find(|&above| tree.dominates(above, block)).filter(|&above| above != home)
    })?;
    ancestors(lowest).take_while(|&block| block != home).find(|&block| {
        loops.innermost(block) == loops.innermost(home)
            && !func.op(func.first_non_phi(block)).is_exception_pad()
            && (!reads || func.single_pred(block) == Some(home))
    })
}
