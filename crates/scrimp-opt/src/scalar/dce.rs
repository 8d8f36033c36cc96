//! Erases instructions whose results nobody reads.
//!
//! ```text
//! %a = mul i32 %x, %x
//! %b = add i32 %a, 1      =>      ret i32 %x
//! ret i32 %x
//! ```
//!
//! Only instructions without side effects go. Cycles of dead phis and useless branches are left to `adce`.

use scrimp_ir::{Function, Inst};

use crate::PassContext;
use crate::utils::dead;

/// The pass `dce`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let unused: Vec<Inst> = func.all_insts().filter(|&inst| func.is_unused(inst)).collect();
    cx.count("instructions removed", unused.into_iter().map(|inst| dead::erase_if_dead(func, cx, inst)).sum());
}
