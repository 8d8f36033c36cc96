//! Reading the files that a command is given.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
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
        let module = scrimp_llvm::read(ctx, &self.bytes).map_err(|error| match error.span.clone() {
            Some(span) => self.error_at(span, error),
            None => Diagnostic::error(error).in_file(&self.name),
        })?;
        scrimp_ir::verify_module(&module).map_err(|error| Diagnostic::error(error).in_file(&self.name))?;
        Ok(module)
    }

    /// An error that shows the bytes `span` of this text.
    pub fn error_at(&self, span: Range<usize>, message: impl Display) -> Diagnostic {
        Diagnostic::error(message).in_file(&self.name).at(&self.bytes, span)
    }
}
