//! Global value numbering: removes computations and loads whose value is already at hand on every path.
//!
//! ```text
//! left:  store i32 %a, ptr %p
//! right: %b = load i32, ptr %p        =>
//! join:  %v = load i32, ptr %p               join: %v = phi i32 [%a, %left], [%b, %right]
//! ```
//!
//! Below a branch, its condition is known and a variable that compared equal to a constant is that constant. A load is
//! replaced when alias analysis finds its value on all paths; nothing is ever added to a path to make that so.
//! Leaves the control-flow graph intact.

use scrimp_ir::{Builder, CastOp, Function, Inst, ModRef, Op, Value};

use crate::PassContext;
use crate::analysis::alias::{AliasAnalysis, Object};
use crate::analysis::contents::{Contents, is_clear_between};
use crate::utils::dead;
use crate::utils::motion::favors_size;
use crate::utils::numbering::{Expression, Learning, Numbering, ScopedMap, is_repeatable_call};
use crate::utils::promises::{merge_flags_and_metadata, replace_redundant};
use crate::utils::ssa_updater::SsaUpdater;

/// A walk sees what comes around a loop before it is numbered, so a further one can find more.
const MAX_WALKS: usize = 3;

/// The pass `gvn`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let before = func.inst_count();
    for _ in 0..MAX_WALKS {
        let revision = func.revision();
        walk(func, cx);
        if func.revision() == revision {
            break;
        }
    }
    cx.count("instructions removed", before.saturating_sub(func.inst_count()));
}

fn walk(func: &mut Function, cx: &PassContext) {
    let mut numbering = Numbering::new(func, cx, Learning::Equalities);
    let mut alias = AliasAnalysis::new(cx);
    let mut calls = ScopedMap::new(func);
    let mut insts = Vec::new();
    for &block in func.dominators().preorder() {
        numbering.enter(func, block);
        insts.extend(func.insts(block));
        for inst in insts.drain(..) {
            if !numbering.visit(func, inst) {
                continue;
            }
            if matches!(func.op(inst), Op::Load(access) if access.is_plain()) {
                if let Some(value) = known_content(func, cx, &mut alias, inst) {
                    dead::replace_and_erase(func, cx, inst, value);
                    cx.count("loads removed", 1);
                }
            } else if is_repeatable_call(func, cx, inst) {
                reuse_reading_call(func, cx, &mut calls, inst);
            }
        }
        numbering.leave(func, block);
    }
}

/// The value that a load would give, with the phis or the conversion that this takes.
fn known_content(func: &mut Function, cx: &PassContext, alias: &mut AliasAnalysis, load: Inst) -> Option<Value> {
    let (ty, location) = (func.ty(load), alias.accessed(func, load)?);
    let is_in_frame = matches!(location.object, Object::Stack(_));
    let Contents { sources, crosses_call } = Contents::before(func, cx, alias, load, location, ty)?;
    let needs_phi = sources.iter().any(|source| source.value != sources[0].value);
    if needs_phi && sources.iter().any(|source| func.ty(source.value) != ty) {
        return None;
    }
    // A load is shorter than saving a register around a call, and than the moves that a phi tends to need. Only a stack
    // slot makes up for those moves, since its stores may die too.
    let costs_more =
        if needs_phi { crosses_call || !is_in_frame } else { crosses_call && !sources[0].value.is_const() };
    if costs_more && favors_size(func, cx) {
        return None;
    }
    for earlier in sources.iter().filter(|source| source.is_loaded).filter_map(|source| source.value.as_inst()) {
        merge_flags_and_metadata(func, cx, earlier, load);
    }
    if !needs_phi {
        let value = sources[0].value;
        let conversion = if ty.is_int() && func.ty(value).is_int() { CastOp::Trunc } else { CastOp::BitCast };
        return Some(Builder::before(func, load).cast(conversion, value, ty));
    }
    let mut variable = SsaUpdater::new(ty);
    sources.iter().for_each(|source| variable.define(source.block, source.value));
    let value = variable.value_at_start(func, func.block_of(load));
    variable.new_phis().iter().for_each(|&phi| func.name_after(phi, load, ""));
    Some(value)
}

fn reuse_reading_call(func: &mut Function, cx: &PassContext, calls: &mut ScopedMap<Expression, Inst>, call: Inst) {
    let (block, expression) = (func.block_of(call), Expression::of(func, call));
    let writes = |inst| cx.memory_access(func, inst).contains(ModRef::WRITE);
    match calls.get(block, &expression) {
        Some(earlier) if func.has_inst(earlier) && is_clear_between(func, earlier, call, writes) => {
            replace_redundant(func, cx, call, earlier)
        }
        _ => calls.insert(block, expression, call),
    }
}
