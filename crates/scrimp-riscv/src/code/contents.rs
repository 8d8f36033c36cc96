//! Follows what registers hold, to drop instructions that change nothing and to get values in cheaper ways.
//!
//! ```text
//! li a1, 0x12340          li a1, 0x12340
//! li a2, 0x12344    =>    addi a2, a1, 4
//! mv s2, a0               mv s2, a0
//! lw a3, 0(s2)            lw a3, 0(a0)        # compresses
//! ```

use cranelift_entity::SecondaryMap;
use scrimp_mc::{Inst, Opcode, Reg};

use super::{Block, Code, Exit, Instr, Op};
use crate::program::{Sym, Unit};
use crate::regs::RegSet;
use crate::ssa::fits_immediate;

/// A value as an offset from a base. Base 0 is the number zero, and others are symbols or unknown values.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Content {
    base: u32,
    offset: i32,
}

#[derive(Clone)]
struct State {
    registers: [Content; 32],
    /// The word of the frame that was last loaded or stored, by offset, while nothing may have changed it.
    frame_word: Option<(i32, Content)>,
}

struct Tracker<'a> {
    unit: &'a Unit<'a>,
    symbols: rustc_hash::FxHashMap<Sym, u32>,
    bases: u32,
    /// The registers that may be read for a value.
    sources: RegSet,
}

impl Code {
    pub fn reuse_contents(&mut self, unit: &Unit) {
        let preds = self.preds();
        // After a `longjmp` only the saved registers hold what they did, as after any call.
        let mut tracker = Tracker {
            unit,
            symbols: Default::default(),
            bases: 0,
            sources: (unit.allocatable & RegSet::INTEGER) | Reg::ZERO,
        };
        let mut arriving = SecondaryMap::<Block, (usize, Option<Box<State>>)>::with_capacity(self.blocks.len());
        for &block in &self.order {
            let (seen, state) = std::mem::take(&mut arriving[block]);
            let mut state = state
                .filter(|_| seen == preds[block].len() && block != self.order[0])
                .map_or_else(|| tracker.unknown(), |state| *state);
            let data = &mut self.blocks[block];
            data.instrs.retain_mut(|instr| tracker.step(&mut state, instr));
            if let Exit::Branch { op: Opcode::Beq, rs1, rs2, .. } = &mut data.exit {
                let same = |reg: Reg| tracker.holders(&state, state.registers[reg.index()]);
                if same(*rs2).contains(Reg::ZERO) {
                    (*rs1, *rs2) = (
                        if rs1.is_compressible() {
                            *rs1
                        } else {
                            (same(*rs1) & RegSet::COMPRESSIBLE).first().unwrap_or(*rs1)
                        },
                        Reg::ZERO,
                    );
                }
            }
            data.exit
                .writes()
                .iter()
                .filter(|reg| !reg.is_float())
                .for_each(|reg| state.registers[reg.index()] = tracker.fresh());
            for (index, &target) in data.exit.targets().iter().enumerate() {
                let mut along = state.clone();
                if let (Exit::Branch { op: Opcode::Beq, rs1, rs2, .. }, 0) = (&data.exit, index) {
                    let (old, number) = (state.registers[rs1.index()], state.registers[rs2.index()]);
                    along
                        .registers
                        .iter_mut()
                        .filter(|content| **content == old && number.base == 0)
                        .for_each(|content| *content = number);
                }
                let (seen, known) = &mut arriving[target];
                *seen += 1;
                match known {
                    Some(known) => tracker.meet(known, &along),
                    None => *known = Some(Box::new(along)),
                }
            }
        }
    }
}

impl Tracker<'_> {
    fn fresh(&mut self) -> Content {
        self.bases += 1;
        Content { base: self.bases, offset: 0 }
    }

    fn unknown(&mut self) -> State {
        let registers =
            std::array::from_fn(|index| if index == 0 { Content { base: 0, offset: 0 } } else { self.fresh() });
        State { registers, frame_word: None }
    }

    fn meet(&mut self, known: &mut State, other: &State) {
        for (content, _) in known.registers.iter_mut().zip(&other.registers).filter(|(known, other)| **known != **other)
        {
            *content = self.fresh();
        }
        known.frame_word = known.frame_word.filter(|_| known.frame_word == other.frame_word);
    }

    fn holders(&self, state: &State, wanted: Content) -> RegSet {
        let mask = state
            .registers
            .iter()
            .enumerate()
            .fold(0u32, |mask, (index, &content)| mask | u32::from(content == wanted) << index);
        RegSet(mask.into()) & self.sources
    }

    /// Improves one instruction and notes its effect. Tells whether it is still needed.
    fn step(&mut self, state: &mut State, instr: &mut Instr) -> bool {
        let at = |reg: Reg, offset: i32| {
            let content = state.registers[reg.index()];
            Content { offset: content.offset.wrapping_add(offset), ..content }
        };
        let result = match instr.op {
            _ if instr.pinned => None,
            Op::Const { rd, value } => Some((rd, Content { base: 0, offset: value })),
            Op::Address { rd, sym, offset } => {
                let next = self.fresh().base;
                Some((rd, Content { base: *self.symbols.entry(sym).or_insert(next), offset }))
            }
            Op::Inst(Inst { op: Opcode::Addi, rd, rs1, imm, .. }) => Some((rd, at(rs1, imm))),
            Op::Inst(Inst { op: Opcode::Lw, rd, rs1: Reg::SP, imm, .. }) => {
                let content = state.frame_word.filter(|word| word.0 == imm).map_or_else(|| self.fresh(), |word| word.1);
                state.frame_word = Some((imm, content));
                Some((rd, content))
            }
            _ => None,
        };
        if let Some((rd, content)) = result {
            if state.registers[rd.index()] == content {
                return false;
            }
            self.cheapen(state, instr, rd, content);
            state.registers[rd.index()] = content;
            return true;
        }
        if let Op::Inst(inst) = &mut instr.op {
            self.compress(state, inst);
        }
        state.frame_word = match instr.op {
            Op::Inst(Inst { op: Opcode::Sw, rs1: Reg::SP, rs2, imm, .. }) => Some((imm, state.registers[rs2.index()])),
            _ => state.frame_word.filter(|_| !instr.pinned),
        };
        (instr.op.writes() & RegSet::INTEGER).iter().for_each(|reg| state.registers[reg.index()] = self.fresh());
        true
    }

    /// Takes a value from a register that holds it or something near it, if that is shorter.
    fn cheapen(&self, state: &State, instr: &mut Instr, rd: Reg, wanted: Content) {
        let mut size = instr.op.size(self.unit);
        if size <= 2 {
            return;
        }
        for (index, content) in state.registers.iter().enumerate().filter(|(_, content)| content.base == wanted.base) {
            let derived = Inst::i(Opcode::Addi, rd, Reg(index as u8), wanted.offset.wrapping_sub(content.offset));
            if self.sources.contains(derived.rs1) && fits_immediate(derived.imm) && derived.size(self.unit.isa) < size {
                (instr.op, size) = (Op::Inst(derived), derived.size(self.unit.isa));
            }
        }
    }

    /// Reads other registers with the same contents, if the instruction then compresses.
    fn compress(&self, state: &State, inst: &mut Inst) {
        if inst.size(self.unit.isa) == 2 {
            return;
        }
        let choices = |reg: Reg| match self.sources.contains(reg) && reg != Reg::ZERO {
            true => (self.holders(state, state.registers[reg.index()]) - Reg::ZERO) | reg,
            // `sw zero` has no short form, but storing a register that holds zero has.
            false if reg == Reg::ZERO && inst.op == Opcode::Sw => self.holders(state, state.registers[0]),
            false => reg.into(),
        };
        let (firsts, seconds) = (choices(inst.rs1), choices(inst.rs2));
        let mut variants = firsts
            .iter()
            .flat_map(|rs1| seconds.iter().map(move |rs2| (rs1, rs2)))
            .map(|(rs1, rs2)| Inst { rs1, rs2, ..*inst });
        if firsts.len() + seconds.len() > 2 {
            *inst = variants.find(|variant| variant.size(self.unit.isa) == 2).unwrap_or(*inst);
        }
    }
}
