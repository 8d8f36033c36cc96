//! Debug information in DWARF 4: trees of entries, and line tables.
//!
//! Every address and every distance in code is given by labels, so that it stays true through linker relaxation.
//! None is in LEB128, whose relocations GNU ld lacks before 2.41.

mod entries;
mod lines;

use gimli::constants::*;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::output::put_leb128;
use crate::{Assembly, Item, SectionId, SectionSpec, SymbolId};

const VERSION: u16 = 4;

/// An entry of a [`DebugInfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(u32);

/// A compile unit of a [`DebugInfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UnitId(u32);

/// A source file of a [`DebugInfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u32);

/// The code between two labels of one section.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// Its first byte.
    pub start: SymbolId,
    /// The byte after its last.
    pub end: SymbolId,
}

/// The value of an attribute.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// True.
    Flag,
    /// A number without a sign.
    Unsigned(u64),
    /// A number with a sign.
    Signed(i64),
    /// A number of more than 64 bits, low byte first.
    Wide(Box<[u8]>),
    /// A string, which ends at its first zero byte if it has one.
    Text(&'a [u8]),
    /// Another entry, in any unit. The attribute is left out if that entry is in none.
    Entry(EntryId),
    /// A source file.
    File(FileId),
    /// The address of a label.
    Address(SymbolId),
    /// The size of some code.
    Length(Span),
    /// Several stretches of code.
    Ranges(Box<[Span]>),
    /// A location expression.
    Expression(Box<[Term]>),
}

/// A part of a location expression.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    /// An operation. Its operands follow.
    Operation(DwOp),
    /// An operand in ULEB128.
    Unsigned(u64),
    /// An operand in SLEB128.
    Signed(i64),
    /// An operand that is a symbol's address.
    Address(SymbolId),
}

/// The place in the source of the code from a label on.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The label.
    pub address: SymbolId,
    /// The file.
    pub file: FileId,
    /// Zero for code that belongs to no one line.
    pub line: u32,
    /// Zero if it is unknown.
    pub column: u32,
    /// Whether a breakpoint on the function belongs here.
    pub ends_prologue: bool,
    /// Whether the next row, or the end, is certain to come within 64 KiB.
    pub is_short: bool,
}

struct Entry<'a> {
    tag: DwTag,
    attributes: Vec<(DwAt, Value<'a>)>,
    children: Vec<EntryId>,
}

struct Unit<'a> {
    root: EntryId,
    directory: &'a [u8],
    /// Rows in the order of their addresses, and the label at their end.
    sequences: Vec<(Vec<Row>, SymbolId)>,
}

/// The debug information of one object file.
#[derive(Default)]
pub struct DebugInfo<'a> {
    entries: Vec<Entry<'a>>,
    units: Vec<Unit<'a>>,
    /// Directories and names.
    files: IndexSet<(&'a [u8], &'a [u8]), FxBuildHasher>,
}

/// The files that one unit mentions, which its line table numbers from one.
type UnitFiles = IndexSet<FileId, FxBuildHasher>;

impl<'a> DebugInfo<'a> {
    /// Adds a unit that was compiled in `directory`.
    pub fn add_unit(&mut self, directory: &'a [u8]) -> UnitId {
        let root = self.new_entry(DW_TAG_compile_unit);
        self.set(root, DW_AT_comp_dir, Value::Text(directory));
        self.units.push(Unit { root, directory, sequences: Vec::new() });
        UnitId(self.units.len() as u32 - 1)
    }

    /// The entry of a unit itself.
    pub fn root(&self, unit: UnitId) -> EntryId {
        self.units[unit.0 as usize].root
    }

    /// Finds or adds a file.
    pub fn file(&mut self, directory: &'a [u8], name: &'a [u8]) -> FileId {
        let directory = if name.starts_with(b"/") { &[] } else { directory };
        FileId(self.files.insert_full((directory, name)).0 as u32)
    }

    /// An entry that has no parent yet.
    pub fn new_entry(&mut self, tag: DwTag) -> EntryId {
        self.entries.push(Entry { tag, attributes: Vec::new(), children: Vec::new() });
        EntryId(self.entries.len() as u32 - 1)
    }

    /// Gives a parent to an entry that has none.
    pub fn adopt(&mut self, parent: EntryId, child: EntryId) {
        self.entries[parent.0 as usize].children.push(child);
    }

    /// A new last child of `parent`.
    pub fn add_child(&mut self, parent: EntryId, tag: DwTag) -> EntryId {
        let child = self.new_entry(tag);
        self.adopt(parent, child);
        child
    }

    /// Adds an attribute that the entry lacks so far.
    pub fn set(&mut self, entry: EntryId, name: DwAt, value: Value<'a>) {
        self.entries[entry.0 as usize].attributes.push((name, value));
    }

    /// Says which code an entry stands for.
    pub fn set_code(&mut self, entry: EntryId, spans: &[Span]) {
        if let [span] = *spans {
            self.set(entry, DW_AT_low_pc, Value::Address(span.start));
            self.set(entry, DW_AT_high_pc, Value::Length(span));
        } else {
            self.set(entry, DW_AT_ranges, Value::Ranges(spans.into()));
        }
    }

    /// Gives a unit the code from the first row up to `end`.
    pub fn add_sequence(&mut self, unit: UnitId, rows: Vec<Row>, end: SymbolId) {
        self.units[unit.0 as usize].sequences.extend((!rows.is_empty()).then_some((rows, end)));
    }

    /// Adds the `.debug_*` sections to an assembly.
    pub fn write(self, out: &mut Assembly) {
        if !self.units.is_empty() {
            entries::write(&self, out);
        }
    }
}

/// A section in the making.
struct Buffer {
    section: SectionId,
    /// The label of the first byte.
    start: SymbolId,
    bytes: Vec<u8>,
    /// Labels, and the numbers that replace some of the bytes, by ascending offset.
    fields: Vec<(usize, Item)>,
}

impl Buffer {
    fn new(out: &mut Assembly, spec: SectionSpec) -> Buffer {
        let section = out.add_section(spec);
        Buffer { section, start: out.label_here(section), bytes: Vec::new(), fields: Vec::new() }
    }

    /// The offset of the next byte in the linked section.
    fn here(&self) -> Item {
        Item::address(self.start, self.bytes.len() as i32)
    }

    fn unsigned(&mut self, number: u64) {
        put_leb128(&mut self.bytes, number as i64, false, 0);
    }

    fn signed(&mut self, number: i64) {
        put_leb128(&mut self.bytes, number, true, 0);
    }

    fn text(&mut self, text: &[u8]) {
        self.bytes.extend(text.iter().take_while(|&&byte| byte != 0).chain([&0]));
    }

    fn field(&mut self, item: Item) {
        self.fields.push((self.bytes.len(), item));
        self.bytes.resize(self.bytes.len() + field_size(item), 0);
    }

    /// Leaves room for a word, and returns its offset.
    fn reserve_word(&mut self) -> usize {
        self.bytes.extend([0; 4]);
        self.bytes.len() - 4
    }

    fn fill_word(&mut self, offset: usize, value: usize) {
        self.bytes[offset..][..4].copy_from_slice(&(value as u32).to_le_bytes());
    }

    /// Fills a word with the number of bytes after it.
    fn fill_length(&mut self, offset: usize) {
        self.fill_word(offset, self.bytes.len() - offset - 4);
    }

    fn finish(self, out: &mut Assembly) {
        let mut done = 0;
        for (offset, item) in self.fields {
            if offset > done {
                out.push_bytes(self.section, &self.bytes[done..offset]);
            }
            out.push(self.section, item);
            done = offset + field_size(item);
        }
        out.push_bytes(self.section, &self.bytes[done..]);
    }
}

fn field_size(item: Item) -> usize {
    if let Item::Data { size, .. } = item { size.into() } else { 0 }
}
