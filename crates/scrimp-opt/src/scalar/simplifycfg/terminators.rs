//! Gives a terminator its simplest form: a jump if it has but one way to go, a branch for a switch with two.

use rustc_hash::FxHashMap;
use scrimp_ir::{AttrKind, BinOp, Block, Builder, ConstKind, Function, Inst, IntPred, Op, Value, fold};

use super::switch_results::case_range;
use crate::PassContext;
use crate::analysis::range::Range;
use crate::utils::{dead, edges};

/// Up to this many cases are tested one by one, so that an unreachable default saves no test of a table's bounds.
const FEW_CASES: usize = 3;

/// Simplifies the terminator of a block.
pub fn simplify(func: &mut Function, cx: &PassContext, block: Block) {
    let end = func.terminator(block);
    if let Some(target) = only_target(func, cx, end) {
        cx.count("branches decided", 1);
        return edges::jump_to(func, cx, block, target);
    }
    match (func.op(end), func.operands(end)) {
        (Op::CondBr, &[condition, if_true, if_false]) => {
            if let Some((Op::Binary(BinOp::Xor), &[inner, ones])) = func.def(condition)
                && ones == func.ctx.bool(true).into()
                && inner != condition
            {
                func.set_operands(end, &[inner, if_false, if_true]);
                edges::drop_branch_weights(func, end);
                dead::erase_if_dead(func, cx, condition);
            }
        }
        (Op::Switch, _) => simplify_switch(func, cx, end),
        (Op::Invoke(_), _) if cx.call_has_attr(func, end, AttrKind::NoUnwind) => {
            edges::invoke_to_call(func, end);
            cx.count("invokes made calls", 1);
        }
        _ => {}
    }
}

fn only_target(func: &Function, cx: &PassContext, end: Inst) -> Option<Block> {
    if !matches!(func.op(end), Op::CondBr | Op::Switch | Op::IndirectBr) {
        return None;
    }
    let (tested, mut targets) = (func.operand(end, 0), func.succs(func.block_of(end)));
    let foldable = tested.as_inst().and_then(|inst| fold::inst(cx, func, inst));
    match func.ctx.const_kind(foldable.map_or(tested, Value::from)) {
        Some(ConstKind::Int(number)) => Some(edges::target_for(func, end, number)),
        Some(&ConstKind::BlockAddress { function, block }) if function == func.id => {
            targets.find(|&target| target == block)
        }
        Some(ConstKind::Undef | ConstKind::Poison) => targets.next_back(),
        _ => targets.next().filter(|&first| targets.all(|other| other == first)),
    }
}

fn simplify_switch(func: &mut Function, cx: &PassContext, switch: Inst) {
    let (block, tested, default) = (func.block_of(switch), func.operand(switch, 0), func.operand(switch, 1).block());
    edges::retain_cases(func, switch, |_, _, target| target != default);
    let is_exhaustive = Range::of_type(func.ty(tested)).is_some_and(|all| func.cases(switch).len() as u64 > all.span());
    if is_exhaustive {
        edges::make_default_unreachable(func, switch);
    }
    if edges::is_dead_end(func, func.operand(switch, 1).block()) {
        return choose_default(func, switch);
    }
    let Some((first_case, target)) = func.cases(switch).next() else { return };
    let count = func.cases(switch).len() as u64;
    let condition = if count == 1 {
        Builder::before(func, switch).icmp(IntPred::Eq, tested, first_case)
    } else if func.cases(switch).all(|(_, other)| other == target)
        && let Some(range) = case_range(func, switch).filter(|range| range.span() == count - 1)
    {
        test_range(&mut Builder::before(func, switch), tested, range)
    } else {
        return;
    };
    edges::rewrite_branch(func, cx, block, Op::CondBr, &[condition, target.into(), default.into()]);
    cx.count("switches made branches", 1);
}

/// Lets the most common target stand in for an unreachable default, if few cases are then left.
fn choose_default(func: &mut Function, switch: Inst) {
    let mut counts: FxHashMap<Block, usize> = FxHashMap::default();
    func.cases(switch).for_each(|(_, target)| *counts.entry(target).or_default() += 1);
    let Some((_, commonest)) = func.cases(switch).max_by_key(|(_, target)| counts[target]) else { return };
    if func.cases(switch).len() - counts[&commonest] < FEW_CASES || counts.len() == 2 {
        let block = func.block_of(switch);
        func.remove_phi_entries(func.operand(switch, 1).block(), block);
        edges::add_bypass_entries(func, block, block, commonest);
        func.set_operand(switch, 1, commonest);
        edges::retain_cases(func, switch, |_, _, target| target != commonest);
    }
}

/// Tests with one comparison whether `value` is in a range, which must not be full.
pub fn test_range(builder: &mut Builder, value: Value, range: Range) -> Value {
    let (ty, first, count) = (builder.func.ty(value), range.first() as i64, (range.span() + 1) as i64);
    let end = first.wrapping_add(count);
    let simple_tests = [
        (IntPred::Eq, first),
        (IntPred::Ne, end),
        (IntPred::Ult, end),
        (IntPred::Slt, end),
        (IntPred::Ugt, first.wrapping_sub(1)),
        (IntPred::Sgt, first.wrapping_sub(1)),
    ];
    let is_exact = |&(pred, bound): &(IntPred, i64)| {
        Range::new(range.bits(), bound as u64, bound as u64).allowed_by(pred) == Some(range)
    };
    match simple_tests.into_iter().find(is_exact) {
        Some((pred, bound)) => builder.icmp(pred, value, builder.int(ty, bound)),
        None => {
            let offset = builder.binary_imm(BinOp::Add, value, first.wrapping_neg());
            builder.icmp(IntPred::Ult, offset, builder.int(ty, count))
        }
    }
}
