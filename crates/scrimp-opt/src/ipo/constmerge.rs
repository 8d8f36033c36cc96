//! Keeps one of several local constants with the same content.
//!
//! At most one of them may have a significant address, since the program could otherwise tell. A constant with a
//! section of its own, or one that something outside the IR names, is left alone.

use rustc_hash::FxHashMap;
use scrimp_ir::{Const, GlobalId, Module, UnnamedAddr};

use super::globaldce::named_in_assembly;
use crate::Environment;

/// The pass `constmerge`.
pub fn run(module: &mut Module, env: &Environment) {
    let (ctx, used, in_assembly) = (module.ctx.clone(), module.used_globals(), named_in_assembly(module));
    let content = |id: GlobalId| {
        let global = &module[id];
        let is_placed = global.section.is_some() || global.thread_local.is_some() || global.comdat.is_some();
        let is_described = ctx.attached(global.attachments).iter().any(|&(kind, _)| ctx.text(kind) != "dbg");
        let is_pinned = is_placed || is_described || used.contains(&id) || in_assembly.contains(id);
        let content = global.constant_content().filter(|_| global.linkage.is_local() && !is_pinned)?;
        Some((id, (content, global.addr_space)))
    };
    let mut candidates: Vec<_> = module.global_ids().into_iter().filter_map(content).collect();
    candidates.sort_by_key(|&(id, _)| module[id].unnamed_addr != UnnamedAddr::No);

    let mut keepers: FxHashMap<(Const, u32), GlobalId> = FxHashMap::default();
    let (mut replacements, mut merged) = (FxHashMap::default(), Vec::new());
    for (id, content) in candidates {
        let keeper = *keepers.entry(content).or_insert(id);
        if keeper == id || module[id].unnamed_addr == UnnamedAddr::No {
            continue;
        }
        let align =
            |id: GlobalId| module[id].align.unwrap_or(module.layout.preferred_align(&ctx, module[id].value_type));
        let (wanted, own) = (align(id), align(keeper));
        if wanted > own {
            module[keeper].align = Some(wanted);
        }
        replacements.insert(id, module.address(keeper));
        merged.push(id);
    }
    module.replace_globals(&replacements);
    env.count("constants merged", merged.len());
    merged.into_iter().for_each(|id| _ = module.remove_global(id));
}
