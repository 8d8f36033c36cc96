//! Tells whether anything has changed, so that repetition can stop and passes can be skipped.

use scrimp_ir::{
    Align, AttrList, CallConv, Const, Function, Global, GlobalId, Linkage, Module, ModuleView, Type, UnnamedAddr,
};

use super::Scope;
use super::pipeline::Step;

/// Stands for the content of a body. The revision alone would not notice that a body was built anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Version(u64, usize, usize);

impl Version {
    pub fn of(func: &Function) -> Version {
        Version(func.revision(), func.inst_capacity(), func.inst_count())
    }
}

/// The passes that have found nothing to do in a function as it now is.
#[derive(Clone, Debug, Default)]
pub(super) struct Settled {
    version: Version,
    passes: Vec<(&'static str, String)>,
}

impl Settled {
    pub fn has(&self, step: &Step, func: &Function) -> bool {
        let is_step = |(name, parameters): &(&str, String)| *name == step.pass.name && *parameters == step.parameters;
        self.version == Version::of(func) && self.passes.iter().any(is_step)
    }

    pub fn add(&mut self, step: &Step, func: &Function) {
        if std::mem::replace(&mut self.version, Version::of(func)) != self.version {
            self.passes.clear();
        }
        self.passes.push((step.pass.name, step.parameters.clone()));
    }
}

/// What passes change about a global, apart from a body.
#[derive(PartialEq, Eq)]
struct Summary {
    value_type: Type,
    linkage: Linkage,
    unnamed_addr: UnnamedAddr,
    align: Option<Align>,
    function: Option<(CallConv, AttrList)>,
    variable: Option<(bool, Option<Const>)>,
}

impl Summary {
    fn of(global: &Global) -> Summary {
        let &Global { value_type, linkage, unnamed_addr, align, .. } = global;
        let function = global.as_function().map(|info| (info.conv, info.attrs));
        let variable = global.as_variable().map(|variable| (variable.constant, variable.init));
        Summary { value_type, linkage, unnamed_addr, align, function, variable }
    }
}

/// The globals of a module at one time.
pub(super) struct Globals(Vec<(GlobalId, Summary)>);

impl Globals {
    pub fn of(module: &ModuleView) -> Globals {
        Globals(module.globals().map(|(id, global)| (id, Summary::of(global))).collect())
    }

    /// Whether one of them that is still there has changed.
    pub fn any_altered(&self, module: &ModuleView) -> bool {
        self.0.iter().any(|(id, before)| module.get(*id).is_some_and(|global| Summary::of(global) != *before))
    }
}

/// Something that is equal before and after passes that changed nothing in a scope.
pub(super) fn state(module: &Module, scope: Scope) -> impl Eq + use<> {
    let ids = scope.map_or_else(|| module.global_ids(), <[_]>::to_vec);
    let describe = |id| (id, module.get(id).map(Summary::of), module.bodies.get(id).map(Version::of));
    ids.into_iter().map(describe).collect::<Vec<_>>()
}
