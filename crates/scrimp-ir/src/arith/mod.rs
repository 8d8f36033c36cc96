//! The meaning of every scalar operation on plain values, which are neither `undef` nor poison.
//!
//! Integers and the bits of floats are both [`ApInt`]s. The constant folder and the interpreter share these
//! functions, so they cannot disagree.

mod float;
mod int;

pub use int::{int_binary, int_cast, int_compare, int_intrinsic, overflow_operation, overflowing};

use crate::{ApInt, CastOp, Flags, Intrinsic, Op, Type};

/// Why an operation has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The result is poison.
    Poison,
    /// Running the operation is undefined behaviour.
    Undefined,
}

/// The result of an operation.
pub type Outcome<T = ApInt> = Result<T, Fault>;

/// A binary operation, `fneg`, comparison or cast from scalars of type `from` to a scalar of type `to`.
/// `None` for any other operation, for casts that involve pointers, and for arithmetic on `ppc_fp128`.
pub fn evaluate(op: Op, flags: Flags, from: Type, to: Type, operands: &[&ApInt]) -> Option<Outcome> {
    match (op, operands) {
        (Op::Binary(op), [left, right]) if !op.is_float() => Some(int_binary(op, flags, left, right)),
        (Op::ICmp(pred), [left, right]) => Some(int_compare(pred, flags, left, right).map(truth)),
        (Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)), [value]) => {
            Some(int_cast(op, flags, value, to.int_bits()?))
        }
        (Op::Cast(CastOp::BitCast), &[value]) => Some(Ok(value.clone())),
        _ => float::evaluate(op, flags, from, to, operands),
    }
}

/// A pure intrinsic whose first operand has the scalar type `from` and whose result has the scalar type `to`.
/// `None` if its result is not exactly specified, as for `sin`, or is a pair: see [`overflowing`].
pub fn intrinsic(which: Intrinsic, flags: Flags, from: Type, to: Type, operands: &[&ApInt]) -> Option<Outcome> {
    match from.float_kind() {
        Some(format) => float::intrinsic(which, flags, format, to, operands),
        None => int_intrinsic(which, operands, to.int_bits()?),
    }
}

fn truth(value: bool) -> ApInt {
    ApInt::new(1, value.into())
}

fn unless_poison<T>(is_poison: bool, value: T) -> Outcome<T> {
    if is_poison { Err(Fault::Poison) } else { Ok(value) }
}
