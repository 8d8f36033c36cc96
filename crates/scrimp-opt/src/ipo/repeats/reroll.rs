//! Turns a run of instructions that repeats back to back into a loop.
//!
//! ```text
//! call @put(i8 16, i8 63)
//! call @put(i8 17, i8 5)      =>    for (i = 0; i < n; i++) put(16 + i, table[i]);
//! call @put(i8 18, i8 200)
//! ```
//!
//! Each operand must be the same in all copies, a constant, or a result of the same or an earlier copy. The loop
//! runs the copies' instructions in their order, so even volatile accesses keep theirs, and its trip count is fixed.

use rustc_hash::FxHashMap;
use scrimp_ir::{Block, Const, Function, GlobalId, Inst, Module, ModuleView, Op, Value};

use super::canonical::canonicalize;
use super::roll::{self, Column};
use super::{is_shareable, may_restructure, may_vary, shape};
use crate::ipo::inline::estimate::inst_bytes;
use crate::{Effort, Environment};
use rayon::prelude::*;

const LONGEST_BODY: usize = 160;
const FEWEST_COPIES: usize = 3;
/// How many copies back a value may come from.
const LONGEST_DELAY: usize = 32;
/// The bytes of a loop's own counter and branch.
const LOOP_BYTES: i32 = 12;

/// Where an operand of the loop's body comes from.
#[derive(Clone, PartialEq)]
pub enum Source {
    /// The same value in all copies.
    Fixed,
    /// The result of the instruction at `slot`, `delay` copies ago.
    Result {
        slot: usize,
        delay: usize,
    },
    Constants(Column),
}

pub struct Plan {
    /// The instructions of all copies.
    pub insts: Vec<Inst>,
    pub period: usize,
    /// For each instruction of the body, the source of each operand.
    pub sources: Vec<Vec<Source>>,
    /// For each slot, what stands for its results from before the first copy, the latest first. They are read from
    /// an operand, since rolling another run may replace them.
    pub earlier: Vec<Vec<Option<(Inst, usize)>>>,
    /// The bytes of the copies, and what is left of them after the cost of the loop.
    bytes: i32,
    gain: i32,
}

impl Plan {
    pub fn copies(&self) -> usize {
        self.insts.len() / self.period
    }
}

pub fn run(module: &mut Module, env: &Environment) {
    let view = &module.view;
    let find = |func: &Function| {
        let mut copy = func.clone();
        canonicalize(&mut copy, view, true);
        let plans: Vec<Plan> = copy.blocks().flat_map(|block| plans_for(&copy, view, block)).collect();
        (!plans.is_empty()).then_some((copy, plans))
    };
    let has_long_block =
        |func: &&Function| func.blocks().any(|block| func.insts(block).nth(FEWEST_COPIES + 1).is_some());
    let found: Vec<_> = module
        .bodies
        .par_iter()
        .filter(|func| may_restructure(func, view))
        .filter(has_long_block)
        .filter_map(find)
        .collect();
    let oracle = env.oracle.filter(|_| env.effort > Effort::Quick);
    for (mut rolled, plans) in found {
        let mut tables: Vec<GlobalId> = Vec::new();
        // Later runs go first, so that what they take from earlier ones counts as used after those.
        for plan in plans.iter().rev() {
            tables.extend(roll::roll(&mut rolled, &mut module.view, plan));
        }
        let data: u64 = tables.iter().map(|&table| module.layout.size_of(&module.ctx, module[table].value_type)).sum();
        let shrinks = oracle.is_none_or(|oracle| {
            let [before, after] =
                [&module.bodies[rolled.id], &rolled].map(|func| i64::from(oracle.function_size(func, module)));
            // The back end would have shared some of the copies' code anyway.
            after + data as i64 + plans.iter().map(|plan| i64::from(plan.bytes) / 8).sum::<i64>() < before
        });
        if shrinks {
            env.count("loops rolled", plans.len());
            module.set_body(rolled);
        } else {
            tables.into_iter().for_each(|table| _ = module.remove_global(table));
        }
    }
}

/// Runs that do not overlap, in order.
fn plans_for(func: &Function, module: &ModuleView, block: Block) -> Vec<Plan> {
    let insts: Vec<Inst> = func.insts(block).collect();
    if insts.len() <= FEWEST_COPIES {
        return Vec::new();
    }
    let mut numbers = FxHashMap::default();
    let mut number = |(position, &inst): (usize, &Inst)| {
        let is_plain = func.op(inst) != Op::Phi && !func.op(inst).is_terminator() && is_shareable(func, module, inst);
        if is_plain {
            *numbers.entry(shape(func, inst, |index, _| may_vary(func, module, inst, index))).or_insert(position)
        } else {
            position
        }
    };
    let text: Vec<usize> = insts.iter().enumerate().map(&mut number).collect();
    let mut finder = Finder {
        func,
        module,
        insts: &insts,
        positions: FxHashMap::default(),
        work_left: 400 * insts.len() as i64,
        plans: Vec::new(),
    };
    for period in 1..=LONGEST_BODY.min(insts.len() / FEWEST_COPIES) {
        let mut start = 0;
        while start + FEWEST_COPIES * period <= text.len() {
            let matching =
                text[start..].iter().zip(&text[start + period..]).take_while(|(left, right)| left == right).count();
            if matching >= (FEWEST_COPIES - 1) * period {
                finder.search(start..start + matching + period, period);
            }
            start += matching + 1;
        }
    }
    let mut plans = finder.plans;
    plans.sort_by_key(|(start, plan)| (-plan.gain, *start));
    let mut is_taken = vec![false; insts.len()];
    plans.retain(|(start, plan)| {
        let taken = &mut is_taken[*start..][..plan.insts.len()];
        !taken.contains(&true) && {
            taken.fill(true);
            true
        }
    });
    plans.sort_by_key(|entry| entry.0);
    plans.into_iter().map(|entry| entry.1).collect()
}

struct Finder<'a> {
    func: &'a Function,
    module: &'a ModuleView,
    insts: &'a [Inst],
    positions: FxHashMap<Value, usize>,
    work_left: i64,
    plans: Vec<(usize, Plan)>,
}

impl Finder<'_> {
    /// Looks for loops within a range whose instructions have the same shape `period` apart.
    fn search(&mut self, range: std::ops::Range<usize>, period: usize) {
        if self.positions.is_empty() {
            self.positions = self.insts.iter().map(|&inst| inst.into()).zip(0..).collect();
        }
        // A copy should start where no computation is under way.
        let is_boundary = |&start: &usize| {
            start == 0
                || !self
                    .func
                    .single_use(self.insts[start - 1])
                    .is_some_and(|found| self.positions.contains_key(&found.inst.into()))
        };
        let phases: Vec<usize> = (range.start..range.start + period).filter(is_boundary).take(4).collect();
        for phase in if phases.is_empty() { vec![range.start] } else { phases } {
            let mut pending = vec![(phase, (range.end - phase) / period)];
            while let Some((start, copies)) = pending.pop() {
                if copies < FEWEST_COPIES || self.work_left < 0 {
                    continue;
                }
                self.work_left -= (copies * period) as i64;
                match self.plan(start, period, copies) {
                    Ok(plan) if plan.gain > plan.bytes / 4 => self.plans.push((start, plan)),
                    Ok(_) => {}
                    Err(copy) if copy + 1 == copies => pending.push((start, copy)),
                    Err(copy) => pending.extend([(start, copy + 1), (start + (copy + 1) * period, copies - copy - 1)]),
                }
            }
        }
    }

    /// The last copy is the model. An error names the latest copy that does not follow it.
    fn plan(&self, start: usize, period: usize, copies: usize) -> Result<Plan, usize> {
        let (func, insts) = (self.func, &self.insts[start..][..copies * period]);
        let place = |value: Value| {
            self.positions
                .get(&value)
                .and_then(|position| position.checked_sub(start))
                .filter(|&position| position < insts.len())
        };
        let (mut sources, mut earlier) = (vec![Vec::new(); period], vec![Vec::new(); period]);
        let mut latest_misfit = None;
        for (slot, index) in
            (0..period).flat_map(|slot| (0..func.operands(insts[slot]).len()).map(move |index| (slot, index)))
        {
            let operand = |copy: usize| func.operand(insts[copy * period + slot], index);
            let model = operand(copies - 1);
            let (source, misfit) = match place(model) {
                Some(position) => {
                    let (from, delay) = (position % period, copies - 1 - position / period);
                    let known = &mut earlier[from];
                    known.resize(known.len().max(delay), None);
                    let mut fits = |copy: usize| match copy.checked_sub(delay) {
                        Some(origin) => operand(copy) == insts[origin * period + from].into(),
                        None => {
                            let first = *known[delay - copy - 1].get_or_insert((insts[copy * period + slot], index));
                            place(operand(copy)).is_none() && func.operand(first.0, first.1) == operand(copy)
                        }
                    };
                    // A value from so far back is more likely computed once than in every copy.
                    let is_once = delay > LONGEST_DELAY || operand(copies - 2) == model;
                    (
                        Source::Result { slot: from, delay },
                        if is_once { Some(position / period) } else { (0..copies).rev().find(|&copy| !fits(copy)) },
                    )
                }
                None if (0..copies).all(|copy| operand(copy) == model) => (Source::Fixed, None),
                None => match (0..copies).map(|copy| operand(copy).as_const()).collect::<Option<Vec<Const>>>() {
                    Some(constants) => (Source::Constants(Column::new(self.module, constants)), None),
                    None => (
                        Source::Fixed,
                        (0..copies).rev().find(|&copy| {
                            if model.is_const() { !operand(copy).is_const() } else { operand(copy) != model }
                        }),
                    ),
                },
            };
            latest_misfit = latest_misfit
                .max(misfit.map(|copy| if copy + 2 == copies && operand(copy - 1) != model { copy + 1 } else { copy }));
            sources[slot].push(source);
        }
        if let Some(copy) = latest_misfit {
            return Err(copy);
        }
        let mut plan = Plan { insts: insts.to_vec(), period, sources, earlier, bytes: 0, gain: 0 };
        let delays = roll::delays(func, &plan);
        if delays
            .iter()
            .zip(insts)
            .any(|(kept, &inst)| kept.delay > LONGEST_DELAY || (kept.delay > 0 && !func.ty(inst).is_scalar()))
        {
            return Ok(plan);
        }
        let bytes = |insts: &[Inst]| insts.iter().map(|&inst| inst_bytes(func, self.module, inst)).sum::<i32>();
        let words = |slot: usize| self.module.layout.size_of(&func.ctx, func.ty(insts[slot])).div_ceil(4) as i32;
        let carried: i32 = delays.iter().enumerate().map(|(slot, kept)| 3 * kept.delay as i32 * words(slot)).sum();
        let columns: i32 = roll::columns(&plan).iter().map(|column| column.bytes(self.module)).sum();
        plan.bytes = bytes(insts);
        plan.gain = plan.bytes - bytes(&insts[..period]) - LOOP_BYTES - carried - columns;
        Ok(plan)
    }
}
