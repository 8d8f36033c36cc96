//! Makes one branch of two that share a target, where one comparison can do the work of both.
//!
//! ```text
//!       %low = icmp slt i32 %x, 48
//!       br i1 %low, label %no, label %next              %offset = add i32 %x, -48
//! next: %high = icmp sgt i32 %x, 57               =>    %digit = icmp ult i32 %offset, 10
//!       br i1 %high, label %no, label %yes              br i1 %digit, label %yes, label %no
//! ```
//!
//! Both test the same operands, so the second adds no poison. Unrelated conditions stay apart: without conditional
//! moves, computing and combining two truth values takes more bytes than branching twice.

use scrimp_ir::{Block, Builder, Function, IntPred, Op, Value};

use super::terminators::test_range;
use crate::PassContext;
use crate::analysis::facts::Orders;
use crate::analysis::range::Range;
use crate::utils::edges;

/// Folds into the branch of `block` that of a successor which does nothing but compare.
pub fn fold(func: &mut Function, cx: &PassContext, block: Block) {
    for (side, second_side) in [(1, 1), (1, 2), (2, 1), (2, 2)] {
        let branch = func.terminator(block);
        let (next, shared) = (func.operand(branch, side).block(), func.operand(branch, 3 - side).block());
        let second = func.terminator(next);
        if func.op(second) != Op::CondBr
            || func.operand(second, 3 - second_side) != shared.into()
            || !only_tests(func, next)
            || !edges::can_bypass(func, block, next, shared)
        {
            continue;
        }
        let both = comparison(func, func.operand(branch, 0), side == 1).zip(comparison(
            func,
            func.operand(second, 0),
            second_side == 1,
        ));
        if let Some(condition) =
            both.and_then(|(one, another)| conjunction(&mut Builder::before(func, branch), one, another))
        {
            let target = func.operand(second, second_side).block();
            edges::add_bypass_entries(func, block, next, target);
            edges::rewrite_branch(func, cx, block, Op::CondBr, &[condition, target.into(), shared.into()]);
            func.erase_block(next);
            return cx.count("branches combined", 1);
        }
    }
}

/// Whether a block has one way in, and holds nothing but its branch and a comparison that only the branch reads.
pub fn only_tests(func: &Function, block: Block) -> bool {
    let branch = func.terminator(block);
    let is_the_condition =
        |inst| func.single_use(inst).is_some_and(|found| found.inst == branch) && matches!(func.op(inst), Op::ICmp(_));
    func.has_one_use(block)
        && !func.is_address_taken(block)
        && func.insts(block).all(|inst| inst == branch || is_the_condition(inst))
        && func.succs(block).all(|succ| succ != block)
        && func.single_pred(block) != Some(block)
}

type Comparison = (IntPred, Value, Value);

fn comparison(func: &Function, condition: Value, truth: bool) -> Option<Comparison> {
    let (Op::ICmp(pred), &[left, right]) = func.def(condition)? else { return None };
    Some((if truth { pred } else { pred.inverse() }, left, right))
}

/// One test that passes exactly when both comparisons hold.
fn conjunction(builder: &mut Builder, one: Comparison, another: Comparison) -> Option<Value> {
    let ((pred, left, right), (other_pred, other_left, other_right)) = (one, another);
    if left != other_left {
        return None;
    }
    if right == other_right {
        let both = Orders::of(pred).given(other_pred);
        return IntPred::ALL
            .iter()
            .find(|&&single| Orders::of(single) == both)
            .map(|&single| builder.icmp(single, left, right));
    }
    let allowed = |pred, bound| Range::of_int(builder.func.ctx.as_int(bound)?)?.allowed_by(pred);
    let (first, second) = (allowed(pred, right)?, allowed(other_pred, other_right)?);
    let both = first.intersect(second).filter(|&both| first.covers(both) && second.covers(both) && !both.is_full())?;
    Some(test_range(builder, left, both))
}
