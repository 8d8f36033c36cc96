//! How often a loop passes the tests that can end it.

use scrimp_ir::{ApInt, BinOp, Block, DomTree, Function, Inst, IntPred, Op, Type, Value};

use super::{Induction, Linear, Recurrence};
use crate::analysis::facts::Facts;
use crate::analysis::range::Range;

/// A branch that every iteration reaches, and that leaves the loop by comparing a recurrence with a fixed bound.
pub struct ExitTest {
    pub branch: Inst,
    pub compare: Inst,
    /// The block outside the loop.
    pub exit: Block,
    pub count: Count,
}

/// How often an [`ExitTest`] lets the loop go on, unless something else ends it first.
pub enum Count {
    /// This unsigned number of times.
    Exactly(Linear),
    /// This signed number of times, or never if it is negative.
    UnlessNegative(Linear),
    /// Some number of times, but not forever.
    Finite,
}

impl Induction<'_> {
    /// The tests that are sure to end the loop. `tree` must be right for the loop and for the blocks above it.
    pub fn exit_tests(&self, func: &Function, tree: &DomTree) -> Vec<ExitTest> {
        let facts = Facts::reaching(func, Some(tree), self.preheader, self.header);
        let unavoidable = self.loops.exit_edges(func, self.id).filter(|&(block, _)| tree.dominates(block, self.latch));
        unavoidable.filter_map(|(block, exit)| self.exit_test(func, &facts, block, exit)).collect()
    }

    /// The value that a member has when the loop's only exit is taken after `count` full iterations.
    pub fn last_value(&self, member: Inst, count: &Linear) -> Option<Recurrence> {
        let recurrence = self.members.get(&member)?;
        let bits = recurrence.step.bits;
        let count = if bits == count.bits { count.clone() } else { Linear::number(bits, count.as_unsigned()? as i64) };
        Some(Recurrence { step: Linear::number(bits, 0), ..recurrence.shifted(1, &recurrence.step.product(&count)?) })
    }

    fn exit_test(&self, func: &Function, facts: &Facts, block: Block, exit: Block) -> Option<ExitTest> {
        let branch = func.terminator(block);
        let (Op::CondBr, &[condition, if_true, _]) = (func.op(branch), func.operands(branch)) else { return None };
        let (Op::ICmp(pred), &[left, right]) = func.def(condition)? else { return None };
        let goes_on = if if_true == exit.into() { pred.inverse() } else { pred };
        let (goes_on, varying, bound) = if self.loops.is_invariant(func, self.id, right) {
            (goes_on, left, right)
        } else {
            (goes_on.swapped(), right, left)
        };
        let limit = self.recurrence(func, bound).filter(|_| self.loops.is_invariant(func, self.id, bound))?;
        let count = self.count(func, facts, &self.recurrence(func, varying)?, goes_on, bound, &limit.first(func))?;
        Some(ExitTest { branch, compare: condition.as_inst()?, exit, count })
    }

    /// How many of the first values of `tested` satisfy `tested goes_on bound`.
    fn count(
        &self,
        func: &Function,
        facts: &Facts,
        tested: &Recurrence,
        goes_on: IntPred,
        bound: Value,
        limit: &Linear,
    ) -> Option<Count> {
        let (first, step) = (tested.first(func), tested.step.as_number().filter(|&step| step != 0)?);
        let distance = distance(func, &first, bound, limit).times(step.signum());
        let (bits, stride) = (first.bits, step.unsigned_abs());
        let exactly = |count: u64| Some(Count::Exactly(Linear::number(bits, count as i64)));
        if goes_on == IntPred::Ne {
            return match distance.as_unsigned() {
                Some(distance) if distance % stride == 0 => exactly(distance / stride),
                _ if stride == 1 => Some(Count::Exactly(distance)),
                _ => (stride % 2 == 1).then_some(Count::Finite),
            };
        }
        let signed = goes_on.is_signed();
        let (strict, inclusive) = match (step > 0, signed) {
            (true, true) => (IntPred::Slt, IntPred::Sle),
            (true, false) => (IntPred::Ult, IntPred::Ule),
            (false, true) => (IntPred::Sgt, IntPred::Sge),
            (false, false) => (IntPred::Ugt, IntPred::Uge),
        };
        let extra = [strict, inclusive].iter().position(|&pred| pred == goes_on)? as i64;
        let (lowest, highest) = Range::full(bits).bounds(signed);
        let whole = |number: &Linear| {
            if signed { number.as_number().map(i128::from) } else { number.as_unsigned().map(i128::from) }
        };
        if let (Some(first), Some(limit)) = (whole(&first), whole(limit)) {
            let ahead = (limit - first) * i128::from(step.signum()) + i128::from(extra);
            let count = ahead.max(0).unsigned_abs().div_ceil(stride.into());
            return exactly(count as u64)
                .filter(|_| (lowest..=highest).contains(&(first + count as i128 * i128::from(step))));
        }
        // An inclusive bound at the very end of the numbers is never passed.
        let end = if step > 0 { highest } else { lowest };
        if stride != 1 || (extra == 1 && facts.range(func, self.module, bound)?.contains(end as u64)) {
            return None;
        }
        let holds = |pred, value| {
            func.ty(value) == func.ty(bound) && facts.decide(func, self.module, pred, value, bound) == Some(true)
        };
        let starts_before = match first.terms[..] {
            [] => holds(inclusive, func.ctx.apint(ApInt::signed(bits, first.constant)).into()),
            [(value, 1)] if first.constant == 0 => holds(inclusive, value),
            [(value, 1)] => first.constant == step && holds(strict, value),
            _ => false,
        };
        Some(match goes_on {
            _ if starts_before => Count::Exactly(distance.plus(1, &Linear::number(bits, extra))),
            IntPred::Slt if first.as_number() == Some(0) => Count::UnlessNegative(distance),
            _ => Count::Finite,
        })
    }
}

/// `limit - first`, looking into a bound that was computed from the start.
fn distance(func: &Function, first: &Linear, bound: Value, limit: &Linear) -> Linear {
    let plain = limit.plus(-1, first);
    match func.def(bound) {
        Some((Op::Binary(BinOp::Add) | Op::Gep(Type::I8), &[from, length]))
            if func.ty(length) == Type::int(first.bits) =>
        {
            let sum = Linear::of(func, first.bits, from).plus(1, &Linear::of(func, first.bits, length));
            std::cmp::min_by_key(plain, sum.plus(-1, first), |distance| distance.terms.len())
        }
        _ => plain,
    }
}
