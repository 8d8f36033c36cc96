//! Attributes and calling conventions.

use scrimp_ir::{AttrKind, AttrSet, AttrValue, Attribute, CallConv, MemoryEffects};

use super::writer::Writer;
use crate::syntax::{self, spelling, take_words};

/// Where a set of attributes is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Inline,
    Group,
    /// The comment above a function, which leaves strings out.
    Comment,
}

impl Writer<'_> {
    /// Writes a space before each attribute.
    #[inline]
    pub fn attributes(&mut self, set: AttrSet, place: Place) {
        if set == AttrSet::EMPTY {
            return;
        }
        let mut sorted: smallvec::SmallVec<[&Attribute; 8]> = self.ctx().attrs(set).iter().collect();
        sorted.sort_by_key(|attribute| rank(attribute));
        for attribute in sorted {
            match attribute {
                Attribute::Keyword(kind, value) => self.put(" ").put(kind.name()).argument(*kind, value, place),
                Attribute::String(..) if place == Place::Comment => {}
                Attribute::String(key, value) => {
                    self.put(" ").string(*key);
                    if !value.is_empty() {
                        self.put("=").string(*value);
                    }
                }
            }
        }
    }

    /// Writes ` #N`, unless the set is empty.
    pub fn group_number(&mut self, set: AttrSet) {
        if let Some(number) = self.numbering.groups.get_index_of(&set) {
            self.out.put(" #").number(number);
        }
    }

    /// Writes a space and the convention, unless it is C's.
    pub fn call_conv(&mut self, conv: CallConv) {
        if conv == CallConv::C {
            return;
        }
        match (spelling(syntax::CALL_CONVS, conv.0), syntax::riscv_vls_convs().find(|&(_, known)| known == conv)) {
            (Some(word), _) => self.out.put(" ").put(word),
            (_, Some((bits, _))) => self.out.put(" riscv_vls_cc(").number(bits).put(")"),
            _ => self.out.put(" cc").number(conv.0),
        };
    }

    fn argument(&mut self, kind: AttrKind, value: &AttrValue, place: Place) {
        match (kind, value) {
            (_, AttrValue::None) | (AttrKind::UwTable, AttrValue::Int(syntax::UWTABLE_ASYNC)) => return,
            (AttrKind::Align | AttrKind::AlignStack, AttrValue::Int(bytes)) if place == Place::Group => {
                self.out.put("=").number(*bytes);
                return;
            }
            (AttrKind::Align, AttrValue::Int(bytes)) => {
                self.out.put(" ").number(*bytes);
                return;
            }
            _ => self.put("("),
        };
        match value {
            AttrValue::None => {}
            AttrValue::Int(packed) => self.packed_argument(kind, *packed),
            AttrValue::Type(ty) => _ = self.ty(*ty),
            AttrValue::Range(low, high) => {
                self.ty(self.ctx().constant(*low).ty).put(" ");
                let bounds = [low, high].map(|&bound| self.ctx().as_int(bound));
                self.join(bounds.into_iter().flatten(), ", ", Self::signed);
            }
            AttrValue::Ranges(ranges) => self.join(ranges, ", ", |writer, &(start, end)| {
                writer.out.put("(").number(start).put(", ").number(end).put(")");
            }),
        }
        self.put(")");
    }

    fn packed_argument(&mut self, kind: AttrKind, mut packed: u64) {
        let (high, low) = (packed >> 32, packed as u32);
        match kind {
            AttrKind::AllocSize if low == u32::MAX => _ = self.out.number(high),
            AttrKind::AllocSize | AttrKind::VScaleRange => _ = self.out.number(high).put(",").number(low),
            AttrKind::AllocKind => {
                _ = self.out.quoted(take_words(syntax::ALLOC_KINDS, &mut packed).join(",").as_bytes())
            }
            AttrKind::NoFpClass => _ = self.out.put(&take_words(syntax::FLOAT_CLASSES, &mut packed).join(" ")),
            AttrKind::UwTable => _ = self.out.put("sync"),
            AttrKind::Captures => self.captures(packed >> 4, packed & 15),
            AttrKind::Memory => self.memory_effects(MemoryEffects(packed)),
            _ => _ = self.out.number(packed),
        }
    }

    fn captures(&mut self, other: u64, returned: u64) {
        let words =
            |mut bits| if bits == 0 { "none".into() } else { take_words(syntax::CAPTURES, &mut bits).join(", ") };
        if other != 0 || other == returned {
            self.out.put(&words(other)).put_if(other != returned, ", ");
        }
        if other != returned {
            self.out.put("ret: ").put(&words(returned));
        }
    }

    fn memory_effects(&mut self, effects: MemoryEffects) {
        let usual = effects.at(MemoryEffects::OTHER);
        let general = (!usual.is_empty() || effects.anywhere().is_empty()).then_some(("", usual));
        let located = syntax::MEMORY_LOCATIONS.iter().map(|&(name, location)| (name, effects.at(location)));
        self.join(
            general.into_iter().chain(located.filter(|&(_, access)| access != usual)),
            ", ",
            |writer, (name, access)| {
                let word = spelling(syntax::MEMORY_ACCESSES, access).expect("every access has a name");
                writer.out.put(name).put_if(!name.is_empty(), ": ").put(word);
            },
        );
    }
}

/// LLVM's order: flags, types, numbers, ranges, strings. A few flags sort by other names than they are spelled with.
fn rank(attribute: &Attribute) -> (u8, usize) {
    let after = |kind: AttrKind| 2 * kind as usize + 1;
    match *attribute {
        Attribute::Keyword(AttrKind::NonLazyBind | AttrKind::NonNull, _) => (0, after(AttrKind::NoUnwind)),
        Attribute::Keyword(AttrKind::OptNone, _) => (0, after(AttrKind::OptSize)),
        Attribute::Keyword(kind, AttrValue::None) => (0, 2 * kind as usize),
        Attribute::Keyword(_, AttrValue::Type(_)) => (1, 0),
        Attribute::Keyword(_, AttrValue::Int(_)) => (2, 0),
        Attribute::Keyword(_, AttrValue::Range(..)) => (3, 0),
        Attribute::Keyword(_, AttrValue::Ranges(_)) => (4, 0),
        Attribute::String(..) => (5, 0),
    }
}
