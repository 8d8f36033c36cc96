//! How many bytes code takes.

use scrimp_mc::{Inst, Isa, Modifier, Opcode, Reg, load_constant};

use super::{Callee, Code, Op};
use crate::frame::Style;
use crate::listing::{Listing, Measure};
use crate::program::{Sym, Unit};
use crate::ssa::TlsAccess;

impl Op {
    /// The likely size once linked. Inline assembly is counted by [`Listing`].
    pub fn size(self, unit: &Unit) -> u32 {
        self.measure(unit, Measure::Linked)
    }

    pub fn measure(self, unit: &Unit, measure: Measure) -> u32 {
        let is_linked = measure == Measure::Linked;
        match self {
            Op::Inst(inst) => inst.size(unit.isa),
            Op::Const { rd, value } => load_constant(rd, value, unit.isa).size(),
            Op::Address { sym, .. } if is_linked => unit.address_size(sym),
            Op::Address { .. } => 8 + 4 * u32::from(!unit.target.absolute),
            Op::Symbolic { modifier: Modifier::Hi, sym, relaxable: true, .. } if is_linked => {
                unit.address_size(sym) - 4
            }
            Op::Symbolic { .. } => 4,
            Op::ThreadLocal { access: TlsAccess::LocalExec, .. } if is_linked && unit.isa.contains(Isa::RELAX) => 4,
            Op::ThreadLocal { .. } => 12,
            Op::Call { callee, link, .. } => callee.measure(unit, link, measure),
            Op::Asm { .. } => 0,
        }
    }
}

impl Callee {
    pub fn measure(self, unit: &Unit, link: Reg, measure: Measure) -> u32 {
        let is_ours = |sym| match sym {
            Sym::Global(id) => unit.target.options.whole_program && !unit.module[id].is_declaration(),
            other => matches!(other, Sym::Routine(_)),
        };
        match (self, measure) {
            (Callee::Indirect(reg), _) => Inst::i(Opcode::Jalr, link, reg, 0).size(unit.isa),
            // The short form reaches 2 KiB, which about half of the calls within a program stay inside.
            (Callee::Direct(sym), Measure::Linked) if is_ours(sym) => {
                (4 + Inst::u(Opcode::Jal, link, 0).size(unit.isa)) / 2
            }
            (Callee::Direct(sym), Measure::Assembled) if is_ours(sym) => 4,
            (_, Measure::Linked) if unit.isa.contains(Isa::RELAX) => 4,
            _ => 8,
        }
    }
}

impl Code {
    /// The likely size of laid-out code whose frame is not expanded yet, with its jump tables.
    pub fn size(&self, unit: &Unit) -> u32 {
        let prefix = self.frame.saved_prefix().filter(|_| unit.may_share_code());
        let shared = prefix.and_then(|count| self.frame.restyled(Style::Shared(count)));
        let frame = shared.iter().chain([&self.frame]).map(|frame| self.frame_size(unit, frame)).min().unwrap_or(0);
        frame + Listing::new(self, None).size(unit)
    }
}
