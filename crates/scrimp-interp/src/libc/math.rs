//! `<math.h>`, in software so that the host does not matter.

use scrimp_ir::{ApInt, BinOp, CastOp, Flags, Intrinsic, Op, Type, arith};

use crate::error::Result;
use crate::machine::Machine;
use crate::value::Datum;

impl Machine<'_> {
    /// A function of `double`, or its form for `float` or `long double`.
    pub(super) fn math_function(&mut self, name: &str, ty: Type, args: &[Datum]) -> Result<Option<Datum>> {
        let bits: Vec<&ApInt> = args.iter().map_while(|arg| arg.bits("").ok()).collect();
        let from = if ty.is_float() {
            ty
        } else if bits.first().is_some_and(|first| first.bits() == 32) {
            Type::FLOAT
        } else {
            Type::DOUBLE
        };
        let evaluate = |name: &str| {
            let which = match name {
                "fmin" => Some(Intrinsic::MinNum),
                "fmax" => Some(Intrinsic::MaxNum),
                _ => Intrinsic::from_name(name).filter(|which| (Intrinsic::FAbs..=Intrinsic::Pow).contains(which)),
            };
            let exact = match which {
                _ if bits.iter().any(|arg| from.float_kind().is_none_or(|kind| kind.bits() != arg.bits())) => None,
                Some(which) => arith::intrinsic(which, Flags::empty(), from, ty, &bits),
                None if name == "fmod" => arith::evaluate(Op::Binary(BinOp::FRem), Flags::empty(), from, ty, &bits),
                None => None,
            };
            exact.and_then(Result::ok).or_else(|| approximate(name, from, ty, &bits))
        };
        match evaluate(name).or_else(|| evaluate(name.strip_suffix(['f', 'l'])?)) {
            Some(result) => Ok(Some(Datum::Bits(result))),
            // If an argument was unfit, that is the better message.
            None => args.iter().try_for_each(|arg| arg.check_defined(super::ARGUMENT)).map(|()| None),
        }
    }
}

/// An intrinsic whose result LLVM leaves to the target's library.
pub(crate) fn intrinsic(which: Intrinsic, from: Type, to: Type, args: &[&ApInt]) -> Option<ApInt> {
    approximate(which.name(), from, to, args)
}

/// Computes in `double`.
fn approximate(name: &str, from: Type, to: Type, args: &[&ApInt]) -> Option<ApInt> {
    let first = to_double(args.first()?, from)?;
    let second = || to_double(args.get(1)?, from);
    let exponent = || Some(args.get(1)?.to_i64()?.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    let result = match name {
        "lround" | "llround" => return Some(ApInt::signed(to.int_bits()?, first.round() as i64)),
        "lrint" | "llrint" => return Some(ApInt::signed(to.int_bits()?, first.round_ties_even() as i64)),
        "sin" => libm::sin(first),
        "cos" => libm::cos(first),
        "tan" => libm::tan(first),
        "asin" => libm::asin(first),
        "acos" => libm::acos(first),
        "atan" => libm::atan(first),
        "sinh" => libm::sinh(first),
        "cosh" => libm::cosh(first),
        "tanh" => libm::tanh(first),
        "exp" => libm::exp(first),
        "exp2" => libm::exp2(first),
        "exp10" => libm::exp10(first),
        "expm1" => libm::expm1(first),
        "log" => libm::log(first),
        "log2" => libm::log2(first),
        "log10" => libm::log10(first),
        "log1p" => libm::log1p(first),
        "sqrt" => libm::sqrt(first),
        "cbrt" => libm::cbrt(first),
        "atan2" => libm::atan2(first, second()?),
        "hypot" => libm::hypot(first, second()?),
        "pow" => libm::pow(first, second()?),
        "minnum" | "minimumnum" => libm::fmin(first, second()?),
        "maxnum" | "maximumnum" => libm::fmax(first, second()?),
        "powi" => libm::pow(first, exponent()?.into()),
        "ldexp" | "scalbn" => libm::scalbn(first, exponent()?),
        // The exact functions come here only with a signalling NaN.
        "canonicalize" => first,
        _ if first.is_nan()
            && Intrinsic::from_name(name)
                .is_some_and(|which| (Intrinsic::Floor..=Intrinsic::RoundEven).contains(&which)) =>
        {
            first
        }
        _ => return None,
    };
    convert(&ApInt::new(64, result.to_bits()), Type::DOUBLE, to)
}

pub(super) fn to_double(bits: &ApInt, from: Type) -> Option<f64> {
    convert(bits, from, Type::DOUBLE).map(|double| f64::from_bits(double.low_u64()))
}

fn convert(bits: &ApInt, from: Type, to: Type) -> Option<ApInt> {
    arith::evaluate(Op::Cast(CastOp::FpExt), Flags::empty(), from, to, &[bits])?.ok()
}
