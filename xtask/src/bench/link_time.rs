//! What a whole link takes, beside lld's link-time optimization.

use anyhow::Result;

use super::build::{self, Build};
use super::isa::Isa;
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::{Row, Table};
use super::toolchain::Toolchain;
use super::{Bench, EFFORTS};
use crate::process;

const METHOD: &str = "\
Wall time and peak resident memory of `ld.lld-22` and of `scrimp-ld` at each effort, on the same bitcode. scrimp's figures
include the real linker that it runs. The link at max effort is timed once.";

pub fn table(bench: &Bench) -> Result<Table> {
    let times = ["lld ms", "quick ms", "normal ms", "max ms"].map(Count);
    let ratios = ["quick / lld", "normal / lld", "max / lld"].map(Ratio);
    let memory = ["lld MB", "quick MB", "normal MB", "max MB"].map(Count);
    let rows = bench.programs.iter().map(|program| Row::of(program, row(bench, program))).collect();
    Ok(Table::of_programs("Link time", METHOD, times.into_iter().chain(ratios).chain(memory).collect(), rows))
}

fn row(bench: &Bench, program: &Program) -> Result<Vec<f64>> {
    let lld = Toolchain::lto(program, &Isa::USUAL);
    let (objects, folder) = (build::objects(program, &lld)?, build::folder(program, "timed")?);
    let ours = |effort| bench.toolchain(program, lld.isa, effort).link_command(&objects, &folder.join(effort));
    let theirs = lld.link_command(&objects, &folder.join("lld"))?;
    let [theirs, quick, normal] = process::measure([theirs, ours("quick")?, ours("normal")?], bench.runs)?;
    let [max] = process::measure([ours("max")?], 1)?;
    for effort in EFFORTS {
        Build::checked(program, lld.isa, &folder.join(effort))?;
    }
    let costs = [theirs, quick, normal, max];
    let ratios = [quick, normal, max].map(|cost| cost.milliseconds / theirs.milliseconds);
    Ok([&costs.map(|cost| cost.milliseconds)[..], &ratios, &costs.map(|cost| cost.megabytes)].concat())
}
