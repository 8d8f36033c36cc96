//! Moves instructions down to their users, where that shortens lives.
//!
//! A value made just before its use can take the register that the use wants, and an instruction that comes after
//! the other readers of its operand can overwrite that operand, which is what compression needs.

use cranelift_entity::SecondaryMap;
use scrimp_mc::Opcode;
use smallvec::SmallVec;

use crate::ssa::{Block, Effect, Function, Graph, Op, Val};

/// How many users an address offset may have and still be recomputed for each.
const MAX_COPIES: usize = 2;

/// Where a value is read. The arguments of edges count as read by the terminator.
#[derive(Clone, Copy)]
struct User {
    node: Val,
    block: Block,
    /// Orders the users within a block.
    position: u32,
    /// How many calls come before it in its block.
    calls: u32,
    /// How many pinned nodes come before it in its block.
    pinned: u32,
}

pub fn sink(func: &mut Function, graph: &Graph) {
    let mut users = SecondaryMap::<Val, SmallVec<[User; 1]>>::with_capacity(func.nodes.len());
    // What has been moved to just before each node, last first.
    let mut before = SecondaryMap::<Val, SmallVec<[Val; 2]>>::with_capacity(func.nodes.len());
    let mut homes = SecondaryMap::<Val, Option<(Block, u32)>>::with_capacity(func.nodes.len());
    for &block in graph.order() {
        let mut calls = 0;
        func.blocks[block].params.iter().for_each(|&param| homes[param] = Some((block, 0)));
        for &node in &func.blocks[block].nodes {
            calls += u32::from(func.is_call(node));
            func.defs(node).for_each(|def| homes[def] = Some((block, calls)));
        }
    }
    // Every user is seen before the value's definition, except along back edges, which the terminator stands for.
    for &block in graph.order().iter().rev() {
        let nodes = std::mem::take(&mut func.blocks[block].nodes);
        let is_pinned = |func: &Function, node: Val| func.nodes[node].effect == Effect::Pinned;
        let mut here = User { node: nodes[0], block, position: nodes.len() as u32, calls: 0, pinned: 0 };
        here.calls = nodes.iter().filter(|&&node| func.is_call(node)).count() as u32;
        here.pinned = nodes.iter().filter(|&&node| is_pinned(func, node)).count() as u32;
        let mut kept = Vec::with_capacity(nodes.len());
        for &node in nodes.iter().rev() {
            here = User {
                node,
                position: here.position - 1,
                calls: here.calls - u32::from(func.is_call(node)),
                pinned: here.pinned - u32::from(is_pinned(func, node)),
                block,
            };
            let note =
                |users: &mut SecondaryMap<Val, SmallVec<[User; 1]>>, func: &Function, args: &[Val], user: User| {
                    args.iter().filter(|&&arg| !func.op(arg).is_floating()).for_each(|&arg| users[arg].push(user));
                };
            if kept.is_empty() {
                func.blocks[block].edges.iter().for_each(|edge| note(&mut users, func, &edge.args, here));
            }
            let targets = destinations(func, graph, node, here, &users, &homes);
            if targets.is_empty() {
                note(&mut users, func, func.args(node), here);
                kept.push(node);
            }
            for (index, &target) in targets.iter().enumerate() {
                let moved = if index == 0 { node } else { copy_for(func, node, target.node) };
                before[target.node].push(moved);
                note(&mut users, func, func.args(node), User { node: moved, ..target });
            }
        }
        kept.reverse();
        func.blocks[block].nodes = kept;
    }
    for &block in graph.order() {
        let mut pending = std::mem::take(&mut func.blocks[block].nodes);
        let mut reversed = Vec::with_capacity(pending.len());
        while let Some(node) = pending.pop() {
            reversed.push(node);
            pending.extend(before[node].iter().rev());
        }
        reversed.reverse();
        func.blocks[block].nodes = reversed;
    }
}

fn copy_for(func: &mut Function, node: Val, user: Val) -> Val {
    let copy = func.nodes.push(func.nodes[node].clone());
    func.nodes[user].args.iter_mut().filter(|arg| **arg == node).for_each(|arg| *arg = copy);
    copy
}

/// The users before which a node should be computed instead; none if it stays.
fn destinations(
    func: &Function,
    graph: &Graph,
    node: Val,
    here: User,
    users: &SecondaryMap<Val, SmallVec<[User; 1]>>,
    homes: &SecondaryMap<Val, Option<(Block, u32)>>,
) -> SmallVec<[User; MAX_COPIES]> {
    let data = &func.nodes[node];
    let (Op::Inst(inst), Effect::Pure | Effect::Reads, own) = (data.op, data.effect, &users[node][..]) else {
        return SmallVec::new();
    };
    let variables = || data.args.iter().copied().filter(|&arg| !func.op(arg).is_floating());
    // Whether an operand is in a register at `user` anyway, as far as its other readers show.
    let outlives = |arg: Val, user: &User| {
        users[arg].iter().rev().take(32).any(|other| match other.block == user.block {
            true => other.position >= user.position,
            false => graph.dominators.dominates(user.block, other.block),
        })
    };
    let is_far = |user: &User| user.block != here.block || user.calls != here.calls;
    let is_passed = |user: &User| func.site(user.node).is_some();
    let is_worthwhile = |user: &User| {
        let dying = variables().filter(|&arg| !outlives(arg, user));
        let is_fresh = |arg: Val| homes[arg] == Some((here.block, here.calls));
        let ends_block = func.blocks[user.block].nodes.last().is_none_or(|&last| last == user.node);
        let on_edge = ends_block && !func.args(user.node).contains(&node);
        match dying.clone().count() {
            _ if data.effect == Effect::Reads
                && (user.block != here.block || user.pinned != here.pinned || is_far(user)) =>
            {
                false
            }
            // An edge of its own would cost a jump.
            _ if user.block != here.block && on_edge && func.blocks[user.block].nodes.len() == 1 => false,
            0 => true,
            // One life is traded for another. An operand that is made here could have been overwritten here.
            1 => data.effect == Effect::Pure && !dying.clone().any(is_fresh),
            _ => false,
        }
    };
    match own {
        [user] if is_worthwhile(user) => own.into(),
        [first, second] if inst.op == Opcode::Addi && data.effect == Effect::Pure && first.node != second.node => {
            let repeats = own.iter().all(is_passed)
                && own.iter().any(is_far)
                && variables().all(|arg| own.iter().any(|user| outlives(arg, user)));
            if repeats { own.into() } else { SmallVec::new() }
        }
        _ => SmallVec::new(),
    }
}
