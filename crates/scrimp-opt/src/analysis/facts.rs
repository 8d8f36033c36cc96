//! What is known because control took an edge: comparisons that hold, and the ranges that follow from them.

use scrimp_ir::{BinOp, Block, CastOp, DomTree, Flags, Function, Inst, IntPred, ModuleView, Op, Type, Value};
use smallvec::SmallVec;

use super::range::{self, Range};

/// How deep conditions and operands are followed.
const MAX_DEPTH: u32 = 4;
/// How many blocks are searched for branches above a point.
const MAX_BLOCKS: usize = 12;
/// The most edges to one block whose cases are gathered, and the most cases that a default excludes.
const MAX_CASES: usize = 64;

/// Something that holds at a point of a function.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// `left pred right`
    Holds(IntPred, Value, Value),
    /// The value is a member of the range.
    Within(Value, Range),
}

/// The ways in which two integers can be ordered, as a set. Each order is a pair: the signed and the unsigned one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Orders(u8);

impl Orders {
    /// Nothing is known.
    pub const ANY: Orders = Orders(0b11111);

    /// The orders in which a comparison holds.
    pub fn of(pred: IntPred) -> Orders {
        const EQUAL: u8 = 1;
        const SIGNED_LESS: u8 = 0b00110;
        const UNSIGNED_LESS: u8 = 0b01010;
        Orders(match pred {
            IntPred::Eq => EQUAL,
            IntPred::Slt => SIGNED_LESS,
            IntPred::Ult => UNSIGNED_LESS,
            IntPred::Sle => SIGNED_LESS | EQUAL,
            IntPred::Ule => UNSIGNED_LESS | EQUAL,
            other => Self::ANY.0 ^ Self::of(other.inverse()).0,
        })
    }

    /// The orders that are left once `pred` is known to hold.
    pub fn given(self, pred: IntPred) -> Orders {
        Orders(self.0 & Self::of(pred).0)
    }

    /// The outcome of a comparison, if it is the same in all the orders.
    pub fn decide(self, pred: IntPred) -> Option<bool> {
        let holding = self.given(pred);
        if holding == self { Some(true) } else { (holding.0 == 0).then_some(false) }
    }
}

/// A few facts that hold together.
#[derive(Clone, Debug, Default)]
pub struct Facts(pub SmallVec<[Fact; 16]>);

impl Facts {
    /// What holds on the edge from `from` to `to`, by it and by the nearby branches that must have led there.
    /// Without a tree, the search ends at the first block that has several predecessors.
    pub fn reaching(func: &Function, tree: Option<&DomTree>, from: Block, to: Block) -> Facts {
        let mut facts = Facts::default();
        facts.add_edge(func, from, to);
        let mut block = from;
        for _ in 0..MAX_BLOCKS {
            block = match (func.single_pred(block), tree.and_then(|tree| tree.idom(block))) {
                (Some(pred), _) if pred != to => {
                    facts.add_edge(func, pred, block);
                    pred
                }
                (None, Some(dominator)) if dominator != to && func.has_block(dominator) => dominator,
                _ => break,
            };
        }
        facts
    }

    /// Adds what follows from going from `from` to `to`, over any of the edges between them.
    pub fn add_edge(&mut self, func: &Function, from: Block, to: Block) {
        let branch = func.terminator(from);
        match (func.op(branch), func.operands(branch)) {
            (Op::CondBr, &[condition, if_true, if_false]) if if_true != if_false => {
                self.add_condition(func, condition, if_true == to.into());
            }
            (Op::Switch, &[tested, default, ..]) => {
                let is_default = default == to.into();
                if let Some(range) = if is_default { default_range(func, branch) } else { case_range(func, branch, to) }
                {
                    self.add_range(func, tested, range, 0);
                }
            }
            _ => {}
        }
    }

    /// Adds what follows from the value of an `i1`.
    pub fn add_condition(&mut self, func: &Function, condition: Value, truth: bool) {
        self.add_truth(func, condition, truth, 0);
    }

    fn add_truth(&mut self, func: &Function, condition: Value, truth: bool, depth: u32) {
        if condition.is_const() || func.ty(condition) != Type::I1 {
            return;
        }
        self.0.push(Fact::Within(condition, Range::new(1, truth.into(), truth.into())));
        let is = |value: Value, wanted: bool| func.ctx.as_int(value).is_some_and(|number| number.is_one() == wanted);
        let (first, second) = match func.def(condition) {
            _ if depth == MAX_DEPTH => return,
            Some((Op::ICmp(pred), &[left, right])) => {
                return self.add_comparison(func, if truth { pred } else { pred.inverse() }, left, right);
            }
            Some((Op::Binary(BinOp::Xor), &[inner, ones])) if is(ones, true) => {
                return self.add_truth(func, inner, !truth, depth + 1);
            }
            Some((Op::Binary(BinOp::And), &[first, second])) if truth => (first, second),
            Some((Op::Binary(BinOp::Or), &[first, second])) if !truth => (first, second),
            Some((Op::Select, &[first, second, otherwise])) if truth && is(otherwise, false) => (first, second),
            Some((Op::Select, &[first, otherwise, second])) if !truth && is(otherwise, true) => (first, second),
            _ => return,
        };
        self.add_truth(func, first, truth, depth + 1);
        self.add_truth(func, second, truth, depth + 1);
    }

    fn add_comparison(&mut self, func: &Function, pred: IntPred, left: Value, right: Value) {
        match func.ctx.as_int(right).and_then(Range::of_int) {
            Some(bound) => bound.allowed_by(pred).into_iter().for_each(|range| self.add_range(func, left, range, 0)),
            None => self.0.push(Fact::Holds(pred, left, right)),
        }
    }

    fn add_range(&mut self, func: &Function, value: Value, range: Range, depth: u32) {
        self.0.push(Fact::Within(value, range));
        let origin = || match func.def(value)? {
            (Op::Binary(BinOp::Add), &[inner, offset]) => {
                Some((inner, range.binary(BinOp::Sub, Flags::empty(), Range::of_int(func.ctx.as_int(offset)?)?)))
            }
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), &[inner]) => {
                let narrow = Range::of_type(func.ty(inner))?;
                let possible = narrow.resize(range.bits(), op == CastOp::SExt).intersect(range)?;
                Some((inner, possible.resize(narrow.bits(), false)))
            }
            _ => None,
        };
        if let Some((inner, range)) = origin().filter(|_| depth < MAX_DEPTH) {
            self.add_range(func, inner, range, depth + 1);
        }
    }

    /// The range of a value, by these facts and by the few instructions that lead up to it.
    pub fn range(&self, func: &Function, module: &ModuleView, value: Value) -> Option<Range> {
        self.range_at_depth(func, module, value, 0)
    }

    fn range_at_depth(&self, func: &Function, module: &ModuleView, value: Value, depth: u32) -> Option<Range> {
        let mut range = match value.as_inst().filter(|_| depth < MAX_DEPTH / 2) {
            Some(inst) => {
                range::evaluate(func, module, inst, |inner| self.range_at_depth(func, module, inner, depth + 1))
            }
            None => range::declared(func, module, value),
        }?;
        let any = Range::full(range.bits());
        // The oldest first: excluding one number only narrows a range that already ends there.
        for fact in self.0.iter().rev() {
            let allowed = match *fact {
                Fact::Within(subject, allowed) if subject == value => Some(allowed),
                Fact::Holds(pred, left, _) if left == value => any.allowed_by(pred),
                Fact::Holds(pred, _, right) if right == value => any.allowed_by(pred.swapped()),
                _ => None,
            };
            range = allowed.and_then(|allowed| range.intersect(allowed)).unwrap_or(range);
        }
        Some(range)
    }

    /// The outcome of `left pred right`, if these facts settle it.
    pub fn decide(
        &self,
        func: &Function,
        module: &ModuleView,
        pred: IntPred,
        left: Value,
        right: Value,
    ) -> Option<bool> {
        let bound = self.range(func, module, right);
        let mut orders = Orders::ANY;
        for fact in &self.0 {
            match *fact {
                Fact::Holds(known, first, second) if (first, second) == (left, right) => orders = orders.given(known),
                Fact::Holds(known, first, second) if (second, first) == (left, right) => {
                    orders = orders.given(known.swapped());
                }
                // One fact may know of a hole that the range of them all has to cover.
                Fact::Within(subject, range) if subject == left => {
                    if let Some(outcome) = bound.and_then(|bound| range.compare(pred, bound)) {
                        return Some(outcome);
                    }
                }
                _ => {}
            }
        }
        orders.decide(pred).or_else(|| self.range(func, module, left)?.compare(pred, bound?))
    }
}

fn case_number(func: &Function, case: Value) -> Option<Range> {
    Range::of_int(func.ctx.as_int(case)?)
}

/// Covers the cases of a switch that lead to `target`.
fn case_range(func: &Function, switch: Inst, target: Block) -> Option<Range> {
    if func.uses(target).nth(MAX_CASES).is_some() {
        return None;
    }
    let edges = func.uses(target).filter(|edge| edge.inst == switch);
    edges
        .map(|edge| case_number(func, func.operand(switch, edge.index - 1)))
        .reduce(|one, another| Some(one?.union(another?)))?
}

/// Covers the numbers for which a switch goes to its default block.
fn default_range(func: &Function, switch: Inst) -> Option<Range> {
    let default = func.operand(switch, 1).block();
    let elsewhere = func.cases(switch).take(MAX_CASES).filter(|&(_, target)| target != default);
    let mut excluded: SmallVec<[Range; 8]> = elsewhere.filter_map(|(case, _)| case_number(func, case)).collect();
    excluded.sort_by_key(|case| case.first());
    excluded
        .iter()
        .try_fold(Range::of_type(func.ty(func.operand(switch, 0)))?, |left, case| left.intersect(case.inverse()?))
}
