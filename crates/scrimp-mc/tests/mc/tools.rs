//! The outside assemblers and linkers, and a seeded source of numbers.

use std::fs;
use std::process::Command;

use object::{Object, ObjectSection, ObjectSymbol};
use scrimp_mc::{Abi, Assembly, Isa};

pub const LLD: &str = "ld.lld-22";
pub const GNU_LD: &str = "riscv64-unknown-elf-ld";

const SCRIPT: &str = "
ext = 0x10800; far_ext = 0x400000; ext_data = 0x20000100;
SECTIONS {
  .text 0x10000 : { *(.init .text .text.*) }
  .rodata 0x800000 : { *(.rodata .rodata.*) }
  .eh_frame 0x900000 : { *(.eh_frame) }
  .data 0x20000000 : { *(.data .data.* .sdata) }
  .tdata : { *(.tdata) }
  .got : { *(.got) }
  .bss : { *(.bss .bss.* COMMON) }
}";

/// Runs a tool in a fresh folder that holds `input` as `in`. Returns the file `out`, or else what the tool printed.
pub fn run(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), input).unwrap();
    fs::write(folder.path().join("script"), SCRIPT).unwrap();
    let output = Command::new(program).args(arguments).arg("in").current_dir(&folder).output();
    let output = output.unwrap_or_else(|error| panic!("these tests need {program}: {error}"));
    let messages: String = String::from_utf8_lossy(&output.stderr).chars().take(3000).collect();
    assert!(output.status.success(), "{program} failed:\n{messages}");
    fs::read(folder.path().join("out")).unwrap_or(output.stdout)
}

pub fn llvm_mc(text: &str, features: &str) -> Vec<u8> {
    let arguments = ["-triple=riscv32", "-target-abi=ilp32", "-filetype=obj", &format!("-mattr={features}"), "-o=out"];
    run("llvm-mc-22", &arguments, text.as_bytes())
}

pub fn gnu_as(text: &str) -> Vec<u8> {
    run("riscv64-unknown-elf-as", &["-march=rv32i", "-mabi=ilp32", "-o", "out"], text.as_bytes())
}

pub fn link(linker: &str, object: &[u8]) -> Vec<u8> {
    run(linker, &["-m", "elf32lriscv", "-T", "script", "-e", "0", "-o", "out"], object)
}

pub fn assemble(text: &str, features: &str) -> Assembly {
    Assembly::from_text(text, Isa::from_features(features).unwrap(), Abi::Ilp32)
        .unwrap_or_else(|error| panic!("{error}"))
}

pub fn section(file: &[u8], name: &str) -> Vec<u8> {
    let file = object::File::parse(file).unwrap();
    file.section_by_name(name).map(|section| section.data().unwrap().to_vec()).unwrap_or_default()
}

/// The named symbols with their attributes, sorted.
pub fn symbols(file: &[u8]) -> Vec<String> {
    let file = object::File::parse(file).unwrap();
    let named = file.symbols().filter(|symbol| {
        symbol.name().is_ok_and(|name| !name.is_empty() && !name.starts_with(['$', '.']))
            && symbol.kind() != object::SymbolKind::File
    });
    let mut lines: Vec<_> = named
        .map(|symbol| {
            format!("{} {:#x} {} {:?}", symbol.name().unwrap(), symbol.address(), symbol.size(), symbol.flags())
        })
        .collect();
    lines.sort();
    lines
}

#[track_caller]
pub fn assert_same_bytes(ours: &[u8], theirs: &[u8], what: &str) {
    if ours != theirs {
        let at = ours.iter().zip(theirs).take_while(|pair| pair.0 == pair.1).count();
        let window =
            |bytes: &[u8]| bytes[at & !1..].iter().take(12).map(|byte| format!("{byte:02x} ")).collect::<String>();
        panic!("{what} differs at {:#x}:\n ours   {}\n theirs {}", at & !1, window(ours), window(theirs));
    }
}

/// Compares what two linked images load, and their symbols.
#[track_caller]
pub fn assert_same_image(ours: &[u8], theirs: &[u8], what: &str) {
    for name in [".text", ".rodata", ".data", ".tdata", ".got"] {
        assert_same_bytes(&section(ours, name), &section(theirs, name), &format!("{name} of {what}"));
    }
    assert_eq!(symbols(ours), symbols(theirs), "{what}");
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 32) as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
