//! `--wrap=NAME`: references to `NAME` go to `__wrap_NAME`, and references to `__real_NAME` go to `NAME`.
//!
//! The linker cannot see references between modules that we have merged, so we redirect them. It then wraps the merged
//! object too, which must not redirect them a second time.

use rustc_hash::FxHashMap;
use scrimp_ir::{Context, FunctionInfo, Global, GlobalId, GlobalKind, Linkage, Module, Str, Variable};

use super::command::CommandLine;

/// The symbols that are wrapped.
#[derive(Default)]
pub struct Wraps(Vec<Wrap>);

#[derive(PartialEq)]
struct Wrap {
    name: Str,
    wrapper: Str,
    real: Str,
}

impl Wraps {
    pub fn new(ctx: &Context, line: &CommandLine) -> Wraps {
        let mut wraps = Vec::new();
        for name in line.values(&["wrap"]) {
            let [name, wrapper, real] = ["", "__wrap_", "__real_"]
                .map(|prefix| ctx.intern([prefix.as_bytes(), name.as_encoded_bytes()].concat()));
            let wrap = Wrap { name, wrapper, real };
            if !wraps.contains(&wrap) {
                wraps.push(wrap);
            }
        }
        Wraps(wraps)
    }

    /// The symbol that a reference to `name` reaches.
    pub fn target(&self, name: Str) -> Str {
        let redirect =
            |wrap: &Wrap| (name == wrap.name).then_some(wrap.wrapper).or((name == wrap.real).then_some(wrap.name));
        self.0.iter().find_map(redirect).unwrap_or(name)
    }

    /// Redirects the references of one input. lld also does so in the file that has the definition; GNU ld does not.
    pub fn redirect(&self, module: &mut Module, even_if_defined: bool) {
        let ctx = module.ctx.clone();
        let mut replacements = FxHashMap::default();
        let names = self.0.iter().flat_map(|wrap| [wrap.name, wrap.real]);
        let found: Vec<GlobalId> = names.filter_map(|name| module.find(ctx.text(name))).collect();
        for id in found {
            let global = &module[id];
            if global.linkage.is_local() || !(global.is_declaration() || even_if_defined) {
                continue;
            }
            let target = self.target(global.name());
            let declaration = declaration_like(global, target);
            let target = module.find(ctx.text(target)).unwrap_or_else(|| module.add_global(declaration));
            replacements.insert(id, module.address(target));
        }
        // An alias is another name for the definition, not a reference to the symbol.
        let aliases = module.globals().filter(|(_, global)| matches!(global.kind, GlobalKind::Alias(_)));
        let aliases: Vec<_> = aliases.map(|(id, global)| (id, global.kind.clone())).collect();
        module.replace_globals(&replacements);
        aliases.into_iter().for_each(|(id, kind)| module[id].kind = kind);
    }

    /// Renames things in the merged module so that the linker's own wrapping changes nothing.
    pub fn shield(&self, module: &mut Module) {
        let ctx = module.ctx.clone();
        for wrap in &self.0 {
            let Some(id) = module.find(ctx.text(wrap.name)).filter(|&id| !module[id].linkage.is_local()) else {
                continue;
            };
            // Nothing refers to a declaration of this name any more.
            if let Some(real) = module.find(ctx.text(wrap.real)).filter(|&real| module[real].is_declaration()) {
                module.remove_global(real);
            }
            let original = module[id].clone();
            module.rename(id, wrap.real);
            if !original.is_declaration() {
                module.rename(id, ctx.intern([ctx.text(wrap.name), &b".real"[..]].concat()));
                module[id].make_internal();
                let mut alias = Global::new(wrap.name, original.value_type, GlobalKind::Alias(module.address(id)));
                (alias.visibility, alias.dso_local) = (original.visibility, original.dso_local);
                alias.thread_local = original.thread_local;
                alias.linkage = if original.linkage.is_exact() { Linkage::External } else { Linkage::WeakAny };
                module.add_global(alias);
            }
        }
    }
}

/// A declaration with the type of `model`. It promises nothing, since a wrapper may do anything.
fn declaration_like(model: &Global, name: Str) -> Global {
    let kind = match &model.kind {
        GlobalKind::Function(info) => GlobalKind::Function(FunctionInfo { conv: info.conv, ..FunctionInfo::default() }),
        _ => GlobalKind::Variable(Variable::default()),
    };
    let mut declaration = Global::new(name, model.value_type, kind);
    (declaration.addr_space, declaration.thread_local) = (model.addr_space, model.thread_local);
    if model.linkage == Linkage::ExternWeak {
        declaration.linkage = Linkage::ExternWeak;
    }
    declaration
}
