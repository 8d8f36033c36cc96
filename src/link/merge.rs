//! Merges the loaded bitcode into one module, in which only what others can reach is visible.

use rustc_hash::FxHashSet;
use scrimp_ir::{GlobalId, LinkInput, Linkage, Module, Str, link_modules};

use super::Link;
use super::inputs::Strength;
use super::resolve::Resolution;
use crate::{Diagnostic, Result};

impl Link<'_> {
    /// The whole program.
    pub(super) fn merge(&mut self, resolution: &Resolution) -> Result<Module> {
        let ctx = self.inputs.ctx.clone();
        let assigned: FxHashSet<Str> = self.script.assigned.iter().map(|name| ctx.intern(name)).collect();
        let mut strongly_defined = FxHashSet::default();
        let mut modules = Vec::new();
        for &index in &resolution.loaded {
            let object = &mut self.inputs.objects[index];
            let mut input = LinkInput::new(object.name.to_string(), object.take_module(&ctx)?);
            for definition in &object.symbols().definitions {
                let name = definition.name;
                let is_second = definition.strength == Strength::Strong && !strongly_defined.insert(name);
                // The linker sizes a common symbol by all its definitions, and a script may use the one it replaces.
                let stays = definition.strength == Strength::Common || assigned.contains(&name);
                if resolution.overridden.contains(&name) && !stays || is_second && self.line.allows_duplicates() {
                    input.overridden.extend(input.module.find(ctx.text(name)));
                }
            }
            self.inputs.wraps.redirect(&mut input.module, self.linker.is_lld);
            modules.push(input);
        }
        let mut module = link_modules(modules).map_err(Diagnostic::error)?.module;
        self.internalize(&mut module, resolution, &assigned);
        self.inputs.wraps.shield(&mut module);
        self.pin_sections(&mut module);
        Ok(module)
    }

    fn internalize(&self, module: &mut Module, resolution: &Resolution, assigned: &FxHashSet<Str>) {
        let words = module.assembly_words();
        let in_assembly = module.globals().filter(|&(id, _)| words.contains(&**module.name(id)));
        let in_assembly: Vec<GlobalId> =
            in_assembly.filter(|(_, global)| !global.is_declaration()).map(|(id, _)| id).collect();
        module.mark_used(&in_assembly);
        let used = module.used_globals();
        let helpers: FxHashSet<Str> =
            scrimp_riscv::runtime_functions().iter().map(|name| module.ctx.intern(name)).collect();

        for id in module.global_ids() {
            let global = &mut module[id];
            let name = global.name();
            if global.is_declaration() || matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally) {
                continue;
            }
            let is_contested = resolution.contested.contains(&name);
            let is_visible = resolution.roots.contains(&name) || used.contains(&id) || is_contested;
            if self.line.makes_executable() {
                global.comdat = None;
            }
            global.linkage = match global.linkage {
                local if local.is_local() => local,
                _ if !is_visible => {
                    global.make_internal();
                    global.comdat = None;
                    Linkage::Internal
                }
                _ if assigned.contains(&name) => Linkage::WeakAny,
                Linkage::Common if is_contested => Linkage::Common,
                // This is the definition that will run, and saying so lets the optimizer look into it.
                _ if self.line.makes_executable() => Linkage::External,
                Linkage::LinkOnceAny => Linkage::WeakAny,
                Linkage::LinkOnceOdr => Linkage::WeakOdr,
                other => other,
            };
            // A call that the back end adds must not find a function whose convention the optimizer may have changed.
            // It stays undefined instead, which is how we learn that the helper is needed.
            if global.linkage.is_local() && helpers.contains(&name) && !used.contains(&id) {
                let renamed = module.ctx.intern([module.name(id), &b".local"[..]].concat());
                module.rename(id, renamed);
            }
        }
    }

    /// Makes explicit the sections of functions that the script singles out, so that the optimizer respects them.
    fn pin_sections(&self, module: &mut Module) {
        let functions: Vec<GlobalId> = module.bodies.iter().map(|body| body.id).collect();
        for id in functions {
            let section = [&b".text."[..], module.name(id)].concat();
            if module[id].section.is_none() && self.placement.singles_out(&section) {
                module[id].section = Some(module.ctx.intern(section));
            }
        }
        // A variable's section depends on more than its name, so it is kept as it is instead.
        let is_singled_out = |&id: &GlobalId| {
            let prefix = if module[id].linkage == Linkage::Private { ".L" } else { "" };
            let section = |family: &str| [family.as_bytes(), prefix.as_bytes(), module.name(id)].concat();
            let families = [".data.", ".bss.", ".rodata.", ".sdata.", ".sbss.", ".srodata."];
            module[id].as_variable().is_some_and(|variable| variable.init.is_some())
                && module[id].section.is_none()
                && families.iter().any(|family| self.placement.singles_out(&section(family)))
        };
        module.mark_used(&module.global_ids().into_iter().filter(is_singled_out).collect::<Vec<_>>());
    }
}
