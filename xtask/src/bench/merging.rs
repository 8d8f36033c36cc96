//! What each technique of branch fusion and function merging saves.

use std::process::Command;

use anyhow::{Context, Result};

use super::Bench;
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::{Row, Table};
use super::targets::{self, Target};
use crate::process;

const PASSES: [&str; 5] = ["cfm-cs", "seme-fusion", "branch-fusion", "branch-fusion<wide>", "merge-functions"];

pub fn x86(bench: &Bench) -> Result<Table> {
    let method = "\
Each program is compiled by `clang-22 -Oz` and joined into one module, whose symbols keep their linkage. The ratios are
code bytes from `llc-22` with and without `scrimp opt` before it. The time is that which `-time-passes` gives
`branch-fusion` on one thread, over that of `llc-22`.";
    Ok(table(bench, targets::X86, "Merging on x86-64", method))
}

pub fn thumb(bench: &Bench) -> Result<Table> {
    Ok(table(bench, targets::THUMB, "Merging on Thumb-2", "As for x86-64."))
}

pub fn rv32(bench: &Bench) -> Result<Table> {
    let method = "\
The module is the whole program after LLVM's link-time optimization, and the code is that of the linked image from
`scrimp compile`, outlining included. The time is again over that of `llc-22`.";
    Ok(table(bench, targets::RV32, "Merging on RV32", method))
}

fn table(bench: &Bench, target: Target, title: &'static str, method: &'static str) -> Table {
    let columns = [Count("Bytes")].into_iter().chain(PASSES.map(Ratio)).chain([Ratio("-Oz"), Ratio("Time / llc")]);
    let rows = bench.c_programs().map(|program| Row::of(program, row(bench, target, program))).collect();
    Table::of_programs(title, method, columns.collect(), rows)
}

fn row(bench: &Bench, target: Target, program: &Program) -> Result<Vec<f64>> {
    let module = target.module(program)?;
    let size = |options: &str| target.code_size(bench, program, &target.optimize(bench, program, &module, options)?);
    // Reading and printing reorder lists of uses, which alone changes llc's output a little.
    let plain = size("-passes=verify")?;
    let mut row = vec![plain];
    for options in PASSES.map(|pass| format!("-passes={pass}")).into_iter().chain(["-Oz".to_owned()]) {
        row.push(size(&options)? / plain);
    }

    let mut llc = process::command("llc-22 -filetype=null");
    llc.arg(&module);
    let [llc] = process::measure([llc], bench.runs)?;
    let mut least = f64::INFINITY;
    for _ in 0..bench.runs {
        let mut ours = Command::new(&bench.scrimp);
        ours.args("opt --threads=1 -passes=branch-fusion -time-passes -disable-output".split(' ')).arg(&module);
        let times = String::from_utf8(ours.output()?.stderr)?;
        let line = times.lines().find(|line| line.contains("branch-fusion"));
        let time = line.and_then(|line| line.split_whitespace().find_map(|word| word.parse::<f64>().ok()));
        least = least.min(time.with_context(|| format!("no time in: {times}"))?);
    }
    row.push(least / llc.milliseconds);
    Ok(row)
}
