//! Uses the instructions of Zcmp, each of which takes two bytes for the work of several.
//!
//! ```text
//! mv a0, s2; mv a1, s0         =>    cm.mva01s s2, s0
//! li a0, 0; j return           =>    cm.popretz {ra, s0-s2}, 16
//! ```
//!
//! An instruction moves to its partner only past others that it shares no register with.

use scrimp_mc::{Inst, Opcode, Reg};

use super::{BlockData, Code, Exit, Instr, Op};
use crate::frame::{Frame, Style};
use crate::program::Unit;
use crate::regs::SAVED_ORDER;

/// How far apart two instructions may be to become one.
const WINDOW: usize = 8;

impl Code {
    /// Makes the frame with `cm.push` if that is shorter, even where only `sp` moves.
    pub(super) fn choose_push(&mut self, unit: &Unit) {
        // Its steps are 16 bytes under every calling convention.
        let frame = Frame { saved: self.frame.saved | Reg::RA, align: 16, ..self.frame };
        let Some(count) = frame.saved_prefix() else { return };
        // There is no list that ends at s10.
        let pushed = Frame { style: Style::Push(if count == 11 { 12 } else { count }), ..frame };
        let fits = !frame.is_fixed || pushed.size() == self.frame.size();
        if fits && self.frame_size(unit, &pushed) < self.frame_size(unit, &self.frame) {
            self.frame = pushed;
        }
    }

    /// Joins the moves of `a0` and `a1` to or from saved registers.
    pub(super) fn pair_moves(&mut self) {
        for &block in &self.order {
            let mut done: Vec<Instr> = Vec::with_capacity(self.blocks[block].instrs.len());
            for instr in std::mem::take(&mut self.blocks[block].instrs) {
                let mut earlier = (0..done.len()).rev().take(WINDOW);
                let found = earlier.find_map(|index| Some((index, paired(done[index].op, instr.op)?)));
                match found {
                    Some((index, op)) if can_pass(instr.op, &done[index + 1..]) => done[index].op = op,
                    Some((index, op)) if can_pass(done[index].op, &done[index + 1..]) => {
                        done.remove(index);
                        done.push(Instr { op, ..instr });
                    }
                    _ => done.push(instr),
                }
            }
            self.blocks[block].instrs = done;
        }
    }

    /// Once the frame is written out, returns in place of jumping to `cm.popret`, and lets it clear `a0`.
    pub(super) fn shorten_returns(&mut self) {
        self.order.iter().for_each(|&block| return_zero(&mut self.blocks[block]));
        for (position, &block) in self.order.iter().enumerate() {
            let Exit::Jump(next) = self.blocks[block].exit else { continue };
            let (data, target) = (&self.blocks[block], &self.blocks[next]);
            let Exit::Leave { inst, .. } = target.exit else { continue };
            let is_free = self.order.get(position + 1) != Some(&next)
                || inst.op == Opcode::CmPopret && clearing_of_result(&data.instrs).is_some();
            if target.instrs.is_empty() && is_free {
                let copy = (target.exit.clone(), target.exit_location);
                let data = &mut self.blocks[block];
                (data.exit, data.exit_location) = copy;
                return_zero(data);
            }
        }
        let (preds, entry) = (self.preds(), self.order[0]);
        self.order.retain(|&block| block == entry || !preds[block].is_empty() || self.blocks[block].label.is_some());
    }
}

/// The instruction that does both moves.
fn paired(first: Op, second: Op) -> Option<Op> {
    let is_listed = |reg: Reg| SAVED_ORDER[..8].contains(&reg);
    let (op, for_a0, for_a1) = match (first.as_move()?, second.as_move()?) {
        ((Reg::A0, for_a0), (Reg::A1, for_a1)) | ((Reg::A1, for_a1), (Reg::A0, for_a0)) => {
            (Opcode::CmMva01s, for_a0, for_a1)
        }
        ((for_a0, Reg::A0), (for_a1, Reg::A1)) | ((for_a1, Reg::A1), (for_a0, Reg::A0)) if for_a0 != for_a1 => {
            (Opcode::CmMvsa01, for_a0, for_a1)
        }
        _ => return None,
    };
    (is_listed(for_a0) && is_listed(for_a1)).then_some(Op::Inst(Inst { rs1: for_a0, rs2: for_a1, ..Inst::new(op) }))
}

/// Whether an instruction that only sets a register does the same on either side of `others`.
fn can_pass(op: Op, others: &[Instr]) -> bool {
    others.iter().all(|other| {
        let clashes =
            other.op.writes().intersects(op.reads() | op.writes()) || other.op.reads().intersects(op.writes());
        !clashes && !matches!(other.op, Op::Call { .. })
    })
}

/// The position of a `li a0, 0` that could as well come last.
fn clearing_of_result(instrs: &[Instr]) -> Option<usize> {
    let clears = |op: Op| op == Op::Const { rd: Reg::A0, value: 0 } || op.as_move() == Some((Reg::A0, Reg::ZERO));
    let index = (0..instrs.len()).rev().take(WINDOW).find(|&index| clears(instrs[index].op))?;
    can_pass(instrs[index].op, &instrs[index + 1..]).then_some(index)
}

fn return_zero(data: &mut BlockData) {
    if let Exit::Leave { inst: Inst { op: op @ Opcode::CmPopret, .. }, reads } = &mut data.exit
        && let Some(index) = clearing_of_result(&data.instrs)
    {
        data.instrs.remove(index);
        *op = Opcode::CmPopretz;
        *reads -= Reg::A0;
    }
}
