//! Reading the files that a command is given.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use scrimp_ir::{Context, Module};
use scrimp_llvm::limits::MAX_FILE_SIZE;

use crate::{Diagnostic, Result};

/// The content of a file, with the name that messages call it by.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input> {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        // One byte past the limit shows that a stream is too long. A file's length is known beforehand.
        let (limit, mut bytes) = (MAX_FILE_SIZE as u64, Vec::new());
        let mut read = || {
            if path == "-" {
                return std::io::stdin().take(limit + 1).read_to_end(&mut bytes).map(|length| length as u64);
            }
            let file = std::fs::File::open(path)?;
            match file.metadata()?.len() {
                length if length > limit => Ok(length),
                length => {
                    bytes.try_reserve_exact(length as usize)?;
                    file.take(limit + 1).read_to_end(&mut bytes).map(|length| length as u64)
                }
            }
        };
        if read().map_err(|cause| Diagnostic::io("read", path, cause))? > limit {
            let error = Diagnostic::error(format!("the file is larger than the limit of {} GiB", limit >> 30));
            return Err(error.in_file(name));
        }
        Ok(Input { name, bytes })
    }

    /// The module that this text or bitcode holds, if it is well formed.
    pub fn read_module(&self, ctx: &Arc<Context>) -> Result<Module> {
        read_module(ctx, &self.name, &self.bytes)
    }
}

/// Reads and verifies the text or bitcode of the file that messages call `name`.
pub fn read_module(ctx: &Arc<Context>, name: impl Display, bytes: &[u8]) -> Result<Module> {
    let module = scrimp_llvm::read(ctx, bytes).map_err(|error| {
        let located = Diagnostic::error(&error).in_file(&name);
        error.span.into_iter().fold(located, |located, span| located.at(bytes, span))
    })?;
    scrimp_ir::verify_module(&module).map_err(|error| Diagnostic::error(error).in_file(name))?;
    Ok(module)
}

/// A text without the mark that some editors put at its start.
pub fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
