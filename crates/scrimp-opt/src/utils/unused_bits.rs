//! What can be saved on an instruction when only some bits of its result are read.
//!
//! The other bits change, so the caller drops the flags of whatever sees them. Nothing here relies on bits of an
//! operand that are not demanded of it, since those may change too.

use scrimp_ir::{ApInt, BinOp, CastOp, Function, Inst, ModuleView, Op, Value};

use super::rewrite::is_wide_constant;
use crate::analysis::demanded_bits::width;
use crate::analysis::known_bits::{known_bits, low_mask};

/// An existing value or a constant that equals `inst` in the `demanded` bits.
pub fn bypass(module: &ModuleView, func: &Function, inst: Inst, demanded: u64) -> Option<Value> {
    let width = width(func, inst)?;
    let known = |value: Value| known_bits(module, func, value);
    let own = known(inst.into())?;
    if demanded & !(own.zeros | own.ones) == 0 {
        return Some(func.ctx.apint(ApInt::new(width, own.ones & demanded)).into());
    }
    let (Op::Binary(op), &[left, right]) = (func.op(inst), func.operands(inst)) else { return None };
    if let (BinOp::AShr | BinOp::LShr, Some((Op::Binary(BinOp::Shl), &[source, amount]))) = (op, func.def(left)) {
        let kept = low_mask(width).unbounded_shr(func.ctx.as_int(amount)?.low_u64() as u32);
        return (amount == right && demanded & !kept == 0).then_some(source);
    }
    let is_neutral = |other: Value| {
        Some(match op {
            BinOp::And => demanded & !known(other)?.ones == 0,
            BinOp::Or | BinOp::Xor => demanded & known(other)?.possible() == 0,
            BinOp::Add | BinOp::Sub => low_mask(64 - demanded.leading_zeros()) & known(other)?.possible() == 0,
            _ => false,
        })
    };
    if is_neutral(right)? {
        return Some(left);
    }
    (op.is_commutative() && is_neutral(left)?).then_some(right)
}

/// Gives `inst` a cheaper operation or constant with the same `demanded` bits. Returns whether it did.
pub fn cheapen(func: &mut Function, inst: Inst, demanded: u64) -> bool {
    let changed = use_zeros_for_signs(func, inst, demanded).or_else(|| shrink_constant(func, inst, demanded));
    if changed.is_some() {
        func.set_flags(inst, Default::default());
    }
    changed.is_some()
}

fn use_zeros_for_signs(func: &mut Function, inst: Inst, demanded: u64) -> Option<()> {
    let (kept_bits, unsigned) = match (func.op(inst), func.operands(inst)) {
        (Op::Cast(CastOp::SExt), &[source]) => (width(func, source)?, Op::Cast(CastOp::ZExt)),
        (Op::Binary(BinOp::AShr), &[_, amount]) => {
            let amount = u32::try_from(func.ctx.as_int(amount)?.low_u64()).ok()?;
            (width(func, inst)?.checked_sub(amount)?, Op::Binary(BinOp::LShr))
        }
        _ => return None,
    };
    (demanded <= low_mask(kept_bits)).then(|| func.set_op(inst, unsigned))
}

/// The bits of a constant that do not matter are set or cleared together, whichever gives the shorter number.
fn shrink_constant(func: &mut Function, inst: Inst, demanded: u64) -> Option<()> {
    let (Op::Binary(op), &[_, right]) = (func.op(inst), func.operands(inst)) else { return None };
    let old = func.ctx.as_int(right)?;
    // A short constant is left alone, because the next user may want another form of it.
    if length(old) <= SHORT_BITS {
        return None;
    }
    let matters = match op {
        BinOp::And | BinOp::Or | BinOp::Xor => demanded,
        BinOp::Add | BinOp::Mul => low_mask(64 - demanded.leading_zeros()),
        _ => return None,
    };
    let choices = [old.low_u64() & matters, old.low_u64() | !matters].map(|number| ApInt::new(old.bits(), number));
    let new = choices.into_iter().min_by_key(length)?;
    let pays = length(&new) <= SHORT_BITS
        || (is_wide_constant(old) && !is_wide_constant(&new))
        || (length(old) > 33 && length(&new) <= 33);
    pays.then(|| func.set_operand(inst, 1, func.ctx.apint(new)))
}

/// Compact instruction sets have immediates of about this many bits.
const SHORT_BITS: u32 = 6;

/// The number of bits that a signed number needs.
fn length(number: &ApInt) -> u32 {
    number.bits() + 1 - number.leading_zeros().max(number.leading_ones())
}
