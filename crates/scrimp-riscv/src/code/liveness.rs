//! Which registers are read later.

use cranelift_entity::SecondaryMap;

use super::{Block, Code, Op};
use crate::regs::RegSet;

/// The registers that are live where each block starts.
pub struct Liveness(SecondaryMap<Block, RegSet>);

impl Op {
    /// What is live before the instruction, given what is live after.
    #[inline]
    pub fn live_before(self, after: RegSet) -> RegSet {
        (after - self.writes()) | self.reads()
    }
}

impl Liveness {
    pub fn new(code: &Code) -> Liveness {
        let summary = |&block: &Block| {
            let instrs = code.blocks[block].instrs.iter().rev();
            instrs.fold((RegSet::EMPTY, RegSet::EMPTY), |(reads, writes), instr| {
                (instr.op.live_before(reads), writes | instr.op.writes())
            })
        };
        let summaries: Vec<(RegSet, RegSet)> = code.order.iter().map(summary).collect();
        let mut live = Liveness(SecondaryMap::with_capacity(code.blocks.len()));
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (&block, &(reads, writes)) in code.order.iter().zip(&summaries).rev() {
                let entering = (live.before_exit(code, block) - writes) | reads;
                changed |= std::mem::replace(&mut live.0[block], entering) != entering;
            }
        }
        live
    }

    pub fn at_start(&self, block: Block) -> RegSet {
        self.0[block]
    }

    pub fn set_at_start(&mut self, block: Block, live: RegSet) {
        self.0[block] = live;
    }

    pub fn after_exit(&self, code: &Code, block: Block) -> RegSet {
        let always = if code.frame.frame_pointer { RegSet::FIXED | scrimp_mc::Reg::S0 } else { RegSet::FIXED };
        code.blocks[block].exit.targets().iter().fold(always, |live, &target| live | self.0[target])
    }

    pub fn before_exit(&self, code: &Code, block: Block) -> RegSet {
        self.after_exit(code, block) | code.blocks[block].exit.reads()
    }
}
