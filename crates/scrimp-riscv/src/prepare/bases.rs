//! Lets accesses to nearby addresses share one base, chosen so that the most of them compress.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_mc::{Inst, Isa, Opcode, Reg, load_constant, split_hi_lo};

use crate::costs::access_size;
use crate::frame::SlotEstimate;
use crate::program::Sym;
use crate::ssa::{Block, Function, Graph, Op, Slot, Val, fits_immediate, is_access};

/// How many bases are priced for one group of addresses.
const CANDIDATES: usize = 12;

/// What addresses are offsets from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Absolute,
    Symbol(Sym),
    Slot(Slot),
    /// A pointer in a register, between two calls of one block.
    Pointer(Val, Block, u32),
}

#[derive(Clone, Copy)]
struct Reference {
    offset: i32,
    user: Val,
    index: usize,
    /// The load or store whose address it is.
    access: Option<Inst>,
}

pub fn share_bases(func: &mut Function, graph: &Graph, isa: Isa, slots: &SlotEstimate) {
    let mut groups = IndexMap::<Origin, Vec<Reference>, FxBuildHasher>::default();
    for &block in graph.order() {
        let mut calls = 0;
        for &user in &func.blocks[block].nodes {
            for (index, &arg) in func.args(user).iter().enumerate() {
                let access = match func.op(user) {
                    Op::Inst(inst) if index == 0 && is_access(inst.op) => Some(inst),
                    _ => None,
                };
                let (origin, offset) = match (func.op(arg), access) {
                    (Op::Address(sym, offset), _) => (Origin::Symbol(sym), offset),
                    (Op::Frame(slot, offset), _) if !slots.is_near(slot, offset) => (Origin::Slot(slot), offset),
                    (Op::Const(address), Some(_)) => (Origin::Absolute, address),
                    (op, Some(inst))
                        if !op.is_floating() && access_size(inst, 0, isa) < access_size(inst, inst.imm, isa) =>
                    {
                        (Origin::Pointer(arg, block, calls), 0)
                    }
                    _ => continue,
                };
                let offset = offset.wrapping_add(access.map_or(0, |inst| inst.imm));
                groups.entry(origin).or_default().push(Reference { offset, user, index, access });
            }
            calls += u32::from(func.is_call(user));
        }
    }
    let mut inserted = IndexMap::<Val, Vec<Val>, FxBuildHasher>::default();
    for (origin, mut references) in groups {
        let first_user = references[0].user;
        references.sort_by_key(|reference| reference.offset);
        let mut rest = &references[..];
        while let Some(lowest) = rest.first().map(|reference| reference.offset) {
            let reach = if matches!(origin, Origin::Pointer(..)) { 128 } else { 2048 };
            let near = rest
                .split_off(..rest.partition_point(|other| i64::from(other.offset) - i64::from(lowest) < reach))
                .unwrap_or_default();
            let anchor = choose_anchor(origin, near, isa);
            let base = match origin {
                Origin::Absolute => func.constant(anchor),
                Origin::Symbol(sym) => func.floating(Op::Address(sym, anchor)),
                Origin::Slot(slot) => func.floating(Op::Frame(slot, anchor)),
                Origin::Pointer(..) if anchor == 0 => continue,
                Origin::Pointer(pointer, ..) => add_before(func, &mut inserted, first_user, pointer, anchor),
            };
            for &Reference { offset, user, index, access } in near {
                let distance = offset.wrapping_sub(anchor);
                func.nodes[user].args[index] = match access {
                    None if distance != 0 => add_before(func, &mut inserted, user, base, distance),
                    _ => base,
                };
                if let Some(inst) = access {
                    func.nodes[user].op = Op::Inst(Inst { imm: distance, ..inst });
                }
            }
        }
    }
    for &block in graph.order().iter().filter(|_| !inserted.is_empty()) {
        let with_inserted = |node: &Val| inserted.get(node).into_iter().flatten().copied().chain([*node]);
        func.blocks[block].nodes = func.blocks[block].nodes.iter().flat_map(with_inserted).collect();
    }
}

fn add_before(
    func: &mut Function,
    inserted: &mut IndexMap<Val, Vec<Val>, FxBuildHasher>,
    user: Val,
    base: Val,
    imm: i32,
) -> Val {
    let sum = func.create(Op::Inst(Inst { imm, ..Inst::new(Opcode::Addi) }), &[base], func.nodes[user].location);
    inserted.entry(user).or_default().push(sum);
    sum
}

/// The offset of the base that makes sorted references the smallest.
fn choose_anchor(origin: Origin, references: &[Reference], isa: Isa) -> i32 {
    let lowest = references[0].offset;
    let rounded = match origin {
        Origin::Absolute => Some(split_hi_lo(lowest).0 << 12),
        Origin::Pointer(..) => Some(0),
        _ => None,
    };
    let cost = |&anchor: &i32| {
        let base = match origin {
            Origin::Absolute if anchor != 0 => load_constant(Reg::A0, anchor, isa).size(),
            // The byte beyond the `addi` is for the register that it takes.
            Origin::Pointer(..) if anchor != 0 => 5,
            _ => 0,
        };
        let reference = |reference: &Reference| match (reference.offset.wrapping_sub(anchor), reference.access) {
            (distance, _) if !fits_immediate(distance) => 1 << 12,
            (distance, Some(inst)) => access_size(inst, distance, isa),
            (distance, None) => 4 * u32::from(distance != 0),
        };
        u64::from(base) + references.iter().map(reference).map(u64::from).sum::<u64>()
    };
    let spread = references.iter().step_by(references.len().div_ceil(CANDIDATES)).map(|reference| reference.offset);
    let reaches_all =
        |anchor: &i32| references.iter().all(|reference| fits_immediate(reference.offset.wrapping_sub(*anchor)));
    rounded.into_iter().filter(reaches_all).chain(spread).min_by_key(cost).unwrap_or(lowest)
}
