//! The ways of building a program: scrimp's and the peers'.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::isa::Isa;
use super::program::{Program, package_root};
use crate::{cache, process};

const PICOLIBC: &str = "/usr/lib/picolibc/riscv64-unknown-elf";
const RUST_TARGET: &str = "riscv32imac-unknown-none-elf";
const COMMON: &str = "-w -ffp-contract=off -fno-asynchronous-unwind-tables -fomit-frame-pointer";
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

/// A compiler and a linker.
pub struct Toolchain {
    pub isa: &'static Isa,
    pub compiler: Tool,
    pub linker: Tool,
}

/// A program with its flags.
#[derive(Debug)]
pub struct Tool {
    /// What the folder of its output is called.
    pub name: String,
    pub program: PathBuf,
    flags: String,
}

impl Tool {
    fn new(name: &str, program: impl Into<PathBuf>, flags: &str) -> Tool {
        Tool { name: name.to_owned(), program: program.into(), flags: flags.to_owned() }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.flags.split_whitespace());
        command
    }
}

/// Unpacks GCC 14, and builds the run-time code that every image shares.
pub fn prepare(programs: &[Program]) -> Result<()> {
    let gcc = cache().join("gcc14");
    if !gcc.join("done").exists() {
        eprintln!("Unpacking GCC 14 into {}", gcc.display());
        process::output(Command::new(crate::root().join("bench/unpack-gcc14")).arg(gcc))?;
    }
    if programs.iter().any(Program::is_rust) {
        crate::rust::sysroot(RUST_TARGET)?;
    }
    for isa in Isa::OTHERS.iter().chain([&Isa::USUAL]) {
        let mut command = isa.library_compiler();
        add_common_flags(command.args(["-Os", "-ffunction-sections", "-fdata-sections", "-c"]));
        process::output(command.arg(runtime().join("rt.c")).arg("-o").arg(isa.runtime_object()))?;
    }
    Ok(())
}

/// The folder of the run-time code and the linker script.
pub fn runtime() -> PathBuf {
    crate::root().join("bench/runtime")
}

fn add_common_flags(command: &mut Command) {
    command.args(COMMON.split_whitespace());
    command.args(["-isystem", &format!("{PICOLIBC}/include"), "-I"]).arg(runtime());
    command.arg("-idirafter").arg(package_root().join("usr/include"));
}

impl Toolchain {
    /// What people use today: `clang -Oz -flto` with lld, or rustc with fat LTO.
    pub fn plain(program: &Program, isa: &'static Isa) -> Toolchain {
        if program.is_rust() { Toolchain::rustc(isa, "rustc", "") } else { Toolchain::clang(isa, "clang", "", "") }
    }

    /// `clang -Oz` for another target, writing bitcode. The C library's headers do not know every target's byte order.
    pub fn cross(name: &str, triple: &str) -> Toolchain {
        let flags = format!("--target={triple} -Oz -fno-pic -emit-llvm -D__IEEE_LITTLE_ENDIAN");
        Toolchain { compiler: Tool::new(name, "clang-22", &flags), ..Toolchain::clang(&Isa::USUAL, name, "", "") }
    }

    /// Bitcode, for lld's link-time optimizer.
    pub fn lto(program: &Program, isa: &'static Isa) -> Toolchain {
        if program.is_rust() {
            Toolchain::rustc(isa, "rustc-lld", "-Clinker-plugin-lto")
        } else {
            Toolchain::plain(program, isa)
        }
    }

    /// The plain toolchain, then those that may do better.
    pub fn peers(program: &Program, isa: &'static Isa) -> Vec<Toolchain> {
        if program.is_rust() {
            return vec![Toolchain::plain(program, isa), Toolchain::lto(program, isa)];
        }
        let gcc = |flags: &str| {
            let program = cache().join("gcc14/usr/bin/riscv64-unknown-elf-gcc");
            Tool::new("gcc-tuned", program, &format!("{} {GCC_TUNED} {flags}", isa.flags()))
        };
        let extreme = [format!("{CLANG_TUNED} {LLVM_EXTREME}"), format!("{LLD_TUNED} {LLVM_EXTREME} {LLD_EXTREME}")];
        vec![
            Toolchain::plain(program, isa),
            Toolchain::clang(isa, "clang-tuned", CLANG_TUNED, LLD_TUNED),
            Toolchain::clang(isa, "clang-extreme", &extreme[0], &extreme[1]),
            Toolchain { isa, compiler: gcc(""), linker: gcc(&format!("{COMMON} -nostdlib -Wl,--gc-sections")) },
        ]
    }

    /// The same compiler, with `scrimp-ld` as the linker.
    pub fn linked_by(self, scrimp_ld: &Path, effort: &str) -> Toolchain {
        let linker = Tool::new(&format!("scrimp-{effort}"), scrimp_ld, &format!("{LLD} --scrimp-effort={effort}"));
        Toolchain { linker, ..self }
    }

    /// Switches off passes of `scrimp-ld`.
    pub fn without(mut self, passes: &str) -> Toolchain {
        for pass in passes.split_whitespace() {
            self.linker.name += &format!("-no-{pass}");
            self.linker.flags += &format!(" --scrimp-disable-pass={pass}");
        }
        self
    }

    pub fn clang(isa: &'static Isa, name: &str, compile: &str, link: &str) -> Toolchain {
        let usual = "--target=riscv32-unknown-elf -ffunction-sections -fdata-sections -Oz -flto";
        let compiler = Tool::new(name, "clang-22", &format!("{usual} {} {compile}", isa.flags()));
        Toolchain { isa, compiler, linker: Tool::new(name, "ld.lld-22", &format!("{LLD} {link}")) }
    }

    fn rustc(isa: &'static Isa, name: &str, flags: &str) -> Toolchain {
        Toolchain { isa, compiler: Tool::new(name, "rustc", flags), linker: Tool::new(name, "ld.lld-22", LLD) }
    }

    /// The command that compiles a source file of `program`.
    pub fn compile_command(&self, program: &Program, source: &Path, object: &Path) -> Result<Command> {
        if program.is_rust() {
            return self.cargo_command(program, object);
        }
        let mut command = self.compiler.command();
        add_common_flags(&mut command);
        program.add_flags(&mut command);
        command.arg("-c").arg(source).arg("-o").arg(object);
        Ok(command)
    }

    /// After fat LTO one object holds the program and all its crates. It is linked as the C programs are.
    fn cargo_command(&self, program: &Program, object: &Path) -> Result<Command> {
        let flags = format!("--sysroot={}\x1f-Ctarget-feature=+relax", crate::rust::sysroot(RUST_TARGET)?.display());
        let mut command = crate::cargo();
        command.current_dir(crate::root().join("bench/rust")).env("CARGO_ENCODED_RUSTFLAGS", flags);
        command.args(["rustc", "--release", "--locked", "--target", RUST_TARGET, "--bin", &program.name]);
        command.arg("--target-dir").arg(cache().join("rust-build"));
        command.args(["--", "-Clinker=true", &format!("--emit=obj={}", object.display())]);
        command.args(self.compiler.flags.split_whitespace());
        Ok(command)
    }

    /// The command that links `objects` with the run-time code and the libraries.
    pub fn link_command(&self, objects: &[PathBuf], image: &Path) -> Result<Command> {
        let libgcc = process::output(self.isa.library_compiler().arg("-print-libgcc-file-name"))?;
        let libc = format!("{PICOLIBC}/lib/{}/{}/libc.a", self.isa.libraries, self.isa.abi);
        let mut command = self.linker.command();
        command.arg("-T").arg(runtime().join("link.ld")).arg(self.isa.runtime_object()).args(objects);
        command.args([&libc, libgcc.trim_end(), "-o"]).arg(image);
        Ok(command)
    }
}
