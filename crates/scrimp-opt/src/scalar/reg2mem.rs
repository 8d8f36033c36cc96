//! Moves every phi, and every value that is used outside its block, into a stack slot: the reverse of `mem2reg`.
//!
//! ```text
//!                                                left: store i32 1, ptr %v.reg2mem
//! join: %v = phi i32 [1, %left], ...      =>     join: %v = load i32, ptr %v.reg2mem
//! ```
//!
//! Values go first. A phi then reads only loads at the ends of its predecessors, so phis that read each other cannot
//! see a slot that was already overwritten. Tokens stay, as does whatever has no place for its store.

use rustc_hash::FxHashMap;
use scrimp_ir::{Align, Block, Builder, Function, Inst, Op, Position, Type, Use, Value};

use crate::PassContext;

/// The pass `reg2mem`.
pub fn run(func: &mut Function, cx: &PassContext) {
    // An invoke's result exists only on its normal edge, so the store needs a block there.
    for invoke in func.all_insts().filter(|&inst| matches!(func.op(inst), Op::Invoke(_))).collect::<Vec<_>>() {
        if !func.is_unused(invoke) {
            func.split_edge(Use { inst: invoke, index: func.operands(invoke).len() - 2 });
        }
    }
    let values: Vec<Inst> = func.all_insts().filter(|&inst| crosses_blocks(func, inst)).collect();
    cx.count("values demoted", values.iter().filter(|&&value| demote_value(func, cx, value).is_some()).count());
    let phis: Vec<Inst> = func.blocks().flat_map(|block| func.phis(block)).collect();
    cx.count("phis demoted", phis.iter().filter(|&&phi| demote_phi(func, cx, phi).is_some()).count());
}

fn crosses_blocks(func: &Function, inst: Inst) -> bool {
    let is_elsewhere = |user| func.block_of(user) != func.block_of(inst) || func.op(user) == Op::Phi;
    // Lifetime markers must name their `alloca` itself.
    !matches!(func.op(inst), Op::Alloca { .. }) && func.ty(inst) != Type::TOKEN && func.users(inst).any(is_elsewhere)
}

fn demote_value(func: &mut Function, cx: &PassContext, value: Inst) -> Option<()> {
    let after = match func.op(value) {
        Op::Invoke(_) => func.first_insertion_point(func.succs(func.block_of(value)).next()?)?,
        Op::Phi => func.first_insertion_point(func.block_of(value))?,
        _ => Position::Before(func.next_inst(value)?),
    };
    let reader = |found: Use| match func.op(found.inst) {
        Op::Phi => func.terminator(func.use_block(found)),
        _ => found.inst,
    };
    let uses: Vec<(Use, Inst)> = func.uses(value).map(|found| (found, reader(found))).collect();
    if uses.iter().any(|&(_, reader)| func.op(reader).is_exception_pad()) {
        return None;
    }
    let (slot, align) = add_slot(func, cx, value);
    Builder::new(func, after).store(value.into(), slot, align);
    // A phi's entries for one predecessor must agree, so they share a load.
    let mut loads = FxHashMap::default();
    for (found, reader) in uses {
        let ty = func.ty(value);
        let load = *loads.entry(reader).or_insert_with(|| Builder::before(func, reader).load(ty, slot, align));
        func.name_after(load, value, ".reload");
        func.set_operand(found.inst, found.index, load);
    }
    Some(())
}

fn demote_phi(func: &mut Function, cx: &PassContext, phi: Inst) -> Option<()> {
    let start = func.first_insertion_point(func.block_of(phi))?;
    let entries: Vec<(Value, Block)> = func.incoming(phi).collect();
    let has_no_place = |&(value, pred): &(Value, Block)| {
        value == func.terminator(pred).into() || func.op(func.terminator(pred)).is_exception_pad()
    };
    if entries.iter().any(has_no_place) {
        return None;
    }
    let (slot, align) = add_slot(func, cx, phi);
    let ty = func.ty(phi);
    let load = Builder::new(func, start).load(ty, slot, align);
    for (value, pred) in entries {
        Builder::before(func, func.terminator(pred)).store(value, slot, align);
    }
    func.name_after(load, phi, ".reload");
    func.replace_inst(phi, load);
    Some(())
}

fn add_slot(func: &mut Function, cx: &PassContext, value: Inst) -> (Value, Align) {
    let ty = func.ty(value);
    let align = cx.layout.preferred_align(&cx.ctx, ty);
    let slot = Builder::new(func, Position::Start(func.entry())).alloca(ty, align);
    if let Some(alloca) = slot.as_inst() {
        func.set_type(alloca, Type::ptr(cx.layout.alloca_addr_space));
    }
    func.name_after(slot, value, ".reg2mem");
    (slot, align)
}
