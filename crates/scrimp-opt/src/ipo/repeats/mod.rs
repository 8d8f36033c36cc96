//! Passes that find the same code written several times, whatever its values are called, and keep one copy.

mod canonical;
mod extract;
pub mod outline;
pub mod reroll;
mod roll;

use scrimp_ir::{AttrKind, ConstKind, Function, Inst, Intrinsic, ModuleView, Op, TailKind, Type, Value};

/// Whether code may be moved out of a function, or be given tables outside it.
fn may_restructure(func: &Function, module: &ModuleView) -> bool {
    let attrs = module.attributes(func.id).function;
    let is_special =
        [AttrKind::OptNone, AttrKind::Naked, AttrKind::StrictFp].iter().any(|&kind| module.ctx.has_attr(attrs, kind));
    !is_special
        && module[func.id].section.is_none()
        && module[func.id].linkage != scrimp_ir::Linkage::AvailableExternally
        && module.ctx.attr_string(attrs, "nooutline").is_none()
}

/// Whether one copy of an instruction can do the work of several, in a loop or in another function.
fn is_shareable(func: &Function, module: &ModuleView, inst: Inst) -> bool {
    use Intrinsic::{MemCpy, MemMove, MemSet};
    match func.op(inst) {
        Op::Call(_, TailKind::MustTail) => false,
        Op::Call(sig, _) => {
            let is_bound = [AttrKind::NoMerge, AttrKind::ReturnsTwice, AttrKind::Convergent]
                .iter()
                .any(|&kind| module.call_has_attr(func, inst, kind));
            let is_known = match module.called_intrinsic(func, inst) {
                Some(intrinsic) => {
                    (intrinsic.is_pure() && intrinsic != Intrinsic::ThreadLocalAddress)
                        || matches!(intrinsic, MemCpy | MemMove | MemSet)
                }
                None => !matches!(func.ctx.const_kind(func.operand(inst, 0)), Some(ConstKind::InlineAsm(_))),
            };
            is_known && !is_bound && func.ctx.call_info(sig).bundles.is_empty()
        }
        Op::Br | Op::CondBr | Op::Switch | Op::Unreachable => true,
        Op::Alloca { .. } | Op::VaArg => false,
        op => !op.is_terminator() && !op.is_exception_pad() && func.ty(inst) != Type::TOKEN,
    }
}

/// Whether a constant operand could be a variable instead.
fn may_vary(func: &Function, module: &ModuleView, inst: Inst, index: usize) -> bool {
    let operand = func.operand(inst, index);
    let is_plain = match func.ctx.const_kind(operand) {
        Some(ConstKind::Int(_) | ConstKind::Float(_) | ConstKind::Zero) => true,
        _ => address_of(module, operand).is_some(),
    };
    is_plain
        && func.ty(operand).is_scalar()
        && match func.op(inst) {
            Op::Call(..) if index == 0 => false,
            Op::Call(..) => match module.called_intrinsic(func, inst) {
                Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) => index < 3,
                intrinsic => intrinsic.is_none(),
            },
            Op::Gep(ty) => index == 0 || ty == Type::I8,
            // Without a constant these may need a helper, or a branch.
            Op::Binary(op) => !op.is_division() && (!op.is_shift() || func.ty(inst).int_bits() <= Some(32)),
            op => matches!(op, Op::Load(_) | Op::Store(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Phi),
        }
}

/// The base and offset of a constant pointer that is the same in every thread.
fn address_of(module: &ModuleView, value: Value) -> Option<(scrimp_ir::Const, i64)> {
    let constant = value.as_const().filter(|&constant| module.ctx.constant(constant).ty.is_ptr())?;
    let (base, offset) = scrimp_ir::fold::split_address(module, constant);
    match &module.ctx.constant(base).kind {
        ConstKind::Global(id) if module[*id].thread_local.is_none() => Some((base, offset)),
        ConstKind::Zero => Some((base, offset)),
        ConstKind::Expr(expr) => Some((
            module.ctx.zero(module.ctx.constant(base).ty),
            module.ctx.as_i64(*expr.operands.first()?)?.wrapping_add(offset),
        ))
        .filter(|_| expr.op == Op::Cast(scrimp_ir::CastOp::IntToPtr)),
        _ => None,
    }
}

/// What two instructions must agree in to be copies of each other: all but their variable operands and the
/// constants that `is_open` lets differ.
type Shape = (Op, Type, smallvec::SmallVec<[(Type, Option<Value>); 3]>);

fn shape(func: &Function, inst: Inst, is_open: impl Fn(usize, Value) -> bool) -> Shape {
    let operands = func.operands(inst).iter().enumerate();
    let describe = |(index, &operand): (usize, &Value)| {
        (func.ty(operand), Some(operand).filter(|_| operand.is_const() && !is_open(index, operand)))
    };
    (crate::utils::promises::bare_op(&func.ctx, func.op(inst)), func.ty(inst), operands.map(describe).collect())
}
