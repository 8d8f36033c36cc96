//! Stands in for the linker: compiles the bitcode among its inputs, and leaves the rest to the real one.
//!
//! `command`, `script` and `inputs` read what the user gave. `resolve` asks the real linker which symbols matter,
//! `merge` and `program` make one object of the bitcode, and `rewrite` makes the command line that links it.
//! `diagnose` and `savings` examine the result.

mod command;
mod diagnose;
mod inputs;
mod linker;
mod merge;
#[cfg(test)]
mod parsers_test;
mod program;
mod resolve;
mod rewrite;
mod savings;
mod script;
mod stub;
mod wrap;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bstr::ByteSlice;
use scrimp_ir::Str;

use crate::system::{PendingOutput, Scratch, run_program, write_output};
use crate::{Diagnostic, Result};
pub(crate) use command::response::expand as expand_response_files;
use command::{Arg, CommandLine};
use inputs::Inputs;
pub(crate) use inputs::{Elf, archive, is_ir};
pub(crate) use linker::Linker;
use rewrite::{Program, Rewritten};
use script::{FileName, Placement, Script};

/// What the linker's messages and map call the object that the bitcode has become.
const PROGRAM_OBJECT: &str = "scrimp-lto.o";

/// scrimp's own settings for a link.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The effort and the aids to debugging. The command line decides the rest.
    pub options: scrimp_riscv::Options,
    /// How to show the decisions of passes, if at all.
    pub remarks: Option<crate::remarks::RemarkFormat>,
    /// The real linker, by path or by name.
    pub linker: Option<OsString>,
    /// Whether the merged IR, the optimized IR and the object are kept beside the output.
    pub save_temps: bool,
    /// Patterns of symbols that fail the link by being in the image.
    pub forbidden: Vec<String>,
    /// Where to write the page on the image's size.
    pub report: Option<PathBuf>,
}

/// Links as the linker's command line `words` says. The status is the real linker's, whose messages are printed.
pub fn link(words: Vec<OsString>, settings: &Settings) -> Result<ExitCode> {
    let status = match Link::new(words, settings)?.run() {
        Ok(status) => status,
        Err(Failure::Ours(error)) => return Err(error),
        Err(Failure::Linker { status, messages }) => {
            // If standard error is closed there is nobody left to tell.
            let _ = std::io::stderr().write_all(&messages);
            if status.success() {
                return Err(Diagnostic::error("the linker reported success, but wrote no output"));
            }
            status
        }
    };
    let code = status.code().ok_or_else(|| Diagnostic::error(format!("the linker was stopped by {status}")))?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// A link under way.
struct Link<'a> {
    settings: &'a Settings,
    line: CommandLine,
    linker: Linker,
    script: Script,
    inputs: Inputs,
    output: PathBuf,
    scratch: Scratch,
    /// The name under which the linker will get the whole program.
    program_name: FileName,
    /// Where the script puts the whole program's sections.
    placement: Arc<Placement>,
    /// The sections that the back end has found to be singled out, for a bug report.
    singled_out: Arc<Mutex<BTreeSet<String>>>,
    history: Option<savings::History>,
    start: Instant,
}

/// Why a link ended before its last step.
enum Failure {
    Ours(Diagnostic),
    Linker { status: ExitStatus, messages: Vec<u8> },
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Failure {
        Failure::Ours(error)
    }
}

impl Link<'_> {
    fn new(words: Vec<OsString>, settings: &Settings) -> Result<Link<'_>> {
        let line = CommandLine::parse(words)?;
        let mut script = Script::of_options(&line)?;
        let inputs = Inputs::open(&line, &mut script)?;
        let scratch = Scratch::new()?;
        let program_name = FileName { path: scratch.path().join(PROGRAM_OBJECT), member: None };
        Ok(Link {
            linker: Linker::find(settings.linker.as_deref())?,
            output: line.path("output").or(script.output.clone()).unwrap_or("a.out".into()),
            placement: Arc::new(script.placement(&program_name)),
            singled_out: Arc::default(),
            start: Instant::now(),
            settings,
            line,
            script,
            inputs,
            scratch,
            program_name,
            history: None,
        })
    }

    fn run(&mut self) -> Result<ExitStatus, Failure> {
        // Build systems ask a linker for its version, or for its built-in script.
        if !self.line.has(&[Arg::FILE, "library"]) && self.inputs.files.is_empty() {
            let words = self.rewrite("link", &[], |_| None, None)?.words;
            return Ok(run_program(&mut self.linker.command(&words, &self.scratch)?)?);
        }
        let output = PendingOutput::new(&self.output)?;
        self.inputs.gather(self.named_symbols(), self.line.has(&["undefined-glob"]))?;
        let has_bitcode = self.inputs.objects.iter().any(|object| object.is_bitcode());
        let compiled = self.compile_program()?;
        if let Some(compiled) = &compiled {
            self.scratch.write(PROGRAM_OBJECT, &compiled.elf)?;
            self.save_temporary("o", || &compiled.elf)?;
        }
        let path = &self.program_name.path;
        let first_object = compiled.map(|compiled| compiled.first_object);
        let program = first_object.map(|first_object| Program { path, first_object });
        let mut last = self.rewrite("link", &[], |_| None, program)?;
        last.words.extend(["-o".into(), output.path().into()]);
        last.originals.extend([(path.clone(), PROGRAM_OBJECT.into()), (output.path().into(), self.output.clone())]);

        let status = run_program(&mut self.linker.command(&last.words, &self.scratch)?)?;
        self.correct_map(&last)?;
        // Asked for its version, a linker may stop without linking.
        if status.success() && (output.path().exists() || !self.line.has(&["version"])) {
            self.diagnose(first_object, true)?;
            self.write_dependencies()?;
            output.commit()?;
            if !has_bitcode {
                no_bitcode_warning().print();
            }
        } else if status.code().is_some_and(|code| code != 0) && self.line.has(&["script"]) {
            self.diagnose(first_object, false)?;
        }
        Ok(status)
    }

    /// Every symbol that a script or an option may refer to.
    fn named_symbols(&self) -> Vec<Str> {
        let options = ["entry", "undefined", "require-defined", "init", "fini", "keep-unique", "export-dynamic-symbol"];
        let in_options = self.line.values(&options).map(|value| value.as_encoded_bytes());
        let in_scripts = self.script.words.iter().map(|word| word.as_bytes());
        in_options.chain(in_scripts).chain([&b"_start"[..]]).map(|name| self.inputs.ctx.intern(name)).collect()
    }

    fn save_temporary<T: AsRef<[u8]>>(&self, extension: &str, content: impl FnOnce() -> T) -> Result<()> {
        if !self.settings.save_temps {
            return Ok(());
        }
        write_output(&self.beside_output(extension), content().as_ref())
    }

    fn beside_output(&self, extension: &str) -> PathBuf {
        let is_stream = self.output == *"-" || self.output.metadata().is_ok_and(|found| !found.is_file());
        if is_stream { Path::new("a") } else { &self.output }.with_added_extension(format!("scrimp.{extension}"))
    }

    /// Takes the temporary paths out of the map file, so that it is the same from run to run.
    fn correct_map(&self, link: &Rewritten) -> Result<()> {
        let Some(path) = self.line.path("Map").filter(|path| path.is_file()) else { return Ok(()) };
        let map = std::fs::read(&path).map_err(|cause| Diagnostic::io("read", &path, cause))?;
        write_output(&path, &link.with_original_paths(&map))
    }

    /// Serves `--dependency-file`, in which the real linker would list our temporary files and not the bitcode.
    fn write_dependencies(&self) -> Result<()> {
        let Some(path) = self.line.path("dependency-file") else { return Ok(()) };
        let escape = |path: &Path| {
            path.as_os_str().as_encoded_bytes().replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$")
        };
        let files = self.inputs.files.iter().map(|file| &file.path).chain(&self.script.files);
        let files: Vec<Vec<u8>> = files.map(|path| escape(path)).collect();
        let mut text = [escape(&self.output), b":".to_vec()].concat();
        files.iter().for_each(|file| text.extend([b" \\\n ", &file[..]].concat()));
        files.iter().for_each(|file| text.extend([b"\n\n", &file[..], b":"].concat()));
        text.push(b'\n');
        write_output(&path, &text)
    }
}

fn no_bitcode_warning() -> Diagnostic {
    Diagnostic::warning("no input holds LLVM bitcode, so scrimp had nothing to make smaller")
        .help("compile with `clang -flto`, or with `rustc -Clinker-plugin-lto`")
}
