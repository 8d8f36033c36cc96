//! Sets of consecutive integers, which may wrap around, and what operations do to them.
//!
//! A range is never empty; where a result can be, it is an `Option`. Integers wider than 64 bits have no ranges.

use scrimp_ir::{
    ApInt, AttrKind, AttrSet, AttrValue, BinOp, CastOp, Context, Flags, Function, Inst, IntPred, Intrinsic, MdData,
    ModuleView, Op, Type, Value, ValueKind,
};

/// The integers `first`, `first + 1`, ..., `first + span`, modulo two to the power of `bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    bits: u32,
    first: u64,
    span: u64,
}

fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The least number of the form 2^k - 1 that is at least `number`.
fn fill_low_bits(number: u64) -> u64 {
    u64::MAX.checked_shr(number.leading_zeros()).unwrap_or(0)
}

impl Range {
    /// Every value of a type, if it is a scalar integer of at most 64 bits.
    pub fn of_type(ty: Type) -> Option<Range> {
        ty.int_bits().filter(|&bits| bits <= 64).map(Range::full)
    }

    /// Just this number, if it has at most 64 bits.
    pub fn of_int(number: &ApInt) -> Option<Range> {
        (number.bits() <= 64).then(|| Range::new(number.bits(), number.low_u64(), number.low_u64()))
    }

    /// Every value of a width.
    pub fn full(bits: u32) -> Range {
        Range { bits, first: 0, span: mask(bits) }
    }

    /// From `first` up to and including `last`, wrapping if `last` is less.
    pub fn new(bits: u32, first: u64, last: u64) -> Range {
        Range::spanning(bits, first, (last.wrapping_sub(first) & mask(bits)).into())
    }

    fn spanning(bits: u32, first: u64, span: u128) -> Range {
        if span >= mask(bits).into() {
            Range::full(bits)
        } else {
            Range { bits, first: first & mask(bits), span: span as u64 }
        }
    }

    /// The low bits of the whole numbers from `least` to `greatest`.
    fn wrapping(bits: u32, least: i128, greatest: i128) -> Range {
        Range::spanning(bits, least as u64, greatest.abs_diff(least))
    }

    /// The width of the members.
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The member from which all others are reached by counting up.
    pub fn first(self) -> u64 {
        self.first
    }

    /// One less than the number of members.
    pub fn span(self) -> u64 {
        self.span
    }

    fn last(self) -> u64 {
        self.first.wrapping_add(self.span) & mask(self.bits)
    }

    /// Whether every value is a member.
    pub fn is_full(self) -> bool {
        self.span == mask(self.bits)
    }

    /// The only member.
    pub fn single(self) -> Option<ApInt> {
        (self.span == 0).then(|| ApInt::new(self.bits, self.first))
    }

    /// How far `number` lies above the first member.
    pub fn offset_of(self, number: u64) -> u64 {
        number.wrapping_sub(self.first) & mask(self.bits)
    }

    /// Whether `number` is a member.
    pub fn contains(self, number: u64) -> bool {
        self.offset_of(number) <= self.span
    }

    /// Whether every member of `other` is one of this.
    pub fn covers(self, other: Range) -> bool {
        self.is_full() || self.offset_of(other.first).checked_add(other.span).is_some_and(|end| end <= self.span)
    }

    /// The least and greatest member, read as signed or unsigned numbers.
    pub fn bounds(self, signed: bool) -> (i128, i128) {
        let lowest = if signed { -(1i128 << (self.bits - 1)) } else { 0 };
        let start = i128::from(self.first.wrapping_sub(lowest as u64) & mask(self.bits));
        let (end, top) = (start + i128::from(self.span), i128::from(mask(self.bits)));
        if end > top { (lowest, lowest + top) } else { (lowest + start, lowest + end) }
    }

    /// The greatest member, read as an unsigned number.
    pub fn unsigned_max(self) -> u64 {
        self.bounds(false).1 as u64
    }

    /// Whether no member has its sign bit set.
    pub fn is_non_negative(self) -> bool {
        self.bounds(true).0 >= 0
    }

    /// The values that are no members.
    pub fn inverse(self) -> Option<Range> {
        (!self.is_full()).then(|| Range::new(self.bits, self.last().wrapping_add(1), self.first.wrapping_sub(1)))
    }

    /// The smallest range that covers both.
    pub fn union(self, other: Range) -> Range {
        let starting_at = |from: Range, to: Range| {
            let span = u128::from(from.offset_of(to.first)) + u128::from(to.span);
            Range::spanning(from.bits, from.first, span.max(from.span.into()))
        };
        std::cmp::min_by_key(starting_at(self, other), starting_at(other, self), |range| (range.span, range.first))
    }

    /// A range that covers the common members.
    pub fn intersect(self, other: Range) -> Option<Range> {
        let starting_at = |inner: Range, outer: Range| {
            let room = outer.span.checked_sub(outer.offset_of(inner.first))?;
            Some(Range { span: inner.span.min(room), ..inner })
        };
        match (starting_at(self, other), starting_at(other, self)) {
            _ if self.is_full() => Some(other),
            _ if other.is_full() => Some(self),
            (Some(one), Some(another)) => Some(one.union(another)),
            (one, another) => one.or(another),
        }
    }

    /// The values `x` for which `x pred y` holds with some member `y`.
    pub fn allowed_by(self, pred: IntPred) -> Option<Range> {
        let (least, greatest) = self.bounds(pred.is_signed());
        let (lowest, highest) = Range::full(self.bits).bounds(pred.is_signed());
        let (from, to) = match pred.unsigned() {
            IntPred::Eq => return Some(self),
            IntPred::Ne if self.span == 0 => return self.inverse(),
            IntPred::Ult => (lowest, greatest - 1),
            IntPred::Ule => (lowest, greatest),
            IntPred::Ugt => (least + 1, highest),
            IntPred::Uge => (least, highest),
            _ => (lowest, highest),
        };
        (from <= to).then(|| Range::wrapping(self.bits, from, to))
    }

    /// The outcome of `x pred y`, if it is the same for all members `x` of this and `y` of `right`.
    pub fn compare(self, pred: IntPred, right: Range) -> Option<bool> {
        let is_possible = |pred| right.allowed_by(pred).and_then(|allowed| allowed.intersect(self)).is_some();
        if is_possible(pred) { (!is_possible(pred.inverse())).then_some(true) } else { Some(false) }
    }

    /// The results of truncating or extending to at most 64 bits.
    pub fn resize(self, bits: u32, signed: bool) -> Range {
        if bits <= self.bits {
            return Range::spanning(bits, self.first, self.span.into());
        }
        let (least, greatest) = self.bounds(signed);
        Range::wrapping(bits, least, greatest)
    }

    /// The bounds of an `add`, `sub`, `mul` or `shl` of whole numbers.
    fn exact_bounds(self, op: BinOp, right: Range, signed: bool) -> Option<(i128, i128)> {
        let ((least, greatest), (low, high)) = (self.bounds(signed), right.bounds(signed));
        let (low, high) = match op {
            BinOp::Add => return Some((least + low, greatest + high)),
            BinOp::Sub => return Some((least - high, greatest - low)),
            BinOp::Mul => (low, high),
            BinOp::Shl => right.shift_amounts().map(|(fewest, most)| (1 << fewest, 1 << most))?,
            _ => return None,
        };
        let corners = [
            least.checked_mul(low)?,
            least.checked_mul(high)?,
            greatest.checked_mul(low)?,
            greatest.checked_mul(high)?,
        ];
        Some((corners.into_iter().min()?, corners.into_iter().max()?))
    }

    /// The least and greatest member that is a valid amount to shift by.
    fn shift_amounts(self) -> Option<(u32, u32)> {
        let (fewest, most) = self.bounds(false);
        (fewest < self.bits.into()).then(|| (fewest as u32, most.min(i128::from(self.bits) - 1) as u32))
    }

    /// Whether an `add`, `sub`, `mul` or `shl` stays within the signed or unsigned numbers.
    pub fn never_wraps(self, op: BinOp, right: Range, signed: bool) -> bool {
        let (lowest, highest) = Range::full(self.bits).bounds(signed);
        self.exact_bounds(op, right, signed).is_some_and(|(least, greatest)| lowest <= least && greatest <= highest)
    }

    /// The results of an operation, apart from poison.
    pub fn binary(self, op: BinOp, flags: Flags, right: Range) -> Range {
        let (bits, full) = (self.bits, Range::full(self.bits));
        let both_spans = u128::from(self.span) + u128::from(right.span);
        let mut result = match op {
            BinOp::Add => Range::spanning(bits, self.first.wrapping_add(right.first), both_spans),
            BinOp::Sub => Range::spanning(bits, self.first.wrapping_sub(right.last()), both_spans),
            BinOp::Mul | BinOp::Shl => full,
            _ => return self.other_bounds(op, right).map_or(full, |(from, to)| Range::wrapping(bits, from, to)),
        };
        for (signed, flag) in [(false, Flags::NUW), (true, Flags::NSW)] {
            let Some((mut from, mut to)) = self.exact_bounds(op, right, signed) else { continue };
            if flags.contains(flag) {
                let (lowest, highest) = full.bounds(signed);
                (from, to) = (from.clamp(lowest, highest), to.clamp(lowest, highest));
            }
            result = result.intersect(Range::wrapping(bits, from, to)).unwrap_or(result);
        }
        result
    }

    /// Bounds for the operations that cannot wrap.
    fn other_bounds(self, op: BinOp, right: Range) -> Option<(i128, i128)> {
        let signed = matches!(op, BinOp::SDiv | BinOp::SRem | BinOp::AShr);
        let ((least, greatest), (low, high)) = (self.bounds(signed), right.bounds(signed));
        let all_bits = fill_low_bits((greatest | high) as u64).into();
        Some(match op {
            BinOp::And => (0, greatest.min(high)),
            BinOp::Or => (least.max(low), all_bits),
            BinOp::Xor => (0, all_bits),
            BinOp::UDiv => (least / high.max(1), greatest / low.max(1)),
            BinOp::URem => (0, greatest.min((high - 1).max(0))),
            BinOp::SDiv if low >= 0 => ((least / low.max(1)).min(0), (greatest / low.max(1)).max(0)),
            BinOp::SRem => {
                let limit = (low.abs().max(high.abs()) - 1).max(0);
                (least.clamp(-limit, 0), greatest.clamp(0, limit))
            }
            BinOp::LShr | BinOp::AShr => {
                let (fewest, most) = right.shift_amounts()?;
                ((least >> fewest).min(least >> most), (greatest >> fewest).max(greatest >> most))
            }
            _ => return None,
        })
    }

    /// A range that covers this one and is one of very few, so that an iteration that keeps widening soon ends.
    pub fn widen(self) -> Range {
        let limits = [1, 0xff, 0xffff, mask(self.bits) >> 1].into_iter().filter(|&limit| limit < mask(self.bits));
        limits
            .map(|limit| Range::new(self.bits, 0, limit))
            .find(|wide| wide.covers(self))
            .unwrap_or(Range::full(self.bits))
    }
}

/// The results of an instruction, given those of its integer operands. `None` if its type has no ranges.
pub fn evaluate(
    func: &Function,
    module: &ModuleView,
    inst: Inst,
    mut range_of: impl FnMut(Value) -> Option<Range>,
) -> Option<Range> {
    let full = Range::of_type(func.ty(inst))?;
    let mut operand = |index| range_of(func.operand(inst, index));
    let mut computed = || match func.op(inst) {
        Op::Binary(op) => Some(operand(0)?.binary(op, func.flags(inst), operand(1)?)),
        Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) => {
            let mut source = operand(0)?;
            if func.flags(inst).contains(Flags::NNEG) {
                source = source.intersect(Range::new(source.bits, 0, mask(source.bits) >> 1))?;
            }
            Some(source.resize(full.bits, op == CastOp::SExt))
        }
        Op::ICmp(pred) => operand(0)?.compare(pred, operand(1)?).map(|truth| Range::new(1, truth.into(), truth.into())),
        Op::Select => match operand(0)?.single() {
            Some(truth) => operand(if truth.is_one() { 1 } else { 2 }),
            None => Some(operand(1)?.union(operand(2)?)),
        },
        Op::Call(..) => match module.called_intrinsic(func, inst)? {
            Intrinsic::CtPop | Intrinsic::Ctlz | Intrinsic::Cttz => Some(Range::new(full.bits, 0, full.bits.into())),
            Intrinsic::Abs => {
                let (least, greatest) = operand(1)?.bounds(true);
                Some(Range::wrapping(full.bits, 0, least.abs().max(greatest.abs())))
            }
            which @ (Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax) => {
                let signed = matches!(which, Intrinsic::SMin | Intrinsic::SMax);
                let choose = if matches!(which, Intrinsic::SMin | Intrinsic::UMin) { i128::min } else { i128::max };
                let (left, right) = (operand(1)?.bounds(signed), operand(2)?.bounds(signed));
                Some(Range::wrapping(full.bits, choose(left.0, right.0), choose(left.1, right.1)))
            }
            _ => None,
        },
        _ => None,
    };
    computed().or_else(|| declared(func, module, inst.into()))
}

/// What a value says of itself: a constant its number, others their `range` attribute or metadata, or else their type.
pub fn declared(func: &Function, module: &ModuleView, value: Value) -> Option<Range> {
    let ctx = &*func.ctx;
    let full = Range::of_type(func.ty(value))?;
    let narrower = match value.kind() {
        ValueKind::Arg(index) => from_attribute(ctx, module.attributes(func.id).param(index)),
        ValueKind::Inst(inst) if matches!(func.op(inst), Op::Load(_) | Op::Call(..) | Op::Invoke(_)) => {
            let attribute = module.call_attributes(func, inst).find_map(|found| from_attribute(ctx, found.ret));
            attribute.or_else(|| from_metadata(func, module, inst))
        }
        _ => ctx.as_int(value).and_then(Range::of_int),
    };
    narrower.filter(|range| range.bits == full.bits).or(Some(full))
}

fn half_open(start: &ApInt, end: &ApInt) -> Range {
    Range::new(start.bits().min(64), start.low_u64(), end.low_u64().wrapping_sub(1))
}

fn from_attribute(ctx: &Context, set: AttrSet) -> Option<Range> {
    let &AttrValue::Range(start, end) = ctx.attr_value(set, AttrKind::Range)? else { return None };
    Some(half_open(ctx.as_int(start)?, ctx.as_int(end)?))
}

fn from_metadata(func: &Function, module: &ModuleView, inst: Inst) -> Option<Range> {
    let items = module.metadata.items(func.ctx.find_attachment(func.attachments(inst), "range")?);
    let number = |item: Option<_>| match module.metadata[item?] {
        MdData::Const(constant) => func.ctx.as_int(constant),
        _ => None,
    };
    let pairs = items.as_chunks().0.iter().map(|&[start, end]| Some(half_open(number(start)?, number(end)?)));
    pairs.reduce(|one, another| Some(one?.union(another?)))?
}

#[cfg(test)]
mod tests {
    use super::*;

    const BITS: u32 = 3;

    fn members(range: Range) -> impl Iterator<Item = ApInt> + Clone {
        (0..=mask(range.bits))
            .filter(move |&number| range.contains(number))
            .map(move |number| ApInt::new(range.bits, number))
    }

    fn all_ranges() -> impl Iterator<Item = Range> {
        (0..8).flat_map(|first| (0..8).map(move |last| Range::new(BITS, first, last)))
    }

    fn all_pairs() -> impl Iterator<Item = (Range, Range)> {
        all_ranges().flat_map(|left| all_ranges().map(move |right| (left, right)))
    }

    /// The result as a whole number, before it wraps; `None` where it is poison or undefined.
    fn exact(op: BinOp, left: i64, right: i64) -> Option<i64> {
        let amount = (0..BITS.into()).contains(&right).then_some(right);
        match op {
            BinOp::Add => Some(left + right),
            BinOp::Sub => Some(left - right),
            BinOp::Mul => Some(left * right),
            BinOp::UDiv | BinOp::SDiv => left.checked_div(right),
            BinOp::URem | BinOp::SRem => left.checked_rem(right),
            BinOp::Shl => Some(left << amount?),
            BinOp::LShr | BinOp::AShr => Some(left >> amount?),
            BinOp::And => Some(left & right),
            BinOp::Or => Some(left | right),
            _ => Some(left ^ right),
        }
    }

    #[test]
    fn arithmetic_covers_every_result() {
        for (left, right) in all_pairs() {
            for &op in BinOp::ALL.iter().filter(|op| !op.is_float()) {
                let (plain, unsigned, signed) = (
                    left.binary(op, Flags::empty(), right),
                    left.binary(op, Flags::NUW, right),
                    left.binary(op, Flags::NSW, right),
                );
                for (x, y) in members(left).flat_map(|x| members(right).map(move |y| (x.clone(), y))) {
                    let as_signed = exact(op, x.to_i64().unwrap(), y.to_i64().unwrap());
                    let as_unsigned = exact(op, x.low_u64() as i64, y.low_u64() as i64);
                    let is_signed = matches!(op, BinOp::SDiv | BinOp::SRem | BinOp::AShr);
                    let Some(result) = (if is_signed { as_signed } else { as_unsigned }) else { continue };
                    let context = (left, op, right);
                    assert!(plain.contains(result as u64), "{context:?}");
                    if as_unsigned.is_some_and(|whole| (0..8).contains(&whole)) {
                        assert!(unsigned.contains(result as u64), "{context:?}");
                    } else {
                        assert!(!left.never_wraps(op, right, false), "{context:?}");
                    }
                    if as_signed.is_some_and(|whole| (-4..4).contains(&whole)) {
                        assert!(signed.contains(result as u64), "{context:?}");
                    } else {
                        assert!(!left.never_wraps(op, right, true), "{context:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn set_operations_lose_no_member() {
        for (left, right) in all_pairs() {
            let common: Vec<u64> = (0..8).filter(|&number| left.contains(number) && right.contains(number)).collect();
            assert_eq!(left.intersect(right).is_none(), common.is_empty());
            assert!(common.iter().all(|&number| left.intersect(right).unwrap().contains(number)));
            assert!(left.union(right).covers(left) && left.union(right).covers(right) && left.widen().covers(left));
            assert_eq!(left.covers(right), members(right).all(|number| left.contains(number.low_u64())));
        }
    }

    #[test]
    fn comparisons_are_decided_exactly_when_all_members_agree() {
        for (left, right) in all_pairs() {
            for &pred in IntPred::ALL {
                let mut outcomes = members(left).flat_map(|x| members(right).map(move |y| pred.holds(&x, &y)));
                let first = outcomes.next().unwrap();
                assert_eq!(left.compare(pred, right), outcomes.all(|other| other == first).then_some(first));
            }
        }
    }

    #[test]
    fn resizing_covers_every_result() {
        for (range, bits) in all_ranges().flat_map(|range| [2, 5, 64].map(|bits| (range, bits))) {
            for number in members(range) {
                assert!(range.resize(bits, false).contains(number.resize(bits).low_u64()));
                assert!(range.resize(bits, true).contains(number.resize_signed(bits).low_u64()));
            }
        }
    }
}
