//! An object file in the making: sections of items, and symbols.

mod item;
mod section;
mod symbol;

use std::collections::BTreeMap;

use indexmap::IndexMap;
pub use item::{Bytes, Cfi, Item, Modifier, Reach};
use rustc_hash::{FxBuildHasher, FxHashMap};
pub use section::{Group, Section, SectionFlags, SectionId, SectionKind, SectionSpec};
pub use symbol::{BinaryOp, Binding, Definition, Symbol, SymbolId, SymbolKind, SymbolSize, Visibility};

use crate::{Abi, Isa};

/// The contents of one object file, before layout.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// The options with which every section starts.
    pub(crate) isa: Isa,
    pub(crate) abi: Abi,
    /// The name of the source file, for the symbol table.
    pub file_name: Option<Vec<u8>>,
    /// Whether [`Item::Cfi`] goes to `.eh_frame`, as it does by default.
    pub eh_frame: bool,
    /// Whether [`Item::Cfi`] goes to `.debug_frame`.
    pub debug_frame: bool,
    /// The entries of `.riscv.attributes` by tag, other than the architecture.
    pub attributes: BTreeMap<u32, Attribute>,
    /// Every extension that some part of the file has enabled.
    pub(crate) extensions_used: Isa,
    pub(crate) sections: Vec<Section>,
    section_ids: FxHashMap<SectionKey, SectionId>,
    pub(crate) symbols: Vec<Symbol>,
    names: IndexMap<Box<[u8]>, SymbolId, FxBuildHasher>,
    byte_pool: Vec<u8>,
    pub(crate) assembler_memory: crate::assembler::Memory,
    /// Where the [`Definition::Binary`] symbols of assembly text came from.
    pub(crate) expression_origins: Vec<(SymbolId, Origin)>,
}

type SectionKey = (Vec<u8>, Option<SymbolId>, Option<SymbolId>, Option<u32>);

fn section_key(spec: &SectionSpec) -> SectionKey {
    (spec.name.clone(), spec.group.map(|group| group.signature), spec.linked_to, spec.unique)
}

/// The value of a build attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribute {
    /// For even tags.
    Number(u64),
    /// For odd tags.
    Text(Vec<u8>),
}

/// A place in assembly text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// How many texts the assembly had been given before this one.
    pub block: u32,
    /// From 1.
    pub line: u32,
    /// From 1, in bytes.
    pub column: u32,
}

const TAG_STACK_ALIGN: u32 = 4;

impl Assembly {
    /// An empty file.
    pub fn new(isa: Isa, abi: Abi) -> Assembly {
        Assembly {
            isa,
            abi,
            file_name: None,
            eh_frame: true,
            debug_frame: false,
            attributes: BTreeMap::from([(TAG_STACK_ALIGN, Attribute::Number(abi.stack_alignment().into()))]),
            extensions_used: isa,
            sections: Vec::new(),
            section_ids: FxHashMap::default(),
            symbols: Vec::new(),
            names: IndexMap::default(),
            byte_pool: Vec::new(),
            assembler_memory: Default::default(),
            expression_origins: Vec::new(),
        }
    }

    /// Finds or creates a section. An existing one gains the flags that it lacked, and keeps its type.
    pub fn add_section(&mut self, spec: SectionSpec) -> SectionId {
        let id = *self.section_ids.entry(section_key(&spec)).or_insert(SectionId(self.sections.len() as u32));
        match self.sections.get_mut(id.index()) {
            Some(section) => {
                // Entries may be merged only if everything in the section allows it.
                let merging = SectionFlags::MERGE | SectionFlags::STRINGS;
                if (section.spec.flags & merging, section.spec.entry_size) != (spec.flags & merging, spec.entry_size) {
                    section.spec.flags -= merging;
                    section.spec.entry_size = 0;
                }
                section.spec.flags |= spec.flags - merging;
            }
            None => self.sections.push(Section {
                spec,
                alignment: 1,
                items: Vec::new(),
                isa: self.isa,
                origins: Vec::new(),
            }),
        }
        id
    }

    /// The section with this name, group, link and unique id, if there is one.
    pub fn find_section(&self, spec: &SectionSpec) -> Option<SectionId> {
        self.section_ids.get(&section_key(spec)).copied()
    }

    /// A section.
    pub fn section(&self, id: SectionId) -> &Section {
        &self.sections[id.index()]
    }

    /// A section, to change its alignment or flags.
    pub fn section_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.sections[id.index()]
    }

    /// All sections, in order of creation.
    pub fn sections(&self) -> impl Iterator<Item = (SectionId, &Section)> {
        (0..).map(SectionId).zip(&self.sections)
    }

    /// Appends an item or an [`Inst`](crate::Inst) to a section.
    #[inline]
    pub fn push(&mut self, section: SectionId, item: impl Into<Item>) {
        let item = item.into();
        let contents = &mut self.sections[section.index()];
        match item {
            Item::Label(symbol) => self.symbols[symbol.index()].definition = Definition::Label(section),
            Item::Options(isa) if isa == contents.isa => return,
            Item::Options(isa) => {
                contents.isa = isa;
                self.extensions_used |= isa;
            }
            _ => {}
        }
        contents.items.push(item);
    }

    /// Appends bytes to a section.
    pub fn push_bytes(&mut self, section: SectionId, bytes: &[u8]) {
        let added = self.intern(bytes);
        match self.sections[section.index()].items.last_mut() {
            Some(Item::Bytes(last)) if last.start + last.length == added.start => last.length += added.length,
            _ => self.push(section, Item::Bytes(added)),
        }
    }

    /// Stores bytes for an item.
    pub fn intern(&mut self, bytes: &[u8]) -> Bytes {
        let start = self.byte_pool.len() as u32;
        self.byte_pool.extend_from_slice(bytes);
        Bytes { start, length: bytes.len() as u32 }
    }

    /// The bytes that an item holds.
    pub fn bytes(&self, bytes: Bytes) -> &[u8] {
        &self.byte_pool[bytes.start as usize..][..bytes.length as usize]
    }

    /// Finds or creates the symbol with this name. A new one is local and undefined.
    /// Local names that start with `.L` reach the symbol table only if a relocation needs them.
    pub fn named_symbol(&mut self, name: impl AsRef<[u8]>) -> SymbolId {
        let name = name.as_ref();
        self.find_symbol(name).unwrap_or_else(|| {
            let id = self.new_label();
            self.symbols[id.index()].name = Some(self.names.insert_full(name.into(), id).0 as u32);
            id
        })
    }

    /// The symbol with this name, if it has been mentioned.
    pub fn find_symbol(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.names.get(name.as_ref()).copied()
    }

    /// Moves a symbol's name and attributes to a new symbol. The old one keeps only its value.
    pub(crate) fn supersede(&mut self, old: SymbolId) -> SymbolId {
        let new = self.new_value(self.symbol(old).definition);
        self.symbols.swap(old.index(), new.index());
        if let Some(name) = self.symbol(new).name {
            self.names[name as usize] = new;
        }
        new
    }

    /// A new unnamed label.
    pub fn new_label(&mut self) -> SymbolId {
        self.new_labels(1)
    }

    /// The first of `count` new unnamed labels; [`SymbolId::nth`] gives the others.
    pub fn new_labels(&mut self, count: u32) -> SymbolId {
        let first = self.symbols.len();
        self.symbols.resize(first + count as usize, Symbol::default());
        SymbolId::from_index(first)
    }

    /// A new unnamed label at the end of a section.
    pub fn label_here(&mut self, section: SectionId) -> SymbolId {
        let label = self.new_label();
        self.push(section, Item::Label(label));
        label
    }

    /// A new unnamed symbol with this value, such as a label plus an offset.
    pub fn new_value(&mut self, definition: Definition) -> SymbolId {
        let id = self.new_label();
        self.symbols[id.index()].definition = definition;
        id
    }

    /// A symbol.
    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.index()]
    }

    /// A symbol, to set its binding, type, visibility, size or definition.
    pub fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.index()]
    }

    /// A symbol's name, unless it is an unnamed label.
    pub fn name(&self, id: SymbolId) -> Option<&[u8]> {
        self.names.get_index(self.symbol(id).name? as usize).map(|entry| &**entry.0)
    }

    /// Every named symbol that is defined or mentioned, in order of first mention.
    pub fn named_symbols(&self) -> impl Iterator<Item = (SymbolId, &[u8], &Symbol)> {
        self.names.iter().map(|(name, &id)| (id, &**name, self.symbol(id)))
    }
}
