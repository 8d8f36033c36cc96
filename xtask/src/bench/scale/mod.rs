//! Checks that ten times the input takes at most fifteen times the processor time and memory.

mod shapes;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use super::program::Program;
use super::{back_end, toolchain};
use crate::{packages, process};
use shapes::SHAPES;

const MOST_GROWTH: f64 = 15.0;
/// The name of the one input that is a real program.
const REAL: &str = "javascript";
const COMMANDS: [&str; 3] = ["opt", "quick", "normal"];

#[derive(clap::Args)]
pub struct Args {
    /// The inputs to try [default: all]
    #[arg(value_parser = names().collect::<Vec<_>>())]
    inputs: Vec<String>,
    /// `scrimp opt -Oz`, or a link at an effort
    #[arg(long, value_delimiter = ',', value_parser = COMMANDS, default_values = COMMANDS)]
    commands: Vec<String>,
    /// The size of generated inputs, as a share of the full one
    #[arg(long, default_value_t = 100)]
    percent: usize,
    /// How long one command may run
    #[arg(long, default_value_t = 600)]
    seconds: u32,
    /// A folder that holds `scrimp` and `scrimp-ld` [default: make a release build]
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
}

fn names() -> impl Iterator<Item = &'static str> {
    SHAPES.iter().map(|shape| shape.name).chain([REAL])
}

/// Prints a row for each input and command. The inputs stay in `target/scale`, for profiling.
pub fn run(args: &Args) -> Result<()> {
    packages::install(packages::FOR_TESTS)?;
    let (binaries, folder) = (super::binaries(args.binaries.as_deref())?, crate::target_folder().join("scale"));
    std::fs::create_dir_all(&folder)?;
    println!("| Input | Command | Tenth, s | Whole, s | Growth | Tenth, MB | Whole, MB | Growth |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    let mut failures = 0;
    for name in names().filter(|name| args.inputs.is_empty() || args.inputs.iter().any(|wanted| wanted == name)) {
        let files = ["tenth", "whole"].map(|size| folder.join(format!("{name}.{size}.ll")));
        for (file, tenths) in files.iter().zip([1, 10]) {
            match SHAPES.iter().find(|shape| shape.name == name) {
                Some(shape) => std::fs::write(file, shape.module(shape.size * args.percent * tenths / 1000))?,
                None => write_copies(file, tenths)?,
            }
        }
        for command in &args.commands {
            let cost = |file| measure(&mut command_line(&binaries, command, file, args.seconds));
            match cost(&files[0]).and_then(|tenth| Ok((tenth, cost(&files[1])?))) {
                Ok((tenth, whole)) => {
                    let growth = [0, 1].map(|kind| whole[kind] / tenth[kind]);
                    let cells = |kind: usize| format!("{:.2} | {:.2} | {:.1}", tenth[kind], whole[kind], growth[kind]);
                    println!("| {name} | {command} | {} | {} |", cells(0), cells(1));
                    failures += usize::from(growth.iter().any(|&growth| growth > MOST_GROWTH));
                }
                Err(error) => {
                    println!("| {name} | {command} | {error:#} |");
                    failures += 1;
                }
            }
        }
    }
    ensure!(failures == 0, "{failures} rows failed, or grew more than {MOST_GROWTH} times");
    Ok(())
}

fn command_line(binaries: &Path, name: &str, file: &Path, seconds: u32) -> Command {
    let mut command = process::command(&format!("timeout {seconds}"));
    if name == "opt" {
        command.arg(binaries.join("scrimp")).args(["opt", "-Oz"]);
    } else {
        command.arg(binaries.join("scrimp-ld")).arg(format!("--scrimp-effort={name}"));
        command.args(["--scrimp-verify-machineinstrs=false", "--entry=main", "--unresolved-symbols=ignore-all"]);
    }
    command.args(["--threads=1", "-o", "/dev/null"]).arg(file);
    command
}

/// Processor seconds, which other work on the machine hardly changes, and peak megabytes.
fn measure(command: &mut Command) -> Result<[f64; 2]> {
    let usage = command.stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(usage.status.success(), "{command:?} failed: {}", usage.status);
    Ok([(usage.rusage.utime + usage.rusage.stime).as_secs_f64(), usage.rusage.maxrss as f64 / 1e6])
}

/// Writes a module with copies of the real program, and a `main` that calls each.
fn write_copies(file: &Path, count: usize) -> Result<()> {
    let program = Program::load_all(&crate::root().join("bench/programs"), &[REAL.into()])?.remove(0);
    toolchain::prepare(std::slice::from_ref(&program))?;
    let text =
        process::output(process::command("llvm-dis-22 -o -").arg(back_end::llvm_stage(&program, "2.internalize")?))?;
    let exported = text.lines().filter(|line| line.starts_with("define ") && !line.starts_with("define internal"));
    let name = |line| Some(str::split_once(line, '@')?.1.split_once('(')?.0);
    let exported: Vec<&str> = exported.map(name).collect::<Option<_>>().context("a function has no name")?;
    let copy = |number: usize| {
        exported
            .iter()
            .fold(text.clone(), |text, name| text.replace(&format!("@{name}("), &format!("@{name}.{number}(")))
    };
    let declarations: String = (0..count).map(|number| format!("declare i32 @main.{number}()\n")).collect();
    let calls: String = (0..count).map(|number| format!("call i32 @main.{number}()\n")).collect();
    let main = format!("{declarations}define i32 @main() {{\n{calls}ret i32 0\n}}\n");

    let mut link = process::command("llvm-link-22 -S -o");
    link.arg(file);
    for (number, text) in (0..count).map(copy).chain([main]).enumerate() {
        let part = file.with_extension(format!("{number}.ll"));
        std::fs::write(&part, text)?;
        link.arg(part);
    }
    process::output(&mut link).map(drop)
}
