//! A pass that erases unused instructions, with the whole `scrimp` command line around it.
//!
//! ```text
//! cargo run --example dead_code -- opt -passes=my-dce -stats program.ll
//! ```

use scrimp::ir::{Function, Inst};
use scrimp::opt::{Pass, PassContext};

fn main() -> std::process::ExitCode {
    scrimp::cli::main_with(&[Pass::function("my-dce", erase_dead_code, "Erase unused instructions")])
}

fn erase_dead_code(func: &mut Function, cx: &PassContext) {
    let mut pending: Vec<Inst> = func.all_insts().collect();
    while let Some(inst) = pending.pop() {
        if func.has_inst(inst) && cx.is_dead(func, inst) {
            // Its operands may have had no other user.
            pending.extend(func.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            func.erase(inst);
            cx.count("instructions erased", 1);
        }
    }
}
