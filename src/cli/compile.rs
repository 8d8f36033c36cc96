//! `scrimp compile`: the back end alone.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::ValueEnum;
use scrimp_ir::{Context, Module};
use scrimp_opt::Effort;
use scrimp_riscv::{Options, SectionPolicy};

use super::debugging::Debugging;
use crate::bug::Rerun;
use crate::system::{Input, write_output};
use crate::{Diagnostic, Result, pipeline};

const EXAMPLES: &str = "\
Examples:
  scrimp compile program.ll -o -
  scrimp compile program.bc -filetype=obj -march=rv32imc -o program.o";

const AS_IN_A_LINK: &str = "Compiling as a link does";

/// Compile one module of LLVM IR to RV32 code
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
    /// Write each function's frame size to the section `.stack_sizes`
    #[arg(long)]
    stack_size_section: bool,
    /// Whether repeated instructions become shared routines
    #[arg(long, value_name = "WHEN", default_value = "always", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "always", value_parser = ["always", "never"])]
    enable_machine_outliner: String,
    /// How much time to trade for bytes: quick, normal or max
    #[arg(long, default_value_t)]
    effort: Effort,
    /// Keep the IR that the back end got, and the assembly text, beside the output
    #[arg(long)]
    save_temps: bool,

    /// Run the size pipeline first
    #[arg(long, help_heading = AS_IN_A_LINK)]
    optimize: bool,
    /// Let functions and data share sections, since all that is unused is gone
    #[arg(long, help_heading = AS_IN_A_LINK)]
    whole_program: bool,
    /// Keep the linker from shortening anything
    #[arg(long, help_heading = AS_IN_A_LINK)]
    no_relax: bool,
    /// Expect the linker to reach small data through `gp`
    #[arg(long, help_heading = AS_IN_A_LINK)]
    relax_gp: bool,
    /// A section, such as .data.counter, that the linker script names
    #[arg(long, value_name = "SECTION", help_heading = AS_IN_A_LINK)]
    singled_out: Vec<String>,

    #[command(flatten)]
    debugging: Debugging,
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

    let options = args.options()?;
    let mut input = Input::read(&args.input)?;
    let module = input.read_module(&Context::new())?;
    let rerun = Rerun::new(&args.input, &mut input);
    let bytes = args.compile(module, &options, is_object, &output);
    write_output(&output, &bytes.map_err(|error| rerun.explain(error.in_file(&input.name)))?)?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn compile(&self, mut module: Module, options: &Options, is_object: bool, output: &Path) -> Result<Vec<u8>> {
        let beside = if output == "-" { Path::new("a") } else { output };
        if self.optimize {
            pipeline::optimize(&mut module, options)?;
        }
        if self.save_temps {
            let text = scrimp_llvm::print::module(&module);
            write_output(&beside.with_added_extension("scrimp.optimized.ll"), text.as_bytes())?;
        }
        // Freeing it takes a while, and the process is about to end.
        let assembly = std::mem::ManuallyDrop::new(pipeline::generate_code(module, options)?);
        let text = || assembly.to_text().map(String::into_bytes).map_err(Diagnostic::error);
        if self.save_temps {
            write_output(&beside.with_added_extension("scrimp.s"), &text()?)?;
        }
        if is_object { pipeline::object_file(&assembly) } else { text() }
    }

    fn options(&self) -> Result<Options> {
        let (function_sections, data_sections) = (self.function_sections, self.data_sections);
        let named = self.singled_out.clone();
        let is_named = Arc::new(move |section: &[u8]| named.iter().any(|name| name.as_bytes() == section));
        let singled_out = (!self.singled_out.is_empty()).then_some(is_named as _);
        Ok(Options {
            // To llc, `-march` is the machine's name.
            march: self.march.clone().filter(|march| march != "riscv32"),
            attrs: self.mattr.join(","),
            abi: self.mabi.clone(),
            pic: self.relocation_model.map(|model| model == RelocationModel::Pic),
            effort: self.effort,
            whole_program: self.whole_program,
            relax: self.no_relax.then_some(false),
            relax_gp: self.relax_gp,
            outline: self.enable_machine_outliner == "always",
            sections: SectionPolicy { function_sections, data_sections, singled_out },
            stack_sizes: self.stack_size_section,
            ..self.debugging.options(&[])?
        })
    }
}
