//! From a module to machine code: the steps that every command shares.

use std::io::Write;

use scrimp_ir::Module;
use scrimp_mc::Assembly;
use scrimp_opt::{Output, PassManager, Pipeline, Remark, Watch};
use scrimp_riscv::{Options, Oracle};

use crate::{Diagnostic, Result, bug};

/// Runs the size pipeline that suits `options`.
pub fn optimize(module: &mut Module, options: &Options) -> Result<()> {
    optimize_with_remarks(module, options, None)
}

/// As [`optimize`], adding to `remarks` the decisions that passes explain.
pub fn optimize_with_remarks(
    module: &mut Module,
    options: &Options,
    mut remarks: Option<&mut Vec<Remark>>,
) -> Result<()> {
    let pipeline = if options.whole_program { Pipeline::link_time() } else { Pipeline::size() };
    // A module that the back end refuses is refused with a message when it gets there.
    let oracle = Oracle::new(module, options).ok();
    let oracle = oracle.as_ref().map(|oracle| oracle as _);
    let watch = Watch { verify_each: options.verify_each, remarks: remarks.is_some(), ..Watch::default() };
    let manager = PassManager { effort: options.effort, oracle, gate: Some(&options.gate), watch, observer: None };
    let mut show = |output| match (output, &mut remarks) {
        (Output::Text(text), _) => log(text),
        (Output::Remark(remark), Some(remarks)) => remarks.push(remark),
        _ => {}
    };
    manager.run(&pipeline, module, &mut show).map(drop).map_err(bug::report)
}

/// Runs the back end.
pub fn generate_code(module: Module, options: &Options) -> Result<Assembly> {
    let outcome = scrimp_riscv::compile(module, options);
    options.gate.take_log().into_iter().for_each(log);
    outcome.map_err(|error| if error.is_internal { bug::report(error) } else { Diagnostic::error(error) })
}

/// Lays out and encodes.
pub fn object_file(assembly: &Assembly) -> Result<Vec<u8>> {
    let encoded = scrimp_opt::Crash::catch(|| assembly.to_elf());
    encoded.map_err(|crash| bug::report(crash.within("encode", "the module")))?.map_err(Diagnostic::error)
}

pub(crate) fn log(text: String) {
    // If standard error is closed there is nobody left to tell.
    let _ = std::io::stderr().write_all(text.as_bytes());
}
