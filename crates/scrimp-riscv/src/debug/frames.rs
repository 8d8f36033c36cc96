//! Turns the states of successive lines into the steps of frame descriptions.

use gimli::constants::DW_CFA_register;
use scrimp_mc::{Assembly, Cfi, Item, Reg, SectionId};

use super::state::{Link, State};
use crate::regs::RegSet;

/// DWARF's number for the CSR with number zero.
const FIRST_CSR: u16 = 4096;

/// Where a register's first value is.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Unchanged,
    Saved(i32),
    Parked(Reg),
    Lost,
}

/// Describes one piece. A relay for another link register splits it into several descriptions.
pub struct FrameWriter {
    section: SectionId,
    /// Which tables the piece goes to.
    tables: Cfi,
    /// What the open description says.
    present: Option<(u32, State)>,
}

impl FrameWriter {
    pub fn new(section: SectionId, eh_frame: bool, debug_frame: bool) -> FrameWriter {
        FrameWriter { section, tables: Cfi::Tables { eh_frame, debug_frame }, present: None }
    }

    /// Says what holds from here on.
    pub fn change(&mut self, out: &mut Assembly, (number, state): (u32, &State)) {
        let (section, new) = (self.section, self.describable(state));
        if self.present.as_ref().is_some_and(|present| present.0 == number) {
            return;
        } else if self.present.as_ref().is_some_and(|present| present.1.link != new.link) {
            self.close(out);
        }
        let old = self.present.take().map_or_else(|| self.open(out, new.link), |present| present.1);
        let mut push = |step| out.push(section, Item::Cfi(step));
        match (frame_address(&old), frame_address(&new)) {
            (old, new) if old == new => {}
            ((old, _), (new, offset)) if old == new => push(Cfi::DefCfaOffset(offset)),
            (_, (base, offset)) => push(Cfi::DefCfa(base, offset)),
        }
        for reg in (old.lost | old.copied() | new.lost | new.copied()).iter() {
            match rule(&new, reg) {
                same if same == rule(&old, reg) => {}
                Rule::Unchanged => push(Cfi::Restore(reg)),
                Rule::Saved(offset) => push(Cfi::Offset(reg, offset)),
                Rule::Parked(holder) => push(Cfi::Register(reg, holder)),
                Rule::Lost => push(Cfi::Undefined(reg)),
            }
        }
        self.present = Some((number, new));
    }

    pub fn close(&mut self, out: &mut Assembly) {
        if self.present.take().is_some() {
            out.push(self.section, Item::Cfi(Cfi::EndProc));
        }
    }

    /// Where the frame or the way back is unknown, the return address counts as lost, which stops an unwinder.
    fn describable(&self, state: &State) -> State {
        let is_readable = match state.link {
            Link::Register(_) => true,
            // An unwinder within the program has no CSRs among its registers.
            Link::Trap(_) => matches!(self.tables, Cfi::Tables { eh_frame: false, .. }),
            Link::Unknown => false,
        };
        if is_readable && state.sp.or(state.fp).is_some() {
            return state.clone();
        }
        let mut dead_end = State::on_entry(Link::Register(Reg::RA));
        dead_end.lost = RegSet::from(Reg::RA);
        dead_end
    }

    fn open(&self, out: &mut Assembly, link: Link) -> State {
        let mut steps = vec![Cfi::StartProc, self.tables];
        match link {
            Link::Register(Reg::RA) | Link::Unknown => {}
            Link::Register(reg) => steps.push(Cfi::ReturnColumn(reg)),
            // The interrupted code needs every real register, so the column of `zero` takes the address.
            Link::Trap(csr) => {
                let number = FIRST_CSR + csr;
                let copy = out.intern(&[DW_CFA_register.0, Reg::ZERO.0, number as u8 | 0x80, (number >> 7) as u8]);
                steps.extend([Cfi::SignalFrame, Cfi::ReturnColumn(Reg::ZERO), Cfi::Escape(copy)]);
            }
        }
        steps.into_iter().for_each(|step| out.push(self.section, Item::Cfi(step)));
        State::on_entry(link)
    }
}

/// The value that `sp` had on entry, as a register and an offset.
fn frame_address(state: &State) -> (Reg, i32) {
    state.sp.map_or((Reg::S0, -state.fp.unwrap_or(0)), |offset| (Reg::SP, -offset))
}

fn rule(state: &State, reg: Reg) -> Rule {
    match (state.slot(reg), state.parked) {
        (Some(offset), _) => Rule::Saved(offset),
        _ if !state.lost.contains(reg) => Rule::Unchanged,
        (_, Some(holder)) if reg == Reg::RA => Rule::Parked(holder),
        _ => Rule::Lost,
    }
}
