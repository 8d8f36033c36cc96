//! The words of the IR's values.

use scrimp_ir::{self as ir, BinOp, CastOp, Const, ConstKind, Inst, Intrinsic, Type, TypeKind, ValueKind, fold};
use smallvec::smallvec;

use super::Lowering;
use crate::error::{Result, unsupported};
use crate::program::Sym;
use crate::ssa::{Op, Val, Vals};

/// Values are held word by word, so a larger one would make code without bound.
const MAX_VALUE_WORDS: u64 = 1 << 14;
/// Multiplication makes code in proportion to the square of this.
const MAX_SCALAR_BITS: u32 = 1 << 13;

/// An integer, a pointer or the bits of a float.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub bits: u32,
    pub words: Vals,
    /// A guess that the top word is sign-extended already. It only picks between equally right translations.
    pub likely_signed: bool,
}

impl Scalar {
    pub fn new(bits: u32, words: Vals) -> Scalar {
        Scalar { bits, words, likely_signed: false }
    }

    pub fn word(val: Val) -> Scalar {
        Scalar::new(32, smallvec![val])
    }

    pub fn flag(val: Val) -> Scalar {
        Scalar::new(1, smallvec![val])
    }

    pub fn top(&self) -> Val {
        self.words[self.words.len() - 1]
    }

    /// How many bits of the top word are unspecified.
    pub fn spare_bits(&self) -> u32 {
        self.words.len() as u32 * 32 - self.bits
    }
}

impl Lowering<'_> {
    pub(super) fn define(&mut self, inst: Inst, words: &[Val]) {
        self.inst_words[inst] = (self.pool.len() as u32, (self.pool.len() + words.len()) as u32);
        self.pool.extend_from_slice(words);
    }

    pub(super) fn words(&mut self, value: ir::Value) -> Result<Vals> {
        match value.kind() {
            ValueKind::Inst(inst) => {
                let (start, end) = self.inst_words[inst];
                Ok(Vals::from_slice(&self.pool[start as usize..end as usize]))
            }
            ValueKind::Arg(index) => Ok(self.arg_words[index].clone()),
            ValueKind::Const(constant) => self.constant_words(constant),
            ValueKind::Block(_) => unsupported("a label as a value"),
        }
    }

    /// The words of a value that is only passed on, so that an undefined one needs no register.
    pub(super) fn passed_words(&mut self, value: ir::Value, signed: bool) -> Result<Vals> {
        let ty = self.body.ty(value);
        if self.ctx.is_undefined(value) {
            Ok(smallvec![self.out.floating(Op::Undef); self.word_count(ty)?])
        } else if ty.int_bits() < Some(32) && self.ctx.as_int(value).is_some() {
            let constant = self.scalar(value)?;
            Ok(self.extended(&constant, signed))
        } else {
            self.words(value)
        }
    }

    /// The low word of an address or another integer.
    pub(super) fn word(&mut self, value: ir::Value) -> Result<Val> {
        Ok(self.words(value)?[0])
    }

    pub(super) fn scalar(&mut self, value: ir::Value) -> Result<Scalar> {
        let bits = self.scalar_bits(self.body.ty(value))?;
        Ok(Scalar { bits, words: self.words(value)?, likely_signed: bits % 32 != 0 && self.is_likely_signed(value) })
    }

    /// A value as one word: zero-extended, sign-extended or truncated.
    pub(super) fn as_word(&mut self, value: ir::Value, signed: bool) -> Result<Val> {
        let scalar = self.scalar(value)?;
        Ok(self.extended(&scalar, signed)[0])
    }

    pub(super) fn scalar_bits(&self, ty: Type) -> Result<u32> {
        match self.ctx.type_kind(ty) {
            TypeKind::Int(bits @ ..=MAX_SCALAR_BITS) => Ok(bits),
            TypeKind::Int(_) => unsupported(format_args!("an integer of more than {MAX_SCALAR_BITS} bits")),
            TypeKind::Float(format) => Ok(format.bits()),
            TypeKind::Ptr(_) => Ok(32),
            TypeKind::Vector { scalable: true, .. } => unsupported("a scalable vector"),
            other => unsupported(format_args!("a value of type {other:?}")),
        }
    }

    pub(super) fn word_count(&self, ty: Type) -> Result<usize> {
        let count = match self.ctx.type_kind(ty) {
            TypeKind::Void => 0,
            TypeKind::Array { element, len } => match self.word_count(element)? {
                0 if len <= MAX_VALUE_WORDS => 0,
                words => len.saturating_mul(words.max(1) as u64),
            },
            TypeKind::Vector { element, len, scalable: false } => u64::from(len) * self.word_count(element)? as u64,
            TypeKind::Struct(inner) => {
                inner.fields.iter().map(|&field| self.word_count(field)).sum::<Result<usize>>()? as u64
            }
            _ => self.scalar_bits(ty)?.div_ceil(32).into(),
        };
        if count > MAX_VALUE_WORDS {
            return unsupported(format_args!("a value of more than {MAX_VALUE_WORDS} words"));
        }
        Ok(count as usize)
    }

    /// The scalars and vectors within a type, each with its offset in memory.
    pub(super) fn leaves(&self, ty: Type) -> Result<smallvec::SmallVec<[(Type, u64); 2]>> {
        if !self.ctx.is_aggregate(ty) {
            return Ok(if ty == Type::VOID { smallvec![] } else { smallvec![(ty, 0)] });
        }
        let mut leaves = smallvec![];
        if self.word_count(ty)? > 0 {
            for index in 0..self.ctx.member_count(ty).unwrap_or(0) {
                let start = self.unit.module.layout.member_offset(self.ctx, ty, index);
                let inner = self.leaves(self.ctx.member_type(ty, index).expect("the index is in range"))?;
                leaves.extend(inner.into_iter().map(|(leaf, offset)| (leaf, start + offset)));
            }
        }
        Ok(leaves)
    }

    /// `extractvalue` and `insertvalue`.
    pub(super) fn member(&mut self, path: &[u32], operands: &[ir::Value]) -> Result<Vals> {
        let (mut ty, mut start) = (self.body.ty(operands[0]), 0);
        for &index in path {
            let member = self.ctx.member_type(ty, index.into()).expect("the verifier has checked the path");
            start += match self.ctx.type_kind(ty) {
                TypeKind::Struct(inner) => {
                    inner.fields[..index as usize].iter().map(|&field| self.word_count(field)).sum()
                }
                _ => self.word_count(member).map(|count| count * index as usize),
            }?;
            ty = member;
        }
        let (mut whole, range) = (self.words(operands[0])?, start..start + self.word_count(ty)?);
        let Some(&inserted) = operands.get(1) else { return Ok(whole[range].into()) };
        whole[range].copy_from_slice(&self.words(inserted)?);
        Ok(whole)
    }

    fn constant_words(&mut self, constant: Const) -> Result<Vals> {
        let (ctx, module) = (self.ctx, self.unit.module);
        let ir::Constant { ty, kind } = ctx.constant(constant);
        Ok(match kind {
            ConstKind::Int(number) | ConstKind::Float(number) => {
                self.scalar_bits(*ty)?;
                self.number(number).words
            }
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => smallvec![self.int(0); self.word_count(*ty)?],
            ConstKind::Bytes(_) | ConstKind::Aggregate(_) => {
                let mut words = Vals::with_capacity(self.word_count(*ty)?);
                for member in (0..).map_while(|index| ctx.member(constant, index)) {
                    words.extend(self.constant_words(member)?);
                }
                words
            }
            ConstKind::Global(global) if module[*global].thread_local.is_some() => {
                smallvec![self.thread_local(*global)]
            }
            ConstKind::Global(global) => smallvec![self.address(Sym::Global(*global))],
            ConstKind::Promised { name, .. } => smallvec![self.address(Sym::Named(*name))],
            ConstKind::BlockAddress { function, block } => smallvec![self.address(Sym::Label(*function, *block))],
            ConstKind::DsoLocalEquivalent(inner) | ConstKind::NoCfi(inner) => self.constant_words(*inner)?,
            ConstKind::Expr(expr) => match fold::split_address(module, constant) {
                (base, offset) if base != constant => {
                    let base = self.constant_words(base)?[0];
                    smallvec![self.offset(base, offset as i32)]
                }
                _ => {
                    let operands: Vec<ir::Value> = expr.operands.iter().map(|&operand| operand.into()).collect();
                    self.operation(expr.op, expr.flags, *ty, &operands, None)?
                }
            },
            _ => return unsupported("this kind of constant"),
        })
    }

    /// A constant. Small negative numbers stay small immediates, and `true` is 1.
    pub(super) fn number(&mut self, number: &ir::ApInt) -> Scalar {
        let bits = number.bits();
        let words = match number.to_i64() {
            Some(value) if bits == 1 => smallvec![self.int(value as i32 & 1)],
            Some(value) if bits <= 32 => smallvec![self.int(value as i32)],
            _ => (0..bits.div_ceil(32))
                .map(|word| self.int(number.ashr(32 * word).resize_signed(32).low_u64() as i32))
                .collect(),
        };
        Scalar::new(bits, words)
    }

    /// Whether the way a narrow value is made leaves it sign-extended.
    fn is_likely_signed(&self, value: ir::Value) -> bool {
        use ir::Op::*;
        let has_sign_ext = |set| self.ctx.has_attr(set, ir::AttrKind::SignExt);
        if let Some(index) = value.as_arg() {
            return has_sign_ext(self.unit.module.attributes(self.body.id).param(index));
        }
        value.as_inst().is_some_and(|inst| match self.body.op(inst) {
            Cast(CastOp::SExt) | Binary(BinOp::AShr | BinOp::SDiv | BinOp::SRem) => true,
            Load(_) | Phi | Select => self.is_wanted_signed(inst),
            Call(..) => {
                matches!(self.unit.module.called_intrinsic(self.body, inst), Some(Intrinsic::SMax | Intrinsic::SMin))
                    || self.unit.module.call_attributes(self.body, inst).any(|found| has_sign_ext(found.ret))
            }
            _ => false,
        })
    }

    /// Whether more of a narrow value's users read it as signed than as unsigned.
    pub(super) fn is_wanted_signed(&self, inst: Inst) -> bool {
        use ir::Op::*;
        let module = self.unit.module;
        let vote = |found: ir::Use| match self.body.op(found.inst) {
            Cast(CastOp::SExt | CastOp::SiToFp) | Binary(BinOp::AShr | BinOp::SDiv | BinOp::SRem) => 1,
            ICmp(pred) if pred.is_signed() => 1,
            Cast(CastOp::ZExt) if self.body.flags(found.inst).contains(ir::Flags::NNEG) => 0,
            Cast(CastOp::ZExt | CastOp::UiToFp) | Binary(BinOp::LShr | BinOp::UDiv | BinOp::URem) => -1,
            Call(..) => match module.called_intrinsic(self.body, found.inst) {
                Some(Intrinsic::SMax | Intrinsic::SMin | Intrinsic::Abs | Intrinsic::SAddSat | Intrinsic::SSubSat) => 1,
                _ if found.index == 0 => 0,
                _ => module
                    .call_arg_attr(self.body, found.inst, found.index - 1, ir::AttrKind::SignExt)
                    .map_or(-1, |_| 1),
            },
            _ => 0,
        };
        let is_narrow = self.body.ty(inst).int_bits().is_some_and(|bits| bits > 1 && bits % 32 != 0);
        is_narrow && self.body.uses(inst).take(16).map(vote).sum::<i32>() > 0
    }
}
