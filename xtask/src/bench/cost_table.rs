//! Checks the cost table against the code generators, and fits its weights.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::Bench;
use super::program::Program;
use super::table::Column::Ratio;
use super::table::{Row, Table};
use super::targets::{self, Target};

const WEIGHTS: &str = "crates/scrimp-opt/src/cost/weights.rs";
const METHOD: &str = "\
How far the cost table is from `llc-22` without outlining, or on RV32 from `scrimp compile`: the sum of the errors of a
program's functions, over the sum of their bytes.";

/// How much more an error counts in the change that fusion makes to a function than in its size.
const CHANGE_EMPHASIS: f64 = 3.0;
/// How strongly a weight is held to its old value, which decides for features that the programs hardly have.
const INERTIA: f64 = 4.0;
/// How far a run moves the weights. Features that come together can trade their weights freely, which keeps the sizes
/// right but misleads the alignment of single instructions. So check the savings after each step.
const STEP: f64 = 1.0 / 3.0;
const SWEEPS: usize = 2000;

/// What the table says of a function, and its true size.
struct Sample {
    estimate: f64,
    counts: Vec<f64>,
    bytes: f64,
}

/// One equation: counts, the bytes that they should add up to, and how much it matters.
type Equation = (Vec<f64>, f64, f64);

pub fn table(bench: &Bench) -> Result<Table> {
    let error = |target: Target, program: &Program| {
        let samples = samples(bench, target, &target.module(program)?)?;
        let errors: f64 = samples.values().map(|sample| (sample.estimate - sample.bytes).abs()).sum();
        Ok(errors / samples.values().map(|sample| sample.bytes).sum::<f64>())
    };
    let row = |program: &Program| Row::of(program, targets::ALL.iter().map(|&it| error(it, program)).collect());
    let columns = targets::ALL.iter().map(|target| Ratio(target.name)).collect();
    Ok(Table::of_programs("The cost table", METHOD, columns, bench.c_programs().map(row).collect()))
}

/// Moves the weights towards those of least squares, without letting any become negative.
pub fn fit(bench: &Bench) -> Result<()> {
    let path = crate::root().join(WEIGHTS);
    let text = std::fs::read_to_string(&path)?;
    let numbers = |line: &str| -> Option<Vec<f64>> {
        line.trim().strip_prefix('[')?.split_once(']')?.0.split(',').map(|number| number.trim().parse().ok()).collect()
    };
    let mut rows: Vec<Vec<f64>> = text.lines().filter_map(numbers).collect();
    for (column, target) in targets::ALL.into_iter().enumerate() {
        let mut equations = Vec::new();
        for program in bench.c_programs().filter(|program| !program.is_held_out()) {
            equations.extend(equations_for(bench, target, program)?);
        }
        let old: Vec<f64> = rows.iter().map(|row| row[column] / 10.0).collect();
        rows.iter_mut()
            .zip(solve(&equations, &old))
            .for_each(|(row, weight)| row[column] += STEP * (weight * 10.0 - row[column]));
    }
    let mut rows = rows.iter();
    let rewrite = |line: &str| match line.split_once(']').filter(|_| numbers(line).is_some()) {
        Some((_, rest)) => {
            let weights: Vec<String> =
                rows.next().into_iter().flatten().map(|weight| format!("{weight:3.0}")).collect();
            format!("    [{}]{rest}\n", weights.join(", "))
        }
        None => format!("{line}\n"),
    };
    Ok(std::fs::write(path, text.lines().map(rewrite).collect::<String>())?)
}

fn equations_for(bench: &Bench, target: Target, program: &Program) -> Result<Vec<Equation>> {
    let module = target.module(program)?;
    let after = |options| samples(bench, target, &target.optimize(bench, program, &module, options)?);
    let (plain, fused) = (after("-passes=verify")?, after("-passes=branch-fusion<wide> --effort=max")?);
    let mut equations = Vec::new();
    for (name, sample) in plain {
        let importance = 1.0 / (sample.bytes + 20.0);
        if let Some(fused) = fused.get(&name).filter(|fused| fused.counts != sample.counts) {
            let change = fused.counts.iter().zip(&sample.counts).map(|(new, old)| new - old).collect();
            equations.push((change, fused.bytes - sample.bytes, CHANGE_EMPHASIS * CHANGE_EMPHASIS * importance));
        }
        equations.push((sample.counts, sample.bytes, importance));
    }
    Ok(equations)
}

/// Improves one weight at a time.
fn solve(equations: &[Equation], old: &[f64]) -> Vec<f64> {
    let mut weights = old.to_vec();
    let predict = |counts: &[f64]| counts.iter().zip(old).map(|(count, weight)| count * weight).sum::<f64>();
    let mut errors: Vec<f64> = equations.iter().map(|(counts, bytes, _)| bytes - predict(counts)).collect();
    for feature in (0..old.len()).cycle().take(SWEEPS * old.len()) {
        let (mut slope, mut curvature) = (INERTIA * (old[feature] - weights[feature]), INERTIA);
        for ((counts, _, importance), error) in equations.iter().zip(&errors) {
            slope += importance * counts[feature] * error;
            curvature += importance * counts[feature] * counts[feature];
        }
        let step = (slope / curvature).max(-weights[feature]);
        weights[feature] += step;
        equations.iter().zip(&mut errors).for_each(|((counts, ..), error)| *error -= step * counts[feature]);
    }
    weights
}

fn samples(bench: &Bench, target: Target, module: &Path) -> Result<BTreeMap<String, Sample>> {
    let sizes = target.function_sizes(bench, module, &["-enable-machine-outliner=never"])?;
    let mut printer = Command::new(&bench.scrimp);
    let printed = printer.args(["opt", "-passes=print<cost>", "-disable-output"]).arg(module).output()?.stderr;
    let mut samples = BTreeMap::new();
    for line in String::from_utf8(printed)?.lines() {
        let (figures, name) = line.split_once(" @").with_context(|| format!("scrimp said: {line}"))?;
        let number = |word: &str| word.rsplit('=').next().unwrap_or(word).parse::<f64>();
        let mut counts = figures.split(' ').map(number).collect::<Result<Vec<_>, _>>()?;
        let estimate = counts.remove(0);
        samples.extend(sizes.get(name).map(|&bytes| (name.to_owned(), Sample { estimate, counts, bytes })));
    }
    Ok(samples)
}
