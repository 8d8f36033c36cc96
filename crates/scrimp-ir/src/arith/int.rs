//! Integer operations.

use super::{Fault, Outcome, unless_poison};
use crate::{ApInt, BinOp, CastOp, Flags, IntPred, Intrinsic};

/// An integer binary operation. Breaking the promise of a flag gives poison.
pub fn int_binary(op: BinOp, flags: Flags, left: &ApInt, right: &ApInt) -> Outcome {
    let wraps = |flag, signed| flags.contains(flag) && overflowing(op, signed, left, right).1;
    let exact = flags.contains(Flags::EXACT);
    match op {
        BinOp::Add | BinOp::Sub | BinOp::Mul => {
            unless_poison(wraps(Flags::NUW, false) || wraps(Flags::NSW, true), wrapping(op, left, right))
        }
        BinOp::UDiv | BinOp::SDiv | BinOp::URem | BinOp::SRem => {
            let signed = matches!(op, BinOp::SDiv | BinOp::SRem);
            let division = if signed { left.sdiv_rem(right) } else { left.udiv_rem(right) };
            let (quotient, remainder) = division.ok_or(Fault::Undefined)?;
            match op {
                BinOp::URem | BinOp::SRem => Ok(remainder),
                _ => unless_poison(exact && !remainder.is_zero(), quotient),
            }
        }
        BinOp::Shl => {
            let result = left.shl(shift_amount(right)?);
            unless_poison(wraps(Flags::NUW, false) || wraps(Flags::NSW, true), result)
        }
        BinOp::LShr | BinOp::AShr => {
            let amount = shift_amount(right)?;
            let result = if op == BinOp::LShr { left.lshr(amount) } else { left.ashr(amount) };
            unless_poison(exact && left.trailing_zeros() < amount, result)
        }
        BinOp::And => Ok(left & right),
        BinOp::Or => unless_poison(flags.contains(Flags::DISJOINT) && !(left & right).is_zero(), left | right),
        BinOp::Xor => Ok(left ^ right),
        _ => panic!("{op:?} is not an integer operation"),
    }
}

/// `icmp`
pub fn int_compare(pred: IntPred, flags: Flags, left: &ApInt, right: &ApInt) -> Outcome<bool> {
    let broken = flags.contains(Flags::SAME_SIGN) && left.is_negative() != right.is_negative();
    unless_poison(broken, pred.holds(left, right))
}

/// `trunc`, `zext` or `sext` to `bits`.
pub fn int_cast(op: CastOp, flags: Flags, value: &ApInt, bits: u32) -> Outcome {
    let result = if op == CastOp::SExt { value.resize_signed(bits) } else { value.resize(bits) };
    let broken = (flags.contains(Flags::NNEG) && value.is_negative())
        || (flags.contains(Flags::NUW) && result.resize(value.bits()) != *value)
        || (flags.contains(Flags::NSW) && result.resize_signed(value.bits()) != *value);
    unless_poison(broken, result)
}

/// The wrapped result of `add`, `sub`, `mul` or `shl`, and whether it differs from the true one.
pub fn overflowing(op: BinOp, signed: bool, left: &ApInt, right: &ApInt) -> (ApInt, bool) {
    let result = wrapping(op, left, right);
    let overflow = match (op, signed) {
        (BinOp::Add, false) => result.unsigned_cmp(left).is_lt(),
        (BinOp::Sub, false) => left.unsigned_cmp(right).is_lt(),
        (BinOp::Add | BinOp::Sub, true) => {
            (left.is_negative() == right.is_negative()) == (op == BinOp::Add)
                && result.is_negative() != left.is_negative()
        }
        (BinOp::Shl, _) => match shift_amount(right) {
            Ok(amount) => *left != if signed { result.ashr(amount) } else { result.lshr(amount) },
            Err(_) => true,
        },
        _ => {
            let bits = 2 * left.bits();
            let widen = |value: &ApInt| if signed { value.resize_signed(bits) } else { value.resize(bits) };
            &widen(left) * &widen(right) != widen(&result)
        }
    };
    (result, overflow)
}

/// The operation of a `*.with.overflow` intrinsic, and whether it is signed.
pub fn overflow_operation(which: Intrinsic) -> Option<(BinOp, bool)> {
    Some(match which {
        Intrinsic::SAddWithOverflow => (BinOp::Add, true),
        Intrinsic::UAddWithOverflow => (BinOp::Add, false),
        Intrinsic::SSubWithOverflow => (BinOp::Sub, true),
        Intrinsic::USubWithOverflow => (BinOp::Sub, false),
        Intrinsic::SMulWithOverflow => (BinOp::Mul, true),
        Intrinsic::UMulWithOverflow => (BinOp::Mul, false),
        _ => return None,
    })
}

/// A pure intrinsic from integers to one integer of `bits`.
pub fn int_intrinsic(which: Intrinsic, operands: &[&ApInt], bits: u32) -> Option<Outcome> {
    use Intrinsic::*;
    let count = |number: u32| ApInt::new(bits, number.into());
    let pick = |pred: IntPred, left: &ApInt, right: &ApInt| if pred.holds(left, right) { left } else { right }.clone();
    Some(match (which, operands) {
        (Abs, [value, strict]) => unless_poison(strict.is_one() && value.is_signed_min(), value.abs()),
        (SMax, [left, right]) => Ok(pick(IntPred::Sgt, left, right)),
        (SMin, [left, right]) => Ok(pick(IntPred::Slt, left, right)),
        (UMax, [left, right]) => Ok(pick(IntPred::Ugt, left, right)),
        (UMin, [left, right]) => Ok(pick(IntPred::Ult, left, right)),
        (SCmp, [left, right]) => Ok(ApInt::signed(bits, left.signed_cmp(right) as i64)),
        (UCmp, [left, right]) => Ok(ApInt::signed(bits, left.unsigned_cmp(right) as i64)),
        (BSwap, [value]) => Ok(value.swap_bytes()),
        (BitReverse, [value]) => Ok(value.reverse_bits()),
        (CtPop, [value]) => Ok(count(value.count_ones())),
        (Ctlz, [value, strict]) => unless_poison(strict.is_one() && value.is_zero(), count(value.leading_zeros())),
        (Cttz, [value, strict]) => unless_poison(strict.is_one() && value.is_zero(), count(value.trailing_zeros())),
        (FShl | FShr, [high, low, amount]) => {
            let amount = amount.udiv_rem(&count(bits))?.1.low_u64() as u32;
            let left = if which == FShl { amount } else { bits - amount };
            Ok(&high.shl(left) | &low.lshr(bits - left))
        }
        (SAddSat | UAddSat, [left, right]) => Ok(saturating(BinOp::Add, which == SAddSat, left, right)),
        (SSubSat | USubSat, [left, right]) => Ok(saturating(BinOp::Sub, which == SSubSat, left, right)),
        (SShlSat | UShlSat, [left, right]) => {
            shift_amount(right).map(|_| saturating(BinOp::Shl, which == SShlSat, left, right))
        }
        (Expect | ExpectWithProbability, &[value, ..]) => Ok(value.clone()),
        _ => return None,
    })
}

fn saturating(op: BinOp, signed: bool, left: &ApInt, right: &ApInt) -> ApInt {
    let (result, overflow) = overflowing(op, signed, left, right);
    match (overflow, signed) {
        (false, _) => result,
        (true, true) if left.is_negative() => ApInt::signed_min(left.bits()),
        (true, true) => ApInt::signed_max(left.bits()),
        (true, false) if op == BinOp::Sub => ApInt::zero(left.bits()),
        (true, false) => ApInt::all_ones(left.bits()),
    }
}

fn wrapping(op: BinOp, left: &ApInt, right: &ApInt) -> ApInt {
    match op {
        BinOp::Add => left + right,
        BinOp::Sub => left - right,
        BinOp::Mul => left * right,
        BinOp::Shl => left.shl(shift_amount(right).unwrap_or(left.bits())),
        _ => panic!("{op:?} cannot overflow"),
    }
}

fn shift_amount(amount: &ApInt) -> Outcome<u32> {
    amount.to_u64().filter(|&count| count < amount.bits().into()).map(|count| count as u32).ok_or(Fault::Poison)
}
