//! Reads LLVM's text and bitcode into scrimp's IR, and prints it as text.

mod bitcode;
mod error;
pub mod limits;
pub mod print;
mod syntax;
mod text;
mod upgrade;

use std::sync::Arc;

use scrimp_ir::{Context, Module};

pub use error::ReadError;

/// Reads a module and upgrades it to the form of LLVM 22. The content says whether it is text or bitcode.
/// The result has not been verified.
pub fn read(ctx: &Arc<Context>, bytes: &[u8]) -> Result<Module, ReadError> {
    if bytes.len() > limits::MAX_FILE_SIZE {
        return Err(ReadError::new(format!(
            "the file is larger than the limit of {} GiB",
            limits::MAX_FILE_SIZE >> 30
        )));
    }
    if is_bitcode(bytes) {
        return bitcode::read(ctx, bytes);
    }
    let mut module = text::read(ctx, bytes)?;
    upgrade::module(&mut module).map(|()| module)
}

/// Whether a file starts as LLVM bitcode does, bare or in Apple's wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(bitcode::MAGIC) || bytes.starts_with(bitcode::WRAPPER_MAGIC)
}
