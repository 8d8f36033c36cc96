//! Turns selects, and branches on `and` or `or` of truth values, into plain branches.
//!
//! RV32 has no conditional move, and making a comparison a value takes 4 to 8 bytes where a branch takes 2 to 4.

use cranelift_entity::SecondaryMap;
use scrimp_ir::IntPred;
use scrimp_mc::Opcode;

use crate::select::{KnownBits, is_boolean};
use crate::ssa::{Block, Edge, Effect, Function, Graph, Op, Val, Vals};

/// How far ahead other selects on the same condition are sought.
const GROUP_WINDOW: usize = 24;
/// How deeply a condition is taken apart.
const MAX_DEPTH: u32 = 12;

pub fn expand_to_branches(func: &mut Function, graph: &mut Graph, known: &KnownBits) {
    let uses = func.remove_dead(graph);
    let blocks_before = func.blocks.len();
    let mut expander = Expander { func, uses, known };
    for &block in graph.order() {
        let last = expander.expand_selects(block);
        expander.split_condition(last, MAX_DEPTH);
    }
    if func.blocks.len() > blocks_before {
        *graph = Graph::new(func);
    }
}

struct Expander<'a> {
    func: &'a mut Function,
    uses: SecondaryMap<Val, u32>,
    known: &'a KnownBits,
}

impl Expander<'_> {
    /// Returns the block that now ends as `block` did.
    fn expand_selects(&mut self, mut block: Block) -> Block {
        if !self.func.blocks[block].nodes.iter().any(|&node| matches!(self.func.op(node), Op::Select(_))) {
            return block;
        }
        let data = &mut self.func.blocks[block];
        let (nodes, edges, table) =
            (std::mem::take(&mut data.nodes), std::mem::take(&mut data.edges), std::mem::take(&mut data.table));
        for (position, &node) in nodes.iter().enumerate() {
            match self.func.op(node) {
                Op::Param => {}
                Op::Select(pred) => block = self.expand_group(block, pred, &nodes[position..]),
                _ => self.func.blocks[block].nodes.push(node),
            }
        }
        (self.func.blocks[block].edges, self.func.blocks[block].table) = (edges, table);
        block
    }

    /// One branch serves the select that starts `rest` and the later ones on its condition whose operands are ready.
    fn expand_group(&mut self, block: Block, pred: IntPred, rest: &[Val]) -> Block {
        let (first, window) = (self.func.nodes[rest[0]].clone(), &rest[..rest.len().min(GROUP_WINDOW)]);
        let join = self.func.add_block(block);
        let mut edges = [Edge::from(join), Edge::from(join)];
        let mut pending: Vals = Vals::new();
        for &node in window {
            let args = self.func.args(node);
            if self.func.op(node) == Op::Select(pred)
                && args[..2] == first.args[..2]
                && !args.iter().any(|arg| pending.contains(arg))
            {
                edges[0].args.push(args[2]);
                edges[1].args.push(args[3]);
                (self.func.nodes[node].op, self.func.nodes[node].args) = (Op::Param, Vals::new());
                self.func.blocks[join].params.push(node);
            } else if self.func.is_call(node) {
                break;
            }
            pending.extend(self.func.defs(node));
        }
        self.move_into_arm(block, &mut edges);
        self.func.finish(block, Op::Branch(pred), &first.args[..2], edges, first.location);
        self.split_condition(block, MAX_DEPTH);
        join
    }

    /// Computes one arm's values after the branch, where they can overwrite the other's: `if c { x += 1 }`.
    fn move_into_arm(&mut self, block: Block, edges: &mut [Edge; 2]) {
        let nodes = &self.func.blocks[block].nodes;
        let recent = &nodes[nodes.len().saturating_sub(GROUP_WINDOW)..];
        let own = |edge: &Edge| -> Vals {
            let mut needed = edge.args.clone();
            let is_own = |&node: &Val| {
                let found =
                    self.uses[node] == 1 && self.func.nodes[node].effect == Effect::Pure && needed.contains(&node);
                needed.extend(self.func.args(node).iter().copied().filter(|_| found));
                found
            };
            recent.iter().rev().copied().filter(is_own).collect()
        };
        let owned = [own(&edges[0]), own(&edges[1])];
        let reads_other = |side: usize| {
            owned[side].iter().flat_map(|&node| self.func.args(node)).any(|arg| edges[1 - side].args.contains(arg))
        };
        let side = usize::from((reads_other(1), owned[1].len()) > (reads_other(0), owned[0].len()));
        if !owned[side].is_empty() {
            let start = nodes.len() - recent.len();
            let tail = self.func.blocks[block].nodes.split_off(start);
            self.func.blocks[block].nodes.extend(tail.into_iter().filter(|node| !owned[side].contains(node)));
            let arm = self.func.forwarder(block, edges[side].clone());
            self.func.blocks[arm].nodes.splice(0..0, owned[side].iter().rev().copied());
            edges[side] = arm.into();
        }
    }

    /// Whether a value combines truth values, some of them comparisons. Other masks may be meant to be free of branches.
    fn is_condition(&self, val: Val, depth: u32) -> bool {
        match self.func.op(val) {
            Op::Cmp(_) => true,
            Op::Alu(Opcode::And | Opcode::Or) if depth > 0 && self.uses[val] == 1 => {
                let args = self.func.args(val);
                args.iter().all(|&arg| is_boolean(self.func, self.known, arg))
                    && args.iter().any(|&arg| self.is_condition(arg, depth - 1))
            }
            _ => false,
        }
    }

    fn split_condition(&mut self, block: Block, depth: u32) {
        let branch = self.func.terminator(block);
        let (Op::Branch(pred), &[tested, zero]) = (self.func.op(branch), self.func.args(branch)) else { return };
        if !pred.is_equality() || self.func.as_const(zero) != Some(0) || depth == 0 {
            return;
        }
        let (op, operands) = (self.func.op(tested), Vals::from_slice(self.func.args(tested)));
        let is_logic = matches!(op, Op::Alu(_)) && self.is_condition(tested, depth.min(6));
        if pred == IntPred::Eq && (is_logic || matches!(op, Op::Cmp(_))) {
            self.func.blocks[block].edges.swap(0, 1);
            self.func.nodes[branch].op = Op::Branch(IntPred::Ne);
        }
        if let Op::Cmp(inner) = op {
            (self.func.nodes[branch].op, self.func.nodes[branch].args) = (Op::Branch(inner), operands);
            return self.split_condition(block, depth - 1);
        } else if !is_logic {
            return;
        }
        // The edge that either half can decide on is taken from both, so its moves get a block to share.
        let (decided, mut edges) = (usize::from(op == Op::Alu(Opcode::And)), self.func.blocks[block].edges.clone());
        if !edges[decided].args.is_empty() {
            edges[decided] = self.func.forwarder(block, edges[decided].clone()).into();
        }
        let second = self.func.add_block(block);
        self.func.finish(
            second,
            Op::Branch(IntPred::Ne),
            &[operands[1], zero],
            edges.clone(),
            self.func.nodes[branch].location,
        );
        edges[1 - decided] = second.into();
        (self.func.blocks[block].edges, self.func.nodes[branch].args[0]) = (edges, operands[0]);
        self.split_condition(block, depth - 1);
        self.split_condition(second, depth - 1);
    }
}
