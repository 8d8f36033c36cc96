//! Constant propagation through arguments, results and private variables.
//!
//! ```text
//! define internal i32 @scale(i32 %x, i32 %by)      =>    %by is 4 within @scale
//! ... call i32 @scale(i32 %a, i32 4) ...                 (if every call passes 4)
//! ```
//!
//! This is the solver of `sccp`, run on all functions at once. A parameter is followed only if every call is in
//! sight, a result only if the body here is the one that runs, and a variable only if nothing but plain loads and
//! stores of its whole value mention it. Parameters, results and stores that become useless are left to other passes.

use rayon::prelude::*;
use scrimp_ir::{AttrKind, Const, EntityRef, Function, GlobalId, Inst, Module, Op};

use crate::scalar::sccp::{self, Findings, Solver};
use crate::{Environment, Pass};

/// The pass `ipsccp`.
pub fn run(module: &mut Module, env: &Environment) {
    let findings = solve(module);
    let used_pointers = |func: &Function| func.args().filter(|&it| func.ty(it).is_ptr() && !func.is_unused(it)).count();
    let before: Vec<usize> = module.bodies.iter().map(used_pointers).collect();
    let cx = env.context(&module.view);
    let bodies: Vec<&mut Function> = module.bodies.iter_mut().collect();
    bodies.into_par_iter().zip(findings).filter(|(func, _)| !Pass::is_frozen(&cx, func.id)).for_each(
        |(func, findings)| {
            sccp::apply(func, &cx, &findings);
        },
    );
    for (func, _) in module.bodies.iter().zip(before).filter(|&(func, before)| used_pointers(func) < before) {
        super::function_attrs::allow_arguments_as_globals(&mut module.view, func.id);
    }
}

fn solve(module: &Module) -> Vec<Findings> {
    let escapes = find_escapes(module);
    let is_private = |id: GlobalId| module[id].linkage.is_local() && !escapes[id.index()];
    let funcs: Vec<&Function> = module.bodies.iter().collect();
    let mut solver = Solver::new(module, &funcs);
    for (index, func) in funcs.iter().enumerate() {
        // Assembly text in a naked function reads its parameters and sets its result.
        let is_naked = module.has_fn_attr(func.id, AttrKind::Naked);
        if is_private(func.id) && !is_naked {
            solver.close(index)
        } else {
            solver.open(index)
        }
        if module[func.id].linkage.is_exact() && !is_naked {
            solver.follow_result(func.id);
        }
    }
    for (id, global) in module.globals() {
        // A linker script may leave a section of its own uninitialized, or fill it with something else.
        if let Some(variable) = global.as_variable().filter(|variable| !variable.externally_initialized)
            && let Some(initial) = variable.init.filter(|_| is_private(id) && global.section.is_none())
        {
            solver.follow_variable(id, initial);
        }
    }
    solver.solve()
}

/// For each global, whether it is mentioned other than by a plain call, load or store of its own type.
fn find_escapes(module: &Module) -> Vec<bool> {
    let mut escapes = vec![false; module.global_capacity()];
    let mut escape = |constant: Const| module.ctx.for_each_global(constant, |id| escapes[id.index()] = true);
    module.globals().flat_map(|(_, global)| global.operands()).for_each(&mut escape);
    for func in module.bodies.iter() {
        // Such a function keeps its instructions, so it could pass on an `undef` that others took for a constant.
        let is_frozen = Pass::is_frozen(module, func.id);
        for inst in func.all_insts() {
            let followed = followed_operand(module, func, inst).filter(|_| !is_frozen);
            let others = func.operands(inst).iter().enumerate().filter(|&(index, _)| Some(index) != followed);
            others.filter_map(|(_, operand)| operand.as_const()).for_each(&mut escape);
        }
    }
    escapes
}

fn followed_operand(module: &Module, func: &Function, inst: Inst) -> Option<usize> {
    let (index, ty) = match func.op(inst) {
        Op::Load(access) if access.is_plain() => (0, func.ty(inst)),
        Op::Store(access) if access.is_plain() => (1, func.ty(func.operand(inst, 0))),
        Op::Call(..) | Op::Invoke(_) => (0, func.call_info(inst)?.function_type),
        _ => return None,
    };
    (module[module.ctx.as_global(func.operand(inst, index))?].value_type == ty).then_some(index)
}
