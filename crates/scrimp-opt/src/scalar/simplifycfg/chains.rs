//! Gathers a chain of tests of one value against constants into a switch.
//!
//! ```text
//!       %a = icmp eq i32 %x, 4
//!       br i1 %a, label %four, label %next       =>    switch i32 %x, label %other [ i32 4, label %four
//! next: %b = icmp eq i32 %x, 9                                                       i32 9, label %nine ]
//!       br i1 %b, label %nine, label %other
//! ```
//!
//! The later blocks do nothing but test, and a number that an earlier test took never reaches them.

use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Block, Builder, Function, IntPred, Op, Value};

use super::common_dest::only_tests;
use crate::PassContext;
use crate::utils::{dead, edges};

/// The value that a block's terminator compares with constants, and where it goes if none matches.
fn tested_value(func: &Function, block: Block) -> Option<(Value, Block)> {
    let end = func.terminator(block);
    match (func.op(end), func.operands(end)) {
        (Op::Switch, &[tested, default, ..]) => Some((tested, default.block())),
        (Op::CondBr, &[condition, if_true, if_false]) => match func.def(condition)? {
            (Op::ICmp(pred), &[tested, case]) if pred.is_equality() && func.ctx.as_int(case).is_some() => {
                Some((tested, if pred == IntPred::Eq { if_false } else { if_true }.block()))
            }
            _ => None,
        },
        _ => None,
    }
}

/// The cases of a block that has a [`tested_value`].
fn cases(func: &Function, block: Block) -> Vec<(Value, Block)> {
    let end = func.terminator(block);
    match (func.op(end), func.def(func.operand(end, 0))) {
        (Op::CondBr, Some((op, &[_, case]))) => {
            vec![(case, func.operand(end, if op == Op::ICmp(IntPred::Eq) { 1 } else { 2 }).block())]
        }
        _ => func.cases(end).collect(),
    }
}

/// Makes the terminator of `block` a switch that also does the tests of the blocks that its default leads through.
pub fn gather(func: &mut Function, cx: &PassContext, block: Block) {
    let Some((tested, mut default)) = tested_value(func, block) else { return };
    let continuation = |func: &Function, link: Block| {
        let (value, fallback) = tested_value(func, link)?;
        (value == tested && only_tests(func, link)).then_some(fallback)
    };
    if continuation(func, default).is_none() {
        return;
    }
    let (switch, own_cases) = (func.terminator(block), cases(func, block));
    let mut taken: FxHashSet<Value> = own_cases.iter().map(|&(case, _)| case).collect();
    if let (Op::CondBr, &[(case, target)]) = (func.op(switch), &own_cases[..]) {
        let condition = func.operand(switch, 0);
        func.set_op(switch, Op::Switch);
        func.set_operands(switch, &[tested, default.into(), case, target.into()]);
        dead::erase_if_dead(func, cx, condition);
    }
    edges::drop_branch_weights(func, switch);
    while let Some(fallback) = continuation(func, default) {
        let mut detours = FxHashMap::default();
        for (case, target) in cases(func, default).into_iter().filter(|&(case, _)| taken.insert(case)) {
            let target = add_edge(func, block, default, target, &mut detours);
            func.push_operand(switch, case);
            func.push_operand(switch, target);
        }
        let fallback = add_edge(func, block, default, fallback, &mut detours);
        func.set_operand(switch, 1, fallback);
        func.erase_block(default);
        default = fallback;
        cx.count("tests gathered into switches", 1);
    }
}

/// Prepares an edge from `block` that stands for its way through `via` to `target`, and returns where it must point.
/// That is an empty block if another edge from `block` brings the target's phis other values.
fn add_edge(
    func: &mut Function,
    block: Block,
    via: Block,
    target: Block,
    detours: &mut FxHashMap<Block, Block>,
) -> Block {
    if edges::can_bypass(func, block, via, target) {
        edges::add_bypass_entries(func, block, via, target);
        return target;
    }
    *detours.entry(target).or_insert_with(|| {
        let detour = func.add_block_after(via);
        Builder::at_end(func, detour).br(target);
        edges::add_bypass_entries(func, detour, via, target);
        detour
    })
}
