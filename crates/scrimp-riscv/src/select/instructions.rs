//! Turns generic operations into instructions, and folds offsets into loads and stores.

use cranelift_entity::EntitySet;
use scrimp_mc::{Inst, Isa, Opcode};

use super::rewriter::Rewriter;
use super::{KnownBits, Test, rules};
use crate::ssa::{Function, Graph, Op, Val, fits_immediate, is_access};

/// No select may be left. Operands keep naming the generic nodes until the end, so that patterns can look into them.
pub fn select_instructions(func: &mut Function, graph: &Graph, isa: Isa, known: KnownBits) {
    let mut rewriter = Rewriter::new(func, graph, isa, known);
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
                (Op::Inst(inst), _) if is_access(inst.op) => fold_offset(this.func, node, inst, &passed_on),
                _ => {}
            }
            None
        });
    }
    rewriter.finish();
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
