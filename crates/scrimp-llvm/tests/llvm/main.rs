//! Tests of the readers and the printer. LLVM 22 is the judge of what a file means.

mod compilers;
mod errors;
mod judge;
mod old_text;
mod printer;
mod samples;
