//! What a pass is given besides the code.

use std::ops::Deref;
use std::str::FromStr;

use scrimp_ir::{Function, ModuleView};

use crate::{Gate, Journal, Output, Remark};

/// Measures code, so that a pass can try a change on a copy and keep it only if it saves bytes.
pub trait SizeOracle: Sync {
    /// The bytes of machine code that a function compiles to.
    fn function_size(&self, func: &Function, module: &ModuleView) -> u32;

    /// The same, once the sequences that repeat within the function are shared. This takes longer to find out.
    fn outlined_size(&self, func: &Function, module: &ModuleView) -> u32 {
        self.function_size(func, module)
    }
}

scrimp_ir::keyword_enum! {
    /// How much time to trade for bytes.
    #[derive(Default)]
    Effort {
        /// Runs no trials.
        Quick "quick",
        /// Spends bounded work where it pays most.
        #[default] Normal "normal",
        /// Searches.
        Max "max",
    }
}

impl FromStr for Effort {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Effort, Self::Err> {
        Effort::from_name(name).ok_or("the effort is quick, normal or max")
    }
}

impl std::fmt::Display for Effort {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}

/// The settings of a run, and the way to report from it. The default has no oracle and records nothing.
#[derive(Clone, Copy, Default)]
pub struct Environment<'a> {
    pub effort: Effort,
    /// The back end, if there is one for the target.
    pub oracle: Option<&'a dyn SizeOracle>,
    /// What stood between the angle brackets after the pass's name.
    pub parameters: &'a str,
    pub(crate) gate: Option<&'a Gate>,
    pub(crate) pass: &'static str,
    pub(crate) journal: Option<&'a Journal>,
}

impl<'a> Environment<'a> {
    /// What a function pass needs. With `&module.view`, the bodies stay free to change.
    pub fn context(&self, module: &'a ModuleView) -> PassContext<'a> {
        PassContext { module, effort: self.effort, oracle: self.oracle, env: *self }
    }

    /// The same settings, reporting to `journal` in the name of `pass`.
    pub fn reporting_to(&self, journal: &'a Journal, pass: &'static str) -> Environment<'a> {
        Environment { journal: Some(journal), pass, ..*self }
    }

    /// The same settings, recording nothing: for a trial that may be dropped.
    pub fn quiet(&self) -> Environment<'a> {
        Environment { journal: None, parameters: "", ..*self }
    }

    /// Whether the user has switched off a pass, or a technique within one, with `--disable-pass`.
    pub fn is_disabled(&self, name: &str) -> bool {
        self.gate.is_some_and(|gate| gate.is_disabled(name))
    }

    /// Adds to a figure of `-stats`. `what` reads well after a number, like "loads removed".
    #[inline]
    pub fn count(&self, what: &'static str, amount: usize) {
        if let Some(journal) = self.journal.filter(|_| amount > 0) {
            journal.count(self.pass, what, amount);
        }
    }

    /// Records a decision. `remark` is called only if someone listens.
    pub fn remark(&self, remark: impl FnOnce() -> Remark) {
        if let Some(journal) = self.journal.filter(|journal| journal.wants_remarks()) {
            journal.write(Output::Remark(remark()));
        }
    }

    /// Shows the user some text, which should end in a newline.
    pub fn print(&self, text: impl Into<String>) {
        if let Some(journal) = self.journal {
            journal.write(Output::Text(text.into()));
        }
    }

    /// Asks for a file to be written. Characters that are unsafe in a file's name are replaced.
    pub fn write_file(&self, name: &str, content: String) {
        if let Some(journal) = self.journal {
            journal.write(Output::file(name, content));
        }
    }
}

/// What a function pass may see: all of the module except other bodies, to which this derefs, and the settings.
#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    pub module: &'a ModuleView,
    pub effort: Effort,
    /// The back end, if there is one for the target.
    pub oracle: Option<&'a dyn SizeOracle>,
    pub env: Environment<'a>,
}

impl<'a> PassContext<'a> {
    /// A context with default settings that records nothing.
    pub fn new(module: &'a ModuleView) -> Self {
        Environment::default().context(module)
    }

    /// The same context, recording nothing: for a trial that may be dropped.
    pub fn quiet(&self) -> Self {
        PassContext { env: self.env.quiet(), ..*self }
    }

    /// See [`Environment::count`].
    #[inline]
    pub fn count(&self, what: &'static str, amount: usize) {
        self.env.count(what, amount);
    }

    /// See [`Environment::remark`].
    pub fn remark(&self, remark: impl FnOnce() -> Remark) {
        self.env.remark(remark);
    }

    /// See [`Environment::print`].
    pub fn print(&self, text: impl Into<String>) {
        self.env.print(text);
    }
}

impl Deref for PassContext<'_> {
    type Target = ModuleView;
    fn deref(&self) -> &ModuleView {
        self.module
    }
}
