//! `.eh_frame` and `.debug_frame`, from the [`Cfi`] items. Every step in the address that crosses relaxable code is a
//! pair of relocations, so that the linker keeps it true.

use object::elf;

use super::{Contents, Target, put_leb128};
use crate::error::{Error, Fallible};
use crate::layout::Layout;
use crate::{Cfi, Item, Reg, SectionId};

const DATA_ALIGNMENT: i32 = -4;

const DW_CFA_ADVANCE_LOC: u8 = 0x40;
const DW_CFA_OFFSET: u8 = 0x80;
const DW_CFA_RESTORE: u8 = 0xc0;
const DW_CFA_ADVANCE_LOC1: u8 = 0x02;
const DW_CFA_ADVANCE_LOC2: u8 = 0x03;
const DW_CFA_ADVANCE_LOC4: u8 = 0x04;
const DW_CFA_UNDEFINED: u8 = 0x07;
const DW_CFA_SAME_VALUE: u8 = 0x08;
const DW_CFA_REGISTER: u8 = 0x09;
const DW_CFA_REMEMBER_STATE: u8 = 0x0a;
const DW_CFA_RESTORE_STATE: u8 = 0x0b;
const DW_CFA_DEF_CFA: u8 = 0x0c;
const DW_CFA_DEF_CFA_REGISTER: u8 = 0x0d;
const DW_CFA_DEF_CFA_OFFSET: u8 = 0x0e;
const DW_CFA_OFFSET_EXTENDED_SF: u8 = 0x11;
const DW_CFA_DEF_CFA_OFFSET_SF: u8 = 0x13;
const DW_EH_PE_PCREL_SDATA4: u8 = 0x1b;

/// The steps between a `StartProc` and its `EndProc`. Positions are item indices.
pub(super) struct Procedure {
    section: SectionId,
    start: u32,
    end: u32,
    steps: Vec<(u32, Cfi)>,
    common: Common,
    /// Whether it goes to `.eh_frame`, and whether to `.debug_frame`.
    pub tables: [bool; 2],
}

/// What procedures must agree on to share a CIE.
#[derive(Clone, Copy, PartialEq)]
struct Common {
    return_column: Reg,
    is_signal_frame: bool,
}

pub(super) fn find_procedures(layout: &Layout) -> Result<Vec<Procedure>, Error> {
    let mut procedures = Vec::new();
    for (id, section) in layout.assembly.sections() {
        let fault = |index: u32, cause: &str| Err(layout.assembly.error_at(id, index as usize, cause.into()));
        let mut open: Option<Procedure> = None;
        for (index, item) in (0..).zip(&section.items) {
            let Item::Cfi(step) = *item else { continue };
            match (step, &mut open) {
                (Cfi::StartProc, None) => {
                    let common = Common { return_column: Reg::RA, is_signal_frame: false };
                    let tables = [layout.assembly.eh_frame, layout.assembly.debug_frame];
                    open = Some(Procedure { section: id, start: index, end: index, steps: Vec::new(), common, tables });
                }
                (Cfi::StartProc, Some(_)) => return fault(index, "the previous `.cfi_startproc` is still open"),
                (_, None) => return fault(index, "this directive needs a `.cfi_startproc` before it"),
                (Cfi::EndProc, _) => {
                    procedures.extend(open.take().map(|procedure| Procedure { end: index, ..procedure }))
                }
                (Cfi::ReturnColumn(reg), Some(procedure)) => procedure.common.return_column = reg,
                (Cfi::SignalFrame, Some(procedure)) => procedure.common.is_signal_frame = true,
                (Cfi::Tables { eh_frame, debug_frame }, Some(procedure)) => procedure.tables = [eh_frame, debug_frame],
                (_, Some(procedure)) => procedure.steps.push((index, step)),
            }
        }
        if let Some(procedure) = open {
            return fault(procedure.start, "this `.cfi_startproc` has no `.cfi_endproc`");
        }
    }
    Ok(procedures)
}

/// Encodes the section that will have the id `own`.
pub(super) fn encode_frames(
    layout: &Layout,
    procedures: &[&Procedure],
    own: SectionId,
    is_eh: bool,
) -> Result<Contents, Error> {
    let mut writer = FrameWriter { layout, own, is_eh, out: Contents::default() };
    let mut cies: Vec<(Common, u32)> = Vec::new();
    for procedure in procedures {
        let known = cies.iter().find(|cie| cie.0 == procedure.common).map(|cie| cie.1);
        let cie = known.unwrap_or_else(|| writer.cie(procedure.common));
        if known.is_none() {
            cies.push((procedure.common, cie));
        }
        writer.fde(procedure, cie)?;
    }
    Ok(writer.out)
}

struct FrameWriter<'a> {
    layout: &'a Layout<'a>,
    own: SectionId,
    is_eh: bool,
    out: Contents,
}

impl FrameWriter<'_> {
    fn open_entry(&mut self) -> u32 {
        self.out.put(0, 4);
        self.out.bytes.len() as u32 - 4
    }

    fn close_entry(&mut self, start: u32) {
        let bytes = &mut self.out.bytes;
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        let length = bytes.len() as u32 - start - 4;
        bytes[start as usize..][..4].copy_from_slice(&length.to_le_bytes());
    }

    fn cie(&mut self, common: Common) -> u32 {
        let start = self.open_entry();
        self.out.put(if self.is_eh { 0 } else { u64::MAX }, 4);
        let bytes = &mut self.out.bytes;
        bytes.push(1);
        if self.is_eh {
            bytes.extend(b"zR");
        }
        bytes.extend(common.is_signal_frame.then_some(b'S'));
        bytes.extend([0, 1, DATA_ALIGNMENT as u8 & 0x7f, common.return_column.0]);
        if self.is_eh {
            bytes.extend([1, DW_EH_PE_PCREL_SDATA4]);
        }
        bytes.extend([DW_CFA_DEF_CFA, Reg::SP.0, 0]);
        self.close_entry(start);
        start
    }

    fn fde(&mut self, procedure: &Procedure, cie: u32) -> Result<(), Error> {
        let section = procedure.section;
        let start = self.open_entry();
        if self.is_eh {
            self.out.put((start + 4 - cie).into(), 4);
        } else {
            self.out.relocate(elf::R_RISCV_32, Target::Place(self.own, cie), 0);
            self.out.put(0, 4);
        }
        let kind = if self.is_eh { elf::R_RISCV_32_PCREL } else { elf::R_RISCV_32 };
        self.out.relocate(kind, Target::Place(section, self.offset(section, procedure.start)), 0);
        self.out.put(0, 4);
        let length = self.distance(section, procedure.start, procedure.end, [elf::R_RISCV_ADD32, elf::R_RISCV_SUB32]);
        self.out.put(length, 4);
        if self.is_eh {
            self.out.bytes.push(0);
        }
        let (mut position, mut cfa_offsets) = (procedure.start, vec![0]);
        for &(index, step) in &procedure.steps {
            self.advance(section, position, index);
            position = index;
            self.step(step, &mut cfa_offsets)
                .map_err(|cause| self.layout.assembly.error_at(section, index as usize, cause))?;
        }
        self.close_entry(start);
        Ok(())
    }

    fn offset(&self, section: SectionId, item: u32) -> u32 {
        self.layout.sections[section.index()].offsets[item as usize]
    }

    /// The number to write next for the distance between two items; zero if relocations supply it.
    fn distance(&mut self, section: SectionId, from: u32, to: u32, kinds: [elf::RelocationType; 2]) -> u64 {
        let (start, end) = (self.offset(section, from), self.offset(section, to));
        if !self.layout.sections[section.index()].may_shrink(from, to) {
            return (end - start).into();
        }
        self.out.relocate(kinds[0], Target::Place(section, end), 0);
        self.out.relocate(kinds[1], Target::Place(section, start), 0);
        0
    }

    fn advance(&mut self, section: SectionId, from: u32, to: u32) {
        let (opcode, size, kinds) = match self.offset(section, to) - self.offset(section, from) {
            0 => return,
            1..0x40 => {
                let distance = self.distance(section, from, to, [elf::R_RISCV_SET6, elf::R_RISCV_SUB6]);
                return self.out.bytes.push(DW_CFA_ADVANCE_LOC | distance as u8);
            }
            0x40..0x100 => (DW_CFA_ADVANCE_LOC1, 1, [elf::R_RISCV_SET8, elf::R_RISCV_SUB8]),
            0x100..0x1_0000 => (DW_CFA_ADVANCE_LOC2, 2, [elf::R_RISCV_SET16, elf::R_RISCV_SUB16]),
            _ => (DW_CFA_ADVANCE_LOC4, 4, [elf::R_RISCV_SET32, elf::R_RISCV_SUB32]),
        };
        self.out.bytes.push(opcode);
        let distance = self.distance(section, from, to, kinds);
        self.out.put(distance, size);
    }

    /// `cfa_offsets` ends with the present offset of the CFA, after the remembered ones.
    fn step(&mut self, step: Cfi, cfa_offsets: &mut Vec<i32>) -> Fallible<()> {
        let top = cfa_offsets.len() - 1;
        let cfa_offset = cfa_offsets[top];
        let bytes = &mut self.out.bytes;
        match step {
            Cfi::DefCfa(reg, offset) if offset >= 0 => {
                cfa_offsets[top] = offset;
                bytes.extend([DW_CFA_DEF_CFA, reg.0]);
                put_leb128(bytes, offset.into(), false, 0);
            }
            Cfi::DefCfa(reg, offset) => {
                self.step(Cfi::DefCfaRegister(reg), cfa_offsets)?;
                self.step(Cfi::DefCfaOffset(offset), cfa_offsets)?;
            }
            Cfi::DefCfaRegister(reg) => bytes.extend([DW_CFA_DEF_CFA_REGISTER, reg.0]),
            Cfi::DefCfaOffset(offset) => {
                cfa_offsets[top] = offset;
                bytes.push(if offset < 0 { DW_CFA_DEF_CFA_OFFSET_SF } else { DW_CFA_DEF_CFA_OFFSET });
                put_leb128(bytes, if offset < 0 { factored(offset)? } else { offset.into() }, offset < 0, 0);
            }
            Cfi::AdjustCfaOffset(by) => self.step(Cfi::DefCfaOffset(cfa_offset.wrapping_add(by)), cfa_offsets)?,
            Cfi::Offset(reg, offset) => {
                if offset > 0 {
                    bytes.extend([DW_CFA_OFFSET_EXTENDED_SF, reg.0]);
                } else {
                    bytes.push(DW_CFA_OFFSET | reg.0);
                }
                put_leb128(bytes, factored(offset)?, offset > 0, 0);
            }
            Cfi::RelOffset(reg, offset) => self.step(Cfi::Offset(reg, offset.wrapping_sub(cfa_offset)), cfa_offsets)?,
            Cfi::Register(saved, holder) => bytes.extend([DW_CFA_REGISTER, saved.0, holder.0]),
            Cfi::Restore(reg) => bytes.push(DW_CFA_RESTORE | reg.0),
            Cfi::Undefined(reg) => bytes.extend([DW_CFA_UNDEFINED, reg.0]),
            Cfi::SameValue(reg) => bytes.extend([DW_CFA_SAME_VALUE, reg.0]),
            Cfi::RememberState => {
                cfa_offsets.push(cfa_offset);
                bytes.push(DW_CFA_REMEMBER_STATE);
            }
            Cfi::RestoreState if top == 0 => return Err("no frame state has been remembered".into()),
            Cfi::RestoreState => {
                cfa_offsets.pop();
                bytes.push(DW_CFA_RESTORE_STATE);
            }
            Cfi::Escape(raw) => bytes.extend_from_slice(self.layout.assembly.bytes(raw)),
            Cfi::StartProc | Cfi::EndProc | Cfi::ReturnColumn(_) | Cfi::SignalFrame | Cfi::Tables { .. } => {}
        }
        Ok(())
    }
}

fn factored(offset: i32) -> Fallible<i64> {
    match offset % DATA_ALIGNMENT {
        0 => Ok((offset / DATA_ALIGNMENT).into()),
        _ => Err(format!("the frame offset {offset} is not a multiple of 4")),
    }
}
