//! The programs around the back end: clang, lld, two assemblers and QEMU. `cargo xtask test` installs them.

use std::path::Path;
use std::process::Command;

use libtest_mimic::Failed;
use tempfile::TempDir;

const SUPPORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support");
const PICOLIBC: &str = "/usr/lib/picolibc/riscv64-unknown-elf";

/// The tools, set up for one build in a folder of its own.
pub struct Tools {
    folder: TempDir,
    flags: String,
    pub march: String,
    abi: String,
}

impl Tools {
    pub fn new(flags: &str) -> Result<Tools, Failed> {
        let value = |name| flags.split(' ').find_map(|flag| flag.strip_prefix(name));
        let march = value("-march=").unwrap_or("rv32imac");
        let abi = value("-mabi=").unwrap_or(if march.starts_with("rv32e") { "ilp32e" } else { "ilp32" });
        Ok(Tools { folder: tempfile::tempdir()?, flags: flags.into(), march: march.into(), abi: abi.into() })
    }

    pub fn bitcode(&self, source: &Path) -> Result<Vec<u8>, Failed> {
        let line = format!("{} -emit-llvm -o - {}", self.clang(), self.flags);
        output(self.command(&line).args(["-I", SUPPORT]).args(source.file_name()).current_dir(source.parent().unwrap()))
    }

    /// Links an object with the support code and the libraries, and expects it to exit with 0.
    pub fn run(&self, object: &[u8]) -> Result<(), Failed> {
        std::fs::write(self.folder.path().join("case.o"), object)?;
        output(self.command(&self.clang()).arg(format!("{SUPPORT}/support.c")))?;
        let (abi, base) = (&self.abi, self.base_isa());
        let find_libgcc = format!("riscv64-unknown-elf-gcc -march={base} -mabi={abi} -print-libgcc-file-name");
        let libgcc = String::from_utf8(output(&mut self.command(&find_libgcc))?)?;
        let inputs = format!("case.o support.o {PICOLIBC}/lib/{base}/{abi}/libc.a {libgcc}");
        // QEMU 7.2 misloads segments that share a page.
        let link = format!("ld.lld-22 -z norelro --no-rosegment --gc-sections --relax-gp {inputs} -o image -T");
        output(self.command(&link).arg(format!("{SUPPORT}/link.ld")))?;
        output(&mut self.command("prlimit --cpu=20 --core=0 qemu-riscv32 image")).map(drop)
    }

    pub fn assemble(&self, text: &str) -> Result<(), Failed> {
        std::fs::write(self.folder.path().join("case.s"), text)?;
        output(&mut self.command("llvm-mc-22 -triple=riscv32 -filetype=obj case.s -o llvm.o"))?;
        let (abi, base) = (&self.abi, self.base_isa());
        output(&mut self.command(&format!("riscv64-unknown-elf-as -march={base} -mabi={abi} case.s"))).map(drop)
    }

    /// The least instruction set that the calling convention allows.
    fn base_isa(&self) -> &str {
        match self.abi.as_str() {
            "ilp32e" => "rv32e",
            "ilp32f" => "rv32if",
            "ilp32d" => "rv32ifd",
            _ => "rv32i",
        }
    }

    fn clang(&self) -> String {
        let target = format!("--target=riscv32-unknown-elf -march={} -mabi={}", self.march, self.abi);
        format!("clang-22 {target} -Oz -w -isystem {PICOLIBC}/include -c")
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.folder);
        command
    }
}

fn output(command: &mut Command) -> Result<Vec<u8>, Failed> {
    let output = command.output().map_err(|cause| format!("cannot run {command:?}: {cause}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into()),
    }
}
