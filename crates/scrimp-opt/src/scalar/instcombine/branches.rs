//! Folds into the conditions of branches and switches.

use scrimp_ir::{ApInt, BinOp, CastOp, Inst, Op};

use super::choices::is_native;
use super::conditions::negated;
use super::{Change, Combiner};

/// Swaps the targets of each branch on a negation. They all go at once, since each costs the dominator tree.
pub(super) fn invert_conditions(combiner: &mut Combiner) {
    let dominators = combiner.dominators.clone();
    for &block in dominators.reverse_postorder() {
        let func = &mut *combiner.func;
        let branch = func.terminator(block);
        let (Op::CondBr, &[condition, if_true, if_false]) = (func.op(branch), func.operands(branch)) else { continue };
        if let Some(source) = negated(func, condition) {
            func.set_operands(branch, &[source, if_false, if_true]);
            let weightless =
                func.ctx.filter_attachments(func.attachments(branch), |kind, _| func.ctx.text(kind) != "prof");
            func.set_attachments(branch, weightless);
            combiner.release(condition);
            combiner.cx.count("branches inverted", 1);
        }
    }
}

/// Applies to the cases, backwards, what was applied to the value.
pub(super) fn simplify_switch(combiner: &mut Combiner, switch: Inst) -> Option<Change> {
    let (func, ctx) = (&*combiner.func, &combiner.cx.module.ctx);
    let value = func.operand(switch, 0).as_inst()?;
    let (op, flags, operands) = (func.op(value), func.flags(value), func.operands(value));
    let source = *operands.first()?;
    let undo = |case: &ApInt| match op {
        Op::Binary(BinOp::Add) if func.has_one_use(value) => Some(case - ctx.as_int(operands[1])?),
        Op::Cast(CastOp::Trunc) if flags.contains(scrimp_ir::Flags::NUW) && is_native(combiner, source) => {
            Some(case.resize(func.ty(source).int_bits()?))
        }
        Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt)) if is_native(combiner, source) => {
            let narrow = case.resize(func.ty(source).int_bits()?);
            (scrimp_ir::arith::int_cast(cast, Default::default(), &narrow, case.bits()).as_ref() == Ok(case))
                .then_some(narrow)
        }
        _ => None,
    };
    let cases: Vec<ApInt> = func.cases(switch).map(|(case, _)| undo(ctx.as_int(case)?)).collect::<Option<_>>()?;
    if cases.is_empty() {
        return None;
    }
    for (position, case) in cases.into_iter().enumerate() {
        combiner.func.set_operand(switch, 2 + 2 * position, ctx.apint(case));
    }
    Some(combiner.set_operand(switch, 0, source))
}
