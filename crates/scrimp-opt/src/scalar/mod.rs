//! Transformations within one function.

pub mod adce;
pub mod correlated;
pub mod dce;
pub mod sccp;
pub mod sink;
