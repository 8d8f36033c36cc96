//! Random C from csmith. Each program prints a checksum of its variables, and so does LLVM's unoptimized build of it.

use std::fmt;

use anyhow::{Result, anyhow, bail};

use super::rig::{Outcome, PATIENCE, Rig, Settings, cached};
use super::{Level, Verdict, judge_all, reduce};
use crate::{packages, process};

/// Small programs find as much per second as large ones, and are quicker to reduce.
const SHAPE: &str = "--max-funcs 4 --max-block-depth 4 --max-array-dim 2 --max-array-len-per-dim 5 --no-argc --concise";
/// In milliseconds. Nearly all programs end at once or never.
pub const REFERENCE_PATIENCE: u32 = 200;

#[derive(clap::Args)]
pub struct Args {
    /// How many programs to generate
    #[arg(long, default_value_t = 2200)]
    count: u64,
    /// The first program's seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// What clang does first. A program's seed picks one
    #[arg(long, value_delimiter = ',', default_value = "raw,Oz,raw,O2")]
    levels: Vec<Level>,
    /// Leave the first failure as it is
    #[arg(long)]
    no_reduce: bool,
    #[command(flatten)]
    settings: Settings,
}

struct Case {
    seed: u64,
    level: Level,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "csmith-{}-{}", self.seed, self.level)
    }
}

pub fn run(args: &Args) -> Result<()> {
    packages::install(&[("csmith", "csmith"), ("libcsmith-dev", "/usr/include/csmith/csmith.h")])?;
    let rig = Rig::new(&args.settings)?;
    let case = |seed| Case { seed, level: args.levels[seed as usize % args.levels.len()] };
    let cases: Vec<Case> = (args.seed..).take(args.count as usize).map(case).collect();
    let failed = judge_all("csmith", &cases, |case| judge(&rig, case))?;
    let Some(first) = failed.first() else { return Ok(()) };
    if !args.no_reduce {
        reduce::reduce(&rig, &Rig::evidence_folder(first).join("0.o"))?;
    }
    bail!("{} of csmith's programs fail with scrimp", failed.len())
}

fn judge(rig: &Rig, case: &Case) -> Result<Verdict> {
    let source = generate(case.seed)?;
    let clang = rig.clang(&format!("{} -fpermissive -I/usr/include/csmith", case.level.flags()));
    let objects = [rig.compile(clang, &source)?.map_err(|messages| anyhow!("clang refuses {case}:\n{messages}"))?];
    let Some(checksum) = rig.reference(&objects, "--lto-O0", REFERENCE_PATIENCE)? else {
        return Ok(Verdict::NoReference);
    };
    let (expected, outcome) = (Outcome::Printed(checksum), rig.with_scrimp(&objects, PATIENCE)?);
    match outcome == expected {
        true => Ok(Verdict::Passed),
        false => rig.convict(case, &source, &objects, format!("{outcome}, but LLVM's build {expected}")),
    }
}

fn generate(seed: u64) -> Result<Vec<u8>> {
    let line = format!("csmith --seed {seed} {SHAPE}");
    let path = cached(&line, "c", |folder| {
        std::fs::write(folder.join("platform.info"), "integer size = 4\npointer size = 4\n")?;
        Ok(Ok(process::output(process::command(&line).current_dir(folder))?.into_bytes()))
    })?;
    Ok(std::fs::read(path.map_err(anyhow::Error::msg)?)?)
}
