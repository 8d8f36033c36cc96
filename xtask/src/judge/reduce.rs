//! Shrinks a module that scrimp gets wrong, with `llvm-reduce`.
//!
//! Reducing can bring in undefined behaviour. A wrong result therefore counts only while LLVM's optimized and
//! unoptimized builds agree, which makes that unlikely but does not rule it out.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::csmith::REFERENCE_PATIENCE;
use super::rig::{Outcome, Rig, Settings};
use crate::process;

#[derive(clap::Args)]
pub struct Args {
    /// A bitcode file with a `main`
    module: PathBuf,
    /// Only tell by the exit status whether the module shows this fault. `llvm-reduce` asks so
    #[arg(long, hide = true)]
    shows: Option<String>,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: &Args) -> Result<()> {
    let (rig, module) = (Rig::new(&args.settings)?, args.module.canonicalize()?);
    if args.shows.is_none() {
        return reduce(&rig, &module);
    }
    ensure!(fault(&rig, &module)? == args.shows, "the fault is gone");
    Ok(())
}

/// Leaves `reduced.ll` beside `module`.
pub fn reduce(rig: &Rig, module: &Path) -> Result<()> {
    let Some(fault) = fault(rig, module)? else { bail!("scrimp and LLVM agree on {}", module.display()) };
    eprintln!("Reducing {} while it shows: {fault}", module.display());
    let (bitcode, text) = (module.with_file_name("reduced.bc"), module.with_file_name("reduced.ll"));
    let arguments = ["reduce".into(), format!("--shows={fault}")].into_iter().chain(rig.options());
    let mut reducer = process::command("llvm-reduce-22 --output-bitcode --write-tmp-files-as-bitcode --test");
    reducer.arg(std::env::current_exe()?).args(arguments.map(|argument| format!("--test-arg={argument}")));
    process::output(reducer.arg(module).arg("-o").arg(&bitcode))?;
    process::output(Command::new("llvm-dis-22").arg(bitcode).arg("-o").arg(&text))?;
    println!("Reduced to {}", text.display());
    Ok(())
}

/// The kind of fault that a module shows, in words that stay the same as it shrinks.
fn fault(rig: &Rig, module: &Path) -> Result<Option<String>> {
    let objects = [module.to_owned()];
    let with_llvm = |flags| rig.with_llvm(&objects, flags, REFERENCE_PATIENCE);
    let ours = rig.with_scrimp(&objects, 5 * REFERENCE_PATIENCE)?;
    if let Outcome::NotLinked(messages) = &ours {
        let unquoted = messages.lines().next().unwrap_or_default().split('`').step_by(2).flat_map(str::chars);
        let words = unquoted.filter(|&letter| letter.is_alphabetic() || letter == ' ').collect();
        return Ok((!matches!(with_llvm("--lto-O0")?, Outcome::NotLinked(_))).then_some(words));
    }
    let expected = with_llvm("--lto-O0")?;
    let is_wrong = matches!(expected, Outcome::Printed(_)) && ours != expected && with_llvm("--lto-O2")? == expected;
    Ok(is_wrong.then(|| if let Outcome::Failed(status, _) = ours { status } else { "wrong output".into() }))
}
