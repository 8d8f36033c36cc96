//! What the smaller code costs when it runs.

use std::path::Path;

use anyhow::{Context, Result};

use super::Bench;
use super::build::Build;
use super::isa::Isa;
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::Table;
use super::toolchain::Toolchain;
use crate::process;

const METHOD: &str = "\
Instructions executed and the deepest byte of stack touched, libraries included, as a QEMU plugin counts them. \"Plain\" is
clang with `-Oz -flto`, or rustc. scrimp runs at normal effort.";

pub fn table(bench: &Bench) -> Result<Table> {
    let plugin = crate::cache().join("runtime-cost.so");
    let mut command = process::command("clang-22 -O2 -shared -fPIC -o");
    process::output(command.arg(&plugin).arg(crate::root().join("bench/runtime-cost.c")))?;
    let columns = vec![
        Count("Plain instructions"),
        Count("scrimp instructions"),
        Ratio("Instructions / plain"),
        Count("Plain stack"),
        Count("scrimp stack"),
        Ratio("Stack / plain"),
    ];
    let rows = super::table::rows(bench.programs.iter(), |program| {
        let isa = &Isa::USUAL;
        let plain = cost(program, &Toolchain::plain(program, isa), &plugin)?;
        let ours = cost(program, &bench.toolchain(program, isa, "normal"), &plugin)?;
        Ok([0, 1].into_iter().flat_map(|part| [plain[part], ours[part], ours[part] / plain[part]]).collect())
    });
    Ok(Table::of_programs("Speed and stack", METHOD, columns, rows))
}

/// Instructions, and bytes of stack.
fn cost(program: &Program, toolchain: &Toolchain, plugin: &Path) -> Result<[f64; 2]> {
    let image = Build::by(program, toolchain)?.image;
    let output = program.run(toolchain.isa.emulator().arg("-plugin").arg(plugin), &image)?;
    let counts = output.lines().last().and_then(|line| line.split_once(' ')).context("the plugin printed nothing")?;
    Ok([counts.0.parse()?, counts.1.parse()?])
}
