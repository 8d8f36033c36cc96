//! The relocatable ELF object. Its sections are, in order: groups, contents, their relocations, attributes and tables.

use indexmap::IndexMap;
use object::write::elf::{AttributesWriter, Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader};
use object::{Endianness, LittleEndian, elf};
use rustc_hash::FxBuildHasher;

use super::encode::encode_section;
use super::frames::{encode_frames, find_procedures};
use super::symbol_table::{Strings, SymbolTable};
use super::{Contents, Target};
use crate::error::{Error, quoted};
use crate::layout::Layout;
use crate::{Abi, Assembly, Attribute, Isa, SectionFlags, SectionId, SectionKind, SectionSpec, SymbolId};

const TAG_ARCH: u32 = 5;

impl Assembly {
    /// Lays the assembly out and writes it as a relocatable ELF object.
    pub fn to_elf(&self) -> Result<Vec<u8>, Error> {
        self.layout()?.to_elf()
    }
}

/// A section to write.
struct Part<'a> {
    spec: &'a SectionSpec,
    size: u32,
    alignment: u32,
}

/// For each signature, whether the group is a comdat, and the positions of its members among the parts.
type Groups = IndexMap<SymbolId, (bool, Vec<u32>), FxBuildHasher>;

impl Layout<'_> {
    /// Writes a relocatable ELF object.
    pub fn to_elf(&self) -> Result<Vec<u8>, Error> {
        let assembly = self.assembly;
        let frame_sections = [
            (true, SectionSpec::new(".eh_frame", SectionKind::PROGBITS, SectionFlags::ALLOC)),
            (false, SectionSpec::named(".debug_frame")),
        ];
        let (mut parts, mut contents) = (Vec::new(), Vec::new());
        for ((id, section), layout) in assembly.sections().zip(&self.sections) {
            contents.push(encode_section(self, id)?);
            parts.push(Part { spec: &section.spec, size: layout.size(), alignment: layout.alignment });
        }
        let procedures = find_procedures(self)?;
        for (table, (is_eh, spec)) in frame_sections.iter().enumerate() {
            let procedures: Vec<_> = procedures.iter().filter(|procedure| procedure.tables[table]).collect();
            if procedures.is_empty() {
                continue;
            }
            let frames = encode_frames(self, &procedures, SectionId(parts.len() as u32), *is_eh)?;
            parts.push(Part { spec, size: frames.bytes.len() as u32, alignment: 4 });
            contents.push(frames);
        }
        write_file(self, &parts, &contents)
    }
}

fn write_file(layout: &Layout, parts: &[Part], contents: &[Contents]) -> Result<Vec<u8>, Error> {
    let mut groups = Groups::default();
    for (position, part) in (0..).zip(parts) {
        if let Some(group) = part.spec.group {
            groups.entry(group.signature).or_insert((group.comdat, Vec::new())).1.push(position);
        }
    }
    let first_part = 1 + groups.len() as u32;
    let mut next_index = first_part + parts.len() as u32;
    let mut take_index = || {
        next_index += 1;
        next_index - 1
    };
    let relocation_indices: Vec<_> =
        contents.iter().map(|part| (!part.relocations.is_empty()).then(&mut take_index)).collect();
    let symtab = take_index();
    let strtab = take_index();

    let mut file = File::new();
    let signatures: Vec<_> = groups.keys().copied().zip(1..).collect();
    let symbols = SymbolTable::new(layout, contents, first_part, &signatures, &mut file.strings)?;
    for (&signature, (is_comdat, members)) in &groups {
        let indices =
            members.iter().flat_map(|&member| [Some(first_part + member), relocation_indices[member as usize]]);
        let words: Vec<u8> =
            [u32::from(*is_comdat)].into_iter().chain(indices.flatten()).flat_map(u32::to_le_bytes).collect();
        let sh_info = symbols.index(Target::Symbol(signature));
        file.add(
            b".group",
            SectionHeader { sh_link: symtab, sh_info, ..file.encoder.comdat_section_header() },
            &words,
        )?;
    }
    // A section shares the tail of its relocation section's name.
    let mut relocation_names = Vec::with_capacity(parts.len());
    for (part, contents) in parts.iter().zip(contents) {
        relocation_names.push(file.strings.0.len() as u32);
        if !contents.relocations.is_empty() {
            file.strings.0.extend_from_slice(b".rela");
        }
        file.add(&part.spec.name, part_header(layout, part, first_part)?, &contents.bytes)?.sh_size = part.size.into();
    }
    let mut entries = Vec::new();
    for (position, contents) in contents.iter().enumerate().filter(|(_, contents)| !contents.relocations.is_empty()) {
        entries.clear();
        for relocation in &contents.relocations {
            let (r_offset, r_sym) = (relocation.offset.into(), symbols.index(relocation.target));
            let entry = Rel { r_offset, r_sym, r_type: relocation.kind, r_addend: (relocation.addend as i32).into() };
            file.encoder.relocation(&mut entries, true, &entry);
        }
        let mut header = file.encoder.relocation_section_header(true);
        (header.sh_name, header.sh_link, header.sh_info) =
            (relocation_names[position], symtab, first_part + position as u32);
        if parts[position].spec.group.is_some() {
            header.sh_flags |= elf::SHF_GROUP;
        }
        file.add_named(header, &entries);
    }
    file.add_tables(layout.assembly, &symbols, symtab, strtab)?;
    file.finish(header_flags(layout.assembly), strtab)
}

fn part_header(layout: &Layout, part: &Part, first_part: u32) -> Result<SectionHeader, Error> {
    let spec = part.spec;
    let mut header = SectionHeader {
        sh_type: elf::SectionType(spec.kind.0),
        sh_flags: elf::SectionFlags(spec.flags.bits().into()),
        sh_addralign: part.alignment.into(),
        sh_entsize: spec.entry_size.into(),
        ..SectionHeader::default()
    };
    if spec.group.is_some() {
        header.sh_flags |= elf::SHF_GROUP;
    }
    if let Some(symbol) = spec.linked_to {
        let (section, _) = layout.place(symbol).ok_or_else(|| {
            Error::new(format!(
                "section {} is linked to {}, which is in no section",
                quoted(&spec.name),
                layout.assembly.describe(symbol)
            ))
        })?;
        header.sh_flags |= elf::SHF_LINK_ORDER;
        header.sh_link = first_part + section.0;
    }
    Ok(header)
}

fn header_flags(assembly: &Assembly) -> elf::FileFlags {
    let abi = match assembly.abi {
        Abi::Ilp32 => 0,
        Abi::Ilp32f => 2,
        Abi::Ilp32d => 4,
        Abi::Ilp32e => elf::EF_RISCV_RVE.0,
    };
    // This flag lets the linker compress any call in the file, so one block's `.option rvc` must not set it.
    elf::FileFlags(abi | if assembly.isa.contains(Isa::ZCA) { elf::EF_RISCV_RVC.0 } else { 0 })
}

fn attributes(assembly: &Assembly) -> Vec<u8> {
    let mut all = assembly.attributes.clone();
    all.insert(TAG_ARCH, Attribute::Text(assembly.isa.to_string().into_bytes()));
    let mut writer = AttributesWriter::new(Endianness::Little);
    writer.start_subsection(b"riscv");
    writer.start_subsubsection(elf::Tag_File);
    for (tag, value) in all {
        writer.write_attribute_tag(tag.into());
        match value {
            Attribute::Number(number) => writer.write_attribute_integer(number),
            Attribute::Text(text) => writer.write_attribute_string(&text),
        }
    }
    writer.end_subsubsection();
    writer.end_subsection();
    writer.data()
}

/// The file so far. Sections and symbols share one string table.
struct File {
    encoder: Encoder<LittleEndian>,
    bytes: Vec<u8>,
    headers: Vec<SectionHeader>,
    strings: Strings,
}

impl File {
    fn new() -> File {
        let encoder = Encoder::new(LittleEndian, false, elf::EM_RISCV);
        File {
            encoder,
            bytes: vec![0; encoder.file_header_size() as usize],
            headers: Vec::new(),
            strings: Strings(vec![0]),
        }
    }

    fn add(&mut self, name: &[u8], header: SectionHeader, data: &[u8]) -> Result<&mut SectionHeader, Error> {
        let sh_name = self.strings.add(name)?;
        Ok(self.add_named(SectionHeader { sh_name, ..header }, data))
    }

    fn add_named(&mut self, header: SectionHeader, data: &[u8]) -> &mut SectionHeader {
        self.align(header.sh_addralign.clamp(1, 8) as usize);
        let sh_offset = self.bytes.len() as u64;
        self.bytes.extend_from_slice(data);
        self.headers.push_mut(SectionHeader { sh_offset, sh_size: data.len() as u64, ..header })
    }

    fn align(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    fn add_tables(
        &mut self,
        assembly: &Assembly,
        symbols: &SymbolTable,
        symtab: u32,
        strtab: u32,
    ) -> Result<(), Error> {
        let (mut entries, mut large_indices) = (Vec::new(), Vec::new());
        for entry in &symbols.entries {
            large_indices.extend(self.encoder.symbol(&mut entries, entry).unwrap_or(0).to_le_bytes());
        }
        self.add(b".symtab", self.encoder.symtab_section_header(strtab, symbols.local_count), &entries)?;
        let (shndx_name, attributes_name) =
            (self.strings.add(b".symtab_shndx")?, self.strings.add(b".riscv.attributes")?);
        let sh_name = self.strings.add(b".strtab")?;
        let strings = std::mem::take(&mut self.strings.0);
        self.add_named(SectionHeader { sh_name, ..self.encoder.strtab_section_header() }, &strings);
        if large_indices.iter().any(|&byte| byte != 0) {
            self.add_named(
                SectionHeader { sh_name: shndx_name, ..self.encoder.symtab_shndx_section_header(symtab) },
                &large_indices,
            );
        }
        let header = SectionHeader {
            sh_name: attributes_name,
            sh_type: elf::SHT_RISCV_ATTRIBUTES,
            sh_addralign: 1,
            ..SectionHeader::default()
        };
        self.add_named(header, &attributes(assembly));
        Ok(())
    }

    fn finish(mut self, e_flags: elf::FileFlags, strtab: u32) -> Result<Vec<u8>, Error> {
        self.align(4);
        let layout = FileHeaderLayout {
            e_shoff: self.bytes.len() as u64,
            section_num: self.headers.len() as u32 + 1,
            shstrtab_index: strtab,
            ..FileHeaderLayout::default()
        };
        self.encoder.null_section_header(&mut self.bytes, &layout);
        for header in &self.headers {
            self.encoder.section_header(&mut self.bytes, header);
        }
        let header = FileHeader { e_type: elf::ET_REL, e_machine: elf::EM_RISCV, e_flags, ..FileHeader::default() };
        self.encoder
            .file_header(&mut &mut self.bytes[..], &header, &layout)
            .map_err(|error| Error::new(error.to_string()))?;
        Ok(self.bytes)
    }
}
