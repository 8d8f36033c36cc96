//! Which RV32 an input was made for, as far as stubs, start-up code and the choice of libraries depend on it.

use bstr::ByteSlice;
use object::{Object as _, ObjectSection as _};
use scrimp_ir::{MdData, Module};
use scrimp_mc::{Abi, Isa};

use crate::link::Elf;

/// An instruction set with a calling convention.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub isa: Isa,
    pub abi: Abi,
}

impl Target {
    /// The target with the usual convention for `isa`.
    pub fn new(isa: Isa) -> Target {
        Target { isa, abi: Abi::default_for(isa) }
    }

    /// The instruction set as clang's `-march` takes it, without implied extensions, which an older clang may not know.
    pub fn march(self) -> String {
        let base = if self.isa.contains(Isa::E) { "rv32e" } else { "rv32i" };
        let mut march: String =
            [base].into_iter().chain(self.isa.extension_names().filter(|name| name.len() == 1)).collect();
        for name in self.isa.extension_names() {
            if Isa::from_march(&march).is_ok_and(|so_far| so_far.extension_names().all(|implied| implied != name)) {
                march.extend(["_", name]);
            }
        }
        march
    }

    /// The target of a module's first function. What is amiss with it is left for the back end to report.
    pub fn of_module(module: &Module) -> Target {
        let features = |(id, _)| module.ctx.attr_string(module.attributes(id).function, "target-features");
        let features = module.globals().find_map(features).unwrap_or_default();
        let mut target = Target::new(Isa::from_features(&features.to_str_lossy()).unwrap_or_default());
        if let Some(&MdData::String(name)) = module.flag("target-abi") {
            target.abi = module.ctx.text(name).to_str_lossy().parse().unwrap_or(target.abi);
        }
        target
    }

    /// The target of an object file that states one.
    pub fn of_elf(bytes: &[u8]) -> Option<Target> {
        const FLOAT_ABI_BITS: u32 = 0b110;
        let elf = Elf::parse(bytes).ok()?;
        let attributes = elf.section_by_name(".riscv.attributes")?.data().ok()?;
        let march = attributes[attributes.find("rv32")?..].split_str("\0").next()?;
        let isa = Isa::from_recorded_march(march.to_str().ok()?).ok()?;
        let abi = match elf.elf_header().e_flags.get(object::LittleEndian).0 & FLOAT_ABI_BITS {
            0 => Abi::default_for(isa & Isa::E),
            0b010 => Abi::Ilp32f,
            _ => Abi::Ilp32d,
        };
        Some(Target { isa, abi })
    }
}
