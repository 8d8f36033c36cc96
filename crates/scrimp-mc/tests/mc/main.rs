//! Judges the crate by `llvm-mc`, GNU `as` and the two linkers.

mod encoding;
mod errors;
mod isa;
mod layout;
mod samples;
mod tools;
