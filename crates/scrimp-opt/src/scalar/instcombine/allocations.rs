//! Removes memory that is never read, and local variables that are only a copy of a constant.

use scrimp_ir::{AttrKind, Const, Inst, IntPred, Intrinsic, Op, Use, fold};

use super::Combiner;
use super::library::library_function;

/// Looks at each allocation once, since that takes a walk over all its uses.
pub(super) fn remove_needless(combiner: &mut Combiner) {
    let func = &*combiner.func;
    let allocations: Vec<Inst> = (func.all_insts())
        .filter(|&inst| match func.op(inst) {
            Op::Alloca { inalloca, .. } => !inalloca,
            Op::Call(..) if func.ty(inst).is_ptr() => {
                matches!(library_function(combiner, inst), Some("malloc" | "calloc"))
            }
            _ => false,
        })
        .collect();
    for allocation in allocations {
        let Some(uses) = classify(combiner, allocation) else { continue };
        if !uses.is_read {
            for test in uses.null_tests {
                let holds = combiner.func.op(test) == Op::ICmp(IntPred::Ne);
                combiner.replace(test, combiner.cx.ctx.bool(holds));
            }
            uses.writes.into_iter().chain(uses.markers).for_each(|inst| combiner.erase(inst));
            combiner.replace(allocation, combiner.cx.ctx.poison(combiner.func.ty(allocation)));
            combiner.cx.count("unread allocations removed", 1);
        } else if let Some(original) = copied_constant(combiner, allocation, &uses.writes) {
            uses.writes.into_iter().chain(uses.markers).for_each(|inst| combiner.erase(inst));
            combiner.replace(allocation, original);
            combiner.cx.count("copies of constants removed", 1);
        }
    }
}

#[derive(Default)]
struct Uses {
    writes: Vec<Inst>,
    /// Lifetime markers, and calls of `free`.
    markers: Vec<Inst>,
    null_tests: Vec<Inst>,
    is_read: bool,
}

/// `None` if the address may get anywhere that is not seen here.
fn classify(combiner: &Combiner, allocation: Inst) -> Option<Uses> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let mut uses = Uses::default();
    let mut pointers = vec![allocation];
    while let Some(pointer) = pointers.pop() {
        for Use { inst, index } in func.uses(pointer) {
            match func.op(inst) {
                Op::Gep(_) if func.ty(inst).is_ptr() => pointers.push(inst),
                Op::Load(access) if access.is_plain() => uses.is_read = true,
                Op::Store(access) if access.is_plain() && index == 1 => uses.writes.push(inst),
                Op::ICmp(pred)
                    if pred.is_equality() && pointer == allocation && func.ctx.is_zero(func.operand(inst, 1)) =>
                {
                    uses.null_tests.push(inst);
                }
                Op::Call(..) if index > 0 && !module.is_volatile_call(func, inst) => {
                    match module.called_intrinsic(func, inst) {
                        Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => uses.markers.push(inst),
                        Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) if index == 1 => {
                            uses.writes.push(inst)
                        }
                        Some(Intrinsic::MemCpy | Intrinsic::MemMove) => uses.is_read = true,
                        None if library_function(combiner, inst) == Some("free") && func.is_unused(inst) => {
                            uses.markers.push(inst)
                        }
                        _ if only_reads(combiner, inst, index - 1) => uses.is_read = true,
                        _ => return None,
                    }
                }
                _ => return None,
            }
        }
        if uses.is_read && uses.writes.len() > 1 {
            return None;
        }
    }
    Some(uses)
}

fn only_reads(combiner: &Combiner, call: Inst, arg: usize) -> bool {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let attribute = |kind| module.call_arg_attr(func, call, arg, kind);
    let keeps_nothing =
        attribute(AttrKind::Captures).is_some_and(|set| module.ctx.attr_int(set, AttrKind::Captures) == Some(0));
    attribute(AttrKind::ByVal).is_some() || (keeps_nothing && attribute(AttrKind::ReadOnly).is_some())
}

/// The constant from which the only write fills a whole local variable. Before that write it holds nothing defined.
fn copied_constant(combiner: &Combiner, variable: Inst, writes: &[Inst]) -> Option<Const> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let (Op::Alloca { ty, align, .. }, &[copy]) = (func.op(variable), writes) else { return None };
    let &[_, target, source, length, _] = func.operands(copy) else { return None };
    let source =
        source.as_const().filter(|&source| target == variable.into() && func.ty(source) == func.ty(variable))?;
    let (global, offset) = fold::global_offset(module, source)?;
    let available = module
        .layout
        .size_of(&module.ctx, func.ty(module[global].constant_content()?))
        .checked_sub(offset.try_into().ok()?)?;
    let size = module.layout.size_of(&module.ctx, ty);
    let whole =
        func.ctx.as_i64(func.operand(variable, 0)) == Some(1) && func.ctx.as_int(length)?.to_u64() == Some(size);
    // Code in a section of its own may have copied the data because it cannot be read later.
    let same_memory = module[func.id].section.is_none() && module[global].section.is_none();
    (whole && size <= available && same_memory && fold::known_alignment(module, source) >= align).then_some(source)
}
