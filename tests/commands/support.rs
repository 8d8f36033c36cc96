//! A folder to build in, and the tools to do it. `cargo xtask test` installs them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};

pub const SCRIMP: &str = env!("CARGO_BIN_EXE_scrimp");
pub const SCRIMP_LD: &str = env!("CARGO_BIN_EXE_scrimp-ld");
pub const LLD: &str = "ld.lld-22";
pub const GNU_LD: &str = "riscv64-unknown-elf-ld";
pub const CLANG: &str = "clang-22 --target=riscv32-unknown-elf -march=rv32imac -mabi=ilp32 -Oz -nostdlib";

const START: &str = r#"
    .section .text._start, "ax"
    .globl _start
_start:
    .option push
    .option norelax
    la gp, __global_pointer$
    .option pop
    la s0, __init_array_start
    la s1, __init_array_end
1:  beq s0, s1, 2f
    lw a0, 0(s0)
    jalr a0
    addi s0, s0, 4
    j 1b
2:  call main
    li a7, 93
    ecall
"#;

/// A linker script whose first output section is `first`, unless that is empty.
pub fn script(first: &str) -> String {
    let segment = if first.is_empty() { "" } else { ":flash" };
    format!(
        "ENTRY(_start) PHDRS {{ flash PT_LOAD FLAGS(5); ram PT_LOAD FLAGS(6); }} SECTIONS {{
          . = 0x10000;
          {first} {segment}
          .text : {{ *(.text .text.*) }} :flash
          .rodata : {{ *(.rodata .rodata.*) }}
          . = ALIGN(0x1000);
          .init_array : {{ __init_array_start = .; KEEP(*(SORT(.init_array.*) .init_array)) __init_array_end = .; }} :ram
          .data : {{ __global_pointer$ = . + 0x400; *(.srodata* .sdata* .data .data.*) }} :ram
          .bss : {{ *(.sbss* .bss .bss.* COMMON) }} :ram
        }}"
    )
}

/// Runs a test with lld and with GNU ld, each in a new project.
pub fn with_each_linker(test: impl Fn(&Project)) {
    for linker in [LLD, GNU_LD] {
        println!("with {linker}");
        test(&Project { linker, ..Project::new() });
    }
}

/// A temporary folder with `start.o`, which exits with the result of `main`, and the script `link.ld`.
pub struct Project {
    folder: tempfile::TempDir,
    pub linker: &'static str,
}

/// How a program ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts success without any message, and returns standard output.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{:?}\n{}", self.status, self.stderr);
        self.stdout
    }

    /// Asserts an ordinary failure whose message has all of `parts`.
    #[track_caller]
    pub fn fails_with(self, parts: &[&str]) {
        assert!(matches!(self.status, Some(1 | 2)), "{:?}\n{}", self.status, self.stderr);
        parts.iter().for_each(|part| assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr));
    }
}

impl Project {
    pub fn new() -> Project {
        let project = Project { folder: tempfile::tempdir().unwrap(), linker: LLD };
        std::fs::create_dir(project.path("tmp")).unwrap();
        let isa = scrimp::mc::Isa::from_march("rv32imac").unwrap();
        let mut start = scrimp::mc::Assembly::new(isa, scrimp::mc::Abi::Ilp32);
        let text = start.add_section(scrimp::mc::SectionSpec::named(".text"));
        start.assemble(START, text, isa).unwrap();
        project.write("start.o", start.to_elf().unwrap());
        project.write("link.ld", script(""));
        project
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// A command that runs in the folder, and keeps its temporary files there.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("TMPDIR", self.path("tmp"));
        command
    }

    /// Runs a command line, whose words are split at spaces. `scrimp` and `scrimp-ld` are the ones under test.
    pub fn run(&self, line: &str) -> Outcome {
        let mut words = line.split_whitespace();
        let program = match words.next().unwrap() {
            "scrimp" => SCRIMP,
            "scrimp-ld" => SCRIMP_LD,
            other => other,
        };
        finish(self.command(program).args(words))
    }

    /// Compiles C to the bitcode object `NAME.o`.
    pub fn bitcode(&self, name: &str, source: &str) {
        self.compile(name, source, "-flto");
    }

    /// Compiles C to the native object `NAME.o`.
    pub fn native(&self, name: &str, source: &str) {
        self.compile(name, source, "-ffunction-sections -fdata-sections");
    }

    /// Compiles C to `NAME.o` with further flags for clang.
    pub fn compile(&self, name: &str, source: &str, flags: &str) {
        self.write(format!("{name}.c"), source);
        self.run(&format!("{CLANG} -w {flags} -c {name}.c -o {name}.o")).succeeds();
    }

    /// Links `image` through `scrimp-ld`, with the start-up code and the script.
    pub fn link(&self, args: &str) -> Outcome {
        self.run(&format!("scrimp-ld --scrimp-linker={} --gc-sections -T link.ld start.o {args} -o image", self.linker))
    }

    /// Links and runs `image`, and returns the result of `main`.
    #[track_caller]
    pub fn result_of(&self, args: &str) -> i32 {
        self.link(args).succeeds();
        self.emulate("image").status.expect("the program exits by itself")
    }

    /// Runs an image under QEMU.
    pub fn emulate(&self, image: impl AsRef<OsStr>) -> Outcome {
        finish(self.command("timeout").args(["20", "qemu-riscv32"]).arg(image))
    }

    /// Boots an image on QEMU's `virt` board, and returns what it prints. Time there counts instructions.
    #[track_caller]
    pub fn boot(&self, cpu: &str, image: &str) -> String {
        // QEMU drops what a full pipe does not take.
        let board = "-M virt -bios none -display none -serial file:serial.txt -monitor none -icount shift=0,sleep=off";
        let outcome = self.run(&format!("timeout 60 qemu-system-riscv32-10 {board} -cpu {cpu} -kernel {image}"));
        assert_eq!(outcome.status, Some(0), "{}{}", outcome.stderr, self.text("serial.txt"));
        self.text("serial.txt")
    }

    /// The defined symbols of an ELF file.
    pub fn symbols(&self, name: &str) -> BTreeMap<String, Symbol> {
        let bytes = self.read(name);
        let file = object::File::parse(&*bytes).unwrap();
        let describe = |symbol: object::Symbol<'_, '_>| {
            let section = file.section_by_index(symbol.section_index()?).unwrap().name().unwrap().to_owned();
            Some((
                symbol.name().unwrap().to_owned(),
                Symbol { address: symbol.address(), size: symbol.size(), is_global: symbol.is_global(), section },
            ))
        };
        file.symbols().filter_map(describe).collect()
    }

    /// Whether `image` has a symbol of this name that is visible outside its object.
    pub fn exports(&self, symbol: &str) -> bool {
        self.symbols("image").get(symbol).is_some_and(|symbol| symbol.is_global)
    }

    /// Asserts that scrimp has left no temporary file behind.
    #[track_caller]
    pub fn assert_tidy(&self) {
        let names = |folder| std::fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        let hidden = names(".").filter(|name| name.as_encoded_bytes().starts_with(b"."));
        assert_eq!(hidden.chain(names("tmp")).collect::<Vec<_>>(), [""; 0]);
    }
}

#[derive(Debug)]
pub struct Symbol {
    pub address: u64,
    pub size: u64,
    pub is_global: bool,
    pub section: String,
}

/// Runs a command to its end.
pub fn finish(command: &mut Command) -> Outcome {
    let program = command.get_program().to_owned();
    let output =
        command.output().unwrap_or_else(|cause| panic!("{program:?}: {cause}; `cargo xtask test` installs it"));
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Outcome { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}
