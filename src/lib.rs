//! A compiler that makes programs smaller.

pub use scrimp_interp as interp;
pub use scrimp_ir as ir;
pub use scrimp_llvm as llvm;
pub use scrimp_mc as mc;
pub use scrimp_opt as opt;
pub use scrimp_riscv as riscv;

mod bug;
pub mod cli;
mod diagnostic;
mod explore;
mod image;
pub mod link;
pub mod pipeline;
pub mod remarks;
mod report;
pub mod system;
mod target;

pub use diagnostic::{Diagnostic, Result};
