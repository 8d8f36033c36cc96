//! Numbers the points between nodes, and finds where each value lives and which registers it may have.
//!
//! A node reads at the point before it and writes at the point after. A site has a third point in between, where
//! only what lives through it is present.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use scrimp_mc::Reg;

use super::{BYTE, Barrier, Budget, Problem, Use, Var, VarData};
use crate::costs::{Role, remake_cost, role_of};
use crate::frame::SlotEstimate;
use crate::program::Unit;
use crate::ranges::{Range, Ranges};
use crate::regs::RegSet;
use crate::ssa::{Block, Function, Graph, Op, Place, Val};

/// What the dispatch through a jump table may overwrite.
pub const TABLE_SCRATCH: RegSet = RegSet::of(&[Reg::T1, Reg::T2]);

/// The edges that finding exact lives may follow, for each point and on top.
const STEPS_PER_POINT: usize = 16;
const STEPS_ON_TOP: usize = 200_000;
/// The edges that a value may follow even after that.
const STEPS_PER_VALUE: usize = 64;
/// How many barriers each summary stands for, by level.
const SUMMARY_SPANS: [usize; 2] = [4096, 64];

impl Problem {
    pub fn new(func: &Function, graph: &Graph, unit: &Unit, slots: &SlotEstimate, budget: Budget) -> Problem {
        let mut problem = Problem {
            vars: PrimaryMap::from(vec![VarData::default(); 64 + func.nodes.len()]),
            wishes: Vec::new(),
            barriers: Vec::new(),
            barrier_summaries: Default::default(),
            spans: SecondaryMap::with_capacity(func.blocks.len()),
            points: SecondaryMap::with_capacity(func.nodes.len()),
            point_count: 0,
            use_pieces: Default::default(),
            def_pieces: Default::default(),
        };
        let mut defs = Vec::with_capacity(func.nodes.len());
        for &block in graph.order() {
            problem.number_block(func, block, budget, &mut defs);
        }
        let touched = |barriers: &[Barrier]| {
            barriers.iter().fold(RegSet::EMPTY, |all, barrier| all | barrier.overwritten | barrier.loaded)
        };
        if problem.barriers.len() > SUMMARY_SPANS[1] {
            problem.barrier_summaries = SUMMARY_SPANS.map(|span| problem.barriers.chunks(span).map(touched).collect());
        }
        let mut tracer = Tracer {
            graph,
            entered_by: vec![None; func.blocks.len()],
            ranges: Vec::new(),
            pending: Vec::new(),
            steps_left: STEPS_PER_POINT * problem.point_count as usize + STEPS_ON_TOP,
            cycles: None,
        };
        for (val, home, born) in defs {
            let var = &problem.vars[Var::of(val)];
            let ranges = tracer.life(&problem, val, home, born);
            // The frame is slower than a register, and it may not exist yet.
            let reluctance = if func.op(val).is_floating() { 0 } else { 2 + BYTE * budget.frame_price.min(4) };
            let spill_score = Some(BYTE * spill_gain(func, unit, slots, val, var) - reluctance);
            let allowed = problem.surviving(func, val, &ranges, var.allowed);
            let var = &mut problem.vars[Var::of(val)];
            (var.ranges, var.allowed, var.spill_score) = (ranges, allowed, spill_score);
        }
        problem.collect_wishes(func, graph, unit.isa);
        problem
    }

    fn number_block(&mut self, func: &Function, block: Block, budget: Budget, defs: &mut Vec<(Val, Block, Range)>) {
        let (data, start) = (&func.blocks[block], self.point_count);
        let mut define = |this: &mut Self, val: Val, start: u32, after: u32, allowed: RegSet, def: Option<Val>| {
            let var = &mut this.vars[Var::of(val)];
            (var.val, var.def) = (Some(val), def.map(|node| (node, after)));
            var.allowed = allowed & budget.registers & func.nodes[val].class.registers();
            defs.push((val, block, Range { start, end: after + 1 }));
        };
        let anywhere = RegSet(u64::MAX);
        data.params.iter().for_each(|&param| define(self, param, start, start, anywhere, None));
        let mut point = start;
        for (position, &node) in data.nodes.iter().enumerate() {
            self.points[node] = point;
            let passed = data.edges.iter().filter(|_| position + 1 == data.nodes.len()).flat_map(|edge| &edge.args);
            for (index, &arg) in func.args(node).iter().chain(passed).enumerate() {
                // In reverse postorder a definition comes before its uses, so the rest are floating.
                let var = &mut self.vars[Var::of(arg)];
                if var.val.is_some() {
                    var.uses.push(Use { node, block, index: index as u32, role: role_of(func, node, index), point });
                    match func.site(node).map(|site| (site.places[index], &site.places)) {
                        Some((Place::Any(registers), _)) => var.allowed &= registers,
                        Some((Place::Callee, places)) => {
                            var.allowed -= places.iter().filter_map(|place| place.register()).collect::<RegSet>()
                        }
                        _ => {}
                    }
                }
            }
            point += 1;
            if let Some(site) = func.site(node) {
                let overwritten =
                    site.clobbers | site.results.iter().filter_map(|result| result.1.register()).collect::<RegSet>();
                self.barriers.push(Barrier {
                    point,
                    node,
                    overwritten,
                    loaded: site.places.iter().filter_map(|place| place.register()).collect(),
                });
                point += 1;
                for &(result, place) in &site.results {
                    match place {
                        Place::Any(registers) => {
                            define(self, result, point, point, registers - overwritten, Some(node))
                        }
                        Place::Early(registers) => define(self, result, point - 1, point, registers, Some(node)),
                        _ => define(self, result, point, point, anywhere, None),
                    }
                    // A parameter may stay in a register that nothing else may have.
                    if let Place::Reg(reg) = place {
                        self.vars[Var::of(result)].allowed |= budget.inherited & reg;
                    }
                }
            } else if func.op(node) == Op::Table {
                self.barriers.push(Barrier { point, node, overwritten: TABLE_SCRATCH, loaded: RegSet::EMPTY });
            } else if func.defs(node).next().is_some() {
                define(self, node, point, point, anywhere, Some(node));
            }
        }
        self.point_count = point + 1;
        self.spans[block] = (start, self.point_count);
    }

    /// Those of `allowed` in which `val` gets through every barrier within `ranges`.
    pub fn surviving(&self, func: &Function, val: Val, ranges: &Ranges, mut allowed: RegSet) -> RegSet {
        for range in ranges.iter().filter(|range| range.end - range.start > 1) {
            let mut next = self.barriers.partition_point(|barrier| barrier.point < range.start);
            while let Some(barrier) = self.barriers.get(next).filter(|barrier| barrier.point < range.end) {
                let mut levels = self.barrier_summaries.iter().zip(SUMMARY_SPANS);
                let harmless =
                    levels.find(|(level, span)| level.get(next / span).is_some_and(|set| !set.intersects(allowed)));
                if let Some((_, span)) = harmless {
                    next = (next / span + 1) * span;
                    continue;
                }
                next += 1;
                allowed -= barrier.overwritten;
                if let Some(site) = func.site(barrier.node).filter(|_| allowed.intersects(barrier.loaded)) {
                    for (&arg, &place) in func.args(barrier.node).iter().zip(&site.places) {
                        match place {
                            Place::Reg(reg) if arg != val => allowed -= reg,
                            _ => {}
                        }
                    }
                }
            }
        }
        allowed
    }

    /// Whether a barrier lies after `from`, up to and including `to`.
    pub fn has_barrier(&self, from: u32, to: u32) -> bool {
        self.barriers
            .get(self.barriers.partition_point(|barrier| barrier.point <= from))
            .is_some_and(|barrier| barrier.point <= to)
    }
}

/// Follows edges back from the uses of each value to its definition.
struct Tracer<'a> {
    graph: &'a Graph,
    entered_by: Vec<Option<Val>>,
    ranges: Vec<Range>,
    pending: Vec<(Block, u32)>,
    steps_left: usize,
    /// The points that some edge jumps back over.
    cycles: Option<Ranges>,
}

impl Tracer<'_> {
    fn life(&mut self, problem: &Problem, val: Val, home: Block, born: Range) -> Ranges {
        let ends = problem.vars[Var::of(val)].uses.iter();
        let ends = ends.map(|found| (found.block, found.point + if found.role == Role::Assembly { 2 } else { 1 }));
        self.ranges.clear();
        self.ranges.push(born);
        self.pending.clear();
        self.pending.extend(ends.clone());
        let mut steps = 0;
        while let Some((block, end)) = self.pending.pop() {
            if block == home {
                self.ranges[0].end = self.ranges[0].end.max(end);
                continue;
            }
            self.ranges.push(Range { start: problem.spans[block].0, end });
            if self.entered_by[block.index()].replace(val) != Some(val) {
                let preds = self.graph.preds(block);
                steps += preds.len();
                if steps > self.steps_left.max(STEPS_PER_VALUE) {
                    self.steps_left = 0;
                    return self.rough_life(problem, born.start, ends.map(|end| end.1).fold(born.end, u32::max));
                }
                self.pending.extend(preds.iter().map(|edge| (edge.from, problem.spans[edge.from].1)));
            }
        }
        self.steps_left = self.steps_left.saturating_sub(steps);
        Ranges::union_of(&mut self.ranges)
    }

    /// One range that holds the exact life. Thousands of values that each cross thousands of blocks get no more.
    /// Nothing lives before its definition in reverse postorder, nor after its last use unless an edge leads back.
    fn rough_life(&mut self, problem: &Problem, start: u32, end: u32) -> Ranges {
        let cycles = self.cycles.get_or_insert_with(|| {
            let jumped_over = |&block: &Block| {
                let start = problem.spans[block].0;
                self.graph.preds(block).iter().map(move |edge| Range { start, end: problem.spans[edge.from].1 })
            };
            Ranges::union_of(&mut self.graph.order().iter().flat_map(jumped_over).collect::<Vec<_>>())
        });
        let around = cycles.reaching_past(end - 1).filter(|cycle| cycle.start < end);
        Ranges::single(start, around.map_or(end, |cycle| cycle.end))
    }
}

/// The bytes gained, which is mostly fewer than none, when a value has no register of its own.
fn spill_gain(func: &Function, unit: &Unit, slots: &SlotEstimate, val: Val, var: &VarData) -> i32 {
    if func.op(val).is_floating() {
        let remade: i32 = var.uses.iter().map(|found| remake_cost(unit, func, slots, val, found.role)).sum();
        return remake_cost(unit, func, slots, val, Role::Register) - remade;
    }
    // A move to or from the frame is as long as one between registers.
    let accesses = var.uses.iter().filter(|found| found.role != Role::Moved).count() + usize::from(var.def.is_some());
    -(accesses as i32) * scrimp_mc::Inst::i(scrimp_mc::Opcode::Lw, Reg::A0, Reg::SP, 0).size(unit.isa) as i32
}
