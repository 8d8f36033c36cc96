//! What a whole link takes, beside lld's link-time optimization.

use anyhow::Result;

use super::Bench;
use super::build::{self, Build};
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::Table;
use super::toolchain::Toolchain;
use crate::process;

const METHOD: &str = "\
Wall time and peak resident memory of `ld.lld-22` and of `scrimp-ld` at quick and normal effort, on the same bitcode.
scrimp's figures include the real linker that it runs.";

pub fn table(bench: &Bench) -> Result<Table> {
    let columns = vec![
        Count("lld ms"),
        Count("quick ms"),
        Count("normal ms"),
        Ratio("lld / quick"),
        Ratio("lld / normal"),
        Count("lld MB"),
        Count("quick MB"),
        Count("normal MB"),
    ];
    let rows = bench.programs.iter().map(|program| (program.name.clone(), row(bench, program))).collect();
    Ok(Table { title: "Link time", method: METHOD, columns, rows })
}

fn row(bench: &Bench, program: &Program) -> Result<Vec<f64>> {
    let (objects, folder) = (build::objects(program, &Toolchain::clang())?, build::folder(program, "timed")?);
    let ours = |effort: &str| Toolchain::scrimp(&bench.scrimp_ld, effort).link_command(&objects, &folder.join(effort));
    let theirs = Toolchain::clang().link_command(&objects, &folder.join("lld"))?;
    let costs @ [lld, quick, normal] = process::measure([theirs, ours("quick")?, ours("normal")?], bench.runs)?;
    for effort in ["quick", "normal"] {
        Build::checked(program, &folder.join(effort))?;
    }
    let speeds = [quick, normal].map(|cost| lld.milliseconds / cost.milliseconds);
    Ok([&costs.map(|cost| cost.milliseconds)[..], &speeds, &costs.map(|cost| cost.megabytes)].concat())
}
