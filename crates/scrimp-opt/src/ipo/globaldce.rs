//! Deletes the functions, variables, aliases and declarations that nothing can reach.
//!
//! The roots are the definitions that other modules may name, which include the `llvm.used` lists, and whatever
//! assembly text mentions. The members of a comdat stay or go together, as the linker takes the group from one object.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Const, ConstKind, EntitySet, Function, GlobalId, Module, SecondaryMap, Str};

use crate::Environment;

/// The pass `globaldce`.
pub fn run(module: &mut Module, env: &Environment) {
    env.count("globals deleted", remove_unreached(module, |_| true));
}

/// Deletes the unreachable globals among those that `is_candidate` accepts. Returns how many went.
pub fn remove_unreached(module: &mut Module, is_candidate: impl Fn(GlobalId) -> bool) -> usize {
    let mut mentions: SecondaryMap<GlobalId, Vec<Const>> = SecondaryMap::new();
    for (id, constants) in module.bodies.par_iter().map(|func| (func.id, addresses_in(func))).collect::<Vec<_>>() {
        mentions[id] = constants;
    }
    let mut groups: FxHashMap<Str, Vec<GlobalId>> = FxHashMap::default();
    for (id, comdat) in module.globals().filter_map(|(id, global)| Some((id, global.comdat?))) {
        groups.entry(comdat.name).or_default().push(id);
    }
    let in_assembly = named_in_assembly(module);
    let is_root = |&id: &GlobalId| {
        let is_offered = !module[id].is_declaration() && !module[id].linkage.is_discardable();
        is_offered || in_assembly.contains(id) || !is_candidate(id)
    };
    let mut pending: Vec<GlobalId> = module.global_ids().into_iter().filter(is_root).collect();
    let (mut reached, mut seen) = (EntitySet::new(), FxHashSet::default());
    while let Some(id) = pending.pop() {
        if !reached.insert(id) {
            continue;
        }
        pending.extend(module[id].comdat.and_then(|comdat| groups.remove(&comdat.name)).into_iter().flatten());
        for constant in module[id].operands().chain(std::mem::take(&mut mentions[id])) {
            if seen.insert(constant) {
                module.ctx.for_each_global(constant, |other| pending.push(other));
            }
        }
    }
    let dead: Vec<GlobalId> = module.global_ids().into_iter().filter(|&id| !reached.contains(id)).collect();
    dead.iter().for_each(|&id| _ = module.remove_global(id));
    dead.len()
}

/// The globals whose names stand in module-level or inline assembly.
pub fn named_in_assembly(module: &Module) -> EntitySet<GlobalId> {
    let words = module.assembly_words();
    let is_named = |&id: &GlobalId| {
        let name = &**module.name(id);
        // A leading 1 says that the rest is the symbol, whatever the target's habits.
        words.contains(name.strip_prefix(b"\x01").unwrap_or(name))
    };
    let mut named = EntitySet::new();
    if !words.is_empty() {
        named.extend(module.global_ids().into_iter().filter(is_named));
    }
    named
}

/// The constant operands that may mention a global.
fn addresses_in(func: &Function) -> Vec<Const> {
    let constants = func.all_insts().flat_map(|inst| func.operands(inst)).filter_map(|operand| operand.as_const());
    constants.filter(|&constant| !matches!(func.ctx.constant(constant).kind, ConstKind::Int(_))).collect()
}
