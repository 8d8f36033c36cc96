//! Finds libgcc and picolibc where distributions install them.

use std::path::PathBuf;

use scrimp_mc::Isa;

use crate::target::Target;

/// Patterns for the folders that hold a folder for each instruction set.
const LIBGCC_FOLDERS: &[&str] = &["/usr/lib/gcc/riscv*-elf/*"];
const PICOLIBC_FOLDERS: &[&str] = &["/usr/lib/picolibc/riscv*-elf/lib", "/usr/picolibc/riscv*-elf/lib"];

/// The installed libraries whose code a target can run.
pub struct Libraries {
    pub libgcc: Option<PathBuf>,
    pub libc: Option<PathBuf>,
    /// The headers that go with `libc`.
    pub headers: Option<PathBuf>,
}

impl Libraries {
    pub fn installed_for(target: Target) -> Libraries {
        let libc = best_build(PICOLIBC_FOLDERS, "libc.a", target);
        let headers = libc.as_ref().and_then(|libc| Some(libc.ancestors().nth(4)?.join("include")));
        Libraries { libgcc: best_build(LIBGCC_FOLDERS, "libgcc.a", target), libc, headers }
    }
}

/// Of the files `FOLDER/ISA/ABI/name` that the target can run, the one that uses the most extensions.
fn best_build(folders: &[&str], name: &str, target: Target) -> Option<PathBuf> {
    let patterns = folders.iter().map(|folder| format!("{folder}/rv32*/{}/{name}", target.abi.name()));
    let builds = patterns.flat_map(|pattern| glob::glob(&pattern).expect("the pattern is valid").flatten());
    let with_isa = |path: PathBuf| Some((Isa::from_march(path.ancestors().nth(2)?.file_name()?.to_str()?).ok()?, path));
    let usable = builds.filter_map(with_isa).filter(|&(isa, _)| target.isa.contains(isa - Isa::ZICSR - Isa::ZIFENCEI));
    usable.max_by_key(|(isa, _)| isa.bits().count_ones()).map(|(_, path)| path)
}
