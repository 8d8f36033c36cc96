//! Passes that show what an analysis found. They name values as the printed IR does.

pub mod alias;
pub mod bits;
pub mod dataflow;
pub mod functions;
pub mod graphs;
pub mod picture;
pub mod structure;

use scrimp_ir::{EntityRef, Function, GlobalId, Module, ModuleView, Type, Value};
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

/// A copy in which every value has a name, which unlike its number does not shift from pass to pass.
pub fn with_lasting_names(func: &Function) -> Function {
    let mut named = func.clone();
    let args = func.args().enumerate().map(|(index, arg)| (arg, "arg", index));
    let blocks = func.blocks().map(|block| (Value::from(block), "b", block.index()));
    let results =
        func.all_insts().filter(|&inst| func.ty(inst) != Type::VOID).map(|inst| (inst.into(), "v", inst.index()));
    for (value, prefix, index) in args.chain(blocks).chain(results).filter(|(value, ..)| func.name(*value).is_empty()) {
        named.set_name(value, format!("{prefix}{index}"));
    }
    named
}
