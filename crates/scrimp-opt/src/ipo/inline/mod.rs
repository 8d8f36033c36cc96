//! Replaces calls by the bodies that they call, where that makes the program smaller.
//!
//! ```text
//! %y = call i32 @twice(i32 %x)    =>    %y = add i32 %x, %x        (and @twice goes with its last call)
//! ```
//!
//! Given a back end and the effort, each choice is made by compiling both forms. Whatever the budget leaves undecided
//! goes by an estimate: small functions first, bottom-up, and then functions with one call, top-down, so that each body
//! of a long chain is copied once. `inline<sure>` takes only the estimate's clear wins, and leaves the rest for later.

pub mod estimate;
mod trials;

use scrimp_ir::{AttrKind, EntitySet, Function, GlobalId, Inst, Module, ModuleView, Op, SecondaryMap};

use super::globaldce;
use super::trial::Scales;
use crate::Environment;
use crate::analysis::call_graph::CallGraph;
use crate::utils::inline::{Copies, check_body, check_call, inline_call};

/// A function of this many instructions takes in no more functions merely for being their only caller.
const LARGEST_CALLER: usize = 6000;
/// The bytes of stack slots that may join the frame of a recursive function, where they are paid for at every level.
const LARGEST_RECURSIVE_FRAME: u64 = 128;

/// A call that may be inlined, as a rule sees it.
pub struct Candidate<'a> {
    pub module: &'a ModuleView,
    pub caller: &'a Function,
    pub call: Inst,
    /// The calls that the rule chose in it have been inlined already.
    pub callee: &'a Function,
    /// How many direct calls of the callee there are, this one included.
    pub calls: usize,
    /// Whether the callee is deleted once all of them are inlined.
    pub is_removable: bool,
}

/// The pass `inline`.
pub fn run(module: &mut Module, env: &Environment) {
    run_always(module, env);
    let only_sure = env.parameters == "sure";
    let decided = match Scales::new(module, env, trials::BUDGET).filter(|_| !only_sure) {
        Some(scales) => trials::run(module, env, scales),
        None => EntitySet::new(),
    };
    // The verdict on inlining a function everywhere must be the same at each of its calls.
    let mut allowances: SecondaryMap<GlobalId, Option<i32>> = SecondaryMap::new();
    run_with(module, env, |&Candidate { module, caller, call, callee, calls, is_removable }| {
        if decided.contains(callee.id) {
            return false;
        }
        let allowance = *allowances[callee.id].get_or_insert_with(|| {
            let is_small = callee.inst_count() <= if only_sure { 8 } else { 40 };
            let saved = if is_removable && is_small { estimate::function_bytes(callee, module) } else { 0 };
            saved / calls as i32 - if only_sure && calls > 1 { 2 } else { 0 }
        });
        estimate::growth(caller, call, callee, module, allowance - 1).is_some()
    });
    if !only_sure {
        inline_sole_calls(module, env, &decided);
    }
}

/// The pass `always-inline`.
pub fn run_always(module: &mut Module, env: &Environment) {
    run_with(module, env, |site| site.module.call_has_attr(site.caller, site.call, AttrKind::AlwaysInline));
}

/// Inlines the calls that `rule` accepts, in callees before their callers, and deletes the functions that this leaves
/// unused. The rule is asked only where inlining is sound, and never about the calls that an inlined body brings.
pub fn run_with(module: &mut Module, env: &Environment, mut rule: impl FnMut(&Candidate) -> bool) {
    let graph = CallGraph::new(module);
    let mut calls: SecondaryMap<GlobalId, usize> = SecondaryMap::new();
    module.bodies.iter().for_each(|func| calls[func.id] = graph.calls_to(func.id).len());
    let mut copies: SecondaryMap<GlobalId, Option<Option<Copies>>> = SecondaryMap::new();
    let mut inlined = EntitySet::new();
    let removable = removable_functions(module, &graph);
    for &caller in graph.sccs().flatten() {
        for site in graph.calls_in(caller).iter().rev() {
            let (func, Some(callee)) = (&module.bodies[caller], module.bodies.get(site.callee)) else { continue };
            let is_removable = removable.contains(callee.id);
            let may_copy = match *copies[callee.id].get_or_insert_with(|| check_body(callee, module).ok()) {
                Some(Copies::Many) => true,
                Some(Copies::One) => is_removable && calls[callee.id] == 1,
                None => false,
            };
            let candidate =
                Candidate { module, caller: func, call: site.inst, callee, calls: calls[callee.id], is_removable };
            if !may_copy || check_call(func, site.inst, module).is_err() || !rule(&candidate) {
                continue;
            }
            calls[site.callee] -= 1;
            let has_moved = is_removable && calls[site.callee] == 0;
            for inner in inline_call(module, caller, site.inst).into_iter().filter(|_| !has_moved) {
                module.bodies[caller].callee(inner).into_iter().for_each(|id| calls[id] += 1);
            }
            copies[caller] = None;
            inlined.insert(site.callee);
            env.count("calls inlined", 1);
        }
    }
    delete_unused(module, env, &inlined);
}

/// Moves each function with one call into its caller.
fn inline_sole_calls(module: &mut Module, env: &Environment, decided: &EntitySet<GlobalId>) {
    let graph = CallGraph::new(module);
    let removable = removable_functions(module, &graph);
    let mut inlined = EntitySet::new();
    for &caller in graph.sccs().flatten().rev() {
        if inlined.contains(caller) {
            continue;
        }
        let is_recursive = graph.is_recursive(caller);
        let mut pending: Vec<Inst> = graph.calls_in(caller).iter().map(|site| site.inst).collect();
        while let Some(call) = pending.pop() {
            let func = &module.bodies[caller];
            let Some(callee) = func.callee(call).and_then(|id| module.bodies.get(id)) else { continue };
            let id = callee.id;
            if removable.contains(id)
                && graph.calls_to(id).len() == 1
                && !decided.contains(id)
                && !inlined.contains(id)
                && func.inst_count() + callee.inst_count() <= LARGEST_CALLER
                && !(is_recursive && has_large_frame(callee, module))
                && check_call(func, call, module).and_then(|()| check_body(callee, module)).is_ok()
            {
                pending.extend(inline_call(module, caller, call));
                inlined.insert(id);
                env.count("calls inlined", 1);
            }
        }
    }
    delete_unused(module, env, &inlined);
}

/// The functions that nothing but direct calls keeps in the module.
fn removable_functions(module: &Module, graph: &CallGraph) -> EntitySet<GlobalId> {
    let pinned = globaldce::named_in_assembly(module);
    let is_removable =
        |&id: &GlobalId| module[id].linkage.is_discardable() && !graph.is_address_taken(id) && !pinned.contains(id);
    let mut removable = EntitySet::new();
    removable.extend(module.bodies.iter().map(|func| func.id).filter(is_removable));
    removable
}

fn has_large_frame(func: &Function, module: &ModuleView) -> bool {
    let size = |inst| match func.op(inst) {
        Op::Alloca { ty, .. } => {
            let count = func.ctx.as_int(func.operand(inst, 0)).map_or(u64::MAX, |count| count.low_u64());
            module.layout.size_of(&func.ctx, ty).saturating_mul(count)
        }
        _ => 0,
    };
    func.insts(func.entry()).map(size).fold(0, u64::saturating_add) > LARGEST_RECURSIVE_FRAME
}

fn delete_unused(module: &mut Module, env: &Environment, inlined: &EntitySet<GlobalId>) {
    if !inlined.is_empty() {
        module.keep_promises();
        env.count("functions deleted", globaldce::remove_unreached(module, |id| inlined.contains(id)));
    }
}
