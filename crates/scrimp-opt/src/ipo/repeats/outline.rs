//! Replaces repeated code by calls to one new function, whatever the values in each copy are called.
//!
//! A copy is a run of instructions in canonical order. It may hold branches and whole loops, if it has one way in
//! and one way out. Values from outside, and constants that differ, become parameters; values that are used
//! afterwards become results. The back end shares exact repeats more cheaply, so only clear gains are taken here.

use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::{Block, Function, Inst, Module, ModuleView, Op, SecondaryMap, Value};

use super::canonical::{canonicalize, may_call};
use super::extract::{self, Outline};
use super::{is_shareable, may_restructure, may_vary, shape};
use crate::Environment;
use crate::ipo::inline::estimate::{constant_bytes, inst_bytes};
use crate::utils::repeats::{UNIQUE, for_each_repeat};

const LONGEST_RUN: usize = 80;
const SHORTEST_BYTES: i32 = 14;
/// A call with the registers that it costs the caller, and a frame.
const CALL_BYTES: i32 = 4;
const FRAME_BYTES: i32 = 10;
/// What an estimate must promise before it is believed.
const MARGIN_BYTES: i32 = 10;
/// The most words that go in, and that come out.
const MOST_WORDS: i32 = 10;
/// The instructions that may be compared, for each one in the module.
const WORK_PER_INSTRUCTION: i64 = 150;

/// An instruction of the text.
#[derive(Clone, Copy)]
struct Entry {
    func: u32,
    inst: Inst,
    /// The first and the last position that uses it or, if it starts a block, leads to it.
    users: (u32, u32),
    entered_from: (u32, u32),
    /// Its size, and the bytes of the text before it.
    bytes: i32,
    before: i64,
}

struct Text<'a> {
    module: &'a ModuleView,
    funcs: &'a [Function],
    entries: Vec<Entry>,
    /// For each function, the position of each instruction.
    positions: Vec<SecondaryMap<Inst, u32>>,
    taken: Vec<bool>,
}

struct Plan {
    gain: i32,
    starts: Vec<u32>,
    /// One operand for each parameter, and the others that take the same: an offset in the run, and an index.
    params: Vec<Vec<(usize, usize)>>,
    /// The offsets of the instructions whose values are used afterwards.
    results: Vec<usize>,
}

pub fn run(module: &mut Module, env: &Environment) {
    let view = &module.view;
    let takes_part = |func: &&Function| {
        may_restructure(func, view) && view.ctx.attr_string(view.attributes(func.id).function, "interrupt").is_none()
    };
    let canonical = |func: &Function| {
        let mut copy = func.clone();
        canonicalize(&mut copy, view, false);
        copy
    };
    let mut funcs: Vec<Function> = module.bodies.par_iter().filter(takes_part).map(canonical).collect();
    let outlines = choose(view, &funcs);
    for outline in &outlines {
        env.count("copies outlined", outline.copies.len());
        let body = extract::extract(&mut module.view, &mut funcs, outline);
        module.set_body(body);
    }
    env.count("functions made", outlines.len());
    // The canonical order shortens lives, and so is worth keeping where nothing was outlined too.
    funcs.into_iter().for_each(|func| module.set_body(func));
}

fn choose(module: &ModuleView, funcs: &[Function]) -> Vec<Outline> {
    let (symbols, mut text) = Text::new(module, funcs);
    let (mut queue, mut all_starts, mut work_left) =
        (BinaryHeap::new(), Vec::new(), WORK_PER_INSTRUCTION * symbols.len() as i64 + 1_000_000);
    for_each_repeat(&symbols, LONGEST_RUN, |length, starts, continues| {
        // A shorter run is worth a look where a computation ends, since it may have far fewer operands.
        let (first, last) = (starts[0] as usize, starts[0] as usize + length - 1);
        let is_under_way = text.entries[last].users == (last as u32 + 1, last as u32 + 1);
        if (continues && is_under_way) || text.bytes(first, length) < SHORTEST_BYTES || work_left < 0 {
            return;
        }
        work_left -= (length * starts.len()) as i64;
        if let Some(plan) = text.plan(length, starts) {
            queue.push((plan.gain, length, all_starts.len(), starts.len()));
            all_starts.extend_from_slice(starts);
        }
    });
    let mut outlines = Vec::new();
    while let Some((expected, length, first, count)) = queue.pop() {
        let Some(plan) = text.plan(length, &all_starts[first..][..count]) else { continue };
        let found = plan.gain;
        if found >= expected || queue.peek().is_none_or(|next| found >= next.0) {
            plan.starts.iter().for_each(|&start| text.taken[start as usize..][..length].fill(true));
            let copy = |&start: &u32| {
                (
                    text.entries[start as usize].func as usize,
                    text.entries[start as usize..][..length].iter().map(|entry| entry.inst).collect(),
                )
            };
            outlines.push(Outline {
                copies: plan.starts.iter().map(copy).collect(),
                params: plan.params,
                results: plan.results,
            });
        }
        queue.push((found, length, first, count));
    }
    outlines
}

impl<'a> Text<'a> {
    fn new(module: &'a ModuleView, funcs: &'a [Function]) -> (Vec<u32>, Text<'a>) {
        let mut text = Text { module, funcs, entries: Vec::new(), positions: Vec::new(), taken: Vec::new() };
        let (mut symbols, mut numbers, mut before) = (Vec::new(), FxHashMap::default(), 0);
        for (func, number) in funcs.iter().zip(0..) {
            let insts: Vec<Inst> =
                func.dominators().reverse_postorder().iter().flat_map(|&block| func.insts(block)).collect();
            let mut positions = SecondaryMap::with_default(u32::MAX);
            insts.iter().zip(text.entries.len() as u32..).for_each(|(&inst, position)| positions[inst] = position);
            let span = |position, users: &mut dyn Iterator<Item = Inst>| {
                users
                    .map(|user| (positions[user], positions[user]))
                    .reduce(|(low, high), (at, _)| (low.min(at), high.max(at)))
                    .unwrap_or((position, position))
            };
            let features = extract::inherited_attributes(module, func.id);
            for &inst in &insts {
                let (position, block) = (positions[inst], func.block_of(inst));
                let entered_from = match func.prev_inst(inst) {
                    None if func.is_address_taken(block) || block == func.entry() => (0, u32::MAX),
                    None => span(position, &mut func.users(block)),
                    Some(_) => (position - 1, position - 1),
                };
                let bytes = inst_bytes(func, module, inst);
                text.entries.push(Entry {
                    func: number,
                    inst,
                    users: span(position, &mut func.users(inst)),
                    entered_from,
                    bytes,
                    before,
                });
                before += i64::from(bytes);
                // A small constant is part of an instruction, and would cost much more as a parameter.
                let is_open = |index: usize, operand: Value| {
                    let is_loaded = matches!(func.op(inst), Op::Call(..) | Op::Store(_) | Op::Select | Op::Phi)
                        || operand.as_const().is_some_and(|it| constant_bytes(module, it) > 2);
                    is_loaded && may_vary(func, module, inst, index)
                };
                let next = numbers.len() as u32;
                symbols.push(if is_shareable(func, module, inst) {
                    *numbers.entry((shape(func, inst, is_open), features)).or_insert(next)
                } else {
                    UNIQUE
                });
            }
            text.entries.push(Entry { before, ..text.entries[text.entries.len() - 1] });
            symbols.push(UNIQUE);
            text.positions.push(positions);
        }
        text.taken = vec![false; symbols.len()];
        (symbols, text)
    }

    fn bytes(&self, start: usize, length: usize) -> i32 {
        (self.entries[start + length].before - self.entries[start].before) as i32
    }

    fn func(&self, start: usize) -> &'a Function {
        &self.funcs[self.entries[start].func as usize]
    }

    /// The offset within a run of what an operand names. A block counts as its first instruction.
    fn inner(&self, start: usize, length: usize, user: Inst, operand: Value) -> Option<usize> {
        let (func, positions) = (self.func(start), &self.positions[self.entries[start].func as usize]);
        let offset = |inst: Inst| (positions[inst] as usize).checked_sub(start).filter(|&offset| offset < length);
        match operand.as_block() {
            // The run may start in the middle of a phi's predecessor.
            Some(block) if func.op(user) == Op::Phi => offset(func.terminator(block)),
            Some(block) => offset(func.first_inst(block)?).filter(|&offset| offset > 0),
            None => offset(operand.as_inst()?),
        }
    }

    /// How a run's instructions refer to each other, if it has one way in and one way out.
    fn structure(&self, start: usize, length: usize) -> Option<Vec<u8>> {
        let (func, entries) = (self.func(start), &self.entries[start..][..length]);
        let is_inside = |(low, high): (u32, u32)| start as u32 <= low && (high as usize) < start + length;
        let last = entries[length - 1].inst;
        let ends_block = func.op(last).is_terminator();
        if func.op(entries[0].inst) == Op::Phi
            || (!ends_block && func.next_inst(last).is_some_and(|next| func.op(next) == Op::Phi))
        {
            return None;
        }
        let (mut exit, mut exits, mut links) = (None::<Block>, Vec::new(), Vec::with_capacity(2 * length));
        for (offset, entry) in entries.iter().enumerate() {
            if self.taken[start + offset] || (offset > 0 && !is_inside(entry.entered_from)) {
                return None;
            }
            for &operand in func.operands(entry.inst) {
                let inner = self.inner(start, length, entry.inst, operand);
                if let (None, Some(block)) = (inner, operand.as_block()) {
                    (ends_block && func.op(entry.inst) != Op::Phi && *exit.get_or_insert(block) == block)
                        .then_some(())?;
                    exits.push(func.block_of(entry.inst));
                }
                links.push(inner.map_or(u8::MAX, |offset| offset as u8));
            }
        }
        // The one edge that is left must serve the phis for all that there were.
        let agrees = |phi| exits.iter().all(|&from| func.incoming_from(phi, from) == func.incoming_from(phi, exits[0]));
        exit.is_none_or(|exit| func.phis(exit).all(agrees)).then_some(links)
    }

    fn plan(&self, length: usize, starts: &[u32]) -> Option<Plan> {
        let mut classes = IndexMap::<Vec<u8>, Vec<u32>, FxBuildHasher>::default();
        for &start in starts {
            if let Some(structure) = self.structure(start as usize, length) {
                let class = classes.entry(structure).or_default();
                class.extend(class.last().is_none_or(|&previous| previous + length as u32 <= start).then_some(start));
            }
        }
        let class = classes.into_values().rev().max_by_key(Vec::len).filter(|class| class.len() > 1)?;
        let (model, func) = (class[0] as usize, self.func(class[0] as usize));
        let operands = |offset: usize| {
            func.operands(self.entries[model + offset].inst)
                .iter()
                .enumerate()
                .map(move |(index, &operand)| (offset, index, operand))
        };
        let is_outer = |&(offset, _, operand): &(usize, usize, Value)| {
            operand.as_block().is_none()
                && self.inner(model, length, self.entries[model + offset].inst, operand).is_none()
        };
        let outer: Vec<(usize, usize)> =
            (0..length).flat_map(operands).filter(is_outer).map(|(offset, index, _)| (offset, index)).collect();
        let operand = |start: u32, (offset, index): (usize, usize)| {
            self.func(start as usize).operand(self.entries[start as usize + offset].inst, index)
        };

        // Copies that agree in more need fewer parameters, which may be worth leaving the others out.
        let mut alike = IndexMap::<u64, Vec<u32>, FxBuildHasher>::default();
        for &start in &class {
            let values: Vec<Value> = outer.iter().map(|&place| operand(start, place)).collect();
            let first_equal =
                |value: &Value| values.iter().position(|other| other == value).filter(|_| !value.is_const());
            let escapes: Vec<usize> =
                (0..length).filter(|&offset| self.escapes(start as usize, length, offset)).collect();
            alike
                .entry(FxBuildHasher.hash_one((values.iter().map(first_equal).collect::<Vec<_>>(), escapes)))
                .or_default()
                .push(start);
        }
        let closest =
            alike.into_values().rev().max_by_key(Vec::len).filter(|closest| (2..class.len()).contains(&closest.len()));
        closest
            .into_iter()
            .chain([class])
            .filter_map(|starts| self.price(length, starts, &outer, operand))
            .max_by_key(|plan| plan.gain)
    }

    fn escapes(&self, start: usize, length: usize, offset: usize) -> bool {
        let (low, high) = self.entries[start + offset].users;
        (low as usize) < start || high as usize >= start + length
    }

    fn price(
        &self,
        length: usize,
        starts: Vec<u32>,
        outer: &[(usize, usize)],
        operand: impl Fn(u32, (usize, usize)) -> Value,
    ) -> Option<Plan> {
        let (model, func, module) = (starts[0] as usize, self.func(starts[0] as usize), self.module);
        let mut columns = IndexMap::<Vec<Value>, Vec<(usize, usize)>, FxBuildHasher>::default();
        for &place in outer {
            let column: Vec<Value> = starts.iter().map(|&start| operand(start, place)).collect();
            if !column[0].is_const() || column.iter().any(|&value| value != column[0]) {
                columns.entry(column).or_default().push(place);
            }
        }
        let results: Vec<usize> = (0..length)
            .filter(|&offset| starts.iter().any(|&start| self.escapes(start as usize, length, offset)))
            .collect();
        let words = |value: Value| {
            func.ty(value).is_scalar().then(|| module.layout.size_of(&module.ctx, func.ty(value)).div_ceil(4) as i32)
        };
        let inputs: i32 = columns.keys().map(|column| words(column[0])).sum::<Option<i32>>()?;
        let outputs: i32 =
            results.iter().map(|&offset| words(self.entries[model + offset].inst.into())).sum::<Option<i32>>()?;
        if inputs.max(outputs) > MOST_WORDS {
            return None;
        }
        let insts = || self.entries[model..][..length].iter();
        let calls = insts().filter(|entry| may_call(func, module, entry.inst)).count() as i32;
        let moved_out: i32 = columns
            .iter()
            .filter_map(|(column, places)| Some(constant_bytes(module, column[0].as_const()?) * places.len() as i32))
            .sum();
        let body = insts().map(|entry| entry.bytes).sum::<i32>() - moved_out;
        let ends_with_call = calls == 1 && may_call(func, module, self.entries[model + length - 1].inst);
        let frame = if calls > 0 && !ends_with_call { FRAME_BYTES + inputs } else { 2 };
        let site = CALL_BYTES + 2 * (inputs + outputs);
        // Of what is left in each copy, the back end would have shared a part.
        let gain = (body * 7 / 8 - site) * starts.len() as i32 - body - frame - MARGIN_BYTES;
        (gain > 0).then(|| Plan { gain, starts, params: columns.into_values().collect(), results })
    }
}
