//! The ways of building a program: scrimp's and the peers'.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::program::package_root;
use crate::{cache, process};

const PICOLIBC: &str = "/usr/lib/picolibc/riscv64-unknown-elf";
const ISA: &str = "-march=rv32imac -mabi=ilp32";
const LLD: &str = "--gc-sections --relax-gp --icf=all -O2";

// The tuned sets of flags came from a greedy search over some 150 combinations.
const CLANG_TUNED: &str = "-msave-restore -mtune=syntacore-scr1-base";
const LLD_TUNED: &str = "--lto-newpm-passes=lto<Oz>,default<Oz>,lto<Oz>,default<Oz>
    -mllvm -disable-machine-licm -mllvm -machine-outliner-reruns=2";
const LLVM_EXTREME: &str = "-mllvm -enable-gvn-hoist -mllvm -ir-outliner -mllvm -inline-threshold=0
    -mllvm -enable-pre=false -mllvm -two-entry-phi-node-folding-threshold=1 -mllvm -replexitval=never";
const LLD_EXTREME: &str = "-mllvm -disable-block-placement -mllvm -tail-merge-size=1
    -mllvm -riscv-enable-machine-combiner=false -mllvm -global-merge-on-const -mllvm -global-merge-all-const";
const GCC_TUNED: &str = "-fpermissive -ffunction-sections -Os -flto -msave-restore -mtune=size -fsection-anchors
    -fipa-pta -fno-move-loop-invariants -fno-tree-loop-im -fno-if-conversion -fno-guess-branch-probability
    -fno-caller-saves -fno-shrink-wrap -fno-inline-small-functions -fno-tree-scev-cprop -fmerge-all-constants";

/// A compiler and a linker, each a program with its flags.
#[derive(Debug)]
pub struct Toolchain {
    pub name: &'static str,
    compiler: (PathBuf, String),
    linker: (PathBuf, String),
}

/// Unpacks GCC 14, and builds the run-time code that every image shares.
pub fn prepare() -> Result<()> {
    let gcc = cache().join("gcc14");
    if !gcc.join("done").exists() {
        eprintln!("Unpacking GCC 14 into {}", gcc.display());
        process::output(Command::new(crate::root().join("bench/unpack-gcc14")).arg(gcc))?;
    }
    let mut command =
        process::command(&format!("riscv64-unknown-elf-gcc {ISA} -Os -ffunction-sections -fdata-sections"));
    add_common_flags(&mut command);
    process::output(command.arg("-c").arg(runtime().join("rt.c")).arg("-o").arg(cache().join("rt.o"))).map(drop)
}

/// The folder of the run-time code and the linker script.
pub fn runtime() -> PathBuf {
    crate::root().join("bench/runtime")
}

fn add_common_flags(command: &mut Command) {
    command.args(["-w", "-ffp-contract=off", "-fno-asynchronous-unwind-tables", "-fomit-frame-pointer"]);
    command.args(["-isystem", &format!("{PICOLIBC}/include"), "-I"]).arg(runtime());
    command.arg("-idirafter").arg(package_root().join("usr/include"));
}

impl Toolchain {
    /// `clang -Oz -flto` with lld.
    pub fn clang() -> Toolchain {
        Toolchain::llvm("clang", "", "")
    }

    /// Plain clang, then clang and GCC with the flags that made them smallest.
    pub fn peers() -> [Toolchain; 4] {
        let gcc = cache().join("gcc14/usr/bin/riscv64-unknown-elf-gcc");
        let gcc_link = format!(
            "{ISA} {GCC_TUNED} -w -ffp-contract=off -fno-asynchronous-unwind-tables -fomit-frame-pointer -nostdlib -Wl,--gc-sections"
        );
        [
            Toolchain::clang(),
            Toolchain::llvm("clang-tuned", CLANG_TUNED, LLD_TUNED),
            Toolchain::llvm(
                "clang-extreme",
                &format!("{CLANG_TUNED} {LLVM_EXTREME}"),
                &format!("{LLD_TUNED} {LLVM_EXTREME} {LLD_EXTREME}"),
            ),
            Toolchain {
                name: "gcc-tuned",
                compiler: (gcc.clone(), format!("{ISA} {GCC_TUNED}")),
                linker: (gcc, gcc_link),
            },
        ]
    }

    /// Plain clang's bitcode, linked by `scrimp-ld`.
    pub fn scrimp(scrimp_ld: &Path, effort: &str) -> Toolchain {
        Toolchain { linker: (scrimp_ld.to_owned(), format!("{LLD} --scrimp-effort={effort}")), ..Toolchain::clang() }
    }

    fn llvm(name: &'static str, compile: &str, link: &str) -> Toolchain {
        let compile =
            format!("--target=riscv32-unknown-elf {ISA} -ffunction-sections -fdata-sections -Oz -flto {compile}");
        Toolchain {
            name,
            compiler: ("clang-22".into(), compile),
            linker: ("ld.lld-22".into(), format!("{LLD} {link}")),
        }
    }

    /// The compiler, with the flags that all programs get.
    pub fn compile_command(&self) -> Command {
        let mut command = Command::new(&self.compiler.0);
        add_common_flags(command.args(self.compiler.1.split_whitespace()));
        command
    }

    /// The command that links `objects` with the run-time code and the libraries.
    pub fn link_command(&self, objects: &[PathBuf], image: &Path) -> Result<Command> {
        let libgcc =
            process::output(&mut process::command(&format!("riscv64-unknown-elf-gcc {ISA} -print-libgcc-file-name")))?;
        let mut command = Command::new(&self.linker.0);
        command.args(self.linker.1.split_whitespace()).arg("-T").arg(runtime().join("link.ld"));
        command.arg(cache().join("rt.o")).args(objects);
        command.args([&format!("{PICOLIBC}/lib/rv32imac/ilp32/libc.a"), libgcc.trim_end(), "-o"]).arg(image);
        Ok(command)
    }
}
