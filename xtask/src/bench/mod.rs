//! Measures scrimp beside its peers on the programs in `bench/programs`.
//!
//! Each table has a file with a function that makes it, and a line in [`TABLES`].

mod back_end;
mod build;
mod link_time;
mod program;
pub mod scale;
mod size;
mod table;
mod toolchain;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::{packages, process};
use program::Program;
use table::Table;

type MakeTable = fn(&Bench) -> Result<Table>;

const TABLES: &[(&str, MakeTable)] =
    &[("size", size::table), ("link", link_time::table), ("back-end", back_end::table)];

const INTRODUCTION: &str = "# Benchmarks

`cargo xtask bench --write` makes this page. Every program is built for RV32IMAC, runs under QEMU, and must print what
the peers' builds print. Means are geometric.";

#[derive(clap::Args)]
pub struct Args {
    /// The programs to measure [default: all]
    names: Vec<String>,
    /// The tables to make [default: all]
    #[arg(long, value_delimiter = ',', value_parser = TABLES.iter().map(|table| table.0).collect::<Vec<_>>())]
    table: Vec<String>,
    /// A folder of other programs to measure
    #[arg(long, value_name = "FOLDER")]
    programs: Option<PathBuf>,
    /// A folder that holds `scrimp` and `scrimp-ld` [default: make a release build]
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
    /// How often to run each timed command. The best run counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Write the result to docs/benchmarks.md as well
    #[arg(long, conflicts_with_all = ["names", "table", "programs"])]
    write: bool,
}

/// What every table works from.
pub struct Bench {
    pub programs: Vec<Program>,
    pub scrimp: PathBuf,
    pub scrimp_ld: PathBuf,
    pub runs: u32,
}

/// Prints the tables as Markdown.
pub fn run(args: &Args) -> Result<()> {
    packages::install(packages::FOR_TESTS)?;
    let folder = args.programs.clone().unwrap_or_else(|| crate::root().join("bench/programs"));
    let programs = Program::load_all(&folder, &args.names)?;
    toolchain::prepare()?;
    let binaries = binaries(args.binaries.as_deref())?;
    let bench =
        Bench { programs, scrimp: binaries.join("scrimp"), scrimp_ld: binaries.join("scrimp-ld"), runs: args.runs };

    let mut page = format!("{INTRODUCTION} Times are the best of {} runs on {}.\n", args.runs, machine());
    let mut failures = 0;
    for (_, make) in
        TABLES.iter().filter(|(name, _)| args.table.is_empty() || args.table.iter().any(|wanted| wanted == name))
    {
        let table = make(&bench)?;
        println!("{table}");
        page += &format!("\n{table}");
        failures += table.failures();
    }
    ensure!(failures == 0, "{failures} measurements failed");
    if args.write {
        std::fs::write(crate::root().join("docs/benchmarks.md"), page)?;
    }
    Ok(())
}

/// The folder that holds `scrimp` and `scrimp-ld`: the given one, or that of a fresh release build.
fn binaries(given: Option<&Path>) -> Result<PathBuf> {
    if let Some(folder) = given {
        return Ok(folder.canonicalize()?);
    }
    process::show(crate::cargo().args(["build", "--release", "--locked", "--package", "scrimp"]))?;
    Ok(crate::target_folder().join("release"))
}

fn machine() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores of {}", model.unwrap_or(std::env::consts::ARCH))
}
