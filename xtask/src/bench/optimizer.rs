//! The optimizer alone, beside `opt`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::Bench;
use super::back_end::llvm_stage;
use super::build::{self, Build};
use super::isa::Isa;
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::{Row, Table};
use super::toolchain::Toolchain;
use crate::process;

const CLEAN_UP: &str = "-passes=sroa,early-cse,simplifycfg,adce";

const METHOD: &str = "\
`opt-22` and `scrimp opt` run `-passes=sroa,early-cse,simplifycfg,adce` from text to text on the unoptimized program. The
last column gives `llc-22` the merged module after `scrimp opt -Oz`, and compares its linked code with that after LLVM's
link-time pipeline.";

const PASS_METHOD: &str = "\
The time that `-time-passes` reports for one pass and its analyses, on one thread. The input is the largest unoptimized
program; all but the first three passes get it after `sroa`.";

/// The passes that have a namesake in `opt`. The first few work on variables in memory.
const PASSES: &str = "mem2reg sroa dse reg2mem early-cse gvn gvn-hoist sccp dce adce bdce simplifycfg jump-threading \
    correlated-propagation instcombine licm sink memcpyopt loop-rotate loop-deletion loop-reduce tailcallelim \
    always-inline globaldce globalopt constmerge ipsccp deadargelim argpromotion function-attrs";
const BEFORE_SROA: usize = 3;

pub fn table(bench: &Bench) -> Result<Table> {
    let columns = vec![
        Count("KB"),
        Count("opt ms"),
        Count("scrimp ms"),
        Ratio("opt / scrimp"),
        Ratio("Memory / opt"),
        Ratio("Instructions / opt"),
        Ratio("-Oz / LTO"),
    ];
    let rows = bench.c_programs().map(|program| Row::of(program, row(bench, program))).collect();
    Ok(Table::of_programs("Optimizing IR", METHOD, columns, rows))
}

fn row(bench: &Bench, program: &Program) -> Result<Vec<f64>> {
    let (input, folder) = (unoptimized(program)?, build::folder(program, "optimizer")?);
    let outputs = ["opt.ll", "scrimp.ll"].map(|name| folder.join(name));
    let mut commands = optimizers(bench);
    for (command, output) in commands.iter_mut().zip(&outputs) {
        command.args([CLEAN_UP, "-S", "-o"]).args([output, &input]);
    }
    let [opt, scrimp] = process::measure(commands, bench.runs)?;

    let [_, mut ours] = optimizers(bench);
    process::output(ours.arg("-Oz").arg(llvm_stage(program, "2.internalize")?).arg("-o").arg(folder.join("Oz.ll")))?;
    let through_llc = |module: PathBuf, name: &str| {
        let (object, image) = (folder.join(name).with_extension("o"), folder.join(name));
        let mut llc = process::command("llc-22 -filetype=obj -function-sections -data-sections -o");
        process::output(llc.args([&object, &module]))?;
        process::output(&mut Toolchain::lto(program, &Isa::USUAL).link_command(&[object], &image)?)?;
        Build::checked(program, &Isa::USUAL, &image)
    };
    let builds = [through_llc(llvm_stage(program, "5.precodegen")?, "lto")?, through_llc(folder.join("Oz.ll"), "Oz")?];
    let sizes = build::charged(&builds);
    Ok(vec![
        input.metadata()?.len() as f64 / 1e3,
        opt.milliseconds,
        scrimp.milliseconds,
        opt.milliseconds / scrimp.milliseconds,
        scrimp.megabytes / opt.megabytes,
        instructions(&outputs[1])? / instructions(&outputs[0])?,
        sizes[1].code as f64 / sizes[0].code as f64,
    ])
}

pub fn pass_table(bench: &Bench) -> Result<Table> {
    let inputs: Vec<PathBuf> = bench.c_programs().map(unoptimized).collect::<Result<_>>()?;
    let input =
        inputs.iter().max_by_key(|path| path.metadata().map_or(0, |file| file.len())).context("no C program")?;
    let promoted = input.with_file_name("promoted.bc");
    process::output(process::command("opt-22 -passes=sroa -o").args([&promoted, input]))?;
    let row = |(index, pass): (usize, &str)| {
        let values = pass_times(bench, pass, if index < BEFORE_SROA { input } else { &promoted });
        Row { name: format!("`{pass}`"), is_held_out: false, values }
    };
    let rows = PASSES.split_whitespace().enumerate().map(row).collect();
    let columns = vec![Count("opt µs"), Count("scrimp µs"), Ratio("opt / scrimp")];
    Ok(Table { title: "Each pass", method: PASS_METHOD, subject: "Pass", columns, rows, summaries: &[] })
}

fn pass_times(bench: &Bench, pass: &str, input: &Path) -> Result<Vec<f64>> {
    let spelled = match pass {
        "licm" => "loop-mssa(licm)",
        "instcombine" => "instcombine<no-verify-fixpoint>",
        other => other,
    };
    let [mut opt, mut scrimp] = optimizers(bench);
    opt.args(["-disable-verify", "-disable-output", "-time-passes", &format!("-passes={spelled}")]).arg(input);
    scrimp.args(["--threads=1", "-disable-output", "-time-passes", &format!("-passes={pass}")]).arg(input);
    let report = |command: &mut Command| anyhow::Ok(String::from_utf8(command.output()?.stderr)?);
    let (mut theirs, mut ours) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..bench.runs {
        let seconds = |section: &str| section.split_once(" seconds (")?.1.split(' ').next()?.parse::<f64>().ok();
        let text = report(&mut opt)?;
        let total = text.split(" execution timing report").skip(1).filter_map(seconds).reduce(|sum, more| sum + more);
        theirs = theirs.min(1e6 * total.context(text)?);
        let text = report(&mut scrimp)?;
        let total = text.lines().last().and_then(|line| line.split_whitespace().next()?.parse::<f64>().ok());
        ours = ours.min(1e3 * total.context(text)?);
    }
    Ok(vec![theirs, ours, theirs / ours])
}

fn optimizers(bench: &Bench) -> [Command; 2] {
    let mut ours = Command::new(&bench.scrimp);
    ours.arg("opt");
    [Command::new("opt-22"), ours]
}

/// The whole program as text, as clang makes it at `-O0` when it may be optimized later.
fn unoptimized(program: &Program) -> Result<PathBuf> {
    let clang = Toolchain::clang(&Isa::USUAL, "clang-O0", "-O0 -Xclang -disable-O0-optnone", "");
    let path = build::folder(program, "optimizer")?.join("O0.ll");
    process::output(process::command("llvm-link-22 -S -o").arg(&path).args(build::objects(program, &clang)?))?;
    Ok(path)
}

fn instructions(path: &Path) -> Result<f64> {
    let is_instruction = |line: &&str| line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']']));
    Ok(std::fs::read_to_string(path)?.lines().filter(is_instruction).count() as f64)
}
