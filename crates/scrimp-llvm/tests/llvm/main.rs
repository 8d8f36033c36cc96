//! Tests of the readers and the printer. LLVM 22 is the judge of what a file means.

mod bitcode;
mod compilers;
mod errors;
mod judge;
mod linking;
mod old_text;
mod printer;
mod samples;
mod upgrades;
mod verifier;
