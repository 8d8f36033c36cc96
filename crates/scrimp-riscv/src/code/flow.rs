//! Keeps the graph of blocks tidy, and moves instructions above branches where that removes a jump or a copy.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::liveness::Liveness;
use super::{Block, Code, Exit, Op, Preds};
use crate::regs::RegSet;

/// How many instructions may run needlessly to save a jump.
const MAX_SPECULATED: usize = 4;

impl Code {
    pub fn preds(&self) -> Preds {
        let mut preds = Preds::with_capacity(self.blocks.len());
        for &block in &self.order {
            self.blocks[block].exit.targets().iter().for_each(|&target| preds[target].push(block));
        }
        preds
    }

    /// Skips blocks that only jump, joins blocks that always follow each other, and drops the unreachable.
    pub fn tidy(&mut self) {
        let mut ends = SecondaryMap::<Block, Option<Block>>::with_capacity(self.blocks.len());
        for position in (0..self.order.len()).rev() {
            let block = self.order[position];
            let mut exit = std::mem::replace(&mut self.blocks[block].exit, Exit::Stop);
            for target in exit.targets_mut() {
                *target = self.end_of_jumps(*target, block, &ends);
            }
            if let Exit::Branch { targets: [first, second], .. } = exit {
                let is_dead = |target: Block| {
                    target != block && self.blocks[target].exit == Exit::Stop && self.blocks[target].instrs.is_empty()
                };
                if first == second || is_dead(second) {
                    exit = Exit::Jump(first);
                } else if is_dead(first) {
                    exit = Exit::Jump(second);
                }
            }
            self.blocks[block].exit = exit;
            ends[block] = self.only_jumps(block);
        }
        let mut edges = self.find_order();
        for position in 0..self.order.len() {
            let block = self.order[position];
            while let Exit::Jump(next) = self.blocks[block].exit
                && edges[block.index()] > 0
                && edges[next.index()] == 1
                && next != block
                && self.blocks[next].label.is_none()
            {
                edges[next.index()] = 0;
                let tail = &mut self.blocks[next];
                let (instrs, exit, location) = (
                    std::mem::take(&mut tail.instrs),
                    std::mem::replace(&mut tail.exit, Exit::Stop),
                    tail.exit_location,
                );
                let head = &mut self.blocks[block];
                head.instrs.extend(instrs);
                (head.exit, head.exit_location) = (exit, location);
            }
        }
        self.order.retain(|block| edges[block.index()] > 0);
    }

    fn only_jumps(&self, block: Block) -> Option<Block> {
        let data = &self.blocks[block];
        if let (Exit::Jump(next), [], None) = (&data.exit, &data.instrs[..], data.label) { Some(*next) } else { None }
    }

    /// A few steps are enough, since blocks further on have been shortened already.
    fn end_of_jumps(&self, target: Block, from: Block, ends: &SecondaryMap<Block, Option<Block>>) -> Block {
        let next = |&block: &Block| if block == from { None } else { ends[block].or_else(|| self.only_jumps(block)) };
        std::iter::successors(Some(target), next).take(8).last().unwrap_or(target)
    }

    /// Puts the reachable blocks in reverse postorder, and counts the edges into each. The entry gets two extra.
    fn find_order(&mut self) -> Vec<u32> {
        let (mut edges, entry) = (vec![0u32; self.blocks.len()], self.order[0]);
        edges[entry.index()] = 2;
        self.order.clear();
        let mut stack = vec![(entry, self.blocks[entry].exit.targets().iter().rev())];
        while let Some((block, targets)) = stack.last_mut() {
            let Some(&target) = targets.next() else {
                self.order.push(*block);
                stack.pop();
                continue;
            };
            edges[target.index()] += 1;
            if edges[target.index()] == 1 {
                stack.push((target, self.blocks[target].exit.targets().iter().rev()));
            }
        }
        self.order.reverse();
        edges
    }

    /// Moves up what both targets of a branch start with, and the whole of a short block that only leads on.
    pub fn hoist_from_successors(&mut self) {
        let (preds, mut live) = (self.preds(), Liveness::new(self));
        for position in (0..self.order.len()).rev() {
            let block = self.order[position];
            let Exit::Branch { rs1, rs2, targets, .. } = self.blocks[block].exit else { continue };
            let tested = RegSet::from(rs1) | rs2;
            let is_own = targets.map(|target| {
                preds[target].len() == 1 && target != self.order[0] && self.blocks[target].label.is_none()
            });
            if is_own == [true; 2] {
                self.hoist_common(block, targets, tested, &mut live);
            }
            // The later block in the source is the one that layout is least likely to reach without a jump.
            let first = usize::from(self.blocks[targets[1]].instrs.len() < self.blocks[targets[0]].instrs.len());
            for side in [first, 1 - first].into_iter().filter(|&side| is_own[side]) {
                let (arm, other) = (&self.blocks[targets[side]], targets[1 - side]);
                // A register that only paths without a return change is not saved.
                let needed = live.at_start(other) | tested | (RegSet(u64::MAX) - self.usable);
                let is_harmless = |instr: &super::Instr| {
                    !instr.pinned && !instr.op.writes().intersects(needed) && !may_trap(instr.op)
                };
                if let Exit::Jump(next) = arm.exit
                    && (1..=MAX_SPECULATED).contains(&arm.instrs.len())
                    && arm.instrs.iter().all(is_harmless)
                {
                    let instrs = std::mem::take(&mut self.blocks[targets[side]].instrs);
                    // They now run on the other path too, where a breakpoint on their line must not stop.
                    self.blocks[block]
                        .instrs
                        .extend(instrs.into_iter().map(|instr| super::Instr { location: None, ..instr }));
                    live.set_at_start(targets[side], live.at_start(next));
                    break;
                }
            }
        }
        self.tidy();
    }

    fn hoist_common(&mut self, block: Block, targets: [Block; 2], tested: RegSet, live: &mut Liveness) {
        let [left, right] = targets.map(|target| &self.blocks[target].instrs);
        let is_common = |(left, right): &(&super::Instr, &super::Instr)| {
            left.op == right.op && !left.op.writes().intersects(tested) && !matches!(left.op, Op::Call { .. })
        };
        let count = left.iter().zip(right).take_while(is_common).count();
        if count > 0 {
            let [mut common, twins]: [Vec<_>; 2] =
                targets.map(|target| self.blocks[target].instrs.drain(..count).collect());
            common.iter_mut().zip(twins).for_each(|(instr, twin)| instr.absorb(&twin));
            let written = common.iter().fold(RegSet::EMPTY, |all, instr| all | instr.op.writes());
            targets.into_iter().for_each(|target| live.set_at_start(target, live.at_start(target) | written));
            self.blocks[block].instrs.extend(common);
        }
    }
}

impl super::Instr {
    /// Makes this stand for an equal instruction too. It then belongs to neither's line.
    pub fn absorb(&mut self, twin: &super::Instr) {
        self.pinned |= twin.pinned;
        self.location = self.location.filter(|_| self.location == twin.location);
    }
}

/// Only loads from the frame are certain to be safe on another path.
fn may_trap(op: Op) -> bool {
    match op {
        Op::Inst(inst) | Op::Symbolic { inst, .. } => crate::ssa::is_access(inst.op) && inst.rs1 != scrimp_mc::Reg::SP,
        _ => false,
    }
}
