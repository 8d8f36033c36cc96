//! Gives floating values a place: one copy for the whole function, or one for each stretch without calls.
//!
//! The allocator has the last word. A copy that gets no register is made again at each use.

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::costs::{Role, remake_cost, role_of, staying_gain};
use crate::frame::SlotEstimate;
use crate::program::Unit;
use crate::ssa::{Block, Function, Graph, Op, Val};

/// Loops are looked at again at most this often to learn whether they call.
const MAX_ROUNDS: usize = 3;

#[derive(Clone, Copy)]
struct Use {
    block: Block,
    position: u32,
    /// The argument of the node there; past its last come those of the block's one edge.
    index: u32,
    stretch: u32,
    role: Role,
    /// The bytes that a copy in a register saves here.
    saving: i32,
}

/// Edges with arguments must have been split. `crossing_price` is what a copy costs beyond its own bytes if it has
/// to live through calls.
pub fn place_constants(func: &mut Function, graph: &Graph, unit: &Unit, slots: &SlotEstimate, crossing_price: i32) {
    let stretches = stretches(func, graph);
    let mut uses = IndexMap::<Val, Vec<Use>, FxBuildHasher>::default();
    for &block in graph.order() {
        let (data, mut stretch) = (&func.blocks[block], stretches[block]);
        for (position, &node) in data.nodes.iter().enumerate() {
            let passed = data.edges.iter().filter(|_| position + 1 == data.nodes.len()).flat_map(|edge| &edge.args);
            for (index, &arg) in
                func.args(node).iter().chain(passed).enumerate().filter(|(_, arg)| func.op(**arg).is_floating())
            {
                let role = role_of(func, node, index);
                let is_free = match (func.op(arg), role) {
                    (Op::Undef, _) => true,
                    (Op::Frame(slot, offset), Role::Access { .. } | Role::Offset | Role::Moved) => {
                        slots.is_near(slot, offset)
                    }
                    (op, _) => op.fixed_register().is_some() && role != Role::Assembly,
                };
                let saving = remake_cost(unit, func, slots, arg, role) + staying_gain(func, node, index);
                if !is_free && (role != Role::Moved || saving > 0) {
                    uses.entry(arg).or_default().push(Use {
                        block,
                        position: position as u32,
                        index: index as u32,
                        stretch,
                        role,
                        saving,
                    });
                }
            }
            stretch = if func.is_call(node) { stretch_after(func, node) } else { stretch };
        }
    }
    let mut copies = Vec::new();
    for (val, mut uses) in uses {
        let own = remake_cost(unit, func, slots, val, Role::Register);
        let gain = |uses: &[Use]| uses.iter().map(|found| found.saving).sum::<i32>() - own;
        uses.sort_by_key(|found| found.stretch);
        let local = || uses.chunk_by(|left, right| left.stretch == right.stretch);
        let in_registers = uses.iter().filter(|found| found.role != Role::Moved).count() as i32;
        let shared = gain(&uses) - crossing_price - in_registers / 2 > local().map(|uses| gain(uses).max(0)).sum();
        for group in if shared { vec![&uses[..]] } else { local().collect() } {
            if gain(group) > 0 {
                copies.push(make_copy(func, graph, val, group));
            } else {
                let needs_register = |found: &&Use| found.role != Role::Moved;
                copies.extend(group.iter().filter(needs_register).map(|&found| make_copy(func, graph, val, &[found])));
            }
        }
    }
    copies.sort_by_key(|&(block, position, _)| (block, position));
    for group in copies.chunk_by(|left, right| left.0 == right.0) {
        let (nodes, mut group) = (&mut func.blocks[group[0].0].nodes, group.iter().peekable());
        for (position, node) in std::mem::take(nodes).into_iter().enumerate() {
            nodes.extend(std::iter::from_fn(|| group.next_if(|copy| copy.1 == position as u32)).map(|copy| copy.2));
            nodes.push(node);
        }
    }
}

/// Points the uses at a new copy, and returns it with the latest place that comes before them all.
fn make_copy(func: &mut Function, graph: &Graph, val: Val, uses: &[Use]) -> (Block, u32, Val) {
    let block = uses.iter().fold(uses[0].block, |block, found| graph.dominators.common_dominator(block, found.block));
    let first = uses.iter().filter(|found| found.block == block).map(|found| found.position).min();
    let position = first.unwrap_or(func.blocks[block].nodes.len() as u32 - 1);
    let copy = func.create(func.op(val), &[], func.nodes[func.blocks[block].nodes[position as usize]].location);
    for found in uses {
        let data = &mut func.blocks[found.block];
        let args = &mut func.nodes[data.nodes[found.position as usize]].args;
        match (found.index as usize).checked_sub(args.len()) {
            Some(passed) => data.edges[0].args[passed] = copy,
            None => args[found.index as usize] = copy,
        }
    }
    (block, position, copy)
}

fn stretch_after(func: &Function, call: Val) -> u32 {
    (func.blocks.len() + call.index()) as u32
}

/// Numbers the stretch in which each block starts. No path within one stretch has a call.
fn stretches(func: &Function, graph: &Graph) -> SecondaryMap<Block, u32> {
    let (mut starts, mut ends) = (SecondaryMap::new(), SecondaryMap::<Block, Option<u32>>::new());
    let mut is_fresh = vec![false; func.blocks.len()];
    for _ in 0..MAX_ROUNDS {
        ends.clear();
        for &block in graph.order() {
            let mut seen = graph.preds(block).iter().filter_map(|edge| ends[edge.from]);
            let common = seen.next().filter(|&first| seen.all(|other| other == first) && !is_fresh[block.index()]);
            starts[block] = common.unwrap_or(block.as_u32());
            let last_call = func.blocks[block].nodes.iter().rfind(|&&node| func.is_call(node));
            ends[block] = Some(last_call.map_or(starts[block], |&call| stretch_after(func, call)));
        }
        let mut settled = true;
        for &block in graph.order().iter().filter(|block| starts[**block] != block.as_u32()) {
            if graph.preds(block).iter().any(|edge| ends[edge.from] != Some(starts[block])) {
                (is_fresh[block.index()], settled) = (true, false);
            }
        }
        if settled {
            break;
        }
    }
    starts
}
