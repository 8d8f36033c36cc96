//! Reading the files that a command is given.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use scrimp_ir::{Context, Module};

use crate::{Diagnostic, Result};

/// The content of a file, with the name that messages call it by.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input> {
        let mut bytes = Vec::new();
        let (name, outcome) = if path == "-" {
            ("<stdin>".to_owned(), std::io::stdin().read_to_end(&mut bytes))
        } else {
            (path.display().to_string(), std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)))
        };
        outcome.map_err(|cause| Diagnostic::io("read", path, cause))?;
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
