//! The programs as modules for several targets, and the code that these compile to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::isa::Isa;
use super::program::Program;
use super::toolchain::Toolchain;
use super::{Bench, back_end, build};
use crate::process;

/// A target of the cost table.
#[derive(Clone, Copy)]
pub struct Target {
    pub name: &'static str,
    /// `None` for RV32, whose code comes from our back end.
    triple: Option<&'static str>,
}

pub const X86: Target = Target { name: "x86-64", triple: Some("x86_64-unknown-elf") };
pub const THUMB: Target = Target { name: "thumb-2", triple: Some("thumbv7em-none-eabi") };
pub const RV32: Target = Target { name: "rv32", triple: None };

/// In the order of the table's columns.
pub const ALL: [Target; 5] = [
    X86,
    THUMB,
    Target { name: "aarch64", triple: Some("aarch64-none-elf") },
    Target { name: "wasm32", triple: Some("wasm32-unknown-unknown") },
    RV32,
];

impl Target {
    /// The program's files as `clang -Oz` leaves them, in one module. For RV32 it has been through LLVM's link.
    pub fn module(self, program: &Program) -> Result<PathBuf> {
        let Some(triple) = self.triple else { return back_end::llvm_stage(program, "5.precodegen") };
        let objects = build::objects(program, &Toolchain::cross(self.name, triple))?;
        let module = build::folder(program, self.name)?.join("module.bc");
        process::output(Command::new("llvm-link-22").args(objects).arg("-o").arg(&module))?;
        Ok(module)
    }

    /// Runs `scrimp opt` with some options, and returns the result's path.
    pub fn optimize(self, bench: &Bench, program: &Program, module: &Path, options: &str) -> Result<PathBuf> {
        let result = build::folder(program, self.name)?.join("optimized.ll");
        process::output(
            Command::new(&bench.scrimp).arg("opt").args(options.split(' ')).arg(module).arg("-o").arg(&result),
        )?;
        Ok(result)
    }

    /// The command that compiles a module to the object beside it, and that object.
    pub fn compile_command(self, bench: &Bench, module: &Path) -> (Command, PathBuf) {
        let mut command = Command::new(if self.triple.is_some() { Path::new("llc-22") } else { &bench.scrimp });
        let object = module.with_extension(format!("{}.o", self.name));
        command
            .args(self.triple.is_none().then_some("compile"))
            .arg("-filetype=obj")
            .arg(module)
            .arg("-o")
            .arg(&object);
        (command, object)
    }

    /// The bytes of each function of a module.
    pub fn function_sizes(self, bench: &Bench, module: &Path, options: &[&str]) -> Result<BTreeMap<String, f64>> {
        let (mut command, object) = self.compile_command(bench, module);
        process::output(command.args(options))?;
        let symbols = process::output(process::command("llvm-nm-22 --print-size --radix=d").arg(object))?;
        let function = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [_, size, "t" | "T" | "W", name] => Some((name.to_owned(), size.parse().ok()?)),
            _ => None,
        };
        Ok(symbols.lines().filter_map(function).collect())
    }

    /// The code bytes of a module. For RV32 they are those of an image, which must behave.
    pub fn code_size(self, bench: &Bench, program: &Program, module: &Path) -> Result<f64> {
        if self.triple.is_some() {
            return Ok(self.function_sizes(bench, module, &[])?.values().sum());
        }
        let (mut command, object) = self.compile_command(bench, module);
        process::output(&mut command)?;
        let image = object.with_extension("elf");
        process::output(&mut Toolchain::lto(program, &Isa::USUAL).link_command(&[object], &image)?)?;
        Ok(build::Build::checked(program, &Isa::USUAL, &image)?.own.code as f64)
    }
}
