//! Switches: jump tables, bit tests and chains of comparisons, whichever takes the fewest bytes.

use rustc_hash::FxHashMap;
use scrimp_ir::{self as ir, IntPred};
use scrimp_mc::{Isa, Opcode, Reg, load_constant};

use super::Lowering;
use crate::error::Result;
use crate::ssa::{Block, Edge, Op, Val};

/// A longer chain is halved by a comparison first, which bounds its running time at a small cost.
const MAX_CHAIN: usize = 24;
/// The range check and the dispatch of a table; each entry then takes about two bytes.
const TABLE_BYTES: i64 = 28;
const ENTRY_BYTES: i64 = 2;
/// How many runs back a table or bit test is sought to start, apart from where the previous one did.
const SEARCH_WINDOW: usize = 64;

/// Consecutive values with one target.
#[derive(Clone, Copy, Debug)]
struct Run {
    low: i64,
    high: i64,
    target: Block,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Table,
    BitTest,
}

/// Runs that one test deals with.
#[derive(Clone, Copy)]
struct Cluster<'a> {
    runs: &'a [Run],
    method: Method,
}

impl Cluster<'_> {
    fn low(self) -> i64 {
        self.runs[0].low
    }

    fn high(self) -> i64 {
        self.runs[self.runs.len() - 1].high
    }
}

/// The switched value minus `bias`. Tests subtract in place, which compresses where loading a constant would not.
#[derive(Clone, Copy)]
struct Subject {
    val: Val,
    bias: i64,
}

impl Lowering<'_> {
    pub(super) fn switch(&mut self, inst: ir::Inst) -> Result<()> {
        let (body, from) = (self.body, self.body.block_of(inst));
        let mut targets = FxHashMap::default();
        for to in body.succs(from) {
            if let std::collections::hash_map::Entry::Vacant(entry) = targets.entry(to) {
                let edge = self.edge(from, to)?;
                entry.insert(if edge.args.is_empty() { edge.target } else { self.out.forwarder(self.block, edge) });
            }
        }
        let (value, default) = (self.scalar(body.operand(inst, 0))?, body.operand(inst, 1).block());
        let cases = body.cases(inst).filter(|&(_, to)| to != default);
        if value.words.len() > 1 {
            for (case, to) in cases {
                let case = self.scalar(case)?;
                let (equal, zero) = (self.compare_in(true, IntPred::Eq, &value, &case), self.int(0));
                self.leave_if(IntPred::Ne, equal, zero, targets[&to]);
            }
            self.jump(targets[&default]);
            return Ok(());
        }
        let signed = value.likely_signed || value.bits == 32;
        let number = |case| {
            self.ctx
                .as_int(case)
                .map_or(0, |case| if signed { case.resize_signed(64) } else { case.clone() }.low_u64() as i64)
        };
        let mut runs: Vec<Run> =
            cases.map(|(case, to)| Run { low: number(case), high: number(case), target: targets[&to] }).collect();
        runs.sort_by_key(|run| run.low);
        runs.dedup_by(|next, run| {
            let continues = next.target == run.target && next.low == run.high + 1;
            run.high = if continues { next.high } else { run.high };
            continues
        });
        let exhaustive = body.op(body.first_non_phi(default)) == ir::Op::Unreachable && !runs.is_empty();
        let subject = Subject { val: self.extended(&value, signed)[0], bias: 0 };
        self.search(subject, &self.cluster(&runs), (!exhaustive).then_some(targets[&default]));
        Ok(())
    }

    /// The cheapest way to cover the runs, by dynamic programming over where each cluster starts.
    fn cluster<'a>(&self, runs: &'a [Run]) -> Vec<Cluster<'a>> {
        let attrs = self.unit.module.attributes(self.body.id).function;
        let tables = self.ctx.attr_string(attrs, "no-jump-tables").is_none_or(|forbidden| forbidden != "true");
        let step = if self.has(Isa::ZCA) { 5 } else { 8 };
        let mut best = vec![(0, 0, Method::Compare)];
        let mut table_start = 0;
        for (last, run) in runs.iter().enumerate() {
            let mut choice = (best[last].0 + if run.low == run.high { step } else { step + 4 }, last, Method::Compare);
            let (mut one_target, mut mask, mut cheapest_table) = (true, 0u32, (i64::MAX, 0));
            for first in (last.saturating_sub(SEARCH_WINDOW)..=last).rev().chain([table_start]) {
                let span = run.high - runs[first].low + 1;
                cheapest_table = cheapest_table.min((best[first].0 + TABLE_BYTES + ENTRY_BYTES * span, first));
                one_target &= runs[first].target == run.target && span <= 32 && last - first < SEARCH_WINDOW;
                if one_target && first < last {
                    mask = bit_mask(&runs[first..=last]);
                }
                let bit_test =
                    best[first].0 + 3 * step + 2 + i64::from(load_constant(Reg::A0, mask as i32, self.unit.isa).size());
                if one_target && first < last && bit_test < choice.0 {
                    choice = (bit_test, first, Method::BitTest);
                }
            }
            table_start = cheapest_table.1;
            if tables && cheapest_table.0 < choice.0 {
                choice = (cheapest_table.0, table_start, Method::Table);
            }
            best.push(choice);
        }
        let (mut clusters, mut end) = (Vec::new(), runs.len());
        while end > 0 {
            let (_, first, method) = best[end];
            clusters.push(Cluster { runs: &runs[first..end], method });
            end = first;
        }
        clusters.reverse();
        clusters
    }

    /// Without a default, the value is certain to be one of the cases.
    fn search(&mut self, mut subject: Subject, clusters: &[Cluster], default: Option<Block>) {
        if clusters.len() > MAX_CHAIN {
            let (lower, upper) = clusters.split_at(clusters.len() / 2);
            let (below, pivot) = (self.new_block(), self.int(upper[0].low() as i32));
            self.leave_if(IntPred::Slt, subject.val, pivot, below);
            self.search(subject, upper, default);
            self.block = below;
            return self.search(subject, lower, default);
        }
        for (index, &cluster) in clusters.iter().enumerate() {
            let is_last = index + 1 == clusters.len();
            let miss = if is_last { default } else { Some(self.new_block()) };
            self.test(&mut subject, cluster, miss, default);
            self.block = miss.unwrap_or(self.block);
        }
        if let (Some(default), []) = (default, clusters) {
            self.jump(default);
        }
    }

    /// Ends the block with the test of one cluster. Values beyond it go to `miss`, and those in its gaps to `default`.
    fn test(&mut self, subject: &mut Subject, cluster: Cluster, miss: Option<Block>, default: Option<Block>) {
        let (target, mut low) = (cluster.runs[0].target, cluster.low());
        if cluster.method != Method::Table && miss.is_none() {
            return self.jump(target);
        } else if cluster.method == Method::Table && low - subject.bias == 1 {
            low = subject.bias;
        }
        let (distance, length) = ((subject.bias - low) as i32, (cluster.high() - low) as i32);
        let in_place =
            self.has(Isa::ZCA) && crate::ssa::fits_immediate(distance) && (subject.bias != 0 || miss != default);
        if let (0, false, Some(miss)) = (length, in_place, miss) {
            let args = [subject.val, self.int(distance.wrapping_neg())];
            return self.finish(Op::Branch(IntPred::Eq), &args, [target.into(), miss.into()]);
        }
        // An instruction, so that simplification does not add the steps up again.
        let index = match crate::ssa::fits_immediate(distance) {
            true if distance != 0 && self.out.as_const(subject.val).is_none() => self.inst(
                scrimp_mc::Inst::i(Opcode::Addi, Reg::ZERO, Reg::ZERO, distance),
                crate::ssa::Effect::Pure,
                &[subject.val],
            ),
            _ => self.offset(subject.val, distance),
        };
        *subject = Subject { val: index, bias: low };
        if let Some(miss) = miss {
            let limit = self.int(length);
            self.leave_if(if length == 0 { IntPred::Ne } else { IntPred::Ugt }, index, limit, miss);
        }
        match cluster.method {
            Method::Compare => self.jump(target),
            Method::BitTest => {
                let (mask, zero) = (self.int(bit_mask(cluster.runs) as i32), self.int(0));
                let lowered = self.alu(Opcode::Srl, mask, index);
                let bit = self.alu_imm(Opcode::And, lowered, 1);
                self.finish(Op::Branch(IntPred::Ne), &[bit, zero], [target.into(), default.unwrap_or(target).into()]);
            }
            Method::Table => {
                // A value that the table covers only to save a subtraction may belong to an earlier cluster, which has had it.
                let mut targets = indexmap::IndexSet::<Block, rustc_hash::FxBuildHasher>::default();
                let mut table = Vec::new();
                for run in cluster.runs {
                    if table.len() < (run.low - low) as usize {
                        table.resize((run.low - low) as usize, targets.insert_full(default.unwrap_or(target)).0 as u32);
                    }
                    table.resize((run.high - low) as usize + 1, targets.insert_full(run.target).0 as u32);
                }
                self.out.blocks[self.block].table = table;
                self.finish(Op::Table, &[index], targets.into_iter().map(Edge::from));
            }
        }
    }
}

/// One bit for each value of runs that span at most 32.
fn bit_mask(runs: &[Run]) -> u32 {
    runs.iter().flat_map(|run| run.low..=run.high).fold(0, |mask, value| mask | 1 << (value - runs[0].low))
}
