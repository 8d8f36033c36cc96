//! Reads LLVM's text and bitcode into scrimp's IR, and prints it as text.

mod error;
pub mod limits;

use std::sync::Arc;

use scrimp_ir::{Context, Module};

pub use error::ReadError;

/// Reads a module. The content says whether it is text or bitcode.
pub fn read(_ctx: &Arc<Context>, bytes: &[u8]) -> Result<Module, ReadError> {
    if is_bitcode(bytes) {
        Err(ReadError::new("bitcode is not supported"))
    } else {
        Err(ReadError::new("text is not supported"))
    }
}

/// Whether a file starts as LLVM bitcode does, bare or in Apple's wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}
