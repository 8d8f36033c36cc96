//! The Debian packages that tests and benchmarks need.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process;

/// A package, with a program on the `PATH` or a file that shows it to be installed.
pub type Package = (&'static str, &'static str);

/// What the tests need. A test that needs something more adds a line here.
pub const FOR_TESTS: &[Package] = &[
    ("clang-22", "clang-22"),
    ("clang-14", "clang-14"),
    ("lld-22", "ld.lld-22"),
    ("llvm-22", "llc-22"),
    ("qemu-user", "qemu-riscv32"),
    ("gdb-multiarch", "gdb-multiarch"),
    ("z3", "z3"),
    ("chromium", "chromium"),
    ("npm", "npm"),
    ("make", "make"),
    ("cmake", "cmake"),
    ("gcc-riscv64-unknown-elf", "riscv64-unknown-elf-gcc"),
    ("binutils-riscv64-unknown-elf", "riscv64-unknown-elf-ld"),
    ("picolibc-riscv64-unknown-elf", "/usr/lib/picolibc/riscv64-unknown-elf/include/stdio.h"),
];

/// Installs all that the tests need.
pub fn install_for_tests() -> Result<()> {
    install(FOR_TESTS)?;
    if ["qemu-riscv32-10", "qemu-system-riscv32-10"].into_iter().all(is_present) {
        return Ok(());
    }
    eprintln!("Installing QEMU 10");
    process::show(as_root()?.arg(crate::root().join("xtask/install-qemu10")))
        .context("please put QEMU 10 on the PATH as qemu-riscv32-10 and qemu-system-riscv32-10")
}

/// Installs those of `packages` that are missing. Without apt, it names them.
pub fn install(packages: &[Package]) -> Result<()> {
    let missing: Vec<&Package> = packages.iter().filter(|(_, evidence)| !is_present(evidence)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let list: String = missing.iter().map(|(name, evidence)| format!("\n  {evidence} (Debian's {name})")).collect();
    if !is_present("apt-get") {
        bail!("please install:{list}");
    }
    eprintln!("Installing:{list}");
    let names = missing.iter().map(|(name, _)| name);
    process::show(apt()?.arg("update"))
        .and_then(|()| process::show(apt()?.args(["install", "--yes", "--no-install-recommends"]).args(names)))
        .with_context(|| format!("please install:{list}"))
}

/// Unpacks a package into `folder` without installing it, unless that has been done. `then` finishes the job.
pub fn unpack(package: &str, folder: &Path, then: impl FnOnce() -> Result<()>) -> Result<()> {
    let download = crate::cache().join("packages").join(package);
    let done = download.join("done");
    if done.exists() {
        return Ok(());
    }
    std::fs::create_dir_all(&download)?;
    process::output(Command::new("apt-get").args(["download", package]).current_dir(&download))?;
    let files: Vec<PathBuf> = std::fs::read_dir(&download)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    for file in files {
        process::output(Command::new("dpkg-deb").arg("-x").arg(&file).arg(folder))?;
        std::fs::remove_file(file)?;
    }
    then()?;
    Ok(std::fs::write(done, "")?)
}

fn is_present(evidence: &str) -> bool {
    // Joining an absolute path gives that path.
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(evidence).exists())
}

fn apt() -> Result<Command> {
    let mut command = as_root()?;
    command.args(["apt-get", "-qq"]);
    Ok(command)
}

fn as_root() -> Result<Command> {
    let is_root = process::output(Command::new("id").arg("-u"))?.trim() == "0";
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.arg("DEBIAN_FRONTEND=noninteractive");
    Ok(command)
}
