//! Deletes loops that end and do nothing, computing directly what their counters would have reached.
//!
//! ```text
//! loop: %i = phi i32 [0, %entry], [%next, %loop]
//!       %next = add i32 %i, 1
//!       %go = icmp ne i32 %next, %n               =>      ret i32 %n
//!       br i1 %go, label %loop, label %done
//! done: ret i32 %next
//! ```
//!
//! A loop ends if a counter is sure to pass its bound, or if `mustprogress` says so; any other idle loop may be a
//! wait for an interrupt, and stays. A loop that never goes round loses its back edge.

use scrimp_ir::{Block, DomTree, EntitySet, Function, Inst, Op, Use};

use crate::PassContext;
use crate::analysis::induction::{Count, Induction};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::progress::must_progress;
use crate::utils::expander::Expander;
use crate::utils::{dead, edges, loop_form};

/// The pass `loop-deletion`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let loops = Loops::new(func);
    if loops.is_empty() {
        return;
    }
    // Preheaders are worth keeping only if a loop goes.
    let mut copy = func.clone();
    let loops = loop_form::add_preheaders(&mut copy, loops);
    let revision = copy.revision();
    delete_loops(&mut copy, cx, &loops);
    if copy.revision() != revision {
        copy.remove_unreachable_blocks();
        *func = copy;
    }
}

fn delete_loops(func: &mut Function, cx: &PassContext, loops: &Loops) {
    let tree = func.dominators();
    let mut needed: EntitySet<Loop> = EntitySet::new();
    for &block in tree.reverse_postorder() {
        needed.extend(loops.innermost(block).filter(|_| !is_idle(func, cx, &tree, block)));
    }
    let mut always_taken = Vec::new();
    for id in loops.innermost_first() {
        let tests = Induction::new(func, cx, loops, id).map(|found| found.exit_tests(func, &tree)).unwrap_or_default();
        if tests.is_empty() && !loops.latches(func, id).all(|latch| must_progress(func, cx, latch)) {
            needed.insert(id);
        }
        needed.extend(loops.parent(id).filter(|_| needed.contains(id)));
        always_taken.extend(
            tests.into_iter().find(|test| matches!(&test.count, Count::Exactly(count) if count.as_number() == Some(0))),
        );
    }
    for id in loops.outermost_first().filter(|&id| !needed.contains(id)) {
        if func.has_block(loops.header(id)) && delete(func, cx, &tree, loops, id).is_some() {
            cx.count("loops deleted", 1);
        }
    }
    for test in always_taken {
        if func.has_inst(test.branch) {
            edges::jump_to(func, cx, func.block_of(test.branch), test.exit);
            cx.count("back edges removed", 1);
        }
    }
}

/// Whether a block has no effect, and closes no cycle other than a loop.
fn is_idle(func: &Function, cx: &PassContext, tree: &DomTree, block: Block) -> bool {
    let is_harmless =
        |inst| matches!(func.op(inst), Op::Br | Op::CondBr | Op::Switch) || dead::is_removable(func, cx, inst);
    let is_orderly = |succ| tree.rpo_number(succ) > tree.rpo_number(block) || tree.dominates(succ, block);
    !func.is_address_taken(block) && func.insts(block).all(is_harmless) && func.succs(block).all(is_orderly)
}

fn delete(func: &mut Function, cx: &PassContext, tree: &DomTree, loops: &Loops, id: Loop) -> Option<()> {
    let induction = Induction::new(func, cx, loops, id)?;
    let exits: Vec<(Block, Block)> = loops.exit_edges(func, id).collect();
    let &(exiting, exit) = exits.first()?;
    let agrees = |block| func.phis(exit).all(|phi| func.incoming_from(phi, block) == func.incoming_from(phi, exiting));
    if !exits.iter().all(|&(from, to)| to == exit && agrees(from)) {
        return None;
    }
    let is_outside = |found: Use| !induction.contains(func.block_of(found.inst));
    let insts = loops.blocks(id).iter().flat_map(|&block| func.insts(block));
    let results: Vec<Inst> = insts.filter(|&inst| func.uses(inst).any(is_outside)).collect();
    let count = induction.exit_tests(func, tree).pop().filter(|_| exits.len() == 1).map(|test| test.count);
    let last_value =
        |&inst: &Inst| if let Some(Count::Exactly(count)) = &count { induction.last_value(inst, count) } else { None };
    let last_values: Vec<_> = results.iter().map(last_value).collect::<Option<_>>()?;

    let mut expander = Expander::new(cx, func.terminator(induction.preheader), false);
    for (inst, last_value) in results.into_iter().zip(last_values) {
        let value = expander.first_value(func, &last_value);
        func.replace_all_uses(inst, value);
    }
    edges::add_bypass_entries(func, induction.preheader, exiting, exit);
    edges::jump_to(func, cx, induction.preheader, exit);
    loops.blocks(id).iter().for_each(|&block| func.erase_block(block));
    Some(())
}
