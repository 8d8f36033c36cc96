//! Sections and their attributes.

use super::{Item, Origin, SymbolId};
use crate::Isa;

/// A section of one [`Assembly`](super::Assembly).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionId(pub(crate) u32);

impl SectionId {
    /// The position among the sections, in order of creation.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An ELF section type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SectionKind(pub u32);

impl SectionKind {
    /// Code or data.
    pub const PROGBITS: Self = Self(1);
    /// Notes.
    pub const NOTE: Self = Self(7);
    /// Zeros that take no room in the file.
    pub const NOBITS: Self = Self(8);
    /// Constructors.
    pub const INIT_ARRAY: Self = Self(14);
    /// Destructors.
    pub const FINI_ARRAY: Self = Self(15);
    /// Early constructors.
    pub const PREINIT_ARRAY: Self = Self(16);

    pub(crate) const NAMES: [(&str, Self); 6] = [
        ("progbits", Self::PROGBITS),
        ("note", Self::NOTE),
        ("nobits", Self::NOBITS),
        ("init_array", Self::INIT_ARRAY),
        ("fini_array", Self::FINI_ARRAY),
        ("preinit_array", Self::PREINIT_ARRAY),
    ];
}

bitflags::bitflags! {
    /// ELF section flags. Those for groups and link order follow from the fields of [`SectionSpec`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct SectionFlags: u32 {
        /// Writable.
        const WRITE = 0x1;
        /// Part of the running image.
        const ALLOC = 0x2;
        /// Executable.
        const EXECUTE = 0x4;
        /// Equal entries may be merged.
        const MERGE = 0x10;
        /// The entries are zero-terminated strings.
        const STRINGS = 0x20;
        /// Thread-local.
        const TLS = 0x400;
        /// Survives `--gc-sections`.
        const RETAIN = 0x20_0000;
        /// Left out of linked output.
        const EXCLUDE = 0x8000_0000;
        /// The flags of `.text`.
        const CODE = Self::ALLOC.bits() | Self::EXECUTE.bits();
        /// The flags of `.data`.
        const DATA = Self::ALLOC.bits() | Self::WRITE.bits();
    }
}

impl SectionFlags {
    pub(crate) const LETTERS: [(u8, Self); 8] = [
        (b'a', Self::ALLOC),
        (b'e', Self::EXCLUDE),
        (b'x', Self::EXECUTE),
        (b'w', Self::WRITE),
        (b'M', Self::MERGE),
        (b'S', Self::STRINGS),
        (b'T', Self::TLS),
        (b'R', Self::RETAIN),
    ];
}

/// Sections that the linker keeps or drops together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group {
    /// Names the group.
    pub signature: SymbolId,
    /// Whether only one group of this name is kept.
    pub comdat: bool,
}

/// What a `.section` directive says. The name, group, link and unique id together identify a section.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SectionSpec {
    /// The name, without zero bytes.
    pub name: Vec<u8>,
    /// The type.
    pub kind: SectionKind,
    /// The flags.
    pub flags: SectionFlags,
    /// The size of the entries of a `MERGE` section.
    pub entry_size: u32,
    /// The group it belongs to.
    pub group: Option<Group>,
    /// A symbol in the section that this one describes (`SHF_LINK_ORDER`).
    pub linked_to: Option<SymbolId>,
    /// Tells apart sections that have the same name.
    pub unique: Option<u32>,
}

impl SectionSpec {
    /// A section with the type and flags that its name implies, as `.bss.x` implies writable zeros.
    pub fn named(name: impl Into<Vec<u8>>) -> SectionSpec {
        use {SectionFlags as Flags, SectionKind as Kind};
        const TLS: Flags = Flags::DATA.union(Flags::TLS);
        const FAMILIES: [(&str, Kind, Flags); 13] = [
            (".text", Kind::PROGBITS, Flags::CODE),
            (".rodata", Kind::PROGBITS, Flags::ALLOC),
            (".srodata", Kind::PROGBITS, Flags::ALLOC),
            (".data", Kind::PROGBITS, Flags::DATA),
            (".sdata", Kind::PROGBITS, Flags::DATA),
            (".bss", Kind::NOBITS, Flags::DATA),
            (".sbss", Kind::NOBITS, Flags::DATA),
            (".tdata", Kind::PROGBITS, TLS),
            (".tbss", Kind::NOBITS, TLS),
            (".init_array", Kind::INIT_ARRAY, Flags::DATA),
            (".fini_array", Kind::FINI_ARRAY, Flags::DATA),
            (".preinit_array", Kind::PREINIT_ARRAY, Flags::DATA),
            (".note", Kind::NOTE, Flags::empty()),
        ];
        let name = name.into();
        let in_family = |family: &str| matches!(name.strip_prefix(family.as_bytes()), Some([] | [b'.', ..]));
        let (kind, flags) = match FAMILIES.iter().find(|family| in_family(family.0)) {
            _ if name == b".note.GNU-stack" => (Kind::PROGBITS, Flags::empty()),
            Some(&(_, kind, flags)) => (kind, flags),
            None if name == b".init" || name == b".fini" => (Kind::PROGBITS, Flags::CODE),
            None => (Kind::PROGBITS, Flags::empty()),
        };
        SectionSpec::new(name, kind, flags)
    }

    /// A section outside any group.
    pub fn new(name: impl Into<Vec<u8>>, kind: SectionKind, flags: SectionFlags) -> SectionSpec {
        SectionSpec { name: name.into(), kind, flags, entry_size: 0, group: None, linked_to: None, unique: None }
    }
}

/// A section with its contents.
#[derive(Clone, Debug)]
pub struct Section {
    /// Its name and attributes.
    pub spec: SectionSpec,
    /// The least alignment in bytes. Instructions and [`Item::Align`] raise it by themselves.
    pub alignment: u32,
    pub(crate) items: Vec<Item>,
    /// The options in force after the last item.
    pub(crate) isa: Isa,
    /// Where items came from in assembly text, by ascending item index.
    pub(crate) origins: Vec<(usize, Origin)>,
}

impl Section {
    /// The contents so far.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub(crate) fn is_code(&self) -> bool {
        self.spec.flags.contains(SectionFlags::EXECUTE)
    }
}
