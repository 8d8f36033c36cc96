//! Describes the code to debuggers, unwinders and tools that measure the stack. Nothing here changes it.

mod frames;
mod functions;
mod nodes;
pub mod sharing;
mod state;
mod types;
mod unwind;
mod variables;

use rustc_hash::FxHashMap;
use scrimp_ir::{GlobalId, Md, ModuleView};
use scrimp_mc::{Assembly, Definition, Item, SectionId, SectionSpec, SymbolId};

use crate::code::Op;
use crate::image::{Image, Piece};
use crate::listing::Kind;
use crate::program::{Program, Purpose, Sym};
use frames::FrameWriter;
use functions::{FunctionCode, Mark};
use nodes::Translator;
use unwind::Unwinding;

/// So many lines without assembly text take less than 64 KiB.
const SHORT_LINES: usize = 1024;

/// Watches the pieces being emitted.
pub struct Describer<'a> {
    module: &'a ModuleView,
    image: &'a Image<'a>,
    has_debug_info: bool,
    unwinding: Unwinding,
    /// The number of each piece.
    numbers: FxHashMap<Sym, usize>,
    functions: Vec<FunctionCode>,
    /// The `.stack_sizes` for each section of code, if they are wanted.
    stack_sizes: Option<FxHashMap<SectionId, SectionId>>,
}

/// The description of the piece that is being emitted.
pub struct Description {
    number: usize,
    section: SectionId,
    frames: Option<FrameWriter>,
    subprogram: Option<Md>,
    marks: Vec<Mark>,
    /// The line of the last mark.
    marked: usize,
    in_prologue: bool,
}

impl<'a> Describer<'a> {
    pub fn new(program: &Program<'a>, image: &'a Image<'a>) -> Describer<'a> {
        let has_debug_info = nodes::compile_units(program.module).next().is_some();
        let needs_frames = has_debug_info || image.pieces.iter().any(unwind::is_unwound_at_run_time);
        Describer {
            module: program.module,
            image,
            has_debug_info,
            unwinding: if needs_frames { Unwinding::new(image) } else { Unwinding::default() },
            numbers: image.pieces.iter().enumerate().map(|(number, piece)| (piece.sym, number)).collect(),
            functions: Vec::new(),
            stack_sizes: program.target.options.stack_sizes.then(FxHashMap::default),
        }
    }

    /// Comes before the first line of a piece.
    pub fn open(&mut self, out: &mut Assembly, piece: &Piece, section: SectionId) -> Description {
        let number = self.numbers[&piece.sym];
        let at_run_time = self.unwinding.at_run_time.get(number) == Some(&true);
        let frames =
            (at_run_time || self.has_debug_info).then(|| FrameWriter::new(section, at_run_time, self.has_debug_info));
        let subprogram = match piece.sym {
            Sym::Global(id) if self.has_debug_info => {
                self.module.ctx.find_attachment(self.module[id].attachments, "dbg")
            }
            _ => None,
        };
        let marks = subprogram.map(|_| Mark { label: out.label_here(section), location: None, is_short: true });
        self.stack_size(out, piece, section);
        Description { number, section, frames, subprogram, marks: Vec::from_iter(marks), marked: 0, in_prologue: true }
    }

    /// Comes before the line with this index.
    #[inline]
    pub fn line(&self, out: &mut Assembly, description: &mut Description, index: usize) {
        let Some(frames) = &mut description.frames else { return };
        let line = &self.image.pieces[description.number].listing.lines[index];
        if !line.kind.is_instruction() && !matches!(line.kind, Kind::Op(_)) {
            // What other code can jump to is no part of the prologue.
            description.in_prologue = false;
            return;
        }
        self.unwinding.at(description.number, index).into_iter().for_each(|state| frames.change(out, state));
        let is_start = description.marks.len() == 1;
        let Some(last) = description.marks.last_mut() else { return };
        if last.location != line.location || is_start && !description.in_prologue {
            let label = out.label_here(description.section);
            description.marks.push(Mark { label, location: line.location, is_short: true });
            description.marked = index;
        }
        if index - description.marked > SHORT_LINES || matches!(line.kind, Kind::Op(Op::Asm { .. })) {
            description.marks.last_mut().into_iter().for_each(|last| last.is_short = false);
        }
    }

    /// Comes after the last line, at the label `end`.
    pub fn close(&mut self, out: &mut Assembly, description: Description, end: SymbolId) {
        description.frames.into_iter().for_each(|mut frames| frames.close(out));
        let id = self.image.pieces[description.number].unit.id;
        let code = |subprogram| FunctionCode { id, subprogram, marks: description.marks, end };
        self.functions.extend(description.subprogram.map(code));
    }

    /// Comes after everything has been defined. `symbol` tells the symbols of the globals.
    pub fn finish(self, out: &mut Assembly, symbol: impl Fn(GlobalId) -> Option<SymbolId>) {
        if self.has_debug_info {
            let mut translator = Translator::new(self.module);
            translator.functions(&self.functions);
            translator
                .variables(|id| symbol(id).filter(|&found| out.symbol(found).definition != Definition::Undefined));
            translator.finish().write(out);
        }
    }

    /// A function is charged its whole frame, whatever code makes it, so that a shared routine adds nothing.
    /// One whose stack use has no known bound gets no entry.
    fn stack_size(&mut self, out: &mut Assembly, piece: &Piece, code: SectionId) {
        let Some(sections) = &mut self.stack_sizes else { return };
        if piece.unit.purpose == Purpose::Naked || piece.listing.frame.is_some_and(|frame| frame.dynamic) {
            return;
        }
        let start = out.label_here(code);
        let section = *sections.entry(code).or_insert_with(|| {
            let group = out.section(code).spec.group;
            out.add_section(SectionSpec { linked_to: Some(start), group, ..SectionSpec::named(".stack_sizes") })
        });
        let size = out.new_value(Definition::Absolute(piece.listing.frame.map_or(0, |frame| frame.size()).into()));
        out.push(section, Item::address(start, 0));
        out.push(section, Item::Leb128 { signed: false, symbol: size, minus: None });
    }
}
