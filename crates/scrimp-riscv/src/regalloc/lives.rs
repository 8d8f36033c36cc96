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

impl Problem {
    pub fn new(func: &Function, graph: &Graph, unit: &Unit, slots: &SlotEstimate, budget: Budget) -> Problem {
        let mut problem = Problem {
            vars: PrimaryMap::from(vec![VarData::default(); 64 + func.nodes.len()]),
            wishes: Vec::new(),
            barriers: Vec::new(),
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
        let (mut entered_by, mut ranges, mut pending) = (vec![None; func.blocks.len()], Vec::new(), Vec::new());
        for (val, home, born) in defs {
            let var = &problem.vars[Var::of(val)];
            ranges.clear();
            ranges.push(born);
            pending.extend(
                var.uses
                    .iter()
                    .map(|found| (found.block, found.point + if found.role == Role::Assembly { 2 } else { 1 })),
            );
            while let Some((block, end)) = pending.pop() {
                if block == home {
                    ranges[0].end = ranges[0].end.max(end);
                    continue;
                }
                ranges.push(Range { start: problem.spans[block].0, end });
                if entered_by[block.index()].replace(val) != Some(val) {
                    pending.extend(graph.preds(block).iter().map(|edge| (edge.from, problem.spans[edge.from].1)));
                }
            }
            let ranges = Ranges::union_of(&mut ranges);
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
            let first = self.barriers.partition_point(|barrier| barrier.point < range.start);
            for barrier in self.barriers[first..].iter().take_while(|barrier| barrier.point < range.end) {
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
