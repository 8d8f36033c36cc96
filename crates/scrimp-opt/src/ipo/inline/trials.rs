//! Decides what to inline by compiling both forms.
//!
//! Callees are taken bottom-up, in waves of functions that do not call one another. For each callee of a wave, in
//! parallel, its calls are inlined into a copy of each caller, which is tidied and measured. If the callers grow by
//! less than the callee's own size, it is inlined everywhere; otherwise only where that shrinks the caller. A caller
//! that is too large for the budget contributes an estimate instead.

use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use scrimp_ir::{EntitySet, Function, GlobalId, Inst, Module, SecondaryMap};

use super::{delete_unused, estimate, has_large_frame, removable_functions};
use crate::analysis::call_graph::CallGraph;
use crate::ipo::calls::Calls;
use crate::ipo::trial::Scales;
use crate::utils::inline::{Copies, check_body, check_call, inline_call, inline_for_trial};
use crate::{Environment, Remark, Verdict};

/// How many times the module's instructions the trials may compile.
pub(super) const BUDGET: usize = 8;

/// Calls of one callee in one caller, to be inlined together.
struct Group {
    caller: GlobalId,
    calls: Vec<Inst>,
    /// By how many bytes the caller grows: the estimate, until it is measured.
    growth: i32,
    is_measured: bool,
}

/// The ways to inline one function that are worth a look.
struct Plan {
    callee: GlobalId,
    /// Whether the groups hold every call, so that the callee would go.
    is_complete: bool,
    groups: Vec<Group>,
}

struct Planner<'a> {
    calls: Calls,
    graph: &'a CallGraph,
    removable: EntitySet<GlobalId>,
    /// The bytes by which an estimate may miss a gain and still earn a trial.
    slack: i32,
}

/// Returns the functions on which there is a verdict.
pub(super) fn run(module: &mut Module, env: &Environment, mut scales: Scales) -> EntitySet<GlobalId> {
    let graph = CallGraph::new(module);
    let removable = removable_functions(module, &graph);
    let slack = if scales.is_thorough() { 48 } else { 12 };
    let mut planner = Planner { calls: Calls::new(module), graph: &graph, removable, slack };
    let waves = waves(&graph);
    let plans: Vec<Plan> = waves.par_iter().flatten().filter_map(|&id| planner.plan(module, id)).collect();
    let costs = plans.iter().flat_map(|plan| plan.groups.iter().map(|group| group.cost(module, plan.callee)));
    let dearest = scales.dearest_affordable(costs.collect());

    let (mut decided, mut inlined) = (EntitySet::new(), EntitySet::new());
    for wave in waves {
        if scales.is_spent() {
            break;
        }
        let mut plans: Vec<Plan> = wave.par_iter().filter_map(|&id| planner.plan(module, id)).collect();
        for plan in &mut plans {
            for group in &mut plan.groups {
                let cost = group.cost(module, plan.callee);
                group.is_measured = cost <= dearest && scales.spend(cost);
            }
        }
        plans.retain(|plan| plan.groups.iter().any(|group| group.is_measured));
        measure(module, &mut plans, &mut scales);

        let (mut changed, mut copied) = (IndexSet::new(), FxHashSet::default());
        for plan in plans {
            // Inlining has brought two functions of this wave together, so the measurement is out of date.
            if changed.contains(&plan.callee) || plan.groups.iter().any(|group| copied.contains(&group.caller)) {
                continue;
            }
            decided.insert(plan.callee);
            let (callee, saved) = (plan.callee, scales.size(plan.callee) as i32);
            let growth: i32 = plan.groups.iter().map(|group| group.growth).sum();
            let everywhere = plan.is_complete && growth < saved;
            for group in plan.groups.iter().filter(|group| everywhere || (group.is_measured && group.growth < 0)) {
                group.calls.iter().rev().for_each(|&call| drop(inline_call(module, group.caller, call)));
                env.count("calls inlined by trial", group.calls.len());
                changed.insert(group.caller);
                copied.insert(callee);
                inlined.insert(callee);
            }
            if everywhere {
                planner.calls.forget(callee);
            }
            if plan.is_complete {
                env.remark(|| remark(module, &plan, saved, growth));
            }
        }
        let changed: Vec<GlobalId> = changed.into_iter().filter(|&id| planner.calls.has(id)).collect();
        scales.tidy_all(module, &changed);
        changed.iter().for_each(|&id| planner.calls.rescan(&module.bodies[id]));
    }
    delete_unused(module, env, &inlined);
    decided
}

/// The functions, callees first, in groups whose members do not call one another.
fn waves(graph: &CallGraph) -> Vec<Vec<GlobalId>> {
    let mut waves: Vec<Vec<GlobalId>> = Vec::new();
    let mut next_wave: SecondaryMap<GlobalId, usize> = SecondaryMap::new();
    for &id in graph.sccs().flatten() {
        let callees = graph.calls_in(id).iter().map(|site| site.callee);
        let neighbours = callees.chain(graph.calls_to(id).iter().map(|site| site.caller));
        let wave = neighbours.map(|other| next_wave[other]).max().unwrap_or(0);
        next_wave[id] = wave + 1;
        waves.resize_with(waves.len().max(wave + 1), Vec::new);
        waves[wave].push(id);
    }
    waves
}

impl Planner<'_> {
    fn plan(&self, module: &Module, id: GlobalId) -> Option<Plan> {
        let callee = &module.bodies[id];
        let sites: Vec<(&Function, Inst)> =
            self.calls.to(id).map(|(caller, call)| (&module.bodies[caller], call)).collect();
        let is_removable = self.removable.contains(id);
        if check_body(callee, module).ok()? == Copies::One && !(is_removable && sites.len() == 1) {
            return None;
        }
        let has_large_frame = has_large_frame(callee, module);
        let is_allowed = |&(func, call): &(&Function, Inst)| {
            check_call(func, call, module).is_ok() && !(has_large_frame && self.graph.is_recursive(func.id))
        };
        let group = |&(func, call): &(&Function, Inst), limit| {
            let growth = estimate::growth(func, call, callee, module, limit)?;
            Some(Group { caller: func.id, calls: vec![call], growth, is_measured: false })
        };

        if is_removable && sites.iter().all(is_allowed) {
            let mut allowance =
                estimate::function_bytes(callee, module) * 3 / 2 + self.slack * (sites.len() as i32 + 4) / 2;
            let mut take = |site| group(site, allowance).inspect(|group| allowance -= group.growth);
            if let Some(mut groups) = sites.iter().map(&mut take).collect::<Option<Vec<Group>>>() {
                groups.dedup_by(|next, kept| {
                    let is_same = next.caller == kept.caller;
                    if is_same {
                        kept.calls.append(&mut next.calls);
                        kept.growth += next.growth;
                    }
                    is_same
                });
                return Some(Plan { callee: id, is_complete: true, groups });
            }
        }
        let groups = sites.iter().filter(|site| is_allowed(site)).filter_map(|site| group(site, self.slack / 2));
        Some(Plan { callee: id, is_complete: false, groups: groups.collect() })
    }
}

impl Group {
    /// The instructions that a trial compiles.
    fn cost(&self, module: &Module, callee: GlobalId) -> usize {
        module.bodies[self.caller].inst_count() + self.calls.len() * module.bodies[callee].inst_count()
    }
}

fn measure(module: &Module, plans: &mut [Plan], scales: &mut Scales) {
    let callers = plans.iter().flat_map(|plan| &plan.groups).filter(|group| group.is_measured).map(|it| it.caller);
    let callees = plans.iter().filter(|plan| plan.is_complete).map(|plan| plan.callee);
    scales.weigh(module, callers.chain(callees));
    let groups = plans.iter_mut().flat_map(|Plan { callee, groups, .. }| groups.iter_mut().map(|it| (*callee, it)));
    let groups: Vec<(GlobalId, &mut Group)> = groups.filter(|(_, group)| group.is_measured).collect();
    groups.into_par_iter().with_max_len(1).for_each(|(callee, group)| {
        let mut copy = module.bodies[group.caller].clone();
        copy.strip_debug_tables();
        group.calls.iter().rev().for_each(|&call| inline_for_trial(&mut copy, call, &module.bodies[callee], module));
        group.growth = scales.tidy_and_measure(&mut copy, module) as i32 - scales.size(group.caller) as i32;
    });
}

fn remark(module: &Module, plan: &Plan, saved: i32, growth: i32) -> Remark {
    let verdict = match growth < saved {
        true => Verdict::Applied { before: (saved - growth.min(0)) as u32, after: growth.max(0) as u32 },
        false => Verdict::Refused(format!("its {saved} bytes would add {growth} to its callers")),
    };
    Remark {
        function: module.name(plan.callee).to_string(),
        line: None,
        technique: "inline",
        verdict,
        aligned: Vec::new(),
    }
}
