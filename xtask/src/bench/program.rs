//! A benchmark program: one C or Rust file of ours, which may drive a library from a package.
//!
//! Comments such as `// packages: libstb-dev` say what it needs. See `bench/README.md`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{packages, process};

/// The tarballs inside source packages, and the members that programs need.
const TARBALLS: &[(&str, &str)] = &[
    ("binutils-source", "usr/src/binutils/binutils-2.40.tar.xz */zlib/*.[ch] */libiberty/*.[ch] */include/*.h"),
    ("newlib-source", "usr/src/newlib/newlib-3.3.0.tar.xz */newlib/libc/posix/*"),
];

pub struct Program {
    pub name: String,
    pub path: PathBuf,
    pub text: String,
}

/// Where packages are unpacked.
pub fn package_root() -> PathBuf {
    crate::cache().join("root")
}

impl Program {
    /// The programs in `folder` that have one of `names`, or all of them. Their packages are unpacked.
    pub fn load_all(folder: &Path, names: &[String]) -> Result<Vec<Program>> {
        let mut programs = Vec::new();
        for entry in std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let path = entry?.path().canonicalize()?;
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if path.extension().is_some_and(|extension| extension == "c" || extension == "rs")
                && (names.is_empty() || names.contains(&name))
            {
                programs.push(Program { name, text: std::fs::read_to_string(&path)?, path });
            }
        }
        programs.sort_by(|first, second| first.name.cmp(&second.name));
        for name in names {
            ensure!(programs.iter().any(|program| program.name == *name), "there is no program `{name}`");
        }
        ensure!(!programs.is_empty(), "there is no program in {}", folder.display());
        for package in programs.iter().flat_map(|program| program.directive("packages")) {
            packages::unpack(package, &package_root(), || {
                let mut tarballs = TARBALLS.iter().filter(|tarball| tarball.0 == package);
                tarballs.try_for_each(|(_, words)| {
                    process::output(
                        process::command(&format!("tar --wildcards -xf {words}")).current_dir(package_root()),
                    )
                    .map(drop)
                })
            })?;
        }
        Ok(programs)
    }

    fn directive(&self, key: &str) -> Vec<&str> {
        let lines = self.text.lines().filter_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(':'));
        lines.flat_map(str::split_whitespace).collect()
    }

    pub fn is_rust(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "rs")
    }

    /// Whether scrimp's heuristics are chosen without looking at it.
    pub fn is_held_out(&self) -> bool {
        self.directive("held-out") == ["yes"]
    }

    /// Its source files.
    pub fn sources(&self) -> Vec<PathBuf> {
        let folder = package_root().join(self.directive("include").first().unwrap_or(&""));
        [self.path.clone()].into_iter().chain(self.directive("sources").iter().map(|name| folder.join(name))).collect()
    }

    /// Adds the compiler flags that it needs.
    pub fn add_flags(&self, command: &mut Command) {
        command.args(self.directive("flags"));
        for folder in self.directive("include") {
            command.arg("-I").arg(package_root().join(folder));
        }
    }

    /// Runs a build of it under QEMU, and returns what it prints.
    pub fn run(&self, emulator: &mut Command, image: &Path) -> Result<String> {
        if let Some(input) = self.directive("input").first() {
            emulator.stdin(std::fs::File::open(package_root().join(input))?);
        }
        process::output(emulator.arg(image))
    }
}
