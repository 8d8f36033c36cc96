//! Floats, through the helpers of libgcc and libm. Formats of 16 bits compute as `float`.

use scrimp_ir::{ApInt, BinOp, CastOp, Flags, FloatKind, FloatPred, IntPred, Intrinsic, Type, arith};
use scrimp_mc::Opcode;
use smallvec::smallvec;

use super::{Lowering, Scalar};
use crate::error::{Result, unsupported};
use crate::runtime::{MATH_FUNCTIONS, float_mode};
use crate::ssa::Val;

fn format_of(ty: Type) -> FloatKind {
    ty.float_kind().expect("the verifier has checked the type")
}

fn mode(ty: Type) -> Result<&'static str> {
    float_mode(format_of(ty)).map_or_else(|| unsupported(format_args!("the float format {:?}", format_of(ty))), Ok)
}

/// The type in which values of `ty` are computed.
fn working_type(ty: Type) -> Type {
    if format_of(ty).bits() == 16 { Type::FLOAT } else { ty }
}

/// What libm appends to a function's name.
pub(super) fn math_suffix(ty: Type) -> Result<&'static str> {
    Ok(match mode(working_type(ty))? {
        "sf" => "f",
        "df" => "",
        _ => "l",
    })
}

fn fraction_bits(format: FloatKind) -> u32 {
    match format {
        FloatKind::Half => 10,
        FloatKind::BFloat => 7,
        FloatKind::Float => 23,
        FloatKind::Double => 52,
        _ => 112,
    }
}

impl Lowering<'_> {
    /// Calls `name` in the working type. Operands of other types, and a result of `int_result` bits, pass unchanged.
    fn float_helper(
        &mut self,
        name: &str,
        ty: Type,
        floats: &[&Scalar],
        ints: &[Scalar],
        int_result: Option<u32>,
    ) -> Result<Scalar> {
        let working = working_type(ty);
        let floats: Vec<Scalar> =
            floats.iter().map(|value| self.convert_float(ty, working, value)).collect::<Result<_>>()?;
        let args: Vec<(Type, &Scalar)> =
            floats.iter().map(|value| (working, value)).chain(ints.iter().map(|value| (Type::I32, value))).collect();
        let result = self.typed_helper(name, &args, int_result.map_or(working, Type::int));
        if int_result.is_some() { Ok(result) } else { self.convert_float(working, ty, &result) }
    }

    pub(super) fn float_binary(&mut self, op: BinOp, ty: Type, left: &Scalar, right: &Scalar) -> Result<Scalar> {
        if working_type(ty) != ty {
            let [left, right] = self.promoted(ty, [left, right])?;
            let result = self.float_binary(op, Type::FLOAT, &left, &right)?;
            return self.convert_float(Type::FLOAT, ty, &result);
        } else if let Some(result) = self.hard_binary(op, ty, left, right) {
            return Ok(result);
        }
        let name = match op {
            BinOp::FRem => format!("fmod{}", math_suffix(ty)?),
            _ => format!("__{}{}3", &op.name()[1..], mode(ty)?),
        };
        self.float_helper(&name, ty, &[left, right], &[], None)
    }

    /// Two operands of 16 bits as `float`s. With F they must use its instructions, since libgcc then has no helpers.
    fn promoted(&mut self, ty: Type, [left, right]: [&Scalar; 2]) -> Result<[Scalar; 2]> {
        Ok([self.convert_float(ty, Type::FLOAT, left)?, self.convert_float(ty, Type::FLOAT, right)?])
    }

    fn with_top(&mut self, value: &Scalar, op: Opcode, operand: Val) -> Scalar {
        let mut result = Scalar::new(value.bits, value.words.clone());
        result.words[value.words.len() - 1] = self.alu(op, value.top(), operand);
        result
    }

    fn sign_bit(&mut self, value: &Scalar) -> Val {
        self.int(1 << (31 - value.spare_bits()))
    }

    pub(super) fn float_negate(&mut self, value: &Scalar) -> Scalar {
        let sign = self.sign_bit(value);
        self.with_top(value, Opcode::Xor, sign)
    }

    fn float_abs(&mut self, value: &Scalar) -> Scalar {
        let magnitude = self.int(i32::MAX >> value.spare_bits());
        self.with_top(value, Opcode::And, magnitude)
    }

    pub(super) fn float_compare(
        &mut self,
        pred: FloatPred,
        flags: Flags,
        ty: Type,
        left: &Scalar,
        right: &Scalar,
    ) -> Result<Val> {
        use FloatPred::*;
        if working_type(ty) != ty {
            let [left, right] = self.promoted(ty, [left, right])?;
            return self.float_compare(pred, flags, Type::FLOAT, &left, &right);
        } else if let Some(truth) = self.hard_compare(pred, ty, left, right) {
            return Ok(truth);
        }
        // Each helper's answer for a NaN makes its own comparison false.
        let (name, test) = match pred {
            False | True => return Ok(self.int((pred == True).into())),
            Oeq => ("eq", IntPred::Eq),
            Ueq if flags.contains(Flags::NNAN) => ("eq", IntPred::Eq),
            Une => ("ne", IntPred::Ne),
            Olt => ("lt", IntPred::Slt),
            Ole => ("le", IntPred::Sle),
            Ogt => ("gt", IntPred::Sgt),
            Oge => ("ge", IntPred::Sge),
            Uno => ("unord", IntPred::Ne),
            Ueq => {
                let equal = self.float_compare(Oeq, flags, ty, left, right)?;
                let unordered = self.float_compare(Uno, flags, ty, left, right)?;
                return Ok(self.alu(Opcode::Or, equal, unordered));
            }
            Ord | One | Ugt | Uge | Ult | Ule => {
                let opposite = self.float_compare(pred.inverse(), flags, ty, left, right)?;
                return Ok(self.cmp_imm(IntPred::Eq, opposite, 0));
            }
        };
        let order = self.float_helper(&format!("__{name}{}2", mode(ty)?), ty, &[left, right], &[], Some(32))?;
        Ok(self.cmp_imm(test, order.words[0], 0))
    }

    pub(super) fn float_cast(&mut self, op: CastOp, from: Type, to: Type, value: &Scalar) -> Result<Scalar> {
        if let Some(result) = self.hard_cast(op, from, to, value) {
            return Ok(result);
        }
        let int_mode = |bits: u32| match bits {
            ..=32 => Ok(("si", 32)),
            33..=64 => Ok(("di", 64)),
            65..=128 => Ok(("ti", 128)),
            _ => unsupported("converting between a float and an integer of more than 128 bits"),
        };
        match op {
            CastOp::FpToSi | CastOp::FpToUi if working_type(from) != from => {
                let single = self.convert_float(from, Type::FLOAT, value)?;
                self.float_cast(op, Type::FLOAT, to, &single)
            }
            CastOp::SiToFp | CastOp::UiToFp if working_type(to) != to => {
                // Through `float`, a wide integer would be rounded twice on its way to `bfloat`.
                let exact =
                    if format_of(to) == FloatKind::BFloat { Type::float(FloatKind::Fp128) } else { Type::FLOAT };
                let result = self.float_cast(op, from, exact, value)?;
                self.convert_float(exact, to, &result)
            }
            CastOp::FpToSi | CastOp::FpToUi => {
                let bits = self.scalar_bits(to)?;
                let ((int, room), unsigned) = (int_mode(bits)?, op == CastOp::FpToUi && bits % 32 == 0);
                let name = format!("__fix{}{}{int}", if unsigned { "uns" } else { "" }, mode(from)?);
                let result = self.float_helper(&name, from, &[value], &[], Some(room))?;
                Ok(self.resize(&result, bits, false))
            }
            CastOp::SiToFp | CastOp::UiToFp => {
                let ((int, room), signed) = (int_mode(value.bits)?, op == CastOp::SiToFp);
                let name = format!("__float{}{int}{}", if signed { "" } else { "un" }, mode(to)?);
                let widened = self.resize(value, room, signed);
                Ok(self.typed_helper(&name, &[(Type::int(room), &widened)], to))
            }
            _ => self.convert_float(from, to, value),
        }
    }

    fn convert_float(&mut self, from: Type, to: Type, value: &Scalar) -> Result<Scalar> {
        let bits = format_of(to).bits();
        if from == to {
            return Ok(value.clone());
        } else if let Some(result) = self.hard_cast(CastOp::FpExt, from, to, value) {
            return Ok(result);
        } else if bits < value.bits {
            return Ok(self.typed_helper(&format!("__trunc{}{}2", mode(from)?, mode(to)?), &[(from, value)], to));
        }
        let single = match format_of(from) {
            FloatKind::BFloat => Scalar::word(self.alu_imm(Opcode::Sll, value.words[0], 16)),
            FloatKind::Half => {
                let clean = self.resize(value, 32, false);
                self.typed_helper("__extendhfsf2", &[(from, &clean)], Type::FLOAT)
            }
            _ => return Ok(self.typed_helper(&format!("__extend{}{}2", mode(from)?, mode(to)?), &[(from, value)], to)),
        };
        self.convert_float(Type::FLOAT, to, &single)
    }

    /// An intrinsic whose first operand is a float of type `ty`.
    pub(super) fn float_intrinsic(
        &mut self,
        which: Intrinsic,
        ty: Type,
        to: Type,
        operands: &[Scalar],
    ) -> Result<Scalar> {
        use Intrinsic::*;
        mode(ty)?;
        if let Some(result) = self.hard_intrinsic(which, ty, operands) {
            return Ok(result);
        }
        match (which, operands) {
            (FAbs, [value]) => Ok(self.float_abs(value)),
            (Canonicalize, [value]) => {
                let one = self.float_of_int(ty, &ApInt::new(8, 1), false);
                self.float_binary(BinOp::FMul, ty, value, &one)
            }
            (CopySign, [value, model]) => {
                let (magnitude, mask) = (self.float_abs(value), self.sign_bit(value));
                let sign = self.alu(Opcode::And, model.top(), mask);
                Ok(self.with_top(&magnitude, Opcode::Or, sign))
            }
            (FMulAdd, [left, right, addend]) => {
                let product = self.float_binary(BinOp::FMul, ty, left, right)?;
                self.float_binary(BinOp::FAdd, ty, &product, addend)
            }
            (Minimum | Maximum, [left, right]) => self.float_extreme(which == Maximum, ty, left, right),
            (IsFpClass, [value, classes]) => {
                let classes = self.out.as_const(classes.words[0]).unwrap_or(0);
                Ok(Scalar::flag(self.is_in_classes(format_of(ty), value, classes)))
            }
            (FpToSiSat | FpToUiSat, [value]) => self.saturating_conversion(which == FpToSiSat, ty, to, value),
            (PowI | LdExp, [value, exponent]) => {
                let name = match which {
                    PowI => format!("__powi{}2", mode(working_type(ty))?),
                    _ => format!("ldexp{}", math_suffix(ty)?),
                };
                let exponent = self.resize(exponent, 32, true);
                self.float_helper(&name, ty, &[value], &[exponent], None)
            }
            _ => {
                let Some((_, name)) = MATH_FUNCTIONS.iter().find(|entry| entry.0 == which) else {
                    return unsupported(format_args!("`llvm.{}`", which.name()));
                };
                let returned = if name.starts_with("ll") { 64 } else { 32 };
                let operands: Vec<&Scalar> = operands.iter().collect();
                let name = format!("{name}{}", math_suffix(ty)?);
                let result = self.float_helper(&name, ty, &operands, &[], to.is_int().then_some(returned))?;
                Ok(self.resize(&result, self.scalar_bits(to)?, true))
            }
        }
    }

    /// The greater or lesser of two floats, where a NaN wins and -0 is below +0.
    fn float_extreme(&mut self, greater: bool, ty: Type, left: &Scalar, right: &Scalar) -> Result<Scalar> {
        let mut test = |pred| self.float_compare(pred, Flags::empty(), ty, left, right);
        let left_wins = test(if greater { FloatPred::Ogt } else { FloatPred::Olt })?;
        let (equal, unordered) = (test(FloatPred::Oeq)?, test(FloatPred::Uno)?);
        let either_zero = self.wordwise(if greater { Opcode::And } else { Opcode::Or }, left, right);
        let nan = self.number(&ApInt::low_bits(left.bits, left.bits - 1));
        let ordinary = self.choose(left_wins, left, right);
        let ordered = self.choose(equal, &either_zero, &ordinary);
        Ok(self.choose(unordered, &nan, &ordered))
    }

    /// Each class is a range of magnitudes, for one sign or for both.
    fn is_in_classes(&mut self, format: FloatKind, value: &Scalar, classes: i32) -> Val {
        let (bits, fraction) = (value.bits, fraction_bits(format));
        let one = ApInt::new(bits, 1);
        let infinity = ApInt::low_bits(bits, bits - 1 - fraction).shl(fraction);
        let quiet = &infinity + &one.shl(fraction - 1);
        let bounds = [
            ApInt::zero(bits),
            one.clone(),
            one.shl(fraction),
            infinity.clone(),
            &infinity + &one,
            quiet,
            ApInt::signed_min(bits),
        ];
        // The bits of the mask for zero, subnormal, normal, infinite, signalling and quiet: positive, then negative.
        let mask_bits = [(6, 5), (7, 4), (8, 3), (9, 2), (0, 0), (1, 1)];
        let wanted = mask_bits.map(|(positive, negative)| (classes >> positive & 1 == 1, classes >> negative & 1 == 1));
        let (magnitude, mut found, mut first) = (self.float_abs(value), self.int(0), 0);
        for run in wanted.chunk_by(|left, right| left == right) {
            let (low, high) = (&bounds[first], &bounds[first + run.len()]);
            first += run.len();
            let (subject, start) = match run[0] {
                (true, true) => (&magnitude, low.clone()),
                (true, false) => (value, low.clone()),
                (false, true) => (value, low | &ApInt::signed_min(bits)),
                (false, false) => continue,
            };
            let (start, length) = (self.number(&start), self.number(&(high - low)));
            let distance = self.subtract(subject, &start);
            let within = self.compare(IntPred::Ult, &distance, &length);
            found = self.alu(Opcode::Or, found, within);
        }
        found
    }

    fn float_of_int(&mut self, ty: Type, number: &ApInt, signed: bool) -> Scalar {
        let op = scrimp_ir::Op::Cast(if signed { CastOp::SiToFp } else { CastOp::UiToFp });
        match arith::evaluate(op, Flags::empty(), Type::int(number.bits()), ty, &[number]) {
            Some(Ok(bits)) => self.number(&bits),
            _ => unreachable!("every integer converts to a supported float"),
        }
    }

    fn saturating_conversion(&mut self, signed: bool, from: Type, to: Type, value: &Scalar) -> Result<Scalar> {
        let (bits, ty) = (self.scalar_bits(to)?, working_type(from));
        let value = self.convert_float(from, ty, value)?;
        let (least, most) = if signed {
            (ApInt::signed_min(bits), ApInt::signed_max(bits))
        } else {
            (ApInt::zero(bits), ApInt::all_ones(bits))
        };
        // Both bounds are powers of two or zero, and so exact.
        let (low, high) = (self.float_of_int(ty, &least, signed), &most.resize(bits + 1) + &ApInt::new(bits + 1, 1));
        let high = self.float_of_int(ty, &high, false);
        let mut result = self.float_cast(if signed { CastOp::FpToSi } else { CastOp::FpToUi }, ty, to, &value)?;
        let mut limits: smallvec::SmallVec<[_; 3]> =
            smallvec![(FloatPred::Ult, &low, least), (FloatPred::Oge, &high, most)];
        if signed {
            limits.push((FloatPred::Uno, &value, ApInt::zero(bits)));
        }
        for (pred, bound, limit) in limits {
            let (beyond, limit) = (self.float_compare(pred, Flags::empty(), ty, &value, bound)?, self.number(&limit));
            result = self.choose(beyond, &limit, &result);
        }
        Ok(result)
    }
}
