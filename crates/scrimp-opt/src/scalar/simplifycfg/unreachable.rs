//! Removes code that no defined execution reaches, or that only leads to undefined behaviour.

use scrimp_ir::{AttrKind, Block, Function, Inst, Intrinsic, Op, TailKind};

use crate::PassContext;
use crate::utils::{dead, edges};

/// Ends each block at its first call that never returns, or instruction that is sure to be undefined.
/// Null is left alone as an address: firmware keeps its vector table there.
pub fn cut_after_dead_ends(func: &mut Function, cx: &PassContext) {
    let first_dead = |inst: Inst| match (func.op(inst), func.operands(inst)) {
        (Op::Store(access), &[_, address]) if !access.volatile && func.ctx.is_undefined(address) => Some(inst),
        (Op::Call(_, tail), &[callee, ref args @ ..]) if tail != TailKind::MustTail => {
            let is_false_promise = cx.intrinsic(callee) == Some(Intrinsic::Assume) && func.ctx.is_zero(args[0]);
            if is_false_promise || func.ctx.is_undefined(callee) {
                return Some(inst);
            }
            func.next_inst(inst).filter(|_| cx.call_has_attr(func, inst, AttrKind::NoReturn))
        }
        _ => None,
    };
    let cuts = func.blocks().filter_map(|block| func.insts(block).find_map(first_dead));
    for inst in cuts.filter(|&inst| func.op(inst) != Op::Unreachable).collect::<Vec<Inst>>() {
        edges::cut_off(func, inst);
        cx.count("blocks cut short", 1);
    }
}

/// Erases what is sure to be followed by `unreachable`, and the edges that lead straight to one.
pub fn propagate(func: &mut Function, cx: &PassContext, block: Block) {
    let end = func.terminator(block);
    match (func.op(end), func.operands(end)) {
        (Op::Unreachable, _) => {
            while let Some(last) = func.prev_inst(end)
                && !func.op(last).is_exception_pad()
                && cx.always_continues(func, last)
            {
                dead::erase_with_operands(func, cx, last);
            }
        }
        (Op::Br, &[target]) if edges::is_dead_end(func, target.block()) => edges::cut_off(func, end),
        (Op::CondBr, &[_, if_true, if_false]) => {
            let mut arms = [(if_true, if_false), (if_false, if_true)].into_iter();
            if let Some((_, other)) = arms.find(|(arm, _)| edges::is_dead_end(func, arm.block())) {
                edges::jump_to(func, cx, block, other.block());
            }
        }
        (Op::Switch, _) => edges::retain_cases(func, end, |func, _, target| !edges::is_dead_end(func, target)),
        _ => {}
    }
}
