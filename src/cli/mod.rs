//! The command line. Each subcommand has a file with its `Args` and a `run` function.

mod build;
mod compile;
mod completions;
mod debugging;
mod explore;
mod flags;
mod ld;
mod opt;
mod run;
mod size;
mod why;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use scrimp_opt::{Crash, Pass};

use crate::{Diagnostic, Result, bug};

/// The exit status after a bug in scrimp. rustc uses the same.
const INTERNAL_ERROR: u8 = 101;

/// A compiler that makes programs smaller.
#[derive(Parser)]
#[command(name = "scrimp", version, propagate_version = true, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use. The output does not depend on it [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    Build(Box<build::Args>),
    Compile(Box<compile::Args>),
    Opt(Box<opt::Args>),
    Run(run::Args),
    Explore(explore::Args),
    Size(size::Args),
    Why(why::Args),
    Completions(completions::Args),
}

/// Runs the `scrimp` command on this process's arguments.
pub fn main() -> ExitCode {
    main_with(&[])
}

/// Runs the `scrimp` command with passes of one's own, which hide built-in passes of the same names.
pub fn main_with(passes: &[Pass]) -> ExitCode {
    report_failure(|| {
        let mut args = flags::accept_single_dashes(&Cli::command(), std::env::args_os());
        opt::respell_passes(&mut args, passes);
        let cli = Cli::parse_from(args);
        use_threads(cli.threads)?;
        match cli.command {
            Command::Build(args) => build::run(*args),
            Command::Compile(args) => compile::run(*args),
            Command::Opt(args) => opt::run(*args, passes),
            Command::Run(args) => run::run(args),
            Command::Explore(args) => explore::run(args, passes),
            Command::Size(args) => size::run(args),
            Command::Why(args) => why::run(args),
            Command::Completions(args) => completions::run(args),
        }
    })
}

/// Runs the `scrimp-ld` command on this process's arguments.
pub fn linker_main() -> ExitCode {
    report_failure(|| ld::run(std::env::args_os().skip(1).collect()))
}

/// Runs a command, and turns its error or panic into a message and an exit status.
fn report_failure(command: impl FnOnce() -> Result<ExitCode>) -> ExitCode {
    std::panic::set_hook(Box::new(bug::note_panic));
    let report = |crash| Err(bug::report(crash).help("please report it, with the command line and its input files"));
    Crash::catch(command).unwrap_or_else(report).unwrap_or_else(|error| {
        error.print();
        if error.is_internal() { ExitCode::from(INTERNAL_ERROR) } else { ExitCode::FAILURE }
    })
}

fn use_threads(count: Option<NonZeroUsize>) -> Result<()> {
    let Some(count) = count else { return Ok(()) };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count.get());
    pool.build_global().map_err(|cause| Diagnostic::error(format!("cannot start {count} threads: {cause}")))
}
