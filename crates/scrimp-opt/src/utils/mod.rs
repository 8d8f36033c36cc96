//! Edits that several passes share.

pub mod dead;
pub mod edges;
pub mod loop_form;
pub mod promises;
pub mod range_rewrites;
pub mod rewrite;
pub mod simplify;
pub mod ssa_updater;
