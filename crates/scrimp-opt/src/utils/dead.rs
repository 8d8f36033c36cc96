//! Erasing instructions together with the operands that only they kept alive.

use scrimp_ir::{Function, Inst, Intrinsic, ModuleView, Op, Value};
use smallvec::SmallVec;

/// Erases `inst` whatever it does, and then every instruction that this leaves dead. Returns how many went.
pub fn erase_with_operands(func: &mut Function, module: &ModuleView, inst: Inst) -> usize {
    let mut pending = SmallVec::<[Inst; 16]>::new();
    let (mut next, mut erased) = (Some(inst), 0);
    while let Some(doomed) = next {
        pending.extend(func.operands(doomed).iter().filter_map(|operand| operand.as_inst()));
        func.erase(doomed);
        erased += 1;
        next = std::iter::from_fn(|| pending.pop()).find(|&operand| is_dead(func, module, operand));
    }
    erased
}

/// Erases `value` and what dies with it, if it is an instruction that is no longer needed. Returns how many went.
pub fn erase_if_dead(func: &mut Function, module: &ModuleView, value: impl Into<Value>) -> usize {
    let dead = value.into().as_inst().filter(|&inst| is_dead(func, module, inst));
    dead.map_or(0, |inst| erase_with_operands(func, module, inst))
}

/// Gives the users of `inst` another value, then erases it and what dies with it.
pub fn replace_and_erase(func: &mut Function, module: &ModuleView, inst: Inst, value: impl Into<Value>) {
    func.replace_all_uses(inst, value);
    erase_with_operands(func, module, inst);
}

/// Whether an instruction matters for nothing but its result. Hints that say nothing count as such.
pub fn is_removable(func: &Function, module: &ModuleView, inst: Inst) -> bool {
    let intrinsic = if let Op::Call(..) = func.op(inst) { module.called_intrinsic(func, inst) } else { None };
    match (intrinsic, func.operands(inst)) {
        (Some(Intrinsic::Assume), &[_, condition]) => func.ctx.as_int(condition).is_some_and(|truth| truth.is_one()),
        (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[.., object]) => func.ctx.is_undefined(object),
        (Some(Intrinsic::StackSave), _) => true,
        _ => !module.has_side_effects(func, inst),
    }
}

fn is_dead(func: &Function, module: &ModuleView, inst: Inst) -> bool {
    func.has_inst(inst) && func.is_unused(inst) && is_removable(func, module, inst)
}
