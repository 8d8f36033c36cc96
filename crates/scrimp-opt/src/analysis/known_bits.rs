//! Which bits of a value are the same on every run, found by a short walk up its operands.
//!
//! Every fact holds unless the value is poison. The walk has a fixed depth, so a question costs constant time and
//! nothing can go stale.

use std::fmt;

use scrimp_ir::{
    AttrKind, AttrSet, AttrValue, BinOp, CastOp, Const, ConstKind, Flags, Function, Inst, Intrinsic, MdData,
    ModuleView, Op, Type, Value, ValueKind, fold,
};

/// How many instructions deep a walk looks.
pub(super) const MAX_DEPTH: u32 = 6;
/// A phi with more entries is not looked into.
pub(super) const MAX_PHI_ENTRIES: usize = 8;

/// The known bits of an integer or pointer of at most 64 bits; `None` for any other type.
pub fn known_bits(module: &ModuleView, func: &Function, value: Value) -> Option<KnownBits> {
    let walk = Walk { module, func };
    walk.width(func.ty(value)).map(|_| walk.known(value, MAX_DEPTH))
}

/// How many of an integer's top bits are sure to equal its sign bit, which is one of them.
pub fn sign_bits(module: &ModuleView, func: &Function, value: Value) -> u32 {
    Walk { module, func }.sign_bits(value, MAX_DEPTH)
}

/// What is known of each bit. Both masks are clear above the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub width: u32,
    pub zeros: u64,
    pub ones: u64,
}

/// The mask of the lowest `count` bits.
pub fn low_mask(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

impl KnownBits {
    fn new(width: u32, zeros: u64, ones: u64) -> Self {
        Self { width, zeros: zeros & low_mask(width), ones: ones & low_mask(width) }
    }

    fn unknown(width: u32) -> Self {
        Self::new(width, 0, 0)
    }

    fn exactly(width: u32, value: u64) -> Self {
        Self::new(width, !value, value)
    }

    /// The leading bits that all numbers from `least` to `most` share.
    fn between(width: u32, least: u64, most: u64) -> Self {
        let shared = !low_mask(64 - (least ^ most).leading_zeros());
        Self::new(width, !least & shared, least & shared)
    }

    /// The bits that may be set, which is also the greatest unsigned value.
    pub fn possible(self) -> u64 {
        !self.zeros & low_mask(self.width)
    }

    /// The value, if every bit is known.
    pub fn constant(self) -> Option<u64> {
        (self.possible() == self.ones).then_some(self.ones)
    }

    /// Whether the sign bit is known to be clear.
    pub fn is_non_negative(self) -> bool {
        self.zeros >> (self.width - 1) == 1
    }

    /// How many top bits are known to be clear.
    pub fn leading_zeros(self) -> u32 {
        (self.zeros << (64 - self.width)).leading_ones()
    }

    /// How many low bits are known to be clear.
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    fn is_unknown(self) -> bool {
        self.zeros | self.ones == 0
    }

    fn not(self) -> Self {
        Self { zeros: self.ones, ones: self.zeros, ..self }
    }

    /// What is known of a value that is one or the other.
    fn either(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones, ..self }
    }

    /// What is known of a value that is both. They disagree only about poison.
    fn both(self, other: Self) -> Self {
        let zeros = self.zeros | other.zeros;
        Self { zeros, ones: (self.ones | other.ones) & !zeros, ..self }
    }

    fn resize(self, width: u32, signed: bool) -> Self {
        let spread = |mask: u64| ((mask << (64 - self.width)) as i64 >> (64 - self.width)) as u64;
        match signed {
            true => Self::new(width, spread(self.zeros), spread(self.ones)),
            false => Self::new(width, !self.possible(), self.ones),
        }
    }

    /// A bit of a sum is known where both inputs are, and the least and greatest sums carry alike.
    fn add(self, other: Self, carry: u64) -> Self {
        let greatest = self.possible().wrapping_add(other.possible()).wrapping_add(carry);
        let least = self.ones.wrapping_add(other.ones).wrapping_add(carry);
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(greatest ^ least);
        Self::new(self.width, !least & known, least & known)
    }

    fn multiply(self, other: Self) -> Self {
        let low = Self::new(self.width, low_mask(self.trailing_zeros() + other.trailing_zeros()), 0);
        let most = self.possible().checked_mul(other.possible());
        most.map_or(low, |most| low.both(Self::between(self.width, 0, most)))
    }

    fn shift(self, op: BinOp, amount: u32) -> Self {
        let wide = self.resize(64, true);
        match op {
            BinOp::Shl => Self::new(self.width, !(self.possible() << amount), self.ones << amount),
            BinOp::LShr => Self::new(self.width, !(self.possible() >> amount), self.ones >> amount),
            _ => Self::new(self.width, (wide.zeros as i64 >> amount) as u64, (wide.ones as i64 >> amount) as u64),
        }
    }
}

/// Writes `0`, `1` or `?` for each bit, the highest first.
impl fmt::Display for KnownBits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |bit: u32| ['?', '0', '1'][(self.zeros >> bit & 1 | (self.ones >> bit & 1) << 1) as usize];
        formatter.write_str(&(0..self.width).rev().map(digit).collect::<String>())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Walk<'a> {
    pub module: &'a ModuleView,
    pub func: &'a Function,
}

impl Walk<'_> {
    pub fn width(self, ty: Type) -> Option<u32> {
        ty.int_bits().or_else(|| Some(self.module.layout.pointer_bits(ty.addr_space()?))).filter(|&bits| bits <= 64)
    }

    /// The attributes of a parameter, or of a call's result.
    pub fn attributes(self, value: Value) -> [AttrSet; 2] {
        let mut sets = [AttrSet::EMPTY; 2];
        match value.kind() {
            ValueKind::Arg(index) => sets[0] = self.module.attributes(self.func.id).param(index),
            ValueKind::Inst(call) if self.func.op(call).call_sig().is_some() => {
                sets.iter_mut().zip(self.module.call_attributes(self.func, call)).for_each(|(set, all)| *set = all.ret);
            }
            _ => {}
        }
        sets
    }

    /// Calls `visit` with the first and last number of each range that attributes or metadata promise.
    /// The last is the smaller if the range wraps.
    pub fn promised_ranges(self, value: Value, mut visit: impl FnMut(u64, u64)) {
        let ctx = &*self.module.ctx;
        let mut report = |start: Const, end: Const| {
            if let (Some(start), Some(end)) = (ctx.as_int(start), ctx.as_int(end))
                && start.bits() <= 64
            {
                visit(start.low_u64(), end.low_u64().wrapping_sub(1) & low_mask(end.bits()));
            }
        };
        for set in self.attributes(value) {
            if let Some(&AttrValue::Range(start, end)) = ctx.attr_value(set, AttrKind::Range) {
                report(start, end);
            }
        }
        let metadata = &self.module.metadata;
        if let Some(node) = value.as_inst().and_then(|inst| ctx.find_attachment(self.func.attachments(inst), "range"))
            && let &[Some(start), Some(end)] = metadata.items(node)
            && let (&MdData::Const(start), &MdData::Const(end)) = (&metadata[start], &metadata[end])
        {
            report(start, end);
        }
    }

    /// The value's type must have a [`Walk::width`].
    pub fn known(self, value: Value, depth: u32) -> KnownBits {
        let width = self.width(self.func.ty(value)).expect("the value has bits");
        let known = match value.kind() {
            ValueKind::Const(constant) => Some(self.of_constant(constant, width)),
            ValueKind::Inst(inst) if depth > 0 => self.of_inst(inst, width, depth - 1),
            ValueKind::Arg(_) => Some(self.promised(value, width)),
            _ => None,
        };
        known.unwrap_or(KnownBits::unknown(width))
    }

    fn of_constant(self, constant: Const, width: u32) -> KnownBits {
        match &self.module.ctx.constant(constant).kind {
            ConstKind::Int(number) => KnownBits::exactly(width, number.low_u64()),
            ConstKind::Zero => KnownBits::exactly(width, 0),
            _ => KnownBits::new(width, fold::known_alignment(self.module, constant).bytes() - 1, 0),
        }
    }

    fn promised(self, value: Value, width: u32) -> KnownBits {
        let mut known = KnownBits::unknown(width);
        if self.func.ty(value).is_ptr() {
            let aligns = self.attributes(value).map(|set| self.module.ctx.attr_int(set, AttrKind::Align));
            return KnownBits::new(width, aligns[0].max(aligns[1]).unwrap_or(1) - 1, 0);
        }
        self.promised_ranges(value, |first, last| {
            if first <= last {
                known = known.both(KnownBits::between(width, first, last));
            }
        });
        known
    }

    fn of_inst(self, inst: Inst, width: u32, depth: u32) -> Option<KnownBits> {
        let func = self.func;
        match (func.op(inst), func.operands(inst)) {
            (Op::Binary(op), &[left, right]) => self.of_binary(op, func.flags(inst), left, right, depth),
            (
                Op::Cast(op @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::PtrToInt | CastOp::IntToPtr)),
                &[source],
            ) => {
                let source_width = self.width(func.ty(source))?;
                let sign = if func.flags(inst).contains(Flags::NNEG) { 1 << (source_width - 1) } else { 0 };
                let source = self.known(source, depth).both(KnownBits::new(source_width, sign, 0));
                Some(source.resize(width, op == CastOp::SExt))
            }
            (Op::Select, &[_, if_true, if_false]) => self.of_any([if_false, if_true].into_iter(), depth),
            (Op::Phi, _) if func.incoming(inst).len() <= MAX_PHI_ENTRIES => self.of_phi(inst, width, depth.min(2)),
            (Op::Alloca { align, .. }, _) => Some(KnownBits::new(width, align.bytes() - 1, 0)),
            (Op::Gep(source), &[base, ref indices @ ..]) => {
                let base = Some(self.known(base, depth)).filter(|base| !base.is_unknown())?;
                let offset = self.module.layout.gep_offset(&func.ctx, source, indices)?;
                let step = |&(index, scale): &(Value, i64)| {
                    let low = self.width(func.ty(index)).map_or(0, |_| self.known(index, depth).trailing_zeros());
                    low + scale.trailing_zeros()
                };
                let low = offset.scaled.iter().map(step).fold(32, u32::min);
                let sum = base.add(KnownBits::exactly(width, offset.constant as u64), 0);
                Some(sum.either(KnownBits::new(width, low_mask(low), low_mask(low))))
            }
            (Op::Load(_), _) => Some(self.promised(inst.into(), width)),
            (Op::Call(..) | Op::Invoke(_), _) => {
                let promised = self.promised(inst.into(), width);
                Some(self.of_intrinsic(inst, width, depth).map_or(promised, |computed| computed.both(promised)))
            }
            _ => None,
        }
    }

    fn of_any(self, mut values: impl Iterator<Item = Value>, depth: u32) -> Option<KnownBits> {
        let first = self.known(values.next()?, depth);
        values.try_fold(first, |known, value| (!known.is_unknown()).then(|| known.either(self.known(value, depth))))
    }

    /// An entry that steps the phi itself keeps whichever bits the step cannot disturb.
    fn of_phi(self, phi: Inst, width: u32, depth: u32) -> Option<KnownBits> {
        let step = |value: Value| match self.func.def(value)? {
            (Op::Binary(op), &[left, right]) if left == phi.into() => {
                Some((op, self.func.flags(value.as_inst()?), right))
            }
            _ => None,
        };
        let entries = self.func.incoming(phi).map(|(value, _)| value).filter(|&value| value != phi.into());
        let start = self.of_any(entries.clone().filter(|&value| step(value).is_none()), depth)?;
        let (mut leading, mut trailing) = (start.leading_zeros(), start.trailing_zeros());
        let mut known = start;
        for (op, flags, amount) in entries.filter_map(step) {
            let amount = self.known(amount, depth.min(1));
            let stays_positive = flags.contains(Flags::NSW) && amount.is_non_negative();
            (leading, trailing) = match op {
                BinOp::Add => (leading.min(stays_positive.into()), trailing.min(amount.trailing_zeros())),
                BinOp::Sub => (0, trailing.min(amount.trailing_zeros())),
                BinOp::Or | BinOp::Xor => (leading.min(amount.leading_zeros()), trailing.min(amount.trailing_zeros())),
                BinOp::And => (leading, trailing),
                BinOp::Shl | BinOp::Mul => (0, trailing),
                BinOp::LShr | BinOp::AShr | BinOp::UDiv | BinOp::URem => (leading, 0),
                _ => (0, 0),
            };
            known = KnownBits::new(width, !low_mask(width - leading) | low_mask(trailing), 0);
        }
        Some(known)
    }

    fn of_binary(self, op: BinOp, flags: Flags, left: Value, right: Value, depth: u32) -> Option<KnownBits> {
        let right = self.known(right, depth);
        if right.is_unknown() && matches!(op, BinOp::Add | BinOp::Xor) {
            return None;
        }
        let left = self.known(left, depth);
        let width = left.width;
        let at_most = |most: u64| KnownBits::between(width, 0, most);
        let positive = left.is_non_negative() && right.is_non_negative();
        let keeps_sign = at_most(low_mask(width - u32::from(positive && flags.contains(Flags::NSW))));
        Some(match op {
            BinOp::And => KnownBits::new(width, left.zeros | right.zeros, left.ones & right.ones),
            BinOp::Or => KnownBits::new(width, left.zeros & right.zeros, left.ones | right.ones),
            BinOp::Xor => KnownBits::new(
                width,
                left.zeros & right.zeros | left.ones & right.ones,
                left.zeros & right.ones | left.ones & right.zeros,
            ),
            BinOp::Add => left.add(right, 0).both(keeps_sign),
            BinOp::Sub if flags.contains(Flags::NUW) => left.add(right.not(), 1).both(at_most(left.possible())),
            BinOp::Sub => left.add(right.not(), 1),
            BinOp::Mul => left.multiply(right).both(keeps_sign),
            BinOp::Shl | BinOp::LShr | BinOp::AShr => {
                let (least, most) = (right.ones, right.possible().min(u64::from(width) - 1));
                let first = left.shift(op, u32::try_from(least).ok().filter(|&least| least < width)?);
                let shifted = (least + 1..=most)
                    .take_while(|_| !left.is_unknown())
                    .fold(first, |known, amount| known.either(left.shift(op, amount as u32)));
                shifted.both(at_most(low_mask(width - u32::from(left.is_non_negative() && flags.contains(Flags::NSW)))))
            }
            BinOp::SDiv if !positive => return None,
            BinOp::UDiv | BinOp::SDiv => at_most(left.possible() / right.ones.max(1)),
            BinOp::SRem if !positive => at_most(left.is_non_negative().then(|| left.possible())?),
            BinOp::URem | BinOp::SRem => at_most(left.possible().min(right.possible().saturating_sub(1))),
            _ => return None,
        })
    }

    fn of_intrinsic(self, call: Inst, width: u32, depth: u32) -> Option<KnownBits> {
        use Intrinsic::*;
        let which = self.module.called_intrinsic(self.func, call)?;
        let arg = |index: usize| self.known(self.func.operand(call, index + 1), depth);
        let at_most = |most: u64| KnownBits::between(width, 0, most);
        Some(match which {
            CtPop | Ctlz | Cttz => at_most(width.into()),
            USubSat => at_most(arg(0).possible()),
            Abs if !self.func.ctx.is_zero(self.func.operand(call, 2)) => at_most(low_mask(width - 1)),
            BSwap => {
                let swap = |mask: u64| mask.swap_bytes() >> (64 - width);
                let source = arg(0);
                KnownBits::new(width, swap(source.zeros), swap(source.ones))
            }
            UMin | UMax | SMin | SMax => {
                let (left, right) = (arg(0), arg(1));
                let most = match which {
                    UMin => left.possible().min(right.possible()),
                    SMax if left.is_non_negative() || right.is_non_negative() => {
                        (left.possible() | right.possible()) & low_mask(width - 1)
                    }
                    _ => low_mask(width),
                };
                left.either(right).both(at_most(most))
            }
            _ => return None,
        })
    }

    fn sign_bits(self, value: Value, depth: u32) -> u32 {
        let Some(width) = self.func.ty(value).int_bits().filter(|&bits| bits <= 64) else { return 1 };
        let structural =
            value.as_inst().filter(|_| depth > 0).and_then(|inst| self.inst_sign_bits(inst, width, depth - 1));
        // Asking for known bits at every level would square the cost of the walk.
        if let Some(count) = structural.filter(|_| depth < MAX_DEPTH) {
            return count.clamp(1, width);
        }
        let known = self.known(value, depth);
        let mut count = known.leading_zeros().max(known.not().leading_zeros()).max(structural.unwrap_or(1));
        self.promised_ranges(value, |first, last| {
            let [first, last] = [first, last].map(|bound| (bound << (64 - width)) as i64);
            if first <= last {
                count = count.max(((first ^ first >> 63) | (last ^ last >> 63)).leading_zeros());
            }
        });
        count.clamp(1, width)
    }

    fn inst_sign_bits(self, inst: Inst, width: u32, depth: u32) -> Option<u32> {
        let func = self.func;
        let of = |value| self.sign_bits(value, depth);
        let least = |left, right| Some(of(right)).filter(|&count| count > 1).map(|count| count.min(of(left)));
        let amount = |value| Some(func.ctx.as_int(value)?.low_u64().min(64) as u32);
        let count = match (func.op(inst), func.operands(inst)) {
            (Op::Cast(CastOp::SExt | CastOp::Trunc), &[source]) => {
                (of(source) + width).checked_sub(func.ty(source).int_bits()?)
            }
            (Op::Binary(BinOp::AShr), &[left, right]) => Some(of(left) + amount(right).unwrap_or(0)),
            (Op::Binary(BinOp::Shl), &[left, right]) => amount(right).and_then(|amount| of(left).checked_sub(amount)),
            (Op::Binary(BinOp::And | BinOp::Or | BinOp::Xor), &[left, right]) | (Op::Select, &[_, left, right]) => {
                least(left, right)
            }
            (Op::Binary(BinOp::Add | BinOp::Sub), &[left, right]) => least(left, right).map(|count| count - 1),
            (Op::Binary(BinOp::Mul), &[left, right]) => (of(left) + of(right)).checked_sub(width + 1),
            (Op::Binary(BinOp::SRem), &[left, right]) => Some(of(left).max(of(right))),
            (Op::Phi, _) if func.incoming(inst).len() <= MAX_PHI_ENTRIES => {
                func.incoming(inst).map(|(value, _)| self.sign_bits(value, depth.min(1))).min()
            }
            _ => None,
        };
        count.filter(|&count| count > 1)
    }
}
