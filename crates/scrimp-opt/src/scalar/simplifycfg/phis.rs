//! Removes phis that are unused, choose between equal values, or repeat another.

use rustc_hash::FxHashMap;
use scrimp_ir::{Block, Function, Inst, Op, Value};
use smallvec::SmallVec;

use crate::PassContext;
use crate::utils::{dead, promises};

/// Simplifies the phis of a block.
pub fn simplify(func: &mut Function, cx: &PassContext, block: Block) {
    let mut phis: SmallVec<[Inst; 8]> = func.phis(block).collect();
    for &phi in &phis {
        if func.has_inst(phi)
            && dead::erase_if_dead(func, cx, phi) == 0
            && let Some(value) = only_value(func, phi)
        {
            func.replace_inst(phi, value);
        }
    }
    phis.retain(|phi| func.has_inst(*phi));
    if phis.len() < 2 {
        return;
    }
    let mut seen: FxHashMap<SmallVec<[(Value, Block); 4]>, Inst> = FxHashMap::default();
    for phi in phis {
        let mut entries: SmallVec<_> = func.incoming(phi).collect();
        entries.sort_unstable_by_key(|&(_, pred)| pred);
        let first = *seen.entry(entries).or_insert(phi);
        if first != phi {
            promises::replace_redundant(func, cx, phi, first);
            cx.count("duplicate phis removed", 1);
        }
    }
}

/// Replaces the phis of a block that has one predecessor.
pub fn fold_single_entries(func: &mut Function, block: Block) {
    while let Some(phi) = func.first_inst(block).filter(|&first| func.op(first) == Op::Phi) {
        func.replace_inst(phi, func.operand(phi, 0));
    }
}

/// The value of all entries but those that are the phi itself. It dominates every way in, and so the phi.
fn only_value(func: &Function, phi: Inst) -> Option<Value> {
    let mut others = func.incoming(phi).map(|(value, _)| value).filter(|&value| value != phi.into());
    let Some(first) = others.next() else { return Some(func.ctx.poison(func.ty(phi)).into()) };
    // The result of an `invoke` exists only on its edge, and one of this block only in a dead cycle.
    let is_elsewhere = first.as_inst().is_none_or(|inst| func.block_of(inst) != func.block_of(phi));
    (is_elsewhere && others.all(|value| value == first)).then_some(first)
}
