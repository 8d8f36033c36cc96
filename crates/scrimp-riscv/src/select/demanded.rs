//! Finds which bits of each word are read, and drops the masks and extensions that only set the others.

use cranelift_entity::SecondaryMap;
use scrimp_mc::{Isa, Opcode};

use super::known::KnownBits;
use super::rewriter::Rewriter;
use super::rules::{self, Context};
use crate::ssa::{Function, Graph, Op, Val};

/// Rounds after which the parameters of loops that have not settled count as wholly read.
const MAX_ROUNDS: usize = 8;

/// Tells whether any operation has changed.
pub fn drop_unread_bits(func: &mut Function, graph: &Graph, isa: Isa) -> bool {
    let mut rewriter = Rewriter::new(func, graph, isa, KnownBits::new());
    let wanted = analyze(rewriter.func, graph);
    let mut changed = false;
    for &block in graph.order() {
        for edge in 0..rewriter.func.blocks[block].edges.len() {
            let target = rewriter.func.blocks[block].edges[edge].target;
            for index in 0..rewriter.func.blocks[target].params.len() {
                let (arg, param) =
                    (rewriter.func.blocks[block].edges[edge].args[index], rewriter.func.blocks[target].params[index]);
                rewriter.func.blocks[block].edges[edge].args[index] =
                    cheapen(&mut rewriter, arg, wanted[param], &mut changed);
            }
        }
        rewriter.rewrite_block(block, |this, node| match (this.func.op(node), this.func.args(node)) {
            (Op::Alu(op), &[left, right]) => rules::constructor_reduce(this, &op, left, right, wanted[node] as i32),
            (Op::Inst(inst), &[_, stored]) if matches!(inst.op, Opcode::Sb | Opcode::Sh) => {
                this.func.nodes[node].args[1] = cheapen(this, stored, operand_bits(this.func, node, 1, 0), &mut false);
                None
            }
            (Op::Select(_), &[_, _, if_true, if_false]) => {
                let arms = [if_true, if_false].map(|arm| cheapen(this, arm, wanted[node], &mut changed));
                this.func.nodes[node].args[2..].copy_from_slice(&arms);
                None
            }
            _ => None,
        });
    }
    changed |= rewriter.has_replaced();
    rewriter.finish();
    changed
}

/// A value that agrees with `val` on the bits in `wanted`, and is cheaper if it is a constant.
fn cheapen(rewriter: &mut Rewriter, val: Val, wanted: u32, changed: &mut bool) -> Val {
    let Some(number) = rewriter.func.as_const(val) else { return val };
    let cheaper = rewriter.cheapest(number, wanted as i32);
    *changed |= cheaper != number;
    rewriter.func.constant(cheaper)
}

fn analyze(func: &Function, graph: &Graph) -> SecondaryMap<Val, u32> {
    let mut wanted = SecondaryMap::<Val, u32>::with_capacity(func.nodes.len());
    for round in 0.. {
        if round == MAX_ROUNDS {
            graph
                .order()
                .iter()
                .flat_map(|&block| &func.blocks[block].params)
                .for_each(|&param| wanted[param] = u32::MAX);
        }
        let edges = |block| {
            func.blocks[block].edges.iter().flat_map(|edge| func.blocks[edge.target].params.iter().zip(&edge.args))
        };
        for &block in graph.order().iter().rev() {
            edges(block).for_each(|(&param, &arg)| wanted[arg] |= wanted[param]);
            for &node in func.blocks[block].nodes.iter().rev() {
                for (index, &arg) in func.args(node).iter().enumerate() {
                    wanted[arg] |= operand_bits(func, node, index, wanted[node]);
                }
            }
        }
        if graph.order().iter().flat_map(|&block| edges(block)).all(|(&param, &arg)| wanted[param] & !wanted[arg] == 0)
        {
            break;
        }
    }
    wanted
}

/// The bits of an operand that matter when `wanted` are read of the result.
#[inline]
fn operand_bits(func: &Function, node: Val, index: usize, wanted: u32) -> u32 {
    // Carries only travel upwards.
    let up_to_highest = u32::MAX.unbounded_shr(wanted.leading_zeros());
    match (func.op(node), index) {
        (Op::Select(_), 2 | 3) => wanted,
        (Op::Inst(inst), 1) if inst.op == Opcode::Sb => 0xff,
        (Op::Inst(inst), 1) if inst.op == Opcode::Sh => 0xffff,
        (Op::Alu(Opcode::Sll | Opcode::Srl | Opcode::Sra | Opcode::Rol | Opcode::Ror), 1) => 31,
        (Op::Alu(op), _) => match (op, func.as_const(func.args(node)[1]).map(|constant| constant as u32)) {
            (Opcode::And, Some(mask)) => wanted & mask,
            (Opcode::And | Opcode::Or | Opcode::Xor, _) => wanted,
            (Opcode::Sll, Some(amount)) => wanted.wrapping_shr(amount),
            (Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Sll, _) => up_to_highest,
            (Opcode::Srl, Some(amount)) => wanted.wrapping_shl(amount),
            (Opcode::Sra, Some(amount)) => {
                wanted.wrapping_shl(amount) | u32::from(wanted.leading_zeros() < amount % 32) << 31
            }
            _ => u32::MAX,
        },
        _ => u32::MAX,
    }
}
