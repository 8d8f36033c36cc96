//! Writes out the steps of each block from the spots that the search chose.

use cranelift_entity::{EntityRef, SecondaryMap};
use scrimp_mc::Reg;
use smallvec::SmallVec;

use super::moves::{Mover, Source};
use super::search::Search;
use super::wishes::SPILLED;
use super::{Allocation, Loc, Step, Var};
use crate::regs::RegSet;
use crate::ssa::{Block, Function, Graph, Op, Place, Slot, Val};

pub fn rewrite(
    search: &Search,
    func: &mut Function,
    graph: &Graph,
    homes: &SecondaryMap<Val, Option<Slot>>,
) -> Allocation {
    let mut writer = Writer { search, homes, mover: Mover::new(func), steps: Vec::new() };
    let mut allocation =
        Allocation { steps: SecondaryMap::with_capacity(func.blocks.len()), params: SecondaryMap::new() };
    for &block in graph.order() {
        for &param in &func.blocks[block].params {
            allocation.params[param] = writer.location(param);
        }
        for position in 0..func.blocks[block].nodes.len() {
            writer.node(func, block, func.blocks[block].nodes[position]);
        }
        allocation.steps[block] = std::mem::take(&mut writer.steps);
    }
    allocation
}

struct Writer<'a> {
    search: &'a Search,
    homes: &'a SecondaryMap<Val, Option<Slot>>,
    mover: Mover,
    steps: Vec<Step>,
}

impl Writer<'_> {
    fn register(&self, var: Var) -> Option<Reg> {
        Some(self.search.spots[var.index()]).filter(|&spot| spot < SPILLED).map(Reg)
    }

    fn location(&self, val: Val) -> Option<Loc> {
        self.register(Var::of(val)).map(Loc::Reg).or(self.homes[val].map(Loc::Slot))
    }

    fn source(&self, func: &Function, val: Val, to: Loc) -> Source {
        match (self.location(val), to) {
            (Some(loc), _) => Source::Loc(loc),
            (None, Loc::Slot(_)) if func.as_const(val) == Some(0) => Source::Loc(Loc::Reg(Reg::ZERO)),
            (None, _) => Source::Floating(val),
        }
    }

    fn add_move(&mut self, func: &Function, to: Loc, val: Val) {
        if func.op(val) != Op::Undef {
            self.mover.add(to, self.source(func, val, to));
        }
    }

    /// `point` is one at which everything that must survive the moves is live.
    fn flush_moves(&mut self, func: &mut Function, point: u32, also_needed: RegSet) {
        let budget = self.search.budget;
        let usable = budget.registers - (budget.saved - self.search.in_use());
        self.mover.resolve(func, usable - self.search.occupied[point as usize] - also_needed, &mut self.steps);
    }

    /// The register from which a node reads an argument, filled first if it is a new piece.
    fn read(&mut self, func: &Function, node: Val, index: usize) -> Reg {
        let val = func.args(node)[index];
        let Some(&piece) = self.search.problem.use_pieces.get(&(node, index as u32)) else {
            return self.register(Var::of(val)).or(func.op(val).fixed_register()).unwrap_or(Reg::SP);
        };
        let (reg, data) = (self.register(piece).expect("every piece has a register"), &self.search.problem.vars[piece]);
        if data.filled_at == Some(node) && data.uses[0].index == index as u32 {
            self.steps.push(match self.homes[val] {
                Some(slot) => Step::Move { to: Loc::Reg(reg), from: Loc::Slot(slot) },
                None => Step::Make { to: reg, val },
            });
        }
        reg
    }

    /// The register to which a value is written directly. A floating value that was spilled has none.
    fn written(&self, val: Val) -> Option<Reg> {
        self.register(Var::of(val)).or_else(|| self.register(*self.search.problem.def_pieces.get(&val)?))
    }

    fn node(&mut self, func: &mut Function, block: Block, node: Val) {
        let point = self.search.problem.points[node];
        match func.op(node) {
            Op::Site(_) => self.site(func, node, point),
            op if op.is_floating() => self.steps.extend(self.written(node).map(|to| Step::Make { to, val: node })),
            op => {
                if let (Op::Jump, [edge]) = (op, &func.blocks[block].edges[..]) {
                    for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                        self.add_move(func, self.location(param).expect("a parameter has a location"), arg);
                    }
                    let needed = self.search.occupied[self.search.problem.spans[edge.target].0 as usize];
                    self.flush_moves(func, point, needed);
                }
                let args = (0..func.args(node).len()).map(|index| self.read(func, node, index)).collect();
                let def = func.defs(node).next().and_then(|def| self.written(def));
                self.steps.push(Step::Node { node, args, defs: def.into_iter().collect() });
                if let (Some(reg), Some(slot)) = (def, self.homes[node]) {
                    self.steps.push(Step::Move { to: Loc::Slot(slot), from: Loc::Reg(reg) });
                }
            }
        }
    }

    fn site(&mut self, func: &mut Function, node: Val, point: u32) {
        let site = func.site(node).expect("it is a site");
        let result_register = |&(val, place): &(Val, Place)| match place {
            Place::Reg(reg) => reg,
            _ => self.written(val).expect("a result of assembly has a register"),
        };
        let (defs, results): (SmallVec<[Reg; 8]>, _) =
            (site.results.iter().map(result_register).collect(), site.results.clone());
        let mut args = SmallVec::<[Reg; 8]>::new();
        for (index, (&val, &place)) in func.args(node).iter().zip(&site.places).enumerate() {
            let reg = match place {
                Place::Reg(reg) => reg,
                Place::Tied(result) => defs[result],
                Place::Callee => self.register(Var::of(val)).filter(|reg| !args.contains(reg)).unwrap_or(Reg::T1),
                Place::Any(_) | Place::Early(_) => self.read(func, node, index),
            };
            if !matches!(place, Place::Any(_)) {
                self.add_move(func, Loc::Reg(reg), val);
            }
            args.push(reg);
        }
        self.flush_moves(func, point + 1, RegSet::EMPTY);
        self.steps.push(Step::Node { node, args, defs: defs.clone() });
        let mut needed = RegSet::EMPTY;
        for (&(val, _), &reg) in
            results.iter().zip(&defs).filter(|(result, _)| !self.search.problem.vars[Var::of(result.0)].uses.is_empty())
        {
            needed |= reg;
            if let Some(to) = self.location(val) {
                self.mover.add(to, Source::Loc(Loc::Reg(reg)));
            }
        }
        self.flush_moves(func, point + 2, needed);
    }
}
