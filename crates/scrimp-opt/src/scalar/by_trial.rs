//! Runs passes that only sometimes pay on a copy of each function, and keeps the copy if it compiles to fewer bytes.
//!
//! `by-trial<licm;loop-rotate+simplifycfg>` makes two trials, one after the other; the second is of two passes. Where
//! there are no trials, because of the effort or the target, nothing runs.

use scrimp_ir::Function;

use crate::{Effort, PASSES, Pass, PassContext, PassKind, Remark, Verdict};

/// The trials of one function run one after another, so a larger one would keep the whole link waiting.
const MAX_INSTRUCTIONS: usize = 2_500;

/// The pass `by-trial`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let Some(oracle) = cx.oracle.filter(|_| cx.effort > Effort::Quick && !cx.env.is_disabled("trials")) else { return };
    if cx.effort < Effort::Max && func.inst_count() > MAX_INSTRUCTIONS {
        return;
    }
    let mut size = None;
    for entry in cx.env.parameters.split(';') {
        let mut copy = func.clone();
        // The passes after the first are there to tidy up after it.
        for pass in entry.split('+').filter(|name| !cx.env.is_disabled(name)).filter_map(function_pass) {
            pass.run_in_trial(&mut copy, &cx.quiet());
            if copy.revision() == func.revision() {
                break;
            }
        }
        if copy.revision() == func.revision() {
            continue;
        }
        let before = *size.get_or_insert_with(|| oracle.function_size(func, cx));
        let after = oracle.function_size(&copy, cx);
        if after < before {
            (*func, size) = (copy, Some(after));
            cx.count("trials won", 1);
            let technique = entry.split('+').find_map(function_pass).map_or("by-trial", |pass| pass.name);
            let verdict = Verdict::Applied { before, after };
            cx.remark(|| Remark {
                function: cx.name(func.id).to_string(),
                line: None,
                technique,
                verdict,
                aligned: Vec::new(),
            });
        }
    }
}

fn function_pass(name: &str) -> Option<&'static Pass> {
    PASSES.iter().find(|pass| pass.name == name && matches!(pass.kind, PassKind::Function(_) | PassKind::Block(_)))
}
