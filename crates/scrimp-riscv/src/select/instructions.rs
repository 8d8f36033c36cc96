//! Turns generic operations into instructions, and folds offsets into loads and stores.

use cranelift_entity::EntitySet;
use scrimp_mc::{Inst, Isa, Opcode};

use super::rewriter::Rewriter;
use super::rules::Context;
use super::{KnownBits, Test, rules};
use crate::ssa::{Class, Effect, Function, Graph, Op, SlotData, Val, Vals, fits_immediate, is_access};
use scrimp_ir::Align;

/// No select may be left. Operands keep naming the generic nodes until the end, so that patterns can look into them.
pub fn select_instructions(func: &mut Function, graph: &Graph, isa: Isa, known: KnownBits) {
    let mut rewriter = Rewriter::new(func, graph, isa, known);
    let mut slot = None;
    let mut passed_on = EntitySet::new();
    for edge in graph.order().iter().flat_map(|&block| &rewriter.func.blocks[block].edges) {
        passed_on.extend(edge.args.iter().copied());
    }
    for &block in graph.order() {
        rewriter.rewrite_block(block, |this, node| {
            match (this.func.op(node), this.func.args(node)) {
                (Op::Alu(op), &[left, right]) => return Some(rules::constructor_select_alu(this, &op, left, right)),
                (Op::Cmp(pred), &[left, right]) => {
                    return Some(rules::constructor_select_cmp(this, &pred, left, right));
                }
                (Op::Branch(pred), &[left, right]) => {
                    if let Some(Test::Compare { pred, left, right }) =
                        rules::constructor_select_branch(this, &pred, left, right)
                    {
                        let data = &mut this.func.nodes[node];
                        (data.op, data.args[0], data.args[1]) = (Op::Branch(pred), left, right);
                    }
                }
                (Op::FloatWord(_), &[float]) if this.func.nodes[float].class == Class::Single => {
                    return Some(this.ri(&Opcode::FmvXW, float, 0));
                }
                (Op::FloatWord(index), &[float]) => {
                    // The other word may just have been taken.
                    let stored = this.output.iter().rev().nth(1).map(|&store| this.func.args(store));
                    if slot.is_none_or(|slot| stored != Some(&[slot, float])) {
                        through_memory(this, &mut slot, Opcode::Fsd, 0, Some(float));
                    }
                    return Some(through_memory(this, &mut slot, Opcode::Lw, 4 * i32::from(index), None));
                }
                (Op::DoubleOfWords, &[low, high]) => {
                    through_memory(this, &mut slot, Opcode::Sw, 0, Some(low));
                    through_memory(this, &mut slot, Opcode::Sw, 4, Some(high));
                    return Some(through_memory(this, &mut slot, Opcode::Fld, 0, None));
                }
                (Op::Inst(inst), _) if is_access(inst.op) => fold_offset(this.func, node, inst, &passed_on),
                _ => {}
            }
            None
        });
    }
    rewriter.finish();
}

/// A store to, or a load from, the slot through which a `double` and its words meet. RV32 has no move for that.
fn through_memory(rewriter: &mut Rewriter, slot: &mut Option<Val>, op: Opcode, imm: i32, stored: Option<Val>) -> Val {
    let func = &mut *rewriter.func;
    let address = *slot.get_or_insert_with(|| {
        let slot = func.slots.push(SlotData { size: 8, align: Align::from_log2(3) });
        func.floating(Op::Frame(slot, 0))
    });
    let access = rewriter
        .append(Op::Inst(Inst { imm, ..Inst::new(op) }), &[address].into_iter().chain(stored).collect::<Vals>());
    let class = if stored.is_some() {
        Class::None
    } else if op == Opcode::Fld {
        Class::Double
    } else {
        Class::Int
    };
    (rewriter.func.nodes[access].class, rewriter.func.nodes[access].effect) = (class, Effect::Pinned);
    access
}

/// A sum that is passed to another block stays the base, or the old and the new pointer of a loop would both be live.
fn fold_offset(func: &mut Function, access: Val, mut inst: Inst, passed_on: &EntitySet<Val>) {
    let mut base = func.args(access)[0];
    while let (Op::Alu(Opcode::Add), &[inner, addend]) = (func.op(base), func.args(base))
        && let Some(offset) = func.as_const(addend).map(|addend| addend.wrapping_add(inst.imm))
        && fits_immediate(offset)
        && !passed_on.contains(base)
    {
        (base, inst.imm) = (inner, offset);
    }
    let data = &mut func.nodes[access];
    (data.op, data.args[0]) = (Op::Inst(inst), base);
}
