//! Reaching definitions: the assignments whose value a variable may still hold.
//!
//! A definition is a store to a variable, or the instruction that computes a temporary. GEN holds a block's last
//! definition of each variable, and KILL all other definitions of those variables. A call or a store through a
//! pointer kills nothing, since it may leave the variable alone.

use scrimp_ir::{Function, Inst, ModuleView};

use super::variables::{Effect, Variables};
use super::{Direction, GenKill, Paths};
use crate::print::FunctionPrinter;

/// The problem, and the instruction behind each member. The third definition is named `d3:x` if it assigns `x`.
pub fn problem(func: &Function, module: &ModuleView, printer: &FunctionPrinter) -> (GenKill, Vec<Inst>) {
    let variables = Variables::new(func, module, printer);
    let temporaries = variables.temporaries(func);
    let (mut definitions, mut names) = (Vec::new(), Vec::new());
    let mut by_variable = vec![Vec::new(); variables.iter().len()];
    for inst in func.all_insts() {
        let (target, variable) = match variables.effect(func, module, inst) {
            Effect::Stores(number) => (variables.get(number).name.clone(), Some(number)),
            _ if temporaries.contains(&scrimp_ir::Value::from(inst)) => (printer.operand(inst), None),
            _ => continue,
        };
        variable.into_iter().for_each(|number| by_variable[number].push(definitions.len()));
        definitions.push((inst, variable));
        names.push(format!("d{}:{target}", definitions.len()));
    }

    let mut problem = GenKill::new(Direction::Forward, Paths::Any, names);
    let mut last_assigned_in = vec![None; by_variable.len()];
    for (member, &(inst, variable)) in definitions.iter().enumerate().rev() {
        let block = func.block_of(inst);
        if variable.is_none_or(|number| last_assigned_in[number].replace(block) != Some(block)) {
            problem.generated[block].insert(member);
            let rivals = variable.into_iter().flat_map(|number| &by_variable[number]);
            problem.killed[block].extend(rivals.copied().filter(|&rival| rival != member));
        }
    }
    (problem, definitions.into_iter().map(|(inst, _)| inst).collect())
}
