//! Tests scrimp on random IR.
//!
//! The interpreter says what a generated module prints. It must print the same after passes, and when it is compiled
//! and run under QEMU. A module that does not is reduced to a small file.

mod generate;
mod reduce;
mod trial;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use scrimp_mc::{Abi, Isa};
use scrimp_opt::{Effort, PASSES};

use generate::GROUP_SIZE;
pub use trial::{Route, Trial};

/// How many steps the interpreter may take for one module.
const MAX_STEPS: u64 = 100_000_000;

/// What to test.
#[derive(Clone, clap::Parser)]
#[group(skip)]
pub struct Args {
    /// How many functions to generate
    #[arg(long, default_value_t = 100_000)]
    count: usize,
    /// How many of them share a module, and so a link and a run
    #[arg(long, value_name = "COUNT", default_value_t = 200)]
    per_module: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The instruction sets, which the modules take in turn
    #[arg(long, value_delimiter = ',', default_value = "rv32imac,rv32i,rv32imac,rv32ec,rv32imac_zba_zbb_zbs")]
    march: Vec<String>,
    /// The efforts, which each module's routes take in turn
    #[arg(long, value_delimiter = ',', default_value = "normal,quick,max")]
    effort: Vec<Effort>,
    /// `plain`, `whole` or a pipeline; may be repeated [default: plain, default<Oz>, a random pipeline, whole]
    #[arg(long)]
    route: Vec<Route>,
    /// How many seconds `llvm-reduce-22` may spend on a failure; 0 does without it
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    reduce: u32,
    /// Start no more modules after this many have failed
    #[arg(long, value_name = "N", default_value_t = 1)]
    max_failures: usize,
    /// Write the first module to standard output, and stop
    #[arg(long)]
    print: bool,
    /// Test this file instead, with the first instruction set and effort
    file: Option<PathBuf>,
    /// Succeed only if the file fails in this way
    #[arg(long, hide = true)]
    expect: Option<String>,
}

/// Where things are.
pub struct Setup<'a> {
    /// The `scrimp` program.
    pub scrimp: &'a Path,
    /// The folder for the files that fail.
    pub failures: &'a Path,
    /// A command that takes [`Args`] and calls [`run`], for `llvm-reduce` to test with.
    pub own_command: &'a [String],
}

/// How often each pass did what.
type Statistics = BTreeMap<String, u64>;

/// Runs the test, and gives its report.
pub fn run(args: &Args, setup: &Setup) -> Result<String> {
    if let Some(file) = &args.file {
        return run_file(args, setup, file);
    }
    let groups: Vec<u32> = (0..args.count.div_ceil(GROUP_SIZE) as u32).collect();
    let per_module = args.per_module.div_ceil(GROUP_SIZE).max(1);
    if args.print {
        return module(args, &groups[..groups.len().min(per_module)], &args.march[0]);
    }
    let (passed, failed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let modules = groups.chunks(per_module).enumerate().par_bridge();
    let results: Vec<Result<Statistics>> = modules
        .filter(|_| failed.load(Ordering::Relaxed) < args.max_failures)
        .map(|(number, groups)| {
            let result = run_module(args, setup, number, groups);
            match &result {
                Ok(_) if passed.fetch_add(groups.len(), Ordering::Relaxed) % 1000 + groups.len() >= 1000 => {
                    eprintln!("{} functions agree", passed.load(Ordering::Relaxed) * GROUP_SIZE);
                }
                Ok(_) => {}
                Err(error) => {
                    failed.fetch_add(1, Ordering::Relaxed);
                    eprintln!("module {number}: {error:#}\n");
                }
            }
            result
        })
        .collect();
    let (passed, failed) = (passed.into_inner() * GROUP_SIZE, failed.into_inner());
    ensure!(failed == 0, "{failed} modules failed; {passed} functions in the others agree");
    let mut totals = Statistics::new();
    results.into_iter().flatten().flatten().for_each(|(what, count)| *totals.entry(what).or_default() += count);
    let table: String = totals.iter().map(|(what, count)| format!("{count:>10} {what}\n")).collect();
    Ok(format!("{table}All {passed} functions agree.\n"))
}

fn module(args: &Args, groups: &[u32], march: &str) -> Result<String> {
    generate::module(args.seed, groups, march).map_err(|cause| anyhow!("the generator is wrong: {cause}"))
}

fn run_module(args: &Args, setup: &Setup, number: usize, groups: &[u32]) -> Result<Statistics> {
    let march = &args.march[number % args.march.len()];
    let text = module(args, groups, march)?;
    let expected = trial::interpret(&text, MAX_STEPS).map_err(|cause| anyhow!("the generator is wrong: {cause}"))?;
    let mut statistics = Statistics::new();
    for (turn, route) in args.routes(number).into_iter().enumerate() {
        let trial = Trial { scrimp: setup.scrimp, route, effort: args.effort[(number + turn) % args.effort.len()] };
        match trial.run(&text, &expected, None)? {
            Ok(counts) => counts.into_iter().for_each(|(what, count)| *statistics.entry(what).or_default() += count),
            Err(failure) => {
                let name = format!("{}-{number}-{march}", args.seed);
                let reducer = reduce::Reducer { trial: &trial, failure: &failure, setup, seconds: args.reduce };
                bail!("{}", reducer.run(&name, groups, |groups| module(args, groups, march))?);
            }
        }
    }
    Ok(statistics)
}

fn run_file(args: &Args, setup: &Setup, file: &Path) -> Result<String> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let max_steps = if args.expect.is_some() { reduce::MAX_STEPS } else { MAX_STEPS };
    let expected = trial::interpret(&text, max_steps).map_err(|cause| anyhow!("the file is no test: {cause}"))?;
    for route in args.routes(0) {
        let trial = Trial { scrimp: setup.scrimp, route, effort: args.effort[0] };
        match (trial.run(&text, &expected, args.expect.as_deref())?, &args.expect) {
            (Err(failure), Some(kind)) if failure.kind == *kind => return Ok(String::new()),
            (_, Some(_)) => bail!("the file does not fail in that way"),
            (Err(failure), None) => bail!("{}: {failure}", trial.route),
            (Ok(_), None) => {}
        }
    }
    Ok("The file passes.\n".to_owned())
}

impl Args {
    fn routes(&self, module: usize) -> Vec<Route> {
        if !self.route.is_empty() {
            return self.route.clone();
        }
        let mut rng = fastrand::Rng::with_seed(self.seed.rotate_left(32) ^ module as u64);
        // `internalize` would hide `main`.
        let names: Vec<&str> = PASSES
            .iter()
            .filter(|pass| !pass.only_prints() && pass.name != "internalize")
            .map(|pass| pass.name)
            .collect();
        let order: Vec<&str> = (0..rng.usize(4..=20)).map(|_| names[rng.usize(..names.len())]).collect();
        vec![Route::Plain, Route::Passes("default<Oz>".into()), Route::Passes(order.join(",")), Route::Whole]
    }
}

/// The lines that make a module one for `march`. Its functions must have the attributes `#0`.
pub fn target_header(march: &str) -> Result<String, String> {
    let isa = Isa::from_march(march).map_err(|error| error.to_string())?;
    let abi = Abi::default_for(isa);
    let base = isa.contains(Isa::E).then_some("e");
    let features: String = base.into_iter().chain(isa.extension_names()).map(|name| format!(",+{name}")).collect();
    Ok(format!(
        "target datalayout = \"e-m:e-p:32:32-i64:64-n32-S{}\"\ntarget triple = \"riscv32-unknown-elf\"\n\
         attributes #0 = {{ \"target-features\"=\"+32bit,+relax{features}\" }}\n\
         !llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"target-abi\", !\"{}\"}}\n",
        8 * abi.stack_alignment(),
        abi.name()
    ))
}
