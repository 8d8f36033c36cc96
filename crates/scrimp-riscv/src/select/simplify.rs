//! Folds constants, drops extensions that change nothing, fuses comparisons into branches and shares equal nodes.

use scrimp_ir::IntPred;
use scrimp_mc::{Isa, Opcode};

use super::rewriter::Rewriter;
use super::{KnownBits, Test, evaluate, holds, known, rules};
use crate::ssa::{Block, Effect, Function, Graph, Op, Val};

/// Branches on constants become jumps, so `graph` is renewed if there were any.
pub fn simplify(func: &mut Function, graph: &mut Graph, isa: Isa) -> KnownBits {
    let known = known::analyze(func, graph);
    let mut rewriter = Rewriter::new(func, graph, isa, known);
    let mut decided = Vec::new();
    for &block in graph.order() {
        rewriter.drop_needless_params(block);
        rewriter.rewrite_block(block, |this, node| {
            for index in 0..this.func.args(node).len() {
                this.func.nodes[node].args[index] = this.resolve(this.func.args(node)[index]);
            }
            let Op::Branch(pred) = this.func.op(node) else { return this.simplify_node(node) };
            decided.extend(this.simplify_condition(node, pred, Op::Branch).map(|taken| (block, taken)));
            None
        });
    }
    let known = rewriter.finish();
    for &(block, taken) in &decided {
        let branch = func.terminator(block);
        (func.nodes[branch].op, func.nodes[branch].args) = (Op::Jump, Default::default());
        func.blocks[block].edges.remove(taken.into());
    }
    if !decided.is_empty() {
        *graph = Graph::new(func);
    }
    known
}

impl Rewriter<'_> {
    /// A parameter that always gets the same value is that value.
    fn drop_needless_params(&mut self, block: Block) {
        for position in 0..self.func.blocks[block].params.len() {
            let param = self.func.blocks[block].params[position];
            let mut others = self
                .graph
                .incoming(self.func, block, position)
                .map(|arg| self.resolve(arg))
                .filter(|&arg| arg != param);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            drop(others);
            if let Some(only) = only.filter(|&only| self.func.nodes[only].class == self.func.nodes[param].class) {
                let defined = if self.func.op(only) == Op::Undef { self.func.constant(0) } else { only };
                self.replace(param, defined);
            }
        }
    }

    /// A value that can stand for a node which is not in the output yet. `None` means that the node is needed.
    pub fn simplify_node(&mut self, node: Val) -> Option<Val> {
        let simpler = match self.func.op(node) {
            Op::Alu(op) => self.simplify_alu(node, op),
            Op::Cmp(pred) => {
                match (self.simplify_condition(node, pred, Op::Cmp), self.func.op(node), self.func.args(node)) {
                    (Some(truth), ..) => Some(self.func.constant(truth.into())),
                    (None, Op::Cmp(pred), &[left, right]) => rules::constructor_simplify_cmp(self, &pred, left, right),
                    _ => None,
                }
            }
            Op::Select(pred) => {
                match (self.simplify_condition(node, pred, Op::Select), self.func.op(node), self.func.args(node)) {
                    (Some(truth), _, args) => Some(args[if truth { 2 } else { 3 }]),
                    (None, Op::Select(pred), &[left, right, if_true, if_false]) => {
                        rules::constructor_simplify_select(self, &pred, left, right, if_true, if_false)
                    }
                    _ => None,
                }
            }
            Op::Inst(_) | Op::FloatWord(_) | Op::DoubleOfWords if self.func.nodes[node].effect == Effect::Pure => None,
            _ => return None,
        };
        if simpler.is_some() {
            return simpler;
        }
        self.known[node] = known::transfer(self.func, &self.known, node);
        if self.known[node].zeros == u32::MAX {
            return Some(self.func.constant(0));
        }
        let (&[left, right] | &[left @ right]) = self.func.args(node) else { return None };
        let earlier = self.computed.entry((self.func.op(node), left, right)).or_insert((node, self.block));
        if !self.graph.dominators.dominates(earlier.1, self.block) {
            *earlier = (node, self.block);
        }
        Some(earlier.0).filter(|&earlier| earlier != node)
    }

    fn simplify_alu(&mut self, node: Val, op: Opcode) -> Option<Val> {
        let (mut left, mut right) = (self.func.args(node)[0], self.func.args(node)[1]);
        match (self.func.as_const(left), self.func.as_const(right)) {
            (Some(left), Some(right)) => return Some(self.func.constant(evaluate(op, left, right))),
            (Some(_), None) if matches!(op, Opcode::Add | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor) => {
                self.func.nodes[node].args.swap(0, 1);
                (left, right) = (right, left);
            }
            _ => {}
        }
        rules::constructor_simplify(self, &op, left, right)
    }

    /// Simplifies the comparison of a node's first two arguments in place, or gives its outcome.
    fn simplify_condition(&mut self, node: Val, mut pred: IntPred, op: fn(IntPred) -> Op) -> Option<bool> {
        let (mut left, mut right) = (self.func.args(node)[0], self.func.args(node)[1]);
        loop {
            match (self.func.as_const(left), self.func.as_const(right)) {
                (Some(left), Some(right)) => return Some(holds(pred, left, right)),
                (Some(_), None) => (pred, left, right) = (pred.swapped(), right, left),
                _ => {}
            }
            match rules::constructor_simplify_test(self, &pred, left, right) {
                Some(Test::Always { holds }) => return Some(holds),
                Some(Test::Compare { pred: new, left: first, right: second }) => {
                    (pred, left, right) = (new, first, second)
                }
                None => break,
            }
        }
        let data = &mut self.func.nodes[node];
        (data.op, data.args[0], data.args[1]) = (op(pred), left, right);
        None
    }
}
