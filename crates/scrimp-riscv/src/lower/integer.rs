//! Integer arithmetic of any width. Apart from division beyond 64 bits, none of it branches.

use scrimp_ir::{ApInt, BinOp, IntPred};
use scrimp_mc::{Isa, Opcode};
use smallvec::smallvec;

use super::{Lowering, Scalar};
use crate::ssa::{Edge, Op, Val, Vals};

/// Without a multiplier, a constant with more terms than this is cheaper through `__mulsi3`.
const MAX_SHIFT_AND_ADD_TERMS: usize = 4;

impl Lowering<'_> {
    pub(super) fn int_binary(&mut self, op: BinOp, left: &Scalar, right: &Scalar) -> Scalar {
        match op {
            BinOp::Add | BinOp::Sub if left.bits == 1 => self.wordwise(Opcode::Xor, left, right),
            BinOp::Add => self.add(left, right),
            BinOp::Sub => self.subtract(left, right),
            BinOp::Mul => self.multiply(left, right),
            BinOp::And => self.wordwise(Opcode::And, left, right),
            BinOp::Or => self.wordwise(Opcode::Or, left, right),
            BinOp::Xor => self.wordwise(Opcode::Xor, left, right),
            _ if op.is_shift() => self.shift(op, left, right),
            _ => self.divide(op, left, right),
        }
    }

    pub(super) fn small(&mut self, bits: u32, value: i64) -> Scalar {
        self.number(&ApInt::signed(bits, value))
    }

    pub(super) fn as_number(&self, value: &Scalar) -> Option<ApInt> {
        let words: Option<Vec<i32>> = value.words.iter().map(|&word| self.out.as_const(word)).collect();
        let bytes: Vec<u8> = words?.into_iter().flat_map(i32::to_le_bytes).collect();
        Some(ApInt::from_le_bytes(value.bits, &bytes))
    }

    /// The words with the spare bits of the top one filled in.
    pub(super) fn extended(&mut self, value: &Scalar, signed: bool) -> Vals {
        let (mut words, spare) = (value.words.clone(), value.spare_bits() as i32);
        let top = words.len() - 1;
        if spare > 0 && !signed {
            words[top] = self.alu_imm(Opcode::And, words[top], (u32::MAX >> spare) as i32);
        } else if value.bits == 1 {
            let bit = self.alu_imm(Opcode::And, words[top], 1);
            words[top] = self.negate(bit);
        } else if spare > 0 {
            let raised = self.alu_imm(Opcode::Sll, words[top], spare);
            words[top] = self.alu_imm(Opcode::Sra, raised, spare);
        }
        words
    }

    /// What an extension puts above `top`.
    fn filler(&mut self, top: Val, signed: bool) -> Val {
        if signed { self.alu_imm(Opcode::Sra, top, 31) } else { self.int(0) }
    }

    pub(super) fn resize(&mut self, value: &Scalar, bits: u32, signed: bool) -> Scalar {
        let count = bits.div_ceil(32) as usize;
        if bits <= value.bits {
            return Scalar::new(bits, value.words[..count].into());
        }
        let mut words = self.extended(value, signed);
        if count > words.len() {
            words.resize(count, self.filler(words[words.len() - 1], signed));
        }
        Scalar { bits, words, likely_signed: signed }
    }

    pub(super) fn wordwise(&mut self, op: Opcode, left: &Scalar, right: &Scalar) -> Scalar {
        Scalar::new(
            left.bits,
            left.words.iter().zip(&right.words).map(|(&left, &right)| self.alu(op, left, right)).collect(),
        )
    }

    pub(super) fn choose(&mut self, condition: Val, if_true: &Scalar, if_false: &Scalar) -> Scalar {
        let pairs = if_true.words.iter().zip(&if_false.words);
        Scalar::new(
            if_true.bits,
            pairs.map(|(&if_true, &if_false)| self.select(condition, if_true, if_false)).collect(),
        )
    }

    pub(super) fn add(&mut self, left: &Scalar, right: &Scalar) -> Scalar {
        self.carry_chain(Opcode::Add, left, right)
    }

    pub(super) fn subtract(&mut self, left: &Scalar, right: &Scalar) -> Scalar {
        self.carry_chain(Opcode::Sub, left, right)
    }

    fn carry_chain(&mut self, op: Opcode, left: &Scalar, right: &Scalar) -> Scalar {
        let (mut words, mut carry) = (Vals::new(), None);
        for (index, (&first, &second)) in left.words.iter().zip(&right.words).enumerate() {
            let mut step = |first: Val, second: Val| {
                let result = self.alu(op, first, second);
                let wrapped = (index + 1 < left.words.len()).then(|| match self.out.as_const(second) {
                    _ if op == Opcode::Sub => self.cmp(IntPred::Ult, first, second),
                    Some(0) => second,
                    Some(1) => self.cmp_imm(IntPred::Eq, result, 0),
                    Some(-1) => self.cmp_imm(IntPred::Ne, first, 0),
                    // Comparing with the second operand lets the sum overwrite the first.
                    _ => self.cmp(IntPred::Ult, result, second),
                });
                (result, wrapped)
            };
            let (partial, wrapped) = step(first, second);
            let (result, wrapped_again) = carry.map_or((partial, None), |carry| step(partial, carry));
            carry = wrapped.map(|wrapped| wrapped_again.map_or(wrapped, |again| self.alu(Opcode::Or, wrapped, again)));
            words.push(result);
        }
        Scalar::new(left.bits, words)
    }

    pub(super) fn compare(&mut self, pred: IntPred, left: &Scalar, right: &Scalar) -> Val {
        self.compare_in(false, pred, left, right)
    }

    /// Compares, in the form that is shortest as branches if `steers`, and as a value otherwise.
    pub(super) fn compare_in(&mut self, steers: bool, pred: IntPred, left: &Scalar, right: &Scalar) -> Val {
        // Either extension keeps equality and the unsigned order.
        let right_constant = self.out.as_const(right.top()).is_some();
        let signed = pred.is_signed() || (left.likely_signed && (right.likely_signed || right_constant));
        let (left, right) = (self.extended(left, signed), self.extended(right, signed));
        let top = left.len() - 1;
        let is_all = |words: &[Val], value| words.iter().all(|&word| self.out.as_const(word) == Some(value));
        let pairs = left.iter().copied().zip(right.iter().copied());
        if top == 0 {
            return self.cmp(pred, left[0], right[0]);
        } else if pred.is_equality() && is_all(&right, -1) {
            let all = left[1..].iter().fold(left[0], |all, &word| self.alu(Opcode::And, all, word));
            return self.cmp(pred, all, right[0]);
        } else if pred.is_equality() && steers && !right.iter().any(|&word| self.is_zero(word)) {
            let join = if pred == IntPred::Eq { Opcode::And } else { Opcode::Or };
            let tests: Vals = pairs.map(|(left, right)| self.cmp(pred, left, right)).collect();
            return tests[1..].iter().fold(tests[0], |all, &test| self.alu(join, all, test));
        } else if pred.is_equality() {
            let differences: Vals = pairs.map(|(left, right)| self.alu(Opcode::Xor, left, right)).collect();
            let any = differences[1..].iter().fold(differences[0], |any, &word| self.alu(Opcode::Or, any, word));
            return self.cmp_imm(pred, any, 0);
        }
        // Against a bound that is a multiple of 2^32, the low word does not matter.
        let ignorable = if matches!(pred.unsigned(), IntPred::Ult | IntPred::Uge) { 0 } else { -1 };
        let first = right[..top].iter().take_while(|&&word| self.out.as_const(word) == Some(ignorable)).count();
        let at = |index: usize, pred: IntPred| if index == top { pred } else { pred.unsigned() };
        let mut holds = self.cmp(at(first, pred), left[first], right[first]);
        let strict = if pred.accepts(std::cmp::Ordering::Equal) { pred.inverse().swapped() } else { pred };
        for index in first + 1..=top {
            let decided = self.cmp(at(index, strict), left[index], right[index]);
            let tied = self.cmp(IntPred::Eq, left[index], right[index]);
            let deferred = self.alu(Opcode::And, tied, holds);
            holds = self.alu(Opcode::Or, decided, deferred);
        }
        holds
    }

    pub(super) fn shift_by(&mut self, op: BinOp, value: &Scalar, amount: u32) -> Scalar {
        let signed = op == BinOp::AShr;
        let words = if op == BinOp::Shl { value.words.clone() } else { self.extended(value, signed) };
        let start = if op == BinOp::Shl { -i64::from(amount) } else { amount.into() };
        let window = (0..words.len() as i64).map(|index| self.word_at(&words, start + 32 * index, signed));
        Scalar::new(value.bits, window.collect())
    }

    /// The 32 bits from bit `start` on, with zeros below the words and their extension above.
    pub(super) fn word_at(&mut self, words: &[Val], start: i64, signed: bool) -> Val {
        let (index, shift) = (start.div_euclid(32), start.rem_euclid(32) as i32);
        let get = |index: i64| usize::try_from(index).ok().and_then(|index| words.get(index).copied());
        match (get(index), get(index + 1)) {
            (Some(low), _) if shift == 0 => low,
            (Some(low), Some(high)) => {
                let (low, high) = (self.alu_imm(Opcode::Srl, low, shift), self.alu_imm(Opcode::Sll, high, 32 - shift));
                self.alu(Opcode::Or, low, high)
            }
            (Some(low), None) => self.alu_imm(if signed { Opcode::Sra } else { Opcode::Srl }, low, shift),
            (None, Some(high)) if shift != 0 => self.alu_imm(Opcode::Sll, high, 32 - shift),
            (None, _) => self.filler(words[words.len() - 1], signed && index > 0),
        }
    }

    pub(super) fn shift(&mut self, op: BinOp, value: &Scalar, amount: &Scalar) -> Scalar {
        // An instruction reads five bits of the amount, and a wide shift at most thirteen.
        let amount = if amount.bits < 5 { self.extended(amount, false)[0] } else { amount.words[0] };
        if let Some(amount) = self.out.as_const(amount) {
            return self.shift_by(op, value, amount as u32 % value.bits.next_power_of_two().max(32));
        }
        let (left, signed) = (op == BinOp::Shl, op == BinOp::AShr);
        let (along, against) = if left { (Opcode::Sll, Opcode::Srl) } else { (Opcode::Srl, Opcode::Sll) };
        // Words are ordered so that bits always move towards the end.
        let mut source = if left { value.words.clone() } else { self.extended(value, signed) };
        if !left {
            source.reverse();
        }
        let mut words: Vals = smallvec![self.alu(if signed { Opcode::Sra } else { along }, source[0], amount)];
        for pair in source.windows(2) {
            // Two steps, since a shift by 32 would be one by zero.
            let (nudged, rest) = (self.alu_imm(against, pair[0], 1), self.alu_imm(Opcode::Xor, amount, -1));
            let (carried, kept) = (self.alu(against, nudged, rest), self.alu(along, pair[1], amount));
            words.push(self.alu(Opcode::Or, kept, carried));
        }
        for step in (0..).take_while(|step| 1 << step < source.len()) {
            let (raised, fill) = (self.alu_imm(Opcode::Sll, amount, 26 - step), self.filler(source[0], signed));
            let mask = self.alu_imm(Opcode::Sra, raised, 31);
            for index in (0..words.len()).rev() {
                let moved = index.checked_sub(1 << step).map_or(fill, |from| words[from]);
                words[index] = self.blend(mask, moved, words[index]);
            }
        }
        if !left {
            words.reverse();
        }
        Scalar::new(value.bits, words)
    }

    pub(super) fn multiply(&mut self, left: &Scalar, right: &Scalar) -> Scalar {
        let (bits, count) = (left.bits, left.words.len());
        if count == 1 {
            return Scalar::new(bits, smallvec![self.multiply_low(left.words[0], right.words[0])]);
        } else if let Some(log2) = self.as_number(right).and_then(|number| number.exact_log2()) {
            return self.shift_by(BinOp::Shl, left, log2);
        } else if count == 2 && !self.has(Isa::ZMMUL) {
            return Scalar::new(bits, self.helper("__muldi3", &[left, right], 64).words);
        } else if count == 2 && self.is_sign_extension(left) && self.is_sign_extension(right) {
            let halves = [Opcode::Mul, Opcode::Mulh].map(|op| self.alu(op, left.words[0], right.words[0]));
            return Scalar::new(bits, halves[..].into());
        }
        let zero = self.int(0);
        let mut product = Scalar::new(bits, smallvec![zero; count]);
        for (row, &factor) in right.words.iter().enumerate() {
            let (mut lows, mut highs) =
                (Scalar::new(bits, smallvec![zero; count]), Scalar::new(bits, smallvec![zero; count]));
            for (column, &word) in (row..count).zip(&left.words) {
                if column + 1 < count {
                    (lows.words[column], highs.words[column + 1]) = self.multiply_wide(word, factor);
                } else {
                    lows.words[column] = self.multiply_low(word, factor);
                }
            }
            let partial = self.add(&lows, &highs);
            product = if row == 0 { partial } else { self.add(&product, &partial) };
        }
        product
    }

    fn is_sign_extension(&self, value: &Scalar) -> bool {
        let (low, high) = (value.words[0], value.words[1]);
        match (self.out.as_const(low), self.out.args(high)) {
            (Some(low), _) => self.out.as_const(high) == Some(low >> 31),
            (_, &[shifted, amount]) => {
                self.out.op(high) == Op::Alu(Opcode::Sra) && shifted == low && self.out.as_const(amount) == Some(31)
            }
            _ => false,
        }
    }

    fn multiply_wide(&mut self, left: Val, right: Val) -> (Val, Val) {
        let zero = self.int(0);
        if left == zero || right == zero {
            (zero, zero)
        } else if self.has(Isa::ZMMUL) {
            (self.alu(Opcode::Mul, left, right), self.alu(Opcode::Mulhu, left, right))
        } else {
            let [left, right] = [left, right].map(|word| Scalar::new(64, smallvec![word, zero]));
            let product = self.helper("__muldi3", &[&left, &right], 64);
            (product.words[0], product.words[1])
        }
    }

    pub(super) fn multiply_low(&mut self, left: Val, right: Val) -> Val {
        let (left, right) = if self.out.as_const(left).is_some() { (right, left) } else { (left, right) };
        if self.has(Isa::ZMMUL) {
            return self.alu(Opcode::Mul, left, right);
        }
        // Code that may run with flash off calls no helper that it can do without.
        let affordable = |terms: &Vec<_>| terms.len() <= MAX_SHIFT_AND_ADD_TERMS || self.unit.confined;
        let Some(terms) = self.out.as_const(right).map(signed_digits).filter(affordable) else {
            return self.helper("__mulsi3", &[&Scalar::word(left), &Scalar::word(right)], 32).words[0];
        };
        // Horner's rule keeps every step in place: 10x is ((x << 2) + x) << 1.
        let (mut sum, mut position) = (self.int(0), 31);
        for (op, bit) in terms.into_iter().rev() {
            let raised = self.alu_imm(Opcode::Sll, sum, position - bit);
            (sum, position) = (self.alu(op, raised, left), bit);
        }
        self.alu_imm(Opcode::Sll, sum, position)
    }

    fn divide(&mut self, op: BinOp, left: &Scalar, right: &Scalar) -> Scalar {
        let (signed, quotient) = (matches!(op, BinOp::SDiv | BinOp::SRem), matches!(op, BinOp::UDiv | BinOp::SDiv));
        let bits = left.bits;
        let power = self
            .as_number(right)
            .filter(|divisor| !signed || !divisor.is_negative())
            .and_then(|divisor| divisor.exact_log2());
        let [left, right] = [left, right].map(|value| self.resize(value, bits.next_multiple_of(32), signed));
        let needs_helper = left.words.len() > 1 || !self.has(Isa::M);
        let result = match (power, left.words.len()) {
            (Some(log2), _) if needs_helper || !signed => self.divide_by_power(signed, quotient, &left, log2),
            (_, 1) if !needs_helper => {
                let op = [[Opcode::Remu, Opcode::Divu], [Opcode::Rem, Opcode::Div]][usize::from(signed)]
                    [usize::from(quotient)];
                self.wordwise(op, &left, &right)
            }
            (_, count @ (1 | 2)) => {
                let name = [["umod", "udiv"], ["mod", "div"]][usize::from(signed)][usize::from(quotient)];
                self.helper(&format!("__{name}{}i3", if count == 1 { 's' } else { 'd' }), &[&left, &right], left.bits)
            }
            _ if signed => {
                let signs = [&left, &right].map(|value| self.shift_by(BinOp::AShr, value, value.bits - 1));
                let (left, right) = (self.negate_if(&signs[0], &left), self.negate_if(&signs[1], &right));
                let magnitude = self.long_division(quotient, &left, &right);
                let sign = if quotient { self.wordwise(Opcode::Xor, &signs[0], &signs[1]) } else { signs[0].clone() };
                self.negate_if(&sign, &magnitude)
            }
            _ => self.long_division(quotient, &left, &right),
        };
        Scalar::new(bits, result.words)
    }

    /// Negates `value` if `mask` is all ones, and keeps it if that is zero.
    pub(super) fn negate_if(&mut self, mask: &Scalar, value: &Scalar) -> Scalar {
        let flipped = self.wordwise(Opcode::Xor, value, mask);
        self.subtract(&flipped, mask)
    }

    fn divide_by_power(&mut self, signed: bool, quotient: bool, value: &Scalar, log2: u32) -> Scalar {
        let low = self.number(&ApInt::low_bits(value.bits, log2));
        if !signed {
            return if quotient {
                self.shift_by(BinOp::LShr, value, log2)
            } else {
                self.wordwise(Opcode::And, value, &low)
            };
        }
        // A shift rounds down, so a negative dividend first gets all but one of the divisor added.
        let sign = self.shift_by(BinOp::AShr, value, value.bits - 1);
        let bias = self.wordwise(Opcode::And, &sign, &low);
        let biased = self.add(value, &bias);
        if quotient {
            return self.shift_by(BinOp::AShr, &biased, log2);
        }
        let rest = self.wordwise(Opcode::And, &biased, &low);
        self.subtract(&rest, &bias)
    }

    /// Restoring division, a bit at a time. RV32 libraries have no helper beyond 64 bits.
    fn long_division(&mut self, quotient: bool, dividend: &Scalar, divisor: &Scalar) -> Scalar {
        let (bits, count) = (dividend.bits, dividend.words.len());
        // The remainder so far stands above the dividend, whose bits leave as those of the quotient come in.
        let mut initial = self.resize(dividend, 2 * bits, false).words;
        initial.push(self.int(bits as i32));
        let (header, params) = self.start_loop(&initial);
        let shifted = self.shift_by(BinOp::Shl, &Scalar::new(2 * bits, params[..2 * count].into()), 1);
        let rest = Scalar::new(bits, shifted.words[count..].into());
        let fits = self.compare(IntPred::Uge, &rest, divisor);
        let mask = Scalar::new(bits, smallvec![self.negate(fits); count]);
        let taken = self.wordwise(Opcode::And, divisor, &mask);
        let mut next: Vals = shifted.words[..count].into();
        next[0] = self.alu(Opcode::Or, next[0], fits);
        next.extend(self.subtract(&rest, &taken).words);
        let result = Scalar::new(bits, next[if quotient { 0..count } else { count..2 * count }].into());
        let (remaining, zero) = (self.offset(params[2 * count], -1), self.int(0));
        next.push(remaining);
        self.leave_if(IntPred::Ne, remaining, zero, Edge { target: header, args: next });
        result
    }
}

/// The fewest powers of two, lowest first, whose sums and differences make `value`.
fn signed_digits(value: i32) -> Vec<(Opcode, i32)> {
    let (mut rest, mut terms) = (u64::from(value as u32), Vec::new());
    while rest as u32 != 0 {
        let bit = rest.trailing_zeros();
        let in_run = rest >> bit & 3 == 3 && rest >> bit != 3;
        terms.push((if in_run { Opcode::Sub } else { Opcode::Add }, bit as i32));
        rest = if in_run { rest + (1 << bit) } else { rest - (1 << bit) };
    }
    terms
}
