//! Floats in the registers of F and D.
//!
//! To the rest of lowering a float is still integer words. Each instruction here takes them into a float register and
//! gives words back, and a round trip cancels at once, so the moves that stay are those that are needed.

use scrimp_ir::{self as ir, Access, BinOp, CastOp, FloatPred, IntPred, Intrinsic, Type};
use scrimp_mc::{Inst, Isa, Opcode, Rounding};
use smallvec::smallvec;

use super::{Lowering, Scalar};
use crate::ssa::{Class, Effect, Op, Val, Vals};

/// The instruction for `float`, and that for `double`.
type Pair = [Opcode; 2];

fn pick(class: Class, pair: Pair) -> Inst {
    Inst::new(pair[usize::from(class == Class::Double)])
}

impl Lowering<'_> {
    /// The registers that can compute with a type, if they are float registers.
    pub(super) fn float_class(&self, ty: Type) -> Option<Class> {
        match ty {
            Type::FLOAT if self.has(Isa::F) => Some(Class::Single),
            Type::DOUBLE if self.has(Isa::D) => Some(Class::Double),
            _ => None,
        }
    }

    fn in_class(&mut self, val: Val, class: Class) -> Val {
        self.out.nodes[val].class = class;
        val
    }

    fn float_inst(&mut self, inst: Inst, class: Class, args: &[Val]) -> Val {
        let val = self.inst(inst, Effect::Pure, args);
        self.in_class(val, class)
    }

    /// The float that the words were taken from, if any.
    fn float_behind(&self, words: &[Val], class: Class) -> Option<Val> {
        let part = |index: usize| {
            (self.out.op(words[index]) == Op::FloatWord(index as u8)).then(|| self.out.args(words[index])[0])
        };
        part(0).filter(|&float| {
            self.out.nodes[float].class == class && (1..words.len()).all(|index| part(index) == Some(float))
        })
    }

    pub(super) fn float_of_words(&mut self, words: &[Val], class: Class) -> Val {
        if let Some(float) =
            self.float_behind(words, class).or(Some(words[0]).filter(|&word| self.out.op(word) == Op::Undef))
        {
            return float;
        } else if class == Class::Single {
            return self.float_inst(Inst::new(Opcode::FmvWX), class, words);
        }
        // Two words meet in a float register only through memory, which most constants can avoid.
        let number = self.as_number(&Scalar::new(64, words.into())).map(|bits| f64::from_bits(bits.low_u64()));
        let is_exactly = |number: f64, other: f64| !number.is_nan() && number.to_bits() == other.to_bits();
        match number {
            Some(number) if is_exactly(number, (number as i32).into()) => {
                let whole = self.int(number as i32);
                self.float_inst(Inst::new(Opcode::FcvtDW), class, &[whole])
            }
            Some(number) if is_exactly(number, (number as f32).into()) => {
                let bits = self.int((number as f32).to_bits() as i32);
                let single = self.float_of_words(&[bits], Class::Single);
                self.float_inst(Inst::new(Opcode::FcvtDS), class, &[single])
            }
            _ => {
                let joined = self.node(Op::DoubleOfWords, words);
                self.in_class(joined, class)
            }
        }
    }

    /// The words of a value of any class.
    pub(super) fn words_of(&mut self, val: Val) -> Vals {
        match self.out.nodes[val].class {
            Class::Single | Class::Double => (0..self.out.nodes[val].class.size() / 4)
                .map(|index| self.node(Op::FloatWord(index as u8), &[val]))
                .collect(),
            _ => smallvec![val],
        }
    }

    fn compute(&mut self, inst: Inst, from: Class, to: Class, operands: &[&Scalar]) -> Scalar {
        let operand =
            |value: &&Scalar| if from == Class::Int { value.words[0] } else { self.float_of_words(&value.words, from) };
        let args: Vals = operands.iter().map(operand).collect();
        let result = self.float_inst(inst, to, &args);
        Scalar::new(8 * to.size(), self.words_of(result))
    }

    pub(super) fn hard_binary(&mut self, op: BinOp, ty: Type, left: &Scalar, right: &Scalar) -> Option<Scalar> {
        use Opcode::*;
        let pair = match op {
            BinOp::FAdd => [FaddS, FaddD],
            BinOp::FSub => [FsubS, FsubD],
            BinOp::FMul => [FmulS, FmulD],
            BinOp::FDiv => [FdivS, FdivD],
            _ => return None,
        };
        self.float_class(ty).map(|class| self.compute(pick(class, pair), class, class, &[left, right]))
    }

    pub(super) fn hard_negate(&mut self, ty: Type, value: &Scalar) -> Option<Scalar> {
        self.float_class(ty)
            .map(|class| self.compute(pick(class, [Opcode::FsgnjnS, Opcode::FsgnjnD]), class, class, &[value, value]))
    }

    pub(super) fn hard_compare(&mut self, pred: FloatPred, ty: Type, left: &Scalar, right: &Scalar) -> Option<Val> {
        use Opcode::*;
        let class = self.float_class(ty)?;
        let mut test = |pair: Pair, left, right| {
            let truth = self.compute(pick(class, pair), class, Class::Int, &[left, right]).words[0];
            self.out.nodes[truth].promised.zeros = !1;
            truth
        };
        let (join, both) = match pred {
            FloatPred::False | FloatPred::True => return None,
            FloatPred::Oeq => return Some(test([FeqS, FeqD], left, right)),
            FloatPred::Olt => return Some(test([FltS, FltD], left, right)),
            FloatPred::Ole => return Some(test([FleS, FleD], left, right)),
            FloatPred::Ogt | FloatPred::Oge => return self.hard_compare(pred.swapped(), ty, right, left),
            FloatPred::One => (Or, [test([FltS, FltD], left, right), test([FltS, FltD], right, left)]),
            FloatPred::Ord => (And, [test([FeqS, FeqD], left, left), test([FeqS, FeqD], right, right)]),
            _ => {
                return self
                    .hard_compare(pred.inverse(), ty, left, right)
                    .map(|opposite| self.cmp_imm(IntPred::Eq, opposite, 0));
            }
        };
        Some(self.alu(join, both[0], both[1]))
    }

    pub(super) fn hard_cast(&mut self, op: CastOp, from: Type, to: Type, value: &Scalar) -> Option<Scalar> {
        use Opcode::*;
        let is_word = |ty: Type| ty.int_bits().is_some_and(|bits| bits <= 32);
        match (op, self.float_class(from), self.float_class(to)) {
            (CastOp::FpToSi | CastOp::FpToUi, Some(class), _) if is_word(to) => {
                let pair = if op == CastOp::FpToSi { [FcvtWS, FcvtWD] } else { [FcvtWuS, FcvtWuD] };
                let word =
                    self.compute(pick(class, pair).with_rounding(Rounding::TowardZero), class, Class::Int, &[value]);
                Some(self.resize(&word, to.int_bits()?, false))
            }
            (CastOp::SiToFp | CastOp::UiToFp, _, Some(class)) if is_word(from) => {
                let (pair, word) = (
                    if op == CastOp::SiToFp { [FcvtSW, FcvtDW] } else { [FcvtSWu, FcvtDWu] },
                    self.resize(value, 32, op == CastOp::SiToFp),
                );
                Some(self.compute(pick(class, pair), Class::Int, class, &[&word]))
            }
            (CastOp::FpExt | CastOp::FpTrunc, Some(from), Some(to)) => {
                Some(self.compute(pick(to, [FcvtSD, FcvtDS]), from, to, &[value]))
            }
            _ => None,
        }
    }

    pub(super) fn hard_intrinsic(&mut self, which: Intrinsic, ty: Type, operands: &[Scalar]) -> Option<Scalar> {
        use Opcode::*;
        let (class, mut operands) = (self.float_class(ty)?, operands.iter().collect::<Vec<_>>());
        let pair = match which {
            Intrinsic::Sqrt => [FsqrtS, FsqrtD],
            Intrinsic::Fma | Intrinsic::FMulAdd => return Some(self.multiply_add(class, &operands)),
            Intrinsic::CopySign => [FsgnjS, FsgnjD],
            Intrinsic::MinNum | Intrinsic::MinimumNum => [FminS, FminD],
            Intrinsic::MaxNum | Intrinsic::MaximumNum => [FmaxS, FmaxD],
            Intrinsic::FAbs => {
                operands.push(operands[0]);
                [FsgnjxS, FsgnjxD]
            }
            _ => return None,
        };
        Some(self.compute(pick(class, pair), class, class, &operands))
    }

    /// The four fused instructions take the signs of the product and of the addend for free.
    fn multiply_add(&mut self, class: Class, operands: &[&Scalar]) -> Scalar {
        use Opcode::*;
        let [(left, left_negated), (right, right_negated), (addend, subtracts)] = [0, 1, 2].map(|index| {
            let float = self.float_of_words(&operands[index].words, class);
            self.without_negation(float)
        });
        let pair = match (left_negated != right_negated, subtracts) {
            (false, false) => [FmaddS, FmaddD],
            (false, true) => [FmsubS, FmsubD],
            (true, false) => [FnmsubS, FnmsubD],
            (true, true) => [FnmaddS, FnmaddD],
        };
        let result = self.float_inst(pick(class, pair), class, &[left, right, addend]);
        Scalar::new(8 * class.size(), self.words_of(result))
    }

    /// A float, or the one that it is the negation of, and whether it is the latter. `a * -b` counts as `-(a * b)`.
    fn without_negation(&mut self, float: Val) -> (Val, bool) {
        let negated = |float: Val| match (self.out.op(float), self.out.args(float)) {
            (Op::Inst(Inst { op: Opcode::FsgnjnS | Opcode::FsgnjnD, .. }), &[inner, sign]) if inner == sign => {
                Some(inner)
            }
            _ => None,
        };
        let (Op::Inst(inst @ Inst { op: Opcode::FmulS | Opcode::FmulD, .. }), &[left, right]) =
            (self.out.op(float), self.out.args(float))
        else {
            return negated(float).map_or((float, false), |inner| (inner, true));
        };
        let factors = match (negated(left), negated(right)) {
            (Some(left), None) => [left, right],
            (None, Some(right)) => [left, right],
            _ => return (float, false),
        };
        (self.float_inst(inst, self.out.nodes[float].class, &factors), true)
    }

    pub(super) fn hard_select(&mut self, ty: Type, condition: Val, if_true: &[Val], if_false: &[Val]) -> Option<Vals> {
        let class = self
            .float_class(ty)
            .filter(|&class| [if_true, if_false].iter().any(|arm| self.float_behind(arm, class).is_some()))?;
        let [if_true, if_false] = [if_true, if_false].map(|arm| self.float_of_words(arm, class));
        let chosen = self.select(condition, if_true, if_false);
        self.in_class(chosen, class);
        Some(self.words_of(chosen))
    }

    /// A load straight into a float register, unless its value is only stored again or taken as bits.
    pub(super) fn hard_load(&mut self, load: ir::Inst, address: Val, access: Access) -> Option<Vals> {
        let class = self.float_class(self.body.ty(load)).filter(|class| access.align.bytes() >= class.size().into())?;
        let computes = |user| !matches!(self.body.op(user), ir::Op::Store(_) | ir::Op::Cast(CastOp::BitCast));
        (class == Class::Double || self.body.users(load).any(computes)).then(|| {
            let loaded = self.inst(
                Inst::new(class.load()),
                if access.is_plain() { Effect::Reads } else { Effect::Pinned },
                &[address],
            );
            self.in_class(loaded, class);
            self.words_of(loaded)
        })
    }

    /// Tells whether the words are in a float register, and so have been stored from there.
    pub(super) fn hard_store(&mut self, ty: Type, words: &[Val], address: Val, access: Access) -> bool {
        let class = self.float_class(ty).filter(|class| access.align.bytes() >= class.size().into());
        let found = class.and_then(|class| match self.float_behind(words, class) {
            // A device must see one access, not two.
            None if class == Class::Double && !access.is_plain() => Some((class, self.float_of_words(words, class))),
            float => Some((class, float?)),
        });
        found.inspect(|&(class, float)| self.effect(Inst::new(class.store()), &[address, float])).is_some()
    }

    /// The float register's content for a value that the calling convention puts in one. A narrower float is boxed.
    pub(super) fn passed_as_float(&mut self, words: &[Val], ty: Type) -> Val {
        match self.float_class(ty) {
            Some(class) => self.float_of_words(words, class),
            None if self.out.op(words[0]) == Op::Undef => words[0],
            None => {
                let boxed = self.alu_imm(Opcode::Or, words[0], -0x1_0000);
                self.float_of_words(&[boxed], Class::Single)
            }
        }
    }

    /// The words of a site's result of type `ty` that arrives in a float register.
    pub(super) fn received_as_float(&mut self, result: Val, ty: Type) -> Vals {
        self.in_class(result, self.float_class(ty).unwrap_or(Class::Single));
        self.words_of(result)
    }
}
