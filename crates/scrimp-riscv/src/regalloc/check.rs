//! Judges an allocation without knowing how it was found.
//!
//! It follows which values each register and slot holds on every path, and demands that each node finds its operands
//! where it reads them and that each site's places are kept.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use scrimp_mc::Reg;
use smallvec::{SmallVec, smallvec};

use super::lives::TABLE_SCRATCH;
use super::{Allocation, Loc, Step};
use crate::costs::{Role, role_of};
use crate::regs::RegSet;
use crate::ssa::{Block, Edge, Function, Graph, Op, Place, Val};

/// The values that are certain to be in each location.
#[derive(Clone, Default, PartialEq)]
struct State(BTreeMap<Loc, SmallVec<[Val; 2]>>);

/// `registers` are those that the allocator was free to write.
pub fn check(func: &Function, graph: &Graph, allocation: &Allocation, registers: RegSet) -> Result<(), String> {
    let mut states = SecondaryMap::<Block, Option<State>>::new();
    states[Function::ENTRY] = Some(State::default());
    let mut pending = std::collections::BTreeSet::from([(0, Function::ENTRY)]);
    // States only shrink, so a fault seen on the way is still one at the fixed point.
    while let Some((_, block)) = pending.pop_first() {
        let mut state = states[block].clone().expect("a pending block has a state");
        let mut expected = func.blocks[block].nodes.iter().filter(|&&node| !func.op(node).is_floating());
        for step in &allocation.steps[block] {
            if matches!(step, Step::Node { node, .. } if expected.next() != Some(node)) {
                return Err(format!("{step:?} is out of order in {block}"));
            }
            state.run(func, step, registers).map_err(|fault| format!("{fault} at {step:?} in {block}"))?;
        }
        if let Some(missing) = expected.next() {
            return Err(format!("{missing} is missing from {block}"));
        }
        for edge in &func.blocks[block].edges {
            let mut arriving = state.along(func, allocation, edge);
            if let Some(old) = &states[edge.target] {
                arriving.keep_common(old);
            }
            if states[edge.target].as_ref() != Some(&arriving) {
                states[edge.target] = Some(arriving);
                pending.insert((graph.dominators.rpo_number(edge.target), edge.target));
            }
        }
    }
    Ok(())
}

impl State {
    fn holds(&self, loc: Loc, val: Val) -> bool {
        self.0.get(&loc).is_some_and(|vals| vals.contains(&val))
    }

    fn keep_common(&mut self, other: &State) {
        self.0.retain(|&loc, vals| {
            vals.retain(|val| other.holds(loc, *val));
            vals.sort_unstable();
            !vals.is_empty()
        });
    }

    fn run(&mut self, func: &Function, step: &Step, registers: RegSet) -> Result<(), String> {
        match *step {
            Step::Move { to, from } => {
                let zeros = || func.nodes.keys().filter(|&val| func.as_const(val) == Some(0)).collect();
                let content =
                    if from == Loc::Reg(Reg::ZERO) { zeros() } else { self.0.get(&from).cloned().unwrap_or_default() };
                self.0.insert(to, content);
            }
            Step::Make { val, .. } if !func.op(val).is_floating() => return Err(format!("{val} cannot be made again")),
            Step::Make { to, val } => drop(self.0.insert(Loc::Reg(to), smallvec![val])),
            Step::Node { node, ref args, ref defs } => {
                self.check_reads(func, node, args)?;
                let overwritten = check_places(func, node, args, defs, registers)?;
                overwritten.iter().for_each(|reg| drop(self.0.remove(&Loc::Reg(reg))));
                self.0.extend(defs.iter().zip(func.defs(node)).map(|(&reg, val)| (Loc::Reg(reg), smallvec![val])));
            }
        }
        Ok(())
    }

    fn check_reads(&self, func: &Function, node: Val, args: &[Reg]) -> Result<(), String> {
        for (index, &val) in func.args(node).iter().enumerate() {
            let is_implied = |reg: Reg| match func.op(val) {
                Op::Undef => true,
                Op::Frame(..) => {
                    reg == Reg::SP && matches!(role_of(func, node, index), Role::Access { .. } | Role::Offset)
                }
                op => op.fixed_register() == Some(reg),
            };
            if !args.get(index).is_some_and(|&reg| is_implied(reg) || self.holds(Loc::Reg(reg), val)) {
                return Err(format!("argument {index} is not {val}"));
            }
        }
        Ok(())
    }

    /// The state at the start of an edge's target, where parameters are new names for the arguments.
    fn along(&self, func: &Function, allocation: &Allocation, edge: &Edge) -> State {
        let params = &func.blocks[edge.target].params;
        let mut next = self.clone();
        if !params.is_empty() {
            next.0.values_mut().for_each(|vals| vals.retain(|val| !params.contains(val)));
        }
        for (&param, &arg) in params.iter().zip(&edge.args) {
            if let Some(loc) = allocation.params[param].filter(|&loc| func.op(arg) == Op::Undef || self.holds(loc, arg))
            {
                next.0.entry(loc).or_default().push(param);
            }
        }
        next.0.retain(|_, vals| !vals.is_empty());
        next.0.values_mut().for_each(|vals| vals.sort_unstable());
        next
    }
}

/// Returns what the node overwrites besides its results.
fn check_places(func: &Function, node: Val, args: &[Reg], defs: &[Reg], registers: RegSet) -> Result<RegSet, String> {
    let Some(site) = func.site(node) else {
        let is_right = defs.len() == func.defs(node).count()
            && defs.iter().all(|&reg| (registers & func.nodes[node].class.registers()).contains(reg));
        return if is_right {
            Ok(if func.op(node) == Op::Table { TABLE_SCRATCH } else { RegSet::EMPTY })
        } else {
            Err("the result has no fit register".into())
        };
    };
    let untied: RegSet = args
        .iter()
        .zip(&site.places)
        .filter(|(_, place)| !matches!(place, Place::Tied(_)))
        .map(|(&reg, _)| reg)
        .collect();
    let is_kept = |(&reg, place): (&Reg, Place)| match place {
        Place::Reg(wanted) => reg == wanted,
        Place::Any(allowed) => (allowed - site.clobbers).contains(reg),
        Place::Early(allowed) => (allowed - site.clobbers - untied).contains(reg),
        Place::Tied(result) => reg == defs[result],
        Place::Callee => true,
    };
    let placed =
        args.iter().zip(site.places.iter().copied()).chain(defs.iter().zip(site.results.iter().map(|result| result.1)));
    let distinct = defs.iter().copied().collect::<RegSet>().len() as usize == site.results.len();
    if distinct && placed.into_iter().all(is_kept) {
        Ok(site.clobbers)
    } else {
        Err("a prescribed place is not kept".into())
    }
}
