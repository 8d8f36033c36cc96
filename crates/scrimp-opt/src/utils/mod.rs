//! Edits that several passes share.

pub mod loop_form;
