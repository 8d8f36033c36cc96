//! Edits that several passes share.

pub mod dead;
pub mod edges;
pub mod expander;
pub mod inline;
pub mod loop_form;
pub mod motion;
pub mod numbering;
pub mod promises;
pub mod range_rewrites;
pub mod repeats;
pub mod rewrite;
pub mod simplify;
pub mod slot_debug;
pub mod ssa_updater;
pub mod threading;
pub mod unused_bits;
