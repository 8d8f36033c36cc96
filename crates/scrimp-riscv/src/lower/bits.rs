//! The integer intrinsics: counts, byte and bit order, funnel shifts, overflow and saturation.

use scrimp_ir::{ApInt, BinOp, IntPred, Intrinsic, arith};
use scrimp_mc::{Inst, Isa, Opcode};
use smallvec::smallvec;

use super::{Lowering, Scalar};
use crate::ssa::{Effect, Op, Val, Vals};

impl Lowering<'_> {
    /// `None` if this is no integer intrinsic with one result.
    pub(super) fn int_intrinsic(&mut self, which: Intrinsic, operands: &[Scalar], result_bits: u32) -> Option<Scalar> {
        use Intrinsic::*;
        Some(match (which, operands) {
            (Abs, [value, _]) => {
                let sign = self.shift_by(BinOp::AShr, value, value.bits - 1);
                let value = Scalar::new(value.bits, self.extended(value, true));
                self.negate_if(&sign, &value)
            }
            (SMax, [left, right]) => self.extreme(IntPred::Sgt, left, right),
            (SMin, [left, right]) => self.extreme(IntPred::Slt, left, right),
            (UMax, [left, right]) => self.extreme(IntPred::Ugt, left, right),
            (UMin, [left, right]) => self.extreme(IntPred::Ult, left, right),
            (SCmp | UCmp, [left, right]) => {
                let less = if which == SCmp { IntPred::Slt } else { IntPred::Ult };
                let (above, below) = (self.compare(less, right, left), self.compare(less, left, right));
                let order = Scalar::word(self.alu(Opcode::Sub, above, below));
                self.resize(&order, result_bits, true)
            }
            (BSwap, [value]) => self.reverse(value, 8),
            (BitReverse, [value]) => self.reverse(value, 1),
            (CtPop, [value]) => {
                let counts: Vals = self.extended(value, false).into_iter().map(|word| self.count_ones(word)).collect();
                let total = counts[1..].iter().fold(counts[0], |total, &count| self.alu(Opcode::Add, total, count));
                self.resize(&Scalar::word(total), result_bits, false)
            }
            (Ctlz | Cttz, [value, _]) => self.count_zeros(which == Ctlz, value),
            (FShl | FShr, [high, low, amount]) => self.funnel(which == FShl, high, low, amount),
            (SAddSat, [left, right]) => self.saturating(BinOp::Add, true, left, right),
            (UAddSat, [left, right]) => self.saturating(BinOp::Add, false, left, right),
            (SSubSat, [left, right]) => self.saturating(BinOp::Sub, true, left, right),
            (USubSat, [left, right]) => self.saturating(BinOp::Sub, false, left, right),
            (SShlSat, [left, right]) => self.saturating(BinOp::Shl, true, left, right),
            (UShlSat, [left, right]) => self.saturating(BinOp::Shl, false, left, right),
            (PtrMask, [pointer, mask]) => self.wordwise(Opcode::And, pointer, mask),
            _ => return None,
        })
    }

    /// The result and the overflow flag of a `*.with.overflow` intrinsic.
    pub(super) fn overflow_intrinsic(
        &mut self,
        which: Intrinsic,
        left: &Scalar,
        right: &Scalar,
    ) -> Option<(Scalar, Val)> {
        arith::overflow_operation(which).map(|(op, signed)| self.overflowing(op, signed, left, right))
    }

    /// `left` if it compares so with `right`, else `right`.
    pub(super) fn extreme(&mut self, pred: IntPred, left: &Scalar, right: &Scalar) -> Scalar {
        let [left, right] = [left, right].map(|value| Scalar::new(value.bits, self.extended(value, pred.is_signed())));
        if let (&[first], &[second]) = (&left.words[..], &right.words[..]) {
            return Scalar::new(left.bits, smallvec![self.node(Op::Select(pred), &[first, second, first, second])]);
        }
        let holds = self.compare_in(true, pred, &left, &right);
        self.choose(holds, &left, &right)
    }

    fn overflowing(&mut self, op: BinOp, signed: bool, left: &Scalar, right: &Scalar) -> (Scalar, Val) {
        let bits = left.bits;
        if op == BinOp::Shl {
            let result = self.shift(op, left, right);
            let back = self.shift(if signed { BinOp::AShr } else { BinOp::LShr }, &result, right);
            return (result, self.compare(IntPred::Ne, &back, left));
        } else if op == BinOp::Mul || left.spare_bits() > 0 {
            let room = if op == BinOp::Mul { 2 * bits } else { bits }.next_multiple_of(32);
            let [left, right] = [left, right].map(|value| self.resize(value, room, signed));
            let exact = self.int_binary(op, &left, &right);
            let result = self.resize(&exact, bits, signed);
            let again = self.resize(&result, room, signed);
            return (result, self.compare(IntPred::Ne, &exact, &again));
        }
        let (result, zero) = (self.int_binary(op, left, right), self.small(bits, 0));
        let overflow = match (op, signed) {
            (BinOp::Add, false) => self.compare(IntPred::Ult, &result, left),
            (_, false) => self.compare(IntPred::Ult, left, right),
            _ => {
                let fell = self.compare(IntPred::Slt, &result, left);
                let should_fall =
                    self.compare(if op == BinOp::Add { IntPred::Slt } else { IntPred::Sgt }, right, &zero);
                self.cmp(IntPred::Ne, fell, should_fall)
            }
        };
        (result, overflow)
    }

    fn saturating(&mut self, op: BinOp, signed: bool, left: &Scalar, right: &Scalar) -> Scalar {
        let (bits, count) = (left.bits, left.words.len());
        let (least, most) = (ApInt::signed_min(bits), ApInt::signed_max(bits));
        if signed && op != BinOp::Shl && bits < 32 {
            // The exact result fits in a word.
            let [left, right] = [left, right].map(|value| self.resize(value, 32, true));
            let exact = self.wordwise(if op == BinOp::Add { Opcode::Add } else { Opcode::Sub }, &left, &right);
            let [least, most] = [least, most].map(|limit| self.number(&limit.resize_signed(32)));
            let raised = self.extreme(IntPred::Sgt, &exact, &least);
            let clamped = self.extreme(IntPred::Slt, &raised, &most);
            self.out.nodes[clamped.words[0]].promised.sign_copies = 32 - bits as u8;
            return Scalar::new(bits, clamped.words);
        }
        let (result, overflow) = self.overflowing(op, signed, left, right);
        if !signed {
            // Masks, as LLVM uses: the source may have been written to take constant time.
            let (mask, join) = if op == BinOp::Sub {
                (self.offset(overflow, -1), Opcode::And)
            } else {
                (self.negate(overflow), Opcode::Or)
            };
            return self.wordwise(join, &result, &Scalar::new(bits, smallvec![mask; count]));
        }
        // An overflow always leaves on the side where the left operand is.
        let (sign, most) = (self.shift_by(BinOp::AShr, left, bits - 1), self.number(&most));
        let limit = self.wordwise(Opcode::Xor, &sign, &most);
        self.choose(overflow, &limit, &result)
    }

    /// Reverses the order of groups of `unit` bits.
    fn reverse(&mut self, value: &Scalar, unit: u32) -> Scalar {
        if let [word] = value.words[..]
            && value.bits.is_power_of_two()
            && !self.has(Isa::ZBB | Isa::ZBKB)
        {
            return Scalar::new(value.bits, smallvec![self.swap_groups(word, value.bits, unit)]);
        }
        let words = value.words.iter().rev().map(|&word| self.swap_groups(word, 32, unit)).collect();
        let whole = Scalar::new(value.bits + value.spare_bits(), words);
        Scalar::new(value.bits, self.shift_by(BinOp::LShr, &whole, value.spare_bits()).words)
    }

    /// Swaps neighbouring groups of `unit` bits, then of twice as many, up to the halves of `bits`.
    fn swap_groups(&mut self, mut word: Val, bits: u32, unit: u32) -> Val {
        for width in (0..5).map(|log2| 1 << log2).filter(|&width| unit <= width && width < bits) {
            if width == 8 && self.has(Isa::ZBB | Isa::ZBKB) {
                return self.inst(Inst::new(Opcode::Rev8), Effect::Pure, &[word]);
            }
            let mask = ((u32::MAX / ((1 << width) + 1)) & (u32::MAX >> (32 - bits))) as i32;
            let lowered = self.alu_imm(Opcode::Srl, word, width as i32);
            let low = self.alu_imm(Opcode::And, lowered, mask);
            let kept = self.alu_imm(Opcode::And, word, mask);
            let high = self.alu_imm(Opcode::Sll, kept, width as i32);
            word = self.alu(Opcode::Or, low, high);
        }
        word
    }

    fn count_ones(&mut self, word: Val) -> Val {
        if self.has(Isa::ZBB) {
            return self.inst(Inst::new(Opcode::Cpop), Effect::Pure, &[word]);
        }
        let mut field = |word: Val, shift: i32, mask: i32| {
            let lowered = self.alu_imm(Opcode::Srl, word, shift);
            self.alu_imm(Opcode::And, lowered, mask)
        };
        let odd = field(word, 1, 0x5555_5555);
        let pairs = self.alu(Opcode::Sub, word, odd);
        let upper = self.alu_imm(Opcode::Srl, pairs, 2);
        let [upper, lower] = [upper, pairs].map(|half| self.alu_imm(Opcode::And, half, 0x3333_3333));
        let nibbles = self.alu(Opcode::Add, upper, lower);
        let sums = self.fold_down(Opcode::Add, nibbles, &[4]);
        let bytes = self.alu_imm(Opcode::And, sums, 0x0f0f_0f0f);
        let total = self.fold_down(Opcode::Add, bytes, &[8, 16]);
        self.alu_imm(Opcode::And, total, 63)
    }

    /// Combines a word with itself shifted right, by each amount in turn.
    fn fold_down(&mut self, op: Opcode, word: Val, amounts: &[i32]) -> Val {
        amounts.iter().fold(word, |word, &amount| {
            let lowered = self.alu_imm(Opcode::Srl, word, amount);
            self.alu(op, word, lowered)
        })
    }

    fn count_zeros(&mut self, leading: bool, value: &Scalar) -> Scalar {
        let (mut words, spare) = (value.words.clone(), value.spare_bits());
        if leading {
            words = self.extended(value, false);
            words.reverse();
        } else if spare > 0 {
            words[value.words.len() - 1] = self.alu_imm(Opcode::Or, value.top(), 1 << (32 - spare));
        }
        // Find the first word with a bit set, so that only one has to be counted.
        let (mut word, mut skipped) = (words[0], self.int(if leading { -(spare as i32) } else { 0 }));
        for &next in &words[1..] {
            let empty = self.cmp_imm(IntPred::Eq, word, 0);
            let (mask, bits) = (self.negate(empty), self.alu_imm(Opcode::Sll, empty, 5));
            let taken = self.alu(Opcode::And, next, mask);
            (word, skipped) = (self.alu(Opcode::Or, word, taken), self.alu(Opcode::Add, bits, skipped));
        }
        let count = if self.has(Isa::ZBB) {
            self.inst(Inst::new(if leading { Opcode::Clz } else { Opcode::Ctz }), Effect::Pure, &[word])
        } else {
            let covered = if leading {
                self.fold_down(Opcode::Or, word, &[1, 2, 4, 8, 16])
            } else {
                let negated = self.negate(word);
                self.alu(Opcode::Or, word, negated)
            };
            let zeros = self.alu_imm(Opcode::Xor, covered, -1);
            self.count_ones(zeros)
        };
        let total = Scalar::word(self.alu(Opcode::Add, count, skipped));
        self.resize(&total, value.bits, false)
    }

    fn funnel(&mut self, left: bool, high: &Scalar, low: &Scalar, amount: &Scalar) -> Scalar {
        let bits = high.bits;
        let is_rotation = bits == 32 && high.words == low.words;
        if bits == 1 {
            return if left { high } else { low }.clone();
        } else if is_rotation && self.has(Isa::ZBB | Isa::ZBKB) {
            return self.wordwise(if left { Opcode::Rol } else { Opcode::Ror }, high, amount);
        }
        let width = self.small(bits, bits.into());
        let (up, down) = match self.as_number(amount).and_then(|amount| amount.udiv_rem(&ApInt::new(bits, bits.into())))
        {
            Some((_, rest)) if rest.is_zero() => return if left { high } else { low }.clone(),
            Some((_, rest)) => {
                let up = if left { rest.low_u64() as u32 } else { bits - rest.low_u64() as u32 };
                (self.shift_by(BinOp::Shl, high, up), self.shift_by(BinOp::LShr, low, bits - up))
            }
            None if is_rotation => {
                let opposite = Scalar::word(self.negate(amount.words[0]));
                let (up, down) = if left { (amount, &opposite) } else { (&opposite, amount) };
                (self.shift(BinOp::Shl, high, up), self.shift(BinOp::LShr, low, down))
            }
            None => {
                let (amount, most) =
                    (self.int_binary(BinOp::URem, amount, &width), self.small(bits, (bits - 1).into()));
                let rest = self.subtract(&most, &amount);
                if left {
                    let nudged = self.shift_by(BinOp::LShr, low, 1);
                    (self.shift(BinOp::Shl, high, &amount), self.shift(BinOp::LShr, &nudged, &rest))
                } else {
                    let nudged = self.shift_by(BinOp::Shl, high, 1);
                    (self.shift(BinOp::Shl, &nudged, &rest), self.shift(BinOp::LShr, low, &amount))
                }
            }
        };
        self.wordwise(Opcode::Or, &down, &up)
    }
}
