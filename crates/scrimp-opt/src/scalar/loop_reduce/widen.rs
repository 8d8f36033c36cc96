//! Makes a counter that is narrower than a register as wide as one, which saves extending it after every step.
//!
//! ```text
//! %i = phi i8 [0, %entry], [%next, %loop]            %i = phi i32 [0, %entry], [%next, %loop]
//! %index = zext i8 %i to i32                   =>    (%index is %i)
//! %next = add nuw i8 %i, 1                           %next = add i32 %i, 1
//! ```
//!
//! The narrow counter never wraps, by its flags or by its count, so the wide one is always its extension.

use scrimp_ir::{BinOp, Builder, CastOp, DomTree, Flags, Function, Inst, Op, Position, Type, Use, Value};

use crate::PassContext;
use crate::analysis::induction::{Count, Induction};
use crate::analysis::range::Range;
use crate::utils::expander::Expander;

/// Widens the counters of a loop that gain by it, and says how many they were.
pub fn widen_counters(func: &mut Function, cx: &PassContext, tree: &DomTree, induction: &Induction) -> usize {
    let wide = cx.layout.index_type(Type::PTR);
    let is_narrow = |phi: &Inst| {
        induction.members.contains_key(phi) && func.ty(*phi).is_int() && func.ty(*phi).int_bits() < wide.int_bits()
    };
    let narrow: Vec<Inst> = func.phis(induction.header).filter(is_narrow).collect();
    if narrow.is_empty() {
        return 0;
    }
    let exact = |test: crate::analysis::induction::ExitTest| {
        if let Count::Exactly(count) = test.count { count.as_unsigned() } else { None }
    };
    let most_iterations = induction.exit_tests(func, tree).into_iter().filter_map(exact).min();
    narrow.into_iter().filter_map(|phi| widen(func, cx, induction, phi, wide, most_iterations)).count()
}

fn widen(
    func: &mut Function,
    cx: &PassContext,
    induction: &Induction,
    phi: Inst,
    wide: Type,
    count: Option<u64>,
) -> Option<()> {
    let (first, next) = (func.incoming_from(phi, induction.preheader)?, func.incoming_from(phi, induction.latch)?);
    let (Op::Binary(BinOp::Add), &[counter, step]) = func.def(next)? else { return None };
    let (next, step) = (next.as_inst().filter(|_| counter == phi.into())?, func.ctx.as_int(step)?);
    // The step by which the wide counter stays the signed or unsigned extension of the narrow one.
    let wide_step = |signed: bool| {
        if func.flags(next).contains(if signed { Flags::NSW } else { Flags::NUW }) {
            return if signed { step.to_i64() } else { Some(step.low_u64() as i64) };
        }
        let start = Range::of_int(func.ctx.as_int(first)?)?.bounds(signed).0;
        let (lowest, highest) = Range::full(step.bits()).bounds(signed);
        step.to_i64().filter(|&step| {
            count
                .is_some_and(|count| (lowest..=highest).contains(&(start + (i128::from(count) + 1) * i128::from(step))))
        })
    };
    let readers: Vec<Use> =
        func.uses(phi).chain(func.uses(next)).filter(|found| ![phi, next].contains(&found.inst)).collect();
    let gain = |signed| readers.iter().filter(|&&found| takes_wide(func, induction, found, signed)).count();
    let options = [true, false].into_iter().filter_map(|signed| Some((signed, wide_step(signed)?)));
    let (signed, step) = options.max_by_key(|&(signed, _)| gain(signed)).filter(|&(signed, _)| gain(signed) > 0)?;

    let (narrow, extend) = (func.ty(phi), Op::Cast(if signed { CastOp::SExt } else { CastOp::ZExt }));
    let mut setup = Expander::new(cx, func.terminator(induction.preheader), false);
    let wide_first = setup.emit(func, extend, wide, &[first]);
    let wide_phi = Builder::before(func, phi).phi(wide, &[(wide_first, induction.preheader)]);
    let wide_next = Builder::before(func, next).binary_imm(BinOp::Add, wide_phi.into(), step);
    func.add_incoming(wide_phi, wide_next, induction.latch);
    for (old, new) in [(phi, wide_phi.into()), (next, wide_next)] {
        for found in func.uses(old).filter(|&found| takes_wide(func, induction, found, signed)).collect::<Vec<Use>>() {
            if let Op::ICmp(_) = func.op(found.inst) {
                let other = setup.emit(func, extend, wide, &[func.operand(found.inst, 1 - found.index)]);
                func.set_operand(found.inst, 1 - found.index, other);
                func.set_operand(found.inst, found.index, new);
                func.set_flags(found.inst, Flags::empty());
            } else {
                let ty = func.ty(found.inst);
                let extended = Builder::before(func, found.inst).resize(new, ty, signed);
                func.replace_inst(found.inst, extended);
            }
        }
        if func.users(old).any(|user| user != phi && user != next) {
            let after_phis = func.first_insertion_point(induction.header).filter(|_| old == phi);
            let position = after_phis.unwrap_or(Position::After(next));
            let low_bits: Value = Builder::new(func, position).resize(new, narrow, false);
            func.replace_all_uses(old, low_bits);
        }
    }
    func.erase(phi);
    func.erase(next);
    Some(())
}

/// Whether a reader of the narrow counter can read the wide one instead.
fn takes_wide(func: &Function, induction: &Induction, found: Use, signed: bool) -> bool {
    match func.op(found.inst) {
        Op::Cast(CastOp::SExt) => signed,
        Op::Cast(CastOp::ZExt) => !signed || func.flags(found.inst).contains(Flags::NNEG),
        Op::ICmp(pred) => {
            // Sign extension keeps the unsigned order too.
            (signed || !pred.is_signed())
                && induction.contains(func.block_of(found.inst))
                && induction.loops.is_invariant(func, induction.id, func.operand(found.inst, 1 - found.index))
        }
        _ => false,
    }
}
