//! The reader of IR text.
#![no_main]

mod ir;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ir::check(bytes));
