//! Reports an internal error, and leaves what reproduces it.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::ffi::OsString;
use std::fmt::Display;
use std::panic::PanicHookInfo;
use std::path::Path;
use std::sync::OnceLock;

use scrimp_opt::Effort;
use scrimp_riscv::Options;

use crate::system::{Input, write_output};
use crate::{Diagnostic, Result};

/// Where an input that came through a pipe is kept.
const PIPED_INPUT: &str = "scrimp-crash.ir";

/// Where in scrimp's source the first panic was.
static FIRST_PANIC: OnceLock<String> = OnceLock::new();

/// A panic hook that prints nothing, since several threads may panic and none knows the whole story.
pub fn note_panic(panic: &PanicHookInfo<'_>) {
    FIRST_PANIC.get_or_init(|| {
        let place = panic.location().map_or("an unknown place".into(), ToString::to_string);
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured { format!("{place}\n{backtrace}") } else { place }
    });
}

/// The message for a bug in scrimp.
pub fn report(cause: impl Display) -> Diagnostic {
    let error = Diagnostic::internal(cause);
    FIRST_PANIC.get().into_iter().fold(error, |error, place| error.note(format!("it panicked at {place}")))
}

/// What it takes to run this process's command again on its one input.
pub struct Rerun(Option<Vec<u8>>);

impl Rerun {
    /// Frees the input's bytes, unless they cannot be read again from `path`.
    pub fn new(path: &Path, input: &mut Input) -> Rerun {
        Rerun(Some(std::mem::take(&mut input.bytes)).filter(|_| path == "-"))
    }

    /// Tells how to reproduce `error`, if it is internal.
    pub fn explain(&self, error: Diagnostic) -> Diagnostic {
        let command = || shell_words(std::env::args_os());
        match &self.0 {
            _ if !error.is_internal() => error,
            None => with_command(error, Ok(command())),
            Some(bytes) => {
                let saved = write_output(PIPED_INPUT.as_ref(), bytes);
                with_command(error, saved.map(|()| format!("{} < {PIPED_INPUT}", command())))
            }
        }
    }
}

/// Saves at `path` the text of a module on which a link met the internal `error`, and adds the command that compiles
/// it with the same options. `singled_out` are the sections for which the options' filter has held.
pub fn save_module(
    error: Diagnostic,
    path: &Path,
    text: &str,
    options: &Options,
    singled_out: &[String],
) -> Diagnostic {
    let switches = [
        ("--whole-program", options.whole_program),
        ("--function-sections", options.sections.function_sections),
        ("--data-sections", options.sections.data_sections),
        ("--relocation-model=pic", options.pic == Some(true)),
        ("--relocation-model=static", options.pic == Some(false)),
        ("--no-relax", options.relax == Some(false)),
        ("--relax-gp", options.relax_gp),
        ("--verify-each", options.verify_each),
        ("--verify-machineinstrs", options.check && !options.verify_each),
    ];
    let mut flags: Vec<String> = switches.iter().filter(|switch| switch.1).map(|switch| switch.0.into()).collect();
    flags.extend((options.effort != Effort::default()).then(|| format!("--effort={}", options.effort)));
    flags.extend(singled_out.iter().map(|section| format!("--singled-out={section}")));
    flags.extend(options.gate.flags());
    let start = ["scrimp", "compile", "--optimize", "--filetype=obj"].map(OsString::from);
    let words = start.into_iter().chain(flags.into_iter().map(OsString::from)).chain(["--".into(), path.into()]);
    with_command(error, write_output(path, text.as_bytes()).map(|()| shell_words(words)))
}

fn with_command(error: Diagnostic, command: Result<String>) -> Diagnostic {
    match command {
        Ok(command) => error.help(format!("please report it, with this command and its input file:\n{command}")),
        Err(failure) => error.note(format!("no file that reproduces it could be left:\n{failure}")),
    }
}

fn shell_words(words: impl Iterator<Item = OsString>) -> String {
    let quote = |word: OsString| {
        let word = word.to_string_lossy();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_=.,/+:".contains(letter);
        match !word.is_empty() && word.chars().all(is_plain) {
            true => word.into_owned(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        }
    };
    words.map(quote).collect::<Vec<_>>().join(" ")
}
