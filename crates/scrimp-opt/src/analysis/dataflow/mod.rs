//! An iterative data-flow solver, and the three problems of the textbooks on it.

pub mod available;
pub mod liveness;
pub mod reaching;
pub mod variables;

use std::collections::BTreeSet;

pub use fixedbitset::FixedBitSet;
use scrimp_ir::{Block, Function, SecondaryMap};

/// Which way facts travel along the edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A problem for [`solve`]. Its facts form a lattice of finite height, on which `transfer` is monotone.
pub trait Problem {
    type Fact: Clone + PartialEq;

    fn direction(&self) -> Direction;

    /// The fact that changes nothing when it is met with another.
    fn top(&self) -> Self::Fact;

    /// What holds where the flow enters a block, before its neighbours are heard. For most blocks that is `top`.
    fn boundary(&self, block: Block) -> Self::Fact;

    /// Combines the facts of two paths.
    fn meet(&self, fact: &mut Self::Fact, other: &Self::Fact);

    /// Carries a fact through a block.
    fn transfer(&self, block: Block, fact: &mut Self::Fact);
}

/// What holds at the start and at the end of each block. For an unreachable one that is `top`.
#[derive(Clone, Debug)]
pub struct Solution<F: Clone> {
    pub at_start: SecondaryMap<Block, F>,
    pub at_end: SecondaryMap<Block, F>,
}

/// Finds the greatest fixed point.
pub fn solve<P: Problem>(func: &Function, problem: &P) -> Solution<P::Fact> {
    let (tree, is_forward) = (func.dominators(), problem.direction() == Direction::Forward);
    let order = tree.reverse_postorder();
    let position = |number: usize| if is_forward { number } else { order.len() - 1 - number };
    let neighbours = |block: Block, later: bool| {
        let (succs, preds) = (later.then(|| func.succs(block)), (!later).then(|| func.preds(block)));
        succs.into_iter().flatten().chain(preds.into_iter().flatten()).filter(|&other| tree.is_reachable(other))
    };
    let (mut inputs, mut outputs) =
        (SecondaryMap::with_default(problem.top()), SecondaryMap::with_default(problem.top()));
    // Sweeping in the order of the flow takes few rounds: two more than loops are nested, for bit sets.
    let mut pending: BTreeSet<usize> = (0..order.len()).collect();
    let mut cursor = 0;
    while let Some(&next) = pending.range(cursor..).next().or(pending.first()) {
        pending.remove(&next);
        cursor = next + 1;
        let block = order[position(next)];
        let mut fact = problem.boundary(block);
        neighbours(block, !is_forward).for_each(|source| problem.meet(&mut fact, &outputs[source]));
        inputs[block] = fact.clone();
        problem.transfer(block, &mut fact);
        if fact != outputs[block] {
            outputs[block] = fact;
            pending.extend(neighbours(block, is_forward).map(|target| position(tree.rpo_number(target) as usize)));
        }
    }
    let (at_start, at_end) = if is_forward { (inputs, outputs) } else { (outputs, inputs) };
    Solution { at_start, at_end }
}

/// On how many paths a fact must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    /// The meet is union.
    Any,
    /// The meet is intersection.
    All,
}

/// A problem on sets, in which a block turns `x` into `GEN ∪ (x − KILL)`.
#[derive(Clone, Debug)]
pub struct GenKill {
    direction: Direction,
    paths: Paths,
    /// The name of each member.
    pub names: Vec<String>,
    pub generated: SecondaryMap<Block, FixedBitSet>,
    pub killed: SecondaryMap<Block, FixedBitSet>,
    /// See [`Problem::boundary`]. It starts as `top` everywhere.
    pub boundary: SecondaryMap<Block, FixedBitSet>,
}

impl GenKill {
    /// A problem in which no block does anything yet.
    pub fn new(direction: Direction, paths: Paths, names: Vec<String>) -> GenKill {
        let empty = SecondaryMap::with_default(FixedBitSet::with_capacity(names.len()));
        let (generated, killed, boundary) = (empty.clone(), empty.clone(), empty);
        let mut problem = GenKill { direction, paths, names, generated, killed, boundary };
        problem.boundary = SecondaryMap::with_default(problem.top());
        problem
    }
}

impl Problem for GenKill {
    type Fact = FixedBitSet;

    fn direction(&self) -> Direction {
        self.direction
    }

    fn top(&self) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.names.len());
        set.set_range(.., self.paths == Paths::All);
        set
    }

    fn boundary(&self, block: Block) -> FixedBitSet {
        self.boundary[block].clone()
    }

    fn meet(&self, fact: &mut FixedBitSet, other: &FixedBitSet) {
        match self.paths {
            Paths::Any => fact.union_with(other),
            Paths::All => fact.intersect_with(other),
        }
    }

    fn transfer(&self, block: Block, fact: &mut FixedBitSet) {
        fact.difference_with(&self.killed[block]);
        fact.union_with(&self.generated[block]);
    }
}
