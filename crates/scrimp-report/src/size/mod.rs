//! Where the bytes of an image are, in a form that can be stored, summed and compared.

mod table;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::{Error, Image, Sources, demangle, names};
pub use table::{Layout, Style};

/// The version of the JSON form. It changes only when an old reader would misread a new report.
pub const VERSION: u32 = 1;

/// The bytes of an image. This is also the JSON form, which `docs/size.md` describes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    pub version: u32,
    pub flash: u64,
    pub ram: u64,
    pub parts: Vec<Part>,
}

/// The bytes of one symbol that come from one function in one file. No byte is in two parts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub section: String,
    /// Demangled.
    pub symbol: String,
    /// The innermost function that was inlined here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inlined: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, rename = "crate", skip_serializing_if = "Option::is_none")]
    pub rust_crate: Option<String>,
    pub flash: u32,
    pub ram: u32,
}

/// What parts are summed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Section,
    Symbol,
    /// The function that the code was written in, wherever it has been inlined.
    Function,
    File,
    Crate,
}

/// The sum of some parts, or the difference of two such sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bytes {
    pub flash: i64,
    pub ram: i64,
}

impl Sizes {
    /// Measures an image.
    pub fn new(image: &Image, sources: &Sources) -> Sizes {
        let mut parts = Vec::new();
        for (index, piece) in image.pieces.iter().enumerate() {
            let mut shares = IndexMap::<_, u32, FxBuildHasher>::default();
            let mut rest = piece.range.end - piece.range.start;
            for line in image.is_code(index).then(|| sources.lines(piece.range.clone())).into_iter().flatten() {
                let bytes = line.range.end - line.range.start;
                *shares.entry((Some(line.file), sources.inlined_at(line.range.start))).or_default() += bytes;
                rest -= bytes;
            }
            if rest > 0 {
                let file = sources.file_of_variable(piece.range.start).filter(|_| piece.has_symbol);
                *shares.entry((file, None)).or_default() += rest;
            }
            let (section, symbol) = (image.section_of(index), demangle(&piece.name));
            parts.extend(shares.into_iter().map(|((file, inlined), bytes)| Part {
                section: section.name.clone(),
                symbol: symbol.clone(),
                rust_crate: names::crate_of(inlined.as_ref().unwrap_or(&piece.name)),
                inlined: inlined.as_deref().map(demangle),
                file: file.map(str::to_owned),
                flash: if section.takes_flash() { bytes } else { 0 },
                ram: if section.takes_ram() { bytes } else { 0 },
            }));
        }
        Sizes::of_parts(parts)
    }

    fn of_parts(parts: Vec<Part>) -> Sizes {
        let total = |bytes: fn(&Part) -> u32| parts.iter().map(|part| u64::from(bytes(part))).sum();
        Sizes { version: VERSION, flash: total(|part| part.flash), ram: total(|part| part.ram), parts }
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(json: &[u8]) -> Result<Sizes, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let Versioned { version } = serde_json::from_slice(json)?;
        if version != VERSION {
            return Err(Error::Version(version));
        }
        let Sizes { flash, ram, parts, .. } = serde_json::from_slice(json)?;
        Some(Sizes::of_parts(parts)).filter(|sum| (sum.flash, sum.ram) == (flash, ram)).ok_or(Error::Inconsistent)
    }

    /// The stored form.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it holds only texts and numbers") + "\n"
    }

    /// The groups, largest first. With an `old` report, those that have changed since, by how much.
    pub fn groups<'a>(&'a self, grouping: Grouping, old: Option<&'a Sizes>) -> Vec<(&'a str, Bytes)> {
        let mut sums = BTreeMap::<&str, Bytes>::new();
        for (sizes, sign) in old.map(|old| (old, -1)).into_iter().chain([(self, 1)]) {
            for part in &sizes.parts {
                let sum = sums.entry(grouping.name_of(part)).or_default();
                sum.flash += sign * i64::from(part.flash);
                sum.ram += sign * i64::from(part.ram);
            }
        }
        let mut groups: Vec<_> = sums.into_iter().filter(|(_, bytes)| *bytes != Bytes::default()).collect();
        groups.sort_by_key(|(_, bytes)| Reverse(bytes.flash.abs().max(bytes.ram.abs())));
        groups
    }
}

impl Grouping {
    pub const ALL: [Grouping; 5] =
        [Grouping::Section, Grouping::Symbol, Grouping::Function, Grouping::File, Grouping::Crate];

    /// What the command line and a table's heading call it.
    pub fn name(self) -> &'static str {
        ["section", "symbol", "function", "file", "crate"][self as usize]
    }

    /// The group that a part is in.
    pub(crate) fn name_of(self, part: &Part) -> &str {
        let symbol = names::without_serial_number(&part.symbol);
        let or_else = |unknown| if names::is_shared_code(symbol) { "[shared code]" } else { unknown };
        match self {
            Grouping::Section => &part.section,
            Grouping::Symbol => symbol,
            Grouping::Function => part.inlined.as_deref().unwrap_or(symbol),
            Grouping::File => part.file.as_deref().unwrap_or_else(|| or_else("[no debug information]")),
            Grouping::Crate => part.rust_crate.as_deref().unwrap_or_else(|| or_else("[no crate]")),
        }
    }

    /// Whether a report knows enough for this grouping to tell anything new.
    pub fn is_informative(self, sizes: &Sizes) -> bool {
        sizes.parts.iter().any(|part| match self {
            Grouping::Section | Grouping::Symbol => true,
            Grouping::Function => part.inlined.is_some(),
            Grouping::File => part.file.is_some(),
            Grouping::Crate => part.rust_crate.is_some(),
        })
    }
}
