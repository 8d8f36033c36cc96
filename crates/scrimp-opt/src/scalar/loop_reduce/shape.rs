//! The ways to give a loop its counters, each as a rewrite that can be taken back.
//!
//! New counters carry no flags and follow the same recurrences, so every reader gets the value that it got before.
//! Where one counter decides the exit or stands in for another, it starts from frozen values: the old code may never
//! have looked at them.

use scrimp_ir::{Builder, CastOp, Function, Inst, IntPred, Op, Position, Type, Use, Value};

use super::estimate;
use super::families::{Family, Survey};
use crate::PassContext;
use crate::analysis::induction::{Count, ExitTest, Linear, Recurrence};
use crate::utils::dead;
use crate::utils::expander::Expander;

/// One choice of counters.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    lead: Lead,
    others: Others,
}

/// The counter that a shape is built around.
#[derive(Clone, Copy, Debug)]
enum Lead {
    /// That of a family. With `ends_loop`, the test compares it with its last value.
    Family { index: usize, ends_loop: bool },
    /// One that counts down to zero, and ends the loop there.
    Countdown,
}

/// What becomes of the other families.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Others {
    Stay,
    /// Each gets a counter.
    Advance,
    /// Each is computed from the lead, if it can be.
    Follow,
}

/// An applied shape. Instructions that it has made useless are still there.
pub struct Rewrite {
    /// The old instructions that it competes with, then the new ones.
    pub instructions: Vec<Inst>,
    old_count: usize,
    replaced: Vec<(Use, Value)>,
}

impl Rewrite {
    /// Puts the loop back as it was.
    pub fn undo(self, func: &mut Function) {
        self.replaced.iter().for_each(|&(operand, old)| func.set_operand(operand.inst, operand.index, old));
        self.instructions[self.old_count..].iter().rev().for_each(|&inst| func.erase(inst));
    }

    /// Erases what is useless now.
    pub fn keep(self, func: &mut Function, cx: &PassContext) {
        let needed = estimate::needed(func, &self.instructions);
        let useless: Vec<Inst> = self.instructions.into_iter().filter(|inst| !needed.contains(inst)).collect();
        let operands: Vec<Value> = useless.iter().flat_map(|&inst| func.operands(inst)).copied().collect();
        useless.into_iter().for_each(|inst| func.erase(inst));
        for operand in operands {
            dead::erase_if_dead(func, cx, operand);
        }
    }
}

impl Shape {
    /// Every shape that the loop can take.
    pub fn all(survey: &Survey) -> Vec<Shape> {
        let mut leads = Vec::from_iter(survey.test.as_ref().map(|_| Lead::Countdown));
        for (index, family) in survey.families.iter().enumerate() {
            leads.extend(survey.can_end_loop(family).then_some(Lead::Family { index, ends_loop: true }));
            leads.push(Lead::Family { index, ends_loop: false });
        }
        let choices = |lead| {
            let has_others = survey.families.len() > usize::from(matches!(lead, Lead::Family { .. }));
            let all = [Others::Stay, Others::Advance, Others::Follow].into_iter();
            all.take(if has_others { 3 } else { 1 }).map(move |others| Shape { lead, others })
        };
        leads.into_iter().flat_map(choices).collect()
    }

    /// Gives the loop this shape.
    pub fn apply(self, func: &mut Function, cx: &PassContext, survey: &Survey) -> Rewrite {
        let first_new = func.inst_capacity();
        let freezes = self.others == Others::Follow || matches!(self.lead, Lead::Family { ends_loop: true, .. });
        let setup = Expander::new(cx, func.terminator(survey.induction.preheader), freezes);
        let mut editor = Editor { func, cx, survey, setup, replaced: Vec::new() };
        let (lead, lead_index) = match self.lead {
            Lead::Countdown => (editor.count_down(), None),
            Lead::Family { index, ends_loop } => {
                let counter = editor.add_counter(survey.families[index].counter.clone());
                editor.serve(&survey.families[index], &counter, 1);
                if ends_loop {
                    editor.compare_with_end(&counter);
                }
                (counter, Some(index))
            }
        };
        for (_, family) in survey.families.iter().enumerate().filter(|&(index, _)| Some(index) != lead_index) {
            match (self.others, lead.ratio_to(&family.counter)) {
                (Others::Stay, _) => {}
                (Others::Follow, Some(ratio)) => editor.serve(family, &lead, ratio),
                _ => {
                    let own = editor.add_counter(family.counter.clone());
                    editor.serve(family, &own, 1);
                }
            }
        }
        let replaced = editor.replaced;
        let mut instructions = survey.instructions();
        let old_count = instructions.len();
        instructions.extend((first_new..func.inst_capacity()).map(<Inst as scrimp_ir::EntityRef>::new));
        Rewrite { instructions, old_count, replaced }
    }
}

/// A new counter: a phi, and its next value at the end of the latch.
struct Counter {
    recurrence: Recurrence,
    phi: Value,
    next: Value,
}

impl Counter {
    /// How many times faster `other` moves.
    fn ratio_to(&self, other: &Recurrence) -> Option<i64> {
        let own = &self.recurrence.step;
        if other.step.distance_from(own) == Some(0) {
            return Some(1);
        }
        let (own_step, other_step) =
            (own.as_number().filter(|_| own.bits == other.step.bits)?, other.step.as_number()?);
        (other_step.checked_rem(own_step)? == 0).then(|| other_step / own_step)
    }
}

struct Editor<'a> {
    func: &'a mut Function,
    cx: &'a PassContext<'a>,
    survey: &'a Survey<'a>,
    /// Computes in the preheader.
    setup: Expander<'a>,
    replaced: Vec<(Use, Value)>,
}

impl<'a> Editor<'a> {
    fn before(&self, inst: Inst) -> Expander<'a> {
        Expander::new(self.cx, inst, false)
    }

    fn replace(&mut self, operand: Use, value: Value) {
        self.replaced.push((operand, self.func.operand(operand.inst, operand.index)));
        self.func.set_operand(operand.inst, operand.index, value);
    }

    fn add_counter(&mut self, recurrence: Recurrence) -> Counter {
        let induction = self.survey.induction;
        let (first, step) =
            (self.setup.first_value(self.func, &recurrence), self.setup.sum(self.func, &recurrence.step));
        let ty = self.func.ty(first);
        let phi = Builder::new(self.func, Position::Start(induction.header)).phi(ty, &[(first, induction.preheader)]);
        // A comparison stays next to its branch.
        let end = self.func.terminator(induction.latch);
        let compare = self.func.prev_inst(end).filter(|&last| matches!(self.func.op(last), Op::ICmp(_)));
        let next = self.before(compare.unwrap_or(end)).add(self.func, phi.into(), step);
        self.func.add_incoming(phi, next, induction.latch);
        Counter { recurrence, phi: phi.into(), next }
    }

    /// Computes what the readers of a family need from a counter that moves `ratio` times slower.
    fn serve(&mut self, family: &Family, counter: &Counter, ratio: i64) {
        let induction = self.survey.induction;
        let latch_end = self.func.terminator(induction.latch);
        for &member in &family.members {
            let wanted = &induction.members[&member];
            let is_past_latch = |found: &Use| {
                !induction.contains(self.func.block_of(found.inst))
                    && self.survey.tree.dominates(induction.latch, self.func.use_block(*found))
                    && self.func.op(latch_end) == Op::CondBr
            };
            let (late, early): (Vec<Use>, Vec<Use>) = self.survey.readers(self.func, member).partition(is_past_latch);
            let place = if self.func.op(member) == Op::Phi {
                self.func.first_insertion_point(induction.header)
            } else {
                Some(Position::Before(member))
            };
            let Some(Position::Before(place)) = place else { continue };
            for (readers, place, is_late) in [(early, place, false), (late, latch_end, true)] {
                if !readers.is_empty() {
                    let known = counter.recurrence.shifted(is_late.into(), &counter.recurrence.step);
                    let value =
                        self.derive(wanted, &known, if is_late { counter.next } else { counter.phi }, ratio, place);
                    readers.into_iter().for_each(|reader| self.replace(reader, value));
                }
            }
        }
    }

    /// Computes `wanted` before `place` from `value`, which follows `known`.
    fn derive(&mut self, wanted: &Recurrence, known: &Recurrence, value: Value, ratio: i64, place: Inst) -> Value {
        let mut here = self.before(place);
        if ratio == 1 && wanted.base == known.base {
            let distance = self.setup.sum(self.func, &wanted.start.plus(-1, &known.start));
            return here.add(self.func, value, distance);
        }
        // The constant is added last, where a load or store can take it over, unless a constant address absorbs it.
        let mut origin = wanted.shifted(ratio.wrapping_neg(), &known.first(self.func));
        let ty = Type::int(origin.start.bits);
        let offset = if wanted.base.is_some_and(|base| !base.is_const()) {
            std::mem::take(&mut origin.start.constant)
        } else {
            0
        };
        let origin = self.setup.first_value(self.func, &origin);
        let scaled = here.scale(self.func, value, ratio, ty);
        let sum = here.add(self.func, origin, scaled);
        here.add(self.func, sum, self.func.ctx.int(ty, offset).into())
    }

    fn test(&self) -> &'a ExitTest {
        self.survey.test.as_ref().expect("the shape was offered because the loop has a test")
    }

    /// The number of full iterations, as a sum of `bits` bits in which it is known to fit.
    fn count(&mut self, bits: u32) -> Linear {
        let (count, extension) = match &self.test().count {
            Count::Exactly(count) => (count, CastOp::ZExt),
            Count::UnlessNegative(count) => (count, CastOp::SExt),
            Count::Finite => unreachable!("such a test is not replaced"),
        };
        match count.as_unsigned() {
            _ if count.bits == bits => count.clone(),
            Some(number) if extension == CastOp::ZExt => Linear::number(bits, number as i64),
            _ => {
                let narrow = self.setup.sum(self.func, count);
                let wide = self.setup.emit(self.func, Op::Cast(extension), Type::int(bits), &[narrow]);
                Linear::of(self.func, bits, wide)
            }
        }
    }

    /// Whether the test comes after the counters have advanced.
    fn tests_next(&self) -> bool {
        self.func.block_of(self.test().branch) == self.survey.induction.latch
    }

    fn count_down(&mut self) -> Counter {
        let register_bits = self.cx.layout.pointer_bits(0).min(64);
        let (bits, goes_on) = match &self.test().count {
            Count::Exactly(count) if count.as_unsigned().is_some_and(|count| count >> (register_bits - 1) == 0) => {
                (register_bits, IntPred::Ne)
            }
            Count::Exactly(count) => (count.bits.max(register_bits), IntPred::Ne),
            Count::UnlessNegative(count) => (count.bits.max(register_bits), IntPred::Sgt),
            Count::Finite => unreachable!("such a test is not replaced"),
        };
        let start = self.count(bits).plus(1, &Linear::number(bits, self.tests_next().into()));
        let counter = self.add_counter(Recurrence { base: None, start, step: Linear::number(bits, -1) });
        self.retest(&counter, goes_on, self.func.ctx.zero(Type::int(bits)).into());
        counter
    }

    fn compare_with_end(&mut self, counter: &Counter) {
        let step = &counter.recurrence.step;
        let steps = self.count(step.bits).plus(1, &Linear::number(step.bits, self.tests_next().into()));
        let end = self.setup.first_value(self.func, &counter.recurrence.shifted(step.constant, &steps));
        self.retest(counter, IntPred::Ne, end);
    }

    fn retest(&mut self, counter: &Counter, goes_on: IntPred, bound: Value) {
        let ExitTest { branch, exit, .. } = *self.test();
        let pred = if self.func.operand(branch, 1) == exit.into() { goes_on.inverse() } else { goes_on };
        let tested = if self.tests_next() { counter.next } else { counter.phi };
        let compare = Builder::before(self.func, branch).icmp(pred, tested, bound);
        self.replace(Use { inst: branch, index: 0 }, compare);
    }
}
