//! Why an input could not be read.

use std::ops::Range;

/// Malformed or unsupported input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct ReadError {
    /// What is wrong: a phrase in lower case, with no full stop.
    pub cause: String,
    /// For text, the bytes at fault, counted from the start of the file.
    pub span: Option<Range<usize>>,
}

impl ReadError {
    /// An error with no place in a text.
    pub fn new(cause: impl Into<String>) -> ReadError {
        ReadError { cause: cause.into(), span: None }
    }

    /// The line and column, both from one, where the fault starts in the text that was read.
    pub fn line_and_column(&self, text: &[u8]) -> Option<(usize, usize)> {
        use bstr::ByteSlice;
        let before = text.get(..self.span.as_ref()?.start)?;
        let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
        let line_start = before.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        Some((memchr::memchr_iter(b'\n', before).count() + 1, before[line_start..].chars().count() + 1))
    }
}
