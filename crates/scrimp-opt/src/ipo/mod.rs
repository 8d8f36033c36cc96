//! Transformations across functions and globals.

pub mod calls;
pub mod globaldce;
pub mod inline;
pub mod internalize;
pub mod ipsccp;
pub mod switch_to_lookup;
pub mod trial;
