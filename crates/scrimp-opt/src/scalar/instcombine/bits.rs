//! Folds that follow from which bits of a value are known, and which its user reads.

use scrimp_ir::{ApInt, BinOp, CastOp, Flags, Inst, Op, Value};

use super::{Change, Combiner};
use crate::analysis::demanded_bits::{operand_demand, passes_demand, width};
use crate::analysis::known_bits::{known_bits, low_mask, sign_bits};
use crate::utils::unused_bits::{bypass, cheapen};

/// How many instructions above a user its demand is followed.
const MAX_DEPTH: u32 = 4;

/// Replaces a value whose bits are all known, and drops work on bits that `inst` ignores.
pub(super) fn simplify_bits(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let width = width(combiner.func, inst)?;
    if let Some(number) = known_bits(combiner.cx, combiner.func, inst.into())?.constant() {
        return Some(Change::Replace(combiner.cx.ctx.apint(ApInt::new(width, number)).into()));
    }
    simplify_operands(combiner, inst, low_mask(width), MAX_DEPTH).then_some(Change::Edited)
}

/// Makes one change above `inst` that leaves its `demanded` bits alone. Flags go wherever an input changed.
fn simplify_operands(combiner: &mut Combiner, inst: Inst, demanded: u64, depth: u32) -> bool {
    if !passes_demand(combiner.func, inst) || combiner.func.op(inst) == Op::Phi {
        return false;
    }
    let relevant = relevant_bits(combiner, inst, demanded);
    let changed = cheapen(combiner.func, inst, relevant)
        || (0..combiner.func.operands(inst).len()).any(|index| {
            let operand = combiner.func.operand(inst, index);
            let (Some(source), Some(width)) = (operand.as_inst(), width(combiner.func, operand)) else { return false };
            let wanted = operand_demand(combiner.func, inst, index, demanded);
            if wanted == low_mask(width) {
                return false;
            }
            if let Some(simpler) = bypass(combiner.cx, combiner.func, source, relevant_bits(combiner, source, wanted)) {
                // Going round an instruction that stays would keep its operand alive for longer.
                if simpler.is_const() || combiner.func.has_one_use(source) {
                    combiner.set_operand(inst, index, simpler);
                    return true;
                }
            }
            depth > 0 && combiner.func.has_one_use(source) && simplify_operands(combiner, source, wanted, depth - 1)
        });
    if changed {
        combiner.func.set_flags(inst, Flags::empty());
        combiner.queue(inst);
    }
    changed
}

/// It does not matter what a mask does to bits that are clear already.
fn relevant_bits(combiner: &Combiner, inst: Inst, demanded: u64) -> u64 {
    match (combiner.func.op(inst), combiner.func.operands(inst)) {
        (Op::Binary(BinOp::And), &[value, mask]) if mask.is_const() => {
            demanded & known_bits(combiner.cx, combiner.func, value).map_or(u64::MAX, |known| known.possible())
        }
        _ => demanded,
    }
}

/// Records as flags what is known of the operands, for rules and the code generator to use.
pub(super) fn infer_flags(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let width = width(func, inst)?;
    let known = |value: Value| known_bits(module, func, value);
    let old = func.flags(inst);
    let mut flags = old;
    let mut infer = |flag: Flags, holds: &dyn Fn() -> Option<bool>| {
        if !flags.contains(flag) && holds() == Some(true) {
            flags |= flag;
        }
    };
    match (func.op(inst), func.operands(inst)) {
        (Op::Cast(CastOp::ZExt), &[source]) => infer(Flags::NNEG, &|| Some(known(source)?.is_non_negative())),
        (Op::Cast(CastOp::Trunc), &[source]) => {
            infer(Flags::NUW, &|| Some(known(source)?.possible() <= low_mask(width)));
            infer(Flags::NSW, &|| Some(sign_bits(module, func, source) > func.ty(source).int_bits()? - width));
        }
        (Op::Binary(BinOp::Or), &[left, right]) => {
            infer(Flags::DISJOINT, &|| Some(known(left)?.possible() & known(right)?.possible() == 0));
        }
        (Op::Binary(BinOp::LShr | BinOp::AShr), &[left, right]) if right.is_const() => {
            infer(Flags::EXACT, &|| Some(u64::from(known(left)?.trailing_zeros()) >= known(right)?.possible()));
        }
        (Op::Binary(op @ (BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl)), &[left, right])
            if !old.contains(Flags::NUW | Flags::NSW) =>
        {
            let right = known(right).filter(|right| right.leading_zeros() > 0 || right.ones != 0)?;
            let left = known(left)?;
            let (left_most, right_most) = (u128::from(left.possible()), u128::from(right.possible()));
            let most = match op {
                BinOp::Add => left_most + right_most,
                BinOp::Mul => left_most * right_most,
                BinOp::Shl => left_most << right_most.min(64),
                _ if left.ones >= right.possible() => left_most,
                _ => u128::MAX,
            };
            infer(Flags::NUW, &|| Some(most >> width == 0));
            let opposite_signs = match op {
                BinOp::Add => left.is_non_negative() && right.ones >> (width - 1) == 1,
                _ => op == BinOp::Sub && left.is_non_negative() && right.is_non_negative(),
            };
            infer(Flags::NSW, &|| Some(most >> (width - 1) == 0 || opposite_signs));
        }
        _ => {}
    }
    combiner.func.set_flags(inst, flags);
    (flags != old).then_some(Change::Edited)
}
