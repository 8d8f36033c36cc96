//! Uses what dominating branches, `assume`s and the ranges of operands say about values.
//!
//! ```text
//!       %small = icmp ult i32 %x, 10
//!       br i1 %small, label %then, label %else
//! then: %fits = icmp slt i32 %x, 100         =>   true
//!       %low = and i32 %x, 255               =>   %x
//! ```
//!
//! One walk of the dominator tree keeps what is known in tables, and takes it back on leaving a subtree. A branch on
//! `undef` or poison is undefined, so below a branch its condition really had that value. A variable that is known
//! to equal a constant is not replaced by it, since a register is shorter than an immediate.

use rustc_hash::FxHashMap;
use scrimp_ir::{
    BinOp, Block, DomTree, EntityRef, Flags, Function, Inst, IntPred, Intrinsic, Op, SecondaryMap, Type, Value,
    ValueKind,
};
use smallvec::SmallVec;

use crate::PassContext;
use crate::analysis::facts::{Fact, Facts, Orders};
use crate::analysis::range::{self, Range};
use crate::utils::{dead, edges, range_rewrites};

/// The pass `correlated-propagation`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let tree = func.dominators();
    let mut known = Knowledge::new(func, cx);
    // For each open block of the tree, how long the undo log was before it.
    let mut scopes: Vec<usize> = Vec::new();
    let (mut switches, mut body) = (Vec::new(), Vec::new());
    for &block in tree.preorder() {
        if let Some(mark) = scopes.drain(tree.depth(block) as usize..).next() {
            known.undo_to(mark);
        }
        scopes.push(known.log.len());
        known.visit_phis(func, &tree, block);
        if let Some(pred) = only_way_in(func, &tree, block) {
            known.learn_edge(func, pred, block);
        }
        let end = func.terminator(block);
        body.extend(func.insts(block).filter(|&inst| func.op(inst) != Op::Phi && inst != end));
        for inst in body.drain(..) {
            // A phi that dies can take later instructions with it.
            if func.has_inst(inst) {
                known.visit(func, inst);
            }
        }
        match func.op(end) {
            Op::CondBr | Op::Ret => known.replace_known_truths(func, end),
            Op::Switch => switches.extend(known.range(func, func.operand(end, 0)).map(|tested| (end, tested))),
            _ => {}
        }
        known.visit_outgoing_entries(func, block);
    }
    // Edges change only now, so that the tree stayed true.
    for (switch, tested) in switches {
        match tested.single() {
            Some(number) => edges::jump_to(func, cx, func.block_of(switch), edges::target_for(func, switch, &number)),
            None => range_rewrites::prune_switch(func, switch, tested),
        }
    }
    for &block in tree.preorder() {
        let branch = func.terminator(block);
        if func.op(branch) == Op::CondBr
            && let Some(truth) = func.ctx.as_int(func.operand(branch, 0))
        {
            edges::jump_to(func, cx, block, edges::target_for(func, branch, truth));
        }
    }
}

/// The predecessor that every path into a block comes from, apart from those that have been there before.
fn only_way_in(func: &Function, tree: &DomTree, block: Block) -> Option<Block> {
    tree.idom(block).filter(|&parent| func.preds(block).all(|pred| pred == parent || tree.dominates(block, pred)))
}

enum Undo {
    Range(usize, Option<Range>),
    Orders((Value, Value), Orders),
}

/// What holds at the current point of the walk.
struct Knowledge<'a> {
    cx: &'a PassContext<'a>,
    /// Parameters first, then instructions.
    ranges: Vec<Option<Range>>,
    orders: FxHashMap<(Value, Value), Orders>,
    log: Vec<Undo>,
    /// For each phi, the range of the entries seen so far and how many they are.
    entries: SecondaryMap<Inst, (Option<Range>, usize)>,
}

impl<'a> Knowledge<'a> {
    fn new(func: &Function, cx: &'a PassContext<'a>) -> Self {
        let mut ranges: Vec<_> = func.args().map(|arg| range::declared(func, cx, arg)).collect();
        ranges.resize(ranges.len() + func.inst_capacity(), None);
        Self { cx, ranges, orders: FxHashMap::default(), log: Vec::new(), entries: SecondaryMap::new() }
    }

    fn slot(&self, func: &Function, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Arg(index) => Some(index),
            ValueKind::Inst(inst) => Some(func.args().len() + inst.index()).filter(|&slot| slot < self.ranges.len()),
            _ => None,
        }
    }

    fn range(&self, func: &Function, value: Value) -> Option<Range> {
        self.slot(func, value).and_then(|slot| self.ranges[slot]).or_else(|| range::declared(func, self.cx, value))
    }

    fn define(&mut self, func: &Function, inst: Inst, range: Option<Range>) {
        if let Some(slot) = self.slot(func, inst.into()) {
            self.ranges[slot] = range;
        }
    }

    fn undo_to(&mut self, mark: usize) {
        for undo in self.log.drain(mark..).rev() {
            match undo {
                Undo::Range(slot, range) => self.ranges[slot] = range,
                Undo::Orders(pair, Orders::ANY) => drop(self.orders.remove(&pair)),
                Undo::Orders(pair, orders) => drop(self.orders.insert(pair, orders)),
            }
        }
    }

    fn learn_edge(&mut self, func: &Function, from: Block, to: Block) {
        let mut facts = Facts::default();
        facts.add_edge(func, from, to);
        self.learn(func, &facts);
    }

    fn learn(&mut self, func: &Function, facts: &Facts) {
        for &fact in &facts.0 {
            match fact {
                Fact::Within(value, range) => {
                    self.narrow(func, value, Some(range));
                    // A range cannot have a hole in its middle, but the order of a pair can tell of one.
                    if let Some(excluded) = range.inverse().and_then(Range::single).filter(|_| range.bits() > 1) {
                        self.order(value, IntPred::Ne, func.ctx.apint(excluded).into());
                    }
                }
                Fact::Holds(pred, left, right) => {
                    for (left, pred, right) in [(left, pred, right), (right, pred.swapped(), left)] {
                        self.order(left, pred, right);
                        self.narrow(func, left, self.range(func, right).and_then(|bound| bound.allowed_by(pred)));
                    }
                }
            }
        }
    }

    fn narrow(&mut self, func: &Function, value: Value, allowed: Option<Range>) {
        if let Some(slot) = self.slot(func, value)
            && let Some(narrower) =
                self.range(func, value).zip(allowed).and_then(|(old, allowed)| old.intersect(allowed))
        {
            self.log.push(Undo::Range(slot, self.ranges[slot].replace(narrower)));
        }
    }

    fn order(&mut self, left: Value, pred: IntPred, right: Value) {
        let orders = self.orders.entry((left, right)).or_insert(Orders::ANY);
        self.log.push(Undo::Orders((left, right), *orders));
        *orders = orders.given(pred);
    }

    fn evaluate(&self, func: &Function, inst: Inst) -> Option<Range> {
        if let (Op::ICmp(pred), &[left, right]) = (func.op(inst), func.operands(inst))
            && let Some(truth) = self.orders.get(&(left, right)).and_then(|orders| orders.decide(pred))
        {
            return Some(Range::new(1, truth.into(), truth.into()));
        }
        range::evaluate(func, self.cx, inst, |operand| self.range(func, operand))
    }

    fn visit(&mut self, func: &mut Function, inst: Inst) {
        if self.cx.called_intrinsic(func, inst) == Some(Intrinsic::Assume) {
            let mut facts = Facts::default();
            facts.add_condition(func, func.operand(inst, 1), true);
            return self.learn(func, &facts);
        }
        let range = self.evaluate(func, inst);
        self.define(func, inst, range);
        match range.and_then(Range::single) {
            Some(number) if !self.cx.has_side_effects(func, inst) => {
                dead::replace_and_erase(func, self.cx, inst, func.ctx.apint(number));
                self.cx.count("results known", 1);
            }
            _ => {
                self.replace_known_truths(func, inst);
                range_rewrites::apply(func, self.cx, inst, &|func, value| self.range(func, value));
            }
        }
    }

    fn replace_known_truths(&self, func: &mut Function, inst: Inst) {
        for index in 0..func.operands(inst).len() {
            let operand = func.operand(inst, index);
            if let Some(truth) = self.known_truth(func, operand) {
                func.set_operand(inst, index, truth);
            }
        }
    }

    fn known_truth(&self, func: &Function, value: Value) -> Option<Value> {
        let range = (!value.is_const() && func.ty(value) == Type::I1).then(|| self.range(func, value))??;
        Some(func.ctx.apint(range.single()?).into())
    }

    /// Adds to the phis of the successors what their entries from `block` can be.
    fn visit_outgoing_entries(&mut self, func: &mut Function, block: Block) {
        let mut mentions: SmallVec<[_; 8]> =
            func.phi_entries_from(block).map(|found| (func.block_of(found.inst), found)).collect();
        mentions.sort_by_key(|&(target, _)| target);
        for same_target in mentions.chunk_by(|one, another| one.0 == another.0) {
            let mark = self.log.len();
            self.learn_edge(func, block, same_target[0].0);
            for &(_, entry) in same_target {
                let mut value = func.operand(entry.inst, entry.index - 1);
                if let Some((Op::Select, &[condition, if_true, if_false])) = func.def(value)
                    && let Some(truth) = self.known_truth(func, condition)
                {
                    value = if func.ctx.is_zero(truth) { if_false } else { if_true };
                }
                value = self.known_truth(func, value).unwrap_or(value);
                func.set_operand(entry.inst, entry.index - 1, value);
                let (range, (so_far, count)) = (self.range(func, value), self.entries[entry.inst]);
                self.entries[entry.inst] =
                    (range.map(|range| so_far.map_or(range, |other| other.union(range))), count + 1);
            }
            self.undo_to(mark);
        }
    }

    fn visit_phis(&mut self, func: &mut Function, tree: &DomTree, block: Block) {
        for phi in func.phis(block).collect::<SmallVec<[Inst; 8]>>() {
            let (seen, count) = self.entries[phi];
            let range = if count == func.incoming(phi).len() { seen } else { self.loop_range(func, tree, phi, seen) };
            self.define(func, phi, range);
            let constant = range.and_then(Range::single).map(|number| func.ctx.apint(number).into());
            if let Some(value) = constant.or_else(|| common_value(func, self.cx, tree, phi)) {
                func.replace_inst(phi, value);
                self.cx.count("phis removed", 1);
            }
        }
    }

    /// The range of a phi whose entries from back edges are yet to come; `seen` covers the others.
    fn loop_range(&self, func: &Function, tree: &DomTree, phi: Inst, seen: Option<Range>) -> Option<Range> {
        let (header, seen) = (func.block_of(phi), seen?);
        let full = Range::full(seen.bits());
        let (mut range, mut rises_unsigned, mut rises_signed, mut falls_signed) = (seen, true, true, true);
        for (value, pred) in func.incoming(phi).filter(|&(_, pred)| tree.is_reachable(pred)) {
            if !tree.dominates(header, pred) {
                // In a cycle with several entries, not even a forward edge need have been seen.
                if tree.rpo_number(pred) >= tree.rpo_number(header) {
                    return None;
                }
                continue;
            }
            range = range.union(Facts::reaching(func, Some(tree), pred, header).range(func, self.cx, value)?);
            let (flags, step) = match func.def(value) {
                Some((Op::Binary(BinOp::Add), &[counter, step])) if counter == phi.into() => {
                    (func.flags(value.as_inst()?), range::declared(func, self.cx, step)?)
                }
                _ => (Flags::empty(), full),
            };
            rises_unsigned &= flags.contains(Flags::NUW);
            rises_signed &= flags.contains(Flags::NSW) && step.is_non_negative();
            falls_signed &= flags.contains(Flags::NSW) && step.bounds(true).1 <= 0;
        }
        let trends = [(rises_unsigned, IntPred::Uge), (rises_signed, IntPred::Sge), (falls_signed, IntPred::Sle)];
        trends
            .into_iter()
            .filter(|&(holds, _)| holds)
            .try_fold(range, |range, (_, pred)| range.intersect(seen.allowed_by(pred)?))
    }
}

/// The one variable among a phi's entries, if each constant among them comes over an edge where the two are equal.
fn common_value(func: &Function, cx: &PassContext, tree: &DomTree, phi: Inst) -> Option<Value> {
    let variable = func.incoming(phi).map(|(value, _)| value).find(|value| !value.is_const())?;
    let agrees = |(value, pred): (Value, Block)| {
        // An address that equals another may not reach the same memory. Null reaches none.
        let is_substitutable = func.ctx.as_int(value).is_some() || (func.ty(value).is_ptr() && func.ctx.is_zero(value));
        let is_equal = || {
            // A range alone would not rule out poison; a branch on the variable does.
            let facts = Facts::reaching(func, None, pred, func.block_of(phi));
            let is_tested = |fact: &Fact| matches!(*fact, Fact::Within(subject, _) | Fact::Holds(_, subject, _) if subject == variable);
            facts.0.iter().any(is_tested) && facts.decide(func, cx, IntPred::Eq, variable, value) == Some(true)
        };
        value == variable || (is_substitutable && is_equal())
    };
    (variable != phi.into() && tree.is_available_at(func, variable, phi) && func.incoming(phi).all(agrees))
        .then_some(variable)
        .filter(|variable| variable.as_inst().is_none_or(|inst| func.block_of(inst) != func.block_of(phi)))
}
