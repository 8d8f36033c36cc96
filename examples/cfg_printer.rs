//! A pass that lists each block with its successors, its immediate dominator and its depth in loops.
//!
//! ```text
//! cargo run --example cfg_printer -- opt -passes=my-cfg -disable-output program.ll
//! ```

use scrimp::ir::Function;
use scrimp::opt::analysis::loops::Loops;
use scrimp::opt::print::FunctionPrinter;
use scrimp::opt::{Pass, PassContext};

fn main() -> std::process::ExitCode {
    scrimp::cli::main_with(&[Pass::printer("my-cfg", print_cfg, "List the edges between blocks")])
}

fn print_cfg(func: &Function, cx: &PassContext) {
    let (printer, dominators, loops) = (FunctionPrinter::new(cx, func), func.dominators(), Loops::new(func));
    // Unlike `println!`, this keeps the functions in order while they are processed in parallel.
    cx.print(format!("{}:\n", cx.name(func.id)));
    for block in func.blocks() {
        let succs: Vec<String> = func.succs(block).map(|succ| printer.label(succ)).collect();
        let idom = dominators.idom(block).map_or("none".to_owned(), |idom| printer.label(idom));
        let (name, depth) = (printer.label(block), loops.block_depth(block));
        cx.print(format!("  {name} -> [{}], dominator {idom}, loop depth {depth}\n", succs.join(", ")));
    }
}
