//! Chooses the instructions of paired blocks that are to become one, by the bytes that this should save.
//!
//! Two blocks are aligned by dynamic programming with two states: the sides run together, or apart. Parting costs a
//! branch on the side, and meeting again a jump. All scores are in tenths of a byte.

use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Block, Inst, Op, Value};

use super::matching::can_match;
use super::profile::Profile;
use crate::cost::{BYTE, Feature};

/// Blocks that would need a larger table than this are aligned by position.
const MAX_CELLS: usize = 1 << 16;
/// What an outliner spends on sharing a sequence between two places.
const OUTLINING_COST: i32 = 8 * BYTE;
const IMPOSSIBLE: i32 = i32::MIN / 2;

/// A way to fuse two arms.
pub struct Plan {
    pub arms: [Block; 2],
    /// The instructions that become one. Those of a block come together and in order.
    pub matches: Vec<[Inst; 2]>,
    /// The estimated saving.
    pub gain: i32,
    /// What an outliner might save on the same instructions.
    pub repeats: i32,
    /// How often the fused code has to ask which side is running.
    pub partings: usize,
}

/// Aligns pairs of blocks, each of which comes after those that lead to it. No block may be in two pairs.
pub fn plan(profile: &Profile, arms: [Block; 2], pairs: &[[Block; 2]]) -> Option<Plan> {
    let weight = |feature| profile.table.weight(feature);
    let (meeting, parting) = (weight(Feature::Jump), weight(Feature::Test) + weight(Feature::Branch));
    let partners = pairs.iter().map(|&[left, right]| (left, right)).collect();
    let mut aligner = Aligner { profile, arms, partners, meeting, parting };
    let mut aligned = aligner.align_all(pairs);
    // An edge is shared only if both its targets start with a match, which was first taken on trust.
    let hoped = aligner.partners.len();
    aligner.partners = aligned.iter().filter_map(|pair| aligner.joined_start(&pair.matches)).collect();
    if aligner.partners.len() < hoped && aligned.iter().any(|pair| !pair.matches.is_empty()) {
        aligned = aligner.align_all(pairs);
    }
    let matches: Vec<[Inst; 2]> = aligned.into_iter().flat_map(|pair| pair.matches).collect();
    (!matches.is_empty()).then(|| aligner.appraise(matches))
}

struct Aligner<'a> {
    profile: &'a Profile<'a>,
    arms: [Block; 2],
    /// The right block that each left one is expected to start together with.
    partners: FxHashMap<Block, Block>,
    meeting: i32,
    parting: i32,
}

struct Aligned {
    matches: Vec<[Inst; 2]>,
    score: i32,
    /// The pair whose shared edge first leads here.
    parent: Option<usize>,
}

impl Aligner<'_> {
    /// Aligns each pair, and gives up the groups that shared edges connect and that do not pay as a whole.
    fn align_all(&self, pairs: &[[Block; 2]]) -> Vec<Aligned> {
        let func = self.profile.func;
        let mut parents: FxHashMap<Block, usize> = FxHashMap::default();
        let mut aligned: Vec<Aligned> = Vec::with_capacity(pairs.len());
        for (index, &blocks) in pairs.iter().enumerate() {
            let parent = parents.get(&blocks[0]).copied();
            let (score, matches) = self.align(blocks, parent.is_some());
            if matches.last().is_some_and(|&[last, _]| func.op(last).is_terminator()) {
                for [left, right] in self.targets(blocks).0 {
                    if self.partners.get(&left) == Some(&right) {
                        parents.entry(left).or_insert(index);
                    }
                }
            }
            aligned.push(Aligned { matches, score, parent });
        }
        for index in (0..aligned.len()).rev() {
            if let Some(parent) = aligned[index].parent {
                aligned[parent].score += aligned[index].score.max(-self.parting);
            }
        }
        let mut is_dropped = vec![false; aligned.len()];
        for (index, pair) in aligned.iter_mut().enumerate() {
            let is_kept = match pair.parent {
                Some(parent) if !is_dropped[parent] => pair.score > -self.parting,
                Some(_) => pair.score > self.meeting,
                None => pair.score > 0,
            };
            if !is_kept {
                is_dropped[index] = true;
                pair.matches.clear();
            }
        }
        aligned
    }

    fn joined_start(&self, matches: &[[Inst; 2]]) -> Option<(Block, Block)> {
        let (func, first) = (self.profile.func, *matches.first()?);
        let blocks = first.map(|inst| func.block_of(inst));
        (blocks.map(|block| func.first_non_phi(block)) == first).then_some(blocks.into())
    }

    /// The best score for two blocks, and the matches that earn it.
    fn align(&self, blocks: [Block; 2], starts_together: bool) -> (i32, Vec<[Inst; 2]>) {
        let [lefts, rights] = blocks.map(|block| self.profile.body(block).collect::<Vec<Inst>>());
        let (rows, columns) = (lefts.len() + 1, rights.len() + 1);
        // In a band around the diagonal, which for long blocks is the diagonal alone.
        let band = if rows * columns <= MAX_CELLS { columns } else { (MAX_CELLS / rows).clamp(1, columns) };
        let start = |row: usize| (row * columns / rows).saturating_sub(band / 2).min(columns - band);
        let cell = |row: usize, column: usize| {
            (column < columns).then_some(())?;
            column.checked_sub(start(row)).filter(|&offset| offset < band).map(|offset| row * band + offset)
        };
        // The best score for the rest of both blocks, if the sides are together and if they are apart.
        let mut table = vec![[IMPOSSIBLE; 2]; rows * band];
        let rest = |table: &[[i32; 2]], row: usize, column: usize| match (row + 1 == rows, column + 1 == columns) {
            (true, true) => [0, 0],
            (true, _) | (_, true) => [-self.parting, 0],
            _ => cell(row, column).map_or([-self.parting, 0], |cell| table[cell]),
        };
        let matched = |table: &[[i32; 2]], row: usize, column: usize| {
            self.score([lefts[row], rights[column]])
                .map_or(IMPOSSIBLE, |score| score + rest(table, row + 1, column + 1)[0])
        };
        for row in (0..rows - 1).rev() {
            for column in (start(row)..(start(row) + band).min(columns - 1)).rev() {
                let skipped = rest(&table, row + 1, column)[1].max(rest(&table, row, column + 1)[1]);
                let matched = matched(&table, row, column);
                table[row * band + column - start(row)] =
                    [matched.max(skipped - self.parting), skipped.max(matched - self.meeting)];
            }
        }

        let (mut row, mut column, mut is_apart) = (0, 0, !starts_together);
        let (score, mut matches) = (rest(&table, 0, 0)[usize::from(is_apart)], Vec::new());
        while row + 1 < rows && column + 1 < columns && cell(row, column).is_some() {
            let best = rest(&table, row, column)[usize::from(is_apart)];
            is_apart = best != matched(&table, row, column) - if is_apart { self.meeting } else { 0 };
            if !is_apart {
                matches.push([lefts[row], rights[column]]);
                (row, column) = (row + 1, column + 1);
            } else if rest(&table, row + 1, column)[1] >= rest(&table, row, column + 1)[1] {
                row += 1;
            } else {
                column += 1;
            }
        }
        (score, matches)
    }

    /// What matching two instructions saves, as far as can be told without knowing the other matches.
    #[inline]
    fn score(&self, insts: [Inst; 2]) -> Option<i32> {
        let Profile { func, module, insts: summaries, .. } = self.profile;
        if summaries[insts[0]].0 != summaries[insts[1]].0 || !can_match(func, module, insts) {
            return None;
        }
        let may_become_one = |values: [Value; 2]| {
            let [Some(left), Some(right)] = [0, 1].map(|side| self.inner(side, values[side])) else { return false };
            summaries[left].0 == summaries[right].0
        };
        let choices = self.choices(insts, &may_become_one);
        // The same choice often serves several instructions.
        let cost: i32 = choices.map(|values| self.choice_cost(insts[0], values)).sum::<i32>() * 3 / 4;
        Some(summaries[insts[0]].1.min(summaries[insts[1]].1) - cost - self.end_cost(insts).0)
    }

    /// The instruction behind a value, if it is within the arm of a side.
    fn inner(&self, side: usize, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.profile.tree.dominates(self.arms[side], self.profile.func.block_of(inst)))
    }

    /// The operands that differ, in the better order if there are two.
    fn choices(&self, insts: [Inst; 2], is_one: &impl Fn([Value; 2]) -> bool) -> impl Iterator<Item = [Value; 2]> {
        let func = self.profile.func;
        let [lefts, rights] = insts.map(|inst| func.operands(inst));
        let differs = move |values: &[Value; 2]| values[0] != values[1] && !is_one(*values);
        let is_crossed =
            func.op(insts[0]).is_commutative() && !differs(&[lefts[0], rights[1]]) && !differs(&[lefts[1], rights[0]]);
        let pairs = lefts.iter().zip(rights).map(|(&left, &right)| [left, right]);
        pairs.filter(move |values| !is_crossed && values[0].as_block().is_none() && differs(values))
    }

    fn choice_cost(&self, user: Inst, values: [Value; 2]) -> i32 {
        let Profile { func, table, .. } = self.profile;
        let is_address = func.accessed_address(user) == Some(values[0]);
        let cost = |side: usize| match (func.def(values[side]), self.inner(side, values[side])) {
            (Some((Op::Gep(_), _)), _) if is_address => table.weight(Feature::Offset),
            (_, Some(_)) => table.weight(Feature::Move) / 2,
            (_, None) => table.move_cost(func, values[side]),
        };
        // An argument had to be put in a register anyway, but an immediate was free.
        let was_paid =
            if matches!(func.op(user), Op::Call(..) | Op::Ret) { table.weight(Feature::Move) / 2 } else { 0 };
        cost(0) + cost(1) - was_paid
    }

    /// The pairs of targets if two blocks share their terminator, and whether a condition must be inverted for that.
    fn targets(&self, blocks: [Block; 2]) -> (Vec<[Block; 2]>, bool) {
        let func = self.profile.func;
        let ends = blocks.map(|block| func.terminator(block));
        let mut pairs: Vec<[Block; 2]> = func.succs(blocks[0]).zip(func.succs(blocks[1])).map(Into::into).collect();
        let (Op::CondBr, &[[first, second], [third, fourth]]) = (func.op(ends[0]), &pairs[..]) else {
            return (pairs, false);
        };
        let crossed = vec![[first, fourth], [third, second]];
        let shared = |pairs: &[[Block; 2]]| pairs.iter().filter(|&&pair| self.is_shared(pair)).count();
        let is_crossed = shared(&crossed) > shared(&pairs);
        if is_crossed {
            pairs = crossed;
        }
        let [left, right] = ends.map(|end| func.def(func.operand(end, 0)).map(|(op, _)| op));
        let is_inverse =
            matches!((left, right), (Some(Op::ICmp(one)), Some(Op::ICmp(other))) if one == other.inverse());
        (pairs, is_crossed != is_inverse)
    }

    fn is_shared(&self, [left, right]: [Block; 2]) -> bool {
        left == right || self.partners.get(&left) == Some(&right)
    }

    /// What it costs to lead the edges of a shared terminator to their targets, and how often the side is tested.
    fn end_cost(&self, insts: [Inst; 2]) -> (i32, usize) {
        let Profile { func, table, .. } = self.profile;
        if !func.op(insts[0]).is_terminator() {
            return (0, 0);
        }
        let blocks = insts.map(|inst| func.block_of(inst));
        let (mut targets, is_inverted) = self.targets(blocks);
        targets.sort_unstable();
        targets.dedup();
        let partings = targets.iter().filter(|&&pair| !self.is_shared(pair)).count() + usize::from(is_inverted);
        let mut cost = partings as i32 * self.parting;
        for &[exit, _] in targets.iter().filter(|[left, right]| left == right) {
            let differ = |&phi: &Inst| {
                let values = blocks.map(|block| func.incoming_from(phi, block));
                values[0] != values[1] && !(0..2).all(|side| values[side].and_then(|v| self.inner(side, v)).is_some())
            };
            cost += func.phis(exit).filter(differ).count() as i32 * table.weight(Feature::Move);
            if func.op(insts[0]) == Op::Br {
                cost -= self.meeting;
            }
        }
        (cost, partings)
    }

    /// Estimates the saving anew, now that all matches are known.
    fn appraise(mut self, matches: Vec<[Inst; 2]>) -> Plan {
        let Profile { func, insts: summaries, .. } = self.profile;
        let twins: FxHashMap<Value, Value> = matches.iter().map(|&[left, right]| (left.into(), right.into())).collect();
        let runs = || runs(func, &matches);
        self.partners = runs().filter_map(|run| self.joined_start(run)).collect();
        let is_one = |[left, right]: [Value; 2]| {
            let phi_block =
                |value: Value| value.as_inst().filter(|&inst| func.op(inst) == Op::Phi).map(|phi| func.block_of(phi));
            twins.get(&left) == Some(&right)
                || phi_block(left)
                    .zip(phi_block(right))
                    .is_some_and(|blocks| self.is_shared(blocks.into()) && blocks.0 != blocks.1)
        };
        let (mut gain, mut repeats, mut partings) = (0, 0, 0);
        let (mut chosen, mut entered) = (FxHashSet::default(), FxHashSet::default());
        for run in runs() {
            let (first, last) = (run[0], run[run.len() - 1]);
            if self.joined_start(run).is_none() || !entered.contains(&func.block_of(first[0])) {
                gain -= self.meeting;
            }
            let mut identical = 0;
            for &insts in run {
                let saved = summaries[insts[0]].1.min(summaries[insts[1]].1);
                gain += saved;
                identical += saved;
                for values in self.choices(insts, &is_one) {
                    gain -= if chosen.insert(values) { self.choice_cost(insts[0], values) } else { 0 };
                    repeats += (std::mem::take(&mut identical) - saved - OUTLINING_COST).max(0);
                }
            }
            repeats += (identical - OUTLINING_COST).max(0);
            let (cost, tests) = if func.op(last[0]).is_terminator() {
                entered.extend(func.succs(func.block_of(last[0])));
                self.end_cost(last)
            } else {
                (self.parting, 1)
            };
            gain -= cost;
            partings += tests;
        }
        Plan { arms: self.arms, matches, gain, repeats, partings }
    }
}

/// Divides matches into runs that follow one another directly on both sides.
pub fn runs<'a>(func: &'a scrimp_ir::Function, matches: &'a [[Inst; 2]]) -> impl Iterator<Item = &'a [[Inst; 2]]> {
    matches.chunk_by(|earlier, later| earlier.map(|inst| func.next_inst(inst)) == later.map(Some))
}
