//! Live variables: those whose value may still be read.
//!
//! GEN holds what a block may read before it assigns it, and KILL what it surely assigns. A phi reads at the end of
//! the predecessor. Globals are live when the function returns.

use scrimp_ir::{Function, ModRef, ModuleView, Op, Value};

use super::variables::{Effect, Variables};
use super::{Direction, GenKill, Paths};
use crate::print::FunctionPrinter;

/// The problem, whose members are the variables and then the temporaries.
pub fn problem(func: &Function, module: &ModuleView, printer: &FunctionPrinter) -> GenKill {
    let variables = Variables::new(func, module, printer);
    let temporaries = variables.temporaries(func);
    let member = |value: Value| Some(variables.iter().len() + temporaries.get_index_of(&value)?);
    let names =
        variables.iter().map(|found| found.name.clone()).chain(temporaries.iter().map(|&value| printer.operand(value)));
    let mut problem = GenKill::new(Direction::Backward, Paths::Any, names.collect());
    let (exposed, globals) = (variables.numbers(|found| found.is_exposed), variables.numbers(|found| found.is_global));
    for block in func.blocks() {
        let (read, assigned) = (&mut problem.generated[block], &mut problem.killed[block]);
        for inst in func.insts_rev(block) {
            let effect = variables.effect(func, module, inst);
            let stored = if let Effect::Stores(number) = effect { Some(number) } else { None };
            for number in stored.into_iter().chain(member(inst.into())) {
                read.remove(number);
                assigned.insert(number);
            }
            match effect {
                Effect::Loads(number) => read.insert(number),
                Effect::Indirect(access) if access.contains(ModRef::READ) => read.extend(exposed.iter().copied()),
                _ => {}
            }
            match func.op(inst) {
                Op::Phi => func.incoming(inst).for_each(|(value, pred)| problem.boundary[pred].extend(member(value))),
                _ => read.extend(func.operands(inst).iter().filter_map(|&operand| member(operand))),
            }
        }
        if matches!(func.op(func.terminator(block)), Op::Ret | Op::Resume) {
            problem.boundary[block].extend(globals.iter().copied());
        }
    }
    problem
}
