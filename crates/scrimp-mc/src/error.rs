//! What can go wrong in assembling and in writing a file.

use std::fmt;

use crate::Origin;

/// A fault with its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// What is wrong.
    pub cause: String,
    /// The place in assembly text, if the fault came from one.
    pub origin: Option<Origin>,
    /// The section and the nearest symbol before the fault, for faults that layout finds.
    pub context: Option<String>,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Error {
        Error { cause: cause.into(), origin: None, context: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Origin { line, column, .. }) = self.origin {
            write!(out, "{line}:{column}: ")?;
        }
        out.write_str(&self.cause)?;
        self.context.iter().try_for_each(|context| write!(out, " ({context})"))
    }
}

/// A result whose place the caller has yet to add.
pub(crate) type Fallible<T> = Result<T, String>;

/// Quotes a name from the input for a message.
pub(crate) fn quoted(name: &[u8]) -> String {
    const LONGEST: usize = 200;
    let shown = String::from_utf8_lossy(&name[..name.len().min(LONGEST)]);
    format!("`{}{}`", shown.replace(char::is_control, "?"), if name.len() > LONGEST { "…" } else { "" })
}
