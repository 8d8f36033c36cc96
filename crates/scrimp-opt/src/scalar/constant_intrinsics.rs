//! Answers the questions that a program asks the compiler: `llvm.is.constant` and `llvm.objectsize`.
//!
//! ```text
//! %known = call i1 @llvm.is.constant.i32(i32 %x)    =>    false
//! ```
//!
//! "Not known" is always a sound answer, but inlining may bring a better one. So `instcombine` answers only what is
//! known, and this pass, which belongs after the last inlining, answers the rest.

use scrimp_ir::{ApInt, Const, Function, Inst, Intrinsic, ModuleView, Op, fold};

use crate::PassContext;
use crate::utils::simplify::strip_offsets;

/// Runs the pass.
pub fn run(func: &mut Function, cx: &PassContext) {
    let calls: Vec<Inst> = func.all_insts().filter(|&inst| matches!(func.op(inst), Op::Call(..))).collect();
    for call in calls {
        let answer = match cx.called_intrinsic(func, call) {
            Some(Intrinsic::IsConstant) => fold::inst(cx, func, call).unwrap_or_else(|| cx.ctx.bool(false)),
            Some(Intrinsic::ObjectSize) => object_size(cx, func, call).unwrap_or_else(|| {
                let wants_upper_bound = cx.ctx.is_zero(func.operand(call, 2));
                cx.ctx.int(func.ty(call), -i64::from(wants_upper_bound))
            }),
            _ => continue,
        };
        func.replace_inst(call, answer);
        cx.count("questions answered", 1);
    }
}

/// The result of a call of `llvm.objectsize` whose pointer is a fixed distance into a variable.
pub fn object_size(module: &ModuleView, func: &Function, call: Inst) -> Option<Const> {
    let ctx = &*module.ctx;
    module.called_intrinsic(func, call).filter(|&which| which == Intrinsic::ObjectSize)?;
    let (base, offset, _) = strip_offsets(module, func, func.operand(call, 1));
    let (ty, offset) = match func.def(base) {
        Some((Op::Alloca { ty, .. }, &[count])) if ctx.as_i64(count) == Some(1) => (ty, offset),
        _ => {
            let (id, start) = fold::global_offset(module, base.as_const()?)?;
            module[id].as_variable()?.init.filter(|_| !module[id].linkage.is_interposable())?;
            (module[id].value_type, start.wrapping_add(offset))
        }
    };
    let left = module.layout.size_of(ctx, ty).saturating_sub(offset as u64);
    Some(ctx.apint(ApInt::new(func.ty(call).int_bits()?, left)))
}
