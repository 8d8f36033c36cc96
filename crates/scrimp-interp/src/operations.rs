//! The operations that touch neither memory nor control flow. Constant expressions use them too.

use std::rc::Rc;

use scrimp_ir::arith::{self, Fault, Outcome};
use scrimp_ir::{ApInt, CastOp, Flags, Op, Type, TypeKind};
use smallvec::SmallVec;

use crate::encoding::{filled, reinterpret, width};
use crate::error::{Result, undefined, unsupported};
use crate::machine::Machine;
use crate::uninitialized;
use crate::value::{Datum, Origin, Pointer};

/// An operation without its operands.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub op: Op,
    pub flags: Flags,
    /// The type of the first operand, or of a call's first argument.
    pub from: Type,
    pub ty: Type,
}

/// What one index of a `getelementptr` adds.
#[derive(Clone, Copy)]
pub(crate) enum Stride {
    Field(u64),
    Scale(u64),
}

impl Machine<'_> {
    pub fn compute(&mut self, operation: Operation, strides: &[Stride], operands: &[Datum]) -> Result<Datum> {
        let Operation { op, from, ty, .. } = operation;
        let (module, ctx) = (self.module, &*self.module.ctx);
        let lane_index = |index: &Datum, vector: &Datum| match index {
            Datum::Bits(index) => index.to_u64().map(|index| index as usize).filter(|&at| at < vector.members().len()),
            _ => None,
        };
        Ok(match (op, operands) {
            (Op::Freeze, [value]) => self.freeze(value, ty),
            (Op::ExtractValue(path), [whole]) => {
                ctx.path(path).iter().fold(whole, |outer, &index| outer.lane(index as usize)).clone()
            }
            (Op::InsertValue(path), [whole, value]) => inserted(whole, ctx.path(path), value),
            (Op::ExtractElement, [vector, index]) => match lane_index(index, vector) {
                Some(index) => vector.lane(index).clone(),
                None => self.poison_of(ty),
            },
            (Op::InsertElement, [vector, value, index]) => match lane_index(index, vector) {
                Some(index) => inserted(vector, &[index as u32], value),
                None => self.poison_of(ty),
            },
            (Op::ShuffleVector, [left, right, mask]) => {
                let both = [left.members(), right.members()].concat();
                let pick = |index: &Datum| index.number("").map_or(Datum::NOTHING, |at| both[at as usize].clone());
                Datum::Members(mask.members().iter().map(pick).collect())
            }
            (Op::Cast(CastOp::BitCast), [value]) if !from.is_scalar() || !ty.is_scalar() => {
                reinterpret(module, value, from, ty)
            }
            (Op::Select, [condition, if_true, if_false]) if from.is_scalar() => {
                self.select(condition, if_true, if_false, ty)
            }
            (Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Gep(_), _)
                if !ty.is_scalar() =>
            {
                self.by_lane(operation, operands, |machine, lane, operands| machine.compute(lane, strides, operands))?
            }
            (Op::Gep(_), [base, indices @ ..]) => self.offset(operation, base, strides, indices.iter()),
            (Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_), [left, ..]) => {
                self.scalar(operation, left, operands.get(1))?
            }
            _ => return Err(unsupported(format!("`{}`", op.name()))),
        })
    }

    /// Runs a vector operation one lane at a time.
    pub fn by_lane(
        &mut self,
        operation: Operation,
        operands: &[Datum],
        compute: impl Fn(&mut Self, Operation, &[Datum]) -> Result<Datum>,
    ) -> Result<Datum> {
        let ctx = &*self.module.ctx;
        let scalar =
            Operation { from: ctx.scalar_type(operation.from), ty: ctx.scalar_type(operation.ty), ..operation };
        let lanes = (0..ctx.member_count(operation.ty).unwrap_or(0) as usize).map(|index| {
            compute(self, scalar, &operands.iter().map(|whole| whole.lane(index).clone()).collect::<SmallVec<[_; 4]>>())
        });
        lanes.collect::<Result<_>>().map(Datum::Members)
    }

    /// A binary operation, `fneg`, comparison or cast of scalars.
    pub fn scalar(&mut self, operation: Operation, left: &Datum, right: Option<&Datum>) -> Result<Datum> {
        let Operation { op, flags, from, ty } = operation;
        if let (Op::Binary(binary), Some(right)) = (op, right)
            && binary.is_division()
        {
            let divisor = right.bits("the divisor")?;
            if divisor.is_zero() {
                return Err(undefined("division by zero"));
            }
        }
        let bits = |of| width(self.module, of);
        let outcome = match (left, right.unwrap_or(left)) {
            (&Datum::Poison(origin), _) | (_, &Datum::Poison(origin)) => return Ok(Datum::Poison(origin)),
            (Datum::Partial(_), other) | (_, other @ Datum::Partial(_)) => {
                let right = right.unwrap_or(other);
                uninitialized::evaluate(op, bits(from), bits(ty), left, right)
            }
            (Datum::Pointer(pointer), _) if ty.is_ptr() => {
                Ok(Datum::Pointer(Pointer { address: ApInt::new(bits(ty), pointer.address).low_u64(), ..*pointer }))
            }
            (Datum::Bits(address), _) if ty.is_ptr() => {
                Ok(Datum::Pointer(Pointer::at(address.resize(bits(ty)).low_u64())))
            }
            (Datum::Pointer(pointer), _) if right.is_none() => Ok(Datum::int(bits(ty), pointer.address)),
            (_, other) => {
                let [first, second] = [left, other].map(|value| uninitialized::split(value, bits(from)).0);
                let operands = &[&first, &second][..1 + usize::from(right.is_some())];
                let refusal = || unsupported(format!("`{}` on these types", op.name()));
                self.with_flags(flags, |flags| arith::evaluate(op, flags, from, ty, operands)).ok_or_else(refusal)?
            }
        };
        self.settle(outcome)
    }

    /// Evaluates under `flags`, or without them if they are broken and forgiven.
    pub fn with_flags(&mut self, flags: Flags, evaluate: impl Fn(Flags) -> Option<Outcome>) -> Option<Outcome<Datum>> {
        let mut outcome = evaluate(flags)?;
        if outcome == Err(Fault::Poison) && self.options.forgive_flags {
            self.origin();
            outcome = evaluate(Flags::empty())?;
        }
        Some(outcome.map(Datum::Bits))
    }

    pub fn settle(&mut self, outcome: Outcome<Datum>) -> Result<Datum> {
        match outcome {
            Ok(value) => Ok(value),
            Err(Fault::Poison) => Ok(Datum::Poison(self.origin())),
            Err(Fault::Undefined) => Err(undefined("signed division overflows")),
        }
    }

    /// Poison that the running instruction makes.
    pub fn poison_of(&mut self, ty: Type) -> Datum {
        let origin = self.origin();
        filled(self.module, ty, &|_| Datum::Poison(origin))
    }

    /// Blames the running instruction for poison.
    pub fn origin(&mut self) -> Origin {
        self.frames.last().map_or(Origin::CONSTANT, |frame| Origin(self.origins.insert_full(frame.place()).0 as u32))
    }

    fn select(&self, condition: &Datum, if_true: &Datum, if_false: &Datum, ty: Type) -> Datum {
        match (condition, if_true, if_false) {
            (Datum::Bits(truth), ..) => if truth.is_one() { if_true } else { if_false }.clone(),
            (Datum::Poison(_), ..) => filled(self.module, ty, &|_| condition.clone()),
            (_, Datum::Poison(_), _) => if_true.clone(),
            (_, _, Datum::Poison(_)) => if_false.clone(),
            _ if ty.is_scalar() => match uninitialized::either(if_true, if_false, width(self.module, ty)) {
                Datum::Bits(_) => if_true.clone(),
                unknown => unknown,
            },
            _ => filled(self.module, ty, &|ty| Datum::undef(width(self.module, ty))),
        }
    }

    fn freeze(&self, value: &Datum, ty: Type) -> Datum {
        match value {
            Datum::Bits(_) | Datum::Pointer(_) => value.clone(),
            Datum::Members(members) => {
                let member_type = |index| self.module.ctx.member_type(ty, index).expect("the index is in range");
                Datum::Members((0..).zip(&**members).map(|(at, member)| self.freeze(member, member_type(at))).collect())
            }
            _ => match uninitialized::split(value, width(self.module, ty)).0 {
                address if ty.is_ptr() => Datum::Pointer(Pointer::at(address.low_u64())),
                bits => Datum::Bits(bits),
            },
        }
    }

    /// What each index of a `getelementptr` over `source` adds. `fields` has the indices that are constant.
    pub fn strides(&self, source: Type, fields: impl Iterator<Item = Option<u64>>) -> Result<Box<[Stride]>> {
        let (ctx, layout) = (&*self.module.ctx, &self.module.layout);
        let mut outer = ctx.array_type(source, 0);
        let strides = fields.map(|field| {
            let index = field.unwrap_or(0);
            let inner = ctx.member_type(outer, index).ok_or_else(|| unsupported("this `getelementptr`"))?;
            let stride = match ctx.type_kind(outer) {
                TypeKind::Struct(_) => Stride::Field(layout.member_offset(ctx, outer, index)),
                _ => Stride::Scale(layout.member_offset(ctx, outer, 1)),
            };
            outer = inner;
            Ok(stride)
        });
        strides.collect()
    }

    /// A scalar `getelementptr`.
    fn offset<'d>(
        &mut self,
        operation: Operation,
        base: &Datum,
        strides: &[Stride],
        indices: impl Iterator<Item = &'d Datum>,
    ) -> Datum {
        let Operation { flags, ty, .. } = operation;
        let bits = self.module.layout.index_type(ty).int_bits().unwrap_or(64).min(64);
        let mask = u64::MAX >> (64 - bits);
        let &Datum::Pointer(mut pointer) = base else { return base.clone() };
        let (mut broken, mut is_unknown) = (false, false);
        for (&stride, index) in strides.iter().zip(indices) {
            let (count, scale) = match (stride, index) {
                (_, Datum::Poison(_)) => return index.clone(),
                (Stride::Field(offset), _) => (ApInt::new(bits, offset), 1),
                (Stride::Scale(scale), Datum::Bits(index)) => (index.resize_signed(bits), scale),
                _ => {
                    is_unknown = true;
                    continue;
                }
            };
            let step = i128::from(count.to_i64().unwrap_or_default()) * i128::from(scale);
            let start = pointer;
            let exact = i128::from(start.address & mask) + step;
            pointer.address = start.address & !mask | exact as u64 & mask;
            let wraps = !(0..=mask.into()).contains(&exact);
            let leaves = || step != 0 && (self.memory.is_astray(start) || self.memory.is_astray(pointer));
            broken |= (wraps && flags.intersects(Flags::NUSW | Flags::NUW))
                || (step < 0 && flags.contains(Flags::NUW))
                || (flags.contains(Flags::INBOUNDS) && leaves());
        }
        match broken.then(|| self.origin()) {
            _ if is_unknown => Datum::undef(width(self.module, ty)),
            Some(origin) if !self.options.forgive_flags => Datum::Poison(origin),
            _ => Datum::Pointer(pointer),
        }
    }
}

fn inserted(whole: &Datum, path: &[u32], value: &Datum) -> Datum {
    let Some((&index, rest)) = path.split_first() else { return value.clone() };
    let mut members = whole.members().to_vec();
    members[index as usize] = inserted(&members[index as usize], rest, value);
    Datum::Members(Rc::from(members))
}
