//! Passes that show what an analysis found. They name values as the printed IR does.

pub mod alias;
pub mod bits;
pub mod dataflow;
pub mod functions;
pub mod graphs;
pub mod picture;
pub mod structure;

use scrimp_ir::{GlobalId, Module, ModuleView};
pub use scrimp_llvm::print::FunctionPrinter;

use crate::Environment;

/// The pass `print`.
pub fn module(module: &Module, env: &Environment) {
    env.print(scrimp_llvm::print::module(module));
}

/// A global's name as the printed IR spells it, without the `@`.
pub fn global_name(module: &ModuleView, id: GlobalId) -> String {
    scrimp_llvm::print::global(module, id).split_off(1)
}
