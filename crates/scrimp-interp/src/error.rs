//! Why and where a program stopped.

use std::fmt::Display;

use scrimp_ir::{GlobalId, Inst, Module};

use crate::value::Origin;

/// A program that did not run to its end.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub cause: Cause,
    /// The instruction at fault, then the calls that led to it. Empty before the first call.
    pub stack: Vec<Place>,
    /// If poison is to blame, the instruction that made it.
    pub poison_maker: Option<Place>,
}

/// Why a program stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("undefined behaviour: {0}")]
    Undefined(String),
    /// `abort`, a failed assertion or a trap.
    #[error("the program aborted: {0}")]
    Aborted(String),
    #[error("the program ran past the limit of {0}")]
    Limit(String),
    #[error("the interpreter cannot run {0}")]
    Unsupported(String),
    #[error("cannot read or write a standard stream: {0}")]
    Stream(String),
}

/// An instruction of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub function: GlobalId,
    pub inst: Inst,
}

impl Place {
    /// `FILE:LINE:COLUMN`, if the instruction has a debug location.
    pub fn source(self, module: &Module) -> Option<String> {
        let location = module.metadata.location(module.bodies[self.function].location(self.inst)?)?;
        let file = module.metadata.debug_node(location.scope)?.node("file")?;
        let name = module.ctx.text(module.metadata.debug_node(file)?.string("filename")?);
        Some(format!("{name}:{}:{}", location.line, location.column))
    }
}

/// An [`Error`] that has no place yet.
#[derive(Debug)]
pub(crate) struct Stop {
    pub cause: Cause,
    pub origin: Origin,
}

pub(crate) type Result<T, E = Box<Stop>> = std::result::Result<T, E>;

impl From<Cause> for Box<Stop> {
    #[cold]
    fn from(cause: Cause) -> Self {
        Box::new(Stop { cause, origin: Origin::CONSTANT })
    }
}

impl From<std::io::Error> for Box<Stop> {
    fn from(error: std::io::Error) -> Self {
        Cause::Stream(error.to_string()).into()
    }
}

pub(crate) fn undefined(what: impl Display) -> Box<Stop> {
    Cause::Undefined(what.to_string()).into()
}

pub(crate) fn unsupported(what: impl Display) -> Box<Stop> {
    Cause::Unsupported(what.to_string()).into()
}

pub(crate) fn limit(what: impl Display) -> Box<Stop> {
    Cause::Limit(what.to_string()).into()
}
