//! What each technique is worth.

use anyhow::Result;
use rayon::prelude::*;

use super::Bench;
use super::build::{self, Build};
use super::isa::Isa;
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::{Row, Table, geometric_mean};

const METHOD: &str = "\
Code bytes at normal effort with one technique switched off by `--scrimp-disable-pass=`, against those with all of them
on. Techniques make up for one another, so the gains do not add up.";

/// A technique, and the passes that it consists of.
const TECHNIQUES: &[(&str, &str)] = &[
    ("Inlining", "inline"),
    ("Specializing", "specialize"),
    ("Constants across calls", "ipsccp"),
    ("Simpler signatures", "deadargelim argpromotion choose-extensions"),
    ("Folding globals", "globalopt"),
    ("Passes by trial", "by-trial"),
    ("Loop counters", "loop-reduce"),
    ("Rerolling", "loop-reroll"),
    ("Outlining IR", "iroutliner"),
    ("Merging functions", "merge-functions"),
    ("Fusing branches", "branch-fusion"),
    ("Switch tables", "switch-to-lookup"),
    ("Word-level rewrites", "simplify-words unread-bits"),
    ("Shared bases", "share-bases"),
    ("Pooled data", "pool-data"),
    ("Tuned allocation", "tune-allocation"),
    ("Reusing registers' contents", "reuse-contents"),
    ("Private calling conventions", "private-conventions"),
    ("Pinned arguments", "pin-arguments"),
    ("Shared prologues", "shared-frames"),
    ("Merged tails", "merge-tails"),
    ("Block layout", "block-layout"),
    ("Outlining machine code", "machine-outline"),
    ("Function order", "order-functions"),
    ("Relayed jumps", "relay-calls relay-branches"),
];

pub fn table(bench: &Bench) -> Result<Table> {
    let row = |(name, passes): &(&str, &str)| {
        let label = format!("{name}: `{}`", passes.replace(' ', "`, `"));
        let ratios: Result<Vec<f64>> =
            bench.programs.par_iter().map(|program| growth(bench, program, passes)).collect();
        let values = ratios
            .map(|ratios| vec![ratios.len() as f64, geometric_mean(&ratios), ratios.into_iter().fold(0.0, f64::max)]);
        Row { name: label, is_held_out: false, values }
    };
    let (columns, rows) = (vec![Count("Programs"), Ratio("Mean"), Ratio("Most")], TECHNIQUES.iter().map(row).collect());
    Ok(Table {
        title: "What each technique is worth",
        method: METHOD,
        subject: "Without",
        columns,
        rows,
        summaries: &[],
    })
}

fn growth(bench: &Bench, program: &Program, passes: &str) -> Result<f64> {
    let toolchain = || bench.toolchain(program, &Isa::USUAL, "normal");
    let sizes = build::charged(&[Build::by(program, &toolchain())?, Build::by(program, &toolchain().without(passes))?]);
    Ok(sizes[1].code as f64 / sizes[0].code as f64)
}
