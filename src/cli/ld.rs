//! `scrimp-ld`: takes its own options out of a linker's command line, and links with the rest.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use bstr::ByteSlice;
use clap::Parser;
use scrimp_opt::Effort;

use super::debugging::{Debugging, HEADING};
use crate::link::{self, Settings};
use crate::remarks::RemarkFormat;
use crate::{Result, system};

const EXAMPLES: &str = "\
Every other argument goes to the real linker.

Examples:
  clang --target=riscv32-unknown-elf -Oz -flto --ld-path=scrimp-ld -T link.ld main.c -o firmware.elf
  rustc --target riscv32imac-unknown-none-elf -Clinker=scrimp-ld -Clinker-plugin-lto main.rs";

/// Stand in for the linker: compile the LLVM bitcode among the inputs into small RV32 code, then link
#[derive(Parser)]
#[command(name = "scrimp-ld", override_usage = "scrimp-ld [OPTIONS] LINKER-ARGUMENTS...")]
#[command(after_help = EXAMPLES, args_override_self = true, mut_args = with_prefix)]
struct Args {
    /// How much time to trade for bytes: quick, normal or max
    #[arg(long, value_name = "EFFORT", default_value_t, require_equals = true)]
    scrimp_effort: Effort,
    /// The real linker [default: ld.lld, ld.lld-NN, rust-lld or GNU ld, whichever is found first]
    #[arg(long, value_name = "PROGRAM", require_equals = true)]
    scrimp_linker: Option<OsString>,
    /// Keep the merged IR, the optimized IR and the object beside the output
    #[arg(long, visible_alias = "save-temps")]
    scrimp_save_temps: bool,
    /// Fail if this symbol is in the image, and show what refers to it; `*` stands for any text
    #[arg(long, value_name = "SYMBOL", require_equals = true)]
    scrimp_forbid: Vec<String>,
    /// Write a page on the image's size and on what each technique saved. This links several times over
    #[arg(long, value_name = "FILE", require_equals = true)]
    scrimp_report: Option<PathBuf>,
    /// Write each function's frame size to the section `.stack_sizes`
    #[arg(long)]
    scrimp_stack_sizes: bool,
    /// Show the decisions that passes explain
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    scrimp_remarks: Option<RemarkFormat>,
    /// How many threads to use; `--threads=N` sets this too [default: one per core]
    #[arg(long, value_name = "N", require_equals = true)]
    scrimp_threads: Option<NonZeroUsize>,
    #[command(flatten)]
    debugging: Debugging,
}

/// Spells an option that `scrimp` has too as `--scrimp-NAME=VALUE`.
fn with_prefix(option: clap::Arg) -> clap::Arg {
    let Some(name) = option.get_long().filter(|_| option.get_help_heading() == Some(HEADING)) else { return option };
    let (name, takes_value) = (&*format!("scrimp-{name}").leak(), option.get_action().takes_values());
    option.long(name).require_equals(takes_value)
}

/// Runs the command on the words after the program's name.
pub fn run(words: Vec<OsString>) -> Result<ExitCode> {
    let mut ours = vec![OsString::from("scrimp-ld")];
    let mut theirs = Vec::new();
    if words.is_empty() {
        ours.push("--help".into());
    }
    let mut words = link::expand_response_files(words)?.into_iter();
    while let Some(word) = words.next() {
        let bytes = word.as_encoded_bytes();
        let option = bytes.strip_prefix(b"--").or(bytes.strip_prefix(b"-")).unwrap_or_default();
        let (name, value) = option.split_once_str("=").map_or((option, None), |(name, value)| (name, Some(value)));
        match name {
            b"save-temps" => ours.push("--save-temps".into()),
            // What clang passes for `-fstack-size-section`.
            b"plugin-opt" if value == Some(b"-stack-size-section") => ours.push("--scrimp-stack-sizes".into()),
            // lld's option, which GNU ld would refuse.
            b"threads" => {
                let count = value.map(|count| count.to_os_str_lossy().into_owned()).or_else(|| words.next());
                ours.push(["--scrimp-threads=".into(), count.unwrap_or_default()].into_iter().collect());
            }
            _ if name == b"help" || name.starts_with(b"scrimp") => {
                ours.push([b"--", option].concat().to_os_str_lossy().into_owned());
            }
            _ => theirs.push(word),
        }
    }
    let args = Args::parse_from(ours);
    super::use_threads(args.scrimp_threads)?;

    let asks_version = theirs.iter().any(|word| word == "--version");
    let options = scrimp_riscv::Options {
        effort: args.scrimp_effort,
        stack_sizes: args.scrimp_stack_sizes,
        ..args.debugging.options(&[])?
    };
    let settings = Settings {
        options,
        linker: args.scrimp_linker,
        save_temps: args.scrimp_save_temps,
        forbidden: args.scrimp_forbid,
        report: args.scrimp_report,
        remarks: args.scrimp_remarks,
    };
    let status = link::link(theirs, &settings)?;
    // Build systems read the first line to learn which linker this is.
    if asks_version {
        system::print(concat!("scrimp-ld ", env!("CARGO_PKG_VERSION"), "\n"))?;
    }
    Ok(status)
}
