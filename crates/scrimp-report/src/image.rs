//! An ELF file, with every byte that it puts in memory given to exactly one piece.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use object::read::elf::{ElfFile32, ProgramHeader as _, SectionHeader as _};
use object::{Architecture, LittleEndian, Object as _, ObjectKind, ObjectSection as _, ObjectSymbol as _};
use object::{SymbolKind, elf};
use scrimp_mc::{Inst, Isa};

use crate::{Error, demangle};

/// A parsed RV32 ELF file.
pub struct Image<'a> {
    pub(crate) elf: ElfFile32<'a, LittleEndian>,
    /// The sections that take memory.
    pub sections: Vec<Section<'a>>,
    /// By section, and then by address.
    pub pieces: Vec<Piece<'a>>,
    /// The indices of the pieces that an address can lead to, in the order of addresses.
    by_address: Vec<usize>,
    isa: Isa,
    pub(crate) global_pointer: Option<u32>,
}

/// A section that takes memory.
pub struct Section<'a> {
    pub name: String,
    pub address: u32,
    /// Where it is stored. Start-up code copies it from there if that is not `address`.
    pub load_address: u32,
    pub size: u32,
    pub content: Content,
    pub(crate) index: object::SectionIndex,
    bytes: &'a [u8],
    is_writable: bool,
    is_thread_local: bool,
}

/// What a section holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Code,
    Constants,
    Data,
    Zeroed,
}

/// The bytes of one symbol, or a stretch that no symbol covers.
pub struct Piece<'a> {
    /// As the symbol table spells it. A stretch without a symbol has its section's name in brackets.
    pub name: Cow<'a, str>,
    /// An index into [`Image::sections`].
    pub section: usize,
    pub range: Range<u32>,
    /// Whether a symbol says that this is a function. Other pieces of code may hold tables too.
    pub is_function: bool,
    pub has_symbol: bool,
}

impl<'a> Image<'a> {
    /// Reads a linked image or an object file.
    pub fn parse(bytes: &'a [u8]) -> Result<Image<'a>, Error> {
        if !bytes.starts_with(b"\x7fELF\x01\x01") {
            return Err(Error::NotRv32);
        }
        let elf = ElfFile32::<LittleEndian>::parse(bytes)?;
        if elf.architecture() != Architecture::Riscv32 {
            return Err(Error::NotRv32);
        }
        let sections = read_sections(&elf)?;
        let pieces = cut(&elf, &sections);
        // Zeroed thread-local data shares its addresses with whatever follows.
        let is_real = |section: &Section| !(section.is_thread_local && section.content == Content::Zeroed);
        let mut by_address: Vec<usize> =
            (0..pieces.len()).filter(|&it| is_real(&sections[pieces[it].section])).collect();
        by_address.sort_by_key(|&index| pieces[index].range.start);
        let mut image = Image { isa: decodable(&elf), elf, sections, pieces, by_address, global_pointer: None };
        image.global_pointer = image.address_of("__global_pointer$");
        Ok(image)
    }

    /// The value of the symbol with exactly this name.
    pub fn address_of(&self, name: &str) -> Option<u32> {
        self.elf.symbol_by_name(name).map(|symbol| symbol.address() as u32)
    }

    /// The pieces that hold a symbol whose name, as it is or demangled, is accepted.
    pub fn find(&self, accepts: impl Fn(&str) -> bool) -> Vec<usize> {
        let is_accepted = |name: &str| !is_assemblers(name) && (accepts(name) || accepts(&demangle(name)));
        let aliases = self.elf.symbols().filter(|symbol| symbol.name().is_ok_and(is_accepted)).filter_map(|symbol| {
            let piece = self.piece_at(symbol.address() as u32)?;
            (symbol.section_index() == Some(self.section_of(piece).index)).then_some(piece)
        });
        let owners =
            (0..self.pieces.len()).filter(|&it| self.pieces[it].has_symbol && is_accepted(&self.pieces[it].name));
        let mut found: Vec<usize> = owners.chain(aliases).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The index of the piece that holds an address.
    pub fn piece_at(&self, address: u32) -> Option<usize> {
        let after = self.by_address.partition_point(|&index| self.pieces[index].range.start <= address);
        self.by_address[..after].last().copied().filter(|&index| self.pieces[index].range.contains(&address))
    }

    /// An address as `name` or `name+offset`.
    pub fn describe(&self, address: u32) -> String {
        match self.piece_at(address).map(|index| &self.pieces[index]) {
            Some(piece) if piece.range.start == address => demangle(&piece.name),
            Some(piece) => format!("{}+{:#x}", demangle(&piece.name), address - piece.range.start),
            None => format!("{address:#x}"),
        }
    }

    pub(crate) fn is_linked(&self) -> bool {
        self.elf.kind() != ObjectKind::Relocatable
    }

    pub(crate) fn entry(&self) -> u32 {
        self.elf.entry() as u32
    }

    pub(crate) fn section_of(&self, piece: usize) -> &Section<'a> {
        &self.sections[self.pieces[piece].section]
    }

    pub(crate) fn is_code(&self, piece: usize) -> bool {
        self.section_of(piece).content == Content::Code
    }

    /// The stored bytes from an address to the end of its section.
    pub(crate) fn bytes_at(&self, address: u32) -> &'a [u8] {
        self.piece_at(address).map_or(&[], |piece| self.section_of(piece).bytes_at(address))
    }

    pub(crate) fn word_at(&self, address: u32) -> Option<u32> {
        self.bytes_at(address).first_chunk().copied().map(u32::from_le_bytes)
    }

    pub(crate) fn decode(&self, bytes: &[u8]) -> Option<(Inst, u32)> {
        Inst::decode(bytes, self.isa)
    }

    /// The address, stored bytes and meaning of each instruction of a piece, taken one after another.
    pub(crate) fn instructions(&self, piece: usize) -> impl Iterator<Item = (u32, &'a [u8], Option<Inst>)> {
        let Range { start: mut address, end } = self.pieces[piece].range;
        std::iter::from_fn(move || {
            let rest = self.section_of(piece).bytes_at(address).get(..(end - address) as usize)?;
            let bytes = &rest[..rest.len().min(scrimp_mc::encoded_size(u32::from(*rest.first()?)) as usize)];
            let found = (address, bytes, self.decode(bytes).map(|(inst, _)| inst));
            address += bytes.len() as u32;
            Some(found)
        })
    }
}

impl<'a> Section<'a> {
    /// Whether the image stores its bytes.
    pub fn takes_flash(&self) -> bool {
        self.content != Content::Zeroed
    }

    /// Whether it is written to, or runs from another place than it is stored in.
    pub fn takes_ram(&self) -> bool {
        self.is_writable || self.content == Content::Zeroed || self.load_address != self.address
    }

    fn bytes_at(&self, address: u32) -> &'a [u8] {
        self.bytes.get((address - self.address) as usize..).unwrap_or_default()
    }
}

fn read_sections<'a>(file: &ElfFile32<'a, LittleEndian>) -> Result<Vec<Section<'a>>, Error> {
    let mut sections = Vec::new();
    for section in file.sections().filter(|section| section.size() > 0) {
        let header = section.elf_section_header();
        let has = |flag| header.sh_flags(LittleEndian).contains(flag);
        let content = match header.sh_type(LittleEndian) {
            _ if !has(elf::SHF_ALLOC) => continue,
            elf::SHT_NOBITS => Content::Zeroed,
            _ if has(elf::SHF_EXECINSTR) => Content::Code,
            _ if has(elf::SHF_WRITE) => Content::Data,
            _ => Content::Constants,
        };
        let name = String::from_utf8_lossy(section.name_bytes()?).into_owned();
        let (address, size) = (section.address() as u32, section.size() as u32);
        address.checked_add(size).ok_or_else(|| Error::Wraps(name.clone()))?;
        let mut segments = file.elf_program_headers().iter().filter(|it| it.p_type(LittleEndian) == elf::PT_LOAD);
        let load_address = segments.find_map(|segment| {
            let offset = header.sh_offset(LittleEndian).checked_sub(segment.p_offset(LittleEndian))?;
            (offset < segment.p_filesz(LittleEndian)).then(|| segment.p_paddr(LittleEndian).wrapping_add(offset))
        });
        sections.push(Section {
            name,
            address,
            load_address: load_address.filter(|_| content != Content::Zeroed).unwrap_or(address),
            size,
            content,
            index: section.index(),
            bytes: section.data()?,
            is_writable: has(elf::SHF_WRITE),
            is_thread_local: has(elf::SHF_TLS),
        });
    }
    Ok(sections)
}

/// Cuts the sections at their symbols. Where symbols overlap, the first and longest has the bytes. A label of code
/// that has no size reaches to the next symbol.
fn cut<'a>(file: &ElfFile32<'a, LittleEndian>, sections: &[Section]) -> Vec<Piece<'a>> {
    let thread_locals = file.elf_program_headers().iter().find(|segment| segment.p_type(LittleEndian) == elf::PT_TLS);
    let mut symbols = vec![Vec::new(); sections.len()];
    for symbol in file.symbols() {
        let position = |index: object::SectionIndex| sections.binary_search_by_key(&index.0, |it| it.index.0).ok();
        let Some(position) = symbol.section_index().and_then(position) else { continue };
        let (section, name) = (&sections[position], String::from_utf8_lossy(symbol.name_bytes().unwrap_or_default()));
        let base = thread_locals.filter(|_| symbol.kind() == SymbolKind::Tls).map_or(0, |it| it.p_vaddr(LittleEndian));
        let (start, size) = (base.wrapping_add(symbol.address() as u32), symbol.size() as u32);
        let is_label = section.content == Content::Code && !is_assemblers(&name);
        if (size > 0 || is_label) && !name.is_empty() && start.wrapping_sub(section.address) < section.size {
            let is_function = symbol.kind() == SymbolKind::Text;
            // Of several names for one place, the one that a programmer is likeliest to know comes first.
            let rank = (symbol.is_weak(), symbol.is_local(), name.bytes().take_while(|&byte| byte == b'_').count());
            symbols[position].push((start, Reverse(size), !is_function, rank, name));
        }
    }
    let mut pieces = Vec::new();
    for (position, (section, mut symbols)) in sections.iter().zip(symbols).enumerate() {
        symbols.sort_unstable();
        symbols.dedup_by_key(|symbol| symbol.0);
        let (mut covered, section_end) = (section.address, section.address + section.size);
        let gap = |range| {
            let name = format!("[{}]", section.name).into();
            Piece { name, section: position, range, is_function: false, has_symbol: false }
        };
        let mut symbols = symbols.into_iter().peekable();
        while let Some((start, Reverse(size), is_other, _, name)) = symbols.next() {
            let next = symbols.peek().map_or(section_end, |symbol| symbol.0);
            let end = if size > 0 { start.saturating_add(size).min(section_end) } else { next };
            if end <= covered || (size == 0 && start < covered) {
                continue;
            }
            pieces.extend((covered < start).then(|| gap(covered..start)));
            let range = start.max(covered)..end;
            pieces.push(Piece { name, section: position, range, is_function: !is_other, has_symbol: true });
            covered = end;
        }
        pieces.extend((covered < section_end).then(|| gap(covered..section_end)));
    }
    pieces
}

/// Whether this is a mapping symbol or a local label, which no programmer has named.
fn is_assemblers(name: &str) -> bool {
    name.is_empty() || name.starts_with('$') || name.starts_with(".L")
}

/// Every instruction that the image may hold. Zcmp reuses the encodings of Zcd, so the attributes decide between them.
fn decodable(file: &ElfFile32<'_, LittleEndian>) -> Isa {
    let attributes = file.section_by_name(".riscv.attributes").and_then(|section| section.data().ok());
    let has_zcmp = attributes.unwrap_or_default().windows(5).any(|window| window == b"_zcmp");
    Isa::all() - Isa::E - if has_zcmp { Isa::ZCD } else { Isa::ZCMP }
}
