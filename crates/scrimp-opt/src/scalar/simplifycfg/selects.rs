//! Turns a branch that only chooses between values into a `select`.
//!
//! ```text
//!       br i1 %c, label %then, label %join
//! then: %y = add i32 %x, 1                          =>    %y = add i32 %x, 1
//!       br label %join                                    %p = select i1 %c, i32 %y, i32 0
//! join: %p = phi i32 [%y, %then], [0, %entry]
//! ```
//!
//! The arms hold only instructions that are harmless wherever they run, and a `select` passes on no poison from the
//! value that it does not choose. On a machine without conditional moves it is a branch again, so this is done where
//! it costs nothing, for the sake of the arithmetic that a `select` can become.

use scrimp_ir::{Block, Builder, Function, Inst, Op, Position, Value};
use smallvec::SmallVec;

use super::blocks::jump_target;
use crate::PassContext;
use crate::utils::{edges, promises};

/// The most instructions that the two arms may hold together.
const MAX_SPECULATED: usize = 1;
/// The most phis that may differ between the arms.
const MAX_SELECTS: usize = 1;

/// Flattens the triangle or diamond that starts at the conditional branch of `block`.
pub fn form(func: &mut Function, cx: &PassContext, block: Block) {
    let branch = func.terminator(block);
    let condition = func.operand(branch, 0);
    // For each side, the block from which the join is entered, and the join.
    let [(if_true, join), (if_false, other_join)] = [1, 2].map(|side| {
        let arm = func.operand(branch, side).block();
        let is_short =
            func.has_one_use(arm) && !func.is_address_taken(arm) && func.insts(arm).nth(MAX_SPECULATED + 1).is_none();
        jump_target(func, arm).filter(|_| is_short).map_or((block, arm), |join| (arm, join))
    });
    if join != other_join {
        return;
    }
    let arms = [if_true, if_false].into_iter().filter(|&arm| arm != block);
    let moved: SmallVec<[Inst; 4]> =
        arms.clone().flat_map(|arm| func.insts(arm)).filter(|&inst| func.op(inst) != Op::Br).collect();
    if moved.len() > MAX_SPECULATED || !moved.iter().all(|&inst| is_cheap(func, cx, inst)) {
        return;
    }
    let choices: SmallVec<[(Inst, Value, Value); 4]> = func
        .phis(join)
        .map(|phi| (phi, edges::entry_from(func, phi, if_true), edges::entry_from(func, phi, if_false)))
        .collect();
    let mut differing = choices.iter().filter(|(_, one, another)| one != another);
    if differing.clone().count() > MAX_SELECTS || !differing.all(|&(phi, ..)| func.ty(phi).is_scalar()) {
        return;
    }

    for inst in moved {
        func.place(inst, Position::Before(branch));
        promises::drop_promises_for_speculation(func, inst);
    }
    for side in [if_true, if_false] {
        func.remove_phi_entries(join, side);
    }
    for (phi, one, another) in choices {
        let chosen = if one == another { one } else { Builder::before(func, branch).select(condition, one, another) };
        func.add_incoming(phi, chosen, block);
    }
    edges::jump_to(func, cx, block, join);
    arms.for_each(|arm| func.erase_block(arm));
    cx.count("branches made selects", 1);
}

/// Whether an instruction may run in vain, and is no call to a library on a small machine.
fn is_cheap(func: &Function, cx: &PassContext, inst: Inst) -> bool {
    let is_integral = |value: Value| func.ty(value).is_int() || func.ty(value).is_ptr();
    cx.is_speculatable(func, inst)
        && !matches!(func.op(inst), Op::Binary(op) if op.is_division())
        && is_integral(inst.into())
        && func.operands(inst).iter().copied().all(is_integral)
}
