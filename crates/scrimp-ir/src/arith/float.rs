//! Float operations, in software so that the host does not matter. Rounding is to nearest, ties to even.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::{Fault, Outcome, truth, unless_poison};
use crate::{ApInt, BinOp, CastOp, Flags, FloatKind, Intrinsic, Op, Type};

/// Evaluates `$body` with `$name` standing for the type that computes in `$format`.
macro_rules! in_format {
    ($format:expr, $name:ident => $body:expr) => {
        in_format!($format, $name => $body; Half Half, BFloat BFloat, Float Single, Double Double,
            X86Fp80 X87DoubleExtended, Fp128 Quad)
    };
    ($format:expr, $name:ident => $body:expr; $($kind:ident $soft:ident),*) => {
        match $format {
            $(FloatKind::$kind => {
                type $name = $soft;
                $body
            })*
            FloatKind::PpcFp128 => None,
        }
    };
}

pub(super) fn evaluate(op: Op, flags: Flags, from: Type, to: Type, operands: &[&ApInt]) -> Option<Outcome> {
    let first = *operands.first()?;
    match op {
        Op::Cast(op @ (CastOp::UiToFp | CastOp::SiToFp)) => {
            in_format!(to.float_kind()?, F => Some(from_int::<F>(op == CastOp::SiToFp, flags, first)))
        }
        Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => {
            in_format!(from.float_kind()?, F => in_format!(to.float_kind()?, G => {
                let result: G = decode::<F>(first).convert(&mut false).value;
                Some(unless_poison(breaks(flags, decode::<F>(first)) || breaks(flags, result), encode(result)))
            }))
        }
        _ => in_format!(from.float_kind()?, F => operation::<F>(op, flags, to, operands)),
    }
}

pub(super) fn intrinsic(
    which: Intrinsic,
    flags: Flags,
    format: FloatKind,
    to: Type,
    operands: &[&ApInt],
) -> Option<Outcome> {
    in_format!(format, F => match (which, operands) {
        (Intrinsic::IsFpClass, [value, mask]) => Some(Ok(truth(mask.bit(class(decode::<F>(value)))))),
        (Intrinsic::FpToSiSat | Intrinsic::FpToUiSat, [value]) => {
            to_int(decode::<F>(value), which == Intrinsic::FpToSiSat, to).map(|(nearest, _)| Ok(nearest))
        }
        _ => {
            let values: Vec<F> = operands.iter().map(|operand| decode(operand)).collect();
            let result = function(which, format, &values)?;
            Some(unless_poison(values.iter().chain([&result]).any(|&value| breaks(flags, value)), encode(result)))
        }
    })
}

fn operation<F: Float>(op: Op, flags: Flags, to: Type, operands: &[&ApInt]) -> Option<Outcome> {
    let (left, right): (F, F) = (decode(operands.first()?), decode(operands.last()?));
    if breaks(flags, left) || breaks(flags, right) {
        return Some(Err(Fault::Poison));
    }
    let result = match op {
        Op::Binary(BinOp::FAdd) => (left + right).value,
        Op::Binary(BinOp::FSub) => (left - right).value,
        Op::Binary(BinOp::FMul) => (left * right).value,
        Op::Binary(BinOp::FDiv) => (left / right).value,
        Op::Binary(BinOp::FRem) => left.c_fmod(right).value,
        Op::FNeg => -left,
        Op::FCmp(pred) => return Some(Ok(truth(pred.accepts(left.partial_cmp(&right))))),
        Op::Cast(op @ (CastOp::FpToSi | CastOp::FpToUi)) => {
            return to_int(left, op == CastOp::FpToSi, to).map(|(result, fits)| unless_poison(!fits, result));
        }
        _ => return None,
    };
    Some(unless_poison(breaks(flags, result), encode(result)))
}

fn function<F: Float>(which: Intrinsic, format: FloatKind, operands: &[F]) -> Option<F> {
    use Intrinsic::*;
    use rustc_apfloat::Round as Mode;
    Some(match (which, operands) {
        (FAbs, &[value]) => value.abs(),
        (CopySign, &[value, sign]) => value.copy_sign(sign),
        // Targets differ in what the other functions make of a signalling NaN.
        _ if operands.iter().any(|value| value.is_signaling()) => return None,
        (Fma, &[left, right, addend]) => left.mul_add(right, addend).value,
        // Either rounding is allowed; this one is what a target without fused instructions computes.
        (FMulAdd, &[left, right, addend]) => ((left * right).value + addend).value,
        (MinNum | MaxNum | MinimumNum | MaximumNum, &[nan, other] | &[other, nan]) if nan.is_nan() => other,
        (Minimum | MinNum | MinimumNum, &[left, right]) => left.minimum(right),
        (Maximum | MaxNum | MaximumNum, &[left, right]) => left.maximum(right),
        (Floor, &[value]) => value.round_to_integral(Mode::TowardNegative).value,
        (Ceil, &[value]) => value.round_to_integral(Mode::TowardPositive).value,
        (Trunc, &[value]) => value.round_to_integral(Mode::TowardZero).value,
        (Round, &[value]) => value.round_to_integral(Mode::NearestTiesToAway).value,
        (Rint | NearbyInt | RoundEven, &[value]) => value.round_to_integral(Mode::NearestTiesToEven).value,
        (Sqrt, &[value]) if value.is_nan() || value < F::ZERO => F::NAN,
        // IEEE 754 fixes every bit of a square root that is a number, so the host's will do.
        (Sqrt, &[value]) => F::from_bits(match format {
            FloatKind::Float => f32::from_bits(value.to_bits() as u32).sqrt().to_bits().into(),
            FloatKind::Double => f64::from_bits(value.to_bits() as u64).sqrt().to_bits().into(),
            _ => return None,
        }),
        _ => return None,
    })
}

fn from_int<F: Float>(signed: bool, flags: Flags, value: &ApInt) -> Outcome {
    let negative = signed && value.is_negative();
    let magnitude = if negative { -value } else { value.clone() };
    // No format has 127 bits of precision, so of the bits below the top 128 it only matters whether one is set.
    let dropped = magnitude.active_bits().saturating_sub(128);
    let top = magnitude.lshr(dropped).low_u128() | u128::from(magnitude.trailing_zeros() < dropped);
    let result = F::from_u128(top).value.scalbn(dropped as i32);
    let broken = flags.contains(Flags::NNEG) && value.is_negative();
    unless_poison(broken, encode(if negative { -result } else { result }))
}

/// The nearest integer towards zero that the type holds, and whether that lost only a fraction.
fn to_int<F: Float>(value: F, signed: bool, to: Type) -> Option<(ApInt, bool)> {
    let bits = to.int_bits().filter(|&bits| bits <= 128)?;
    if signed && bits == 1 {
        // The library needs at least one bit besides the sign.
        return to_int(-value, false, to);
    }
    let result = if signed {
        value.to_i128_r(bits as usize, Round::TowardZero, &mut false).map(|number| number as u128)
    } else {
        value.to_u128_r(bits as usize, Round::TowardZero, &mut false)
    };
    Some((ApInt::from_u128(bits, result.value), !result.status.contains(Status::INVALID_OP)))
}

/// The position of a value's class in the mask of `llvm.is.fpclass`.
fn class<F: Float>(value: F) -> u32 {
    if value.is_nan() {
        return (!value.is_signaling()).into();
    }
    let from_zero = [value.is_zero(), value.is_denormal(), value.is_finite()].iter().take_while(|&&is| !is).count();
    if value.is_negative() { 5 - from_zero as u32 } else { 6 + from_zero as u32 }
}

fn breaks<F: Float>(flags: Flags, value: F) -> bool {
    (flags.contains(Flags::NNAN) && value.is_nan()) || (flags.contains(Flags::NINF) && value.is_infinite())
}

fn decode<F: Float>(bits: &ApInt) -> F {
    F::from_bits(bits.low_u128())
}

fn encode<F: Float>(value: F) -> ApInt {
    ApInt::from_u128(F::BITS as u32, value.to_bits())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_of_more_than_128_bits_round_once() {
        let bit = |index| ApInt::new(200, 1).shl(index);
        let double = |value: &ApInt| from_int::<Double>(false, Flags::empty(), value).ok().map(|bits| bits.low_u128());
        let (power, tie) = (u128::from(2f64.powi(190).to_bits()), &bit(190) + &bit(137));
        assert_eq!(double(&tie), Some(power));
        assert_eq!(double(&(&tie + &bit(0))), Some(power + 1));
        assert_eq!(from_int::<Single>(false, Flags::empty(), &bit(128)).ok(), Some(encode(Single::INFINITY)));
    }
}
