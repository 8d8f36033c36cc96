//! Folds of float operations that change no result. Without a float unit, each operation saved is a call saved.

use scrimp_ir::{
    ApInt, BinOp, CallInfo, CastOp, ConstKind, Flags, FloatKind, GlobalId, Inst, Intrinsic, ModuleView, Op, Type,
    Value, fold,
};

use super::library::library_function;
use super::{Change, Combiner};

pub(super) fn combine(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let (func, ty) = (&*combiner.func, combiner.func.ty(inst));
    let flags = func.flags(inst);
    let negation = |value| func.def(value).filter(|def| def.0 == Op::FNeg).map(|def| def.1[0]);
    let (op, operands): (Op, &[Value]) = match (func.op(inst), func.operands(inst)) {
        (Op::Binary(BinOp::FAdd), &[left, right]) => {
            let (kept, negated) =
                negation(right).map(|negated| (left, negated)).or_else(|| Some((right, negation(left)?)))?;
            (Op::Binary(BinOp::FSub), &[kept, negated])
        }
        (Op::Binary(BinOp::FSub), &[left, right]) => match func.ctx.const_kind(left) {
            Some(ConstKind::Float(bits)) if bits.is_signed_min() => (Op::FNeg, &[right]),
            _ => (Op::Binary(BinOp::FAdd), &[left, negation(right)?]),
        },
        (Op::Binary(BinOp::FDiv), &[left, right]) => {
            (Op::Binary(BinOp::FMul), &[left, exact_reciprocal(combiner, right)?])
        }
        (op @ Op::FCmp(_), &[left, right]) => {
            let narrow = func.ty(extended(combiner, left)?);
            (op, &[narrowed(combiner, left, narrow)?, narrowed(combiner, right, narrow)?])
        }
        (Op::Cast(CastOp::FpTrunc), &[wide]) => return narrow_operation(combiner, inst, wide),
        (op @ Op::Cast(CastOp::FpExt | CastOp::FpToSi | CastOp::FpToUi), &[wide]) => (op, &[extended(combiner, wide)?]),
        (Op::Cast(outer @ (CastOp::SiToFp | CastOp::UiToFp)), &[wide]) => match func.def(wide)? {
            (Op::Cast(CastOp::ZExt), &[source]) if super::choices::is_native(combiner, source) => {
                return Some(Change::Replace(combiner.builder(inst).cast(CastOp::UiToFp, source, ty)));
            }
            (Op::Cast(CastOp::SExt), &[source])
                if outer == CastOp::SiToFp && super::choices::is_native(combiner, source) =>
            {
                (Op::Cast(outer), &[source])
            }
            _ => return None,
        },
        (op @ Op::Cast(CastOp::BitCast), &[value]) => (op, &[func.def(value).filter(|def| def.0 == op)?.1[0]]),
        _ => return None,
    };
    Some(Change::Replace(combiner.builder(inst).value(op, flags, ty, operands)))
}

/// `(float) ((double) a + b)` is `a + b`: a double has over twice the digits, so rounding twice does no harm.
fn narrow_operation(combiner: &mut Combiner, inst: Inst, wide: Value) -> Option<Change> {
    let func = &*combiner.func;
    combiner.single_use_inst(wide).filter(|_| (func.ty(wide), func.ty(inst)) == (Type::DOUBLE, Type::FLOAT))?;
    let (Op::Binary(op), &[left, right]) = func.def(wide)? else { return narrow_root(combiner, wide.as_inst()?) };
    let (left, right) = (narrowed(combiner, left, Type::FLOAT)?, narrowed(combiner, right, Type::FLOAT)?);
    Some(Change::Replace(combiner.builder(inst).binary(op, left, right)))
}

/// The same holds for a square root. The new call stays where the old one was, since either may set `errno`.
fn narrow_root(combiner: &mut Combiner, call: Inst) -> Option<Change> {
    let module = combiner.cx.module;
    let name = match module.called_intrinsic(combiner.func, call) {
        Some(Intrinsic::Sqrt) => "llvm.sqrt.f32",
        _ if library_function(combiner, call) == Some("sqrt")
            && module.find("sqrtf").is_none_or(|id| is_float_routine(module, id)) =>
        {
            "sqrtf"
        }
        _ => return None,
    };
    let &[wide] = combiner.func.call_args(call) else { return None };
    let (source, info) = (narrowed(combiner, wide, Type::FLOAT)?, combiner.func.call_info(call)?.clone());
    let function_type = module.ctx.function_type(Type::FLOAT, &[Type::FLOAT], false);
    let root =
        combiner.builder(call).call(CallInfo { function_type, ..info }, module.declare(name, function_type), &[source]);
    combiner.erase(call);
    Some(Change::Replace(root.into()))
}

/// A program that defines `sqrtf` may well do so by calling `sqrt`.
fn is_float_routine(module: &ModuleView, id: GlobalId) -> bool {
    module[id].is_declaration() && module[id].value_type == module.ctx.function_type(Type::FLOAT, &[Type::FLOAT], false)
}

/// Rounding an extended float to a whole number, or dropping its sign, gives a number that a float holds.
pub(super) fn narrow_rounding(combiner: &mut Combiner, call: Inst) -> Option<Change> {
    use Intrinsic::*;
    let module = combiner.cx.module;
    let which = module
        .called_intrinsic(combiner.func, call)
        .filter(|which| matches!(which, FAbs | Floor | Ceil | Trunc | Round | Rint))?;
    let wide = combiner.single_use_inst(combiner.func.operand(call, 1))?;
    let source = extended(combiner, wide.into()).filter(|&source| combiner.func.ty(source) == Type::FLOAT)?;
    // The new intrinsic may become a call of the very function that is being compiled.
    if module.find(format!("{}f", which.name())).is_some_and(|id| !is_float_routine(module, id)) {
        return None;
    }
    let (ty, function_type) = (combiner.func.ty(call), module.ctx.function_type(Type::FLOAT, &[Type::FLOAT], false));
    let callee = module.declare(&format!("llvm.{}.f32", which.name()), function_type);
    let mut builder = combiner.builder(call);
    let rounded = builder.call(CallInfo::plain(function_type), callee, &[source]);
    Some(Change::Replace(builder.cast(CastOp::FpExt, rounded.into(), ty)))
}

fn extended(combiner: &Combiner, value: Value) -> Option<Value> {
    combiner.func.def(value).filter(|def| def.0 == Op::Cast(CastOp::FpExt)).map(|def| def.1[0])
}

/// The value of type `narrow` that extends to `value`.
fn narrowed(combiner: &Combiner, value: Value, narrow: Type) -> Option<Value> {
    let Some(constant) = value.as_const() else {
        return extended(combiner, value).filter(|&source| combiner.func.ty(source) == narrow);
    };
    let cast = |op, ty, operand| fold::operation(combiner.cx, Op::Cast(op), Flags::empty(), ty, &[operand]);
    let rounded = cast(CastOp::FpTrunc, narrow, constant)?;
    (cast(CastOp::FpExt, combiner.func.ty(value), rounded)? == constant).then_some(rounded.into())
}

/// One over a power of two, if both are normal numbers.
fn exact_reciprocal(combiner: &Combiner, divisor: Value) -> Option<Value> {
    let (ctx, ty) = (&combiner.cx.ctx, combiner.func.ty(divisor));
    let ConstKind::Float(bits) = ctx.const_kind(divisor)? else { return None };
    let (fraction_bits, bias) = match ty.float_kind()? {
        FloatKind::Float => (23, 127),
        FloatKind::Double => (52, 1023),
        _ => return None,
    };
    let exponent = bits.shl(1).lshr(fraction_bits + 1).low_u64();
    let is_power = bits.trailing_zeros() >= fraction_bits && (1..2 * bias).contains(&exponent);
    let flipped = |exponent: u64| bits ^ &ApInt::new(bits.bits(), (exponent ^ (2 * bias - exponent)) << fraction_bits);
    is_power.then(|| ctx.make_const(ty, ConstKind::Float(flipped(exponent))).into())
}
