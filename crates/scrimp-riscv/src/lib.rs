//! The RV32 back end of scrimp. Every cost in it is a number of bytes.

mod error;
mod options;
mod runtime;

pub use error::Error;
pub use options::{Options, SectionFilter, SectionPolicy};
pub use runtime::runtime_functions;

/// Compiles a verified module.
pub fn compile(module: scrimp_ir::Module, _options: &Options) -> Result<scrimp_mc::Assembly, Error> {
    error::unsupported("code generation").map_err(|error: Error| error.within(&module.source_filename))
}
