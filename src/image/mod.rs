//! What `scrimp build` adds to a program to make an image of it, and what it says about the result.

mod libraries;
mod runtime;

use std::fmt;
use std::path::Path;

use scrimp_report::{Content, Image};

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
        for section in Image::parse(&bytes).ok()?.sections.iter().filter(|section| section.name != ".heap") {
            let total = match section.content {
                Content::Code => &mut sizes.code,
                Content::Constants => &mut sizes.constants,
                Content::Data => &mut sizes.data,
                Content::Zeroed => &mut sizes.zeroed,
            };
            *total += u64::from(section.size);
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
