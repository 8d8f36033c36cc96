//! Switches optional transformations off, by name or by number, to find the one that breaks a program.

use std::fmt::{Display, Write};
use std::sync::{Mutex, MutexGuard};

use rayon::prelude::*;

/// Decides whether a transformation may run. The optimizer and the back end share one, and so one numbering.
/// The default allows everything.
#[derive(Debug, Default)]
pub struct Gate {
    /// A step that is to panic, for testing how that is reported.
    pub crash_in: Option<String>,
    disabled: Vec<String>,
    limit: Option<u64>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    asked: u64,
    log: String,
}

impl Gate {
    /// A gate that refuses the `disabled` names and, given a limit, all after that many transformations.
    /// A negative limit numbers them and refuses none.
    pub fn new(disabled: Vec<String>, bisect_limit: Option<i64>) -> Gate {
        let limit = bisect_limit.map(|limit| u64::try_from(limit).unwrap_or(u64::MAX));
        Gate { disabled, limit, ..Gate::default() }
    }

    /// A gate for another compilation, which is closed to these passes too and has no limit.
    pub fn also_disabling(&self, passes: &[&str]) -> Gate {
        Gate::new(self.disabled.iter().cloned().chain(passes.iter().map(|&pass| pass.to_owned())).collect(), None)
    }

    /// The command-line options that make such a gate.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let disabled = self.disabled.iter().map(|name| format!("--disable-pass={name}"));
        let limit = self.limit.map(|limit| format!("--opt-bisect-limit={}", limit.cast_signed()));
        disabled.chain(limit).chain(self.crash_in.iter().map(|name| format!("--crash-in-pass={name}")))
    }

    /// Whether a name is switched off everywhere.
    pub fn is_disabled(&self, pass: &str) -> bool {
        self.disabled.iter().any(|name| name == pass)
    }

    /// Whether `pass` may run on `target` now. Parallel work that asks must be started by [`Gate::map`].
    pub fn allows(&self, pass: &str, target: impl Display) -> bool {
        if self.is_disabled(pass) {
            return false;
        }
        let Some(limit) = self.limit else { return true };
        let State { asked, log } = &mut *self.state();
        *asked += 1;
        let verdict = if *asked <= limit { "running" } else { "NOT running" };
        writeln!(log, "BISECT: {verdict} pass ({asked}) {pass} on {target}").expect("a string takes any text");
        *asked <= limit
    }

    /// Works on items in parallel, or one after another if the numbers must follow their order.
    pub fn map<T: Send, R: Send>(&self, items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
        if self.limit.is_some() || items.len() < 2 {
            items.into_iter().map(work).collect()
        } else {
            items.into_par_iter().with_max_len(1).map(work).collect()
        }
    }

    /// Takes the lines that tell the user each number and its verdict.
    pub fn take_log(&self) -> Option<String> {
        self.limit.map(|_| std::mem::take(&mut self.state().log)).filter(|log| !log.is_empty())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while it holds the lock")
    }
}
