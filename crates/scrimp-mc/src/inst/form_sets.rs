//! Finds the compressed forms of an instruction without a branch, since the size model asks all the time.
//!
//! A set of forms is one bit per entry of [`FORMS`]. For each field of an instruction, a table built at compile time
//! gives the forms that allow its value; the answer is the intersection.

use super::compress::{FORMS, Field, Form, Slot};
use super::{Inst, Opcode};
use crate::{Isa, Reg};

/// No compressed immediate lies outside `-HALF_SPAN..HALF_SPAN`.
const HALF_SPAN: i32 = 2048;
const OUT_OF_SPAN: usize = 2 * HALF_SPAN as usize;
/// The extensions of the forms are four neighbouring bits of [`Isa`], from this one on.
const FIRST_EXTENSION: u32 = Isa::ZCA.bits().trailing_zeros();

struct Sets {
    by_opcode: [u64; Opcode::ALL.len()],
    by_extensions: [u64; 16],
    /// For `rd`, `rs1` and `rs2`.
    by_register: [[u64; 64]; 3],
    /// The forms that allow each of them because it equals `rd`.
    tied: [u64; 3],
    by_immediate: [u64; OUT_OF_SPAN + 1],
    without_immediate: u64,
}

static SETS: Sets = Sets::build();

/// The form that the encoder picks for `inst`.
#[inline]
pub(super) fn form_for(inst: Inst, isa: Isa) -> Option<&'static Form> {
    FORMS.get(fitting_forms(inst, isa).trailing_zeros() as usize)
}

#[inline]
pub(super) fn fitting_forms(inst: Inst, isa: Isa) -> u64 {
    // `c.lui` sign-extends its six bits to the 20 of `lui`.
    let unused = u32::from(inst.op == Opcode::Lui) * 12;
    let imm = (inst.imm << unused >> unused).wrapping_add(HALF_SPAN) as u32;
    let register = |slot: usize, reg: Reg| {
        SETS.by_register[slot][reg.index() % 64] | SETS.tied[slot] & u64::from(reg == inst.rd).wrapping_neg()
    };
    SETS.by_opcode[inst.op as usize]
        & SETS.by_extensions[(isa.bits() >> FIRST_EXTENSION) as usize % 16]
        & SETS.by_register[0][inst.rd.index() % 64]
        & register(1, inst.rs1)
        & register(2, inst.rs2)
        & (SETS.by_immediate[OUT_OF_SPAN.min(imm as usize)] | SETS.without_immediate)
}

impl Sets {
    const fn build() -> Sets {
        let mut sets = Sets {
            by_opcode: [0; _],
            by_extensions: [0; _],
            by_register: [[0; _]; _],
            tied: [0; _],
            by_immediate: [0; _],
            without_immediate: 0,
        };
        let mut index = 0;
        while index < FORMS.len() {
            let (form, bit) = (&FORMS[index], 1 << index);
            sets.by_opcode[form.op as usize] |= bit;
            sets.add_extension(form.extension, bit);
            sets.add_slot(0, form.slots[0], bit);
            sets.add_slot(1, form.slots[1], bit);
            sets.add_slot(2, form.slots[2], bit);
            sets.add_immediate(form.imm, bit);
            index += 1;
        }
        sets
    }

    const fn add_extension(&mut self, extension: Isa, bit: u64) {
        let needed = (extension.bits() >> FIRST_EXTENSION) as usize;
        assert!(needed > 0 && needed < self.by_extensions.len());
        let mut present = 0;
        while present < self.by_extensions.len() {
            if present & needed == needed {
                self.by_extensions[present] |= bit;
            }
            present += 1;
        }
    }

    const fn add_slot(&mut self, index: usize, slot: Slot, bit: u64) {
        if matches!(slot, Slot::Tied) {
            self.tied[index] |= bit;
        }
        let mut reg = Reg::ZERO;
        while reg.0 < 64 {
            if slot.accepts(reg) {
                self.by_register[index][reg.index()] |= bit;
            }
            reg.0 += 1;
        }
    }

    const fn add_immediate(&mut self, field: Field, bit: u64) {
        match field {
            Field::Absent => self.without_immediate |= bit,
            Field::Exactly(value) => self.by_immediate[(value + HALF_SPAN) as usize] |= bit,
            Field::Bits { mask, signed, nonzero, .. } => {
                let least = if signed { -(1 << mask.ilog2()) } else { 0 };
                let mut value = least;
                while value <= least + mask {
                    if value != 0 || !nonzero {
                        self.by_immediate[(value + HALF_SPAN) as usize] |= bit;
                    }
                    value += 1 << mask.trailing_zeros();
                }
            }
        }
    }
}
