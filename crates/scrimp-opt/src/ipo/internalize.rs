//! Hides every definition from other modules, except those named in `internalize<preserve-gv=main;preserve-gv=...>`.
//!
//! That is sound if the module is the whole program and the list names its entry points. What `llvm.used` or assembly
//! text names stays as it is, and so does a comdat of which any member stays.

use rustc_hash::FxHashSet;
use scrimp_ir::{DllStorage, GlobalId, Linkage, Module};

use super::globaldce::named_in_assembly;
use crate::Environment;

/// The pass `internalize`.
pub fn run(module: &mut Module, env: &Environment) {
    let names = env.parameters.split(';').map(|entry| entry.strip_prefix("preserve-gv=").unwrap_or(entry));
    let mut public = module.used_globals();
    public.extend(names.filter_map(|name| module.find(name)));
    let in_assembly = named_in_assembly(module);
    let stays = |id: GlobalId| {
        let global = &module[id];
        public.contains(&id)
            || in_assembly.contains(id)
            || global.is_declaration()
            || global.dll_storage == DllStorage::Export
            || global.as_variable().is_some_and(|variable| variable.externally_initialized)
            || matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally)
    };
    let visible = module.global_ids().into_iter().filter(|&id| !module[id].linkage.is_local());
    let (kept, mut hidden): (Vec<GlobalId>, Vec<GlobalId>) = visible.partition(|&id| stays(id));
    let groups: FxHashSet<_> = kept.iter().filter_map(|&id| module[id].comdat).collect();
    hidden.retain(|&id| module[id].comdat.is_none_or(|comdat| !groups.contains(&comdat)));
    env.count("globals hidden", hidden.len());
    hidden.into_iter().for_each(|id| module[id].make_internal());
    // The linker must not trade a group that is now private for another object's of the same name.
    for id in module.global_ids() {
        module[id].comdat.take_if(|comdat| !groups.contains(comdat));
    }
}
