//! Running and measuring other programs.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

/// A command made of words that contain no spaces.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a command has a program"));
    command.args(words);
    command
}

/// Runs a command on our terminal.
pub fn show(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {status}");
    Ok(())
}

/// Runs a command, and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {}\n{}", output.status, messages.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What a run of a command takes.
#[derive(Clone, Copy)]
pub struct Cost {
    pub milliseconds: f64,
    /// The largest resident set of the process or of any child.
    pub megabytes: f64,
}

/// The least cost of each command over `runs` runs. They take turns, so that a busy spell hits all alike.
pub fn measure<const COUNT: usize>(mut commands: [Command; COUNT], runs: u32) -> Result<[Cost; COUNT]> {
    let mut least = [Cost { milliseconds: f64::INFINITY, megabytes: f64::INFINITY }; COUNT];
    for _ in 0..runs {
        for (command, least) in commands.iter_mut().zip(&mut least) {
            let start = Instant::now();
            let usage = command.stdout(Stdio::null()).spawn().and_then(|mut child| child.wait4());
            let usage = usage.with_context(|| format!("cannot run {command:?}"))?;
            ensure!(usage.status.success(), "{command:?} failed: {}", usage.status);
            least.milliseconds = least.milliseconds.min(start.elapsed().as_secs_f64() * 1e3);
            least.megabytes = least.megabytes.min(usage.rusage.maxrss as f64 / 1e6);
        }
    }
    Ok(least)
}
