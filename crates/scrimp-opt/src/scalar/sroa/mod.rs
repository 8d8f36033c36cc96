//! Scalar replacement of aggregates: splits stack slots at the offsets where they are accessed, and promotes the parts.
//!
//! ```text
//! %pair = alloca { i32, i32 }
//! memcpy(%pair, %from, 8)             =>     %y = load i32, ptr (%from + 4)
//! %y = load i32, ptr (%pair + 4)
//! ```
//!
//! If every use of a slot's address is an access at a known offset, nothing can tell whether its bytes are adjacent.
//! [`slices`] finds the accesses, [`partition`] chooses the parts and [`rewrite`] redirects the accesses to them.
//! Leaves the control-flow graph intact.

mod partition;
mod prepare;
mod rewrite;
mod slices;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use scrimp_ir::{EntitySet, Function, Inst};

use super::mem2reg::{self, Slot};
use crate::PassContext;
use crate::utils::slot_debug::{self, Fragment};
pub(super) use rewrite::offset_pointer;
use slices::Slices;

/// The pass `sroa`.
pub fn run(func: &mut Function, cx: &PassContext) {
    // Promotion turns addresses that were stored into direct uses, which can free further slots.
    for _ in 0..mem2reg::MAX_ROUNDS {
        split_slots(func, cx);
        let slots: Vec<_> = func.insts(func.entry()).filter_map(|inst| Slot::of(func, cx, inst)).collect();
        if slots.is_empty() {
            break;
        }
        mem2reg::promote(func, cx, &slots);
    }
}

fn split_slots(func: &mut Function, cx: &PassContext) {
    let mut pending: VecDeque<Inst> = func.insts(func.entry()).filter(|&inst| func.is_static_alloca(inst)).collect();
    let mut settled = EntitySet::new();
    let mut splits = FxHashMap::default();
    let mut affected = Vec::new();
    while let Some(alloca) = pending.pop_front() {
        match split(func, cx, alloca, &mut affected) {
            Some(fragments) => {
                // The new slots come up again only if the other end of a copy is split.
                settled.extend(fragments.iter().map(|fragment| fragment.slot));
                splits.insert(alloca, fragments);
            }
            None => settled.extend([alloca]),
        }
        for other in affected.drain(..) {
            if settled.contains(other) {
                settled.remove(other);
                pending.push_back(other);
            }
        }
    }
    cx.count("slots split", splits.len());
    slot_debug::split_declarations(func, cx, &splits);
}

/// Splits one slot if that is possible and pays. Slots that it was copied from or to are added to `affected`.
fn split(func: &mut Function, cx: &PassContext, alloca: Inst, affected: &mut Vec<Inst>) -> Option<Vec<Fragment>> {
    let scrimp_ir::Op::Alloca { ty, .. } = func.op(alloca) else { return None };
    if !func.ctx.is_aggregate(ty) && Slot::of(func, cx, alloca).is_some() {
        return None;
    }
    let mut slices = Slices::of(func, cx, alloca)?;
    if prepare::simplify_accesses(func, cx, &slices, affected) {
        slices = Slices::of(func, cx, alloca)?;
    }
    let parts = slices.merges.is_empty().then(|| partition::choose(func, cx, alloca, &slices))??;
    Some(rewrite::apply(func, cx, alloca, &slices, &parts, affected))
}
