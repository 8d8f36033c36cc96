//! Takes one module along one route, and compares what it prints on the way.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context as _, Result};
use scrimp_ir::Context;
use scrimp_opt::Effort;

use crate::Statistics;

/// A way from IR to an image.
#[derive(Clone)]
pub enum Route {
    /// The back end alone.
    Plain,
    /// This pipeline, then the back end.
    Passes(String),
    /// `scrimp build`, which sees the whole program.
    Whole,
}

impl FromStr for Route {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Route, Self::Err> {
        Ok(match text {
            "plain" => Route::Plain,
            "whole" => Route::Whole,
            _ => Route::Passes(text.to_owned()),
        })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Route::Plain => "plain",
            Route::Passes(pipeline) => pipeline,
            Route::Whole => "whole",
        })
    }
}

/// How to build a module.
pub struct Trial<'a> {
    /// The `scrimp` program.
    pub scrimp: &'a Path,
    pub route: Route,
    pub effort: Effort,
}

/// What went wrong with a module.
#[derive(Debug)]
pub struct Failure {
    /// The stage, and as much of the cause as stays the same while the module is reduced.
    pub kind: String,
    detail: String,
    /// The group of functions that first printed something else.
    pub suspect: Option<u32>,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n{}", self.kind, self.detail.trim_end())
    }
}

impl std::error::Error for Failure {}

impl Trial<'_> {
    /// Checks that a module prints `expected`. It leaves out the stages after the one that `sought` kind of failure has.
    pub fn run(&self, text: &str, expected: &str, sought: Option<&str>) -> Result<Result<Statistics, Failure>> {
        let folder = tempfile::tempdir()?;
        match self.stages(folder.path(), text, expected, sought) {
            Ok(statistics) => Ok(Ok(statistics)),
            Err(error) => error.downcast().map(Err),
        }
    }

    fn stages(&self, folder: &Path, text: &str, expected: &str, sought: Option<&str>) -> Result<Statistics> {
        let is_sought = |stage: &str| sought.is_some_and(|kind| kind.starts_with(stage));
        let program = std::path::absolute(self.scrimp)?;
        let scrimp = |stage: &str, args: &[&str]| {
            let mut command = limited(folder, 600);
            messages_of(
                stage,
                command.arg(&program).args([stage, "--threads=1", &format!("--effort={}", self.effort)]).args(args),
            )
        };
        std::fs::write(folder.join("input.ll"), text)?;
        let (mut input, mut statistics) = ("input.ll", Statistics::new());
        if let Route::Passes(pipeline) = &self.route {
            let table = scrimp("opt", &[input, "-passes", pipeline, "-verify-each", "-stats", "-o", "optimized.ll"])?;
            let rows = table.lines().filter_map(|line| {
                let mut words = line.split_whitespace();
                let count = words.next()?.parse().ok()?;
                Some((words.collect::<Vec<_>>().join(" "), count))
            });
            (input, statistics) = ("optimized.ll", rows.collect());
            let max_steps = if sought.is_some() { 10 * crate::reduce::MAX_STEPS } else { 10 * crate::MAX_STEPS };
            let (printed, end) = interpret_partly(&std::fs::read_to_string(folder.join(input))?, max_steps);
            compare("passes", expected, &printed, end)?;
            if is_sought("opt") || is_sought("passes") {
                return Ok(statistics);
            }
        }
        if !matches!(self.route, Route::Whole) {
            scrimp("compile", &[input, "-verify-machineinstrs", "-o", "object.o"])?;
            if is_sought("compile") {
                return Ok(statistics);
            }
            input = "object.o";
        }
        scrimp("build", &[input, "-o", "image"])?;
        let ran = limited(folder, if sought.is_some() { 2 } else { 20 }).args(["qemu-riscv32", "image"]).output()?;
        let end = if ran.status.success() { Ok(()) } else { Err(ran.status.to_string()) };
        compare("qemu", expected, &String::from_utf8_lossy(&ran.stdout), end)?;
        Ok(statistics)
    }
}

/// A shell that runs its arguments for at most this much processor time, and leaves no core file.
fn limited(folder: &Path, seconds: u32) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -c 0; ulimit -t {seconds}; exec \"$@\""), "sh"]);
    command.current_dir(folder).env_remove("RUST_BACKTRACE");
    command
}

/// The standard error of a command that must succeed.
fn messages_of(stage: &str, command: &mut Command) -> Result<String> {
    let ran = command.output().context("cannot run sh")?;
    let messages = String::from_utf8_lossy(&ran.stderr).into_owned();
    if ran.status.success() {
        return Ok(messages);
    }
    // Names and numbers change while a module is reduced.
    let words = messages.lines().next().unwrap_or_default().split_whitespace();
    let steady = words.filter(|word| !word.contains(|letter: char| letter.is_ascii_digit() || "%@".contains(letter)));
    let kind = format!("{stage} fails: {}", steady.take(8).collect::<Vec<_>>().join(" "));
    Err(Failure { kind, detail: format!("{}\n{messages}", ran.status), suspect: None }.into())
}

fn compare(stage: &str, expected: &str, printed: &str, end: Result<(), String>) -> Result<(), Failure> {
    if expected == printed && end.is_ok() {
        return Ok(());
    }
    let same = expected.lines().zip(printed.lines()).take_while(|(expected, printed)| expected == printed).count();
    let [expected, printed] = [expected, printed].map(|text| text.lines().nth(same).unwrap_or_default());
    Err(Failure {
        kind: format!("{stage}: the program behaves differently"),
        detail: format!("expected `{expected}`, got `{printed}`\n{}", end.err().unwrap_or_default()),
        suspect: expected.strip_prefix('f').and_then(|rest| rest.split('_').next()?.parse().ok()),
    })
}

/// What a module prints, if it returns zero.
pub fn interpret(text: &str, max_steps: u64) -> Result<String, String> {
    let (printed, end) = interpret_partly(text, max_steps);
    end.map(|()| printed)
}

fn interpret_partly(text: &str, max_steps: u64) -> (String, Result<(), String>) {
    let read = scrimp_llvm::read(&Context::new(), text.as_bytes()).map_err(|error| error.to_string());
    let verified =
        read.and_then(|module| scrimp_ir::verify_module(&module).map(|()| module).map_err(|error| error.to_string()));
    let module = match verified {
        Ok(module) => module,
        Err(cause) => return (String::new(), Err(cause)),
    };
    let options = scrimp_interp::Options { max_steps: Some(max_steps), ..Default::default() };
    let (result, printed) = scrimp_interp::capture(&module, &options);
    let end = match result {
        Ok(exit) if exit.status == 0 => Ok(()),
        Ok(exit) => Err(format!("it returns {}", exit.status)),
        Err(error) => {
            let show = |place: &scrimp_interp::Place| {
                let inst =
                    scrimp_llvm::print::FunctionPrinter::new(&module, &module.bodies[place.function]).inst(place.inst);
                format!("\n  @{}: {inst}", module.name(place.function))
            };
            Err(format!(
                "{error}{}",
                error.stack.first().into_iter().chain(&error.poison_maker).map(show).collect::<String>()
            ))
        }
    };
    (String::from_utf8_lossy(&printed).into_owned(), end)
}
