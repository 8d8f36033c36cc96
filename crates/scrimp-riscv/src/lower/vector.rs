//! Vectors, one lane at a time.

use scrimp_ir::{self as ir, BinOp, IntPred, Intrinsic, Type, TypeKind};
use scrimp_mc::Opcode;
use smallvec::SmallVec;

use super::{Lowering, Scalar};
use crate::error::Result;
use crate::ssa::Vals;

fn join(lanes: impl IntoIterator<Item = Scalar>) -> Vals {
    lanes.into_iter().flat_map(|lane| lane.words).collect()
}

impl Lowering<'_> {
    /// The lanes of a vector; a scalar is its own one lane.
    pub(super) fn lanes(&mut self, value: ir::Value) -> Result<Vec<Scalar>> {
        let words = self.words(value)?;
        self.split_lanes(self.body.ty(value), &words)
    }

    fn split_lanes(&self, ty: Type, words: &[crate::ssa::Val]) -> Result<Vec<Scalar>> {
        let bits = self.scalar_bits(self.ctx.scalar_type(ty))?;
        Ok(words.chunks(bits.div_ceil(32) as usize).map(|words| Scalar::new(bits, words.into())).collect())
    }

    /// Applies a scalar operation to each lane of a result of type `ty`. Scalar operands serve every lane.
    pub(super) fn lanewise(
        &mut self,
        ty: Type,
        operands: &[ir::Value],
        mut operation: impl FnMut(&mut Self, &[Scalar]) -> Result<Scalar>,
    ) -> Result<Vals> {
        let TypeKind::Vector { len, .. } = self.ctx.type_kind(ty) else {
            let scalars: SmallVec<[Scalar; 3]> =
                operands.iter().map(|&operand| self.scalar(operand)).collect::<Result<_>>()?;
            return Ok(operation(self, &scalars)?.words);
        };
        self.word_count(ty)?;
        let lanes: Vec<Vec<Scalar>> = operands.iter().map(|&operand| self.lanes(operand)).collect::<Result<_>>()?;
        let mut words = Vals::new();
        for index in 0..len as usize {
            let scalars: Vec<Scalar> = lanes.iter().map(|lanes| lanes[index % lanes.len()].clone()).collect();
            words.extend(operation(self, &scalars)?.words);
        }
        Ok(words)
    }

    pub(super) fn vector_instruction(&mut self, op: ir::Op, ty: Type, operands: &[ir::Value]) -> Result<Vals> {
        self.word_count(ty)?;
        let mut lanes = self.lanes(operands[0])?;
        if op == ir::Op::ShuffleVector {
            lanes.extend(self.lanes(operands[1])?);
            let mask = self.words(operands[2])?;
            let pick = |&index| lanes[self.out.as_const(index).unwrap_or(0) as usize % lanes.len()].clone();
            return Ok(join(mask.iter().map(pick)));
        }
        let index = self.as_word(operands[operands.len() - 1], false)?;
        let mut chosen = if op == ir::Op::InsertElement { self.scalar(operands[1])? } else { lanes[0].clone() };
        for (position, lane) in lanes.iter_mut().enumerate() {
            let (from, to) = if op == ir::Op::InsertElement { (&chosen, lane) } else { (&*lane, &mut chosen) };
            match self.out.as_const(index) {
                Some(index) if index as usize == position => *to = from.clone(),
                Some(_) => {}
                None => {
                    let here = self.cmp_imm(IntPred::Eq, index, position as i32);
                    *to = self.choose(here, from, to);
                }
            }
        }
        Ok(if op == ir::Op::InsertElement { join(lanes) } else { chosen.words })
    }

    pub(super) fn bit_cast(&mut self, value: ir::Value, to: Type) -> Result<Vals> {
        let words = self.words(value)?;
        let packed = self.pack(self.body.ty(value), &words)?;
        self.unpack(to, &packed)
    }

    /// The lanes side by side in one integer, the first lowest.
    pub(super) fn pack(&mut self, ty: Type, words: &[crate::ssa::Val]) -> Result<Scalar> {
        let lanes = self.split_lanes(ty, words)?;
        let bits = lanes[0].bits * lanes.len() as u32;
        if lanes.len() == 1 || lanes[0].spare_bits() == 0 {
            return Ok(Scalar::new(bits, words.into()));
        }
        let mut packed = self.small(bits, 0);
        for (index, lane) in lanes.iter().enumerate() {
            let (start, clean) = (index as u32 * lane.bits, self.extended(lane, false));
            for word in start / 32..(start + lane.bits).div_ceil(32) {
                let part = self.word_at(&clean, i64::from(32 * word) - i64::from(start), false);
                packed.words[word as usize] = self.alu(Opcode::Or, packed.words[word as usize], part);
            }
        }
        Ok(packed)
    }

    pub(super) fn unpack(&mut self, ty: Type, packed: &Scalar) -> Result<Vals> {
        self.word_count(ty)?;
        let bits = self.scalar_bits(self.ctx.scalar_type(ty))?;
        let starts = (0..packed.bits / bits).flat_map(|lane| (lane * bits..(lane + 1) * bits).step_by(32));
        Ok(starts.map(|start| self.word_at(&packed.words, start.into(), false)).collect())
    }

    /// A `vector.reduce` intrinsic; `None` for any other.
    pub(super) fn reduce(&mut self, which: Intrinsic, ty: Type, args: &[ir::Value]) -> Result<Option<Vals>> {
        use Intrinsic::*;
        let step = match which {
            ReduceAdd => Ok(BinOp::Add),
            ReduceMul => Ok(BinOp::Mul),
            ReduceAnd => Ok(BinOp::And),
            ReduceOr => Ok(BinOp::Or),
            ReduceXor => Ok(BinOp::Xor),
            ReduceFAdd => Ok(BinOp::FAdd),
            ReduceFMul => Ok(BinOp::FMul),
            ReduceSMax => Err(SMax),
            ReduceSMin => Err(SMin),
            ReduceUMax => Err(UMax),
            ReduceUMin => Err(UMin),
            ReduceFMax => Err(MaxNum),
            ReduceFMin => Err(MinNum),
            _ => return Ok(None),
        };
        let mut lanes = args.iter().map(|&arg| self.lanes(arg)).collect::<Result<Vec<_>>>()?.concat().into_iter();
        let first = lanes.next().expect("a vector has a lane");
        let total = lanes.try_fold(first, |total, lane| match step {
            Ok(op) => self.scalar_operation(ir::Op::Binary(op), ir::Flags::empty(), ty, ty, &[total, lane], None),
            Err(intrinsic) => self.scalar_intrinsic(intrinsic, ty, ty, &[total, lane]),
        })?;
        Ok(Some(total.words))
    }
}
