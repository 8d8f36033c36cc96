//! Decides what a function saves and how, turns calls into jumps, and at last writes out prologues and epilogues.

use cranelift_entity::EntitySet;
use scrimp_mc::{Inst, Isa, Opcode, Reg};

use super::{Block, BlockData, Callee, Code, Exit, Instr, Op};
use crate::frame::{self, Frame, Style};
use crate::program::{Purpose, Sym, Unit};
use crate::regs::RegSet;
use crate::ssa::Tail;

/// Shared code links through `t0` and is jumped to through `t1`, which is decided after callers have been compiled.
const FOR_SHARED_CODE: RegSet = RegSet::of(&[Reg::T0, Reg::T1]);

impl Code {
    /// What the function changes on the paths that come back to its caller.
    fn changed(&self, unit: &Unit) -> RegSet {
        let preds = self.preds();
        let mut pending: Vec<Block> = self
            .order
            .iter()
            .copied()
            .filter(|&block| unit.keeps_backtrace || self.blocks[block].exit.returns())
            .collect();
        let (mut seen, mut changed) = (EntitySet::with_capacity(self.blocks.len()), RegSet::EMPTY);
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                let data = &self.blocks[block];
                changed =
                    data.instrs.iter().fold(changed | data.exit.writes(), |changed, instr| changed | instr.op.writes());
                pending.extend(&preds[block]);
            }
        }
        let scratch = self.scratch.into_iter().chain(self.frame.needs_scratch().then_some(frame::SCRATCH));
        changed | scratch.collect::<RegSet>()
    }

    /// The registers that the caller expects to find unchanged.
    pub fn must_keep(&self, unit: &Unit) -> RegSet {
        match unit.purpose {
            Purpose::Ordinary => unit.target.callee_saved() | Reg::RA,
            Purpose::Interrupt(_) => unit.allocatable | Reg::RA,
            Purpose::Naked => RegSet::EMPTY,
        }
    }

    pub fn registers_to_save(&self, unit: &Unit) -> RegSet {
        let links = if self.frame.frame_pointer { RegSet::of(&[Reg::RA, Reg::S0]) } else { RegSet::EMPTY };
        (self.changed(unit) & self.must_keep(unit)) | links
    }

    /// What a call to this function may overwrite.
    pub fn clobbers(&self, unit: &Unit) -> RegSet {
        let late = if unit.may_share_code() { FOR_SHARED_CODE } else { RegSet::EMPTY };
        let jumps = self.order.iter().any(|&block| matches!(self.blocks[block].exit, Exit::TailCall { .. }));
        let own = self.frame.parked_link.into_iter().chain(jumps.then_some(Reg::T1)).collect::<RegSet>();
        (self.changed(unit) | late | own) & unit.target.caller_saved()
    }

    pub fn choose_frame(&mut self, unit: &Unit) {
        if unit.purpose == Purpose::Ordinary {
            self.make_tail_calls(unit);
        }
        if self.frame.is_fixed {
            // Passes may have added registers only to those that were being saved anyway.
            debug_assert!((self.registers_to_save(unit) - self.frame.saved).is_empty());
        } else {
            self.frame.saved = self.registers_to_save(unit);
        }
        if unit.isa.contains(Isa::ZCMP) && unit.purpose == Purpose::Ordinary {
            self.choose_push(unit);
        }
        let idle = (self.usable & unit.target.caller_saved()) - self.changed(unit) - FOR_SHARED_CODE;
        if self.frame.saved == Reg::RA.into()
            && self.frame.style == Style::Inline
            && !self.frame.is_fixed
            && !unit.keeps_backtrace
            && unit.purpose == Purpose::Ordinary
        {
            let is_read = |reg: Reg| {
                self.order.iter().map(|&block| &self.blocks[block]).any(|data| {
                    data.exit.reads().contains(reg) || data.instrs.iter().any(|instr| instr.op.reads().contains(reg))
                })
            };
            // The highest is the one that callers will miss least.
            if let Some(reg) = (idle & RegSet::INTEGER).iter().filter(|&reg| !is_read(reg)).last() {
                (self.frame.saved, self.frame.parked_link) = (RegSet::EMPTY, Some(reg));
            }
        }
    }

    /// A call before the return becomes a jump if it must, or if the function then needs no frame.
    fn make_tail_calls(&mut self, unit: &Unit) {
        let returns_at_once = |exit: &Exit| match *exit {
            Exit::Jump(next) if self.blocks[next].instrs.is_empty() => self.blocks[next].exit.clone(),
            ref exit => exit.clone(),
        };
        let mut candidates = Vec::new();
        for &block in &self.order {
            let data = &self.blocks[block];
            let Some(&Instr { op: Op::Call { callee, reads, writes, tail, .. }, .. }) = data.instrs.last() else {
                continue;
            };
            let is_reachable =
                !matches!(callee, Callee::Indirect(reg) if reg == frame::SCRATCH || self.must_keep(unit).contains(reg));
            if tail != Tail::Never && is_reachable && matches!(returns_at_once(&data.exit), Exit::Return { .. }) {
                candidates.push((block, tail, Exit::TailCall { callee, reads, writes: writes - Reg::RA }));
            }
        }
        if candidates.is_empty() {
            return;
        }
        let convert = |code: &mut Code, block: Block, exit: &Exit| {
            let data = &mut code.blocks[block];
            let call = data.instrs.pop().expect("it ends with a call");
            (
                call,
                std::mem::replace(&mut data.exit, exit.clone()),
                std::mem::replace(&mut data.exit_location, call.location),
            )
        };
        let undone: Vec<_> = candidates.iter().map(|(block, _, exit)| convert(self, *block, exit)).collect();
        let is_frameless = self.registers_to_save(unit).is_empty() && self.frame.locals == 0 && !self.frame.is_fixed;
        for ((block, tail, _), (call, exit, location)) in candidates.into_iter().zip(undone) {
            if !is_frameless && tail == Tail::May {
                let data = &mut self.blocks[block];
                data.instrs.push(call);
                (data.exit, data.exit_location) = (exit, location);
            }
        }
        self.tidy();
    }

    /// The bytes of the prologue and of every epilogue.
    pub fn frame_size(&self, unit: &Unit, frame: &Frame) -> u32 {
        let size = |ops: Vec<Op>| ops.into_iter().map(|op| op.size(unit)).sum::<u32>();
        let exits = self.order.iter().map(|&block| match self.blocks[block].exit {
            // A jump to a shared epilogue is not always in reach of the short form.
            Exit::Return { .. } => {
                size(frame.epilogue(unit.isa, true)) + u32::from(matches!(frame.style, Style::Shared(_)))
            }
            Exit::TailCall { .. } => size(frame.epilogue(unit.isa, false)),
            _ => 0,
        });
        size(frame.prologue(unit.isa, |_| shared_prologue(Sym::Routine(0)))) + exits.sum::<u32>()
    }

    /// Writes out the frame's code. `routines` gives the shared prologue and epilogue for so many s registers.
    pub fn expand_frame(&mut self, unit: &Unit, routines: impl Fn(u8) -> [Sym; 2]) {
        let (frame, kept) = (self.frame, self.must_keep(unit));
        for &block in &self.order {
            let data = &mut self.blocks[block];
            let (reads, returns) = (data.exit.reads() | kept, matches!(data.exit, Exit::Return { .. }));
            if data.exit.returns() {
                let location = data.exit_location;
                data.instrs.extend(
                    frame.epilogue(unit.isa, returns).into_iter().map(|op| Instr { location, ..Instr::pinned(op) }),
                );
            }
            let unsaved = reads - frame.saved_in_order().collect::<RegSet>();
            data.exit = match (std::mem::replace(&mut data.exit, Exit::Stop), frame.style, unit.purpose) {
                (Exit::TailCall { callee, writes, .. }, ..) => Exit::TailCall { callee, reads, writes },
                (Exit::Return { .. }, Style::Shared(count), _) => {
                    Exit::TailCall { callee: Callee::Direct(routines(count)[1]), reads: unsaved, writes: RegSet::EMPTY }
                }
                (Exit::Return { .. }, Style::Push(count), _) => {
                    Exit::Leave { inst: frame.pop_and_return(unit.isa, count), reads: unsaved }
                }
                (Exit::Return { .. }, _, Purpose::Interrupt(op)) => Exit::Leave { inst: Inst::new(op), reads },
                (Exit::Return { .. }, ..) => {
                    let link = frame.parked_link.unwrap_or(Reg::RA);
                    Exit::Leave { inst: Inst::i(Opcode::Jalr, Reg::ZERO, link, 0), reads: (reads - Reg::RA) | link }
                }
                (exit, ..) => exit,
            };
        }
        let prologue: Vec<Instr> = frame
            .prologue(unit.isa, |count| shared_prologue(routines(count)[0]))
            .into_iter()
            .map(Instr::pinned)
            .collect();
        let entry = self.order[0];
        if self.order.iter().any(|&block| self.blocks[block].exit.targets().contains(&entry)) {
            self.order.insert(0, self.blocks.push(BlockData::new(prologue, Exit::Jump(entry), 0)));
        } else {
            self.blocks[entry].instrs.splice(0..0, prologue);
        }
        if let Style::Push(_) = frame.style {
            self.shorten_returns();
        }
    }
}

fn shared_prologue(routine: Sym) -> Op {
    let reads = RegSet::SAVED | Reg::RA | Reg::SP;
    Op::Call { callee: Callee::Direct(routine), link: frame::SCRATCH, reads, writes: Reg::SP.into(), tail: Tail::Never }
}
