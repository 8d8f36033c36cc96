//! Tells where the compiler was when it panicked.

use std::any::Any;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::Gate;

/// A panic, with the steps that it has unwound through.
#[derive(Clone, Debug)]
pub struct Crash {
    pub message: String,
    /// The name of each step and what it worked on, innermost first. A trial adds the pass that made it.
    pub steps: Vec<(String, String)>,
}

impl Crash {
    /// Runs `work`, and returns its panic as an error. What it was changing must not be used again.
    pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R, Crash> {
        catch_unwind(AssertUnwindSafe(work)).map_err(Crash::of)
    }

    /// The same crash, as part of one more step.
    pub fn within(mut self, step: &str, target: impl Display) -> Crash {
        self.steps.push((step.to_owned(), target.to_string()));
        self
    }

    fn of(payload: Box<dyn Any + Send>) -> Crash {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        let fresh = || Crash { message: text.unwrap_or("no message").to_owned(), steps: Vec::new() };
        payload.downcast_ref().cloned().unwrap_or_else(fresh)
    }
}

impl Display for Crash {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(((step, target), outer)) = self.steps.split_first() else { return out.write_str(&self.message) };
        write!(out, "the pass `{step}` crashed on {target}")?;
        outer.iter().try_for_each(|(step, target)| write!(out, ", within `{step}` on {target}"))?;
        write!(out, ": {}", self.message)
    }
}

impl std::error::Error for Crash {}

impl Gate {
    /// Runs a step. If it panics, the [`Crash`] names it, on whichever thread that is caught.
    pub fn step<R>(&self, name: &str, target: impl Display, work: impl FnOnce() -> R) -> R {
        self.catch(name, work).unwrap_or_else(|crash| resume_unwind(Box::new(crash.within(name, target))))
    }

    pub(super) fn catch<R>(&self, name: &str, work: impl FnOnce() -> R) -> Result<R, Crash> {
        Crash::catch(|| {
            assert!(self.crash_in.as_deref() != Some(name), "a crash was asked for");
            work()
        })
    }
}
