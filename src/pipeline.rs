//! From a module to machine code: the steps that every command shares.

use scrimp_ir::Module;
use scrimp_mc::Assembly;
use scrimp_opt::{PassManager, Pipeline};
use scrimp_riscv::{Options, Oracle};

use crate::{Diagnostic, Result};

/// Runs the size pipeline that suits `options`.
pub fn optimize(module: &mut Module, options: &Options) -> Result<()> {
    let pipeline = if options.whole_program { Pipeline::link_time() } else { Pipeline::size() };
    // A module that the back end refuses is refused with a message when it gets there.
    let oracle = Oracle::new(module, options).ok();
    let oracle = oracle.as_ref().map(|oracle| oracle as _);
    let manager = PassManager { effort: options.effort, oracle, ..PassManager::default() };
    let report = manager.run(&pipeline, module, &mut drop);
    report.map(drop).map_err(|error| Diagnostic::error(error).note("this is a bug in scrimp, not in your program"))
}

/// Runs the back end.
pub fn generate_code(module: Module, options: &Options) -> Result<Assembly> {
    scrimp_riscv::compile(module, options).map_err(Diagnostic::error)
}

/// Lays out and encodes.
pub fn object_file(assembly: &Assembly) -> Result<Vec<u8>> {
    assembly.to_elf().map_err(Diagnostic::error)
}
