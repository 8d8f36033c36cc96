//! Lets blocks that end alike share their ending.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_ir::AttrKind;
use smallvec::SmallVec;

use super::{Block, BlockData, Code, Exit, Op};
use crate::program::Unit;

/// Merging makes more exits equal, so it is repeated, but at most this often.
const MAX_ROUNDS: usize = 6;
const JUMP_BYTES: u32 = 2;

type Group = SmallVec<[Block; 2]>;

impl Code {
    pub fn merge_tails(&mut self, unit: &Unit) {
        if unit.module.has_fn_attr(unit.id, AttrKind::OptNone) {
            return;
        }
        for _ in 0..MAX_ROUNDS {
            let mut by_exit =
                IndexMap::<&Exit, Group, FxBuildHasher>::with_capacity_and_hasher(self.order.len(), FxBuildHasher);
            for &block in &self.order {
                by_exit.entry(&self.blocks[block].exit).or_default().push(block);
            }
            let mut pending: Vec<Group> = by_exit.into_values().filter(|group| group.len() > 1).collect();
            let blocks_before = self.blocks.len();
            while let Some(group) = pending.pop() {
                self.merge_group(unit, group, &mut pending);
            }
            if self.blocks.len() == blocks_before {
                break;
            }
            self.tidy();
        }
    }

    /// Takes blocks with one exit. Those that also agree in their last instruction get a common block to jump to.
    fn merge_group(&mut self, unit: &Unit, group: Group, pending: &mut Vec<Group>) {
        let exit = self.blocks[group[0]].exit.clone();
        let mut by_last = IndexMap::<Option<Op>, Group, FxBuildHasher>::default();
        for &block in &group {
            by_last.entry(self.blocks[block].instrs.last().map(|last| last.op)).or_default().push(block);
        }
        // A jump to the common block replaces a jump for free, and anything else only if that was longer.
        let exit_size = match exit {
            Exit::Jump(_) | Exit::Return { .. } => JUMP_BYTES,
            Exit::Branch { op, rs1, rs2, .. } => {
                scrimp_mc::Inst::branch(op, rs1, rs2, 0).size(unit.isa) + JUMP_BYTES / 2
            }
            Exit::Table { .. } => 16,
            _ => 0,
        };
        let returns = matches!(exit, Exit::Return { .. });
        let everyone = (exit_size > JUMP_BYTES + 1 || returns).then(|| group.clone());
        let alike = by_last.into_values().filter(|alike| alike.len() > 1);
        for members in everyone.clone().into_iter().chain(alike.filter(|_| everyone.is_none())) {
            let first = &self.blocks[members[0]].instrs;
            let agrees = |back: usize| {
                let is_twin = |instr: &super::Instr| instr.op == first[first.len() - back].op && !instr.unique;
                members.iter().all(|&other| self.blocks[other].instrs.iter().nth_back(back - 1).is_some_and(is_twin))
            };
            let length = (1..=first.len()).take_while(|&back| agrees(back)).count();
            let size = exit_size + first[first.len() - length..].iter().map(|instr| instr.op.size(unit)).sum::<u32>();
            let is_whole = |block: &Block| self.blocks[*block].instrs.len() == length;
            let gains = size > JUMP_BYTES
                || returns
                || (size > 0
                    && !matches!(exit, Exit::Jump(_))
                    && members.iter().filter(|block| is_whole(block)).count() > 1);
            if gains {
                self.share_ending(&members, length);
                pending.push(members);
            }
        }
    }

    fn share_ending(&mut self, members: &[Block], length: usize) {
        let shared = self.blocks.next_key();
        let mut common: Option<BlockData> = None;
        for &member in members {
            let data = &mut self.blocks[member];
            let (instrs, exit) = (
                data.instrs.split_off(data.instrs.len() - length),
                std::mem::replace(&mut data.exit, Exit::Jump(shared)),
            );
            match &mut common {
                Some(common) => {
                    common.instrs.iter_mut().zip(&instrs).for_each(|(instr, twin)| instr.absorb(twin));
                    common.exit_location = common.exit_location.filter(|_| common.exit_location == data.exit_location);
                    common.rank = common.rank.max(data.rank);
                }
                None => {
                    common =
                        Some(BlockData { exit_location: data.exit_location, ..BlockData::new(instrs, exit, data.rank) })
                }
            }
        }
        self.blocks.push(common.expect("a group has members"));
        self.order.push(shared);
    }
}
