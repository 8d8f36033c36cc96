//! Reports for people: where the bytes of an RV32 image are, what keeps them there, and what each pass did.
//!
//! An [`Image`] is an ELF file cut into named pieces. [`size`] sums and compares them, [`flow`] follows their code, and
//! [`page`] makes web pages. The crate knows no IR and no linker, and touches no file.

pub mod flow;
mod image;
mod names;
pub mod page;
pub mod size;
mod sources;

pub use image::{Content, Image, Piece, Section};
pub use names::{demangle, matches, printable};
pub use sources::Sources;

/// Why a file cannot be reported on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not an ELF file for RV32")]
    NotRv32,
    #[error("the ELF file is damaged: {0}")]
    Elf(#[from] object::Error),
    #[error("the ELF file is damaged: the section `{0}` ends beyond the last address")]
    Wraps(String),
    #[error("this is an object file, whose addresses are not known until it is linked")]
    NotLinked,
    #[error("the debug information is compressed")]
    CompressedDwarf,
    #[error("the debug information is damaged: {0}")]
    Dwarf(#[from] addr2line::gimli::Error),
    #[error("this is not a size report: {0}")]
    Json(#[from] serde_json::Error),
    #[error("this size report has version {0}, and only version {known} can be read", known = size::VERSION)]
    Version(u32),
    #[error("the parts of this size report do not add up to its totals")]
    Inconsistent,
}
