//! The optimizer of scrimp: analyses, passes and the pass manager. It knows no instruction set and touches no file.
//!
//! A pass is a plain function, named by a [`Pass`] in the table [`PASSES`]. It returns nothing, since
//! [`Function::revision`](scrimp_ir::Function::revision) tells whether it changed anything.

pub mod analysis;
mod context;
pub mod cost;
pub mod ipo;
mod journal;
mod manager;
pub mod merge;
mod pass;
mod presets;
pub mod print;
pub mod rules;
pub mod scalar;
mod table;
pub mod utils;

pub use context::{Effort, Environment, PassContext, SizeOracle};
pub use journal::{Journal, Output, Remark, Verdict};
pub use manager::{
    ChangeStyle, Crash, Gate, Observer, PIPELINE_WORDS, PassManager, Pipeline, PipelineError, Report, RunError,
    Selection, Watch, closest_name,
};
pub use pass::{Pass, PassKind};
pub use table::PASSES;
