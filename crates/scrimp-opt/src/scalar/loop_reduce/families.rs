//! What a loop needs from its counters: the values that other instructions read, and the test that ends it.

use scrimp_ir::{DomTree, Function, Inst, Op, Use};

use crate::PassContext;
use crate::analysis::induction::{Count, ExitTest, Induction, Linear, Recurrence};

/// Loops with more families are left as they are.
const MAX_FAMILIES: usize = 8;
/// The farthest that a member may lie from its family's counter: what an immediate can hold.
const MAX_DISTANCE: u64 = 2047;

/// The members of a loop whose values differ only by small constants, so that one counter can serve them all.
pub struct Family {
    /// The best counter for them.
    pub counter: Recurrence,
    pub members: Vec<Inst>,
    /// Whether every iteration accesses memory through a member.
    is_accessed: bool,
}

/// The demands on the counters of a loop.
pub struct Survey<'a> {
    pub induction: &'a Induction<'a>,
    pub tree: &'a DomTree,
    /// The test that may be replaced.
    pub test: Option<ExitTest>,
    pub families: Vec<Family>,
    /// Whether nothing but the test can end the loop or hold it up.
    pub runs_its_course: bool,
    pub has_calls: bool,
}

impl<'a> Survey<'a> {
    /// Surveys a loop, unless it has no counter or too many.
    pub fn new(func: &Function, cx: &PassContext, tree: &'a DomTree, induction: &'a Induction) -> Option<Self> {
        let (loops, id) = (induction.loops, induction.id);
        let is_replaceable = |test: &ExitTest| {
            !matches!(test.count, Count::Finite)
                && func.has_one_use(test.compare)
                && induction.contains(func.block_of(test.compare))
        };
        let test = induction.exit_tests(func, tree).into_iter().rfind(is_replaceable);
        let mut calls = loops
            .blocks(id)
            .iter()
            .flat_map(|&block| func.insts(block))
            .filter(|&inst| func.op(inst).call_sig().is_some());
        let has_calls = calls.clone().any(|call| cx.called_intrinsic(func, call).is_none());
        let runs_its_course = loops.exit_edges(func, id).count() == 1
            && loops.blocks(id).iter().all(|&block| {
                func.succs(block).all(|succ| {
                    succ == induction.header
                        || !induction.contains(succ)
                        || tree.rpo_number(succ) > tree.rpo_number(block)
                })
            })
            && calls.all(|call| matches!(func.op(call), Op::Call(..)) && cx.always_continues(func, call));
        let mut survey = Survey { induction, tree, test, families: Vec::new(), runs_its_course, has_calls };
        for (&member, recurrence) in &induction.members {
            if recurrence.step.as_number() != Some(0) && survey.readers(func, member).next().is_some() {
                survey.enrol(func, member, recurrence)?;
            }
        }
        for index in 0..survey.families.len() {
            survey.families[index].counter = survey.best_counter(func, &survey.families[index]);
        }
        (survey.test.is_some() || !survey.families.is_empty()).then_some(survey)
    }

    /// The uses of a member other than by members and by the test.
    pub fn readers(&self, func: &Function, member: Inst) -> impl Iterator<Item = Use> {
        func.uses(member).filter(|found| {
            !self.induction.members.contains_key(&found.inst)
                && self.test.as_ref().is_none_or(|test| test.compare != found.inst)
        })
    }

    /// The instructions that a new shape may make useless.
    pub fn instructions(&self) -> Vec<Inst> {
        self.induction.members.keys().copied().chain(self.test.as_ref().map(|test| test.compare)).collect()
    }

    /// Whether the counter of a family has a value at the last test that it had at no earlier one.
    pub fn can_end_loop(&self, family: &Family) -> bool {
        let (Some(ExitTest { count: Count::Exactly(count), .. }), Some(step)) =
            (&self.test, family.counter.step.as_number())
        else {
            return false;
        };
        let bits = family.counter.step.bits;
        let count_bits = count.as_unsigned().map_or(count.bits, |count| u64::BITS - count.leading_zeros());
        // To come back to an address, the accesses would have to go all round memory and so leave their object.
        let is_confined = family.is_accessed && self.runs_its_course && count_bits <= bits;
        count_bits + step.trailing_zeros() <= bits || is_confined
    }

    fn enrol(&mut self, func: &Function, member: Inst, recurrence: &Recurrence) -> Option<()> {
        let is_accessed = self.readers(func, member).any(|found| {
            let block = func.block_of(found.inst);
            is_address(func, found)
                && func.op(found.inst).access().is_some_and(|access| access.is_plain())
                && self.induction.contains(block)
                && self.tree.dominates(block, self.induction.latch)
        });
        let is_near = |family: &&mut Family| {
            recurrence
                .distance_from(&family.counter)
                .is_some_and(|distance| distance.unsigned_abs() <= MAX_DISTANCE / 2)
        };
        match self.families.iter_mut().find(is_near) {
            Some(family) => {
                family.members.push(member);
                family.is_accessed |= is_accessed;
            }
            None => self.families.push(Family { counter: recurrence.clone(), members: vec![member], is_accessed }),
        }
        (self.families.len() <= MAX_FAMILIES).then_some(())
    }

    /// A member that is needed in a register, or else the lowest address, since short offsets are positive.
    fn best_counter(&self, func: &Function, family: &Family) -> Recurrence {
        let recurrences = family.members.iter().map(|member| (*member, &self.induction.members[member]));
        let needs_register = |member| {
            self.readers(func, member)
                .any(|found| !is_address(func, found) && self.induction.contains(func.block_of(found.inst)))
        };
        if let Some((_, recurrence)) = recurrences.clone().find(|&(member, _)| needs_register(member)) {
            return recurrence.clone();
        }
        let lowest = recurrences
            .map(|(_, recurrence)| recurrence)
            .min_by_key(|recurrence| recurrence.start.constant)
            .unwrap_or(&family.counter);
        let offset = lowest.start.constant;
        let is_absorbed = lowest.base.is_some_and(|base| !base.is_const()) && (-16..64).contains(&offset);
        lowest.shifted(-i64::from(is_absorbed), &Linear::number(lowest.start.bits, offset))
    }
}

/// Whether an operand is the address of a load or store, which can add a constant to it for free.
pub fn is_address(func: &Function, operand: Use) -> bool {
    matches!((func.op(operand.inst), operand.index), (Op::Load(_), 0) | (Op::Store(_), 1))
}
