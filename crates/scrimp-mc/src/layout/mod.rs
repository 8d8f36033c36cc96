//! Gives every item a size and an offset.
//!
//! Branches start in their shortest form and only ever grow, so the passes reach a fixed point. Linker relaxation only
//! shortens distances, so a form that reaches now still reaches in the linked image.

mod values;

pub(crate) use values::{Anchor, Value};

use crate::error::{Error, Fallible, quoted};
use crate::output::leb128_size;
use crate::{Assembly, Inst, Isa, Item, Opcode, Operand, Reach, SectionId, SectionKind, SymbolId};

/// The most bytes that the sections of one file may hold, `NOBITS` aside.
const MOST_BYTES: u64 = 1 << 28;
/// After so many passes we stop looking for the very shortest forms, which bounds the time on chains of branches.
const EXACT_PASSES: u32 = 16;

/// The sizes of an [`Assembly`]'s sections and the places of its symbols, before linker relaxation.
pub struct Layout<'a> {
    pub(crate) assembly: &'a Assembly,
    pub(crate) sections: Vec<SectionLayout>,
    anchors: Vec<Option<Anchor>>,
    values: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct SectionLayout {
    sizes: Vec<u32>,
    /// One entry per item, and one for the end.
    pub offsets: Vec<u32>,
    pub alignment: u32,
    /// The ascending indices of the items that the linker may shorten.
    relaxable: Vec<u32>,
    /// The branches and jumps whose form depends on a distance that we know.
    near: Vec<(u32, Isa, Anchor)>,
    leb128s: Vec<u32>,
}

impl SectionLayout {
    pub fn size(&self) -> u32 {
        self.offsets[self.sizes.len()]
    }

    pub fn is_relaxable(&self, item: usize) -> bool {
        self.relaxable.binary_search(&(item as u32)).is_ok()
    }

    /// Whether the linker may change the distance between the starts of two items.
    pub fn may_shrink(&self, one: u32, other: u32) -> bool {
        let next = self.relaxable.partition_point(|&item| item < one.min(other));
        self.relaxable.get(next).is_some_and(|&item| item < one.max(other))
    }
}

impl Assembly {
    /// Decides the form of every branch and the offset of every label.
    pub fn layout(&self) -> Result<Layout<'_>, Error> {
        let mut layout = Layout { assembly: self, sections: Vec::new(), anchors: Vec::new(), values: Vec::new() };
        let derived = layout.find_anchors()?;
        for (id, _) in self.sections() {
            let mut section = layout.start(id);
            layout.settle(id, &mut section)?;
            layout.sections.push(section);
        }
        layout.evaluate(&derived)?;
        let mut round = 0;
        while layout.grow_leb128s(round)? {
            layout.evaluate(&derived)?;
            round += 1;
        }
        let stored = self.sections().filter(|(_, section)| section.spec.kind != SectionKind::NOBITS);
        if stored.map(|(id, _)| u64::from(layout.section_size(id))).sum::<u64>() > MOST_BYTES {
            return Err(Error::new(format!("the sections hold more than {} MiB", MOST_BYTES >> 20)));
        }
        Ok(layout)
    }

    /// The size of the shortest instruction anywhere in the file, which is the unit of padding in code.
    pub(crate) fn nop_size(&self) -> u32 {
        if self.extensions_used.contains(Isa::ZCA) { 2 } else { 4 }
    }

    /// The items of a section, each with its index and the options in force.
    pub(crate) fn items_with_isa(&self, id: SectionId) -> impl Iterator<Item = (usize, Item, Isa)> {
        self.section(id).items.iter().enumerate().scan(self.isa, |isa, (index, &item)| {
            if let Item::Options(next) = item {
                *isa = next;
            }
            Some((index, item, *isa))
        })
    }

    /// Places a fault at an item.
    pub(crate) fn error_at(&self, id: SectionId, index: usize, cause: String) -> Error {
        let section = self.section(id);
        let owner = section.items[..index].iter().rev().find_map(|item| match *item {
            Item::Label(symbol) if !self.is_temporary(symbol) => self.name(symbol),
            _ => None,
        });
        let owner = owner.map(|name| format!("after {} ", quoted(name))).unwrap_or_default();
        let origin = section.origins.iter().find(|origin| origin.0 == index).map(|origin| origin.1);
        Error { cause, origin, context: Some(format!("{owner}in section {}", quoted(&section.spec.name))) }
    }
}

impl Layout<'_> {
    /// The bytes that a section takes.
    pub fn section_size(&self, id: SectionId) -> u32 {
        self.sections[id.index()].size()
    }

    /// The section and offset of a label, or of an alias of one.
    pub fn place(&self, symbol: SymbolId) -> Option<(SectionId, u32)> {
        self.anchor(symbol).map(|anchor| (anchor.section, self.offset(anchor) as u32))
    }

    /// Gives each item its least size, and finds what the linker may relax.
    fn start(&self, id: SectionId) -> SectionLayout {
        let section = self.assembly.section(id);
        let least_alignment = if section.is_code() { Inst::NOP.size(self.assembly.isa) } else { 1 };
        let nop = self.assembly.nop_size();
        let mut layout =
            SectionLayout { alignment: section.alignment.max(least_alignment), ..SectionLayout::default() };
        layout.sizes.reserve_exact(section.items.len());
        for (index, item, isa) in self.assembly.items_with_isa(id) {
            let relax = isa.contains(Isa::RELAX);
            let (size, relaxable) = match item {
                Item::Branch { target, scratch, reach, .. } | Item::Jump { target, scratch, reach, .. } => {
                    match self.near_target(id, target, reach) {
                        Some(anchor) => {
                            layout.near.push((index as u32, isa, anchor));
                            (transfer_size(item, isa, 0), false)
                        }
                        None => (transfer_size(item, isa, i64::MAX), relax && scratch.is_some()),
                    }
                }
                Item::Symbolic { modifier, symbol, .. } | Item::EncodedSymbolic { modifier, symbol, .. } => {
                    (4, relax && modifier.is_relaxable() && !self.assembly.is_number(symbol))
                }
                Item::Align { log2, limit, .. } => {
                    let alignment = 1 << log2.min(31);
                    layout.alignment = layout.alignment.max(alignment);
                    let moves = section.is_code() && !layout.relaxable.is_empty();
                    (0, moves && alignment > nop && limit >= alignment - nop)
                }
                Item::Leb128 { .. } => {
                    layout.leb128s.push(index as u32);
                    (1, false)
                }
                _ => (item.fixed_size(isa).unwrap_or(0), item.is_relax_marker()),
            };
            layout.sizes.push(size);
            if relaxable {
                layout.relaxable.push(index as u32);
            }
        }
        layout
    }

    fn near_target(&self, id: SectionId, target: SymbolId, reach: Reach) -> Option<Anchor> {
        self.anchor(target).filter(|anchor| {
            let binding = self.assembly.symbol(anchor.symbol).binding;
            anchor.section == id
                && match reach {
                    Reach::Linker => false,
                    Reach::Local => binding == crate::Binding::Local,
                    Reach::Section => binding != crate::Binding::Weak,
                }
        })
    }

    /// Grows branches until all reach their targets.
    fn settle(&self, id: SectionId, layout: &mut SectionLayout) -> Result<(), Error> {
        let items = &self.assembly.section(id).items;
        for pass in 0u32.. {
            self.assign_offsets(id, layout)?;
            let margin = pass.checked_sub(EXACT_PASSES).map_or(0, |late| 2i64 << late.min(32));
            let mut grown = false;
            for &(index, isa, target) in &layout.near {
                let index = index as usize;
                let target_offset = i64::from(layout.offsets[target.item as usize]).wrapping_add(target.delta);
                let distance = target_offset.wrapping_sub(layout.offsets[index].into());
                let needed = transfer_size(items[index], isa, distance.saturating_add(margin * distance.signum()));
                if needed > layout.sizes[index] {
                    layout.sizes[index] = needed;
                    grown = true;
                }
            }
            if !grown {
                break;
            }
        }
        Ok(())
    }

    fn assign_offsets(&self, id: SectionId, layout: &mut SectionLayout) -> Result<(), Error> {
        let items = &self.assembly.section(id).items;
        layout.offsets.clear();
        layout.offsets.reserve_exact(items.len() + 1);
        let mut offset = 0u32;
        for (index, item) in items.iter().enumerate() {
            layout.offsets.push(offset);
            let size = match *item {
                Item::Align { log2, limit, .. } => {
                    let alignment = 1u32 << log2.min(31);
                    let padding = |alignment: u32| offset.wrapping_neg() & (alignment - 1);
                    let nop = self.assembly.nop_size();
                    if layout.is_relaxable(index) {
                        // The linker deletes what it does not need of the worst case.
                        Ok(padding(nop) + alignment - nop)
                    } else {
                        Ok(if padding(alignment) <= limit { padding(alignment) } else { 0 })
                    }
                }
                Item::Org { base, offset: distance, .. } => self.org_padding(id, layout, base, distance),
                _ => Ok(layout.sizes[index]),
            };
            offset = size
                .and_then(|size| offset.checked_add(size).ok_or_else(|| "the section is larger than 4 GiB".to_owned()))
                .map_err(|cause| self.assembly.error_at(id, index, cause))?;
        }
        layout.offsets.push(offset);
        Ok(())
    }

    /// The size of an `Org` that is the last item with an offset so far.
    fn org_padding(
        &self,
        id: SectionId,
        layout: &SectionLayout,
        base: Option<SymbolId>,
        distance: u32,
    ) -> Fallible<u32> {
        let start = match base {
            None => 0,
            Some(base) => self
                .anchor(base)
                .filter(|anchor| anchor.section == id)
                .and_then(|anchor| {
                    Some(i64::from(*layout.offsets.get(anchor.item as usize)?).wrapping_add(anchor.delta))
                })
                .ok_or("`.org` needs an earlier label of the same section")?,
        };
        let here = layout.offsets.last().copied().unwrap_or(0);
        let padding = start.wrapping_add(i64::from(distance) - i64::from(here));
        u32::try_from(padding).map_err(|_| format!("`.org` cannot move back by {} bytes", padding.unsigned_abs()))
    }

    /// Makes room for the LEB128 numbers as they now are. Returns whether anything moved.
    fn grow_leb128s(&mut self, round: u32) -> Result<bool, Error> {
        let mut any_grown = false;
        for (id, section) in self.assembly.sections() {
            let mut grown = Vec::new();
            for &index in &self.sections[id.index()].leb128s {
                let Item::Leb128 { signed, symbol, minus } = section.items[index as usize] else { continue };
                let number = self
                    .leb128_value(symbol, minus)
                    .map_err(|cause| self.assembly.error_at(id, index as usize, cause))?;
                let needed = if round < EXACT_PASSES { leb128_size(number, signed) } else { 10 };
                if needed > self.sections[id.index()].sizes[index as usize] {
                    grown.push((index, needed));
                }
            }
            if !grown.is_empty() {
                let mut layout = std::mem::take(&mut self.sections[id.index()]);
                grown.into_iter().for_each(|(index, size)| layout.sizes[index as usize] = size);
                self.settle(id, &mut layout)?;
                self.sections[id.index()] = layout;
                any_grown = true;
            }
        }
        Ok(any_grown)
    }

    pub(crate) fn leb128_value(&self, symbol: SymbolId, minus: Option<SymbolId>) -> Fallible<i64> {
        let value = self.difference(symbol, minus, 0)?;
        self.present_number(value)
            .ok_or_else(|| "a LEB128 number must be a constant or a distance within a section".into())
    }
}

/// The instruction that skips the jump in the long form of a branch.
pub(crate) fn inverted(op: Opcode, rs1: crate::Reg, rs2: crate::Reg) -> Inst {
    Inst::branch(op.inverted_branch().unwrap_or(op), rs1, rs2, 0)
}

/// The size of the shortest form of a branch or jump that goes `distance` bytes, or else of its longest form.
fn transfer_size(item: Item, isa: Isa, distance: i64) -> u32 {
    match item {
        Item::Branch { op, rs1, rs2, .. } if Operand::BranchOffset.fits(distance) => {
            Inst::branch(op, rs1, rs2, distance as i32).size(isa)
        }
        Item::Branch { op, rs1, rs2, scratch, .. } => {
            let skip = inverted(op, rs1, rs2).size(isa);
            skip + if scratch.is_none() || Operand::JumpOffset.fits(distance.saturating_sub(skip.into())) {
                4
            } else {
                8
            }
        }
        Item::Jump { link, .. } if Operand::JumpOffset.fits(distance) => {
            Inst::u(Opcode::Jal, link, distance as i32).size(isa)
        }
        Item::Jump { scratch: Some(_), .. } => 8,
        _ => 4,
    }
}
