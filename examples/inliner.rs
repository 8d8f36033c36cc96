//! An inliner with a cost rule of its own: small functions that make no calls, and larger ones given a constant.
//!
//! ```text
//! cargo run --example inliner -- opt -passes=my-inline -stats program.ll
//! ```

use scrimp::ir::Module;
use scrimp::opt::ipo::inline::{self, Candidate};
use scrimp::opt::{Environment, Pass};

fn main() -> std::process::ExitCode {
    scrimp::cli::main_with(&[Pass::module("my-inline", inline_leaves, "Inline small functions that make no calls")])
}

fn inline_leaves(module: &mut Module, env: &Environment) {
    // The library walks the call graph bottom-up, and asks only about calls that it is sound to inline.
    inline::run_with(module, env, is_worth_it);
}

fn is_worth_it(&Candidate { caller, call, callee, .. }: &Candidate) -> bool {
    let is_leaf = callee.all_insts().all(|inst| callee.call_info(inst).is_none());
    let has_constant = caller.call_args(call).iter().any(|arg| arg.is_const());
    is_leaf && callee.inst_count() <= if has_constant { 12 } else { 4 }
}
