//! Moves what every arm of a branch computes to before the branch, where one copy serves all.
//!
//! ```text
//!                                            %a = load i32, ptr %p
//!        br i1 %c, label %left, ...          br i1 %c, label %left, ...
//! left:  %a = load i32, ptr %p        =>
//! right: %b = load i32, ptr %p
//! ```
//!
//! Every path ran the instruction anyway, so it only has to be able to pass what precedes it in each arm. Branches are
//! visited from the bottom up, which lets an instruction climb a whole tree of them. Leaves the control-flow graph intact.

use scrimp_ir::{Block, Function, Inst, ModRef, Op, Position};
use smallvec::SmallVec;

use crate::PassContext;
use crate::analysis::alias::AliasAnalysis;

use crate::utils::motion::{clobbers_registers, favors_size, is_pinned_call, move_to_other_block};
use crate::utils::numbering::Expression;
use crate::utils::promises::merge_promises;

/// How far into each arm instructions are looked for.
const WINDOW: usize = 48;

/// The pass `gvn-hoist`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let mut alias = AliasAnalysis::new(cx);
    for &block in func.dominators().reverse_postorder().iter().rev() {
        let Some(arms) = arms_of(func, block) else { continue };
        let candidates: Vec<Inst> = func.insts(arms[0]).take(WINDOW).collect();
        for inst in candidates {
            if let Some(twins) = twins(func, cx, &mut alias, inst, &arms) {
                move_to_other_block(func, inst, Position::Before(func.terminator(block)));
                for &twin in &twins {
                    merge_promises(func, cx, inst, twin);
                    func.replace_inst(twin, inst);
                }
                cx.count("instructions merged", twins.len());
            }
        }
    }
}

/// The successors of a block, if there are several and nothing else leads to them.
fn arms_of(func: &Function, block: Block) -> Option<SmallVec<[Block; 2]>> {
    if !matches!(func.op(func.terminator(block)), Op::CondBr | Op::Switch) {
        return None;
    }
    let mut arms: SmallVec<[Block; 2]> = func.succs(block).collect();
    arms.sort_unstable();
    arms.dedup();
    arms.retain(|arm| func.first_inst(*arm).is_some_and(|first| func.op(first) != Op::Unreachable));
    (arms.len() > 1 && arms.iter().all(|&arm| func.preds(arm).all(|pred| pred == block))).then_some(arms)
}

/// For an instruction of the first arm, its equals in the others, if all can move to before the branch.
fn twins(
    func: &Function,
    cx: &PassContext,
    alias: &mut AliasAnalysis,
    inst: Inst,
    arms: &[Block],
) -> Option<SmallVec<[Inst; 2]>> {
    let is_from_arm = |operand: &scrimp_ir::Value| operand.as_inst().is_some_and(|def| func.block_of(def) == arms[0]);
    if !is_candidate(func, cx, inst) || func.operands(inst).iter().any(is_from_arm) {
        return None;
    }
    let expression = Expression::of(func, inst);
    let is_twin = |&other: &Inst| {
        func.operands(inst).iter().all(|operand| func.operands(other).contains(operand))
            && Expression::of(func, other) == expression
            && is_candidate(func, cx, other)
    };
    let twins: SmallVec<[Inst; 2]> =
        arms[1..].iter().map(|&arm| func.insts(arm).take(WINDOW).find(is_twin)).collect::<Option<_>>()?;
    let can_move = twins.iter().chain([&inst]).all(|&member| can_lead_its_block(func, cx, alias, member));
    can_move.then_some(twins)
}

fn is_candidate(func: &Function, cx: &PassContext, inst: Inst) -> bool {
    match func.op(inst) {
        Op::Load(access) | Op::Store(access) => access.is_plain(),
        Op::Binary(_) => true,

        Op::Call(..) => {
            !is_pinned_call(func, cx, inst)
                && !cx.is_volatile_call(func, inst)
                && !cx.called_intrinsic(func, inst).is_some_and(|intrinsic| intrinsic.is_hint())
        }
        _ => cx.is_speculatable(func, inst),
    }
}

fn can_lead_its_block(func: &Function, cx: &PassContext, alias: &mut AliasAnalysis, inst: Inst) -> bool {
    let mut earlier = func.insts(func.block_of(inst)).take_while(|&other| other != inst);
    // A value that is live across a call costs more than computing it twice.
    if favors_size(func, cx) && earlier.clone().any(|other| clobbers_registers(func, cx, other)) {
        return false;
    }
    if cx.is_speculatable(func, inst) {
        return true;
    }
    let (location, effect) = (alias.accessed(func, inst), cx.memory_access(func, inst));
    let conflict =
        if effect == ModRef::READ && cx.always_continues(func, inst) { ModRef::WRITE } else { ModRef::all() };
    earlier.all(|other| {
        let other_effect = match &location {
            Some(location) => alias.mod_ref(func, other, &location.clone().untyped()),
            None if effect.is_empty() && cx.always_continues(func, inst) => ModRef::empty(),
            None => cx.memory_access(func, other),
        };
        let is_dynamic_alloca = matches!(func.op(other), Op::Alloca { .. });
        cx.always_continues(func, other) && !other_effect.intersects(conflict) && !is_dynamic_alloca
    })
}
