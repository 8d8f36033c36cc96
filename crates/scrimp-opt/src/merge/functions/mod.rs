//! `merge-functions`: lets several functions share one body.
//!
//! ```text
//! f(x) { log(1, x); ... }            f.merged(x, n) { log(n, x); ... }
//! g(x) { log(2, x); ... }      =>    f(x) becomes f.merged(x, 1), and g(x) becomes f.merged(x, 2)
//! ```
//!
//! Identical functions go first, then families that differ only in constants, then pairs that are merely similar. A
//! function whose address could be compared, or that other modules can call, stays as a thunk. The shared body keeps
//! only the promises that all its members made. At effort `quick` only identical functions are merged.

mod families;
mod members;
mod minhash;
mod shape;
mod similar;

use scrimp_ir::Module;

use super::Judge;
use crate::{Effort, Environment};
use members::Members;

/// Merging callees can make their callers identical, and a merged body can be merged again.
const MAX_ROUNDS: usize = 3;

/// The pass `merge-functions`. With `<identical>`, it stops after those.
pub fn run(module: &mut Module, env: &Environment) {
    type Step = fn(&mut Module, &mut Members, &Environment);
    let steps: [(&str, Step); 3] = [
        ("identical-functions", families::merge_identical),
        ("function-families", families::merge_families),
        ("similar-functions", similar::merge),
    ];
    let wanted = if env.effort == Effort::Quick || env.parameters == "identical" { 1 } else { steps.len() };
    module.keep_promises();
    let mut members = Members::new(module, Judge::new(module, env));
    for (_, step) in steps.into_iter().take(wanted).filter(|(name, _)| !env.is_disabled(name)) {
        for _ in 0..MAX_ROUNDS {
            step(module, &mut members, env);
            if !members.commit(module) {
                break;
            }
        }
    }
}
