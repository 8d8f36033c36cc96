//! Replaces short patterns of instructions by cheaper ones, until none is left.
//!
//! ```text
//! %a = add i32 %x, 3
//! %b = add i32 %a, 4
//! %c = icmp eq i32 %b, 9    =>    %c = icmp eq i32 %x, 2
//! ```
//!
//! Integer patterns are [rules](crate::rules), each proved by a solver. What rules cannot say is in the files
//! here, by subject. Every replacement refines what it replaces, and is no larger as machine code.
//! Leaves the edges of the control-flow graph intact.

mod aggregates;
mod allocations;
mod bits;
mod branches;
mod choices;
mod conditions;
mod floats;
mod library;
mod memory;
mod phis;
mod pointers;

use std::sync::Arc;

use scrimp_ir::{BinOp, Builder, CastOp, DomTree, EntityRef, Function, Inst, Intrinsic, Op, SecondaryMap, Value};

use crate::PassContext;
use crate::rules::COMBINE;
use crate::utils::dead::is_removable;
use crate::utils::rewrite::Operation;
use crate::utils::simplify::simplify;

/// How often the folds that look at a whole function may start another round.
const MAX_ROUNDS: usize = 4;
/// Folds of equal cost could undo each other for ever, so each instruction pays for only this many.
const CHANGES_PER_INST: usize = 32;

/// Runs the pass.
pub fn run(func: &mut Function, cx: &PassContext) {
    let mut combiner = Combiner::new(func, cx);
    for _ in 0..MAX_ROUNDS {
        combiner.drain();
        branches::invert_conditions(&mut combiner);
        allocations::remove_needless(&mut combiner);
        if combiner.worklist.is_empty() {
            break;
        }
    }
}

/// What a fold did to an instruction.
enum Change {
    /// This value takes its place.
    Replace(Value),
    /// It changed where it stands.
    Edited,
    /// It has no effect and no users.
    Erase,
}

type Fold = fn(&mut Combiner, Inst) -> Option<Change>;

struct Combiner<'a> {
    func: &'a mut Function,
    cx: &'a PassContext<'a>,
    dominators: Arc<DomTree>,
    worklist: Vec<Inst>,
    queued: SecondaryMap<Inst, bool>,
    fuel: usize,
}

impl<'a> Combiner<'a> {
    fn new(func: &'a mut Function, cx: &'a PassContext<'a>) -> Self {
        let dominators = func.dominators();
        let mut worklist = Vec::with_capacity(func.inst_count());
        let mut queued = SecondaryMap::with_capacity(func.inst_capacity());
        // Backwards, so that dead users go before they can hide a single use, and so that definitions pop first.
        for &block in dominators.reverse_postorder().iter().rev() {
            let mut next = func.last_inst(block);
            while let Some(inst) = next {
                next = func.prev_inst(inst);
                if func.is_unused(inst) && is_removable(func, cx, inst) {
                    func.erase(inst);
                } else {
                    queued[inst] = true;
                    worklist.push(inst);
                }
            }
        }
        Combiner { fuel: CHANGES_PER_INST * worklist.len(), func, cx, dominators, worklist, queued }
    }

    fn drain(&mut self) {
        while let Some(inst) = self.worklist.pop() {
            self.queued[inst] = false;
            // Only unreachable code can use a value before it is defined, which no fold expects.
            if !self.func.has_inst(inst) || !self.dominators.is_reachable(self.func.block_of(inst)) {
                continue;
            }
            if self.func.is_unused(inst) && is_removable(self.func, self.cx, inst) {
                self.erase(inst);
            } else if self.fuel > 0 {
                self.visit(inst);
            }
        }
    }

    fn visit(&mut self, inst: Inst) {
        let first_new = self.func.inst_capacity();
        let Some((what, change)) = self.improve(inst) else { return };
        self.cx.count(what, 1);
        self.fuel -= 1;
        self.cx.count("functions left unfinished", (self.fuel == 0).into());
        self.queue_users(inst);
        match change {
            Change::Replace(value) => {
                if value.as_inst().is_some_and(|new| new.index() >= first_new) {
                    self.func.name_after(value, inst, "");
                }
                self.func.replace_all_uses(inst, value);
                self.queue(value);
                self.erase(inst);
            }
            Change::Edited => self.queue(inst),
            Change::Erase => self.erase(inst),
        }
        for new in (first_new..self.func.inst_capacity()).rev() {
            self.queue(Inst::new(new));
        }
    }

    fn improve(&mut self, inst: Inst) -> Option<(&'static str, Change)> {
        if let Some(value) = simplify(self.cx, self.func, inst) {
            return Some(("instructions simplified", Change::Replace(value)));
        }
        self.put_constant_last(inst);
        if let Some(found) = COMBINE.find(self.cx, self.func, Operation::of(self.func, inst)) {
            let value = found.build(self.cx, &mut Builder::before(self.func, inst));
            return Some((found.rule.name, Change::Replace(value)));
        }
        folds(self.func.op(inst)).iter().find_map(|&(what, fold)| Some((what, fold(self, inst)?)))
    }

    fn put_constant_last(&mut self, inst: Inst) {
        use Intrinsic::*;
        let (first, mirrored) = match self.func.op(inst) {
            Op::ICmp(pred) => (0, Op::ICmp(pred.swapped())),
            Op::FCmp(pred) => (0, Op::FCmp(pred.swapped())),
            op if op.is_commutative() => (0, op),
            op @ Op::Call(..) => match self.cx.called_intrinsic(self.func, inst) {
                Some(SMax | SMin | UMax | UMin | SAddWithOverflow | UAddWithOverflow) => (1, op),
                Some(SMulWithOverflow | UMulWithOverflow) => (1, op),
                _ => return,
            },
            _ => return,
        };
        let (left, right) = (self.func.operand(inst, first), self.func.operand(inst, first + 1));
        let plain = self.func.call_info(inst).is_none_or(|info| self.cx.ctx.attributes(info.attrs).params.is_empty());
        if left.is_const() && !right.is_const() && plain {
            self.func.set_op(inst, mirrored);
            self.func.set_operand(inst, first, right);
            self.func.set_operand(inst, first + 1, left);
        }
    }

    fn builder(&mut self, before: Inst) -> Builder<'_> {
        Builder::before(self.func, before)
    }

    /// The instruction behind a value that has only one use.
    fn single_use_inst(&self, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.func.has_one_use(inst))
    }

    fn set_operand(&mut self, inst: Inst, index: usize, value: impl Into<Value>) -> Change {
        let old = self.func.operand(inst, index);
        self.func.set_operand(inst, index, value);
        self.release(old);
        Change::Edited
    }

    /// Replaces an instruction other than the one being visited.
    fn replace(&mut self, inst: Inst, value: impl Into<Value>) {
        self.queue_users(inst);
        self.func.replace_all_uses(inst, value);
        self.erase(inst);
    }

    fn erase(&mut self, inst: Inst) {
        let operands = smallvec::SmallVec::<[Value; 8]>::from_slice(self.func.operands(inst));
        self.func.erase(inst);
        operands.into_iter().for_each(|operand| self.release(operand));
    }

    /// Notes that a value lost a use: it may be dead now, or its last user may be able to absorb it.
    fn release(&mut self, value: Value) {
        let Some(inst) = value.as_inst() else { return };
        let mut users = self.func.users(inst);
        let (first, second, third) = (users.next(), users.next(), users.next());
        drop(users);
        if third.is_none() {
            first.filter(|_| second.is_none()).into_iter().chain([inst]).for_each(|affected| self.queue(affected));
        }
    }

    fn queue(&mut self, value: impl Into<Value>) {
        if let Some(inst) = value.into().as_inst().filter(|&inst| !self.queued[inst]) {
            self.queued[inst] = true;
            self.worklist.push(inst);
        }
    }

    fn queue_users(&mut self, inst: Inst) {
        let queued = &mut self.queued;
        self.worklist.extend(self.func.users(inst).filter(|&user| !std::mem::replace(&mut queued[user], true)));
    }
}

/// The folds to try on an operation, in order, each with its line in the statistics.
fn folds(op: Op) -> &'static [(&'static str, Fold)] {
    const BITS: (&str, Fold) = ("operations on unused or known bits removed", bits::simplify_bits);
    const FLAGS: (&str, Fold) = ("flags inferred", bits::infer_flags);
    const CHOICES: (&str, Fold) = ("operations folded into a phi or select", choices::fold_into_choice);
    const RANGES: (&str, Fold) = ("range checks merged", conditions::merge_ranges);
    const FLOATS: (&str, Fold) = ("float operations combined", floats::combine);
    const POINTERS: (&str, Fold) = ("pointer operations combined", pointers::combine);
    match op {
        Op::Binary(op) if op.is_float() => &[FLOATS],
        Op::Binary(BinOp::And | BinOp::Or) => &[RANGES, BITS, CHOICES, FLAGS],
        Op::Binary(BinOp::Xor) => &[("negations absorbed", conditions::absorb_negation), BITS, CHOICES],
        Op::Binary(BinOp::Sub) => &[POINTERS, BITS, CHOICES, FLAGS],
        Op::Binary(_) | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => &[BITS, CHOICES, FLAGS],
        Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr) | Op::Gep(_) => &[POINTERS, CHOICES],
        Op::Cast(_) | Op::FCmp(_) => &[FLOATS, CHOICES],
        Op::ICmp(_) => &[POINTERS, RANGES, CHOICES, ("library calls folded", library::fold_zero_test)],
        Op::Select => &[RANGES, ("selects narrowed by their condition", choices::use_condition)],
        Op::Phi => &[("phis combined", phis::combine)],
        Op::Switch => &[("switches simplified", branches::simplify_switch)],
        Op::Load(_) | Op::Store(_) => &[("loads and stores improved", memory::improve_access)],
        Op::ExtractValue(_) | Op::InsertValue(_) => &[("aggregates taken apart", aggregates::combine), CHOICES],
        Op::Call(..) => &[
            ("copies and fills improved", memory::improve_block_operation),
            ("overflow checks removed", aggregates::simplify_overflow),
            ("library calls folded", library::fold_call),
            ("float operations combined", floats::narrow_rounding),
            ("object sizes found", memory::fold_object_size),
        ],
        _ => &[],
    }
}
