//! Tasks for working on scrimp: `cargo xtask --help`.

mod bench;
mod fuzz;
mod judge;
mod packages;
mod process;
mod random_ir;
mod rust;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::Parser;

/// Tasks for working on scrimp
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what the tests need, and run them all
    Test(TestArgs),
    /// Run the tests, and make the expected outputs of file tests say what happens now
    Bless(TestArgs),
    /// Install what the tests need
    Setup,
    /// Measure size, compile time and peak memory beside clang, GCC and llc
    Bench(bench::Args),
    /// Compare the interpreter, the passes and the back end on generated functions
    RandomIr(random_ir::Args),
    /// Check that time and memory stay in proportion to very large inputs
    Scale(bench::scale::Args),
    /// Fuzz the parsers
    Fuzz(fuzz::Args),
    /// Run GCC's execution tests through scrimp-ld
    Torture(judge::torture::Args),
    /// Run random C programs through scrimp-ld
    Csmith(judge::csmith::Args),
    /// Call with random signatures between scrimp's code, clang's and GCC's
    Abi(judge::abi::Args),
    /// Shrink a module that scrimp-ld gets wrong
    Reduce(judge::reduce::Args),
}

#[derive(clap::Args)]
struct TestArgs {
    /// Arguments for `cargo test` [default: --workspace]
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<String>,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test(args) => test(&args, &[]),
        Task::Bless(args) => test(&args, &[("SCRIMP_BLESS", "1")]),
        Task::Setup => set_up(),
        Task::Bench(args) => bench::run(&args),
        Task::RandomIr(args) => random_ir::run(&args),
        Task::Scale(args) => bench::scale::run(&args),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Torture(args) => judge::torture::run(&args),
        Task::Csmith(args) => judge::csmith::run(&args),
        Task::Abi(args) => judge::abi::run(&args),
        Task::Reduce(args) => judge::reduce::run(&args),
    }
}

fn set_up() -> Result<()> {
    packages::install_for_tests()?;
    rust::prepare_tests()
}

fn test(args: &TestArgs, environment: &[(&str, &str)]) -> Result<()> {
    set_up()?;
    let names_packages = args.cargo_args.iter().any(|arg| arg.starts_with("-p") || arg.starts_with("--package"));
    let mut command = cargo();
    command.args(["test", "--locked", "--no-fail-fast"]).args((!names_packages).then_some("--workspace"));
    process::show(command.args(&args.cargo_args).envs(environment.iter().copied()))
}

/// The top of the repository.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies in the workspace")
}

/// Where cargo builds.
fn target_folder() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Where downloads and the peers' builds are kept.
fn cache() -> PathBuf {
    let home = || Some(std::env::home_dir()?.join(".cache"));
    std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(home).unwrap_or_else(target_folder).join("scrimp")
}

/// Runs `make` unless `stamp` says that it has been run with the same recipe.
fn cached(stamp: &Path, recipe: &str, make: impl FnOnce() -> Result<()>) -> Result<()> {
    if std::fs::read_to_string(stamp).is_ok_and(|old| old == recipe) {
        return Ok(());
    }
    std::fs::write(stamp, "")?;
    make()?;
    Ok(std::fs::write(stamp, recipe)?)
}

fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(root());
    command
}
