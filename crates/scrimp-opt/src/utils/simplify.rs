//! Finds an existing value or a constant that can stand for an instruction, creating nothing.
//!
//! ```text
//! %sum = add i32 %x, %y
//! %r = sub i32 %sum, %y    =>    %x
//! ```
//!
//! The answer may be more defined than the instruction, so it may replace the instruction but not the other way round.
//! Integer identities are [rules](crate::rules::IDENTITIES); what rules cannot say is here.

use scrimp_ir::{
    ApInt, BinOp, CastOp, Const, ConstKind, Flags, FloatPred, Function, Inst, IntPred, Intrinsic, ModuleView, Op, Type,
    Value, arith, fold,
};
use smallvec::SmallVec;

use super::rewrite::Operation;
use crate::analysis::value_facts::is_never_poison;
use crate::rules::IDENTITIES;

/// How many `insertvalue` or `getelementptr` instructions a search looks through.
const MAX_CHAIN: usize = 32;

/// A value other than `inst` that can replace it. Such an instruction has no side effects.
pub fn simplify(module: &ModuleView, func: &Function, inst: Inst) -> Option<Value> {
    let found = match func.op(inst) {
        Op::Phi => simplify_phi(module, func, inst),
        _ => simplify_operation(module, func, Operation::of(func, inst)),
    };
    // Unreachable code may define a value in terms of itself.
    found.filter(|&value| value != inst.into())
}

/// What `inst`, which is no phi, would give if `substitute` were applied to each of its operands.
pub fn simplify_with(
    module: &ModuleView,
    func: &Function,
    inst: Inst,
    substitute: impl FnMut(Value) -> Value,
) -> Option<Value> {
    let operands: SmallVec<[Value; 4]> = func.operands(inst).iter().copied().map(substitute).collect();
    simplify_operation(module, func, Operation { operands: &operands, ..Operation::of(func, inst) })
}

/// What an operation gives. The answer is a constant, an operand, or something that an operand is computed from.
pub fn simplify_operation(module: &ModuleView, func: &Function, operation: Operation) -> Option<Value> {
    let Operation { op, flags, ty, operands } = operation;
    if ty == Type::VOID || op == Op::Phi || op.is_terminator() {
        return None;
    }
    if let Some(constant) = fold::values(module, op, flags, ty, operands) {
        return Some(constant.into());
    }
    with_undefined_operand(func, operation)
        .or_else(|| IDENTITIES.find(module, func, operation)?.existing(func))
        .or_else(|| beyond_rules(module, func, operation))
}

/// A pointer as a base plus a constant number of bytes, and the flags that all steps between them have.
pub fn strip_offsets(module: &ModuleView, func: &Function, pointer: Value) -> (Value, i64, Flags) {
    let (mut base, mut offset, mut flags) = (pointer, 0i64, Flags::INBOUNDS | Flags::NUSW | Flags::NUW);
    for _ in 0..MAX_CHAIN {
        let Some(inst) = base.as_inst().filter(|&inst| func.ty(inst).is_ptr()) else { break };
        let (Op::Gep(source), &[inner, ref indices @ ..]) = (func.op(inst), func.operands(inst)) else { break };
        let added = module.layout.gep_offset(&func.ctx, source, indices);
        let Some(added) = added.filter(|added| added.scaled.is_empty()) else { break };
        (base, offset, flags) = (inner, offset.wrapping_add(added.constant), flags & func.flags(inst));
    }
    (base, offset, flags)
}

fn simplify_phi(module: &ModuleView, func: &Function, phi: Inst) -> Option<Value> {
    let ctx = &*func.ctx;
    let (mut only, mut has_undef, mut has_poison) = (None, false, false);
    for (value, _) in func.incoming(phi).filter(|&(value, _)| value != phi.into()) {
        match ctx.const_kind(value) {
            Some(ConstKind::Undef) => has_undef = true,
            Some(ConstKind::Poison) => has_poison = true,
            _ if *only.get_or_insert(value) != value => return None,
            _ => {}
        }
    }
    let ty = func.ty(phi);
    let Some(value) = only else { return Some(if has_undef { ctx.undef(ty) } else { ctx.poison(ty) }.into()) };
    // Poison is less defined than `undef`, and on the undefined edges the value may not exist.
    let available = || {
        let same_block = value.as_inst().is_some_and(|inst| func.block_of(inst) == func.block_of(phi));
        value.as_inst().is_none() || (!same_block && func.dominators().is_available_at(func, value, phi))
    };
    let fits = (!has_undef || is_never_poison(module, func, value)) && (!(has_undef || has_poison) || available());
    fits.then_some(value)
}

fn with_undefined_operand(func: &Function, Operation { op, ty, operands, .. }: Operation) -> Option<Value> {
    let ctx = &*func.ctx;
    let position = operands.iter().position(|&operand| ctx.is_undefined(operand))?;
    let is_poison = ctx.const_kind(operands[position]) == Some(&ConstKind::Poison);
    let constant = match op {
        Op::Select if position == 0 => return Some(operands[2]),
        Op::Select => return is_poison.then(|| operands[3 - position]),
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Gep(_) if is_poison => ctx.poison(ty),
        Op::Binary(op) if (op.is_division() || op.is_shift()) && position == 1 => ctx.poison(ty),
        Op::Binary(BinOp::Add | BinOp::Sub | BinOp::Xor) | Op::ICmp(IntPred::Eq | IntPred::Ne) => ctx.undef(ty),
        Op::Binary(BinOp::Or) => ctx.int(ty, -1),
        Op::Binary(op) if !op.is_float() => ctx.zero(ty),
        Op::ICmp(pred) => ctx.int(ty, pred.accepts(std::cmp::Ordering::Equal).into()),
        _ => return None,
    };
    Some(constant.into())
}

fn beyond_rules(module: &ModuleView, func: &Function, operation: Operation) -> Option<Value> {
    let Operation { op, flags, ty, operands } = operation;
    let ctx = &*func.ctx;
    match (op, operands) {
        (Op::Binary(op), &[left, right]) if op.is_float() => float_identity(func, op, flags, left, right),
        (Op::Binary(op), &[_, right]) if op.is_shift() || op.is_division() => {
            let faults =
                arith::int_binary(op, Flags::empty(), &ApInt::zero(ty.int_bits()?), ctx.as_int(right)?).is_err();
            faults.then(|| ctx.poison(ty).into())
        }
        (Op::Binary(BinOp::Sub), &[left, right]) => {
            let pointer = |number| match func.def(number)? {
                (Op::Cast(CastOp::PtrToInt), &[pointer]) => {
                    Some(pointer).filter(|_| module.layout.index_type(func.ty(pointer)) == ty)
                }
                _ => None,
            };
            let [left, right] = [pointer(left)?, pointer(right)?].map(|side| strip_offsets(module, func, side));
            (left.0 == right.0).then(|| ctx.int(ty, left.1.wrapping_sub(right.1)).into())
        }
        (Op::FNeg, &[value]) => func.def(value).filter(|def| def.0 == Op::FNeg).map(|def| def.1[0]),
        (Op::Cast(outer), &[value]) => undone_cast(module, func, outer, value, ty),
        (Op::ICmp(pred), &[left, right]) if func.ty(left).is_ptr() => {
            compare_pointers(module, func, pred, left, right).map(|holds| ctx.bool(holds).into())
        }
        (Op::FCmp(pred @ (FloatPred::False | FloatPred::True)), _) => {
            Some(ctx.int(ty, (pred == FloatPred::True).into()).into())
        }
        (Op::Select, &[condition, if_true, if_false]) => match ctx.as_int(condition) {
            Some(truth) => Some(if truth.is_one() { if_true } else { if_false }),
            None => [(if_true, if_false), (if_false, if_true)].into_iter().find_map(|(kept, other)| {
                (kept == other || (ctx.is_undefined(other) && is_never_poison(module, func, kept))).then_some(kept)
            }),
        },
        (Op::Freeze, &[value]) => is_never_poison(module, func, value).then_some(value),
        (Op::Gep(source), &[base, ref indices @ ..]) if func.ty(base) == ty => {
            let added = module.layout.gep_offset(ctx, source, indices)?;
            (added.constant == 0 && added.scaled.is_empty()).then_some(base)
        }
        (Op::ExtractValue(path), &[whole]) => inserted_member(module, func, whole, ctx.path(path), ty),
        (Op::InsertValue(path), &[whole, member]) => {
            let is_put_back = func.def(member) == Some((Op::ExtractValue(path), &[whole]));
            (is_put_back || ctx.const_kind(member) == Some(&ConstKind::Poison)).then_some(whole)
        }
        (Op::Call(..), &[callee, value, ..]) => match module.intrinsic(callee)? {
            Intrinsic::Expect | Intrinsic::ExpectWithProbability => Some(value),
            _ => None,
        },
        _ => None,
    }
}

fn float_identity(func: &Function, op: BinOp, flags: Flags, left: Value, right: Value) -> Option<Value> {
    let (value, constant) = if left.is_const() && op.is_commutative() { (right, left) } else { (left, right) };
    let ConstKind::Float(bits) = func.ctx.const_kind(constant)? else { return None };
    let any_zero = flags.contains(Flags::NSZ) && bits.shl(1).is_zero();
    let is_neutral = match op {
        BinOp::FAdd => bits.is_signed_min() || any_zero,
        BinOp::FSub => bits.is_zero() || any_zero,
        BinOp::FMul | BinOp::FDiv => {
            let one = arith::evaluate(
                Op::Cast(CastOp::UiToFp),
                Flags::empty(),
                Type::I8,
                func.ty(value),
                &[&ApInt::new(8, 1)],
            );
            one?.as_ref() == Ok(bits)
        }
        _ => false,
    };
    is_neutral.then_some(value)
}

/// The source of `value`, if that is a cast which `outer` undoes.
fn undone_cast(module: &ModuleView, func: &Function, outer: CastOp, value: Value, ty: Type) -> Option<Value> {
    use CastOp::*;
    if outer == BitCast && func.ty(value) == ty {
        return Some(value);
    }
    let (Op::Cast(inner), &[source]) = func.def(value)? else { return None };
    let flags = func.flags(value.as_inst()?);
    let undoes = match (inner, outer) {
        (ZExt | SExt, Trunc) | (FpExt, FpTrunc) | (BitCast, BitCast) => true,
        (Trunc, ZExt) => flags.contains(Flags::NUW),
        (Trunc, SExt) => flags.contains(Flags::NSW),
        (IntToPtr, PtrToInt) => {
            ty.is_int() && ty.int_bits() <= Some(module.layout.pointer_bits(func.ty(value).addr_space()?))
        }
        _ => false,
    };
    (undoes && func.ty(source) == ty).then_some(source)
}

fn compare_pointers(module: &ModuleView, func: &Function, pred: IntPred, left: Value, right: Value) -> Option<bool> {
    let [left, right] = [left, right].map(|side| strip_offsets(module, func, side));
    if left.0 == right.0 {
        let bits = module.layout.index_type(func.ty(left.0)).int_bits()?;
        let ordered = !pred.is_signed() && (left.2 & right.2).contains(Flags::INBOUNDS);
        let order = ApInt::signed(bits, left.1).signed_cmp(&ApInt::signed(bits, right.1));
        return (pred.is_equality() || ordered).then(|| pred.accepts(order));
    }
    // Two variables of a frame may share a slot if they are never live together, but none overlaps a global.
    let inside = |ty: Type, offset: i64| (offset as u64) < module.layout.size_of(&func.ctx, ty);
    let in_frame = |(base, offset, _): (Value, i64, Flags)| {
        matches!(func.def(base), Some((Op::Alloca { ty, .. }, &[count]))
            if func.ctx.as_i64(count) == Some(1) && inside(ty, offset))
    };
    let in_global = |(base, offset, _): (Value, i64, Flags)| {
        let place = base.as_const().and_then(|base: Const| fold::global_offset(module, base));
        place.is_some_and(|(id, start)| {
            module[id].as_variable().is_some_and(|variable| variable.init.is_some())
                && inside(module[id].value_type, start.wrapping_add(offset))
        })
    };
    let apart = (in_frame(left) && in_global(right)) || (in_frame(right) && in_global(left));
    (pred.is_equality() && apart).then_some(pred == IntPred::Ne)
}

fn inserted_member(module: &ModuleView, func: &Function, mut whole: Value, path: &[u32], ty: Type) -> Option<Value> {
    let ctx = &*func.ctx;
    for _ in 0..MAX_CHAIN {
        let Some((Op::InsertValue(written), &[before, member])) = func.def(whole) else { break };
        let written = ctx.path(written);
        if written.iter().zip(path).all(|(left, right)| left == right) {
            return (written == path).then_some(member);
        }
        whole = before;
    }
    let constant = whole.as_const()?;
    fold::operation(module, Op::ExtractValue(ctx.indices(path)), Flags::empty(), ty, &[constant]).map(Value::from)
}
