//! Chooses and numbers the entries of the ELF symbol table.

use object::elf;
use object::write::elf::Sym;
use rustc_hash::FxHashMap;

use super::{Contents, Target};
use crate::error::{Error, quoted};
use crate::layout::Layout;
use crate::{Binding, Definition, Item, SectionFlags, SectionId, SymbolId, SymbolKind, Visibility};

const BLANK: Sym = Sym {
    section: None,
    st_name: 0,
    st_info: elf::SymbolInfo(0),
    st_other: elf::SymbolOther(0),
    st_shndx: elf::SHN_UNDEF,
    st_value: 0,
    st_size: 0,
};

/// An ELF string table. It starts with a zero byte, for the empty name.
pub(super) struct Strings(pub Vec<u8>);

impl Strings {
    pub fn add(&mut self, name: &[u8]) -> Result<u32, Error> {
        if name.contains(&0) {
            return Err(Error::new(format!("the name {} contains a zero byte", quoted(name))));
        }
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(name);
        self.0.push(0);
        Ok(offset)
    }
}

pub(super) struct SymbolTable {
    /// Local symbols first, as ELF requires.
    pub entries: Vec<Sym>,
    pub local_count: u32,
    indices: Vec<u32>,
    places: FxHashMap<(SectionId, u32), u32>,
}

impl SymbolTable {
    /// Section `n` of `contents` has the ELF index `first_section + n`. `signatures` pairs each group's symbol with the
    /// index of the group's own section.
    pub fn new(
        layout: &Layout,
        contents: &[Contents],
        first_section: u32,
        signatures: &[(SymbolId, u32)],
        strings: &mut Strings,
    ) -> Result<SymbolTable, Error> {
        let assembly = layout.assembly;
        let mut table = SymbolTable {
            entries: vec![BLANK],
            local_count: 0,
            indices: vec![0; assembly.symbols.len()],
            places: FxHashMap::default(),
        };
        if let Some(name) = &assembly.file_name {
            let st_info = elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FILE);
            table.entries.push(Sym { st_name: strings.add(name)?, st_info, st_shndx: elf::SHN_ABS, ..BLANK });
        }
        // LLVM's name for unnamed labels. Linkers drop `.L` names, and no source can spell this one by accident.
        let (unnamed, code, data) = (strings.add(b".L0 ")?, strings.add(b"$x")?, strings.add(b"$d")?);
        let marker = |st_name, section: u32, offset: u32| Sym {
            section: Some(first_section + section),
            st_name,
            st_value: offset.into(),
            ..BLANK
        };
        let mut is_used = vec![false; assembly.symbols.len()];
        for (section, contents) in (0..).zip(contents) {
            let runs = contents.runs.iter();
            table
                .entries
                .extend(runs.map(|&(offset, is_code)| marker(if is_code { code } else { data }, section, offset)));
            for relocation in &contents.relocations {
                match relocation.target {
                    Target::None => {}
                    Target::Symbol(id) => is_used[id.index()] = true,
                    Target::Place(section, offset) => {
                        table.places.entry((section, offset)).or_insert_with(|| {
                            table.entries.push(marker(unnamed, section.0, offset));
                            table.entries.len() as u32 - 1
                        });
                    }
                }
            }
        }
        for &(id, group_section) in signatures {
            let symbol = assembly.symbol(id);
            if (symbol.definition, symbol.binding, is_used[id.index()])
                == (Definition::Undefined, Binding::Local, false)
            {
                let st_name = strings.add(assembly.name(id).unwrap_or_default())?;
                table.add(id, Sym { section: Some(group_section), st_name, ..BLANK });
            } else {
                is_used[id.index()] = true;
            }
        }

        let kinds = symbol_kinds(layout);
        let mut globals = Vec::new();
        for (index, symbol) in assembly.symbols.iter().enumerate() {
            let id = SymbolId::from_index(index);
            let is_idle = symbol.definition == Definition::Undefined && symbol.binding == Binding::Local;
            if !is_used[index] && (is_idle || assembly.is_temporary(id)) {
                continue;
            }
            let Some(mut entry) = entry(layout, id, kinds[index], first_section)? else { continue };
            entry.st_name = assembly.name(id).map_or(Ok(unnamed), |name| strings.add(name))?;
            if entry.st_info.st_bind() == elf::STB_LOCAL { table.add(id, entry) } else { globals.push((id, entry)) }
        }
        table.local_count = table.entries.len() as u32;
        globals.into_iter().for_each(|(id, entry)| table.add(id, entry));
        Ok(table)
    }

    fn add(&mut self, id: SymbolId, entry: Sym) {
        self.indices[id.index()] = self.entries.len() as u32;
        self.entries.push(entry);
    }

    pub fn index(&self, target: Target) -> u32 {
        match target {
            Target::None => 0,
            Target::Symbol(id) => self.indices[id.index()],
            Target::Place(section, offset) => self.places[&(section, offset)],
        }
    }
}

/// The stated types, but thread-local for whatever lies in such a section or is used as such.
fn symbol_kinds(layout: &Layout) -> Vec<SymbolKind> {
    let mut kinds: Vec<_> = layout.assembly.symbols.iter().map(|symbol| symbol.kind).collect();
    for section in &layout.assembly.sections {
        let is_tls = section.spec.flags.contains(SectionFlags::TLS);
        for item in &section.items {
            let symbol = match *item {
                Item::Label(symbol) if is_tls => Some(symbol),
                Item::Symbolic { modifier, symbol, .. } if modifier.is_thread_local() => layout.value(symbol).plus,
                _ => None,
            };
            symbol.inspect(|symbol| kinds[symbol.index()] = SymbolKind::Tls);
        }
    }
    kinds
}

/// A symbol's entry without its name; none for an alias of something undefined, which ELF cannot express.
fn entry(layout: &Layout, id: SymbolId, mut kind: SymbolKind, first_section: u32) -> Result<Option<Sym>, Error> {
    let assembly = layout.assembly;
    let symbol = assembly.symbol(id);
    let (mut entry, mut size, mut binding) = (BLANK, layout.stated_size(id)?, symbol.binding);
    let value = layout.expansion(id).map_err(Error::new)?;
    if let Some(anchor) = layout.anchor(id) {
        entry.section = Some(first_section + anchor.section.0);
        entry.st_value = layout.offset(anchor) as u64;
        if let Item::Label(base) = assembly.section(anchor.section).items[anchor.item as usize]
            && base != id
        {
            kind = if kind == SymbolKind::Unknown { assembly.symbol(base).kind } else { kind };
            size = size.or(layout.stated_size(base)?.filter(|_| anchor.delta == 0));
        }
    } else if let Some(number) = layout.present_number(value) {
        (entry.st_shndx, entry.st_value) = (elf::SHN_ABS, number as u64);
    } else if value.plus == Some(id) {
        binding = if binding == Binding::Local { Binding::Global } else { binding };
        if let Definition::Common { size: bytes, alignment } = symbol.definition {
            (entry.st_shndx, entry.st_value, size, kind) =
                (elf::SHN_COMMON, alignment.into(), Some(bytes), SymbolKind::Object);
        }
    } else if binding == Binding::Local {
        return Ok(None);
    } else {
        return Err(Error::new(format!(
            "{} is exported, but stands for a value from another file",
            assembly.describe(id)
        )));
    }
    let binding = match binding {
        Binding::Local => elf::STB_LOCAL,
        Binding::Global => elf::STB_GLOBAL,
        Binding::Weak => elf::STB_WEAK,
    };
    let kind = match kind {
        SymbolKind::Unknown => elf::STT_NOTYPE,
        SymbolKind::Object => elf::STT_OBJECT,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Tls => elf::STT_TLS,
        SymbolKind::IndirectFunction => elf::STT_GNU_IFUNC,
    };
    let visibility = match symbol.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Internal => elf::STV_INTERNAL,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let (st_info, st_other) = (elf::SymbolInfo::new(binding, kind), elf::SymbolOther(visibility.0));
    Ok(Some(Sym { st_info, st_other, st_size: size.unwrap_or(0).into(), ..entry }))
}
