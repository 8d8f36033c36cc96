//! Carries out a [`Plan`]: makes each run of matched instructions one block that both sides pass through.
//!
//! ```text
//! left:  A; x; B          shared: A; br side, l, r
//! right: A; y; B    =>    l: x; br next        r: y; br next
//!                         next:   B
//! ```
//!
//! Wherever the two sides go on differently, a branch asks which is running. So each execution takes its old path.
//! No value of one arm is live while the other runs, since neither dominates the other, and so a shared instruction
//! can define the results of both. Operands that differ are left to [`super::repair`].

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use scrimp_ir::{
    BinOp, Block, Builder, DebugRecordKind, Function, Inst, Location, MdData, ModuleView, Op, Position, Use, Value,
};

use super::align::{Plan, runs};
use super::matching::inverse_for_branch;
use super::repair::{Choice, Fused, Side};
use crate::PassContext;
use crate::scalar::simplifycfg;
use crate::utils::loop_form::split_predecessors;
use crate::utils::{edges, promises};

/// Fuses two arms. Returns the blocks that [`tidy`] should look at.
pub fn fuse(func: &mut Function, module: &ModuleView, plan: &Plan) -> Vec<Block> {
    func.remove_unreachable_blocks();
    let mut fused = prepare(func, plan.arms);
    let mut zipper = Zipper { func, module, fused: &mut fused, twins: IndexMap::default(), same: IndexMap::default() };
    zipper.isolate_runs(&plan.matches);
    let pairs: Vec<[Block; 2]> = zipper.twins.iter().map(|(&right, &left)| [left, right]).collect();
    let exits: Vec<[Block; 2]> = pairs.iter().flat_map(|&pair| zipper.share_edges(pair)).collect();
    zipper.pair_phis(&exits);
    exits.iter().for_each(|&edges| zipper.merge_exit(edges));
    pairs.iter().for_each(|&pair| zipper.merge_phis(pair));
    pairs.iter().for_each(|&pair| zipper.merge_insts(pair));
    zipper.erase_right_side();
    fused.repair(func);
    fused.sides.keys().copied().collect()
}

/// Removes the empty blocks and needless phis that fusing leaves.
pub fn tidy(func: &mut Function, cx: &PassContext, mut blocks: Vec<Block>) {
    blocks.retain(|&block| func.has_block(block));
    let around = blocks.iter().flat_map(|&block| func.preds(block).chain([block]).chain(func.succs(block)));
    let blocks: indexmap::IndexSet<Block, FxBuildHasher> = around.collect();
    simplifycfg::remove_jumps(func, &cx.quiet(), &Vec::from_iter(blocks));
}

/// Gives each arm a block of its own in front, and finds the blocks whose values may no longer dominate their uses.
fn prepare(func: &mut Function, arms: [Block; 2]) -> Fused {
    let tree = func.dominators();
    let top = tree.common_dominator(arms[0], arms[1]);
    let condition = match func.def(func.terminator(top).into()) {
        Some((Op::CondBr, &[condition, if_true, if_false])) if if_true != if_false => {
            let leads = |edge: Value, arm| tree.edge_dominates(func, top, edge.block(), arm);
            [Side::Left, Side::Right]
                .into_iter()
                .find(|&side| leads(if_true, arms[side as usize]) && leads(if_false, arms[1 - side as usize]))
                .map(|side| (condition, side))
        }
        _ => None,
    };
    let (mut sides, mut approaches) = (IndexMap::default(), FxHashSet::default());
    let heads = [Side::Left, Side::Right].map(|side| {
        let arm = arms[side as usize];
        let above = std::iter::successors(tree.idom(arm), |&block| tree.idom(block)).take_while(|&block| block != top);
        let mut outside: Vec<Block> = above.collect();
        let inside = tree.subtree(arm);
        let is_inside: FxHashSet<Block> = inside.iter().copied().collect();
        let head = split_predecessors(func, arm, |pred| !is_inside.contains(&pred), ".side");
        outside.push(head.expect("ordinary edges lead to an arm"));
        approaches.extend(outside.iter().copied());
        sides.extend(outside.iter().chain(inside).map(|&block| (block, side)));
        for &block in inside {
            // What held for one loop need not hold for the loop that it becomes part of.
            let end = func.terminator(block);
            let kept = func.ctx.filter_attachments(func.attachments(end), |kind, _| func.ctx.text(kind) != "llvm.loop");
            func.set_attachments(end, kept);
        }
        outside[outside.len() - 1]
    });
    // The result of an `invoke` exists only on its edge, which so needs a block.
    if let Op::Invoke(_) = func.op(func.terminator(top)) {
        sides.insert(top, Side::Both);
        approaches.insert(top);
    }
    for (block, side) in sides.clone() {
        let end = func.terminator(block);
        if let Op::Invoke(_) = func.op(end) {
            sides.insert(func.split_edge(Use { inst: end, index: func.operands(end).len() - 2 }), side);
        }
    }
    Fused { heads, condition, sides, approaches, choices: Vec::new() }
}

struct Zipper<'a> {
    func: &'a mut Function,
    module: &'a ModuleView,
    fused: &'a mut Fused,
    /// The left block that each right one becomes. They hold matching instructions in the same order.
    twins: IndexMap<Block, Block, FxBuildHasher>,
    /// The left instruction that each right one becomes.
    same: IndexMap<Inst, Inst, FxBuildHasher>,
}

impl Zipper<'_> {
    fn isolate_runs(&mut self, matches: &[[Inst; 2]]) {
        for &[left, right] in matches {
            self.same.insert(right, left);
            if let Some(inverse) = inverse_for_branch(self.func, right)
                && self.func.op(left) == Op::ICmp(inverse)
            {
                self.func.set_op(right, Op::ICmp(inverse));
                self.swap_targets(self.func.terminator(self.func.block_of(right)));
            }
        }
        let ends: Vec<_> = runs(self.func, matches).map(|run| (run[0], run[run.len() - 1])).collect();
        for (first, last) in ends {
            if first.iter().any(|&inst| self.func.first_non_phi(self.func.block_of(inst)) != inst) {
                self.split_before(first);
            }
            if let [Some(left), Some(right)] = last.map(|inst| self.func.next_inst(inst)) {
                self.split_before([left, right]);
            }
            self.pair_blocks(first.map(|inst| self.func.block_of(inst)));
        }
    }

    fn split_before(&mut self, insts: [Inst; 2]) {
        for (inst, side) in insts.into_iter().zip([Side::Left, Side::Right]) {
            self.fused.sides.insert(self.func.split_block(inst), side);
        }
    }

    fn pair_blocks(&mut self, [left, right]: [Block; 2]) {
        self.twins.insert(right, left);
        self.fused.sides.insert(left, Side::Both);
    }

    fn swap_targets(&mut self, branch: Inst) {
        let &[condition, if_true, if_false] = self.func.operands(branch) else { unreachable!("a conditional branch") };
        self.func.set_operands(branch, &[condition, if_false, if_true]);
        edges::drop_branch_weights(self.func, branch);
    }

    fn is_shared(&self, [left, right]: [Value; 2]) -> bool {
        left == right || self.twins.get(&right.block()) == Some(&left.block())
    }

    /// Gives each edge out of a pair a block of its own, shared or behind a branch on the side. Returns the pairs of
    /// those that lead to one block outside the arms.
    fn share_edges(&mut self, blocks: [Block; 2]) -> Vec<[Block; 2]> {
        let ends = blocks.map(|block| self.func.terminator(block));
        if self.func.op(ends[0]) == Op::CondBr {
            self.cross_if_better(ends);
        }
        let mut exits = Vec::new();
        let mut done: FxHashMap<[Value; 2], Value> = FxHashMap::default();
        for index in 0..self.func.operands(ends[0]).len() {
            let targets = ends.map(|end| self.func.operand(end, index));
            if targets[0].as_block().is_none() {
                continue;
            }
            if let Some(&known) = done.get(&targets) {
                for side in 0..2 {
                    self.func.remove_phi_entries(targets[side].block(), blocks[side]);
                    self.func.set_operand(ends[side], index, known);
                }
                continue;
            }
            let edges = ends.map(|inst| self.func.split_edge(Use { inst, index }));
            if self.is_shared(targets) {
                self.pair_blocks(edges);
                exits.extend((targets[0] == targets[1]).then_some(edges));
            } else {
                let parting = self.func.add_block_after(blocks[0]);
                let unknown = self.func.ctx.poison(scrimp_ir::Type::I1).into();
                let branch = Builder::at_end(self.func, parting).cond_br(unknown, edges[0], edges[1]);
                self.choose(branch, 0, [true, false].map(|truth| self.func.ctx.bool(truth).into()));
                self.func.set_operand(ends[0], index, parting);
                self.fused.sides.extend([(parting, Side::Both), (edges[0], Side::Left), (edges[1], Side::Right)]);
            }
            done.insert(targets, self.func.operand(ends[0], index));
        }
        exits
    }

    /// Where the right branch has the left one's targets the other way round, inverts its condition.
    fn cross_if_better(&mut self, ends: [Inst; 2]) {
        let shared = |order: [usize; 2]| {
            let targets = |slot: usize| [self.func.operand(ends[0], slot + 1), self.func.operand(ends[1], order[slot])];
            (0..2).filter(|&slot| self.is_shared(targets(slot))).count()
        };
        if shared([2, 1]) > shared([1, 2]) {
            self.swap_targets(ends[1]);
            let [left, right] = [0, 1].map(|side| {
                let operands = [self.func.operand(ends[side], 0), self.func.ctx.bool(side == 1).into()];
                let flipped =
                    Builder::before(self.func, ends[side]).inst(Op::Binary(BinOp::Xor), scrimp_ir::Type::I1, &operands);
                self.func.set_operand(ends[side], 0, flipped);
                flipped
            });
            self.same.insert(right, left);
        }
    }

    fn are_twin_phis(&self, values: [Value; 2]) -> Option<[Inst; 2]> {
        let [left, right] = values.map(|value| value.as_inst().filter(|&inst| self.func.op(inst) == Op::Phi));
        let (left, right) = (left?, right?);
        (self.twins.get(&self.func.block_of(right)) == Some(&self.func.block_of(left))).then_some([left, right])
    }

    /// The operands of two matched instructions, in the order in which more of them agree.
    fn operand_pairs(&self, [left, right]: [Inst; 2]) -> Vec<[Value; 2]> {
        let (lefts, rights) = (self.func.operands(left), self.func.operands(right));
        let straight: Vec<[Value; 2]> = lefts.iter().zip(rights).map(|(&left, &right)| [left, right]).collect();
        if !self.func.op(left).is_commutative() {
            return straight;
        }
        let crossed = vec![[lefts[0], rights[1]], [lefts[1], rights[0]]];
        let agrees =
            |&&values: &&[Value; 2]| values[0] == self.merged(values[1]) || self.are_twin_phis(values).is_some();
        if crossed.iter().filter(agrees).count() > straight.iter().filter(agrees).count() { crossed } else { straight }
    }

    fn merged(&self, value: Value) -> Value {
        value.as_inst().and_then(|inst| self.same.get(&inst)).map_or(value, |&left| left.into())
    }

    /// Matches the phis that meet as operands of shared instructions, and then those that meet in these phis.
    fn pair_phis(&mut self, exits: &[[Block; 2]]) {
        let func = &*self.func;
        let mut pending: Vec<[Value; 2]> = Vec::new();
        for &edges in exits {
            let phis = func.succs(edges[0]).flat_map(|exit| func.phis(exit));
            pending.extend(phis.map(|phi| edges.map(|edge| edges::entry_from(func, phi, edge))));
        }
        pending.extend(self.same.iter().rev().flat_map(|(&right, &left)| self.operand_pairs([left, right])));
        let mut taken = FxHashSet::default();
        while let Some(values) = pending.pop() {
            let Some([left, right]) = self.are_twin_phis(values) else { continue };
            if !self.same.contains_key(&right) && taken.insert(left) {
                self.same.insert(right, left);
                for (value, pred) in func.incoming(right) {
                    pending.extend(self.twins.get(&pred).map(|&twin| [edges::entry_from(func, left, twin), value]));
                }
            }
        }
    }

    /// Notes that an operand is to be the first value on the left side, and the second on the right.
    fn choose(&mut self, inst: Inst, index: usize, values: [Value; 2]) {
        let values = values.map(|value| self.merged(value));
        let is_poison = |value| matches!(self.func.ctx.const_kind(value), Some(scrimp_ir::ConstKind::Poison));
        let (left_is_free, right_is_free) = (is_poison(values[0]), is_poison(values[1]));
        self.func.set_operand(inst, index, values[usize::from(left_is_free)]);
        if values[0] != values[1] && !left_is_free && !right_is_free {
            self.fused.choices.push(Choice { operand: Use { inst, index }, values });
        }
    }

    /// Two edges to a block outside have become one, which brings each phi a choice.
    fn merge_exit(&mut self, edges: [Block; 2]) {
        let exit = self.func.operand(self.func.terminator(edges[0]), 0).block();
        for phi in self.func.phis(exit).collect::<Vec<_>>() {
            let values = edges.map(|edge| edges::entry_from(self.func, phi, edge));
            // The right entry stays until the end, so that no entry moves while choices refer to it.
            let entry = self.func.incoming(phi).position(|(_, pred)| pred == edges[0]).expect("the edge has an entry");
            self.choose(phi, 2 * entry, values);
        }
    }

    /// Gives the phis of both blocks an entry for each edge into the shared one.
    fn merge_phis(&mut self, [left, right]: [Block; 2]) {
        let own_edges = |block, side| -> Vec<Block> {
            let is_own = |pred: &Block| !self.twins.contains_key(pred) && self.fused.sides.get(pred) == Some(&side);
            self.func.preds(block).filter(is_own).collect()
        };
        let (left_edges, right_edges) = (own_edges(left, Side::Left), own_edges(right, Side::Right));
        let shared: Vec<[Block; 2]> =
            self.func.preds(right).filter_map(|pred| Some([*self.twins.get(&pred)?, pred])).collect();
        let mut phis: IndexMap<Inst, [Option<Inst>; 2], FxBuildHasher> =
            self.func.phis(left).map(|phi| (phi, [Some(phi), None])).collect();
        for phi in self.func.phis(right) {
            phis.entry(self.same.get(&phi).copied().unwrap_or(phi)).or_default()[1] = Some(phi);
        }
        for (kept, originals) in phis {
            let poison = Value::from(self.func.ctx.poison(self.func.ty(kept)));
            let entry =
                |side: usize, pred| originals[side].map_or(poison, |phi| edges::entry_from(self.func, phi, pred));
            let entries: Vec<([Value; 2], Block)> = (left_edges.iter().map(|&pred| ([entry(0, pred); 2], pred)))
                .chain(right_edges.iter().map(|&pred| ([entry(1, pred); 2], pred)))
                .chain(shared.iter().map(|&preds| ([entry(0, preds[0]), entry(1, preds[1])], preds[0])))
                .collect();
            self.func.set_operands(kept, &[]);
            for (index, (values, pred)) in entries.into_iter().enumerate() {
                self.func.add_incoming(kept, poison, pred);
                self.choose(kept, 2 * index, values);
            }
            match originals {
                [None, _] => self.func.place(kept, Position::Start(left)),
                [_, Some(other)] => promises::merge_flags_and_metadata(self.func, self.module, kept, other),
                _ => {}
            }
        }
    }

    fn merge_insts(&mut self, blocks: [Block; 2]) {
        let [lefts, rights] = blocks.map(|block| self.func.insts(block).filter(|&inst| self.func.op(inst) != Op::Phi));
        for insts in lefts.zip(rights).map(<[Inst; 2]>::from).collect::<Vec<_>>() {
            for (index, values) in self.operand_pairs(insts).into_iter().enumerate() {
                if values[0].as_block().is_none() {
                    self.choose(insts[0], index, values);
                }
            }
            promises::merge_promises(self.func, self.module, insts[0], insts[1]);
            merge_debug_information(self.func, self.module, insts);
        }
    }

    fn erase_right_side(&mut self) {
        self.same.iter().for_each(|(&right, &left)| self.func.replace_all_uses(right, left));
        // Erasing a block moves the entries of phis, so choices follow them by their predecessor.
        let preds: Vec<Block> = self.fused.choices.iter().map(|choice| self.func.use_block(choice.operand)).collect();
        for (&right, &left) in &self.twins {
            self.func.replace_all_uses(right, left);
            self.func.erase_block(right);
            self.fused.sides.swap_remove(&right);
        }
        for (Choice { operand, .. }, pred) in self.fused.choices.iter_mut().zip(preds) {
            if self.func.op(operand.inst) == Op::Phi {
                let entry = self.func.phi_entries_from(pred).find(|entry| entry.inst == operand.inst);
                operand.index = entry.expect("a shared edge stays").index - 1;
            }
        }
    }
}

/// A shared instruction belongs to neither line, and the variables that either side set before it become unknown.
fn merge_debug_information(func: &mut Function, module: &ModuleView, [kept, other]: [Inst; 2]) {
    let places = [kept, other].map(|inst| func.location(inst).and_then(|node| module.metadata.location(node)).copied());
    if let Some(place) = places[0].or(places[1]).filter(|_| places[0] != places[1]) {
        let line = if places[0].map(|place| place.line) == places[1].map(|place| place.line) { place.line } else { 0 };
        let location = Location { line, column: 0, distinct: false, atom_group: 0, atom_rank: 0, ..place };
        func.set_location(kept, Some(module.metadata.add(MdData::Location(location))));
    }
    let records: Vec<_> = [kept, other].into_iter().flat_map(|inst| func.take_debug_records(inst)).collect();
    for mut record in records.into_iter().filter(|record| !matches!(record.kind, DebugRecordKind::Label)) {
        if matches!(record.kind, DebugRecordKind::Value | DebugRecordKind::Assign { .. }) {
            record.values.iter_mut().for_each(|value| *value = func.ctx.poison(func.ty(*value)).into());
        }
        func.add_debug_record(kept, record);
    }
}
