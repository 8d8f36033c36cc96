//! Groups values that gain from sharing a register and never live at once, so that they are placed together.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::wishes::Kind;
use super::{Problem, Var};
use crate::ranges::{Range, Ranges};
use crate::regs::RegSet;
use crate::ssa::{Function, Graph, Op};
use crate::tuning::Tuning;

pub type Group = SmallVec<[Var; 4]>;

/// A partition of the values.
#[derive(Clone, Default)]
pub struct Partition {
    /// The member that holds each value's group.
    leaders: Vec<Var>,
    groups: Vec<Group>,
}

impl Partition {
    /// The group of a value. A piece has none.
    pub fn group_of(&self, var: Var) -> &[Var] {
        self.leaders.get(var.index()).map_or(&[], |leader| &self.groups[leader.index()])
    }

    pub fn groups(&self) -> impl Iterator<Item = &[Var]> {
        self.groups.iter().filter(|group| !group.is_empty()).map(|group| &group[..])
    }
}

pub struct Bundles {
    /// Values that edges join.
    pub webs: Partition,
    /// Webs that two-address instructions join.
    pub chains: Partition,
}

struct Merger<'a> {
    problem: &'a mut Problem,
    partition: Partition,
    /// The points of each group with several members, at its leader.
    merged: SecondaryMap<Var, Option<Box<Ranges>>>,
    /// The registers that sites ask each group to be in, at its leader.
    asked: Vec<RegSet>,
}

impl Problem {
    pub fn bundle(&mut self, func: &Function, graph: &Graph, tuning: Tuning) -> Bundles {
        let groups = self.vars.iter().map(|(var, data)| data.val.iter().map(|_| var).collect()).collect();
        let partition = Partition { leaders: self.vars.keys().collect(), groups };
        let wishes = std::mem::take(&mut self.wishes);
        let mut merger = Merger {
            asked: vec![RegSet::EMPTY; self.vars.len()],
            problem: self,
            partition,
            merged: SecondaryMap::new(),
        };
        // Later edges come first, which puts a loop's own edge before the one that enters it.
        for wish in wishes.iter().rev().filter(|wish| wish.kind == Kind::Move) {
            let (low, high) = (wish.vars[0].min(wish.vars[1]), wish.vars[0].max(wish.vars[1]));
            if low.0 < 64 {
                let leader = merger.leader(high);
                merger.asked[leader.index()] |= scrimp_mc::Reg(low.0 as u8);
            } else {
                merger.merge(low, high);
            }
        }
        if tuning.reserve_for_edges {
            merger.reserve_for_edges(func, graph);
        }
        let webs = merger.partition.clone();
        for wish in &wishes {
            if let Kind::Tied { commutes, .. } = wish.kind {
                let sources = &wish.vars[1..if commutes { 3 } else { 2 }];
                sources
                    .iter()
                    .any(|&source| merger.suit_each_other(wish.vars[0], source) && merger.merge(wish.vars[0], source));
            }
        }
        let chains = merger.partition;
        self.wishes = wishes;
        Bundles { webs, chains }
    }
}

impl Merger<'_> {
    fn leader(&self, var: Var) -> Var {
        self.partition.leaders[var.index()]
    }

    fn ranges(&self, leader: Var) -> &Ranges {
        self.merged[leader].as_deref().unwrap_or(&self.problem.vars[leader].ranges)
    }

    /// Whether neither would drag the other away from the registers that it wants.
    fn suit_each_other(&self, first: Var, second: Var) -> bool {
        let asked = [first, second].map(|var| self.asked[self.leader(var).index()]);
        let agree = asked[0].is_empty() || asked[1].is_empty() || asked[0].intersects(asked[1]);
        agree && self.problem.vars[first].allowed == self.problem.vars[second].allowed
    }

    fn merge(&mut self, first: Var, second: Var) -> bool {
        let (mut kept, mut joining) = (self.leader(first), self.leader(second));
        if kept == joining || self.ranges(kept).overlaps(self.ranges(joining)) {
            return kept == joining;
        }
        if self.partition.groups[kept.index()].len() < self.partition.groups[joining.index()].len() {
            std::mem::swap(&mut kept, &mut joining);
        }
        let mut ranges = self.merged[kept].take().unwrap_or_else(|| Box::new(self.problem.vars[kept].ranges.clone()));
        ranges.add(self.ranges(joining));
        (self.merged[kept], self.merged[joining]) = (Some(ranges), None);
        let members = std::mem::take(&mut self.partition.groups[joining.index()]);
        members.iter().for_each(|member| self.partition.leaders[member.index()] = kept);
        self.partition.groups[kept.index()].extend(members);
        self.asked[kept.index()] = self.asked[kept.index()] | self.asked[joining.index()];
        true
    }

    /// Keeps a parameter's register free at each branch that leads to a move into it. The move can then go before
    /// the branch, and the edge needs no jump of its own.
    fn reserve_for_edges(&mut self, func: &Function, graph: &Graph) {
        for &block in graph.order() {
            let (data, &[pred]) = (&func.blocks[block], graph.preds(block)) else { continue };
            let branch = func.terminator(pred.from);
            let ([_], [edge], Op::Branch(_)) = (&data.nodes[..], &data.edges[..], func.op(branch)) else { continue };
            let range = Range { start: self.problem.points[branch], end: self.problem.points[branch] + 2 };
            let pairs =
                func.blocks[edge.target].params.iter().zip(&edge.args).filter(|(_, arg)| func.op(**arg) != Op::Undef);
            let moved: Group = pairs
                .map(|(&param, &arg)| (Var::of(param), Var::of(arg)))
                .filter(|&(param, arg)| self.leader(param) != self.leader(arg))
                .map(|pair| pair.0)
                .collect();
            if moved
                .iter()
                .all(|&param| !self.ranges(self.leader(param)).overlaps(&Ranges::single(range.start, range.end)))
            {
                for param in moved {
                    self.problem.vars[param].ranges.insert(range);
                    let leader = self.leader(param);
                    self.merged[leader].iter_mut().for_each(|ranges| ranges.insert(range));
                }
            }
        }
    }
}
