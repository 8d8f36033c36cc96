//! Where in the source the bytes come from, according to DWARF.

use std::borrow::Cow;
use std::ops::Range;

use addr2line::gimli::{self, AttributeValue, EndianSlice, LittleEndian};
use object::{Object as _, ObjectSection as _};
use rustc_hash::FxHashMap;

use crate::{Error, Image};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// The debug information of an image. The default knows nothing.
#[derive(Default)]
pub struct Sources<'a> {
    code: Option<addr2line::Context<Reader<'a>>>,
    /// The file that declares the variable at an address.
    variables: FxHashMap<u32, String>,
}

/// Some instructions that come from one line.
pub(crate) struct Line<'a> {
    pub range: Range<u32>,
    pub file: &'a str,
    pub number: Option<u32>,
}

impl<'a> Sources<'a> {
    /// Reads whatever debug information a linked image has.
    pub fn read(image: &Image<'a>) -> Result<Sources<'a>, Error> {
        if !image.is_linked() {
            return Ok(Sources::default());
        }
        let dwarf = gimli::Dwarf::load(|id| {
            let section = image.elf.section_by_name(id.name()).map(|section| section.compressed_data()).transpose()?;
            match section {
                Some(section) if section.format != object::CompressionFormat::None => Err(Error::CompressedDwarf),
                _ => Ok(Reader::new(section.map_or(&[], |section| section.data), LittleEndian)),
            }
        })?;
        Ok(Sources { variables: variables(&dwarf)?, code: Some(addr2line::Context::from_dwarf(dwarf)?) })
    }

    /// The lines within a range of code, in order and without overlap. Inlined code has the line it was written on.
    pub(crate) fn lines(&self, range: Range<u32>) -> impl Iterator<Item = Line<'_>> {
        let rows =
            self.code.as_ref().and_then(|code| code.find_location_range(range.start.into(), range.end.into()).ok());
        let mut covered = range.start;
        rows.into_iter().flatten().filter_map(move |(start, length, location)| {
            let clamp = |address: u64| address.clamp(covered.into(), range.end.into()) as u32;
            let range = clamp(start)..clamp(start.saturating_add(length));
            covered = range.end;
            Some(Line { file: location.file.filter(|_| !range.is_empty())?, number: location.line, range })
        })
    }

    /// The symbol of the innermost function that was inlined at an address.
    pub(crate) fn inlined_at(&self, address: u32) -> Option<Cow<'a, str>> {
        let mut frames = self.code.as_ref()?.find_frames(address.into()).skip_all_loads().ok()?;
        let innermost = frames.next().ok()??.function?;
        frames.next().ok()?.map(|_| innermost.name.to_string_lossy())
    }

    pub(crate) fn file_of_variable(&self, address: u32) -> Option<&str> {
        self.variables.get(&address).map(String::as_str)
    }
}

fn variables(dwarf: &gimli::Dwarf<Reader>) -> gimli::Result<FxHashMap<u32, String>> {
    let (mut files, mut headers) = (FxHashMap::default(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let unit = unit.unit_ref(dwarf);
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            let has_one_place = |it: &gimli::AttributeSpecification| {
                it.name() == gimli::DW_AT_location
                    && ![gimli::DW_FORM_loclistx, gimli::DW_FORM_sec_offset].contains(&it.form())
            };
            if abbreviation.tag() == gimli::DW_TAG_variable && abbreviation.attributes().iter().any(has_one_place) {
                files.extend(variable(unit, offset));
            }
        }
    }
    Ok(files)
}

/// The address and file of a variable that has both.
fn variable(unit: gimli::UnitRef<Reader>, offset: gimli::UnitOffset) -> Option<(u32, String)> {
    let entry = unit.entry(offset).ok()?;
    let location = entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
    let address = match location.operations(unit.encoding()).next().ok()?? {
        gimli::Operation::Address { address } => address,
        gimli::Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    let declared = || match entry.attr_value(gimli::DW_AT_specification)? {
        AttributeValue::UnitRef(declaration) => unit.entry(declaration).ok()?.attr_value(gimli::DW_AT_decl_file),
        _ => None,
    };
    let AttributeValue::FileIndex(index) = entry.attr_value(gimli::DW_AT_decl_file).or_else(declared)? else {
        return None;
    };
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(index)?;
    // The path is put together as addr2line does it for code, so that a file has one name.
    let folder = file.directory(header).filter(|_| file.directory_index() != 0);
    let parts = folder.into_iter().chain([file.path_name()]).filter_map(|part| unit.attr_string(part).ok());
    let path = unit
        .comp_dir
        .into_iter()
        .chain(parts)
        .fold(std::path::PathBuf::new(), |path, part| path.join(&*part.to_string_lossy()));
    Some((address as u32, path.to_string_lossy().into_owned()))
}
