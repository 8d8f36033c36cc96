//! The back end alone, beside `llc`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::Bench;
use super::build::{self, Build};
use super::isa::Isa;
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::{Row, Table};
use super::toolchain::Toolchain;
use crate::process;

const METHOD: &str = "\
`scrimp compile --effort quick` and `llc-22` write an object file for the same module: the whole program after LLVM's
link-time optimization. Time and memory are for llc's defaults. Its code bytes, counted after linking, are for
`-enable-machine-outliner=never`.";

pub fn table(bench: &Bench) -> Result<Table> {
    let columns = vec![
        Count("llc ms"),
        Count("scrimp ms"),
        Ratio("llc / scrimp"),
        Count("llc MB"),
        Count("scrimp MB"),
        Ratio("Memory / llc"),
        Count("llc bytes"),
        Count("scrimp bytes"),
        Ratio("Code / llc"),
    ];
    let rows = bench.programs.iter().map(|program| Row::of(program, row(bench, program))).collect();
    Ok(Table::of_programs("Code generation", METHOD, columns, rows))
}

fn row(bench: &Bench, program: &Program) -> Result<Vec<f64>> {
    let (module, folder) = (llvm_stage(program, "5.precodegen")?, build::folder(program, "back-end")?);
    let with_files = |mut command: Command, object: &str| {
        command
            .args(["-filetype=obj", "-function-sections", "-data-sections"])
            .arg(&module)
            .arg("-o")
            .arg(folder.join(object));
        command
    };
    let mut ours = Command::new(&bench.scrimp);
    ours.args(["compile", "--effort", "quick"]);
    let timed = [with_files(Command::new("llc-22"), "outlined.o"), with_files(ours, "scrimp.o")];
    let [llc, scrimp] = process::measure(timed, bench.runs)?;
    process::output(&mut with_files(process::command("llc-22 -enable-machine-outliner=never"), "llc.o"))?;

    let link = |object: &str| {
        let image = folder.join(object).with_extension("elf");
        process::output(&mut Toolchain::lto(program, &Isa::USUAL).link_command(&[folder.join(object)], &image)?)?;
        Build::checked(program, &Isa::USUAL, &image)
    };
    let sizes = build::charged(&[link("llc.o")?, link("scrimp.o")?]);
    let (theirs, ours) = (sizes[0].code as f64, sizes[1].code as f64);
    let time = [llc.milliseconds, scrimp.milliseconds, llc.milliseconds / scrimp.milliseconds];
    let memory = [llc.megabytes, scrimp.megabytes, scrimp.megabytes / llc.megabytes];
    Ok([time, memory, [theirs, ours, ours / theirs]].concat())
}

/// The whole program's bitcode at a stage of lld's link: `2.internalize` before optimization, `5.precodegen` after.
pub fn llvm_stage(program: &Program, stage: &str) -> Result<PathBuf> {
    let (lld, folder) = (Toolchain::lto(program, &Isa::USUAL), build::folder(program, "stages")?);
    crate::cached(&folder.join("recipe"), &build::recipe(program, &lld)?, || {
        let mut link = lld.link_command(&build::objects(program, &lld)?, &folder.join("image"))?;
        process::output(link.arg("--save-temps")).map(drop)
    })?;
    Ok(folder.join(format!("image.0.{stage}.bc")))
}
