//! Prints GEN, KILL, IN and OUT for each block.

use scrimp_ir::Function;

use super::{FunctionPrinter, global_name};
use crate::PassContext;
use crate::analysis::dataflow::{self, FixedBitSet, GenKill};

/// `print<available-exprs>`
pub fn available_exprs(func: &Function, cx: &PassContext) {
    let printer = FunctionPrinter::new(cx, func);
    let sets = sets(func, &printer, &dataflow::available::problem(func, cx, &printer));
    cx.print(format!("Available expressions for function: {}\n{sets}", global_name(cx, func.id)));
}

/// `print<liveness>`
pub fn liveness(func: &Function, cx: &PassContext) {
    let printer = FunctionPrinter::new(cx, func);
    let sets = sets(func, &printer, &dataflow::liveness::problem(func, cx, &printer));
    cx.print(format!("Live variables for function: {}\n{sets}", global_name(cx, func.id)));
}

/// `print<reaching-defs>`
pub fn reaching_defs(func: &Function, cx: &PassContext) {
    let printer = FunctionPrinter::new(cx, func);
    let (problem, definitions) = dataflow::reaching::problem(func, cx, &printer);
    let mut text = format!("Reaching definitions for function: {}\n", global_name(cx, func.id));
    for (name, &inst) in problem.names.iter().zip(&definitions) {
        text += &format!("  {name} in {}: {}\n", printer.operand(func.block_of(inst)), printer.inst(inst));
    }
    cx.print(text + &sets(func, &printer, &problem));
}

/// Solves a problem, and lists its four sets for each reachable block.
pub fn sets(func: &Function, printer: &FunctionPrinter, problem: &GenKill) -> String {
    let (solution, tree) = (dataflow::solve(func, problem), func.dominators());
    let members = |set: &FixedBitSet| set.ones().map(|member| &*problem.names[member]).collect::<Vec<_>>().join(", ");
    let mut text = String::new();
    for block in func.blocks().filter(|&block| tree.is_reachable(block)) {
        text += &format!("{}:\n", printer.operand(block));
        let sets = [&problem.generated, &problem.killed, &solution.at_start, &solution.at_end];
        for (title, sets) in ["GEN", "KILL", "IN", "OUT"].into_iter().zip(sets) {
            text += &format!("  {title:<4} = {{{}}}\n", members(&sets[block]));
        }
    }
    text
}
