//! Finds values that were computed before, during a walk of the dominator tree in preorder.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use scrimp_ir::{
    AttrKind, BinOp, Block, DomTree, EntityRef, EntitySet, Function, Inst, IntPred, Intrinsic, ModRef, ModuleView, Op,
    Type, Use, Value, ValueKind,
};
use smallvec::{SmallVec, smallvec};

use super::motion::is_pinned_call;
use super::promises::{bare_op, replace_redundant};
use super::{dead, simplify};

/// How many operands of `and` and `or` in one condition are learned from.
const MAX_CONJUNCTS: usize = 16;

/// A map whose entries hold in the blocks that their own block dominates.
///
/// A preorder walk never returns to a subtree that it has left, so entries are dropped when found to be out of scope.
pub struct ScopedMap<K, V> {
    tree: Arc<DomTree>,
    newest: FxHashMap<K, Option<u32>>,
    /// Each with the entry that it hides.
    entries: Vec<(Block, V, Option<u32>)>,
}

impl<K: Hash + Eq, V: Copy> ScopedMap<K, V> {
    /// An empty map for a walk of `func`.
    pub fn new(func: &Function) -> Self {
        Self { tree: func.dominators(), newest: FxHashMap::default(), entries: Vec::new() }
    }

    /// The innermost entry that holds in `block`, where the walk now is.
    pub fn get(&mut self, block: Block, key: &K) -> Option<V> {
        let newest = self.newest.get_mut(key)?;
        loop {
            let (home, value, hidden) = self.entries[(*newest)? as usize];
            if self.tree.dominates(home, block) {
                return Some(value);
            }
            *newest = hidden;
        }
    }

    /// Adds an entry in `block`, where the walk now is.
    pub fn insert(&mut self, block: Block, key: K, value: V) {
        let hidden = self.newest.insert(key, Some(self.entries.len() as u32)).flatten();
        self.entries.push((block, value, hidden));
    }
}

/// What an instruction computes, spelled the same however its operands are ordered and whatever it promises.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Expression {
    op: Op,
    ty: Type,
    operands: SmallVec<[Value; 4]>,
}

impl Expression {
    /// The expression of any instruction.
    pub fn of(func: &Function, inst: Inst) -> Expression {
        Self::new(bare_op(&func.ctx, func.op(inst)), func.ty(inst), func.operands(inst))
    }

    fn new(mut op: Op, ty: Type, operands: &[Value]) -> Expression {
        let mut operands = SmallVec::<[Value; 4]>::from_slice(operands);
        match (&mut op, &mut operands[..]) {
            (Op::Phi, entries) => entries.as_chunks_mut::<2>().0.sort_unstable_by_key(|&[_, pred]| pred.block()),
            (_, &mut [left, right]) if age(left) >= age(right) => {}
            (Op::ICmp(pred), pair) => {
                *pred = pred.swapped();
                pair.reverse();
            }
            (Op::FCmp(pred), pair) => {
                *pred = pred.swapped();
                pair.reverse();
            }
            (Op::Binary(op), pair) if op.is_commutative() => pair.reverse(),
            _ => {}
        }
        Expression { op, ty, operands }
    }
}

/// An order on values that does not depend on how constants were numbered.
fn age(value: Value) -> (u8, usize) {
    match value.kind() {
        ValueKind::Const(_) | ValueKind::Block(_) => (0, 0),
        ValueKind::Arg(index) => (1, index),
        ValueKind::Inst(inst) => (2, inst.index()),
    }
}

/// Whether two calls with equal operands give equal results while memory is unchanged.
pub fn is_repeatable_call(func: &Function, module: &ModuleView, call: Inst) -> bool {
    matches!(func.op(call), Op::Call(..))
        && func.ty(call) != Type::VOID
        && !module.memory_access(func, call).contains(ModRef::WRITE)
        && !is_pinned_call(func, module, call)
        && !module.call_attributes(func, call).any(|found| func.ctx.has_attr(found.ret, AttrKind::NoAlias))
}

/// How much is learned from a branch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Learning {
    /// The truth of its condition.
    Conditions,
    /// Also that integers which compared equal are the same.
    Equalities,
}

/// The values that are available where the walk is, and what the branches on the way there have shown.
pub struct Numbering<'a> {
    module: &'a ModuleView,
    learning: Learning,
    expressions: ScopedMap<Expression, Value>,
    equal_to: ScopedMap<Value, Value>,
    /// The instructions that are keys of `equal_to`, which spares most operands a look-up.
    has_equal: EntitySet<Inst>,
    /// For each block that one case of a switch leads to, the value of that case.
    case_values: FxHashMap<Block, Value>,
}

impl<'a> Numbering<'a> {
    /// Starts a walk. The function's edges must not change during it.
    pub fn new(func: &Function, module: &'a ModuleView, learning: Learning) -> Self {
        let (expressions, equal_to) = (ScopedMap::new(func), ScopedMap::new(func));
        let (has_equal, case_values) = Default::default();
        Self { module, learning, expressions, equal_to, has_equal, case_values }
    }

    /// Learns from the branch into `block`.
    pub fn enter(&mut self, func: &Function, block: Block) {
        let Some(pred) = func.single_pred(block) else { return };
        let branch = func.terminator(pred);
        match (func.op(branch), func.operands(branch)) {
            (Op::CondBr, &[condition, if_true, _]) => self.learn(func, block, condition, if_true == block.into()),
            (Op::Switch, &[subject, ..]) => {
                if let Some(&value) = self.case_values.get(&block) {
                    self.equate(block, subject, value);
                }
            }
            _ => {}
        }
    }

    /// Passes what is known at the end of `block` on to its successors.
    pub fn leave(&mut self, func: &mut Function, block: Block) {
        // Other constants would have to be materialized on the edge, where the variable is already in its register.
        let is_truth = |found: &Use| func.ty(found.inst) == Type::I1;
        for entry in func.phi_entries_from(block).filter(is_truth).collect::<SmallVec<[Use; 4]>>() {
            self.substitute(func, block, entry.inst, entry.index - 1);
        }
        let branch = func.terminator(block);
        if func.op(branch) == Op::Switch && self.learning == Learning::Equalities {
            self.case_values.extend(func.cases(branch).map(|(value, target)| (target, value)));
        }
    }

    /// Deletes `inst` if it is dead, simplifies, or was computed before. Returns whether it stays.
    pub fn visit(&mut self, func: &mut Function, inst: Inst) -> bool {
        if !func.has_inst(inst) {
            return false;
        }
        if func.is_unused(inst) && dead::is_removable(func, self.module, inst) {
            dead::erase_with_operands(func, self.module, inst);
            return false;
        }
        let (block, op) = (func.block_of(inst), func.op(inst));
        if op != Op::Phi {
            (0..func.operands(inst).len()).for_each(|index| self.substitute(func, block, inst, index));
        }
        if func.ty(inst) != Type::VOID
            && let Some(simpler) = simplify::simplify(self.module, func, inst)
        {
            dead::replace_and_erase(func, self.module, inst, simpler);
            return false;
        }
        let is_pure = match op {
            Op::Phi | Op::Binary(_) => true,
            Op::Call(..) if self.module.called_intrinsic(func, inst) == Some(Intrinsic::Assume) => {
                self.learn(func, block, func.operand(inst, 1), true);
                false
            }
            Op::Call(..) => {
                self.module.memory_access(func, inst).is_empty() && is_repeatable_call(func, self.module, inst)
            }
            _ => self.module.is_speculatable(func, inst),
        };
        !is_pure || !self.reuse(func, block, inst)
    }

    fn reuse(&mut self, func: &mut Function, block: Block, inst: Inst) -> bool {
        let expression = Expression::of(func, inst);
        // Phis with equal entries are equal only within one block.
        let is_usable =
            |earlier: Inst| func.has_inst(earlier) && (expression.op != Op::Phi || func.block_of(earlier) == block);
        match self.expressions.get(block, &expression).map(|earlier| (earlier, earlier.as_inst())) {
            Some((constant, None)) => dead::replace_and_erase(func, self.module, inst, constant),
            Some((_, Some(earlier))) if is_usable(earlier) => {
                replace_redundant(func, self.module, inst, earlier);
            }
            _ => {
                self.expressions.insert(block, expression, inst.into());
                return false;
            }
        }
        true
    }

    fn substitute(&mut self, func: &mut Function, block: Block, inst: Inst, index: usize) {
        let operand = func.operand(inst, index);
        let may_be_known = operand.as_inst().map_or(operand.as_arg().is_some(), |def| self.has_equal.contains(def));
        if may_be_known && let Some(equal) = self.equal_to.get(block, &operand) {
            func.set_operand(inst, index, equal);
        }
    }

    fn learn(&mut self, func: &Function, block: Block, condition: Value, truth: bool) {
        let ctx = &*func.ctx;
        let mut pending: SmallVec<[(Value, bool); 4]> = smallvec![(condition, truth)];
        for _ in 0..MAX_CONJUNCTS {
            let Some((condition, truth)) = pending.pop() else { break };
            self.equate(block, condition, ctx.bool(truth).into());
            let is = |value, wanted: bool| ctx.as_int(value).is_some_and(|number| number.is_one() == wanted);
            match (func.def(condition), truth) {
                (Some((Op::Binary(BinOp::And), &[left, right])), true)
                | (Some((Op::Binary(BinOp::Or), &[left, right])), false) => {
                    pending.extend([(left, truth), (right, truth)])
                }
                (Some((Op::Select, &[left, right, other])), true) if is(other, false) => {
                    pending.extend([(left, true), (right, true)])
                }
                (Some((Op::Select, &[left, other, right])), false) if is(other, true) => {
                    pending.extend([(left, false), (right, false)])
                }
                (Some((Op::Binary(BinOp::Xor), &[inverse, ones])), _) if is(ones, true) => {
                    pending.push((inverse, !truth))
                }
                (Some((Op::ICmp(pred), operands @ &[left, right])), _) if self.learning == Learning::Equalities => {
                    let inverse = Expression::new(Op::ICmp(pred.inverse()), Type::I1, operands);
                    self.expressions.insert(block, inverse, ctx.bool(!truth).into());
                    // Equal pointers may still differ in what they are allowed to access.
                    let is_same = func.ty(left).is_int() || ctx.is_zero(right);
                    if is_same && pred == if truth { IntPred::Eq } else { IntPred::Ne } {
                        self.equate(block, left, right);
                    }
                }
                _ => {}
            }
        }
    }

    fn equate(&mut self, block: Block, variable: Value, constant: Value) {
        if !variable.is_const() && constant.is_const() {
            self.has_equal.extend(variable.as_inst());
            self.equal_to.insert(block, variable, constant);
        }
    }
}
