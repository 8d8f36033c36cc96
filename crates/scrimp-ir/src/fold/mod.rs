//! Constant folding: the constant that an operation on constants gives.
//!
//! A result may be more defined than the operation: `undef` is read as whichever value is handy, and undefined
//! behaviour gives poison. The only expressions made are `getelementptr`, `ptrtoint` and `inttoptr`.

mod address;
mod aggregate;
mod memory;

use smallvec::SmallVec;

pub use address::{global_offset, known_alignment, offset_address, split_address};
pub use memory::{constant_bytes, load, load_from};

use crate::arith::{self, Outcome};
use crate::{
    ApInt, BinOp, CastOp, Const, ConstKind, Context, Flags, Function, Inst, Intrinsic, ModuleView, Op, Type, Value,
};

/// The result of an instruction whose operands are all constant.
pub fn inst(module: &ModuleView, func: &Function, inst: Inst) -> Option<Const> {
    values(module, func.op(inst), func.flags(inst), func.ty(inst), func.operands(inst))
}

/// Like [`operation`], for operands that may not be constant.
pub fn values(module: &ModuleView, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Option<Const> {
    let constants: Option<SmallVec<[Const; 4]>> = operands.iter().map(|operand| operand.as_const()).collect();
    operation(module, op, flags, ty, &constants?)
}

/// The result, of type `ty`, of an operation. Operands are laid out as [`Op`] describes, so a callee comes first.
/// An operation that folds has no side effects.
pub fn operation(module: &ModuleView, op: Op, flags: Flags, ty: Type, operands: &[Const]) -> Option<Const> {
    let ctx = &*module.ctx;
    match (op, operands) {
        (Op::Load(access), &[address]) if access.is_plain() => load(module, address, ty),
        (Op::Call(..), &[callee, ref args @ ..]) => call(module, module.intrinsic(callee.into())?, flags, ty, args),
        (Op::Freeze, &[value]) if ctx.is_undefined(value) => Some(ctx.zero(ty)),
        (Op::Freeze, &[value]) => is_well_defined(module, value).then_some(value),
        (Op::ExtractValue(_) | Op::InsertValue(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector, _) => {
            aggregate::rearrange(ctx, op, ty, operands)
        }
        (Op::Cast(CastOp::BitCast), &[value]) => memory::reinterpret(module, value, ty),
        (Op::Select, &[condition, if_true, if_false]) if !ctx.is_vector(ctx.constant(condition).ty) => {
            match &ctx.constant(condition).kind {
                ConstKind::Int(truth) => Some(if truth.is_one() { if_true } else { if_false }),
                ConstKind::Poison => Some(ctx.poison(ty)),
                ConstKind::Undef => Some(if_false),
                _ => (if_true == if_false).then_some(if_true),
            }
        }
        (Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select, _) if ctx.is_vector(ty) => {
            aggregate::by_lane(ctx, ty, operands, |ty, lanes| operation(module, op, flags, ty, lanes))
        }
        (Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_), _) => {
            scalar(module, op, flags, ty, operands)
        }
        (Op::Gep(source), &[base, ref indices @ ..]) if ty.is_ptr() => address::gep(module, source, base, indices),
        _ => None,
    }
}

/// Whether no part of a constant is, or may be, `undef` or poison.
pub fn is_well_defined(module: &ModuleView, constant: Const) -> bool {
    match &module.ctx.constant(constant).kind {
        ConstKind::Undef | ConstKind::Poison => false,
        ConstKind::Expr(expr) if !expr.flags.is_empty() || !matches!(expr.op, Op::Cast(_) | Op::Gep(_)) => {
            address::is_within_object(module, constant)
        }
        kind => kind.operands().iter().all(|&operand| is_well_defined(module, operand)),
    }
}

fn scalar(module: &ModuleView, op: Op, flags: Flags, ty: Type, operands: &[Const]) -> Option<Const> {
    let ctx = &*module.ctx;
    let from = ctx.constant(*operands.first()?).ty;
    if any_is(ctx, operands, &ConstKind::Poison) {
        return Some(ctx.poison(ty));
    }
    if any_is(ctx, operands, &ConstKind::Undef) {
        if matches!(op, Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Xor) | Op::Cast(CastOp::Trunc) | Op::FNeg) {
            // `undef ^ undef` is how careless code clears a register.
            let twice = operands.len() == 2 && operands[0] == operands[1];
            return Some(if twice { ctx.zero(ty) } else { ctx.undef(ty) });
        }
        // The flags go, since zero may break a promise that another choice would keep.
        return scalar(module, op, Flags::empty(), ty, &zero_for_undef(ctx, operands));
    }
    match plain_bits(ctx, operands) {
        Some(bits) if !ty.is_ptr() => arith::evaluate(op, flags, from, ty, &bits).map(|result| finish(ctx, ty, result)),
        _ => address::symbolic(module, op, ty, operands),
    }
}

fn call(module: &ModuleView, which: Intrinsic, flags: Flags, ty: Type, args: &[Const]) -> Option<Const> {
    let ctx = &*module.ctx;
    let first = *args.first().filter(|_| which.is_pure())?;
    if which == Intrinsic::IsConstant {
        return plain_bits(ctx, args).map(|_| ctx.bool(true));
    }
    if ctx.is_vector(ty) {
        return aggregate::by_lane(ctx, ty, args, |ty, lanes| call(module, which, flags, ty, lanes));
    }
    let chosen = zero_for_undef(ctx, args);
    let bits = plain_bits(ctx, &chosen)?;
    if let (Some((op, signed)), [left, right]) = (arith::overflow_operation(which), &bits[..]) {
        let (result, overflow) = arith::overflowing(op, signed, left, right);
        return Some(ctx.aggregate(ty, [ctx.apint(result), ctx.bool(overflow)]));
    }
    let result = arith::intrinsic(which, flags, ctx.constant(first).ty, ty, &bits)?;
    // Another choice for `undef` might have given a value.
    (result.is_ok() || !any_is(ctx, args, &ConstKind::Undef)).then(|| finish(ctx, ty, result))
}

fn any_is(ctx: &Context, operands: &[Const], kind: &ConstKind) -> bool {
    operands.iter().any(|&operand| ctx.constant(operand).kind == *kind)
}

fn zero_for_undef(ctx: &Context, operands: &[Const]) -> SmallVec<[Const; 4]> {
    let choose = |operand| if ctx.is_undefined(operand) { ctx.zero(ctx.constant(operand).ty) } else { operand };
    operands.iter().copied().map(choose).collect()
}

fn plain_bits<'a>(ctx: &'a Context, operands: &[Const]) -> Option<SmallVec<[&'a ApInt; 4]>> {
    let bits = |&operand: &Const| match &ctx.constant(operand).kind {
        ConstKind::Int(bits) | ConstKind::Float(bits) => Some(bits),
        _ => None,
    };
    operands.iter().map(bits).collect()
}

fn finish(ctx: &Context, ty: Type, outcome: Outcome) -> Const {
    match outcome {
        Ok(bits) if ty.is_float() => ctx.make_const(ty, ConstKind::Float(bits)),
        Ok(bits) => ctx.apint(bits),
        Err(_) => ctx.poison(ty),
    }
}
