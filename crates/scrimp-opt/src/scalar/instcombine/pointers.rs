//! Folds of address arithmetic.
//!
//! Each `getelementptr` ends up with one index, and a constant one counts bytes. The steps of a longer one are the
//! machine instructions that it stood for, and apart they can be shared and merged.

use scrimp_ir::{AttrKind, BinOp, CastOp, Flags, Inst, IntPred, Op, Type, Value};
use smallvec::SmallVec;

use super::{Change, Combiner};
use crate::analysis::value_facts::is_non_zero;
use crate::utils::rewrite::is_wide_constant;

pub(super) fn combine(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let replacement = match (combiner.func.op(inst), combiner.func.operands(inst)) {
        (Op::Gep(source), &[base, index]) if source == Type::I8 || combiner.cx.ctx.as_int(index).is_none() => {
            step(combiner, inst, source, base, index)
        }
        (Op::Gep(source), _) => split(combiner, inst, source),
        (Op::ICmp(pred), &[left, right]) => compare(combiner, inst, pred, left, right),
        (Op::Binary(BinOp::Sub), &[left, right]) => difference(combiner, inst, left, right),
        (Op::Cast(CastOp::IntToPtr), &[number]) => resize_address(combiner, inst, number),
        _ => None,
    };
    replacement.map(Change::Replace)
}

/// Rewrites a `getelementptr` as its steps, in their order, so that each keeps the flags.
fn split(combiner: &mut Combiner, gep: Inst, source: Type) -> Option<Value> {
    let (ctx, layout) = (&*combiner.cx.module.ctx, &combiner.cx.module.layout);
    let (ty, flags) = (combiner.func.ty(gep), combiner.func.flags(gep));
    let operands = SmallVec::<[Value; 4]>::from_slice(combiner.func.operands(gep));
    let (&base, indices) = operands.split_first().filter(|_| ty.is_ptr())?;
    let index_type = layout.index_type(ty);
    let whole = layout.gep_offset(ctx, source, indices)?;
    let mut steps = SmallVec::<[(Type, Value); 4]>::new();
    let (mut element, mut passed) = (source, 0);
    for (position, &index) in indices.iter().enumerate() {
        if position > 0 {
            let member = ctx.as_int(index).map_or(0, |number| number.low_u64());
            element = ctx.member_type(element, member).filter(|_| !ctx.is_vector(element))?;
        }
        if ctx.as_int(index).is_none() {
            let before = layout.gep_offset(ctx, source, &indices[..position])?.constant;
            steps.extend([(Type::I8, ctx.int(index_type, before.wrapping_sub(passed)).into()), (element, index)]);
            passed = before;
        }
    }
    steps.push((Type::I8, ctx.int(index_type, whole.constant.wrapping_sub(passed)).into()));
    let mut builder = combiner.builder(gep);
    let steps = steps.into_iter().filter(|&(_, index)| !ctx.is_zero(index));
    Some(steps.fold(base, |base, (element, index)| builder.value(Op::Gep(element), flags, ty, &[base, index])))
}

/// Merges a step with the one before it, or with the arithmetic in its index.
fn step(combiner: &mut Combiner, gep: Inst, element: Type, base: Value, index: Value) -> Option<Value> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let (ctx, ty, flags) = (&*module.ctx, func.ty(gep), func.flags(gep));
    let index_type = module.layout.index_type(Some(ty).filter(|ty| ty.is_ptr())?);
    if func.ty(index) != index_type {
        let mut builder = combiner.builder(gep);
        let index = builder.resize(index, index_type, true);
        return Some(builder.value(Op::Gep(element), flags, ty, &[base, index]));
    }
    let scale = module.layout.gep_offset(ctx, element, &[Value::arg(0)])?.scaled.first()?.1;
    let small =
        |bytes: i64| Some(ctx.int(index_type, bytes)).filter(|&bytes| !ctx.as_int(bytes).is_some_and(is_wide_constant));
    let inner = match func.def(base) {
        Some((Op::Gep(Type::I8), &[origin, bytes])) => ctx.as_i64(bytes).map(|bytes| (origin, bytes)),
        _ => None,
    };
    let shared_flags = base.as_inst().map_or(flags, |inner| flags & func.flags(inner));
    if let (Some((origin, first)), Some(second)) = (inner, ctx.as_i64(index)) {
        // A far base that several accesses share leaves each of them a short offset.
        let sum = first.wrapping_add(second);
        let sum = small(sum).or_else(|| func.has_one_use(base).then(|| ctx.int(index_type, sum)))?;
        let flags = if shared_flags.contains(Flags::INBOUNDS) { shared_flags } else { shared_flags & Flags::NUW };
        return Some(combiner.builder(gep).value(Op::Gep(Type::I8), flags, ty, &[origin, sum.into()]));
    }
    // A constant goes last, where a load or store can add it for nothing.
    let (origin, variable, bytes, flags) = match (inner, func.def(index)) {
        (Some((origin, bytes)), _) if func.has_one_use(base) && !index.is_const() => {
            (origin, index, bytes, if shared_flags.contains(Flags::NUW) { shared_flags } else { Flags::empty() })
        }
        (_, Some((Op::Binary(BinOp::Add), &[variable, constant]))) if func.has_one_use(index) => {
            (base, variable, ctx.as_i64(constant)?.wrapping_mul(scale), Flags::empty())
        }
        _ => return None,
    };
    let bytes = small(bytes)?;
    let mut builder = combiner.builder(gep);
    let indexed = builder.value(Op::Gep(element), flags, ty, &[origin, variable]);
    Some(builder.value(Op::Gep(Type::I8), flags, ty, &[indexed, bytes.into()]))
}

/// Compares what two pointers, or addresses, were made from.
fn compare(combiner: &mut Combiner, inst: Inst, pred: IntPred, left: Value, right: Value) -> Option<Value> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let ctx = &*module.ctx;
    let cast = converted(combiner, left, CastOp::PtrToInt).map(|source| (CastOp::PtrToInt, source));
    if let Some((cast, source)) =
        cast.or_else(|| Some((CastOp::IntToPtr, converted(combiner, left, CastOp::IntToPtr)?)))
    {
        let other =
            if ctx.is_zero(right) { ctx.zero(func.ty(source)).into() } else { converted(combiner, right, cast)? };
        return Some(combiner.builder(inst).icmp(pred, source, other));
    }
    if func.ty(left) != Type::PTR || pred.is_signed() {
        return None;
    }
    let in_bounds_step = |pointer: Value| match func.def(pointer)? {
        (Op::Gep(element), &[base, index]) if func.flags(pointer.as_inst()?).contains(Flags::INBOUNDS) => {
            let plain =
                func.ty(index) == module.layout.index_type(Type::PTR) && module.layout.size_of(ctx, element) > 0;
            plain.then_some((element, base, index))
        }
        _ => None,
    };
    if ctx.is_zero(right) && pred.is_equality() && !module.has_fn_attr(func.id, AttrKind::NullPointerIsValid) {
        let (_, base, _) =
            in_bounds_step(left).filter(|&(_, base, _)| func.has_one_use(left) || is_non_zero(module, func, base))?;
        return Some(combiner.builder(inst).icmp(pred, base, right));
    }
    // Within one object, addresses are ordered as their signed offsets are.
    let zero = ctx.zero(module.layout.index_type(Type::PTR)).into();
    let (left, right) = match (in_bounds_step(left), in_bounds_step(right)) {
        (Some((_, base, index)), _) if base == right => (index, zero),
        (_, Some((_, base, index))) if base == left => (zero, index),
        (Some(first), Some(second)) if (first.0, first.1) == (second.0, second.1) => (first.2, second.2),
        _ => return None,
    };
    let signed = IntPred::ALL.iter().rfind(|candidate| candidate.unsigned() == pred)?;
    Some(combiner.builder(inst).icmp(*signed, left, right))
}

/// `&p[i] - p` is `i` times the size of an element.
fn difference(combiner: &mut Combiner, inst: Inst, left: Value, right: Value) -> Option<Value> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let (end, start) = (converted(combiner, left, CastOp::PtrToInt)?, converted(combiner, right, CastOp::PtrToInt)?);
    let (Op::Gep(element), &[base, index]) = func.def(end)? else { return None };
    let (ty, scale) =
        (func.ty(inst), module.layout.gep_offset(&module.ctx, element, &[Value::arg(0)])?.scaled.first()?.1);
    if base != start
        || func.ty(index) != ty
        || (scale.count_ones() != 1 && !(func.has_one_use(end) && func.has_one_use(left)))
    {
        return None;
    }
    let in_bounds = func.flags(end.as_inst()?).contains(Flags::NUSW);
    let flags = if in_bounds { Flags::NSW } else { Flags::empty() };
    Some(combiner.builder(inst).value(Op::Binary(BinOp::Mul), flags, ty, &[index, module.ctx.int(ty, scale).into()]))
}

/// Gives `inttoptr` an operand as wide as the pointer, so that the cast changes no bit.
fn resize_address(combiner: &mut Combiner, inst: Inst, number: Value) -> Option<Value> {
    let ty = combiner.func.ty(inst);
    let full = Type::int(combiner.cx.layout.pointer_bits(ty.addr_space()?));
    (combiner.func.ty(number) != full).then(|| {
        let mut builder = combiner.builder(inst);
        let number = builder.resize(number, full, false);
        builder.cast(CastOp::IntToPtr, number, ty)
    })
}

/// The operand of a cast between a pointer and an integer that holds just its address.
fn converted(combiner: &Combiner, value: Value, cast: CastOp) -> Option<Value> {
    let (func, layout) = (&*combiner.func, &combiner.cx.layout);
    let source = func.def(value).filter(|def| def.0 == Op::Cast(cast))?.1[0];
    let (types, address) = ([func.ty(value), func.ty(source)], Type::int(layout.pointer_bits(0)));
    (types.contains(&Type::PTR) && types.contains(&address) && layout.index_type(Type::PTR) == address)
        .then_some(source)
}
