//! Edits of terminators that keep the phis of their targets right.

use scrimp_ir::{ApInt, Block, Builder, Function, Inst, ModuleView, Op, TailKind, Use, Value};
use smallvec::SmallVec;

use super::dead;

/// Where a conditional branch or a switch goes when it tests `number`.
pub fn target_for(func: &Function, branch: Inst, number: &ApInt) -> Block {
    if func.op(branch) == Op::CondBr {
        return func.operand(branch, if number.is_one() { 1 } else { 2 }).block();
    }
    let wanted: Value = func.ctx.apint(number.clone()).into();
    func.cases(branch).find(|&(case, _)| case == wanted).map_or(func.operand(branch, 1).block(), |(_, target)| target)
}

/// Whether a block holds nothing but phis and `unreachable`.
pub fn is_dead_end(func: &Function, block: Block) -> bool {
    func.op(func.terminator(block)) == Op::Unreachable && func.first_non_phi(block) == func.terminator(block)
}

/// Gives a block's branch another operation and operands, and erases the condition if that is dead now.
/// Edges that go take their phi entries with them; the caller adds the entries for edges that come.
pub fn rewrite_branch(func: &mut Function, module: &ModuleView, block: Block, op: Op, operands: &[Value]) {
    let old = func.terminator(block);
    let mut kept: SmallVec<[Block; 4]> = operands.iter().filter_map(|operand| operand.as_block()).collect();
    for target in func.succs(block).collect::<SmallVec<[Block; 4]>>() {
        match kept.iter().position(|&other| other == target) {
            Some(position) => drop(kept.swap_remove(position)),
            None => func.remove_phi_entries(target, block),
        }
    }
    Builder::before(func, old).inst(op, scrimp_ir::Type::VOID, operands);
    dead::erase_with_operands(func, module, old);
}

/// Makes a block jump to `target` unconditionally.
pub fn jump_to(func: &mut Function, module: &ModuleView, block: Block, target: Block) {
    rewrite_branch(func, module, block, Op::Br, &[target.into()]);
}

/// Replaces `first` and the rest of its block with `unreachable`.
pub fn cut_off(func: &mut Function, first: Inst) {
    let block = func.block_of(first);
    for target in func.succs(block).collect::<SmallVec<[Block; 4]>>() {
        func.remove_phi_entries(target, block);
    }
    let end = Builder::before(func, first).unreachable();
    while let Some(last) = func.last_inst(block).filter(|&last| last != end) {
        func.erase(last);
    }
}

/// Turns an `invoke` that never unwinds into a call and a jump.
pub fn invoke_to_call(func: &mut Function, invoke: Inst) {
    let (Op::Invoke(sig), &[.., normal, unwind]) = (func.op(invoke), func.operands(invoke)) else { return };
    let block = func.block_of(invoke);
    func.remove_phi_entries(unwind.block(), block);
    func.truncate_operands(invoke, func.operands(invoke).len() - 2);
    func.set_op(invoke, Op::Call(sig, TailKind::None));
    drop_branch_weights(func, invoke);
    Builder::new(func, scrimp_ir::Position::After(invoke)).br(normal.block());
}

/// Drops the cases of a switch that `keep` refuses.
pub fn retain_cases(func: &mut Function, switch: Inst, mut keep: impl FnMut(&Function, Value, Block) -> bool) {
    let block = func.block_of(switch);
    let (kept, dropped): (Vec<_>, Vec<_>) = func.cases(switch).partition(|&(case, target)| keep(func, case, target));
    if dropped.is_empty() {
        return;
    }
    dropped.into_iter().for_each(|(_, target)| func.remove_phi_entries(target, block));
    func.truncate_operands(switch, 2);
    for (case, target) in kept {
        func.push_operand(switch, case);
        func.push_operand(switch, target);
    }
    drop_branch_weights(func, switch);
}

/// Records that a switch always takes one of its cases.
pub fn make_default_unreachable(func: &mut Function, switch: Inst) {
    let (block, default) = (func.block_of(switch), func.operand(switch, 1).block());
    if !is_dead_end(func, default) {
        let dead_end = func.add_block_after(block);
        Builder::at_end(func, dead_end).unreachable();
        func.remove_phi_entries(default, block);
        func.set_operand(switch, 1, dead_end);
    }
}

/// Forgets the profile of a terminator whose edges have changed.
pub fn drop_branch_weights(func: &mut Function, branch: Inst) {
    let kept = func.ctx.filter_attachments(func.attachments(branch), |kind, _| func.ctx.text(kind) != "prof");
    func.set_attachments(branch, kept);
}

/// What `value` is when `block` is entered from `pred`: a phi of the block gives its entry, all else itself.
pub fn translate(func: &Function, value: Value, block: Block, pred: Block) -> Value {
    let phi = value.as_inst().filter(|&inst| func.op(inst) == Op::Phi && func.block_of(inst) == block);
    phi.and_then(|phi| func.incoming_from(phi, pred)).unwrap_or(value)
}

/// The entry of a phi for one of its block's predecessors.
pub fn entry_from(func: &Function, phi: Inst, pred: Block) -> Value {
    func.incoming_from(phi, pred).expect("a phi has an entry for each predecessor")
}

/// Whether `pred` could get an edge to `target` that stands for its way through `via`. All edges between two
/// blocks must bring the phis the same values.
pub fn can_bypass(func: &Function, pred: Block, via: Block, target: Block) -> bool {
    func.phis(target).all(|phi| {
        let through = translate(func, entry_from(func, phi, via), via, pred);
        func.incoming_from(phi, pred).is_none_or(|direct| direct == through)
    })
}

/// Gives the phis of `target` an entry for a new edge from `pred` that stands for its way through `via`.
pub fn add_bypass_entries(func: &mut Function, pred: Block, via: Block, target: Block) {
    for phi in func.phis(target).collect::<SmallVec<[Inst; 8]>>() {
        let value = translate(func, entry_from(func, phi, via), via, pred);
        func.add_incoming(phi, value, pred);
    }
}

/// Leads an edge past the block that it enters, to one of that block's successors.
pub fn bypass(func: &mut Function, edge: Use, target: Block) {
    let (pred, via) = (func.block_of(edge.inst), func.operand(edge.inst, edge.index).block());
    add_bypass_entries(func, pred, via, target);
    func.remove_phi_entries(via, pred);
    func.set_operand(edge.inst, edge.index, target);
}

/// Whether the edge of a terminator can be led to any ordinary block.
pub fn is_redirectable(func: &Function, edge: Use) -> bool {
    matches!(func.op(edge.inst), Op::Br | Op::CondBr | Op::Switch)
}

/// Whether a result is read only within its block and by phis, on the edges out of it.
pub fn is_local(func: &Function, inst: Inst) -> bool {
    let block = func.block_of(inst);
    func.uses(inst).all(|found| func.use_block(found) == block)
}

/// The `ret` instructions of a function.
pub fn returns(func: &Function) -> impl Iterator<Item = Inst> {
    func.blocks().map(|block| func.terminator(block)).filter(|&last| func.op(last) == Op::Ret)
}
