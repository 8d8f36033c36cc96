//! Recognizes sign extensions that lifted machine code spells out.
//!
//! ```text
//! %sign = ashr i32 %x, 31
//! %high = shl i64 (zext %sign), 32
//! %r = or i64 %high, (zext %x)        =>    %r = sext i32 %x to i64
//! ```
//!
//! Both halves must come from one value, and both shifts must match its width. The forms are
//! [rules](crate::rules::SIGN_EXTENSION) that a solver has proved.

use scrimp_ir::{Builder, Function};

use crate::PassContext;
use crate::rules::SIGN_EXTENSION;
use crate::utils::dead::replace_and_erase;
use crate::utils::rewrite::Operation;
use crate::utils::simplify::simplify;

/// Runs the pass.
pub fn run(func: &mut Function, cx: &PassContext) {
    for inst in func.all_insts().collect::<Vec<_>>() {
        if !func.has_inst(inst) || !func.ty(inst).is_int() {
            continue;
        }
        // A lifter masks after every step, which would hide the pattern.
        if let Some(value) = simplify(cx, func, inst) {
            replace_and_erase(func, cx, inst, value);
        } else if let Some(found) = SIGN_EXTENSION.find(cx, func, Operation::of(func, inst)) {
            let extension = found.build(cx, &mut Builder::before(func, inst));
            func.name_after(extension, inst, "");
            replace_and_erase(func, cx, inst, extension);
            cx.count("sign extensions recognized", 1);
        }
    }
}
