//! Induction variables: the values of a loop that change by the same amount in every iteration.
//!
//! All arithmetic wraps, as that of the instructions does, so a [`Recurrence`] is exact whatever their flags say.

mod exit;
mod linear;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{BinOp, Block, Flags, Function, Inst, ModuleView, Op, Type, Value, fold};

pub use exit::{Count, ExitTest};
pub use linear::Linear;

use super::loops::{Loop, Loops};

/// Deeper loops are not analysed, since each level visits the blocks within it again.
const MAX_NESTING: u32 = 16;
/// The most instructions between a counter and its next value, and the most values in a sum.
const MAX_STEPS: usize = 4;

/// The value `base + start + step * k` in iteration `k`, counted from zero.
#[derive(Clone, Debug)]
pub struct Recurrence {
    /// The pointer that this one is derived from; `None` for an integer.
    pub base: Option<Value>,
    pub start: Linear,
    pub step: Linear,
}

impl Recurrence {
    /// The same values, `amount` higher.
    pub fn shifted(&self, factor: i64, amount: &Linear) -> Recurrence {
        Recurrence { start: self.start.plus(factor, amount), ..self.clone() }
    }

    /// The number by which this always exceeds `other`.
    pub fn distance_from(&self, other: &Recurrence) -> Option<i64> {
        let is_parallel = self.base == other.base && self.step.distance_from(&other.step) == Some(0);
        self.start.distance_from(&other.start).filter(|_| is_parallel)
    }

    /// The first value, with a pointer read as its address.
    pub fn first(&self, func: &Function) -> Linear {
        self.base.map_or(self.start.clone(), |base| self.start.plus(1, &Linear::of(func, self.start.bits, base)))
    }
}

/// The induction variables of a loop that has a preheader and one back edge.
pub struct Induction<'a> {
    module: &'a ModuleView,
    pub loops: &'a Loops,
    pub id: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// The instructions of the loop that follow a recurrence, operands first. A step may be zero.
    pub members: IndexMap<Inst, Recurrence, FxBuildHasher>,
}

impl<'a> Induction<'a> {
    /// Analyses a loop, if it has the right form.
    pub fn new(func: &Function, module: &'a ModuleView, loops: &'a Loops, id: Loop) -> Option<Self> {
        let (preheader, latch) = (loops.preheader(func, id)?, loops.single_latch(func, id)?);
        let header = Some(loops.header(id)).filter(|_| loops.depth(id) <= MAX_NESTING)?;
        let mut found = Induction { module, loops, id, preheader, header, latch, members: IndexMap::default() };
        for inst in loops.blocks(id).iter().flat_map(|&block| func.insts(block)) {
            let recurrence = match func.op(inst) {
                Op::Phi if func.block_of(inst) == header => found.counter(func, inst),
                _ => found.combine(func, inst, &|operand| found.recurrence(func, operand)),
            };
            let is_short = |found: &Recurrence| found.start.terms.len() + found.step.terms.len() <= MAX_STEPS;
            found.members.extend(recurrence.filter(is_short).map(|recurrence| (inst, recurrence)));
        }
        Some(found)
    }

    /// Whether a block belongs to the loop.
    pub fn contains(&self, block: Block) -> bool {
        self.loops.contains(self.id, block)
    }

    /// The recurrence of a member, or of a value from outside the loop.
    pub fn recurrence(&self, func: &Function, value: Value) -> Option<Recurrence> {
        match value.as_inst().and_then(|inst| self.members.get(&inst)) {
            Some(member) => Some(member.clone()),
            None => self.loops.is_invariant(func, self.id, value).then(|| self.fixed(func, value))?,
        }
    }

    /// The width of the arithmetic on a type.
    fn width(&self, ty: Type) -> Option<u32> {
        let layout = &self.module.layout;
        let of_pointer = || layout.index_type(ty).int_bits().filter(|&bits| bits == layout.pointer_bits(0));
        if ty == Type::PTR { of_pointer() } else { ty.int_bits() }.filter(|bits| (2..=64).contains(bits))
    }

    /// A value as one that never changes.
    fn fixed(&self, func: &Function, value: Value) -> Option<Recurrence> {
        let bits = self.width(func.ty(value))?;
        let (base, start) = match value.as_const() {
            _ if func.ty(value).is_int() => (None, Linear::of(func, bits, value)),
            Some(address) => {
                let (base, offset) = fold::split_address(self.module, address);
                (Some(base.into()), Linear::number(bits, offset))
            }
            None => (Some(value), Linear::number(bits, 0)),
        };
        Some(Recurrence { base, start, step: Linear::number(bits, 0) })
    }

    fn counter(&self, func: &Function, phi: Inst) -> Option<Recurrence> {
        let first = self.fixed(func, func.incoming_from(phi, self.preheader)?)?;
        let next = self.in_terms_of(func, phi, func.incoming_from(phi, self.latch)?, 0)?;
        let step = next.first(func).plus(-1, &Linear::of(func, first.start.bits, phi.into()));
        let is_steady = step.terms.iter().all(|&(value, _)| value != phi.into());
        is_steady.then_some(Recurrence { step, ..first })
    }

    /// `value` as a sum of `phi` and of values from outside the loop.
    fn in_terms_of(&self, func: &Function, phi: Inst, value: Value, depth: usize) -> Option<Recurrence> {
        if value == phi.into() || self.loops.is_invariant(func, self.id, value) {
            return self.fixed(func, value);
        }
        let inst = value.as_inst().filter(|_| depth < MAX_STEPS)?;
        self.combine(func, inst, &|operand| self.in_terms_of(func, phi, operand, depth + 1))
    }

    /// The recurrence of an instruction, from those of its operands.
    fn combine(&self, func: &Function, inst: Inst, of: &dyn Fn(Value) -> Option<Recurrence>) -> Option<Recurrence> {
        let sum = |left: Recurrence, factor, right: Recurrence| Recurrence {
            base: left.base,
            start: left.start.plus(factor, &right.start),
            step: left.step.plus(factor, &right.step),
        };
        let scaled = |varying: Recurrence, factor: &Linear| {
            Some(Recurrence { base: None, start: varying.start.product(factor)?, step: varying.step.product(factor)? })
        };
        match (func.op(inst), func.operands(inst)) {
            (Op::Binary(BinOp::Add), &[left, right]) => Some(sum(of(left)?, 1, of(right)?)),
            (Op::Binary(BinOp::Or), &[left, right]) if func.flags(inst).contains(Flags::DISJOINT) => {
                Some(sum(of(left)?, 1, of(right)?))
            }
            (Op::Binary(BinOp::Sub), &[left, right]) => Some(sum(of(left)?, -1, of(right)?)),
            (Op::Binary(BinOp::Shl), &[value, amount]) => {
                let value = of(value)?;
                let amount = func.ctx.as_int(amount)?.to_u64().filter(|&amount| amount < value.start.bits.into())?;
                let factor = Linear::number(value.start.bits, 1 << amount);
                scaled(value, &factor)
            }
            (Op::Binary(BinOp::Mul), &[left, right]) => match (of(left)?, of(right)?) {
                (varying, factor) | (factor, varying) if factor.step.as_number() == Some(0) => {
                    scaled(varying, &factor.start)
                }
                _ => None,
            },
            (Op::Gep(source), &[base, ref indices @ ..]) if func.ty(inst) == Type::PTR => {
                let base = of(base)?;
                let (bits, offset) = (base.start.bits, self.module.layout.gep_offset(&func.ctx, source, indices)?);
                offset.scaled.iter().try_fold(
                    base.shifted(1, &Linear::number(bits, offset.constant)),
                    |address, &(index, scale)| {
                        Some(sum(address, scale, of(index).filter(|index| index.start.bits == bits)?))
                    },
                )
            }
            _ => None,
        }
    }
}
