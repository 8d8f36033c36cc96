//! Which instructions one instruction can stand for.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use scrimp_ir::{AttrKind, ConstKind, Function, Inst, IntPred, Intrinsic, ModuleView, Op, Type};

use crate::utils::motion::is_pinned_call;
use crate::utils::promises::bare_op;

/// A summary that matching instructions share. It is made of nothing that depends on the order of interning.
pub fn key(func: &Function, inst: Inst) -> u32 {
    let (op, mut hasher) = (func.op(inst), FxHasher::default());
    let width = |ty: Type| ty.int_bits().or(ty.float_kind().map(|kind| kind.bits() + 1)).unwrap_or(ty.is_ptr().into());
    (std::mem::discriminant(&op), width(func.ty(inst)), func.operands(inst).len()).hash(&mut hasher);
    func.operands(inst).first().map(|&first| width(func.ty(first))).hash(&mut hasher);
    match op {
        Op::Binary(op) => op.hash(&mut hasher),
        Op::Cast(op) => op.hash(&mut hasher),
        Op::ICmp(pred) => pred.min(pred.inverse()).hash(&mut hasher),
        Op::FCmp(pred) => pred.hash(&mut hasher),
        _ => func.callee(inst).hash(&mut hasher),
    }
    (hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// Whether one instruction can do the work of both, given a choice for each operand that differs.
pub fn can_match(func: &Function, module: &ModuleView, [left, right]: [Inst; 2]) -> bool {
    let is_same_operation = match (func.op(left), func.op(right)) {
        (Op::Phi | Op::Alloca { .. } | Op::Invoke(_) | Op::LandingPad { .. } | Op::VaArg, _) => false,
        (Op::Call(..), Op::Call(..)) if [left, right].iter().any(|&call| is_pinned_call(func, module, call)) => false,
        (Op::ICmp(first), Op::ICmp(_)) => {
            func.op(right) == Op::ICmp(first) || inverse_for_branch(func, right) == Some(first)
        }
        (first, second) => first == second || bare_op(&func.ctx, first) == bare_op(&func.ctx, second),
    };
    let (lefts, rights) = (func.operands(left), func.operands(right));
    is_same_operation
        && func.ty(left) == func.ty(right)
        && lefts.len() == rights.len()
        && lefts.iter().zip(rights).enumerate().all(|(index, (&first, &second))| {
            let is_callee = index == 0 && matches!(func.op(left), Op::Call(..));
            first == second
                || first.as_block().is_some()
                || (func.ty(first) == func.ty(second)
                    && !(is_callee && (first.is_const() || second.is_const()))
                    && [left, right].iter().all(|&inst| can_vary(func, module, inst, index)))
        })
}

/// The opposite predicate of a comparison that only its block's branch reads, and which can so be inverted for free.
pub fn inverse_for_branch(func: &Function, compare: Inst) -> Option<IntPred> {
    let Op::ICmp(pred) = func.op(compare) else { return None };
    let user = func.single_use(compare)?.inst;
    (func.op(user) == Op::CondBr && func.block_of(user) == func.block_of(compare)).then(|| pred.inverse())
}

/// Whether an operand may be any value of its type, computed at run time.
pub fn can_vary(func: &Function, module: &ModuleView, inst: Inst, index: usize) -> bool {
    let operand = func.operand(inst, index);
    let is_variable = !operand.is_const();
    let is_ordinary = match func.ctx.const_kind(operand) {
        None => !matches!(func.def(operand), Some((Op::Alloca { swifterror: true, .. }, _))),
        Some(ConstKind::Global(id)) => module[*id].intrinsic().is_none() && module[*id].thread_local.is_none(),
        Some(ConstKind::Promised { .. } | ConstKind::InlineAsm(_) | ConstKind::Metadata(_)) => false,
        Some(_) => true,
    };
    is_ordinary
        && (func.ty(operand).is_scalar() || is_variable && matches!(func.op(inst), Op::Ret | Op::ExtractValue(_)))
        && match func.op(inst) {
            Op::Call(..) | Op::Invoke(_) => can_vary_in_call(func, module, inst, index),
            // Later indices may select the fields of a structure.
            Op::Gep(_) => index <= 1 || is_variable,
            // A constant divisor becomes a shift or a product, in constant time.
            Op::Binary(op) => is_variable || index == 0 || !op.is_division(),
            Op::Switch => index == 0,
            Op::Load(_) | Op::Store(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Select => true,
            Op::Ret | Op::CondBr | Op::Phi | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) => true,
            _ => false,
        }
}

fn can_vary_in_call(func: &Function, module: &ModuleView, call: Inst, index: usize) -> bool {
    use AttrKind::{ImmArg, InAlloca, Preallocated, SwiftError};
    let is_variable = !func.operand(call, index).is_const();
    !is_pinned_call(func, module, call)
        && match module.called_intrinsic(func, call) {
            Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) => (1..=3).contains(&index),
            Some(Intrinsic::IsConstant | Intrinsic::ObjectSize | Intrinsic::ThreadLocalAddress) => false,
            Some(which) => is_variable && which.is_pure(),
            None => {
                let is_fixed = |&kind| module.call_arg_attr(func, call, index - 1, kind).is_some();
                index == 0 || ![ImmArg, InAlloca, Preallocated, SwiftError].iter().any(is_fixed)
            }
        }
}

/// Whether a function has nothing that forbids moving its blocks' edges and passing its values through phis.
pub fn can_rearrange(func: &Function, module: &ModuleView) -> bool {
    let is_rigid = |inst| match func.op(inst) {
        Op::IndirectBr | Op::CallBr(_) | Op::CatchSwitch { .. } | Op::CleanupPad => true,
        Op::Alloca { .. } => !func.is_static_alloca(inst),
        Op::Call(_, scrimp_ir::TailKind::MustTail) => true,
        Op::Call(..) | Op::Invoke(_) => {
            let has = |kind| module.call_has_attr(func, inst, kind);
            func.ty(inst) == Type::TOKEN || has(AttrKind::ReturnsTwice) || has(AttrKind::Convergent)
        }
        _ => false,
    };
    !func.blocks().any(|block| func.is_address_taken(block)) && !func.all_insts().any(is_rigid)
}
