//! Keeps one copy of what all arms of a branch begin with, and of what several ways into a join end with.
//!
//! ```text
//! a:    call void @log(i32 1)              a:    br label %join
//!       br label %join                     b:    br label %join
//! b:    call void @log(i32 2)       =>     join: %n = phi i32 [1, %a], [2, %b]
//!       br label %join                           call void @log(i32 %n)
//! ```
//!
//! Every path runs the same instructions as before. Only those without effects change their order.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{
    AttrKind, Block, Builder, CastOp, ConstKind, Function, Inst, Intrinsic, ModRef, Op, Position, TailKind, Type, Value,
};
use smallvec::SmallVec;

use super::blocks::jump_target;
use crate::PassContext;
use crate::utils::loop_form::split_predecessors;
use crate::utils::{edges, promises};

/// How many instructions at the start of an arm are searched for one to hoist.
const HOIST_WINDOW: usize = 8;
/// The bytes of the jump from a new join to the old one.
const JUMP_SIZE: i64 = 2;

/// Whether one instruction may stand for two like `inst`.
pub fn is_mergeable(func: &Function, cx: &PassContext, inst: Inst) -> bool {
    match func.op(inst) {
        Op::Phi | Op::Alloca { .. } | Op::Call(_, TailKind::MustTail) => false,
        _ if func.ty(inst) == Type::TOKEN => false,
        Op::Call(..) => {
            let is_special = |kind| cx.call_has_attr(func, inst, kind);
            let is_assembly = matches!(func.ctx.const_kind(func.operand(inst, 0)), Some(ConstKind::InlineAsm(_)));
            !is_assembly
                && ![AttrKind::NoMerge, AttrKind::Convergent, AttrKind::ReturnsTwice].into_iter().any(is_special)
        }
        op => !op.is_terminator() && !op.is_exception_pad(),
    }
}

/// Moves the instructions that every successor starts with up into `block`.
pub fn hoist(func: &mut Function, cx: &PassContext, block: Block) {
    let is_own = |arm: Block| arm != block && func.has_one_use(arm) && !func.is_address_taken(arm);
    if !func.succs(block).all(is_own) {
        return;
    }
    let arms: SmallVec<[Block; 2]> = func.succs(block).filter(|&arm| !edges::is_dead_end(func, arm)).collect();
    let [first_arm, ref other_arms @ ..] = arms[..] else { return };
    while !other_arms.is_empty() {
        let with_twins = |model: Inst| {
            let is_twin =
                |&inst: &Inst| func.operands(inst) == func.operands(model) && same_operation(func, inst, model);
            let twins = other_arms.iter().map(|&arm| hoistable(func, cx, arm).find(is_twin));
            Some((model, twins.collect::<Option<SmallVec<[Inst; 2]>>>()?))
        };
        let Some((model, twins)) = hoistable(func, cx, first_arm).find_map(with_twins) else { return };
        func.place(model, Position::Before(func.terminator(block)));
        merge_into(func, cx, model, &twins);
        cx.count("instructions hoisted", twins.len());
    }
}

/// The instructions that could go to the very start of an arm. One that has a twin elsewhere has no operand in here.
fn hoistable(func: &Function, cx: &PassContext, arm: Block) -> impl Iterator<Item = Inst> {
    let mut is_after_effects = false;
    func.insts(arm).take(HOIST_WINDOW).enumerate().filter_map(move |(position, inst)| {
        let has_effects = cx.has_side_effects(func, inst);
        let can_pass = position == 0 || cx.is_speculatable(func, inst) || !(has_effects || is_after_effects);
        is_after_effects |= has_effects;
        (can_pass && is_mergeable(func, cx, inst)).then_some(inst)
    })
}

fn same_operation(func: &Function, one: Inst, another: Inst) -> bool {
    let bare = |inst| promises::bare_op(&func.ctx, func.op(inst));
    func.ty(one) == func.ty(another) && (func.op(one) == func.op(another) || bare(one) == bare(another))
}

fn merge_into(func: &mut Function, cx: &PassContext, kept: Inst, others: &[Inst]) {
    for &other in others {
        promises::merge_promises(func, cx, kept, other);
        func.replace_inst(other, kept);
    }
}

/// What instructions must have in common to be sunk as one.
#[derive(PartialEq, Eq, Hash)]
struct Shape {
    op: Op,
    ty: Type,
    /// Each operand's type, and the operand itself if no phi may stand for it.
    operands: SmallVec<[(Type, Option<Value>); 4]>,
    /// The phis of the join that read the result.
    readers: SmallVec<[Inst; 2]>,
}

/// Moves like instructions from the ends of the predecessors down into `join`, or into a new block before it.
pub fn sink(func: &mut Function, cx: &PassContext, join: Block) {
    let mut joins = vec![join];
    while let Some(join) = joins.pop() {
        let jumping: SmallVec<[Block; 8]> =
            func.preds(join).filter(|&pred| jump_target(func, pred).is_some()).collect();
        if jumping.len() < 2 {
            continue;
        }
        let mut groups: IndexMap<Shape, Vec<Inst>, FxBuildHasher> = IndexMap::default();
        for (last, shape) in jumping.into_iter().filter_map(|pred| last_shape(func, cx, pred, join)) {
            groups.entry(shape).or_default().push(last);
        }
        let edge_count = func.preds(join).count();
        // Splitting a join takes time in proportion to its edges, so it is done for the largest groups only.
        let mut groups: Vec<Vec<Inst>> = groups.into_values().filter(|group| group.len() > 1).collect();
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        for group in groups.iter().take_while(|group| group.len() * 256 >= edge_count) {
            let is_partial = group.len() < edge_count;
            if saving(func, cx, group) <= if is_partial { JUMP_SIZE } else { 0 } {
                continue;
            }
            let members: rustc_hash::FxHashSet<Block> = group.iter().map(|&inst| func.block_of(inst)).collect();
            let target = if is_partial {
                split_predecessors(func, join, |pred| members.contains(&pred), ".sink")
            } else {
                Some(join)
            };
            if let Some(target) = target {
                sink_group(func, cx, group, target);
                joins.push(target);
            }
        }
    }
}

fn last_shape(func: &Function, cx: &PassContext, pred: Block, join: Block) -> Option<(Inst, Shape)> {
    let last = func.prev_inst(func.terminator(pred)).filter(|&last| is_mergeable(func, cx, last))?;
    let is_read_by_the_join =
        |found: scrimp_ir::Use| func.block_of(found.inst) == join && func.use_block(found) == pred;
    if !func.uses(last).all(is_read_by_the_join) {
        return None;
    }
    let mut readers: SmallVec<_> = func.users(last).collect();
    readers.sort_unstable();
    let describe =
        |(index, &operand): (usize, &Value)| (func.ty(operand), (!can_vary(func, cx, last, index)).then_some(operand));
    let operands = func.operands(last).iter().enumerate().map(describe).collect();
    Some((last, Shape { op: promises::bare_op(&func.ctx, func.op(last)), ty: func.ty(last), operands, readers }))
}

/// Whether an operand may become a phi, and the instruction stay about as cheap.
fn can_vary(func: &Function, cx: &PassContext, inst: Inst, index: usize) -> bool {
    let operand = func.operand(inst, index);
    let is_variable = !operand.is_const();
    // A slot whose address goes through a phi can no longer become a register.
    let is_slot = matches!(func.def(operand), Some((Op::Alloca { .. }, _)));
    func.ty(operand).is_scalar()
        && match func.op(inst) {
            Op::Call(..) => match cx.called_intrinsic(func, inst) {
                _ if index == 0 || index > func.call_args(inst).len() => index == 0 && is_variable,
                Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) => is_variable && !is_slot,
                Some(which) => is_variable && which.is_pure(),
                None => {
                    let is_fixed = |kind| cx.call_arg_attr(func, inst, index - 1, kind).is_some();
                    ![AttrKind::SwiftError, AttrKind::InAlloca, AttrKind::Preallocated].into_iter().any(is_fixed)
                }
            },
            Op::Load(_) | Op::Store(_) => !is_slot,
            Op::Gep(_) => index == 0 && !is_slot || index > 0 && (is_variable || func.operands(inst).len() == 2),
            Op::Binary(op) => is_variable || index == 0 || !(op.is_division() || op == scrimp_ir::BinOp::Mul),
            Op::Cast(_) | Op::FNeg | Op::Select | Op::FCmp(_) | Op::ICmp(_) | Op::InsertValue(_) => true,
            _ => false,
        }
}

/// The bytes that sinking a group saves, roughly: all copies but one, less what it takes to fill the new phis.
fn saving(func: &Function, cx: &PassContext, group: &[Inst]) -> i64 {
    let (model, copies) = (group[0], group.len() as i64);
    let is_call = matches!(func.op(model), Op::Call(..));
    let mut size = match func.op(model) {
        // These make no code, but may stand between the join and something that does.
        Op::Call(..) if cx.called_intrinsic(func, model).is_some_and(Intrinsic::is_hint) => return i64::MAX,
        Op::Call(..) => 4,
        Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) => 1,
        _ => 3,
    };
    let mut phi_cost = 0;
    for (index, &first) in func.operands(model).iter().enumerate() {
        let operands = group.iter().map(|&inst| (inst, func.operand(inst, index)));
        if operands.clone().all(|(_, operand)| operand == first) {
            size += if is_call && index > 0 { 2 } else { 0 };
            continue;
        }
        // An argument has to be put in its register anyway.
        if is_call {
            continue;
        }
        let is_address =
            cx.memory_access(func, model) != ModRef::empty() && func.accessed_address(model) == Some(first);
        let cost = |(inst, operand): (Inst, Value)| match func.def(operand) {
            Some((Op::Gep(_), &[_, ref indices @ ..]))
                if is_address && indices.iter().all(|index| index.is_const()) =>
            {
                4
            }
            Some(_)
                if func.has_one_use(operand)
                    && operand.as_inst().map(|def| func.block_of(def)) == Some(func.block_of(inst)) =>
            {
                0
            }
            None if operand.is_const() && is_address => 4,
            None if operand.is_const() && matches!(func.op(inst), Op::Store(_)) && !func.ctx.is_zero(operand) => 0,
            _ if operand.is_const() => 2,
            _ => 1,
        };
        phi_cost += operands.map(cost).sum::<i64>();
    }
    (copies - 1) * size - phi_cost
}

/// Replaces a group, which has one member at the end of each predecessor of `join`, by one instruction in `join`.
fn sink_group(func: &mut Function, cx: &PassContext, group: &[Inst], join: Block) {
    let kept = group[0];
    let readers: SmallVec<[Inst; 2]> = func.users(kept).collect();
    for index in 0..func.operands(kept).len() {
        let entries: Vec<(Value, Block)> =
            group.iter().map(|&inst| (func.operand(inst, index), func.block_of(inst))).collect();
        if entries.iter().any(|&(value, _)| value != entries[0].0) {
            let ty = func.ty(entries[0].0);
            let phi = Builder::new(func, Position::Start(join)).phi(ty, &entries);
            func.set_operand(kept, index, phi);
        }
    }
    func.place(kept, Position::Before(func.first_non_phi(join)));
    readers.into_iter().for_each(|phi| func.replace_inst(phi, kept));
    merge_into(func, cx, kept, &group[1..]);
    cx.count("instructions sunk", group.len() - 1);
}
