//! What `scrimp build` adds to a program to make an image of it, and what it says about the result.

mod libraries;
mod runtime;

use std::fmt;
use std::path::Path;

use object::read::elf::SectionHeader;
use object::{LittleEndian, Object as _, ObjectSection as _, elf};

use crate::link::Elf;
pub use libraries::Libraries;
pub use runtime::runtime;

/// The linker script for running under `qemu-riscv32`.
pub const LAYOUT: &str = include_str!("qemu.ld");

/// The bytes of an image, by what they are for.
#[derive(Default)]
pub struct Sizes {
    code: u64,
    constants: u64,
    data: u64,
    zeroed: u64,
}

impl Sizes {
    /// The sizes of an ELF file. There are none for a raw binary or a device.
    pub fn of_file(path: &Path) -> Option<Sizes> {
        let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
        let mut sizes = Sizes::default();
        for section in Elf::parse(&*bytes).ok()?.sections().filter(|section| section.name() != Ok(".heap")) {
            let header = section.elf_section_header();
            let has = |flag| header.sh_flags(LittleEndian).contains(flag);
            let total = match header.sh_type(LittleEndian) {
                _ if !has(elf::SHF_ALLOC) => continue,
                elf::SHT_NOBITS => &mut sizes.zeroed,
                _ if has(elf::SHF_EXECINSTR) => &mut sizes.code,
                _ if has(elf::SHF_WRITE) => &mut sizes.data,
                _ => &mut sizes.constants,
            };
            *total += section.size();
        }
        Some(sizes)
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Sizes { code, constants, data, zeroed } = self;
        let (flash, ram) = (code + constants + data, data + zeroed);
        write!(formatter, "{flash} bytes of flash ({code} code, {constants} constants, {data} data), {ram} of RAM")
    }
}
