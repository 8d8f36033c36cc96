//! All that happens around one run of a pass: the gate, dumps, timing, checking, and naming it when it crashes.

use std::time::Instant;

use scrimp_ir::{Function, GlobalId, Module, ModuleView, VerifyError};
use scrimp_llvm::print;

use super::pipeline::Step;
use super::{PassManager, RunError};
use crate::{Environment, Journal, Remark};

/// What to show and check while a pipeline runs. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    pub print_before: Selection,
    pub print_after: Selection,
    pub print_changed: Option<ChangeStyle>,
    /// The functions that dumps and printers show; all of them if this is empty.
    pub functions: Vec<String>,
    /// Run the verifier after every pass.
    pub verify_each: bool,
    /// Fill [`Report::counts`](super::Report::counts).
    pub stats: bool,
    /// Fill [`Report::times`](super::Report::times).
    pub time_passes: bool,
    /// Pass on each [`Remark`](crate::Remark).
    pub remarks: bool,
}

/// Is given the name of each pass that has run, with each function that it may have changed and the remarks that it
/// made. Several threads call it, but never for the same function at once.
pub type Observer<'a> = &'a (dyn Fn(&str, &ModuleView, &Function, &[Remark]) + Sync);

/// Some passes.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub all: bool,
    pub names: Vec<String>,
}

impl Selection {
    fn has(&self, pass: &str) -> bool {
        self.all || self.names.iter().any(|name| name == pass)
    }
}

/// How to show what a pass changed.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChangeStyle {
    /// Mark the lines that went and came, instead of showing the result alone.
    pub diff: bool,
    /// Leave out the module at the start, and the passes that changed nothing.
    pub quiet: bool,
}

/// What a pass runs on.
pub(super) trait Subject {
    fn name(&self) -> String;
    /// Its IR, unless the user wants to see none of it.
    fn text(&self, watch: &Watch) -> Option<String>;
    fn each_function(&self, visit: &dyn Fn(&ModuleView, &Function));
    fn verify(&self) -> Result<(), VerifyError>;
}

impl PassManager<'_> {
    pub(super) fn watched<S: Subject>(
        &self,
        step: &Step,
        journal: &Journal,
        subject: &mut S,
        run: impl FnOnce(&mut S, &Environment),
    ) -> Result<(), RunError> {
        let (watch, pass, transforms) = (&self.watch, step.pass.name, !step.pass.only_prints());
        let env = Environment {
            effort: self.effort,
            oracle: self.oracle,
            parameters: &step.parameters,
            gate: self.gate,
            pass,
            journal: Some(journal),
        };
        if transforms {
            let is_allowed = self.gate().allows(pass, std::fmt::from_fn(|out| out.write_str(&subject.name())));
            self.gate().take_log().into_iter().for_each(|log| env.print(log));
            if !is_allowed {
                return Ok(());
            }
        }
        let title = |when: &str, subject: &S| format!("IR Dump {when} {pass} on {}", subject.name());
        let dump = |passes: &Selection, when: &str, subject: &S| {
            if let Some(text) = (transforms && passes.has(pass)).then(|| subject.text(watch)).flatten() {
                env.print(format!("; *** {} ***\n{text}", title(when, subject).escape_debug()));
            }
        };
        dump(&watch.print_before, "Before", subject);
        let before = watch.print_changed.filter(|_| transforms).and_then(|style| Some((style, subject.text(watch)?)));

        let observed = self.observer.filter(|_| transforms).map(|observer| (observer, journal.output_count()));
        let start = watch.time_passes.then(Instant::now);
        let outcome = self.gate().catch(pass, || run(subject, &env));
        outcome.map_err(|crash| RunError::Panicked(crash.within(pass, subject.name())))?;
        start.into_iter().for_each(|start| journal.add_time(pass, start.elapsed()));

        dump(&watch.print_after, "After", subject);
        if let Some((style, before)) = before {
            let (title, after) = (title("After", subject), subject.text(watch).unwrap_or_default());
            if before != after {
                let shown = if style.diff { diff(&before, &after) } else { after };
                env.print(format!("; *** {} ***\n{shown}", title.escape_debug()));
            } else if !style.quiet {
                env.print(format!("; *** {} omitted because no change ***\n", title.escape_debug()));
            }
        }
        if transforms && watch.verify_each {
            subject.verify().map_err(|cause| RunError::Broke { pass, target: subject.name(), cause })?;
        }
        if let Some((observer, earlier)) = observed {
            let remarks = journal.remarks_after(earlier);
            subject.each_function(&|module, func| observer(pass, module, func, &remarks));
        }
        Ok(())
    }
}

impl Watch {
    pub(super) fn shows_function(&self, module: &ModuleView, id: GlobalId) -> bool {
        self.functions.is_empty() || self.functions.iter().any(|name| module.name(id) == name)
    }

    /// What to show before any pass has run.
    pub(super) fn opening(&self, module: &Module) -> Option<String> {
        self.print_changed.filter(|style| !style.quiet)?;
        Some(format!("; *** IR Dump At Start ***\n{}", self.module_text(module)?))
    }

    pub(super) fn module_text(&self, module: &Module) -> Option<String> {
        if self.functions.is_empty() {
            Some(print::module(module))
        } else {
            self.functions_text(module, module.globals().filter_map(|(id, _)| module.bodies.get(id)))
        }
    }

    pub(super) fn functions_text<'a>(
        &self,
        module: &ModuleView,
        bodies: impl IntoIterator<Item = &'a Function>,
    ) -> Option<String> {
        let shown = bodies.into_iter().filter(|func| self.shows_function(module, func.id));
        Some(shown.map(|func| print::function(module, func)).collect::<String>()).filter(|text| !text.is_empty())
    }
}

/// All lines of both texts, each after `-`, `+` or a space.
fn diff(before: &str, after: &str) -> String {
    let diff = similar::TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_lines(before, after);
    diff.iter_all_changes().map(|change| format!("{}{}", change.tag(), change.value())).collect()
}
