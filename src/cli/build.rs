//! `scrimp build`: from source files to a linked image, without a build system.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use rayon::prelude::*;
use scrimp_ir::Context;
use scrimp_mc::{Abi, Isa};
use scrimp_opt::Effort;

use super::debugging::Debugging;
use crate::image::{self, Libraries, Sizes};
use crate::link::{self, Linker, Settings};
use crate::system::{self, Input, Scratch};
use crate::target::Target;
use crate::{Diagnostic, Result};

const EXAMPLES: &str = "\
Without `-T`, the image runs under qemu-riscv32 and exits with the result of `main`.

Examples:
  scrimp build sum.c -o sum.elf
  scrimp build start.o main.bc libdrivers.a -T link.ld -o firmware.elf";

const DEFAULT_MARCH: &str = "rv32imac";

/// Build a linked RV32 image, and print its size
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// IR text, bitcode, objects and archives, and `.c`, `.s` or `.S` files for clang
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Where to write
    #[arg(short, default_value = "a.out", value_name = "IMAGE")]
    output: PathBuf,
    /// A linker script. The inputs must then bring their own start-up code
    #[arg(short = 'T', long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// The instruction set for source files and libraries [default: that of the other inputs, or rv32imac]
    #[arg(long, value_name = "ISA", value_parser = Isa::from_march)]
    march: Option<Isa>,
    /// The calling convention for source files and libraries [default: the instruction set's]
    #[arg(long, value_name = "ABI")]
    mabi: Option<Abi>,
    /// How much time to trade for bytes: quick, normal or max
    #[arg(long, default_value_t)]
    effort: Effort,
    /// Keep the merged IR, the optimized IR and the object beside the output
    #[arg(long)]
    save_temps: bool,
    /// Fail if this symbol is in the image, and show what refers to it; `*` stands for any text
    #[arg(long, alias = "scrimp-forbid", value_name = "SYMBOL")]
    forbid: Vec<String>,
    /// Write a page on the image's size and on what each technique saved. This links several times over
    #[arg(long, alias = "scrimp-report", value_name = "FILE")]
    report: Option<PathBuf>,

    /// A folder of header files
    #[arg(short = 'I', value_name = "FOLDER", help_heading = "For clang")]
    include: Vec<OsString>,
    /// A macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "For clang")]
    define: Vec<OsString>,
    /// Any other argument
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, help_heading = "For clang")]
    clang_arg: Vec<OsString>,

    /// The real linker [default: ld.lld, ld.lld-NN, rust-lld or GNU ld, whichever is found first]
    #[arg(long, value_name = "PROGRAM", help_heading = "For the linker")]
    linker: Option<OsString>,
    /// A folder of libraries
    #[arg(short = 'L', value_name = "FOLDER", help_heading = "For the linker")]
    library_path: Vec<OsString>,
    /// A library
    #[arg(short = 'l', value_name = "NAME", help_heading = "For the linker")]
    library: Vec<OsString>,
    /// Any other argument
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, help_heading = "For the linker")]
    link_arg: Vec<OsString>,

    #[command(flatten)]
    debugging: Debugging,
}

/// Runs the command.
pub fn run(args: Args) -> Result<ExitCode> {
    system::spare_inputs(&args.output, &args.inputs)?;
    let options = scrimp_riscv::Options { effort: args.effort, ..args.debugging.options(&[])? };
    let scratch = Scratch::new()?;
    let linker = Linker::find(args.linker.as_deref())?;
    let target = args.target()?;
    let libraries = Libraries::installed_for(target);
    let compile = |(index, input): (usize, &PathBuf)| match is_source(input) {
        true => args.compile(input, &scratch.path().join(index.to_string()), target, &libraries),
        false => Ok(as_file_argument(input)),
    };
    let objects: Vec<Result<PathBuf>> = args.inputs.par_iter().enumerate().map(compile).collect();

    let mut words: Vec<OsString> =
        vec!["--gc-sections".into(), "-Bstatic".into(), "-o".into(), args.output.clone().into()];
    words.extend(["--relax-gp", "-O2"].map(OsString::from).into_iter().filter(|_| linker.is_lld));
    words.extend(with_flag("-L", &args.library_path));
    let script = args.script.clone().map_or_else(|| scratch.write("qemu.ld", image::LAYOUT), Ok)?;
    words.extend(["-T".into(), script.into(), "--start-group".into()]);
    words.extend(objects.into_iter().collect::<Result<Vec<_>>>()?.into_iter().map(OsString::from));
    words.extend(with_flag("-l", &args.library));
    let runtime = image::runtime(target, args.script.is_none(), libraries.libc.is_some());
    words.push(scratch.write("libscrimp.a", runtime)?.into());
    words.extend(libraries.libc.iter().chain(&libraries.libgcc).map(OsString::from));
    words.push("--end-group".into());
    words.extend(args.link_arg);

    let settings = Settings {
        options,
        remarks: None,
        linker: Some(linker.path.into()),
        save_temps: args.save_temps,
        forbidden: args.forbid,
        report: args.report,
    };
    let status = link::link(words, &settings)?;
    if status != ExitCode::SUCCESS {
        if libraries.libc.is_none() || libraries.libgcc.is_none() {
            let warning = Diagnostic::warning("libgcc or picolibc for this instruction set is not installed");
            warning.help("if their functions are missing, install them or name your own archives as inputs").print();
        }
    } else if let Some(sizes) = Sizes::of_file(&args.output) {
        system::print(format!("{}: {sizes}\n", args.output.display()))?;
    }
    Ok(status)
}

impl Args {
    fn target(&self) -> Result<Target> {
        let mut found = self.march.map(Target::new);
        for path in self.inputs.iter().filter(|path| !is_source(path)) {
            if found.is_some() {
                break;
            }
            let input = Input::read(path)?;
            found = match link::is_ir(path, &input.bytes) {
                true => Some(Target::of_module(&input.read_module(&Context::new())?)),
                false => Target::of_elf(&input.bytes),
            };
        }
        let target = found.unwrap_or_else(|| Target::new(Isa::from_march(DEFAULT_MARCH).expect("it is well spelt")));
        Ok(Target { abi: self.mabi.unwrap_or(target.abi), ..target })
    }

    /// Compiles a source file into `folder`, under its own name, which a linker script may look for.
    fn compile(&self, source: &Path, folder: &Path, target: Target, libraries: &Libraries) -> Result<PathBuf> {
        let clang = system::find_llvm_tool("clang").ok_or_else(|| {
            let error = Diagnostic::error("cannot find clang, which compiles source files").in_file(source.display());
            error.help("install clang 14 to 22, or give scrimp the `.ll`, `.bc` or `.o` file")
        })?;
        std::fs::create_dir(folder).map_err(|cause| Diagnostic::io("create", folder, cause))?;
        let object = folder.join(source.file_name().unwrap_or_default()).with_extension("o");
        let mut command = Command::new(clang);
        command.args(["--target=riscv32-unknown-elf", "-Oz", "-flto", "-c", "-Wno-unused-command-line-argument"]);
        command.args([format!("-march={}", target.march()), format!("-mabi={}", target.abi.name())]);
        command.args(with_flag("-I", &self.include)).args(with_flag("-D", &self.define));
        command.args(libraries.headers.iter().flat_map(|headers| ["-isystem".as_ref(), headers.as_os_str()]));
        command.args(&self.clang_arg).arg(as_file_argument(source)).arg("-o").arg(&object);
        match system::run_program(&mut command)?.success() {
            true => Ok(object),
            false => Err(Diagnostic::error(format!("clang could not compile `{}`", source.display()))),
        }
    }
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ["c", "s", "S"].iter().any(|known| extension == *known))
}

/// A spelling of `path` that another program will not take for an option or a response file.
fn as_file_argument(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'@' | b'=', ..] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

fn with_flag(flag: &str, values: &[OsString]) -> impl Iterator<Item = OsString> {
    values.iter().flat_map(move |value| [flag.into(), value.clone()])
}
