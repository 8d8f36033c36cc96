//! `scrimp run`: the interpreter.

use std::ffi::OsString;
use std::io::{BufWriter, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use scrimp_interp::{Cause, Error, Options, Place, Streams};
use scrimp_ir::{Context, Module};
use scrimp_llvm::print::{self, FunctionPrinter};

use crate::system::Input;
use crate::{Diagnostic, Result};

const EXAMPLES: &str = "\
The exit status is the program's. It is 134 if the program aborts, 124 at a limit,
and 125 at undefined behaviour or anything else that cannot be run.

Examples:
  scrimp run program.ll
  scrimp run --max-steps=1000000 program.bc first second";

/// How many of the innermost calls a message shows.
const CALLS_SHOWN: usize = 16;

/// Interpret LLVM IR of any target, and stop at undefined behaviour
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Stop after this many instructions [default: no limit]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Text or bitcode, or `-` for standard input, and then the program's arguments
    #[arg(required = true, trailing_var_arg = true, value_names = ["FILE", "ARGUMENT"], num_args = 1..)]
    words: Vec<OsString>,
}

/// Runs the command.
pub fn run(args: Args) -> Result<ExitCode> {
    let input = Input::read(&PathBuf::from(&args.words[0]))?;
    let module = input.read_module(&Context::new())?;
    let words = args.words.into_iter().map(OsString::into_encoded_bytes);
    let options = Options { args: words.collect(), max_steps: args.max_steps, ..Options::default() };
    let stdout = std::io::stdout().lock();
    let mut output = BufWriter::with_capacity(if stdout.is_terminal() { 0 } else { 1 << 14 }, stdout);
    let streams = Streams { input: &mut std::io::stdin().lock(), output: &mut output, errors: &mut std::io::stderr() };
    let result = scrimp_interp::run(&module, &options, streams);
    let flushed = output.flush().map_err(|cause| Diagnostic::error(format!("cannot write the output: {cause}")));
    match result {
        Ok(exit) => flushed.map(|()| ExitCode::from(exit.status as u8)),
        Err(error) => {
            describe(&module, &error).in_file(input.name).print();
            Ok(ExitCode::from(match error.cause {
                Cause::Aborted(_) => 134,
                Cause::Limit(_) => 124,
                _ => 125,
            }))
        }
    }
}

fn describe(module: &Module, error: &Error) -> Diagnostic {
    let function = |place: Place| {
        let source = place.source(module).map_or(String::new(), |source| format!(" at {source}"));
        format!("`{}`{source}", print::global(module, place.function))
    };
    let instruction = |place: Place| {
        let text = FunctionPrinter::new(module, &module.bodies[place.function]).inst(place.inst);
        format!("{}\n  {}", function(place), text.split(", !").next().unwrap_or_default())
    };
    let callers = error.stack.iter().skip(1).take(CALLS_SHOWN).map(|&call| format!("called from {}", function(call)));
    let hidden = error.stack.len().saturating_sub(CALLS_SHOWN + 1);
    (error.stack.first().map(|&place| format!("in {}", instruction(place))).into_iter())
        .chain(callers)
        .chain((hidden > 0).then(|| format!("and from {hidden} more calls")))
        .chain(error.poison_maker.map(|place| format!("the poison was made in {}", instruction(place))))
        .fold(Diagnostic::error(error), Diagnostic::note)
}
