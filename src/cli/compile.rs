//! `scrimp compile`: the back end alone.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use scrimp_ir::Context;
use scrimp_opt::{Effort, Gate};
use scrimp_riscv::{Options, SectionPolicy};

use crate::system::{Input, write_output};
use crate::{Diagnostic, Result, pipeline};

const EXAMPLES: &str = "\
Examples:
  scrimp compile program.ll -o -
  scrimp compile program.bc -filetype=obj -march=rv32imc -o program.o";

/// Compile one module of LLVM IR to RV32 code, without optimizing the IR
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Text or bitcode; `-` is standard input
    #[arg(default_value = "-", value_name = "FILE")]
    input: PathBuf,
    /// Where to write; `-` is standard output [default: the input's name with `.s` or `.o`]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write [default: obj if the output's name ends in `.o`, otherwise asm]
    #[arg(long)]
    filetype: Option<FileType>,
    /// The instruction set, such as rv32imac [default: the module's]
    #[arg(long, value_name = "ISA")]
    march: Option<String>,
    /// The calling convention, such as ilp32 [default: the module's]
    #[arg(long, alias = "target-abi", value_name = "ABI")]
    mabi: Option<String>,
    /// Features to add or take away, such as +zbb,-c
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Whether the code may be loaded at any address [default: the module's]
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<RelocationModel>,
    /// Give each function a section of its own
    #[arg(long)]
    function_sections: bool,
    /// Give each variable a section of its own
    #[arg(long)]
    data_sections: bool,
    /// Whether repeated instructions become shared routines
    #[arg(long, value_name = "WHEN", default_value = "always", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "always", value_parser = ["always", "never"])]
    enable_machine_outliner: String,
    /// Check every register allocation
    #[arg(long)]
    verify_machineinstrs: bool,
    /// Switch a transformation off
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    disable_pass: Vec<String>,
    /// How much time to trade for bytes: quick, normal or max
    #[arg(long, default_value_t)]
    effort: Effort,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FileType {
    /// Assembly text
    Asm,
    /// An ELF object
    Obj,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum RelocationModel {
    Static,
    Pic,
}

/// Runs the command.
pub fn run(args: Args) -> Result<ExitCode> {
    let named_like_object = args.output.as_ref().and_then(|path| path.extension()).is_some_and(|end| end == "o");
    let is_object = args.filetype.map_or(named_like_object, |filetype| filetype == FileType::Obj);
    let output = args.output.clone().unwrap_or_else(|| match args.input.to_str() {
        Some("-") => args.input.clone(),
        _ => args.input.with_extension(if is_object { "o" } else { "s" }),
    });
    if args.output.is_none() && output == args.input && output != *"-" {
        return Err(Diagnostic::error("the output would replace the input")
            .in_file(output.display())
            .help("name it with `-o`"));
    }
    if is_object && output == *"-" && std::io::stdout().is_terminal() {
        return Err(Diagnostic::error("will not write an object file to a terminal").help("name a file with `-o`"));
    }

    let input = Input::read(&args.input)?;
    let module = input.read_module(&Context::new())?;
    drop(input.bytes);
    let locate = |error: Diagnostic| error.in_file(&input.name);
    let assembly = pipeline::generate_code(module, &args.options()).map_err(locate)?;
    let bytes = match is_object {
        true => pipeline::object_file(&assembly),
        false => assembly.to_text().map(String::into_bytes).map_err(Diagnostic::error),
    };
    write_output(&output, &bytes.map_err(locate)?)?;
    // Freeing it takes a while, and the process is about to end.
    std::mem::forget(assembly);
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn options(self) -> Options {
        let (function_sections, data_sections) = (self.function_sections, self.data_sections);
        let defaults = Options::default();
        Options {
            // To llc, `-march` is the machine's name.
            march: self.march.filter(|march| march != "riscv32"),
            attrs: self.mattr.join(","),
            abi: self.mabi,
            pic: self.relocation_model.map(|model| model == RelocationModel::Pic),
            effort: self.effort,
            gate: Gate::new(self.disable_pass, None).into(),
            outline: self.enable_machine_outliner == "always",
            sections: SectionPolicy { function_sections, data_sections, ..SectionPolicy::default() },
            check: defaults.check || self.verify_machineinstrs,
            ..defaults
        }
    }
}
