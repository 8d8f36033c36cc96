//! The assembler: text in GNU syntax becomes items of an [`Assembly`].

mod cursor;
mod data;
mod directives;
mod expansion;
mod expression;
mod insn;
mod instructions;
mod pseudo;
mod source;

use std::sync::Arc;

use cursor::{Cursor, Fault, Parsed};
use expansion::{Condition, Frame, Macro};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::error::Error;
use crate::{Abi, Assembly, Definition, Isa, Item, Origin, SectionId, SectionSpec, SymbolId};

/// What one text leaves for the next, apart from symbols.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    blocks: u32,
    expansions: u32,
    macros: FxHashMap<Vec<u8>, Arc<Macro>>,
    /// The latest definition of each numeric label.
    numeric_labels: FxHashMap<u64, SymbolId>,
}

impl Assembly {
    /// Assembles a whole file, which starts in `.text`. [`Assembly::named_symbols`] then lists what it defines and uses.
    pub fn from_text(text: impl AsRef<[u8]>, isa: Isa, abi: Abi) -> Result<Assembly, Error> {
        let mut assembly = Assembly::new(isa, abi);
        let section = assembly.add_section(SectionSpec::named(".text"));
        assembly.assemble(text, section, isa)?;
        Ok(assembly)
    }

    /// Appends a block of assembly text, starting in `section` with the options `isa`.
    ///
    /// Symbols and macros last beyond the block; changes of section and options do not. After an error, the items
    /// before it remain.
    pub fn assemble(&mut self, text: impl AsRef<[u8]>, section: SectionId, isa: Isa) -> Result<(), Error> {
        Assembler::new(self, None, section, isa).run(text.as_ref())
    }

    /// The bytes that a block would add to its own section, before linker relaxation. It sees this assembly's macros
    /// and constants. Branches that leave the block count in their long form.
    pub fn block_size(&self, text: impl AsRef<[u8]>, isa: Isa) -> Result<u32, Error> {
        let mut scratch = Assembly::new(isa, self.abi);
        let section = scratch.add_section(SectionSpec { unique: Some(u32::MAX), ..SectionSpec::named(".text") });
        Assembler::new(&mut scratch, Some(self), section, isa).run(text.as_ref())?;
        Ok(scratch.layout()?.section_size(section))
    }

    /// How many texts [`Assembly::assemble`] has been given, which is the [`Origin::block`] of the next.
    pub fn block_count(&self) -> u32 {
        self.assembler_memory.blocks
    }
}

/// A position whose distance from others of the same run is known already, since only items of fixed size lie between.
#[derive(Clone, Copy)]
struct Position {
    run: u32,
    offset: i64,
}

struct Assembler<'a> {
    assembly: &'a mut Assembly,
    /// Lends its macros and constants to a trial run.
    outer: Option<&'a Assembly>,
    /// Where the present statement starts.
    origin: Origin,
    isa: Isa,
    option_stack: Vec<Isa>,
    section: SectionId,
    previous_section: SectionId,
    section_stack: Vec<(SectionId, SectionId)>,
    /// For each section that the block has added to, its options before that, and its end.
    touched: IndexMap<SectionId, (Isa, Position), FxBuildHasher>,
    runs: u32,
    positions: FxHashMap<SymbolId, Position>,
    /// The numeric labels that `1f` has asked for.
    awaited_labels: IndexMap<u64, (SymbolId, Origin), FxBuildHasher>,
    /// The symbols that `.local` has named, which changes what `.comm` means.
    declared_local: rustc_hash::FxHashSet<SymbolId>,
    frames: Vec<Frame>,
    conditions: Vec<Condition>,
    /// How many more bytes of text may be read or expanded.
    budget: usize,
}

impl<'a> Assembler<'a> {
    fn new(assembly: &'a mut Assembly, outer: Option<&'a Assembly>, section: SectionId, isa: Isa) -> Self {
        let origin = Origin { block: assembly.block_count(), line: 1, column: 1 };
        assembly.assembler_memory.blocks += 1;
        Assembler {
            assembly,
            outer,
            origin,
            isa,
            option_stack: Vec::new(),
            section,
            previous_section: section,
            section_stack: Vec::new(),
            touched: IndexMap::default(),
            runs: 0,
            positions: FxHashMap::default(),
            awaited_labels: IndexMap::default(),
            declared_local: Default::default(),
            frames: Vec::new(),
            conditions: Vec::new(),
            budget: 0,
        }
    }

    fn run(mut self, text: &[u8]) -> Result<(), Error> {
        let result = self.read(text);
        for (&section, &(isa, _)) in &self.touched {
            self.assembly.push(section, Item::Options(isa));
        }
        result.map_err(|Fault { cause, at }| {
            let is_expanded = self.frames.last().is_some_and(|frame| frame.is_substituted);
            let column = self.origin.column + if is_expanded { 0 } else { at as u32 };
            Error { origin: Some(Origin { column, ..self.origin }), ..Error::new(cause) }
        })
    }

    fn read(&mut self, text: &[u8]) -> Parsed<()> {
        self.start_reading(text)?;
        while let Some(statement) = self.next_statement()? {
            self.statement(Cursor::new(&statement))?;
        }
        if let Some(condition) = self.conditions.last() {
            self.origin = condition.origin;
            return Err("this condition has no `.endif`".into());
        }
        if let Some((number, &(_, origin))) = self.awaited_labels.first() {
            self.origin = origin;
            return Err(format!("no label `{number}:` follows").into());
        }
        Ok(())
    }

    fn statement(&mut self, mut line: Cursor) -> Parsed<()> {
        loop {
            if line.is_empty() || self.conditional(line)? {
                return Ok(());
            }
            let start = line;
            let name =
                line.label_or_name().ok_or_else(|| start.fault("expected a label, a directive or an instruction"))?;
            if line.eat(":") {
                self.label(&name, start)?;
            } else if !line.starts_with("==") && line.eat("=") {
                return self.assign(&name, line, true);
            } else if let Some(definition) = self.find_macro(&name) {
                return self.expand_macro(&definition, line);
            } else {
                let name = String::from_utf8_lossy(&name).to_ascii_lowercase();
                let result =
                    if name.starts_with('.') { self.directive(&name, line) } else { self.instruction(&name, line) };
                return result.map_err(|fault| Fault { at: fault.at.max(start.position()), ..fault });
            }
        }
    }

    fn label(&mut self, name: &[u8], place: Cursor) -> Parsed<()> {
        let symbol = if place.peek().is_some_and(|first| first.is_ascii_digit()) {
            let number = str::from_utf8(name).ok().and_then(|digits| digits.parse().ok());
            let number = number.ok_or_else(|| place.fault("a label's name cannot start with a digit"))?;
            let symbol =
                self.awaited_labels.swap_remove(&number).map_or_else(|| self.assembly.new_label(), |entry| entry.0);
            self.assembly.assembler_memory.numeric_labels.insert(number, symbol);
            symbol
        } else {
            self.assembly.named_symbol(name)
        };
        if self.assembly.symbol(symbol).definition != Definition::Undefined {
            return Err(place.fault(format!("{} is already defined", self.assembly.describe(symbol))));
        }
        self.define_here(symbol);
        Ok(())
    }

    fn define_here(&mut self, symbol: SymbolId) {
        let position = *self.end();
        self.positions.insert(symbol, position);
        self.assembly.push(self.section, Item::Label(symbol));
    }

    fn here(&mut self) -> SymbolId {
        let label = self.assembly.new_label();
        self.define_here(label);
        label
    }

    fn new_run(&mut self) -> Position {
        self.runs += 1;
        Position { run: self.runs, offset: 0 }
    }

    /// The end of the present section.
    fn end(&mut self) -> &mut Position {
        if !self.touched.contains_key(&self.section) {
            let entry = (self.assembly.section(self.section).isa, self.new_run());
            self.touched.insert(self.section, entry);
        }
        &mut self.touched[&self.section].1
    }

    fn emit(&mut self, item: impl Into<Item>) {
        let item = item.into();
        let may_shrink = self.isa.contains(Isa::RELAX)
            && match item {
                Item::Symbolic { modifier, .. } | Item::EncodedSymbolic { modifier, .. } => modifier.is_relaxable(),
                _ => matches!(item, Item::Jump { scratch: Some(_), .. }),
            }
            || item.is_relax_marker();
        match item.fixed_size(self.isa).filter(|_| !may_shrink) {
            Some(size) => self.end().offset += i64::from(size),
            None => *self.end() = self.new_run(),
        }
        self.assembly.push(self.section, Item::Options(self.isa));
        let section = self.assembly.section_mut(self.section);
        section.origins.push((section.items.len(), self.origin));
        self.assembly.push(self.section, item);
    }

    fn emit_bytes(&mut self, bytes: &[u8]) {
        self.end().offset += bytes.len() as i64;
        self.assembly.push_bytes(self.section, bytes);
    }
}
