//! How many bytes code takes.

use cranelift_entity::SecondaryMap;
use scrimp_mc::{Inst, Isa, Modifier, Opcode, Reg, load_constant};

use super::{Block, Callee, Code, Exit, Op};
use crate::frame::Style;
use crate::program::{Sym, Unit};
use crate::ssa::TlsAccess;

/// What inline assembly counts as when its size is unknown.
const UNKNOWN_ASM_BYTES: u32 = 16;
/// Branches seldom push others out of reach more often than this.
const RELAXATION_ROUNDS: usize = 3;

/// The form of the entries of a jump table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableEntry {
    /// The target's address.
    Absolute,
    /// The target's distance from the dispatch, read by this load.
    Relative(Opcode),
}

impl TableEntry {
    pub fn size(self) -> u32 {
        match self {
            TableEntry::Relative(Opcode::Lb | Opcode::Lbu) => 1,
            TableEntry::Relative(Opcode::Lh) => 2,
            _ => 4,
        }
    }
}

impl Op {
    /// The likely size once linked. Inline assembly is counted by [`Code`].
    pub fn size(self, unit: &Unit) -> u32 {
        match self {
            Op::Inst(inst) => inst.size(unit.isa),
            Op::Const { rd, value } => load_constant(rd, value, unit.isa).size(),
            Op::Address { sym, .. } => unit.address_size(sym),
            Op::Symbolic { modifier: Modifier::Hi, sym, relaxable: true, .. } => unit.address_size(sym) - 4,
            Op::Symbolic { .. } => 4,
            Op::ThreadLocal { access: TlsAccess::LocalExec, .. } if unit.isa.contains(Isa::RELAX) => 4,
            Op::ThreadLocal { .. } => 10,
            Op::Call { callee, link, .. } => callee.size(unit, link),
            Op::Asm { .. } => 0,
        }
    }

    /// The most that it can take before the linker has relaxed it.
    fn longest(self, unit: &Unit) -> u32 {
        match self {
            Op::Address { .. } | Op::ThreadLocal { .. } => 16,
            Op::Symbolic { .. } => 4,
            Op::Call { callee: Callee::Direct(_), .. } => 8,
            _ => self.size(unit),
        }
    }
}

impl Callee {
    fn size(self, unit: &Unit, link: Reg) -> u32 {
        let is_ours = |sym| match sym {
            Sym::Global(id) => unit.target.options.whole_program && !unit.module[id].is_declaration(),
            other => matches!(other, Sym::Routine(_)),
        };
        match self {
            Callee::Indirect(reg) => Inst::i(Opcode::Jalr, link, reg, 0).size(unit.isa),
            // The short form reaches 2 KiB, which about half of the calls within a program stay inside.
            Callee::Direct(sym) if is_ours(sym) => (4 + Inst::u(Opcode::Jal, link, 0).size(unit.isa)) / 2,
            Callee::Direct(_) if unit.isa.contains(Isa::RELAX) => 4,
            Callee::Direct(_) => 8,
        }
    }
}

impl Code {
    /// The likely size of laid-out code whose frame is not expanded yet, with its jump tables.
    pub fn size(&self, unit: &Unit) -> u32 {
        let shared = self
            .frame
            .saved_prefix()
            .filter(|_| unit.may_share_code())
            .and_then(|count| self.frame.restyled(Style::Shared(count)));
        let frame = shared.iter().chain([&self.frame]).map(|frame| self.frame_size(unit, frame)).min().unwrap_or(0);
        let entries = |&block: &Block| {
            if let Exit::Table { targets, .. } = &self.blocks[block].exit { targets.len() as u32 } else { 0 }
        };
        frame + self.offsets(unit, false).1 + 2 * self.order.iter().map(entries).sum::<u32>()
    }

    /// Where each block starts and where its exit does, and the end of the code. If `at_most`, no distance is too short.
    pub fn offsets(&self, unit: &Unit, at_most: bool) -> (SecondaryMap<Block, (u32, u32)>, u32) {
        let op_size = |op: Op| match op {
            Op::Asm { index, .. } => {
                self.asms[index as usize].size.unwrap_or(if at_most { 1 << 16 } else { UNKNOWN_ASM_BYTES })
            }
            _ if at_most => op.longest(unit),
            _ => op.size(unit),
        };
        let bodies: Vec<u32> = self
            .order
            .iter()
            .map(|&block| self.blocks[block].instrs.iter().map(|instr| op_size(instr.op)).sum())
            .collect();
        let mut exits = vec![if at_most { 32 } else { 0 }; self.order.len()];
        let (mut offsets, mut end) = (SecondaryMap::with_capacity(self.blocks.len()), 0u32);
        for round in 0..=RELAXATION_ROUNDS {
            end = 0;
            for ((&block, body), exit) in self.order.iter().zip(&bodies).zip(&exits) {
                offsets[block] = (end, end.saturating_add(*body));
                end = offsets[block].1.saturating_add(*exit);
            }
            let mut changed = false;
            for (position, &block) in self.order.iter().enumerate().filter(|_| round < RELAXATION_ROUNDS) {
                // The slack is for the exit's own bytes.
                let distance =
                    |target: Block| offsets[target].0.abs_diff(offsets[block].1) + if at_most { 8 } else { 0 };
                let size =
                    exit_size(unit, &self.blocks[block].exit, self.order.get(position + 1).copied(), distance, at_most);
                changed |= std::mem::replace(&mut exits[position], size) != size;
            }
            if !changed {
                break;
            }
        }
        (offsets, end)
    }

    /// The smallest entries that are certain to hold, given [`Code::offsets`] at their most.
    pub fn table_entry(&self, unit: &Unit, block: Block, offsets: &SecondaryMap<Block, (u32, u32)>) -> TableEntry {
        let targets = self.blocks[block].exit.targets();
        // The distances count from within the dispatch.
        let distances = targets.iter().map(|&target| i64::from(offsets[target].0) - i64::from(offsets[block].1));
        let (least, most) = (distances.clone().min().unwrap_or(0), distances.max().unwrap_or(0));
        let wide = if unit.target.absolute { TableEntry::Absolute } else { TableEntry::Relative(Opcode::Lw) };
        match (least, most) {
            (1.., ..256) => TableEntry::Relative(Opcode::Lbu),
            (-100.., ..128) => TableEntry::Relative(Opcode::Lb),
            (-32000.., ..32000) if targets.len() > 3 => TableEntry::Relative(Opcode::Lh),
            _ => wide,
        }
    }
}

fn exit_size(unit: &Unit, exit: &Exit, next: Option<Block>, distance: impl Fn(Block) -> u32, at_most: bool) -> u32 {
    let short = Inst::RET.size(unit.isa);
    let jump = |target: Block| match distance(target) {
        _ if Some(target) == next => 0,
        ..2048 => short,
        2048..0x10_0000 => 4,
        _ => 8,
    };
    match *exit {
        Exit::Jump(target) => jump(target),
        Exit::Branch { op, rs1, rs2, targets } => {
            let [taken, other] = if Some(targets[0]) == next { [targets[1], targets[0]] } else { targets };
            let nearest = Inst::branch(op, rs1, rs2, 0).size(unit.isa);
            let branch = |target: Block| match distance(target) {
                ..256 => nearest,
                256..4096 => 4,
                _ => nearest + jump(target).max(4),
            };
            let usual = branch(taken) + jump(other);
            if Some(other) == next {
                usual
            } else if at_most {
                usual.max(branch(other) + jump(taken))
            } else {
                usual.min(branch(other) + jump(taken))
            }
        }
        Exit::Table { .. } if at_most => 32,
        Exit::Table { .. } => 12 + 3 * short,
        Exit::TailCall { callee: Callee::Direct(_), .. } if at_most => 8,
        Exit::TailCall { callee, .. } => callee.size(unit, Reg::ZERO),
        Exit::Leave { inst, .. } => inst.size(unit.isa),
        Exit::Indirect { .. } | Exit::Return { .. } => short,
        Exit::Stop => 0,
    }
}
