//! The page that shows where an image's bytes are.

use std::collections::BTreeMap;
use std::fmt::Write;

use indexmap::IndexSet;
use scrimp_mc::{Format, Inst, Opcode};
use serde::Serialize;

use crate::flow::Flow;
use crate::size::{Grouping, Sizes};
use crate::{Image, Sources, demangle, names, printable};

/// What goes on the page.
pub struct SizePage<'a, 'file> {
    pub title: &'a str,
    pub sizes: &'a Sizes,
    /// What to compare with.
    pub old: Option<&'a Sizes>,
    /// The image that `sizes` are of, for assembly and stack depths. A stored report comes without.
    pub image: Option<(&'a Image<'a>, &'a Sources<'file>)>,
    pub link: Option<&'a LinkFacts>,
}

/// What only the link that made an image can tell.
#[derive(Debug, Default, Serialize)]
pub struct LinkFacts {
    pub savings: Vec<Saving>,
    pub changes: Vec<Change>,
}

/// The result of linking once more without one technique.
#[derive(Debug, Serialize)]
pub struct Saving {
    pub technique: &'static str,
    /// How much more flash the image then takes; nothing if it then fails to link.
    pub bytes: Option<i64>,
}

/// One fusion or merge, with the sizes that the optimizer measured.
#[derive(Debug, Serialize)]
pub struct Change {
    pub technique: &'static str,
    pub function: String,
    pub line: Option<u32>,
    pub before: u32,
    pub after: u32,
}

/// `Data` in `size.js`.
#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    names: Vec<&'a str>,
    parts: Vec<Row>,
    old: Option<Vec<Row>>,
    groupings: Vec<&'static str>,
    assembly: Vec<(String, String)>,
    stack: Vec<String>,
    link: Option<&'a LinkFacts>,
}

/// The index of a part's name under each grouping, and its bytes of flash and RAM.
type Row = ([usize; Grouping::ALL.len()], u32, u32);

impl<'a> SizePage<'a, '_> {
    /// The whole page.
    pub fn to_html(&self) -> String {
        let mut names = IndexSet::new();
        let mut rows = |sizes: &'a Sizes| -> Vec<Row> {
            let row = |part| (Grouping::ALL.map(|it| names.insert_full(it.name_of(part)).0), part);
            sizes.parts.iter().map(row).map(|(names, part)| (names, part.flash, part.ram)).collect()
        };
        let (parts, old) = (rows(self.sizes), self.old.map(&mut rows));
        let flow = self.image.and_then(|(image, _)| Flow::new(image).ok());
        let operands = flow.as_ref().map(Flow::operands).unwrap_or_default();
        let data = Data {
            title: self.title,
            names: names.into_iter().collect(),
            parts,
            old,
            groupings: Grouping::ALL
                .into_iter()
                .filter(|it| it.is_informative(self.sizes))
                .map(Grouping::name)
                .collect(),
            assembly: self.image.map(|(image, sources)| listings(image, sources, &operands)).unwrap_or_default(),
            stack: flow.iter().flat_map(|flow| flow.stack_depths(&[])).map(|depth| depth.to_string()).collect(),
            link: self.link,
        };
        super::assemble(include_str!("../../web/size.html"), include_str!("../../web/size.js"), &data)
    }
}

/// The assembly of each symbol. A line is a label, a source line after `;`, or an instruction with its address.
fn listings(image: &Image, sources: &Sources, operands: &BTreeMap<u32, u32>) -> Vec<(String, String)> {
    let mut listings = BTreeMap::<String, String>::new();
    for (index, piece) in image.pieces.iter().enumerate().filter(|(index, _)| image.is_code(*index)) {
        let name = demangle(&piece.name);
        let text = listings.entry(names::without_serial_number(&name).to_owned()).or_default();
        let mut lines = sources.lines(piece.range.clone()).filter(|line| line.number.is_some()).peekable();
        let mut last_place = None;
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{}:", printable(&name));
        for (address, bytes, inst) in image.instructions(index) {
            while let Some(line) = lines.next_if(|line| line.range.start <= address) {
                if last_place.replace((line.file, line.number)) != Some((line.file, line.number)) {
                    let file = line.file.rsplit(['/', '\\']).next().unwrap_or_default();
                    let inlined = sources.inlined_at(address).map(|name| format!(" in {}", demangle(&name)));
                    let place = format!("{file}:{}{}", line.number.unwrap_or(0), inlined.unwrap_or_default());
                    let _ = writeln!(text, "; {}", printable(&place));
                }
            }
            let _ = match inst {
                Some(inst) => writeln!(
                    text,
                    "{address:x}\t{}\t{}",
                    bytes.len(),
                    printable(&spell(image, index, address, inst, operands))
                ),
                None => writeln!(
                    text,
                    "{address:x}\t{}\t.byte {}",
                    bytes.len(),
                    format!("{bytes:?}").trim_matches(['[', ']'])
                ),
            };
        }
    }
    listings.into_iter().collect()
}

/// An instruction with the name of what it refers to.
fn spell(image: &Image, piece: usize, address: u32, inst: Inst, operands: &BTreeMap<u32, u32>) -> String {
    let text = inst.to_string();
    if inst.op == Opcode::Jal || inst.op.format() == Format::Branch {
        let (target, operation) = (address.wrapping_add_signed(inst.imm), text.rsplit_once(' ').map_or("", |it| it.0));
        return match image.pieces[piece].range.contains(&target) || !image.is_linked() {
            true => format!("{operation} {target:x}"),
            false => format!("{operation} {}", image.describe(target)),
        };
    }
    let is_half_or_number = inst.op == Opcode::Lui || inst.rs1 == scrimp_mc::Reg::ZERO;
    match operands.get(&address).filter(|&&target| !is_half_or_number && image.piece_at(target).is_some()) {
        Some(&target) => format!("{text}  # {}", image.describe(target)),
        None => text,
    }
}
