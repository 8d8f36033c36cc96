//! Shrinks a module that fails: to a few groups, to the calls of one function, and then with `llvm-reduce`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::Setup;
use crate::generate::GROUP_SIZE;
use crate::trial::{Failure, Route, Trial, interpret};

/// How many steps a candidate may take. Many have endless loops.
pub const MAX_STEPS: u64 = 2_000_000;

/// These would let a call and its callee disagree about the convention, drop the target, or let `freeze` choose a result.
const UNSOUND_STEPS: &str =
    "attributes,named-metadata,metadata,module-data,target-features-attr,global-objects,operands-poison";

pub struct Reducer<'a> {
    pub trial: &'a Trial<'a>,
    pub failure: &'a Failure,
    pub setup: &'a Setup<'a>,
    /// How long `llvm-reduce` may take.
    pub seconds: u32,
}

impl Reducer<'_> {
    /// Leaves `NAME.ll` among the failures, and says what is wrong with it.
    pub fn run(&self, name: &str, groups: &[u32], module: impl Fn(&[u32]) -> Result<String>) -> Result<String> {
        let groups = match self.failure.suspect {
            Some(suspect) if self.still_fails(&module(&[suspect])?)? => vec![suspect],
            _ => shrink(groups.to_vec(), |groups| self.still_fails(&module(groups)?))?,
        };
        let mut text = module(&groups)?;
        if let [group] = groups[..] {
            let only = |kept: &[usize]| {
                let dropped = (0..GROUP_SIZE).filter(|index| !kept.contains(index));
                dropped.fold(text.clone(), |text, index| text.replace(&format!("call void @test{group}_{index}()"), ""))
            };
            text = only(&shrink((0..GROUP_SIZE).collect(), |kept| self.still_fails(&only(kept)))?);
        }
        let mut route = self.trial.route.clone();
        if let Route::Passes(pipeline) = &route {
            let fails = |passes: &[&str]| {
                Reducer { trial: &Trial { route: Route::Passes(passes.join(",")), ..*self.trial }, ..*self }
                    .still_fails(&text)
            };
            route = Route::Passes(shrink(pipeline.split(',').collect(), fails)?.join(","));
        }

        fs::create_dir_all(self.setup.failures)?;
        let file = self.setup.failures.join(format!("{name}.ll"));
        fs::write(&file, &text)?;
        let options = [format!("--effort={}", self.trial.effort), format!("--route={route}")];
        if self.seconds != 0 {
            let (program, words) =
                self.setup.own_command.split_first().context("there is no command to reduce with")?;
            let expectation = format!("--expect={}", self.failure.kind);
            let mut command = Command::new("timeout");
            command.args([&self.seconds.to_string(), "llvm-reduce-22", "--in-place", "--test", program]);
            command.args(words.iter().chain(&options).chain([&expectation]).map(|word| format!("--test-arg={word}")));
            // Whatever it has reached when time is up is in the file.
            command
                .arg(format!("--skip-delta-passes={UNSOUND_STEPS}"))
                .arg(&file)
                .output()
                .context("cannot run llvm-reduce-22")?;
        }
        let again = format!("cargo xtask random-ir '{}' {}", options.join("' '"), file.display());
        Ok(format!("{}\nTo see it again: {again}", self.failure))
    }

    fn still_fails(&self, text: &str) -> Result<bool> {
        let Ok(expected) = interpret(text, crate::MAX_STEPS) else { return Ok(false) };
        let outcome = self.trial.run(text, &expected, Some(&self.failure.kind))?;
        Ok(outcome.is_err_and(|failure| failure.kind == self.failure.kind))
    }
}

/// Drops ever smaller runs of `items` while the rest still `fails`.
fn shrink<T: Clone>(mut items: Vec<T>, fails: impl Fn(&[T]) -> Result<bool>) -> Result<Vec<T>> {
    let mut run = items.len();
    while run > 1 {
        run = run.div_ceil(2);
        let mut start = 0;
        while start < items.len() {
            let rest = [&items[..start], &items[items.len().min(start + run)..]].concat();
            if !rest.is_empty() && fails(&rest)? { items = rest } else { start += run }
        }
    }
    Ok(items)
}
