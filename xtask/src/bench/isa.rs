//! The instruction sets that programs are built for.

use std::path::PathBuf;
use std::process::Command;

use crate::{cache, process};

#[derive(Debug)]
pub struct Isa {
    pub heading: &'static str,
    pub march: &'static str,
    pub abi: &'static str,
    /// The nearest instruction set that picolibc and libgcc are built for.
    pub libraries: &'static str,
}

impl Isa {
    pub const USUAL: Isa = Isa { heading: "RV32IMAC", march: "rv32imac", abi: "ilp32", libraries: "rv32imac" };

    pub const OTHERS: &[Isa] = &[
        Isa { heading: "RV32EC", march: "rv32ec", abi: "ilp32e", libraries: "rv32e" },
        Isa { heading: "RV32IMC", march: "rv32imc", abi: "ilp32", libraries: "rv32im" },
        Isa { heading: "Zb, Zc", march: "rv32imac_zba_zbb_zbs_zcb_zcmp", abi: "ilp32", libraries: "rv32imac" },
        Isa { heading: "RV32IMAFC", march: "rv32imafc", abi: "ilp32f", libraries: "rv32imafc" },
    ];

    /// The compiler flags for programs.
    pub fn flags(&self) -> String {
        format!("-march={} -mabi={}", self.march, self.abi)
    }

    /// The installed GCC, set up for the libraries' instruction set.
    pub fn library_compiler(&self) -> Command {
        process::command(&format!("riscv64-unknown-elf-gcc -march={} -mabi={}", self.libraries, self.abi))
    }

    /// The run-time code that every image shares.
    pub fn runtime_object(&self) -> PathBuf {
        cache().join(format!("{}-rt.o", self.libraries))
    }

    /// QEMU, with a time limit. The image is still to be named.
    pub fn emulator(&self) -> Command {
        let mut command = process::command("timeout 120");
        if self.march.contains("zcmp") {
            command.arg("qemu-riscv32-10");
            command.args(["-cpu", "rv32i,m=true,a=true,zba=true,zbb=true,zbs=true,zca=true,zcb=true,zcmp=true"]);
        } else {
            command.arg("qemu-riscv32");
        }
        command
    }
}
