//! Drops work on bits that nobody reads, however many users and loops lie between.
//!
//! ```text
//! %m = and i32 %x, 255
//! %t = trunc i32 %m to i8    =>    %t = trunc i32 %x to i8
//! ```
//!
//! Users lose flags such as `nuw`, since their other input bits may change. Leaves the control-flow graph intact.

use scrimp_ir::{Function, Inst};

use crate::PassContext;
use crate::analysis::demanded_bits::{DemandedBits, passes_demand, width};
use crate::analysis::known_bits::low_mask;
use crate::utils::dead::replace_and_erase;
use crate::utils::unused_bits::{bypass, cheapen};

/// Runs the pass.
pub fn run(func: &mut Function, cx: &PassContext) {
    let mut demanded = DemandedBits::new(func);
    let partly_unread =
        |&inst: &Inst| passes_demand(func, inst) && Some(demanded.of(inst)) != width(func, inst).map(low_mask);
    let dominators = func.dominators();
    let reachable = dominators.reverse_postorder().iter().flat_map(|&block| func.insts(block));
    let candidates: Vec<Inst> = reachable.filter(partly_unread).collect();
    for inst in candidates {
        if !func.has_inst(inst) {
            continue;
        }
        let mask = demanded.of(inst);
        if let Some(value) = bypass(cx, func, inst, mask) {
            demanded.release_users(func, inst);
            replace_and_erase(func, cx, inst, value);
            cx.count("operations on unused bits removed", 1);
        } else if cheapen(func, inst, mask) {
            demanded.release_users(func, inst);
            cx.count("operations made cheaper", 1);
        }
    }
}
