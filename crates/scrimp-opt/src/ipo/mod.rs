//! Transformations across functions and globals.

pub mod ipsccp;
pub mod switch_to_lookup;
