//! Rust's core library for RV32, built from its source.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{cache, cached, process};

/// Builds `core` for the Rust example, and tells the tests where it is.
pub fn prepare_tests() -> Result<()> {
    let (sysroot, folder) = (sysroot("riscv32imc-unknown-none-elf")?, crate::target_folder().join("tmp"));
    std::fs::create_dir_all(&folder)?;
    Ok(std::fs::write(folder.join("rust-sysroot"), sysroot.as_os_str().as_encoded_bytes())?)
}

/// A folder for rustc's `--sysroot` that has `core` for `target`, optimized for size.
pub fn sysroot(target: &str) -> Result<PathBuf> {
    let (sysroot, build) = (cache().join("sysroot"), cache().join("sysroot-build"));
    let libraries = sysroot.join("lib/rustlib").join(target).join("lib");
    std::fs::create_dir_all(&libraries)?;
    let version = process::output(&mut process::command("rustc --version"))?;
    cached(&sysroot.join(target), &version, || {
        let mut command = crate::cargo();
        command.current_dir(crate::root().join("xtask/sysroot"));
        command.args(["build", "--release", "-Zbuild-std=core", "--target", target, "--target-dir"]).arg(&build);
        command.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", "-Cembed-bitcode=yes");
        process::show(command.env("__CARGO_TESTS_ONLY_SRC_ROOT", source(&version)?))?;
        // rustc passes over the files that another version has left.
        for file in std::fs::read_dir(build.join(target).join("release/deps"))? {
            let file = file?;
            std::fs::copy(file.path(), libraries.join(file.file_name()))?;
        }
        Ok(())
    })?;
    Ok(sysroot)
}

/// The source of the standard library: rustup's component or, where that is out of reach, conda-forge's package.
fn source(version: &str) -> Result<PathBuf> {
    let number = version.split_whitespace().nth(1).context("rustc names no version")?;
    let own = process::output(&mut process::command("rustc --print sysroot"))?;
    let prefix = cache().join(format!("rust-src-{number}"));
    let places = [Path::new(own.trim_end()), &prefix].map(|folder| folder.join("lib/rustlib/src/rust/library"));
    let find = || places.iter().find(|place| place.exists()).cloned();
    let advice = "please install the standard library's source: rustup component add rust-src";
    if find().is_none() && process::output(&mut process::command("rustup component add rust-src")).is_err() {
        let mut command = Command::new("micromamba");
        command.args(["create", "--quiet", "--yes", "--no-deps", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
        process::output(command.arg(format!("rust-src={number}"))).context(advice)?;
    }
    find().context(advice)
}
