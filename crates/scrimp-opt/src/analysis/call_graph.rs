//! Which functions call which.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use scrimp_ir::{Const, ConstKind, EntityRef, EntitySet, Function, GlobalId, Inst, Module, ModuleView};

use super::graph::{Components, Lists};

/// A call, `invoke` or `callbr` that names a function. Its type may differ from the function's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub caller: GlobalId,
    pub inst: Inst,
    pub callee: GlobalId,
}

/// The direct calls of a module, those of intrinsics included.
#[derive(Clone, Debug)]
pub struct CallGraph {
    by_caller: Lists<CallSite>,
    by_callee: Lists<CallSite>,
    address_taken: EntitySet<GlobalId>,
    calls_indirectly: EntitySet<GlobalId>,
    recursive: EntitySet<GlobalId>,
    components: Components<GlobalId>,
}

#[derive(Default)]
struct Scan {
    calls: Vec<CallSite>,
    /// The constants that may hold an address and are not the callee of a direct call.
    mentions: Vec<Const>,
    calls_indirectly: Option<GlobalId>,
}

fn scan(func: &Function, module: &ModuleView) -> Scan {
    let mut scan = Scan::default();
    for inst in func.all_insts() {
        let mut operands = func.operands(inst);
        if let Some(callee) = func.callee(inst).filter(|&callee| module[callee].as_function().is_some()) {
            scan.calls.push(CallSite { caller: func.id, inst, callee });
            operands = &operands[1..];
        } else if func.op(inst).call_sig().is_some() {
            scan.calls_indirectly = Some(func.id);
        }
        let constants = operands.iter().filter_map(|operand| operand.as_const());
        scan.mentions.extend(constants.filter(|&constant| func.ctx.as_int(constant).is_none()));
    }
    scan
}

impl CallGraph {
    /// The graph of a module.
    pub fn new(module: &Module) -> CallGraph {
        let scans: Vec<Scan> = module.bodies.par_iter().map(|func| scan(func, module)).collect();
        let group = |key: fn(&CallSite) -> GlobalId| {
            let calls = scans.iter().flat_map(|scan| &scan.calls);
            Lists::group(module.global_capacity(), &calls.map(|call| (key(call).index(), *call)).collect::<Vec<_>>())
        };
        let (by_caller, by_callee) = (group(|call| call.caller), group(|call| call.callee));

        let mut pending: Vec<Const> = module.globals().flat_map(|(_, global)| global.operands()).collect();
        pending.extend(scans.iter().flat_map(|scan| &scan.mentions));
        let (mut seen, mut address_taken) = (FxHashSet::default(), EntitySet::new());
        while let Some(constant) = pending.pop() {
            match &module.ctx.constant(constant).kind {
                ConstKind::Global(id) | ConstKind::BlockAddress { function: id, .. } => _ = address_taken.insert(*id),
                kind if !kind.operands().is_empty() && seen.insert(constant) => pending.extend(kind.operands()),
                _ => {}
            }
        }

        let has_body = |&id: &GlobalId| module.bodies.get(id).is_some();
        let callees = |id: GlobalId| by_caller.get(id.index()).iter().map(|call| call.callee).filter(has_body);
        let defined = module.globals().map(|(id, _)| id).filter(has_body);
        let components = Components::new(defined, module.global_capacity(), callees);
        let mut calls_indirectly = EntitySet::new();
        calls_indirectly.extend(scans.iter().filter_map(|scan| scan.calls_indirectly));
        let stays_within = |call: &&CallSite| components.index_of(call.callee) == components.index_of(call.caller);
        let mut recursive = EntitySet::new();
        recursive.extend(scans.iter().flat_map(|scan| &scan.calls).filter(stays_within).map(|call| call.caller));
        CallGraph { by_caller, by_callee, address_taken, calls_indirectly, recursive, components }
    }

    /// The direct calls in a function, in order.
    pub fn calls_in(&self, caller: GlobalId) -> &[CallSite] {
        self.by_caller.get(caller.index())
    }

    /// The direct calls of a function.
    pub fn calls_to(&self, callee: GlobalId) -> &[CallSite] {
        self.by_callee.get(callee.index())
    }

    /// Whether the module mentions a function other than to call it: as a value, in an alias or in a `blockaddress`.
    pub fn is_address_taken(&self, function: GlobalId) -> bool {
        self.address_taken.contains(function)
    }

    /// Whether a function calls through a pointer or an alias, or holds inline assembly.
    pub fn calls_indirectly(&self, caller: GlobalId) -> bool {
        self.calls_indirectly.contains(caller)
    }

    /// The strongly connected components of the functions with bodies, callees before their callers.
    pub fn sccs(&self) -> impl DoubleEndedIterator<Item = &[GlobalId]> + ExactSizeIterator + Clone {
        self.components.iter()
    }

    /// The position in [`CallGraph::sccs`] of a function with a body.
    pub fn scc_index(&self, function: GlobalId) -> Option<usize> {
        self.components.index_of(function)
    }

    /// Whether a function is on a cycle of direct calls.
    pub fn is_recursive(&self, function: GlobalId) -> bool {
        self.recursive.contains(function)
    }
}
