//! The textbook's local optimizations: constant folding, algebraic identities and strength reduction.
//!
//! ```text
//! %a = add i32 2, 6       =>    8
//! %b = mul i32 %x, 1      =>    %x
//! %c = mul i32 %b, %a     =>    %c = shl i32 %x, 3
//! ```
//!
//! It goes once through a block, and `-stats` tells how many of each it applied. The identities and reductions are
//! [rules](crate::rules) that a solver has proved. Signed division rounds towards zero and a shift does not, so there
//! it trades size for speed; `instcombine` does not.

use scrimp_ir::{BinOp, Block, Builder, Function, Inst, Op, Value, fold};

use crate::PassContext;
use crate::rules::STRENGTH;
use crate::utils::rewrite::Operation;
use crate::utils::simplify::simplify;

/// Runs the pass on one block.
pub fn run(func: &mut Function, block: Block, cx: &PassContext) {
    for inst in func.insts(block).collect::<Vec<_>>() {
        let (what, value) = if let Some(constant) = fold::inst(cx, func, inst) {
            ("constants folded", constant.into())
        } else if let Some(value) = simplify(cx, func, inst) {
            ("algebraic identities applied", value)
        } else if let Some(value) = reduce_strength(func, cx, inst) {
            func.name_after(value, inst, "");
            ("operations reduced in strength", value)
        } else {
            continue;
        };
        cx.count(what, 1);
        func.replace_inst(inst, value);
    }
}

fn reduce_strength(func: &mut Function, cx: &PassContext, inst: Inst) -> Option<Value> {
    if let Some(found) = STRENGTH.find(cx, func, Operation::of(func, inst)) {
        return Some(found.build(cx, &mut Builder::before(func, inst)));
    }
    let (Op::Binary(BinOp::SDiv), &[dividend, divisor]) = (func.op(inst), func.operands(inst)) else { return None };
    let divisor = cx.ctx.as_int(divisor).filter(|divisor| !divisor.is_negative())?;
    let (bits, exponent) = (i64::from(divisor.bits()), i64::from(divisor.exact_log2()?));
    let needs_freeze = !crate::analysis::value_facts::is_never_poison(cx, func, dividend);
    let mut builder = Builder::before(func, inst);
    // Both uses must see the same value, even of `undef`.
    let dividend = if needs_freeze { builder.freeze(dividend) } else { dividend };
    let sign = builder.binary_imm(BinOp::AShr, dividend, bits - 1);
    let bias = builder.binary_imm(BinOp::LShr, sign, bits - exponent);
    let biased = builder.binary(BinOp::Add, dividend, bias);
    Some(builder.binary_imm(BinOp::AShr, biased, exponent))
}
