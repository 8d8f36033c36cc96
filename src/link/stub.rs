//! Stub objects, which stand for bitcode in a trial link.
//!
//! A stub has the symbols of its module, each definition in a section of its own with a local *marker* symbol. The
//! markers in the linked file then tell which stubs were loaded, in which order, and which definitions stayed.

use object::write::{Object, Relocation, SectionId, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind, SymbolKind, SymbolScope, elf,
};
use rustc_hash::FxHashMap;
use scrimp_ir::{Context, Str};
use scrimp_mc::Abi;

use super::inputs::{Definition, Kind, Strength, Symbols};
use super::script::Placement;

const MARKER_PREFIX: &str = "scrimp.marker.";

/// What a marker symbol stands for. Objects and definitions go by their positions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Marker {
    /// An absolute symbol, which no script can discard.
    Loaded {
        object: usize,
    },
    /// In a section that is always kept, so its address tells the object's place in the link.
    Place {
        object: usize,
    },
    Definition {
        object: usize,
        definition: usize,
    },
}

impl Marker {
    fn name(self) -> String {
        match self {
            Marker::Loaded { object } => format!("{MARKER_PREFIX}{object}.loaded"),
            Marker::Place { object } => format!("{MARKER_PREFIX}{object}.place"),
            Marker::Definition { object, definition } => format!("{MARKER_PREFIX}{object}.{definition}"),
        }
    }

    /// The marker that has this name.
    pub fn parse(name: &str) -> Option<Marker> {
        let (object, rest) = name.strip_prefix(MARKER_PREFIX)?.split_once('.')?;
        let object = object.parse().ok()?;
        Some(match rest {
            "loaded" => Marker::Loaded { object },
            "place" => Marker::Place { object },
            _ => Marker::Definition { object, definition: rest.parse().ok()? },
        })
    }
}

/// The section of a definition, if the program or the script cares which it is.
pub fn particular_section(ctx: &Context, placement: &Placement, definition: &Definition) -> Option<Vec<u8>> {
    let own_section = |family: &&str| [family.as_bytes(), b".", ctx.text(definition.name)].concat();
    let mut own_sections = definition.kind.section_families().iter().map(own_section);
    let explicit = definition.section.map(|name| ctx.text(name).to_vec());
    explicit.or_else(|| own_sections.find(|name| placement.singles_out(name)))
}

/// The stub for the object at position `object`. It keeps alive each of its symbols for which `keeps` holds.
pub fn write(
    ctx: &Context,
    object: usize,
    symbols: &Symbols,
    placement: &Placement,
    keeps: impl Fn(Str) -> bool,
) -> Vec<u8> {
    let mut stub = Stub::new(symbols.abi);
    let collectable = placement.collectable_section();
    let anchor = stub.add_section(collectable.clone().into(), SectionKind::ReadOnlyData);
    if let object::SectionFlags::Elf { sh_flags, .. } = stub.0.section_flags_mut(anchor) {
        *sh_flags |= elf::SHF_GNU_RETAIN;
    }
    stub.add_marker(Marker::Loaded { object }, SymbolSection::Absolute, SymbolKind::Data);
    stub.add_marker(Marker::Place { object }, SymbolSection::Section(anchor), SymbolKind::Data);

    let mut ids = FxHashMap::default();
    let mut kept = Vec::new();
    for (position, definition) in symbols.definitions.iter().enumerate() {
        let particular = particular_section(ctx, placement, definition);
        let (name, section_kind, kind) = match (definition.kind, particular) {
            (Kind::ThreadLocal, name) => (name.unwrap_or(".tdata".into()), SectionKind::Tls, SymbolKind::Tls),
            (Kind::Code, Some(name)) => (name, SectionKind::Text, SymbolKind::Text),
            (Kind::Data | Kind::Zeros, Some(name)) => (name, SectionKind::Data, SymbolKind::Data),
            (_, name) => (name.unwrap_or(collectable.clone().into()), SectionKind::ReadOnlyData, SymbolKind::Data),
        };
        let section = SymbolSection::Section(stub.add_section(name, section_kind));
        stub.add_marker(Marker::Definition { object, definition: position }, section, kind);
        let scope = if definition.is_hidden { SymbolScope::Linkage } else { SymbolScope::Dynamic };
        let weak = definition.strength != Strength::Strong;
        let id = stub.0.add_symbol(Symbol { weak, ..symbol(ctx.text(definition.name), section, kind, scope) });
        ids.insert(definition.name, id);
        kept.extend(keeps(definition.name).then_some(id));
    }
    for reference in &symbols.references {
        let kind = if reference.is_thread_local { SymbolKind::Tls } else { SymbolKind::Unknown };
        let undefined = symbol(ctx.text(reference.name), SymbolSection::Undefined, kind, SymbolScope::Dynamic);
        let id = *ids
            .entry(reference.name)
            .or_insert_with(|| stub.0.add_symbol(Symbol { weak: reference.is_weak, ..undefined }));
        kept.extend(keeps(reference.name).then_some(id));
    }
    for symbol in kept {
        let flags = RelocationFlags::Elf { r_type: elf::R_RISCV_NONE };
        stub.0.add_relocation(anchor, Relocation { offset: 0, symbol, addend: 0, flags }).expect("ELF has this type");
    }
    stub.0.write().expect("a stub is a valid object")
}

struct Stub(Object<'static>);

impl Stub {
    fn new(abi: Abi) -> Stub {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::Riscv32, Endianness::Little);
        let e_flags = match abi {
            Abi::Ilp32 => elf::EF_RISCV_FLOAT_ABI_SOFT,
            Abi::Ilp32e => elf::EF_RISCV_RVE,
            Abi::Ilp32f => elf::EF_RISCV_FLOAT_ABI_SINGLE,
            Abi::Ilp32d => elf::EF_RISCV_FLOAT_ABI_DOUBLE,
        };
        // GNU ld honours `SHF_GNU_RETAIN` only under this ABI.
        object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_GNU, abi_version: 0, e_flags };
        Stub(object)
    }

    /// A section that is not empty, so that no two have one address.
    fn add_section(&mut self, name: Vec<u8>, kind: SectionKind) -> SectionId {
        let section = self.0.add_section(Vec::new(), name, kind);
        self.0.set_section_data(section, &[0; 2][..], 2);
        section
    }

    fn add_marker(&mut self, marker: Marker, section: SymbolSection, kind: SymbolKind) {
        self.0.add_symbol(symbol(marker.name().as_bytes(), section, kind, SymbolScope::Compilation));
    }
}

fn symbol(name: &[u8], section: SymbolSection, kind: SymbolKind, scope: SymbolScope) -> Symbol {
    Symbol {
        name: name.to_vec(),
        value: 0,
        size: 0,
        kind,
        scope,
        weak: false,
        section,
        flags: object::SymbolFlags::None,
    }
}
