//! Finding other programs.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The versions that distributions append to the names of LLVM's tools. Newer ones write IR that we cannot read.
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

/// The program at this path, or of this name on the `PATH`. It is never scrimp itself under another name.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let ourselves = env::current_exe().and_then(|path| path.canonicalize()).ok();
    which::which_all(name).ok()?.find(|path| Path::canonicalize(path).ok() != ourselves)
}

/// One of LLVM's tools, by its plain name or else the newest of `NAME-22`, `NAME-21` and so on.
pub fn find_llvm_tool(name: &str) -> Option<PathBuf> {
    find_program(name).or_else(|| LLVM_VERSIONS.rev().find_map(|version| find_program(format!("{name}-{version}"))))
}
