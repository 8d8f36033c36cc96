//! Folds of truth values that would take a rule for every pair of comparisons.

use scrimp_ir::{ApInt, BinOp, Flags, Function, Inst, IntPred, Op, Type, Value};

use super::{Change, Combiner};
use crate::analysis::known_bits::low_mask;
use crate::analysis::range::Range;
use crate::utils::rewrite::is_wide_constant;

/// How deep a tree of conditions may be to absorb a negation.
const MAX_DEPTH: u32 = 4;

/// `not (a < b && c == d)` becomes `a >= b || c != d`.
pub(super) fn absorb_negation(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let condition = negated(combiner.func, inst.into()).filter(|_| combiner.func.ty(inst) == Type::I1)?;
    can_invert(combiner.func, condition, MAX_DEPTH).then(|| Change::Replace(invert(combiner, condition)))
}

/// The value whose bits `value` inverts.
pub(super) fn negated(func: &Function, value: Value) -> Option<Value> {
    let (Op::Binary(BinOp::Xor), &[source, mask]) = func.def(value)? else { return None };
    func.ctx.as_int(mask)?.is_all_ones().then_some(source)
}

fn can_invert(func: &Function, value: Value, depth: u32) -> bool {
    let all = |parts: [Value; 2]| depth > 0 && parts.iter().all(|&part| can_invert(func, part, depth - 1));
    match func.def(value) {
        None => func.ctx.as_int(value).is_some(),
        Some(_) if negated(func, value).is_some() => true,
        Some(_) if !func.has_one_use(value) => false,
        Some((Op::Binary(BinOp::And | BinOp::Or), &[left, right]) | (Op::Select, &[_, left, right])) => {
            all([left, right])
        }
        Some((op, _)) => matches!(op, Op::ICmp(_) | Op::FCmp(_)),
    }
}

fn invert(combiner: &mut Combiner, value: Value) -> Value {
    let Some(inst) = value.as_inst() else { return combiner.cx.ctx.bool(combiner.cx.ctx.is_zero(value)).into() };
    if let Some(source) = negated(combiner.func, value) {
        return source;
    }
    let mut operands = combiner.func.operands(inst).to_vec();
    let (op, flags, inverted) = match combiner.func.op(inst) {
        Op::ICmp(pred) => (Op::ICmp(pred.inverse()), combiner.func.flags(inst), 0..0),
        Op::FCmp(pred) => (Op::FCmp(pred.inverse()), combiner.func.flags(inst), 0..0),
        Op::Select => (Op::Select, Flags::empty(), 1..3),
        Op::Binary(BinOp::And) => (Op::Binary(BinOp::Or), Flags::empty(), 0..2),
        _ => (Op::Binary(BinOp::And), Flags::empty(), 0..2),
    };
    operands[inverted].iter_mut().for_each(|operand| *operand = invert(combiner, *operand));
    combiner.builder(inst).value(op, flags, Type::I1, &operands)
}

/// A test of whether a value lies in a range.
struct Check {
    subject: Value,
    range: Range,
    /// How many instructions and wide constants go if the test does.
    cost: u32,
}

/// `x >= 48 && x <= 57` becomes `x - 48 < 10`, and `x + 5 < 5` becomes `x > -6`.
///
/// The new test reads only the subject, which the first old one read too, so it adds no poison.
pub(super) fn merge_ranges(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let func = &*combiner.func;
    let truth = |value| func.ctx.as_int(value).map(ApInt::is_one);
    let (first, second, is_or, first_holds) = match (func.op(inst), func.operands(inst)) {
        _ if func.ty(inst) != Type::I1 => return None,
        (Op::ICmp(_), _) => {
            let check = check(func, inst.into(), true)?;
            return build(combiner, inst, Check { cost: check.cost - 1, ..check });
        }
        (Op::Binary(op), &[left, right]) => (left, right, op == BinOp::Or, true),
        (Op::Select, &[condition, if_true, if_false]) => match (truth(if_true), truth(if_false)) {
            (Some(is_or), None) => (condition, if_false, is_or, is_or),
            (None, Some(is_or)) => (condition, if_true, is_or, !is_or),
            _ => return None,
        },
        _ => return None,
    };
    let (first, second) = (check(func, first, false)?, check(func, second, false)?);
    if first.subject != second.subject {
        return None;
    }
    // An intersection is the inverse of the union of the inverses.
    let orient = |range: Range, keep: bool| if keep { Some(range) } else { range.inverse() };
    let (left, right) = (orient(first.range, first_holds == is_or)?, orient(second.range, is_or)?);
    let touches = |one: Range, other: Range| one.offset_of(other.first()) <= one.span().saturating_add(1);
    let union = (touches(left, right) || touches(right, left)).then(|| left.union(right))?;
    if union.is_full() {
        return Some(Change::Replace(func.ctx.bool(is_or).into()));
    }
    let merged = Check { subject: first.subject, range: orient(union, is_or)?, cost: first.cost + second.cost + 1 };
    build(combiner, inst, merged)
}

fn check(func: &Function, condition: Value, is_root: bool) -> Option<Check> {
    let (Op::ICmp(pred), &[left, bound]) = func.def(condition)? else { return None };
    let bound = func.ctx.as_int(bound)?;
    let range = Range::of_int(bound)?.allowed_by(pred).filter(|range| !range.is_full())?;
    let dies = is_root || func.has_one_use(condition);
    let cost = |dies: bool, number: &ApInt| u32::from(dies) * (1 + u32::from(is_wide_constant(number)));
    if let Some((Op::Binary(BinOp::Add), &[subject, offset])) = func.def(left)
        && let Some(offset) = func.ctx.as_int(offset)
    {
        let first = range.first().wrapping_sub(offset.low_u64());
        let all = low_mask(range.bits());
        let range = Range::new(range.bits(), first & all, first.wrapping_add(range.span()) & all);
        return Some(Check { subject, range, cost: cost(dies, bound) + cost(dies && func.has_one_use(left), offset) });
    }
    Some(Check { subject: left, range, cost: cost(dies, bound) })
}

/// Makes the test, if that costs no more than it saves.
fn build(combiner: &mut Combiner, inst: Inst, Check { subject, range, cost }: Check) -> Option<Change> {
    let number = |value: u64| ApInt::new(range.bits(), value);
    let outside = range.inverse()?;
    let (first, end) = (number(range.first()), number(outside.first()));
    let before = &first - &number(1);
    let (offset, pred, bound) = match () {
        _ if range.span() == 0 => (None, IntPred::Eq, first),
        _ if outside.span() == 0 => (None, IntPred::Ne, end),
        _ if first.is_signed_min() => (None, IntPred::Slt, end),
        _ if end.is_signed_min() => (None, IntPred::Sgt, before),
        _ if first.is_zero() => (None, IntPred::Ult, end),
        _ if end.is_zero() => (None, IntPred::Ugt, before),
        _ if range.span() <= outside.span() => (Some(-&first), IntPred::Ult, number(range.span() + 1)),
        _ => (Some(-&end), IntPred::Ugt, number(outside.span())),
    };
    if offset.iter().chain([&bound]).map(|constant| 1 + u32::from(is_wide_constant(constant))).sum::<u32>() > cost {
        return None;
    }
    let ctx = &combiner.cx.module.ctx;
    let mut builder = combiner.builder(inst);
    let moved = offset.map_or(subject, |offset| builder.binary(BinOp::Add, subject, ctx.apint(offset).into()));
    Some(Change::Replace(builder.icmp(pred, moved, ctx.apint(bound).into())))
}
