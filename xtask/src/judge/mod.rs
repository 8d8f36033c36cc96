//! Judges of generated code: C programs go through `scrimp-ld`, run under QEMU, and must do what LLVM's build does.

pub mod abi;
pub mod csmith;
pub mod reduce;
mod rig;
pub mod torture;

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use rayon::prelude::*;

/// How far clang takes the IR before scrimp gets it.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
enum Level {
    /// Marked `optnone`, so the back end gets it as it is
    O0,
    O2,
    Oz,
    /// Marked for -Oz but not optimized, so our passes do all the work
    #[value(name = "raw")]
    Raw,
}

impl Level {
    fn flags(self) -> &'static str {
        match self {
            Level::O0 => "-O0 -flto",
            Level::O2 => "-O2 -flto",
            Level::Oz => "-Oz -flto",
            Level::Raw => "-Oz -flto -Xclang -disable-llvm-passes",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = clap::ValueEnum::to_possible_value(self).expect("no level is hidden");
        formatter.write_str(value.get_name())
    }
}

pub enum Verdict {
    Passed,
    /// The case fails without scrimp too, so it proves nothing.
    NoReference,
    Failed(String),
}

/// Judges cases in parallel. Prints each failure as it is found and then the counts, and returns the failed cases.
fn judge_all<'a, Case: fmt::Display + Sync>(
    title: &str,
    cases: &'a [Case],
    judge: impl Fn(&Case) -> Result<Verdict> + Sync,
) -> Result<Vec<&'a Case>> {
    const PROGRESS_STEP: usize = 250;
    let done = AtomicUsize::new(0);
    let judge_one = |case| {
        let verdict = judge(case)?;
        if let Verdict::Failed(how) = &verdict {
            println!("FAILED {case}: {how}");
        }
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        if done.is_multiple_of(PROGRESS_STEP) {
            eprintln!("{title}: {done} of {}", cases.len());
        }
        Ok((case, verdict))
    };
    let verdicts: Vec<(&Case, Verdict)> = cases.par_iter().with_max_len(1).map(judge_one).collect::<Result<_>>()?;
    let passed = verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Passed)).count();
    let failed = verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Failed(_)));
    let failed: Vec<&Case> = failed.map(|&(case, _)| case).collect();
    let unjudged = cases.len() - passed - failed.len();
    println!("{title}: {passed} passed, {} failed, {unjudged} without a reference", failed.len());
    ensure!(unjudged < cases.len(), "no case could be judged");
    Ok(failed)
}
