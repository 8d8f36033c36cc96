//! What a pass is.

use scrimp_ir::{Block, Function, GlobalId, Module};

use crate::analysis::loops::{Loop, Loops};
use crate::analysis::regions::{Region, Regions};
use crate::{Environment, PassContext};

/// A function that transforms or reports on code, and the name by which a pipeline asks for it.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub name: &'static str,
    /// One line for `--print-passes`.
    pub description: &'static str,
    pub kind: PassKind,
}

/// What a pass is run on. The constructors of [`Pass`] say in what order.
#[derive(Clone, Copy, Debug)]
pub enum PassKind {
    Module(fn(&mut Module, &Environment)),
    Scc(fn(&mut Module, &[GlobalId], &Environment)),
    Function(fn(&mut Function, &PassContext)),
    Loop(fn(&mut Function, &Loops, Loop, &PassContext)),
    Region(fn(&mut Function, &Regions, Region, &PassContext)),
    Block(fn(&mut Function, Block, &PassContext)),
    ModulePrinter(fn(&Module, &Environment)),
    FunctionPrinter(fn(&Function, &PassContext)),
}

impl Pass {
    /// A pass over the whole module. It must itself leave alone what [`is_frozen`](Self::is_frozen).
    pub const fn module(name: &'static str, run: fn(&mut Module, &Environment), description: &'static str) -> Pass {
        Pass { name, description, kind: PassKind::Module(run) }
    }

    /// A pass over each group of functions that call one another, callees first.
    /// It must itself leave alone what [`is_frozen`](Self::is_frozen).
    pub const fn scc(
        name: &'static str,
        run: fn(&mut Module, &[GlobalId], &Environment),
        description: &'static str,
    ) -> Pass {
        Pass { name, description, kind: PassKind::Scc(run) }
    }

    /// A pass over each function. It runs on several at once, and so sees no other body.
    pub const fn function(name: &'static str, run: fn(&mut Function, &PassContext), description: &'static str) -> Pass {
        Pass { name, description, kind: PassKind::Function(run) }
    }

    /// A pass over each loop, inner ones first.
    pub const fn each_loop(
        name: &'static str,
        run: fn(&mut Function, &Loops, Loop, &PassContext),
        description: &'static str,
    ) -> Pass {
        Pass { name, description, kind: PassKind::Loop(run) }
    }

    /// A pass over each single-entry single-exit region, inner ones first and the whole function last.
    pub const fn region(
        name: &'static str,
        run: fn(&mut Function, &Regions, Region, &PassContext),
        description: &'static str,
    ) -> Pass {
        Pass { name, description, kind: PassKind::Region(run) }
    }

    /// A pass over each block, in the order of the text.
    pub const fn block(
        name: &'static str,
        run: fn(&mut Function, Block, &PassContext),
        description: &'static str,
    ) -> Pass {
        Pass { name, description, kind: PassKind::Block(run) }
    }

    /// A report on the module, written with [`Environment::print`].
    pub const fn module_printer(name: &'static str, run: fn(&Module, &Environment), description: &'static str) -> Pass {
        Pass { name, description, kind: PassKind::ModulePrinter(run) }
    }

    /// A report on each function, frozen ones included, written with [`PassContext::print`].
    pub const fn printer(name: &'static str, run: fn(&Function, &PassContext), description: &'static str) -> Pass {
        Pass { name, description, kind: PassKind::FunctionPrinter(run) }
    }

    /// Whether this is a printer, which cannot change the code.
    pub fn only_prints(&self) -> bool {
        matches!(self.kind, PassKind::ModulePrinter(_) | PassKind::FunctionPrinter(_))
    }

    /// Whether a function's body must stay as it is, because it is `optnone` or `naked`.
    pub fn is_frozen(module: &scrimp_ir::ModuleView, function: GlobalId) -> bool {
        use scrimp_ir::AttrKind::{Naked, OptNone};
        module.has_fn_attr(function, OptNone) || module.has_fn_attr(function, Naked)
    }
}
