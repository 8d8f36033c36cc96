//! Register allocation whose costs are bytes.
//!
//! Each value keeps one location for its whole life, and moves happen only at sites and on edges. A *wish* is a
//! condition on registers that saves bytes when it holds: a move vanishes, or an instruction compresses. Values are
//! placed in order of bytes at stake per point of life, and any of them may displace others if the total rises.
//! The frame counts as one more register that is always free and has a price.

mod bundles;
mod check;
mod lives;
mod moves;
mod rewrite;
mod search;
mod spill;
mod wishes;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use scrimp_mc::Reg;
use smallvec::SmallVec;

pub use check::check;
pub use lives::TABLE_SCRATCH;

use crate::costs::Role;
use crate::error::Result;
use crate::frame::SlotEstimate;
use crate::program::Unit;
use crate::ranges::Ranges;
use crate::regs::RegSet;
use crate::ssa::{Block, Function, Graph, Slot, Val};
use crate::tuning::Tuning;
use wishes::Wish;

/// Scores count quarters of a byte, so that guesses about unplaced values can be fractions.
const BYTE: i32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Loc {
    Reg(Reg),
    Slot(Slot),
}

#[derive(Clone, Debug)]
pub enum Step {
    /// Never from a slot to a slot.
    Move { to: Loc, from: Loc },
    /// Computes a floating value.
    Make { to: Reg, val: Val },
    /// A node, with the registers of its arguments and of what it defines. A frame address counts as `sp`.
    Node { node: Val, args: SmallVec<[Reg; 8]>, defs: SmallVec<[Reg; 8]> },
}

pub struct Allocation {
    pub steps: SecondaryMap<Block, Vec<Step>>,
    /// Where each parameter of a block is when the block starts.
    pub params: SecondaryMap<Val, Option<Loc>>,
}

/// What the rest of the back end lets the allocator use, and at what price.
#[derive(Clone, Copy)]
pub struct Budget {
    pub registers: RegSet,
    /// Those that only the parameter which arrives in them may have.
    pub inherited: RegSet,
    /// Those that must be saved before use.
    pub saved: RegSet,
    /// The bytes that each saved register costs, and that the first costs on top.
    pub save_price: i32,
    pub frame_price: i32,
}

/// Adds spill slots to `func`. Edges with arguments must have been split, and constants placed.
pub fn allocate(
    func: &mut Function,
    graph: &Graph,
    unit: &Unit,
    slots: &SlotEstimate,
    budget: Budget,
    tuning: Tuning,
) -> Result<Allocation> {
    let mut problem = Problem::new(func, graph, unit, slots, budget);
    let bundles = problem.bundle(func, graph, tuning);
    let mut search = search::Search::new(problem, bundles, budget, tuning.patience);
    search.place_all(tuning);
    spill::serve_spilled(&mut search, func)?;
    let homes = spill::assign_slots(&search, func);
    Ok(rewrite::rewrite(&search, func, graph, &homes))
}

/// Something that needs a location. The first 64 stand for the registers themselves, then come the values, and then
/// the short pieces that carry spilled values through registers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Var(u32);
entity_impl!(Var, "var");

impl Var {
    fn fixed(reg: Reg) -> Var {
        Var(reg.0.into())
    }

    fn of(val: Val) -> Var {
        Var(64 + val.as_u32())
    }
}

#[derive(Clone, Debug, Default)]
struct VarData {
    ranges: Ranges,
    allowed: RegSet,
    wishes: SmallVec<[u32; 4]>,
    uses: SmallVec<[Use; 2]>,
    /// The node or site that writes it straight to its register, with the point after that.
    def: Option<(Val, u32)>,
    /// What living in the frame, or being made again at each use, adds to the score. `None` if that is impossible.
    spill_score: Option<i32>,
    /// The value that it holds, unless it is a register.
    val: Option<Val>,
    /// For a piece, the node before which it is filled.
    filled_at: Option<Val>,
}

#[derive(Clone, Copy, Debug)]
struct Use {
    node: Val,
    block: Block,
    index: u32,
    role: Role,
    /// The point just before the node.
    point: u32,
}

/// A point where registers are overwritten while values live on.
#[derive(Clone, Copy)]
struct Barrier {
    point: u32,
    node: Val,
    overwritten: RegSet,
    /// Registers that are loaded with arguments, and so can keep only those.
    loaded: RegSet,
}

struct Problem {
    vars: PrimaryMap<Var, VarData>,
    wishes: Vec<Wish>,
    barriers: Vec<Barrier>,
    /// The registers that long and short runs of barriers touch, so that a long life can skip them.
    barrier_summaries: [Vec<RegSet>; 2],
    /// The points at which each block starts and at which the next one does.
    spans: SecondaryMap<Block, (u32, u32)>,
    /// The point just before each node.
    points: SecondaryMap<Val, u32>,
    point_count: u32,
    /// The piece that serves an argument of a node, or a definition, in place of the spilled value.
    use_pieces: rustc_hash::FxHashMap<(Val, u32), Var>,
    def_pieces: rustc_hash::FxHashMap<Val, Var>,
}
