//! `.debug_line`. The address moves by `DW_LNS_fixed_advance_pc`, whose operand the linker can correct.

use gimli::constants::*;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Buffer, DebugInfo, Row, Unit, UnitFiles, VERSION};
use crate::{Item, SymbolId};

/// How many operands each standard opcode has.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL_OPCODE: u8 = OPERAND_COUNTS.len() as u8 + 1;
/// Special opcodes never move the address here, so they all serve to move the line.
const LINE_STEPS: std::ops::Range<i64> = -100..100;

/// Writes the table of a unit whose entries mention `files`.
pub(super) fn write(info: &DebugInfo, unit: &Unit, mut files: UnitFiles, out: &mut Buffer) {
    files.extend(unit.sequences.iter().flat_map(|sequence| &sequence.0).map(|row| row.file));
    let length = out.reserve_word();
    out.bytes.extend(VERSION.to_le_bytes());
    let header_length = out.reserve_word();
    // The unit of addresses, the operations in an instruction, and whether rows are statements.
    out.bytes.extend([1, 1, 1]);
    out.bytes.extend([LINE_STEPS.start as u8, (LINE_STEPS.end - LINE_STEPS.start) as u8, FIRST_SPECIAL_OPCODE]);
    out.bytes.extend(OPERAND_COUNTS);
    file_table(info, unit, &files, out);
    out.fill_length(header_length);
    unit.sequences.iter().for_each(|(rows, end)| sequence(rows, *end, &files, out));
    out.fill_length(length);
}

fn file_table(info: &DebugInfo, unit: &Unit, files: &UnitFiles, out: &mut Buffer) {
    // An empty string would end its list.
    let is_blank = |text: &[u8]| matches!(text, [] | [0, ..]);
    let mut directories = IndexSet::<_, FxBuildHasher>::from_iter([unit.directory]);
    let mut names = Vec::with_capacity(files.len());
    for file in files {
        let (directory, name) = info.files[file.0 as usize];
        let number = if is_blank(directory) { 0 } else { directories.insert_full(directory).0 };
        names.push((if is_blank(name) { &b"<unknown>"[..] } else { name }, number));
    }
    directories.iter().skip(1).for_each(|directory| out.text(directory));
    out.bytes.push(0);
    for (name, directory) in names {
        out.text(name);
        out.unsigned(directory as u64);
        // The time and the size are unknown.
        out.bytes.extend([0, 0]);
    }
    out.bytes.push(0);
}

fn sequence(rows: &[Row], end: SymbolId, files: &UnitFiles, out: &mut Buffer) {
    let mut previous: Option<&Row> = None;
    for row in rows {
        advance(previous, row.address, out);
        if previous.is_none_or(|previous| previous.file != row.file) {
            out.bytes.push(DW_LNS_set_file.0);
            out.unsigned(files.get_index_of(&row.file).expect("the table has every row's file") as u64 + 1);
        }
        if previous.map_or(0, |previous| previous.column) != row.column {
            out.bytes.push(DW_LNS_set_column.0);
            out.unsigned(row.column.into());
        }
        out.bytes.extend(row.ends_prologue.then_some(DW_LNS_set_prologue_end.0));
        let step = i64::from(row.line) - i64::from(previous.map_or(1, |previous| previous.line));
        if LINE_STEPS.contains(&step) {
            out.bytes.push(FIRST_SPECIAL_OPCODE + (step - LINE_STEPS.start) as u8);
        } else {
            out.bytes.push(DW_LNS_advance_line.0);
            out.signed(step);
            out.bytes.push(DW_LNS_copy.0);
        }
        previous = Some(row);
    }
    advance(previous, end, out);
    out.bytes.extend([0, 1, DW_LNE_end_sequence.0]);
}

fn advance(from: Option<&Row>, to: SymbolId, out: &mut Buffer) {
    if let Some(from) = from.filter(|from| from.is_short) {
        out.bytes.push(DW_LNS_fixed_advance_pc.0);
        out.field(Item::difference(2, to, from.address));
    } else {
        out.bytes.extend([0, 5, DW_LNE_set_address.0]);
        out.field(Item::address(to, 0));
    }
}
