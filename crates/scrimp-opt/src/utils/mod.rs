//! Edits that several passes share.

pub mod loop_form;
pub mod promises;
pub mod rewrite;
pub mod simplify;
pub mod ssa_updater;
