//! Chooses who extends a narrow parameter or result of a local function to a whole register.
//!
//! With `zeroext` or `signext` the side that makes the value extends it; without, the side that needs the high bits
//! does. The meaning is the same as long as the function and its calls agree, so a trial picks the smallest.

use scrimp_ir::{AttrKind, AttrList, CallInfo, Context, GlobalId, Module, Type};

use super::calls::Calls;
use super::signature::reshapable_functions;
use super::trial::Scales;
use crate::Environment;
use crate::analysis::call_graph::CallGraph;

/// How many times the module's instructions the trials may compile.
const BUDGET: usize = 1;
const EXTENSIONS: [AttrKind; 2] = [AttrKind::ZeroExt, AttrKind::SignExt];

/// The pass `choose-extensions`.
pub fn run(module: &mut Module, env: &Environment) {
    let Some(mut scales) = Scales::new(module, env, BUDGET).map(Scales::without_tidying) else { return };
    let graph = CallGraph::new(module);
    let reshapable = reshapable_functions(module, &graph);
    let (ctx, calls) = (module.ctx.clone(), Calls::new(module));
    let word = module.layout.pointer_bits(0);
    for &id in graph.sccs().flatten().filter(|&&id| reshapable.contains(id)) {
        let signature = ctx.signature(module[id].value_type);
        let places = signature.params.iter().enumerate().map(|(index, &ty)| (Some(index), ty));
        let is_narrow = |&(_, ty): &(_, Type)| ty.int_bits().is_some_and(|bits| bits < word);
        for (place, ty) in places.chain([(None, signature.ret)]).filter(is_narrow) {
            let touched: Vec<GlobalId> = calls.callers(id).filter(|&caller| caller != id).chain([id]).collect();
            let own = module.attributes(id);
            let set = place.map_or(own.ret, |index| own.param(index));
            let current = EXTENSIONS.into_iter().find(|&kind| ctx.has_attr(set, kind));
            let choices = [None, Some(AttrKind::ZeroExt), Some(AttrKind::SignExt)];
            for &choice in choices[..if ty == Type::I1 { 2 } else { 3 }].iter().filter(|&&choice| choice != current) {
                let verdict = scales.attempt(module, &touched, |module| {
                    if let Some(info) = module[id].as_function_mut() {
                        info.attrs = extended(&ctx, info.attrs, place, choice);
                    }
                    for (caller, call) in calls.to(id) {
                        let info = module.bodies[caller].call_info(call).expect("the instruction is a call").clone();
                        let attrs = extended(&ctx, info.attrs, place, choice);
                        module.bodies[caller].set_call_info(call, CallInfo { attrs, ..info });
                    }
                    Vec::new()
                });
                env.count("extensions changed", usize::from(verdict == Some(true)));
            }
        }
    }
}

/// `attrs` with another extension for a parameter, or for `None` the result.
fn extended(ctx: &Context, attrs: AttrList, place: Option<usize>, extension: Option<AttrKind>) -> AttrList {
    ctx.edit_attrs(attrs, |all| {
        let set = match place {
            Some(index) => all.param_mut(index),
            None => &mut all.ret,
        };
        let bare = ctx.without_attrs(*set, &EXTENSIONS);
        *set = extension.map_or(bare, |kind| ctx.with_attr(bare, kind));
    })
}
