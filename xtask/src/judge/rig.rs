//! Compiling, linking and running a judged program. What does not depend on scrimp is cached.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

use super::Verdict;
use crate::{packages, process};

const PICOLIBC: &str = "/usr/lib/picolibc/riscv64-unknown-elf";
const GCC: &str = "riscv64-unknown-elf-gcc";
const LLD: &str = "ld.lld-22";
/// A program's limit in milliseconds of CPU time, when it is known to end.
pub const PATIENCE: u32 = 20_000;
/// Ends a compiler that does not end by itself, and keeps crashes from leaving core files.
const LIMITS: &str = "prlimit --cpu=300 --core=0";

/// What all judges can be told.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Building and running")]
pub struct Settings {
    /// The instruction set
    #[arg(long, default_value = "rv32imac")]
    pub march: String,
    /// The calling convention [default: ilp32, or ilp32e for RV32E]
    #[arg(long)]
    pub mabi: Option<String>,
    /// quick, normal or max
    #[arg(long, default_value = "normal")]
    effort: String,
    /// Further flags for clang, such as `-fPIC`
    #[arg(long, default_value = "", allow_hyphen_values = true, hide_default_value = true)]
    cflags: String,
    /// Further flags for scrimp-ld
    #[arg(long, default_value = "--relax-gp", allow_hyphen_values = true)]
    ldflags: String,
    /// The emulator, with its flags
    #[arg(long, default_value = "qemu-riscv32")]
    qemu: String,
    /// The program to judge [default: a development build, which has assertions]
    #[arg(long)]
    scrimp_ld: Option<PathBuf>,
}

/// The tools and libraries for one target.
pub struct Rig {
    settings: Settings,
    scrimp_ld: PathBuf,
    pub abi: String,
    /// Start-up code and libraries.
    support: Vec<PathBuf>,
}

/// How linking and running a program went.
#[derive(PartialEq)]
pub enum Outcome {
    NotLinked(String),
    /// The status, with what the program printed.
    Failed(String, String),
    Printed(String),
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = |text: &str| text.trim().lines().take(6).collect::<Vec<_>>().join("\n    ");
        match self {
            Outcome::NotLinked(messages) => write!(formatter, "not linked: {}", start(messages)),
            Outcome::Failed(status, printed) => write!(formatter, "{status} {}", start(printed)),
            Outcome::Printed(printed) => write!(formatter, "printed `{}`", start(printed)),
        }
    }
}

impl Rig {
    pub fn new(settings: &Settings) -> Result<Rig> {
        packages::install_for_tests()?;
        let scrimp_ld = match &settings.scrimp_ld {
            Some(path) => path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?,
            None => {
                process::show(crate::cargo().args(["build", "--quiet", "--locked", "--bin=scrimp-ld"]))?;
                crate::target_folder().join("debug/scrimp-ld")
            }
        };
        let usual_abi = if settings.march.starts_with("rv32e") { "ilp32e" } else { "ilp32" };
        let abi = settings.mabi.clone().unwrap_or(usual_abi.into());
        let mut rig = Rig { settings: settings.clone(), scrimp_ld, abi, support: Vec::new() };
        let runtime = rig.compile(rig.gcc("-Os"), include_str!("runtime.c"))?.map_err(anyhow::Error::msg)?;
        let libgcc = process::output(rig.gcc("").arg("-print-libgcc-file-name"))?;
        let libc = format!("{PICOLIBC}/lib/{}/{}/libc.a", rig.library_isa(), rig.abi);
        rig.support = vec![runtime, libc.into(), libgcc.trim_end().into()];
        Ok(rig)
    }

    /// The options that make the same rig in another process.
    pub fn options(&self) -> Vec<String> {
        let Settings { march, effort, ldflags, qemu, .. } = &self.settings;
        let scrimp_ld = self.scrimp_ld.display().to_string();
        let values = [march, &self.abi, effort, ldflags, qemu, &scrimp_ld];
        let names = ["march", "mabi", "effort", "ldflags", "qemu", "scrimp-ld"];
        names.iter().zip(values).map(|(name, value)| format!("--{name}={value}")).collect()
    }

    /// The richest instruction set that the target can run and that the libraries are built for.
    fn library_isa(&self) -> String {
        let letters = self.settings.march.trim_start_matches("rv32").split(['_', 'z']).next().unwrap_or_default();
        let has_all = |wanted: &&str| wanted.chars().all(|letter| letters.contains(letter));
        let choices: &[&str] = match self.abi.as_str() {
            "ilp32d" => &["mafdc", "mfd", "fd"],
            "ilp32f" => &["mafc", "mf", "f"],
            _ => &["mac", "m", "ac"],
        };
        let extensions = choices.iter().copied().find(has_all).unwrap_or_default();
        format!("rv32{}{extensions}", if self.abi == "ilp32e" { 'e' } else { 'i' })
    }

    pub fn clang(&self, flags: &str) -> Command {
        let Settings { march, cflags, .. } = &self.settings;
        let target = format!("--target=riscv32-unknown-elf -march={march} -mabi={}", self.abi);
        process::command(&format!("clang-22 {target} -w -isystem {PICOLIBC}/include {flags} {cflags}"))
    }

    pub fn gcc(&self, flags: &str) -> Command {
        let target = format!("-march={} -mabi={}", self.library_isa(), self.abi);
        process::command(&format!("{GCC} {target} -w -isystem {PICOLIBC}/include {flags}"))
    }

    /// The object that `compiler` makes of C source, or its messages.
    pub fn compile(&self, mut compiler: Command, source: impl AsRef<[u8]>) -> Result<Result<PathBuf, String>> {
        let key = (compiler.get_program().to_owned(), format!("{:?}", compiler.get_args()), source.as_ref());
        cached(key, "o", |folder| {
            std::fs::write(folder.join("case.c"), &source)?;
            let output = finish(compiler.args(["-c", "case.c", "-o", "case.o"]).current_dir(folder))?;
            ensure!(output.status.code().is_some(), "{compiler:?} was stopped by {}", output.status);
            Ok(match output.status.success() {
                true => Ok(std::fs::read(folder.join("case.o"))?),
                false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
            })
        })
    }

    /// What LLVM's build of cached objects prints, if it succeeds within `milliseconds`.
    pub fn reference(&self, objects: &[PathBuf], flags: &str, milliseconds: u32) -> Result<Option<String>> {
        let printed = cached((objects, &self.support, flags, milliseconds, &self.settings.qemu), "txt", |_| {
            Ok(match self.with_llvm(objects, flags, milliseconds)? {
                Outcome::Printed(printed) => Ok(printed.into_bytes()),
                other => Err(other.to_string()),
            })
        })?;
        Ok(printed.ok().map(std::fs::read_to_string).transpose()?)
    }

    pub fn with_llvm(&self, objects: &[PathBuf], flags: &str, milliseconds: u32) -> Result<Outcome> {
        self.link_and_run(&mut process::command(&format!("{LIMITS} {LLD} --threads=1 {flags}")), objects, milliseconds)
    }

    pub fn with_scrimp(&self, objects: &[PathBuf], milliseconds: u32) -> Result<Outcome> {
        self.link_and_run(
            process::command(LIMITS).arg(&self.scrimp_ld).args(self.scrimp_flags()),
            objects,
            milliseconds,
        )
    }

    fn scrimp_flags(&self) -> Vec<String> {
        let Settings { effort, ldflags, .. } = &self.settings;
        let flags =
            format!("--scrimp-verify-each --scrimp-effort={effort} --scrimp-linker={LLD} --threads=1 {ldflags}");
        flags.split_whitespace().map(str::to_owned).collect()
    }

    fn add_inputs<'a>(&self, linker: &'a mut Command, objects: &[PathBuf]) -> &'a mut Command {
        linker.args(["--gc-sections", "-T"]).arg(crate::root().join("src/image/qemu.ld")).args(objects);
        linker.arg("--start-group").args(&self.support).args(["--end-group", "-o", "image"])
    }

    fn link_and_run(&self, linker: &mut Command, objects: &[PathBuf], milliseconds: u32) -> Result<Outcome> {
        let folder = tempfile::tempdir()?;
        let link = finish(self.add_inputs(linker, objects).current_dir(&folder))?;
        if !link.status.success() {
            return Ok(Outcome::NotLinked(format!(
                "{}\n{}",
                String::from_utf8_lossy(&link.stderr).trim(),
                link.status
            )));
        }
        let mut emulator = process::command(&format!("{LIMITS} {} image {milliseconds}", self.settings.qemu));
        let run = finish(emulator.current_dir(&folder))?;
        let printed = String::from_utf8_lossy(&run.stdout).into_owned();
        Ok(if run.status.success() {
            Outcome::Printed(printed)
        } else {
            Outcome::Failed(run.status.to_string(), printed)
        })
    }

    /// Where the evidence against a case is left.
    pub fn evidence_folder(case: impl fmt::Display) -> PathBuf {
        crate::target_folder().join("failures").join(case.to_string().replace('/', "-"))
    }

    /// Leaves a failed case's source and objects, with a script that links them again.
    pub fn convict(&self, case: impl fmt::Display, source: &[u8], objects: &[PathBuf], how: String) -> Result<Verdict> {
        let folder = Rig::evidence_folder(case);
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join("case.c"), source)?;
        let copies: Vec<PathBuf> = (0..objects.len()).map(|index| format!("{index}.o").into()).collect();
        for (object, copy) in objects.iter().zip(&copies) {
            std::fs::copy(object, folder.join(copy))?;
        }
        let mut linker = Command::new(&self.scrimp_ld);
        self.add_inputs(linker.args(self.scrimp_flags()).arg("--save-temps"), &copies);
        let words = [linker.get_program()].into_iter().chain(linker.get_args());
        let line: String = words.map(|word| format!("'{}' ", word.to_string_lossy().replace('\'', "'\\''"))).collect();
        std::fs::write(folder.join("rerun.sh"), format!("{line}\"$@\" && {} image\n", self.settings.qemu))?;
        Ok(Verdict::Failed(format!("{how}\n    see {}", folder.display())))
    }
}

/// The file whose content `make` gives for `key`, or its reason for giving none. `make` gets an empty folder.
pub fn cached(
    key: impl Hash,
    extension: &str,
    make: impl FnOnce(&Path) -> Result<Result<Vec<u8>, String>>,
) -> Result<Result<PathBuf, String>> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let store = crate::cache().join("judges");
    let file = store.join(format!("{:016x}.{extension}", hasher.finish()));
    let refusal = file.with_extension("none");
    if !file.exists() && !refusal.exists() {
        std::fs::create_dir_all(&store)?;
        let folder = tempfile::tempdir_in(&store)?;
        let (path, content) = match make(folder.path())? {
            Ok(content) => (&file, content),
            Err(reason) => (&refusal, reason.into_bytes()),
        };
        let complete = folder.path().join("complete");
        std::fs::write(&complete, content)?;
        std::fs::rename(complete, path)?;
    }
    Ok(if file.exists() { Ok(file) } else { Err(std::fs::read_to_string(refusal)?) })
}

fn finish(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| format!("cannot run {command:?}"))
}
