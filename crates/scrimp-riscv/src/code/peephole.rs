//! Rewrites that need to know which registers are dead: folding addresses into their one user, and the like.

use scrimp_mc::{Inst, Isa, Modifier, Opcode, Reg};

use super::liveness::Liveness;
use super::{Code, Exit, Instr, Op};
use crate::program::Unit;
use crate::regs::RegSet;
use crate::ssa::{fits_immediate, is_access};

/// How far ahead the user of a value is sought.
const WINDOW: usize = 8;

/// An instruction, and what is live after it.
type Line = (Instr, RegSet);

impl Code {
    pub fn fuse_neighbours(&mut self, unit: &Unit) {
        let mut liveness = Liveness::new(self);
        // The rest of the block, last first.
        let mut later: Vec<Line> = Vec::new();
        for position in (0..self.order.len()).rev() {
            let block = self.order[position];
            self.improve_exit(unit, block, liveness.after_exit(self, block));
            let at_exit = liveness.before_exit(self, block);
            let mut live = at_exit;
            let instrs = &mut self.blocks[block].instrs;
            while let Some(mut instr) = instrs.pop() {
                if !instr.pinned && !instr.op.writes().intersects(live)
                    || instr.op.as_move().is_some_and(|(to, from)| to == from)
                {
                    continue;
                }
                if fuse(unit, &mut instr, &mut later) {
                    instrs.push(instr);
                    live = later.last().map_or(at_exit, |(next, after)| next.op.live_before(*after));
                    continue;
                }
                later.push((instr, live));
                live = instr.op.live_before(live);
            }
            instrs.extend(later.drain(..).rev().map(|line| line.0));
            liveness.set_at_start(block, live);
        }
        self.tidy();
    }

    fn improve_exit(&mut self, unit: &Unit, block: super::Block, live: RegSet) {
        let (data, free) = (&mut self.blocks[block], (self.usable & RegSet::INTEGER) - live);
        match (&mut data.exit, data.instrs.last_mut()) {
            (Exit::Table { index, temps, .. }, _) => {
                // Low registers keep what a function overwrites small, and the old ones are known to be free.
                let free = free | RegSet::of(temps);
                let first = (free - *index).cheapest().expect("one of the two is not the index");
                *temps = [
                    first,
                    if free.contains(*index) { *index } else { (free - first).cheapest().expect("there are two") },
                ];
            }
            // `li t, 5; bne x, t` takes six bytes, and `addi x, x, -5; bnez x` four if nothing reads `x` later.
            (Exit::Branch { op: Opcode::Beq, rs1, rs2, .. }, Some(Instr { op: last @ Op::Const { .. }, .. })) => {
                let Op::Const { rd, value } = *last else { return };
                let subtract = Inst::i(Opcode::Addi, *rs1, *rs1, value.wrapping_neg());
                let is_dead =
                    !live.intersects(RegSet::from(rd) | *rs1) && rd == *rs2 && rd != *rs1 && free.contains(*rs1);
                if is_dead
                    && fits_immediate(subtract.imm)
                    && rs1.is_compressible()
                    && unit.isa.contains(Isa::ZCA)
                    && subtract.size(unit.isa) <= last.size(unit)
                {
                    (*last, *rs2) = (Op::Inst(subtract), Reg::ZERO);
                }
            }
            _ => {}
        }
    }
}

/// The position in `later` of the only instruction that reads what was just written to `reg`, and what is read or
/// written on the way there.
fn only_reader(later: &[Line], reg: Reg) -> Option<(usize, RegSet)> {
    let mut touched = RegSet::EMPTY;
    for (position, (instr, after)) in later.iter().enumerate().rev().take(WINDOW) {
        if instr.op.reads().contains(reg) {
            return (instr.op.writes().contains(reg) || !after.contains(reg)).then_some((position, touched));
        } else if instr.op.writes().contains(reg) {
            // Nothing reads the result of this volatile load or atomic update, and later readers get another value.
            return None;
        }
        touched |= instr.op.reads() | instr.op.writes();
    }
    None
}

/// Merges an instruction with the one reader of its result. Tells whether it has changed.
fn fuse(unit: &Unit, instr: &mut Instr, later: &mut Vec<Line>) -> bool {
    let before = instr.op;
    let Some(&mut rd) = instr.op.destination_mut().filter(|rd| !RegSet::FIXED.contains(**rd)) else { return false };
    let Some((position, touched)) = only_reader(later, rd) else { return false };
    let Op::Inst(reader) = later[position].0.op else { return false };
    let redirected = |op: Op, to: Reg| {
        let mut op = op;
        *op.destination_mut().expect("it has one") = to;
        op
    };
    let can_redirect = reader.op == Opcode::Addi && !later[position].0.pinned && !touched.contains(reader.rd);
    let is_base = |inst: Inst, base: Reg| is_access(inst.op) && inst.rs1 == base && inst.rs2 != base;
    let symbolic = |inst: Inst, modifier, sym, relaxable| Op::Symbolic { inst, modifier, sym, relaxable };
    match before {
        Op::Address { sym, offset, .. } if can_redirect && unit.program.is_local(sym) => {
            instr.op = Op::Address { rd: reader.rd, sym, offset: offset.wrapping_add(reader.imm) };
        }
        Op::Const { value, .. } if can_redirect => {
            instr.op = Op::Const { rd: reader.rd, value: value.wrapping_add(reader.imm) }
        }
        _ if can_redirect && reader.imm == 0 && redirected(before, reader.rd).size(unit) <= before.size(unit) + 2 => {
            instr.op = redirected(before, reader.rd);
        }
        Op::Address { sym, offset, .. } if unit.target.absolute && is_base(reader, rd) => {
            let imm = offset.wrapping_add(reader.imm);
            instr.op = symbolic(Inst::u(Opcode::Lui, rd, imm), Modifier::Hi, sym, true);
            later[position].0.op = symbolic(Inst { imm, ..reader }, Modifier::Lo, sym, true);
            return true;
        }
        // An index can be added between the halves, as long as the linker does not take the pair apart.
        Op::Address { sym, offset, .. }
            if unit.target.absolute
                && reader.op == Opcode::Add
                && reader.rs1 != reader.rs2
                && unit.address_size(sym) == 8 =>
        {
            let Some((user, _)) = only_reader(&later[..position], reader.rd) else { return false };
            let Op::Inst(access) = later[user].0.op else { return false };
            if is_base(access, reader.rd) {
                let imm = offset.wrapping_add(access.imm);
                instr.op = symbolic(Inst::u(Opcode::Lui, rd, imm), Modifier::Hi, sym, false);
                later[user].0.op = symbolic(Inst { imm, ..access }, Modifier::Lo, sym, false);
            }
            return instr.op != before;
        }
        _ => return false,
    }
    later.remove(position);
    later[position..].iter_mut().for_each(|line| line.1 = (line.1 - rd) | reader.rd);
    true
}
