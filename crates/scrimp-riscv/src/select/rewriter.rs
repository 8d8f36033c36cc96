//! The state of one round of rewriting, and the terms that the rules declare as external.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use scrimp_ir::{IntPred, Md};
use scrimp_mc::{Inst, Isa, Opcode, Reg, load_constant};

use super::Test;
use super::known::{self, KnownBits};
use super::rules::{self, View};
use crate::ssa::{Block, Function, Graph, Known, Op, Val, fits_immediate};

pub struct Rewriter<'a> {
    pub func: &'a mut Function,
    pub graph: &'a Graph,
    pub isa: Isa,
    pub known: KnownBits,
    pub uses: SecondaryMap<Val, u32>,
    /// What stands for each value that has been rewritten.
    replacements: SecondaryMap<Val, PackedOption<Val>>,
    /// The latest node for each generic operation, and its block.
    pub computed: FxHashMap<(Op, Val, Val), (Val, Block)>,
    pub block: Block,
    /// The new contents of `block`.
    pub output: Vec<Val>,
    location: Option<Md>,
}

impl<'a> Rewriter<'a> {
    pub fn new(func: &'a mut Function, graph: &'a Graph, isa: Isa, known: KnownBits) -> Self {
        let uses = func.remove_dead(graph);
        let (replacements, computed) = Default::default();
        Self {
            func,
            graph,
            isa,
            known,
            uses,
            replacements,
            computed,
            block: Function::ENTRY,
            output: Vec::new(),
            location: None,
        }
    }

    /// Offers each node of a block to `rewrite`, which either returns a replacement or leaves it to be kept.
    pub fn rewrite_block(&mut self, block: Block, mut rewrite: impl FnMut(&mut Self, Val) -> Option<Val>) {
        self.block = block;
        let mut nodes = std::mem::take(&mut self.func.blocks[block].nodes);
        for node in nodes.drain(..) {
            self.location = self.func.nodes[node].location;
            match rewrite(self, node) {
                Some(replacement) => self.replace(node, replacement),
                None => self.output.push(node),
            }
        }
        self.func.blocks[block].nodes = std::mem::replace(&mut self.output, nodes);
    }

    pub fn replace(&mut self, old: Val, new: Val) {
        self.replacements[old] = new.into();
        self.uses[new] += self.uses[old];
    }

    pub fn has_replaced(&self) -> bool {
        !self.replacements.is_empty()
    }

    pub fn resolve(&self, mut val: Val) -> Val {
        while let Some(next) = self.replacements[val].expand() {
            val = next;
        }
        val
    }

    /// Points every operand at its replacement, and hands on what is known.
    pub fn finish(self) -> KnownBits {
        let resolve =
            |val| std::iter::successors(Some(val), |&val| self.replacements[val].expand()).last().unwrap_or(val);
        self.graph.order().iter().for_each(|&block| self.func.map_operands(block, resolve));
        self.known
    }

    pub fn known(&self, val: Val) -> Known {
        known::lookup(self.func, &self.known, val)
    }

    /// A node that is in no block yet.
    pub fn create(&mut self, op: Op, args: &[Val]) -> Val {
        self.func.create(op, args, self.location)
    }

    pub fn append(&mut self, op: Op, args: &[Val]) -> Val {
        let val = self.create(op, args);
        self.output.push(val);
        val
    }

    fn append_simplified(&mut self, op: Op, args: &[Val]) -> Val {
        let val = self.create(op, args);
        self.simplify_node(val).unwrap_or_else(|| {
            self.output.push(val);
            val
        })
    }
}

impl rules::Context for Rewriter<'_> {
    #[inline]
    fn view(&mut self, val: Val) -> View {
        let node = &self.func.nodes[val];
        match node.op {
            Op::Const(value) => View::Const { value },
            Op::Alu(op) => View::Alu { op, left: node.args[0], right: node.args[1] },
            Op::Cmp(pred) => View::Cmp { pred, left: node.args[0], right: node.args[1] },
            Op::Select(pred) => {
                let [left, right, if_true, if_false] = [0, 1, 2, 3].map(|index| node.args[index]);
                View::Select { pred, left, right, if_true, if_false }
            }
            _ => View::Other,
        }
    }

    fn constant(&mut self, value: i32) -> Val {
        self.func.constant(value)
    }

    fn alu(&mut self, op: &Opcode, left: Val, right: Val) -> Val {
        self.append_simplified(Op::Alu(*op), &[left, right])
    }

    fn plain_alu(&mut self, op: &Opcode, left: Val, right: Val) -> Val {
        self.append(Op::Alu(*op), &[left, right])
    }

    fn cmp(&mut self, pred: &IntPred, left: Val, right: Val) -> Val {
        self.append_simplified(Op::Cmp(*pred), &[left, right])
    }

    fn choice(&mut self, pred: &IntPred, left: Val, right: Val, if_true: Val, if_false: Val) -> Val {
        self.append_simplified(Op::Select(*pred), &[left, right, if_true, if_false])
    }

    fn compare(&mut self, pred: &IntPred, left: Val, right: Val) -> Test {
        Test::Compare { pred: *pred, left, right }
    }

    fn always(&mut self, holds: bool) -> Test {
        Test::Always { holds }
    }

    fn rr(&mut self, op: &Opcode, left: Val, right: Val) -> Val {
        self.append(Op::Inst(Inst::new(*op)), &[left, right])
    }

    fn ri(&mut self, op: &Opcode, left: Val, imm: i32) -> Val {
        self.append(Op::Inst(Inst { imm, ..Inst::new(*op) }), &[left])
    }

    fn offset_floating(&mut self, base: Val, offset: i32) -> Option<Val> {
        self.func.offset_floating(base, offset)
    }

    fn only_here(&mut self, val: Val) -> Option<Val> {
        (self.uses[val] <= 1).then_some(val)
    }

    fn boolean(&mut self, val: Val) -> Option<Val> {
        known::is_boolean(self.func, &self.known, val).then_some(val)
    }

    fn immediate(&mut self, val: Val) -> Option<i32> {
        self.func.as_const(val).filter(|&value| fits_immediate(value))
    }

    fn single_bit(&mut self, value: i32) -> Option<i32> {
        (value.count_ones() == 1).then(|| value.trailing_zeros() as i32)
    }

    fn low_mask(&mut self, value: i32) -> Option<i32> {
        (value > 0 && value & value.wrapping_add(1) == 0).then(|| value.count_ones() as i32)
    }

    fn high_mask(&mut self, value: i32) -> Option<i32> {
        self.low_mask(!value).map(|cleared| 32 - cleared)
    }

    fn equality(&mut self, pred: &IntPred) -> Option<IntPred> {
        pred.is_equality().then_some(*pred)
    }

    fn has(&mut self, extension: Isa) -> bool {
        self.isa.intersects(extension)
    }

    fn maybe_set(&mut self, val: Val) -> i32 {
        !self.known(val).zeros as i32
    }

    fn sign_copies(&mut self, val: Val) -> i32 {
        self.known(val).sign_copies.into()
    }

    fn use_count(&mut self, val: Val) -> i32 {
        self.uses[val] as i32
    }

    fn load_size(&mut self, value: i32) -> i32 {
        load_constant(Reg::A0, value, self.isa).size() as i32
    }

    fn cheapest(&mut self, value: i32, wanted: i32) -> i32 {
        let spare = wanted.leading_zeros().min(31);
        let candidates = [value, value << spare >> spare, value & wanted, value | !wanted];
        let cost = |&candidate: &i32| (!fits_immediate(candidate), load_constant(Reg::A0, candidate, self.isa).size());
        if wanted == -1 { value } else { candidates.into_iter().min_by_key(cost).unwrap_or(value) }
    }

    fn eval(&mut self, op: &Opcode, left: i32, right: i32) -> i32 {
        super::evaluate(*op, left, right)
    }

    fn holds(&mut self, pred: &IntPred, left: i32, right: i32) -> bool {
        super::holds(*pred, left, right)
    }

    fn inverse(&mut self, pred: &IntPred) -> IntPred {
        pred.inverse()
    }
}
