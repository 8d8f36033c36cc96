//! Reads LLVM's text and bitcode into scrimp's IR, and prints it as text.

mod error;
pub mod limits;
pub mod print;
mod syntax;
mod text;

use std::sync::Arc;

use scrimp_ir::{Context, Module};

pub use error::ReadError;

/// Reads a module. The content says whether it is text or bitcode.
pub fn read(ctx: &Arc<Context>, bytes: &[u8]) -> Result<Module, ReadError> {
    if bytes.len() > limits::MAX_FILE_SIZE {
        return Err(ReadError::new(format!(
            "the file is larger than the limit of {} GiB",
            limits::MAX_FILE_SIZE >> 30
        )));
    }
    if is_bitcode(bytes) { Err(ReadError::new("bitcode is not supported")) } else { text::read(ctx, bytes) }
}

/// Whether a file starts as LLVM bitcode does, bare or in Apple's wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}
