//! Sparse conditional constant propagation, with ranges of integers.
//!
//! ```text
//! loop: %x = phi i32 [1, %entry], [%y, %next]
//!       %one = icmp eq i32 %x, 1                    =>    %x and %y are 1, and %other never runs
//!       br i1 %one, label %next, label %other
//! next: %y = phi i32 [%x, %loop], [2, %other]
//! ```
//!
//! The solver starts from the belief that nothing runs and nothing has a value, and widens it until every
//! instruction of every reached block agrees. What is then still believed holds for each execution.

mod lattice;
mod solver;

use scrimp_ir::{Block, Function, Inst, Op, Type, Value};

pub(crate) use solver::{Findings, Solver};

use crate::PassContext;
use crate::utils::{dead, edges, range_rewrites};

/// The pass `sccp`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let funcs = [&*func];
    let mut solver = Solver::new(cx, &funcs);
    solver.open(0);
    let findings = solver.solve();
    apply(func, cx, &findings[0]);
}

/// Replaces what is constant, simplifies what has a range, and deletes what never runs.
pub(crate) fn apply(func: &mut Function, cx: &PassContext, findings: &Findings) {
    let (reached, unreached): (Vec<Block>, Vec<Block>) = func.blocks().partition(|&block| findings.is_reached(block));
    let insts: Vec<Inst> = reached.iter().flat_map(|&block| func.insts(block)).collect();
    let mut replaced = Vec::new();
    for value in func.args().chain(insts.iter().map(|&inst| inst.into())) {
        if !func.is_unused(value)
            && func.ty(value) != Type::TOKEN
            && let Some(constant) = findings.belief(func, value).constant(&func.ctx, func.ty(value))
        {
            func.replace_all_uses(value, constant);
            replaced.push(value);
        }
    }
    cx.count("values replaced by constants", replaced.len());
    cx.count("blocks removed", unreached.len());

    reached.iter().for_each(|&block| drop_untaken_edges(func, cx, findings, block));
    let first = func.first_non_phi(func.entry());
    if reached.is_empty() && func.op(first) != Op::Unreachable {
        edges::cut_off(func, first);
    }
    if !unreached.is_empty() {
        func.remove_unreachable_blocks();
    }
    for value in replaced {
        dead::erase_if_dead(func, cx, value);
    }

    let range_of = |func: &Function, value: Value| {
        let belief = findings.belief(func, value);
        belief.range(func.ty(value)).filter(|_| !belief.rests_on_undef())
    };
    for inst in insts {
        if func.has_inst(inst) {
            range_rewrites::apply(func, cx, inst, &range_of);
        }
    }
}

fn drop_untaken_edges(func: &mut Function, cx: &PassContext, findings: &Findings, block: Block) {
    let branch = func.terminator(block);
    if !matches!(func.op(branch), Op::CondBr | Op::Switch)
        || func.succs(block).all(|succ| findings.is_taken(block, succ))
    {
        return;
    }
    let mut taken = func.succs(block).filter(|&succ| findings.is_taken(block, succ));
    let first = taken.next();
    let is_the_only = taken.all(|other| Some(other) == first);
    drop(taken);
    match first {
        // The condition comes from a call that never returns.
        None => edges::cut_off(func, branch),
        Some(target) if is_the_only => edges::jump_to(func, cx, block, target),
        Some(_) => {
            edges::retain_cases(func, branch, |_, _, target| findings.is_taken(block, target));
            if !findings.is_taken(block, func.operand(branch, 1).block()) {
                edges::make_default_unreachable(func, branch);
            }
        }
    }
}
