//! Keeps one copy of blocks that do the same and then go to the same places, and one `ret`.
//!
//! The blocks have no phis, and their results are read only by the phis of their successors. Every other operand is
//! the very same value in both, which therefore dominates the predecessors of both.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use scrimp_ir::{Block, Builder, Function, Inst, Op, TailKind, Type, Use, Value};
use smallvec::SmallVec;

use super::common_code::is_mergeable;
use crate::PassContext;
use crate::utils::{edges, promises};

/// Longer blocks are not compared.
const MAX_INSTS: usize = 32;

/// Leads all returns to one.
pub fn merge_returns(func: &mut Function, cx: &PassContext) {
    let can_move = |&ret: &Inst| {
        // A guaranteed tail call must stay right before its return, and so must a call with a bundle such as `deopt`.
        let is_bound = |previous| {
            matches!(func.op(previous), Op::Call(_, TailKind::MustTail))
                || func.call_info(previous).is_some_and(|info| !info.bundles.is_empty())
        };
        func.op(ret) == Op::Ret && !func.prev_inst(ret).is_some_and(is_bound)
    };
    let returns: Vec<Inst> = func.blocks().map(|block| func.terminator(block)).filter(can_move).collect();
    if returns.len() < 2 {
        return;
    }
    let results = returns.iter().filter_map(|&ret| Some((*func.operands(ret).first()?, func.block_of(ret))));
    let (results, ty) = (results.collect::<Vec<_>>(), func.return_type());
    let common = func.add_block();
    let mut builder = Builder::at_end(func, common);
    let result = (ty != Type::VOID).then(|| builder.phi(ty, &results).into());
    builder.ret(result);
    for &ret in &returns {
        func.set_op(ret, Op::Br);
        func.set_operands(ret, &[common.into()]);
    }
    cx.count("returns merged", returns.len() - 1);
}

/// Merges equal blocks. Going against `order`, a reverse postorder, lets whole chains merge in one sweep.
pub fn merge_blocks(func: &mut Function, cx: &PassContext, order: &[Block]) {
    let mut by_hash: FxHashMap<u64, SmallVec<[Block; 1]>> = FxHashMap::default();
    for &block in order.iter().rev() {
        let Some(own) = outline(func, cx, block) else { continue };
        let mut hasher = FxHasher::default();
        own.hash(&mut hasher);
        let alike = by_hash.entry(hasher.finish()).or_default();
        match alike.iter().find(|&&other| outline(func, cx, other).as_ref() == Some(&own)) {
            None => alike.push(block),
            Some(&kept) => {
                for (stays, goes) in func.insts(kept).zip(func.insts(block)).collect::<SmallVec<[_; 8]>>() {
                    promises::merge_promises(func, cx, stays, goes);
                }
                func.replace_all_uses(block, kept);
                func.erase_block(block);
                cx.count("equal blocks merged", 1);
            }
        }
    }
}

/// A piece of the description of a block.
#[derive(PartialEq, Eq, Hash)]
enum Token {
    Inst(Op, Type),
    /// A result of the block, by position.
    Local(usize),
    Outer(Value),
}

/// A description that is equal for blocks that do the same; `None` if the block cannot be merged.
fn outline(func: &Function, cx: &PassContext, block: Block) -> Option<Vec<Token>> {
    if !func.has_block(block) || block == func.entry() || func.is_address_taken(block) {
        return None;
    }
    let end = func.terminator(block);
    let is_plain_end = matches!(func.op(end), Op::Br | Op::CondBr | Op::Ret | Op::Unreachable);
    if !is_plain_end || func.succs(block).any(|succ| succ == block || func.has_one_use(succ)) {
        return None;
    }
    let insts: SmallVec<[Inst; MAX_INSTS]> = func.insts(block).take(MAX_INSTS).collect();
    let fits = |&inst: &Inst| inst == end || (is_mergeable(func, cx, inst) && edges::is_local(func, inst));
    let is_movable = |edge: Use| edges::is_redirectable(func, edge);
    if insts.last() != Some(&end) || !insts.iter().all(fits) || !func.uses(block).all(is_movable) {
        return None;
    }
    let token =
        |value: Value| insts.iter().position(|&inst| value == inst.into()).map_or(Token::Outer(value), Token::Local);
    let mut tokens = Vec::new();
    for &inst in &insts {
        tokens.push(Token::Inst(promises::bare_op(&func.ctx, func.op(inst)), func.ty(inst)));
        tokens.extend(func.operands(inst).iter().copied().map(token));
    }
    let entries = func.succs(block).flat_map(|succ| func.phis(succ)).map(|phi| edges::entry_from(func, phi, block));
    tokens.extend(entries.map(token));
    Some(tokens)
}
