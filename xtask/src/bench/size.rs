//! The size of whole programs, beside the four peer builds.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Bench;
use super::build::{self, Build, Bytes};
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::Table;
use super::toolchain::Toolchain;
use crate::process;

const METHOD: &str = "\
Bytes of code in the linked image. \"clang\" is clang 22 with `-Oz -flto`, and scrimp links the same bitcode at normal
effort. The tuned builds use the flags that a search found smallest. Library bytes are left out, except what a build
needs beyond the least that any build needs. \"Best\" is the smallest peer for that program. Flash is code plus data.";

pub fn table(bench: &Bench) -> Result<Table> {
    let columns = vec![
        Count("clang"),
        Count("clang, tuned"),
        Count("clang, extreme"),
        Count("GCC 14, tuned"),
        Count("scrimp"),
        Ratio("Code / best"),
        Ratio("Flash / best"),
        Ratio("Code / clang"),
    ];
    let rows = bench.programs.par_iter().map(|program| (program.name.clone(), row(bench, program))).collect();
    Ok(Table { title: "Code size", method: METHOD, columns, rows })
}

fn row(bench: &Bench, program: &Program) -> Result<Vec<f64>> {
    let mut builds: Vec<Build> =
        Toolchain::peers().iter().map(|peer| Build::by_peer(program, peer)).collect::<Result<_>>()?;
    ensure!(builds.iter().all(|build| build.output == builds[0].output), "the peers' builds print different results");
    let (objects, image) =
        (build::objects(program, &Toolchain::clang())?, build::folder(program, "scrimp")?.join("image.elf"));
    process::output(&mut Toolchain::scrimp(&bench.scrimp_ld, "normal").link_command(&objects, &image)?)?;
    builds.push(Build::checked(program, &image)?);

    let sizes = build::charged(&builds);
    let (ours, peers) = sizes.split_last().expect("there are five builds");
    let against_best = |part: fn(&Bytes) -> u64| part(ours) as f64 / peers.iter().map(part).min().unwrap_or(0) as f64;
    let ratios = [
        against_best(|bytes| bytes.code),
        against_best(|bytes| bytes.code + bytes.data),
        ours.code as f64 / peers[0].code as f64,
    ];
    Ok(sizes.iter().map(|bytes| bytes.code as f64).chain(ratios).collect())
}
