//! Computes in a narrower type what only needs its low bits.
//!
//! ```text
//! %sum = add i64 %x, %y                 %sum = add i32 (trunc %x), (trunc %y)
//! %low = trunc i64 %sum to i32    =>
//! ```
//!
//! An operation shrinks if the bits that *all* its users demand fit, since low bits of a sum or product follow from
//! low bits alone; or if its operands are known to fit. The narrow copy has no flags, and users that see other high
//! bits lose theirs. Only widths that the target has registers for are used: any other needs masking.

use rustc_hash::FxHashMap;
use scrimp_ir::{BinOp, Builder, CastOp, Flags, Function, Inst, ModuleView, Op, Position, Type, Value, fold};

use crate::PassContext;
use crate::analysis::demanded_bits::{DemandedBits, operand_demand, width};
use crate::analysis::known_bits::{known_bits, sign_bits};
use crate::utils::dead::{erase_if_dead, replace_and_erase};

/// The widths to use when the module does not say which its target has.
const COMMON_WIDTHS: &[u32] = &[8, 16, 32];

/// Runs the pass.
pub fn run(func: &mut Function, cx: &PassContext) {
    let widths = if cx.layout.native_int_bits.is_empty() { COMMON_WIDTHS } else { &cx.layout.native_int_bits };
    let fitting = |needed: u32, old: u32| widths.iter().copied().filter(|bits| (needed..old).contains(bits)).min();
    let dominators = func.dominators();
    let in_order = |func: &Function| -> Vec<Inst> {
        dominators.reverse_postorder().iter().flat_map(|&block| func.insts(block)).collect()
    };

    // This changes no value, so it comes before the demand is found.
    let mut narrowing = Narrowing::default();
    for inst in in_order(func) {
        if let Some((needed, signed)) = bits_of_operands(cx, func, inst)
            && let Some(bits) = width(func, func.operand(inst, 0)).and_then(|old| fitting(needed, old))
        {
            narrowing.shrink(func, cx, inst, Type::int(bits), signed);
        }
    }
    narrowing.finish(func, cx);

    let mut demanded = DemandedBits::new(func);
    let plan = |inst: Inst| Some((inst, fitting(bits_demanded(cx, func, inst, &demanded)?, width(func, inst)?)?));
    let plans: Vec<(Inst, u32)> = in_order(func).into_iter().filter_map(plan).collect();
    plans.iter().for_each(|&(inst, _)| demanded.release_users(func, inst));
    let mut narrowing = Narrowing::default();
    for (inst, bits) in plans {
        narrowing.shrink(func, cx, inst, Type::int(bits), false);
    }
    narrowing.finish(func, cx);
}

/// The width in which an operation gives every bit that is demanded of it.
fn bits_demanded(module: &ModuleView, func: &Function, inst: Inst, demanded: &DemandedBits) -> Option<u32> {
    let mask = Some(demanded.of(inst)).filter(|&mask| mask != 0 && width(func, inst).is_some())?;
    let length = |mask: u64| 64 - mask.leading_zeros();
    match func.op(inst) {
        // What a mask clears is zero whoever demands it.
        Op::Binary(BinOp::And) if func.operand(inst, 1).is_const() => Some(length(operand_demand(func, inst, 0, mask))),
        Op::Binary(op) if op.is_shift() => {
            let amount = known_bits(module, func, func.operand(inst, 1))?.possible().min(64) as u32;
            Some(length(mask | operand_demand(func, inst, 0, mask)).max(amount + 1))
        }
        Op::Binary(op) if !op.is_division() => Some(length(mask)),
        Op::Select => Some(length(mask)),
        // The result of an `invoke` exists only on its edge, where there is no room to truncate it.
        Op::Phi => {
            let has_room = |(value, pred): (Value, _)| {
                value != func.terminator(pred).into() && !func.op(func.terminator(pred)).is_exception_pad()
            };
            (func.first_insertion_point(func.block_of(inst)).is_some() && func.incoming(inst).all(has_room))
                .then(|| length(mask))
        }
        _ => None,
    }
}

/// The width that holds both operands of a division, right shift or comparison, and whether it reads them as signed.
fn bits_of_operands(module: &ModuleView, func: &Function, inst: Inst) -> Option<(u32, bool)> {
    let (op, &[left, right]) = (func.op(inst), func.operands(inst)) else { return None };
    let old = width(func, left)
        .filter(|&old| old > module.layout.native_int_bits.iter().copied().max().unwrap_or(0).min(32))?;
    let unsigned = |value| Some(old - known_bits(module, func, value)?.leading_zeros());
    let signed = |value| old + 1 - sign_bits(module, func, value);
    let amount = || Some(known_bits(module, func, right)?.possible().min(64) as u32 + 1);
    Some(match op {
        Op::Binary(BinOp::UDiv | BinOp::URem) => (unsigned(left)?.max(unsigned(right)?), false),
        // The least number divided by minus one must not overflow.
        Op::Binary(BinOp::SDiv | BinOp::SRem) => {
            let is_safe = module.is_speculatable(func, inst);
            ((signed(left) + u32::from(!is_safe)).max(signed(right)), true)
        }
        Op::Binary(BinOp::LShr) => (unsigned(left)?.max(amount()?), false),
        Op::Binary(BinOp::AShr) => (signed(left).max(amount()?), true),
        Op::ICmp(pred) if pred.is_signed() => (signed(left).max(signed(right)), true),
        Op::ICmp(_) => (unsigned(left)?.max(unsigned(right)?).min(signed(left).max(signed(right))), false),
        _ => return None,
    })
}

#[derive(Default)]
struct Narrowing {
    /// Narrow phis, whose entries stay wide until all that they may name has shrunk.
    phis: Vec<Inst>,
    extensions: Vec<Inst>,
}

impl Narrowing {
    /// Makes `inst` compute in `ty`, and gives its users an extension.
    fn shrink(&mut self, func: &mut Function, cx: &PassContext, inst: Inst, ty: Type, signed: bool) {
        let (op, wide) = (func.op(inst), func.ty(inst));
        func.set_flags(inst, Flags::empty());
        if op == Op::Phi {
            self.phis.push(inst);
        } else {
            for index in usize::from(op == Op::Select)..func.operands(inst).len() {
                self.truncate_operand(func, cx, inst, index, ty, inst);
            }
        }
        if !matches!(op, Op::ICmp(_)) {
            let position = match op {
                Op::Phi => func.first_insertion_point(func.block_of(inst)).expect("the plan checked for room"),
                _ => Position::After(inst),
            };
            // A new instruction takes the narrow value, so that debug records of the old one keep their type.
            let narrow = func.copy_inst(inst);
            func.set_type(narrow, ty);
            func.place(narrow, Position::Before(inst));
            func.name_after(narrow, inst, "");
            let extension = Builder::new(func, position).resize(narrow.into(), wide, signed);
            func.replace_inst(inst, extension);
            self.extensions.extend(extension.as_inst());
            if let Some(phi) = self.phis.last_mut().filter(|phi| **phi == inst) {
                *phi = narrow;
            }
        }
        cx.count("operations narrowed", 1);
    }

    fn truncate_operand(
        &mut self,
        func: &mut Function,
        module: &ModuleView,
        user: Inst,
        index: usize,
        ty: Type,
        before: Inst,
    ) {
        let value = func.operand(user, index);
        let narrow = match func.def(value) {
            Some((Op::Cast(cast @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)), &[source])) => {
                self.extensions.extend(value.as_inst());
                Builder::before(func, before).resize(source, ty, cast == CastOp::SExt)
            }
            _ => fold::values(module, Op::Cast(CastOp::Trunc), Flags::empty(), ty, &[value])
                .map_or_else(|| Builder::before(func, before).resize(value, ty, false), Value::from),
        };
        func.set_operand(user, index, narrow);
    }

    /// Narrows the entries of phis, and removes the extensions that are only truncated again.
    fn finish(mut self, func: &mut Function, module: &ModuleView) {
        for phi in std::mem::take(&mut self.phis) {
            // Several edges from one block must bring the very same value.
            let mut brought = FxHashMap::default();
            for index in (0..func.operands(phi).len()).step_by(2) {
                let pred = func.operand(phi, index + 1).block();
                match brought.get(&pred) {
                    Some(&value) => func.set_operand(phi, index, value),
                    None => self.truncate_operand(func, module, phi, index, func.ty(phi), func.terminator(pred)),
                }
                brought.insert(pred, func.operand(phi, index));
            }
        }
        let mut done = scrimp_ir::EntitySet::new();
        for extension in self.extensions {
            if !done.insert(extension) || !func.has_inst(extension) {
                continue;
            }
            let source = func.operand(extension, 0);
            let undoes = |&user: &Inst| func.op(user) == Op::Cast(CastOp::Trunc) && func.ty(user) == func.ty(source);
            for user in func.users(extension).filter(undoes).collect::<Vec<_>>() {
                replace_and_erase(func, module, user, source);
            }
            erase_if_dead(func, module, extension);
        }
    }
}
