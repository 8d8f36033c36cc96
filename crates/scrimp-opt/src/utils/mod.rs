//! Edits that several passes share.

pub mod loop_form;
pub mod promises;
pub mod ssa_updater;
