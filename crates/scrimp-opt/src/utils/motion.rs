//! What the passes that move or reuse values have in common.

use scrimp_ir::{AttrKind, ConstKind, Function, Inst, Intrinsic, ModuleView, Op, Position, TailKind, Type};

/// Whether a function asks for few bytes rather than for few executed instructions.
pub fn favors_size(func: &Function, module: &ModuleView) -> bool {
    module.has_fn_attr(func.id, AttrKind::MinSize) || module.has_fn_attr(func.id, AttrKind::OptSize)
}

/// Whether an instruction is likely to become a call. A value that is live across one needs a saved register.
#[inline]
pub fn clobbers_registers(func: &Function, module: &ModuleView, inst: Inst) -> bool {
    use Intrinsic::*;
    func.op(inst).call_sig().is_some()
        && matches!(module.called_intrinsic(func, inst), None | Some(MemCpy | MemMove | MemSet))
}

/// Whether it matters where a call stands, or that it is a call of its own.
pub fn is_pinned_call(func: &Function, module: &ModuleView, call: Inst) -> bool {
    use AttrKind::*;
    matches!(func.op(call), Op::Call(_, TailKind::MustTail))
        || func.ty(call) == Type::TOKEN
        || matches!(func.ctx.const_kind(func.operand(call, 0)), Some(ConstKind::InlineAsm(_)))
        || func.call_info(call).is_some_and(|info| !info.bundles.is_empty())
        || [Convergent, NoMerge, ReturnsTwice].iter().any(|&kind| module.call_has_attr(func, call, kind))
}

/// Moves an instruction to another block. It loses its source line, which would make a debugger jump about, unless it
/// is a call: inlining needs that.
pub fn move_to_other_block(func: &mut Function, inst: Inst, position: Position) {
    func.place(inst, position);
    if func.op(inst).call_sig().is_none() {
        func.set_location(inst, None);
    }
}
