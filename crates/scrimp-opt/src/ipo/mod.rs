//! Transformations across functions and globals.

pub mod ipsccp;
