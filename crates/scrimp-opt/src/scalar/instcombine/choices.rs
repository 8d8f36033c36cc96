//! Moves an operation into the select or phi that feeds it, where it folds away.
//!
//! ```text
//! %s = select i1 %c, i32 4, i32 7
//! %r = add i32 %s, 1                =>    %r = select i1 %c, i32 5, i32 8
//! ```

use scrimp_ir::{Block, CastOp, Inst, IntPred, Op, Position, Value};
use smallvec::SmallVec;

use super::{Change, Combiner};
use crate::utils::rewrite::is_wide_constant;
use crate::utils::simplify::simplify_with;

/// A phi with more entries is left alone, since each change to one of them would have it looked at again.
pub(super) const MAX_ENTRIES: usize = 256;

/// Applies to an operation whose only variable operand is a select or phi.
pub(super) fn fold_into_choice(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let func = &*combiner.func;
    let mut variables = func.operands(inst).iter().filter(|operand| !operand.is_const());
    let choice = variables.next().filter(|_| variables.next().is_none())?.as_inst()?;
    match func.op(choice) {
        _ if combiner.cx.ctx.is_vector(func.ty(choice)) || combiner.cx.ctx.is_vector(func.ty(inst)) => None,
        Op::Select => into_select(combiner, inst, choice),
        Op::Phi if func.has_one_use(choice) && func.incoming(choice).len() <= MAX_ENTRIES => {
            into_phi(combiner, inst, choice)
        }
        _ => None,
    }
}

fn into_select(combiner: &mut Combiner, inst: Inst, select: Inst) -> Option<Change> {
    let &[condition, if_true, if_false] = combiner.func.operands(select) else { return None };
    let arms = [if_true, if_false].map(|arm| (arm, folded(combiner, inst, select, arm)));
    let (is_test, alone) = (matches!(combiner.func.op(inst), Op::ICmp(_)), combiner.func.has_one_use(select));
    // A select of truth values is only logic, but any other may cost a branch.
    let pays = match arms.iter().filter_map(|arm| arm.1).filter(|result| result.is_const()).count() {
        2 => alone || is_test,
        1 => alone && is_test,
        _ => false,
    };
    pays.then(|| {
        let [if_true, if_false] =
            arms.map(|(arm, result)| result.unwrap_or_else(|| copy_for(combiner, inst, select, arm, inst)));
        Change::Replace(combiner.builder(inst).select(condition, if_true, if_false))
    })
}

/// One entry may need a copy of the operation, which then takes the place of the original.
fn into_phi(combiner: &mut Combiner, inst: Inst, phi: Inst) -> Option<Change> {
    let func = &*combiner.func;
    let block = func.block_of(phi);
    let mut entries = SmallVec::<[(Value, Block); 8]>::new();
    let mut unfolded = None;
    for (value, pred) in func.incoming(phi) {
        // What a value of a loop simplifies to may be of another trip round it, unless it is constant.
        let forward = combiner.dominators.is_reachable(pred)
            && combiner.dominators.rpo_number(pred) < combiner.dominators.rpo_number(block);
        let result = folded(combiner, inst, phi, value).filter(|result| result.is_const() || forward);
        if result.is_none() {
            let can_copy = forward && func.block_of(inst) == block && func.op(func.terminator(pred)) == Op::Br;
            if !can_copy || !combiner.cx.is_speculatable(func, inst) || unfolded.replace(entries.len()).is_some() {
                return None;
            }
        }
        entries.push((result.unwrap_or(value), pred));
    }
    let narrows = func.op(inst) == Op::Cast(CastOp::Trunc) && !is_native(combiner, inst);
    if narrows && unfolded.is_some() {
        return None;
    }
    if let Some(position) = unfolded {
        let (value, pred) = entries[position];
        entries[position].0 = copy_for(combiner, inst, phi, value, combiner.func.terminator(pred));
    }
    let ty = combiner.func.ty(inst);
    Some(Change::Replace(combiner.builder(phi).phi(ty, &entries).into()))
}

/// Whether the target has registers as wide as an integer.
pub(super) fn is_native(combiner: &Combiner, value: impl Into<Value>) -> bool {
    combiner.func.ty(value).int_bits().is_some_and(|bits| combiner.cx.layout.native_int_bits.contains(&bits))
}

/// What `inst` gives when `choice` is `value`, unless that is a dearer constant than `value`.
fn folded(combiner: &Combiner, inst: Inst, choice: Inst, value: Value) -> Option<Value> {
    let substitute = |operand| if operand == choice.into() { value } else { operand };
    let ctx = &combiner.cx.ctx;
    let is_dear = |value: Value| {
        value.is_const()
            && !ctx.is_zero(value)
            && !ctx.is_undefined(value)
            && ctx.as_int(value).is_none_or(is_wide_constant)
    };
    simplify_with(combiner.cx, combiner.func, inst, substitute).filter(|&result| !is_dear(result) || is_dear(value))
}

fn copy_for(combiner: &mut Combiner, inst: Inst, choice: Inst, value: Value, before: Inst) -> Value {
    let copy = combiner.func.copy_inst(inst);
    let index = combiner.func.operands(inst).iter().position(|&operand| operand == choice.into());
    combiner.func.set_operand(copy, index.expect("the choice is an operand"), value);
    combiner.func.place(copy, Position::Before(before));
    copy.into()
}

/// In `x == 3 ? x + 1 : y`, the first arm is 4.
pub(super) fn use_condition(combiner: &mut Combiner, select: Inst) -> Option<Change> {
    let func = &*combiner.func;
    let (Op::ICmp(pred), &[subject, constant]) = func.def(func.operand(select, 0))? else { return None };
    func.ctx.as_int(constant).filter(|_| pred.is_equality())?;
    let index = if pred == IntPred::Eq { 1 } else { 2 };
    let arm =
        combiner.single_use_inst(func.operand(select, index)).filter(|&arm| func.operands(arm).contains(&subject))?;
    let known = simplify_with(combiner.cx, func, arm, |operand| if operand == subject { constant } else { operand })?;
    Some(combiner.set_operand(select, index, known))
}
