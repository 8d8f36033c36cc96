//! Why a module could not be compiled.

use std::fmt;

/// Something in the input that the back end cannot serve.
#[derive(Clone, Debug)]
pub struct Error {
    /// The function or variable that holds it.
    pub global: Option<String>,
    /// `file:line:column` in the program's source, if debug information tells.
    pub source: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// Whether it is a bug in the back end, and no fault of the input.
    pub is_internal: bool,
}

impl Error {
    pub(crate) fn new(cause: impl fmt::Display) -> Error {
        Error { global: None, source: None, cause: cause.to_string(), is_internal: false }
    }

    pub(crate) fn within(self, global: impl fmt::Display) -> Error {
        Error { global: Some(global.to_string()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(source) = &self.source {
            write!(formatter, "{source}: ")?;
        }
        if let Some(global) = &self.global {
            write!(formatter, "in `{global}`: ")?;
        }
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The error for a construct that has no translation.
pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Result<T> {
    Err(Error::new(format!("{what} is not supported on RV32")))
}
