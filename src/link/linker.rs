//! Finds and runs the real linker.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::command::{CommandLine, response};
use crate::system::{Scratch, find_llvm_tool, find_program};
use crate::{Diagnostic, Result};

const GNU_NAMES: [&str; 5] =
    ["riscv32-unknown-elf-ld", "riscv64-unknown-elf-ld", "riscv-none-elf-ld", "riscv32-esp-elf-ld", "riscv64-elf-ld"];

/// Longer command lines go into a response file. Windows allows 32 KB.
const MAX_COMMAND_BYTES: usize = 30_000;

/// lld or GNU ld.
pub struct Linker {
    pub path: PathBuf,
    pub is_lld: bool,
    /// Whether the program's name fails to tell lld that it should link ELF.
    needs_flavor: bool,
}

impl Linker {
    /// The linker that the user named, or else the first of `ld.lld`, `ld.lld-NN`, Rust's `rust-lld` and GNU ld.
    pub fn find(named: Option<&OsStr>) -> Result<Linker> {
        let path = match named {
            Some(name) => find_program(name).or_else(|| (name == "rust-lld").then(rust_lld)?).ok_or_else(|| {
                Diagnostic::error(format!("cannot find the linker `{}`", name.display()))
                    .help("name lld or GNU ld by its path, or by a name that is on the PATH")
            })?,
            None => (find_llvm_tool("ld.lld").or_else(rust_lld))
                .or_else(|| GNU_NAMES.into_iter().find_map(find_program))
                .ok_or_else(|| {
                    Diagnostic::error("cannot find a linker")
                        .note(format!("looked for ld.lld, ld.lld-NN, rust-lld, {}", GNU_NAMES.join(", ")))
                        .help("install lld, or name a linker with `--scrimp-linker=PATH`")
                })?,
        };
        let stem = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (name, real_name) = (stem(&path), stem(&path.canonicalize().unwrap_or_default()));
        let needs_flavor = name.starts_with("rust-lld") || name.starts_with("lld");
        Ok(Linker { is_lld: name.contains("lld") || real_name.contains("lld"), needs_flavor, path })
    }

    /// Whether it will reach data through `gp`, given that the program sets it up.
    pub fn relaxes_gp(&self, line: &CommandLine) -> bool {
        line.makes_executable()
            && line.switch("relax").unwrap_or(true)
            && line.switch("relax-gp").unwrap_or(!self.is_lld)
    }

    /// A command that runs it on `words`, which are complete but for the choice of RV32.
    pub fn command(&self, words: &[OsString], scratch: &Scratch) -> Result<Command> {
        let mut command = Command::new(&self.path);
        if self.needs_flavor {
            command.args(["-flavor", "gnu"]);
        }
        // A GNU ld for both widths defaults to RV64. A later `-m` overrides this one.
        if !self.is_lld {
            command.args(["-m", "elf32lriscv"]);
        }
        if words.iter().map(|word| word.len() + 1).sum::<usize>() <= MAX_COMMAND_BYTES {
            command.args(words);
        } else {
            let file = scratch.write("arguments", response::join(words))?;
            command.arg([OsStr::new("@"), file.as_os_str()].into_iter().collect::<OsString>());
        }
        Ok(command)
    }
}

/// The lld that comes with the Rust toolchain.
fn rust_lld() -> Option<PathBuf> {
    find_program("rust-lld").or_else(|| {
        let answer = Command::new("rustc").args(["--print", "target-libdir"]).output().ok()?;
        let libraries = PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim_end());
        find_program(libraries.with_file_name("bin").join("rust-lld"))
    })
}
