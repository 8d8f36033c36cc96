//! A compiler that makes programs smaller.

pub use scrimp_ir as ir;
pub use scrimp_llvm as llvm;
pub use scrimp_mc as mc;
pub use scrimp_opt as opt;

pub mod cli;
mod diagnostic;
pub mod system;

pub use diagnostic::{Diagnostic, Result};
