//! Loading a constant in the fewest bytes.
//!
//! `lui` and `addi` reach every value in eight bytes. To do better we guess the last instruction, undo it, and see
//! whether what remains is cheap: 0xffff is `-1 >> 16`, and 0x800 is `1 << 11`.

use std::ops::Deref;

use super::{Inst, Opcode, split_hi_lo};
use crate::{Isa, Reg};

/// One to three instructions that load a constant, touching no other register.
#[derive(Clone, Copy, Debug)]
pub struct Sequence {
    insts: [Inst; 3],
    count: u8,
    size: u8,
}

impl Sequence {
    const EMPTY: Sequence = Sequence { insts: [Inst::NOP; 3], count: 0, size: 0 };

    /// The bytes that the instructions take.
    pub fn size(&self) -> u32 {
        self.size.into()
    }

    fn then(mut self, inst: Inst, isa: Isa) -> Sequence {
        self.insts[usize::from(self.count)] = inst;
        self.count += 1;
        self.size += inst.size(isa) as u8;
        self
    }
}

impl Deref for Sequence {
    type Target = [Inst];

    fn deref(&self) -> &[Inst] {
        &self.insts[..self.count.into()]
    }
}

/// The instructions of `li rd, value`. Of sequences with equal size, the one with fewer instructions wins.
pub fn load_constant(rd: Reg, value: i32, isa: Isa) -> Sequence {
    if let Some(inst) = in_one(rd, value, isa) {
        return Sequence::EMPTY.then(inst, isa);
    }
    let pair = in_two(rd, value, isa);
    if pair.size < 8 || !isa.contains(Isa::ZCA) {
        return pair;
    }
    let mut compressed_steps = last_steps(rd, value).into_iter().filter(|(last, _)| last.size(isa) == 2);
    let triple = compressed_steps.find_map(|(last, before)| {
        let start = in_two(rd, before, isa);
        (start.size == 4).then(|| start.then(last, isa))
    });
    triple.unwrap_or(pair)
}

#[inline]
fn in_one(rd: Reg, value: i32, isa: Isa) -> Option<Inst> {
    match split_hi_lo(value) {
        (0, low) => Some(Inst::i(Opcode::Addi, rd, Reg::ZERO, low)),
        (high, 0) => Some(Inst::u(Opcode::Lui, rd, high)),
        _ if value == 0x800 && isa.contains(Isa::ZBS) => Some(Inst::i(Opcode::Bseti, rd, Reg::ZERO, 11)),
        _ => None,
    }
}

fn in_two(rd: Reg, value: i32, isa: Isa) -> Sequence {
    let (high, low) = split_hi_lo(value);
    let mut best =
        Sequence::EMPTY.then(Inst::u(Opcode::Lui, rd, high), isa).then(Inst::i(Opcode::Addi, rd, rd, low), isa);
    if best.size == 4 || !isa.contains(Isa::ZCA) {
        return best;
    }
    for (last, before) in last_steps(rd, value) {
        if let Some(first) = in_one(rd, before, isa)
            && first.size(isa) + last.size(isa) < best.size()
        {
            best = Sequence::EMPTY.then(first, isa).then(last, isa);
        }
    }
    best
}

/// Instructions that could end the sequence, each with the value that it must start from.
fn last_steps(rd: Reg, value: i32) -> [(Inst, i32); 5] {
    let step = |op, imm: u32, before| (Inst::i(op, rd, rd, imm as i32), before);
    let (trailing, leading) = (value.trailing_zeros() % 32, value.leading_zeros() % 32);
    let small = value << 26 >> 26;
    let shift_to_lui = 12u32.saturating_sub(trailing).min(leading);
    [
        step(Opcode::Slli, trailing, value >> trailing),
        step(Opcode::Srli, leading, value << leading | ((1u32 << leading) - 1) as i32),
        step(Opcode::Srli, leading, value << leading),
        step(Opcode::Srli, shift_to_lui, value << shift_to_lui),
        step(Opcode::Addi, small as u32, value.wrapping_sub(small)),
    ]
}
