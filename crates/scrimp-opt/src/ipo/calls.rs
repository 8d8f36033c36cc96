//! The direct calls of a module, kept up to date while a pass changes one function after another.

use std::collections::BTreeMap;

use scrimp_ir::{Function, GlobalId, Inst, Module, SecondaryMap};

/// An index from callees to their calls.
pub struct Calls {
    by_callee: SecondaryMap<GlobalId, BTreeMap<GlobalId, Vec<Inst>>>,
    /// The functions under which each caller is listed.
    callees: SecondaryMap<GlobalId, Option<Vec<GlobalId>>>,
}

impl Calls {
    /// The calls as they are now.
    pub fn new(module: &Module) -> Calls {
        let mut calls = Calls { by_callee: SecondaryMap::new(), callees: SecondaryMap::new() };
        module.bodies.iter().for_each(|func| calls.rescan(func));
        calls
    }

    /// Each call of a function with its caller. Those of one caller come together, in the order of its text.
    pub fn to(&self, callee: GlobalId) -> impl Iterator<Item = (GlobalId, Inst)> + Clone {
        self.by_callee[callee].iter().flat_map(|(&caller, calls)| calls.iter().map(move |&call| (caller, call)))
    }

    /// The functions that call `callee`.
    pub fn callers(&self, callee: GlobalId) -> impl Iterator<Item = GlobalId> {
        self.by_callee[callee].keys().copied()
    }

    /// Whether a function's calls are listed.
    pub fn has(&self, caller: GlobalId) -> bool {
        self.callees[caller].is_some()
    }

    /// Lists the calls of a function that is new or has changed.
    pub fn rescan(&mut self, func: &Function) {
        self.forget(func.id);
        let mut callees = Vec::new();
        for (call, callee) in func.all_insts().filter_map(|inst| Some((inst, func.callee(inst)?))) {
            self.by_callee[callee].entry(func.id).or_default().push(call);
            callees.push(callee);
        }
        self.callees[func.id] = Some(callees);
    }

    /// Drops the calls of a function that is as good as deleted.
    pub fn forget(&mut self, caller: GlobalId) {
        for callee in self.callees[caller].take().into_iter().flatten() {
            self.by_callee[callee].remove(&caller);
        }
    }
}
