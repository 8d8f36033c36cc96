//! Gives the calls that pass one constant a copy of the function with that constant built in.
//!
//! ```text
//! call @emit(%x, i32 1), many times    =>    call @emit.1(%x)
//! ```
//!
//! The calls get shorter and the copy may fold to little, but there is a function more, so only a trial can say
//! whether it pays. Where every call passes one of a few constants, the original goes.

use indexmap::IndexMap;
use scrimp_ir::{AttrKind, Const, GlobalId, Inst, Module, Value};

use super::calls::Calls;
use super::function_attrs::allow_arguments_as_globals;
use super::inline::estimate;
use super::signature::{Shape, reshapable_functions};
use super::trial::Scales;
use crate::Environment;
use crate::analysis::call_graph::CallGraph;
use crate::utils::inline::{Copies, check_body, copy_function};

/// How many times the module's instructions the trials may compile.
const BUDGET: usize = 1;
/// How many copies of a function one parameter may lead to.
const MAX_COPIES: usize = 3;

type Sites = Vec<(GlobalId, Inst)>;

/// The pass `specialize`.
pub fn run(module: &mut Module, env: &Environment) {
    let Some(mut scales) = Scales::new(module, env, BUDGET) else { return };
    let graph = CallGraph::new(module);
    let reshapable = reshapable_functions(module, &graph);
    let mut calls = Calls::new(module);
    for &id in graph.sccs().flatten().filter(|&&id| reshapable.contains(id) && !graph.is_recursive(id)) {
        if graph.calls_to(id).len() < 2 || check_body(&module.bodies[id], module) != Ok(Copies::Many) {
            continue;
        }
        for index in 0..module.bodies[id].args().len() {
            let Some((groups, is_complete)) = choose(module, &calls, id, index) else { continue };
            let callers = groups.iter().flat_map(|(_, sites)| sites).map(|&(caller, _)| caller);
            let mut touched: Vec<GlobalId> = callers.chain(is_complete.then_some(id)).collect();
            touched.sort_unstable();
            touched.dedup();
            let mut copies = Vec::new();
            let verdict = scales.attempt(module, &touched, |module| {
                for (position, (constant, sites)) in groups.iter().enumerate() {
                    let is_last = is_complete && position + 1 == groups.len();
                    let target = if is_last { id } else { copy_function(module, id) };
                    copies.extend((!is_last).then_some(target));
                    build_in(module, target, index, *constant, sites);
                }
                copies.clone()
            });
            if verdict == Some(true) {
                touched.iter().chain(&copies).for_each(|&id| calls.rescan(&module.bodies[id]));
                env.count("functions specialized", 1);
                break;
            }
        }
    }
}

/// The constants for one parameter that look worth a copy, with their calls, and whether those are all the calls.
fn choose(module: &Module, calls: &Calls, id: GlobalId, index: usize) -> Option<(Vec<(Const, Sites)>, bool)> {
    let callee = &module.bodies[id];
    if module.ctx.has_attr(module.attributes(id).param(index), AttrKind::ByVal) {
        return None;
    }
    let mut groups: IndexMap<Option<Const>, Sites> = IndexMap::new();
    for (caller, call) in calls.to(id) {
        groups.entry(module.bodies[caller].call_args(call)[index].as_const()).or_default().push((caller, call));
    }
    let is_complete = !groups.contains_key(&None) && (2..=MAX_COPIES).contains(&groups.len());
    let mut groups: Vec<(Const, Sites)> = groups.into_iter().filter_map(|(it, sites)| Some((it?, sites))).collect();
    if groups.is_empty() {
        return None;
    }
    let size = estimate::function_bytes(callee, module);
    // What a copy costs beyond the arguments that its calls no longer set.
    let loss = |(constant, sites): &(Const, Sites)| {
        let saved = sites.len() as i32 * (2 + estimate::constant_bytes(module, *constant));
        let known = [(Value::arg(index), *constant)];
        estimate::folded_bytes(callee, module, known.into_iter(), size + saved).map_or(size, |copy| copy + 6 - saved)
    };
    if is_complete && groups.iter().map(loss).sum::<i32>() < size + size / 8 {
        return Some((groups, true));
    }
    groups.retain(|group| group.1.len() > 1);
    groups.sort_by_key(|(_, sites)| std::cmp::Reverse(sites.len()));
    groups.truncate(MAX_COPIES);
    groups.retain(|group| loss(group) < 0);
    (!groups.is_empty()).then_some((groups, false))
}

/// Replaces a parameter of `target` by a constant, and sends `sites` there.
fn build_in(module: &mut Module, target: GlobalId, index: usize, constant: Const, sites: &Sites) {
    let Module { view, bodies } = module;
    let func = &mut bodies[target];
    let shape = Shape::new(func, (0..func.args().len()).filter(|&kept| kept != index), &[], func.return_type());
    func.replace_all_uses(Value::arg(index), constant);
    if func.ty(constant).is_ptr() {
        allow_arguments_as_globals(view, target);
    }
    shape.apply(func, view);
    for &(caller, call) in sites {
        bodies[caller].set_operand(call, 0, view.address(target));
        shape.apply_to_call(&mut bodies[caller], call, &[], |_, result| Some(result));
    }
}
