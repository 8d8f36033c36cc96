//! The options with which a user finds the transformation that breaks a program.

use scrimp_opt::{Gate, PASSES, Pass, closest_name};
use scrimp_riscv::{MachinePass, Options};

use crate::{Diagnostic, Result};

/// Where `--help` lists them.
pub const HEADING: &str = "Finding a faulty pass";

/// What `--disable-pass` knows besides passes.
const TECHNIQUES: [&str; 1] = ["trials"];

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct Debugging {
    /// Number each run of a pass, and skip those after the Nth; -1 skips none
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    opt_bisect_limit: Option<i64>,
    /// Skip these passes wherever they stand
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    disable_pass: Vec<String>,
    /// Check the IR after every pass, and every register allocation
    #[arg(long)]
    verify_each: bool,
    /// Check every register allocation
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true)]
    verify_machineinstrs: Option<bool>,
    /// Panic in this pass, to see how a bug is reported
    #[arg(long, value_name = "PASS", hide = true)]
    crash_in_pass: Option<String>,
}

impl Debugging {
    /// The default options, as these change them. `extra` are passes beside the built-in ones.
    pub fn options(&self, extra: &[Pass]) -> Result<Options> {
        let on_ir = extra.iter().chain(PASSES).map(|pass| pass.name);
        let known = on_ir
            .chain(MachinePass::ALL.iter().map(|pass| pass.name()))
            .chain(TECHNIQUES)
            .chain(scrimp_opt::merge::TECHNIQUES.iter().copied());
        if let Some(name) = self.disable_pass.iter().find(|name| known.clone().all(|known| known != *name)) {
            let error = Diagnostic::error(format!("unknown pass `{name}`"));
            return Err(match closest_name(name, known) {
                Some(name) => error.help(format!("did you mean `{name}`?")),
                None => error.help("`scrimp opt --print-passes` lists the passes"),
            });
        }
        let mut gate = Gate::new(self.disable_pass.clone(), self.opt_bisect_limit);
        gate.crash_in.clone_from(&self.crash_in_pass);
        let defaults = Options::default();
        let check = self.verify_machineinstrs.unwrap_or(defaults.check || self.verify_each);
        Ok(Options { gate: gate.into(), verify_each: self.verify_each, check, ..defaults })
    }
}
