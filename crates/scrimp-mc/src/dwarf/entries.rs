//! `.debug_info`, with the abbreviations, strings and ranges that it refers to.

use gimli::constants::*;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Buffer, DebugInfo, EntryId, Span, Term, Unit, UnitFiles, VERSION, Value, lines};
use crate::output::leb128_size;
use crate::{Assembly, Item, SectionFlags, SectionSpec};

/// A tag, whether there are children, and the attributes with their forms.
type Abbreviation = (DwTag, bool, Vec<(DwAt, DwForm)>);

struct Writer<'a> {
    info: &'a DebugInfo<'a>,
    out: &'a mut Assembly,
    entries: Buffer,
    strings: Buffer,
    ranges: Buffer,
    lines: Buffer,
    string_fields: FxHashMap<&'a [u8], Item>,
    abbreviations: IndexSet<Abbreviation, FxBuildHasher>,
    /// For each entry, the root of its unit.
    roots: Vec<Option<EntryId>>,
    /// For each entry that has been written, its offset in the section.
    offsets: Vec<usize>,
    /// The words that refer to an entry of the present unit.
    near_references: Vec<(usize, EntryId)>,
    /// The fields that refer to an entry of another unit.
    far_references: Vec<(usize, EntryId)>,
    files: UnitFiles,
}

pub(super) fn write(info: &DebugInfo, out: &mut Assembly) {
    let mut abbreviations = Buffer::new(out, SectionSpec::named(".debug_abbrev"));
    let mut writer = Writer {
        info,
        entries: Buffer::new(out, SectionSpec::named(".debug_info")),
        strings: Buffer::new(
            out,
            SectionSpec {
                flags: SectionFlags::MERGE | SectionFlags::STRINGS,
                entry_size: 1,
                ..SectionSpec::named(".debug_str")
            },
        ),
        ranges: Buffer::new(out, SectionSpec::named(".debug_ranges")),
        lines: Buffer::new(out, SectionSpec::named(".debug_line")),
        string_fields: FxHashMap::default(),
        abbreviations: IndexSet::default(),
        roots: vec![None; info.entries.len()],
        offsets: vec![0; info.entries.len()],
        near_references: Vec::new(),
        far_references: Vec::new(),
        files: UnitFiles::default(),
        out,
    };
    for unit in &info.units {
        preorder(info, unit.root).flatten().for_each(|entry| writer.roots[entry.0 as usize] = Some(unit.root));
    }
    info.units.iter().for_each(|unit| writer.unit(unit, abbreviations.here()));
    for (field, target) in writer.far_references {
        writer.entries.fields[field].1 = Item::address(writer.entries.start, writer.offsets[target.0 as usize] as i32);
    }
    for (code, (tag, has_children, attributes)) in (1..).zip(writer.abbreviations) {
        let specifications = attributes.into_iter().flat_map(|(name, form)| [name.0, form.0]);
        let numbers = [tag.0, has_children.into()].into_iter().chain(specifications).chain([0, 0]);
        [code].into_iter().chain(numbers.map(u64::from)).for_each(|number| abbreviations.unsigned(number));
    }
    abbreviations.bytes.push(0);
    for buffer in [abbreviations, writer.entries, writer.strings, writer.ranges, writer.lines] {
        buffer.finish(writer.out);
    }
}

/// The entries of a tree in the order of the file. `None` ends a list of children.
fn preorder<'a>(info: &'a DebugInfo, root: EntryId) -> impl Iterator<Item = Option<EntryId>> + 'a {
    let mut pending = vec![Some(root)];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        if let Some(children @ [_, ..]) = next.map(|entry| &info.entries[entry.0 as usize].children[..]) {
            pending.extend([None].into_iter().chain(children.iter().rev().copied().map(Some)));
        }
        Some(next)
    })
}

impl<'a> Writer<'a> {
    fn unit(&mut self, unit: &Unit, abbreviations: Item) {
        let start = self.entries.reserve_word();
        self.entries.bytes.extend(VERSION.to_le_bytes());
        self.entries.field(abbreviations);
        self.entries.bytes.push(4);
        let mut abbreviation = (DW_TAG_null, false, Vec::new());
        for next in preorder(self.info, unit.root) {
            match next {
                Some(entry) => self.entry(entry, unit, &mut abbreviation),
                None => self.entries.bytes.push(0),
            }
        }
        self.entries.fill_length(start);
        for (offset, target) in self.near_references.drain(..) {
            self.entries.fill_word(offset, self.offsets[target.0 as usize] - start);
        }
        lines::write(self.info, unit, std::mem::take(&mut self.files), &mut self.lines);
    }

    /// `abbreviation` is only room to work in.
    fn entry(&mut self, id: EntryId, unit: &Unit, abbreviation: &mut Abbreviation) {
        let entry = &self.info.entries[id.0 as usize];
        (abbreviation.0, abbreviation.1) = (entry.tag, !entry.children.is_empty());
        let forms = &mut abbreviation.2;
        forms.clear();
        forms.extend(entry.attributes.iter().filter_map(|(name, value)| Some((*name, self.form(value, unit)?))));
        let (is_root, has_code) = (id == unit.root, !unit.sequences.is_empty());
        if is_root {
            forms.push((DW_AT_stmt_list, DW_FORM_sec_offset));
            forms
                .extend([(DW_AT_low_pc, DW_FORM_addr), (DW_AT_ranges, DW_FORM_sec_offset)].iter().filter(|_| has_code));
        }
        let known = self.abbreviations.get_index_of(abbreviation);
        let index = known.unwrap_or_else(|| self.abbreviations.insert_full(abbreviation.clone()).0);
        self.offsets[id.0 as usize] = self.entries.bytes.len();
        self.entries.unsigned(index as u64 + 1);
        entry.attributes.iter().for_each(|(_, value)| self.value(value, unit));
        if is_root {
            self.entries.field(self.lines.here());
            if has_code {
                // All ranges count from address zero.
                self.entries.reserve_word();
                self.ranges(unit.sequences.iter().map(|(rows, end)| Span { start: rows[0].address, end: *end }));
            }
        }
    }

    fn form(&self, value: &Value, unit: &Unit) -> Option<DwForm> {
        Some(match value {
            Value::Flag => DW_FORM_flag_present,
            Value::Unsigned(_) | Value::File(_) => DW_FORM_udata,
            Value::Signed(_) => DW_FORM_sdata,
            Value::Wide(_) => DW_FORM_block,
            Value::Text(_) => DW_FORM_strp,
            Value::Entry(target) if self.roots[target.0 as usize]? == unit.root => DW_FORM_ref4,
            Value::Entry(_) => DW_FORM_ref_addr,
            Value::Address(_) => DW_FORM_addr,
            Value::Length(_) => DW_FORM_data4,
            Value::Ranges(_) => DW_FORM_sec_offset,
            Value::Expression(_) => DW_FORM_exprloc,
        })
    }

    fn value(&mut self, value: &'a Value, unit: &Unit) {
        let out = &mut self.entries;
        match *value {
            Value::Flag => {}
            Value::Unsigned(number) => out.unsigned(number),
            Value::Signed(number) => out.signed(number),
            Value::Wide(ref bytes) => {
                out.unsigned(bytes.len() as u64);
                out.bytes.extend_from_slice(bytes);
            }
            Value::Text(text) => out.field(*self.string_fields.entry(text).or_insert_with(|| {
                // The linker moves each string on its own.
                let label = self.out.new_label();
                self.strings.field(Item::Label(label));
                self.strings.text(text);
                Item::address(label, 0)
            })),
            Value::Entry(target) => match self.roots[target.0 as usize] {
                Some(root) if root == unit.root => self.near_references.push((out.reserve_word(), target)),
                Some(_) => {
                    self.far_references.push((out.fields.len(), target));
                    out.field(out.here());
                }
                None => {}
            },
            Value::File(file) => out.unsigned(self.files.insert_full(file).0 as u64 + 1),
            Value::Address(symbol) => out.field(Item::address(symbol, 0)),
            Value::Length(span) => out.field(Item::difference(4, span.end, span.start)),
            Value::Ranges(ref spans) => self.ranges(spans.iter().copied()),
            Value::Expression(ref terms) => expression(out, terms),
        }
    }

    fn ranges(&mut self, spans: impl Iterator<Item = Span>) {
        self.entries.field(self.ranges.here());
        spans.flat_map(|span| [span.start, span.end]).for_each(|label| self.ranges.field(Item::address(label, 0)));
        self.ranges.bytes.extend([0; 8]);
    }
}

fn expression(out: &mut Buffer, terms: &[Term]) {
    let size = |term: &Term| match *term {
        Term::Operation(_) => 1,
        Term::Unsigned(number) => leb128_size(number as i64, false),
        Term::Signed(number) => leb128_size(number, true),
        Term::Address(_) => 4,
    };
    out.unsigned(terms.iter().map(size).sum::<u32>().into());
    for term in terms {
        match *term {
            Term::Operation(operation) => out.bytes.push(operation.0),
            Term::Unsigned(number) => out.unsigned(number),
            Term::Signed(number) => out.signed(number),
            Term::Address(symbol) => out.field(Item::address(symbol, 0)),
        }
    }
}
