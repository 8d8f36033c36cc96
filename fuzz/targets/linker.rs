//! The linker's command line, response files and linker scripts.
//!
//! The parsers are compiled from their sources, since the package that holds them would bring the whole compiler along.
#![no_main]
#![expect(dead_code, reason = "the modules also serve callers that are not here")]

#[path = "../../src/link/command/mod.rs"]
mod command;
#[path = "../../src/diagnostic.rs"]
mod diagnostic;
#[path = "../../src/link/parsers_test.rs"]
mod parsers_test;
#[path = "../../src/link/script/mod.rs"]
mod script;
#[path = "../../src/system/input.rs"]
mod system;

use diagnostic::{Diagnostic, Result};

libfuzzer_sys::fuzz_target!(|text: &[u8]| parsers_test::check(text));
