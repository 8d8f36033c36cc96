//! Operations on values with uninitialized bits.
//!
//! Programs copy padding and set one bit field of a fresh word, so bitwise operations follow each bit. Of the other
//! operations' results, all bits that an unknown one could reach are unknown.

use scrimp_ir::arith::{self, Fault, Outcome};
use scrimp_ir::{ApInt, BinOp, CastOp, Flags, IntPred, Op};

use crate::value::Datum;

/// The known ones and the unknown bits of a scalar that is not poison.
pub(crate) fn split(value: &Datum, width: u32) -> (ApInt, ApInt) {
    match value {
        Datum::Bits(bits) => (bits.clone(), ApInt::zero(width)),
        Datum::Pointer(pointer) => (ApInt::new(width, pointer.address), ApInt::zero(width)),
        Datum::Partial(partial) => (partial.bits.clone(), partial.unknown.clone()),
        Datum::Poison(_) | Datum::Members(_) => (ApInt::zero(width), ApInt::all_ones(width)),
    }
}

/// An operation from scalars of `from` bits to one of `to` bits.
pub(crate) fn evaluate(op: Op, from: u32, to: u32, left: &Datum, right: &Datum) -> Outcome<Datum> {
    let ((left, left_unknown), (right, right_unknown)) = (split(left, from), split(right, from));
    let either = &left_unknown | &right_unknown;
    let binary = |op, left: &ApInt| arith::int_binary(op, Flags::empty(), left, &right);
    Ok(match op {
        Op::Binary(BinOp::And) => {
            Datum::partial(&left & &right, &either & &(&(&left | &left_unknown) & &(&right | &right_unknown)))
        }
        Op::Binary(BinOp::Or) => Datum::partial(&left | &right, &either & &!&(&left | &right)),
        Op::Binary(BinOp::Xor) => Datum::partial(&left ^ &right, either),
        Op::Binary(op @ (BinOp::Add | BinOp::Sub | BinOp::Mul)) => {
            Datum::partial(binary(op, &left)?, ApInt::high_bits(to, to - either.trailing_zeros()))
        }
        Op::Binary(op) if op.is_shift() && right_unknown.is_zero() => {
            Datum::partial(binary(op, &left)?, binary(op, &left_unknown)?)
        }
        Op::Binary(op) if op.is_division() && right.is_zero() => return Err(Fault::Undefined),
        Op::Cast(CastOp::SExt) => Datum::partial(left.resize_signed(to), left_unknown.resize_signed(to)),
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::BitCast | CastOp::PtrToInt | CastOp::IntToPtr) => {
            Datum::partial(left.resize(to), left_unknown.resize(to))
        }
        Op::ICmp(pred) if pred.is_equality() && !(&(&left ^ &right) & &!&either).is_zero() => {
            Datum::bool(pred == IntPred::Ne)
        }
        Op::ICmp(pred) if !pred.is_equality() => {
            let sign = if pred.is_signed() { ApInt::signed_min(from) } else { ApInt::zero(from) };
            let least = |bits: &ApInt, unknown: &ApInt| bits | &(unknown & &sign);
            let most = |bits: &ApInt, unknown: &ApInt| bits | &(unknown & &!&sign);
            let low = pred.holds(&least(&left, &left_unknown), &most(&right, &right_unknown));
            let high = pred.holds(&most(&left, &left_unknown), &least(&right, &right_unknown));
            if low == high { Datum::bool(low) } else { Datum::undef(1) }
        }
        _ => Datum::undef(to),
    })
}

/// What `select` gives when its condition is uninitialized.
pub(crate) fn either(first: &Datum, second: &Datum, width: u32) -> Datum {
    let ((first, first_unknown), (second, second_unknown)) = (split(first, width), split(second, width));
    let unknown = &(&first ^ &second) | &(&first_unknown | &second_unknown);
    Datum::partial(first, unknown)
}
