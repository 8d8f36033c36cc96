//! Runs the IR of any target, and stops at the first undefined behaviour.
//!
//! Arithmetic is that of [`scrimp_ir::arith`]. Values and memory know which of their bits are uninitialized, whether
//! they are poison, and which object a pointer came from. Calls live on the heap, so the host's stack stays shallow.

mod call;
mod code;
mod constants;
mod encoding;
mod error;
mod intrinsics;
mod libc;
mod machine;
mod memory;
mod operations;
mod promises;
mod uninitialized;
mod value;
mod varargs;

use std::io::{Read, Write};

use scrimp_ir::Module;

pub use error::{Cause, Error, Place};
use machine::Machine;

/// How many calls may be under way at once.
pub const MAX_CALL_DEPTH: usize = 100_000;
/// How many bytes the program's objects may have together.
pub const MAX_MEMORY: u64 = 256 << 20;
/// How many scalars one value may have, and how many values all calls under way may have together.
pub const MAX_VALUES: usize = 1 << 25;

/// How to run a program.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `argv`, which starts with the program's name.
    pub args: Vec<Vec<u8>>,
    /// How many instructions may run.
    pub max_steps: Option<u64>,
    /// Whether an instruction that breaks the promise of a flag, such as `nsw`, runs as if it had no flags.
    pub forgive_flags: bool,
}

/// The program's standard streams.
pub struct Streams<'a> {
    pub input: &'a mut dyn Read,
    pub output: &'a mut dyn Write,
    pub errors: &'a mut dyn Write,
}

/// How a program ended.
#[derive(Clone, Debug)]
pub struct Exit {
    /// The result of `main`, or the argument of `exit`.
    pub status: i32,
    /// How many instructions ran.
    pub steps: u64,
    /// The instructions that made poison, or would have but for [`Options::forgive_flags`].
    pub poison_makers: Vec<Place>,
}

/// Runs the constructors, `main` and the destructors of a verified module.
pub fn run<'a>(module: &'a Module, options: &'a Options, streams: Streams<'a>) -> Result<Exit, Error> {
    let mut machine = Machine::new(module, options, streams);
    match machine.run_program() {
        Ok(status) => Ok(Exit { status, steps: machine.steps, poison_makers: machine.origins.into_iter().collect() }),
        Err(stop) => Err(machine.locate(*stop)),
    }
}

/// Runs a program that reads no input. Returns how it ended, and its standard output followed by its standard error.
pub fn capture(module: &Module, options: &Options) -> (Result<Exit, Error>, Vec<u8>) {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let result =
        run(module, options, Streams { input: &mut std::io::empty(), output: &mut output, errors: &mut errors });
    output.append(&mut errors);
    (result, output)
}
