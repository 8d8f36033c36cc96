//! Measures scrimp beside its peers on the programs in `bench/programs`.
//!
//! Each table has a file with a function that makes it, and a line in [`TABLES`].

mod back_end;
mod build;
mod chart;
mod cost_table;
mod isa;
mod link_time;
mod merging;
mod optimizer;
mod program;
mod run_time;
pub mod scale;
mod size;
mod table;
mod targets;
mod techniques;
mod toolchain;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::{packages, process};
use isa::Isa;
use program::Program;
use table::Table;
use toolchain::Toolchain;

type MakeTable = fn(&Bench) -> Result<Table>;

const TABLES: &[(&str, MakeTable)] = &[
    ("size", size::c_table),
    ("rust", size::rust_table),
    ("efforts", size::effort_table),
    ("link", link_time::table),
    ("run", run_time::table),
    ("march", size::isa_table),
    ("techniques", techniques::table),
    ("back-end", back_end::table),
    ("opt", optimizer::table),
    ("passes", optimizer::pass_table),
    ("merging-x86", merging::x86),
    ("merging-thumb", merging::thumb),
    ("merging-rv32", merging::rv32),
    ("cost-table", cost_table::table),
];

const EFFORTS: [&str; 3] = ["quick", "normal", "max"];

const INTRODUCTION: &str = "# Benchmarks

`cargo xtask bench --write` makes this page from the [benchmark programs](../bench/README.md). They are built for RV32IMAC
unless a table says otherwise, run under QEMU, and must print what the peers' builds print. Those marked \\* are held out of
scrimp's tuning. Means are geometric.";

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
    /// Make no tables, but fit the cost table anew and write its weights into the source
    #[arg(long, conflicts_with_all = ["table", "write"])]
    fit: bool,
    /// Put the tables into docs/benchmarks.md, whose other tables stay, and draw docs/size.svg
    #[arg(long, conflicts_with = "programs")]
    write: bool,
}

/// What every table works from.
pub struct Bench {
    pub programs: Vec<Program>,
    pub scrimp: PathBuf,
    pub scrimp_ld: PathBuf,
    pub runs: u32,
}

impl Bench {
    pub fn c_programs(&self) -> impl Iterator<Item = &Program> {
        self.programs.iter().filter(|program| !program.is_rust())
    }

    /// scrimp's way to build a program.
    pub fn toolchain(&self, program: &Program, isa: &'static Isa, effort: &str) -> Toolchain {
        Toolchain::lto(program, isa).linked_by(&self.scrimp_ld, effort)
    }
}

/// Prints the tables as Markdown.
pub fn run(args: &Args) -> Result<()> {
    packages::install_for_tests()?;
    let folder = args.programs.clone().unwrap_or_else(|| crate::root().join("bench/programs"));
    let programs = Program::load_all(&folder, &args.names)?;
    toolchain::prepare(&programs)?;
    let binaries = binaries(args.binaries.as_deref())?;
    let bench =
        Bench { programs, scrimp: binaries.join("scrimp"), scrimp_ld: binaries.join("scrimp-ld"), runs: args.runs };

    if args.fit {
        return cost_table::fit(&bench);
    }
    let mut failures = 0;
    for (_, make) in
        TABLES.iter().filter(|(name, _)| args.table.is_empty() || args.table.iter().any(|wanted| wanted == name))
    {
        let table = make(&bench)?;
        println!("{table}");
        failures += table.failures();
        if args.write && table.failures() == 0 && !table.rows.is_empty() {
            write(&table, args.runs)?;
        }
    }
    ensure!(failures == 0, "{failures} measurements failed");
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

/// Replaces or adds a table of the page.
fn write(table: &Table, runs: u32) -> Result<()> {
    let path = crate::root().join("docs/benchmarks.md");
    let page = if path.exists() {
        std::fs::read_to_string(&path)?
    } else {
        format!("{INTRODUCTION} Times are the best of {runs} runs on {}.\n", machine())
    };
    let page = match table::section(&page, table.title) {
        Some(old) => page.replacen(old, &table.to_string(), 1),
        None => format!("{page}\n{table}"),
    };
    std::fs::write(path.with_file_name("size.svg"), chart::svg(&page))?;
    Ok(std::fs::write(path, page)?)
}

fn machine() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores of {}", model.unwrap_or(std::env::consts::ARCH))
}
