//! Measures what each technique saved, by compiling and linking the program once more without it.

use scrimp_ir::Module;
use scrimp_opt::{Remark, Verdict, merge};
use scrimp_report::page::{Change, LinkFacts, Saving};
use scrimp_report::size::Sizes;
use scrimp_report::{Image, Sources, demangle};
use scrimp_riscv::Options;

use super::resolve::Resolution;
use super::{Link, PROGRAM_OBJECT};
use crate::{Diagnostic, Result, pipeline};

/// Techniques of the optimizer, each with the passes that it consists of.
const ON_IR: &[(&str, &[&str])] = &[
    ("Inlining", &["inline"]),
    ("Propagating across functions", &["globalopt", "ipsccp", "deadargelim", "argpromotion", "specialize"]),
    ("Fusing branches", &["branch-fusion"]),
    ("Merging functions", &["merge-functions"]),
    ("Rolling and outlining repeated IR", &["loop-reroll", "iroutliner"]),
];

/// Techniques of the back end, for which the optimizer need not run again.
const ON_MACHINE_CODE: &[(&str, &[&str])] = &[
    ("Outlining machine code", &["machine-outline"]),
    ("Shared prologues and epilogues", &["shared-frames"]),
    ("Private calling conventions", &["private-conventions", "pin-arguments"]),
    ("Ordering functions and relaying jumps", &["order-functions", "relay-calls", "relay-branches"]),
];

/// How the program was compiled, kept if a report is wanted.
pub struct History {
    pub merged: Module,
    pub optimized: Module,
    pub options: Options,
    pub resolution: Resolution,
    pub remarks: Vec<Remark>,
}

impl Link<'_> {
    /// What the report says about the making of an image of `flash` bytes. This overwrites the program's object.
    pub(super) fn facts(&self, history: &History, first_object: usize, flash: u64) -> Result<LinkFacts> {
        let mut savings = Vec::new();
        for (techniques, optimizes) in [(ON_IR, true), (ON_MACHINE_CODE, false)] {
            for &(technique, passes) in techniques {
                let gate = history.options.gate.also_disabling(passes);
                let options = Options { gate: gate.into(), ..history.options.clone() };
                let mut module = if optimizes { &history.merged } else { &history.optimized }.clone();
                if optimizes {
                    pipeline::optimize(&mut module, &options)?;
                }
                let mut assembly = pipeline::generate_code(module, &options)?;
                self.keep_members_loaded(&mut assembly, &history.resolution);
                self.scratch.write(PROGRAM_OBJECT, pipeline::object_file(&assembly)?)?;
                let without = self.link_to_examine(Some(first_object))?.map(|linked| flash_of(&linked.file.bytes));
                savings
                    .push(Saving { technique, bytes: without.transpose()?.map(|bytes| bytes as i64 - flash as i64) });
            }
        }
        Ok(LinkFacts { savings, changes: history.remarks.iter().filter_map(change).collect() })
    }
}

fn flash_of(image: &[u8]) -> Result<u64> {
    Ok(Sizes::new(&Image::parse(image).map_err(Diagnostic::error)?, &Sources::default()).flash)
}

/// A remark that tells of a fusion or a merge.
fn change(remark: &Remark) -> Option<Change> {
    let (Remark { technique, line, .. }, Verdict::Applied { before, after }) = (remark, &remark.verdict) else {
        return None;
    };
    merge::TECHNIQUES.contains(technique).then(|| Change {
        technique,
        function: demangle(&remark.function),
        line: *line,
        before: *before,
        after: *after,
    })
}
