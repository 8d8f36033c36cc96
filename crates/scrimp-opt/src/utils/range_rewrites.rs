//! Cheaper forms of an instruction that are equal to it for the ranges that its operands are known to have.
//!
//! ```text
//! sdiv i32 %x, 4     =>   udiv i32 %x, 4      if %x is not negative
//! and i32 %x, 255    =>   %x                  if %x is below 256
//! ```
//!
//! The ranges must hold at the instruction, and for every value that an `undef` among its sources may take.

use scrimp_ir::{BinOp, Builder, CastOp, Flags, Function, Inst, IntPred, Intrinsic, Op, Type, Value};

use super::{dead, edges};
use crate::PassContext;
use crate::analysis::range::Range;

/// Tells the range of a value where it is used.
pub type RangeOf<'a> = &'a dyn Fn(&Function, Value) -> Option<Range>;

/// Improves or replaces `inst`, if the ranges allow it. It may erase dead operands, and edges of a switch.
pub fn apply(func: &mut Function, cx: &PassContext, inst: Inst, range_of: RangeOf) {
    if let Some(value) = equal_value(func, cx, inst, range_of) {
        cx.count("redundant operations removed", 1);
        return dead::replace_and_erase(func, cx, inst, value);
    }
    let operand = |index| range_of(func, func.operand(inst, index));
    match func.op(inst) {
        Op::Binary(op) => {
            operand(0).zip(operand(1)).map(|(left, right)| improve_binary(func, cx, inst, op, left, right))
        }
        Op::ICmp(pred) => {
            operand(0).zip(operand(1)).map(|(left, right)| improve_comparison(func, inst, pred, left, right))
        }
        Op::Cast(CastOp::SExt | CastOp::ZExt) => operand(0).filter(|source| source.is_non_negative()).map(|_| {
            func.set_op(inst, Op::Cast(CastOp::ZExt));
            func.set_flags(inst, Flags::NNEG);
        }),
        Op::Switch => operand(0).map(|tested| prune_switch(func, inst, tested)),
        _ => None,
    };
}

/// A value that is there already and equals the instruction's result.
fn equal_value(func: &Function, cx: &PassContext, inst: Inst, range_of: RangeOf) -> Option<Value> {
    let range = |value| range_of(func, value);
    match (func.op(inst), func.operands(inst)) {
        (Op::Binary(BinOp::And), &[value, mask]) => {
            let kept_bits = func.ctx.as_int(mask)?.trailing_ones();
            (range(value)?.unsigned_max().checked_shr(kept_bits).unwrap_or(0) == 0).then_some(value)
        }
        (Op::Binary(BinOp::URem), &[value, divisor]) => {
            range(value)?.compare(IntPred::Ult, range(divisor)?)?.then_some(value)
        }
        (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[narrow]) => {
            let (Op::Cast(CastOp::Trunc), &[wide]) = func.def(narrow)? else { return None };
            let wide_range = range(wide).filter(|_| func.ty(wide) == func.ty(inst))?;
            let unchanged = Range::of_type(func.ty(narrow))?.resize(wide_range.bits(), op == CastOp::SExt);
            unchanged.covers(wide_range).then_some(wide)
        }
        (Op::Select, &[condition, if_true, if_false]) => {
            Some(if range(condition)?.single()?.is_one() { if_true } else { if_false })
        }
        (Op::Call(..), &[_, left, right]) => {
            let left_wins = match cx.called_intrinsic(func, inst)? {
                Intrinsic::Abs => return range(left)?.is_non_negative().then_some(left),
                Intrinsic::SMax => IntPred::Sge,
                Intrinsic::SMin => IntPred::Sle,
                Intrinsic::UMax => IntPred::Uge,
                Intrinsic::UMin => IntPred::Ule,
                _ => return None,
            };
            let wins = |one, other| (range(one)?.compare(left_wins, range(other)?)?).then_some(one);
            wins(left, right).or_else(|| wins(right, left))
        }
        _ => None,
    }
}

fn improve_binary(func: &mut Function, cx: &PassContext, inst: Inst, op: BinOp, left: Range, right: Range) {
    let unsigned = match op {
        BinOp::SDiv if right.is_non_negative() => BinOp::UDiv,
        BinOp::SRem if right.is_non_negative() => BinOp::URem,
        BinOp::AShr => BinOp::LShr,
        _ => op,
    };
    if unsigned != op && left.is_non_negative() {
        func.set_op(inst, Op::Binary(unsigned));
        cx.count("signed operations made unsigned", 1);
    }
    for (signed, flag) in [(false, Flags::NUW), (true, Flags::NSW)] {
        if left.never_wraps(op, right, signed) {
            func.set_flags(inst, func.flags(inst) | flag);
        }
    }
    // A division that is wider than the registers is a call to a large routine.
    if let op @ Op::Binary(BinOp::UDiv | BinOp::URem) = func.op(inst)
        && let Some(&native) = cx.layout.native_int_bits.iter().max().filter(|&&native| native < left.bits())
        && (left.unsigned_max() | right.unsigned_max()) >> native == 0
    {
        let (narrow, wide, flags) = (Type::int(native), func.ty(inst), func.flags(inst));
        let operands = [func.operand(inst, 0), func.operand(inst, 1)];
        let mut builder = Builder::before(func, inst);
        let operands = operands.map(|operand| builder.resize(operand, narrow, false));
        let quotient = builder.value(op, flags, narrow, &operands);
        let result = builder.resize(quotient, wide, false);
        func.replace_inst(inst, result);
        cx.count("divisions narrowed", 1);
    }
}

/// Prefers a test for zero, which has the shortest branch, and otherwise an unsigned comparison.
fn improve_comparison(func: &mut Function, inst: Inst, pred: IntPred, left: Range, right: Range) {
    if pred.is_equality() {
        return;
    }
    let holds_just_for_zero = |pred| {
        let holding = right.allowed_by(pred).and_then(|allowed| allowed.intersect(left));
        right.span() == 0 && holding.and_then(Range::single).is_some_and(|number| number.is_zero())
    };
    let tests = [(pred, IntPred::Eq), (pred.inverse(), IntPred::Ne)];
    if let Some((_, equality)) = tests.into_iter().find(|&(test, _)| holds_just_for_zero(test)) {
        func.set_op(inst, Op::ICmp(equality));
        func.set_flags(inst, Flags::empty());
        func.set_operand(inst, 1, func.ctx.zero(Type::int(left.bits())));
    } else if pred.is_signed() && left.is_non_negative() && right.is_non_negative() {
        func.set_op(inst, Op::ICmp(pred.unsigned()));
        func.set_flags(inst, Flags::SAME_SIGN);
    }
}

/// Drops the cases that cannot occur, and the default if the rest leave nothing for it.
pub fn prune_switch(func: &mut Function, switch: Inst, tested: Range) {
    edges::retain_cases(func, switch, |func, case, _| {
        func.ctx.as_int(case).is_none_or(|number| tested.contains(number.low_u64()))
    });
    if func.cases(switch).len() as u64 > tested.span() {
        edges::make_default_unreachable(func, switch);
    }
}
