//! What a link says about its image: why it does not fit, what must not be in it, and the report page.

use std::cmp::Reverse;
use std::path::Path;

use scrimp_report::flow::{Flow, References};
use scrimp_report::page::{LinkFacts, SizePage};
use scrimp_report::size::Sizes;
use scrimp_report::{Image, Sources, demangle, printable};

use super::Link;
use super::rewrite::Program;
use super::script::Overflow;
use crate::system::{Input, write_output};
use crate::{Diagnostic, Result, report};

/// Options that write other files, or that would keep from an image what there is to learn from it.
const NOT_FOR_EXAMINING: &[&str] =
    &["Map", "print-map", "print-memory-usage", "oformat", "strip-all", "strip-debug", "fatal-warnings"];

/// How many symbols the message about a full region lists.
const LARGEST: usize = 10;

/// The largest gap that alignment is taken to leave between two sections.
const MAX_PADDING: u32 = 256;

/// An image that was linked only to be looked at.
pub struct Examined {
    pub file: Input,
    /// The regions that had to grow for it.
    overflows: Vec<Overflow>,
}

impl Link<'_> {
    /// Explains a link that has failed for want of room, and does for any other what the settings ask.
    pub(super) fn diagnose(&self, first_object: Option<usize>, has_linked: bool) -> Result<()> {
        if has_linked && self.settings.forbidden.is_empty() && self.settings.report.is_none() {
            return Ok(());
        }
        let Some(Examined { file, overflows }) = self.link_to_examine(first_object)? else {
            let error =
                Diagnostic::error("cannot link the image once more, to examine it").in_file(self.output.display());
            return if has_linked { Err(error) } else { Ok(()) };
        };
        let (image, sources) = report::read_image(&file)?;
        overflows.iter().for_each(|overflow| self.explain_overflow(&image, overflow).print());
        if let Some(path) = &self.settings.report {
            let sizes = Sizes::new(&image, &sources);
            let facts =
                self.history.as_ref().zip(first_object).map(|(history, first)| self.facts(history, first, sizes.flash));
            self.write_page(path, &sizes, (&image, &sources), facts.transpose()?.as_ref())?;
        }
        self.check_forbidden(&image, &sources).map_err(|error| error.in_file(self.output.display()))
    }

    /// Links quietly with the program's object as it now is on disk, making room where there is too little.
    pub(super) fn link_to_examine(&self, first_object: Option<usize>) -> Result<Option<Examined>> {
        let (output, mut overflows) = (self.scratch.path().join("examined.elf"), Vec::new());
        loop {
            let program = first_object.map(|first_object| Program { path: &self.program_name.path, first_object });
            let replaced = if overflows.is_empty() { &[][..] } else { &["script"] };
            let mut link = self.rewrite("examined", &[NOT_FOR_EXAMINING, replaced].concat(), |_| None, program)?;
            for (index, script) in self.line.values(replaced).enumerate() {
                let copy = self
                    .scratch
                    .write(format!("examined-{index}.ld"), self.script.widened(script.as_ref(), &overflows))?;
                link.words.extend(["-T".into(), copy.into()]);
            }
            link.words.extend(["-o".into(), output.clone().into()]);
            // A region that has grown may run into the next, and a script may assert that it has not.
            let lenient = if overflows.is_empty() { &[][..] } else { &["--no-check-sections", "--noinhibit-exec"] };
            let (status, messages) = self.run_quietly(&link, &[&["--oformat=elf32-littleriscv"], lenient].concat())?;
            if status.success() {
                let file = Input { name: self.output.display().to_string(), ..Input::read(&output)? };
                return Ok(Some(Examined { file, overflows }));
            }
            if !std::mem::replace(&mut overflows, Overflow::all_in(&messages)).is_empty() || overflows.is_empty() {
                return Ok(None);
            }
        }
    }

    fn explain_overflow(&self, image: &Image, overflow: &Overflow) -> Diagnostic {
        let Overflow { region, bytes } = overflow;
        let [origin, length] = overflow.symbols().map(|symbol| image.address_of(&symbol).unwrap_or(0));
        // Beyond its end another region may start, so what sticks out is known by following on from the rest.
        let (mut is_member, mut end) = (Vec::new(), origin);
        for section in &image.sections {
            let belongs = |&start: &u32| start.wrapping_sub(origin) < length || start.wrapping_sub(end) < MAX_PADDING;
            let start = [section.load_address, section.address].into_iter().find(belongs);
            end = start.map_or(end, |start| end.max(start.saturating_add(section.size)));
            is_member.push(start.is_some());
        }
        let mut pieces: Vec<_> = image.pieces.iter().filter(|piece| is_member[piece.section]).collect();
        pieces.sort_by_key(|piece| Reverse(piece.range.len()));
        let rows = pieces
            .iter()
            .take(LARGEST)
            .map(|it| format!("\n{:>8}  {}", it.range.len(), printable(&demangle(&it.name))));
        let error =
            Diagnostic::error(format!("the image needs {bytes} bytes more than the {length} of the region `{region}`"));
        let error =
            error.in_file(self.output.display()).note(format!("the largest in it are:{}", rows.collect::<String>()));
        match self.settings.report {
            Some(_) => error,
            None => error.help("`--scrimp-report=FILE` writes a page with all of it, even when the image does not fit"),
        }
    }

    fn write_page(
        &self,
        path: &Path,
        sizes: &Sizes,
        image: (&Image, &Sources),
        link: Option<&LinkFacts>,
    ) -> Result<()> {
        let title = self.output.file_name().unwrap_or_default().to_string_lossy();
        write_output(path, SizePage { title: &title, sizes, old: None, image: Some(image), link }.to_html().as_bytes())
    }

    fn check_forbidden(&self, image: &Image, sources: &Sources) -> Result<()> {
        let pieces =
            image.find(|name| self.settings.forbidden.iter().any(|pattern| scrimp_report::matches(pattern, name)));
        if pieces.is_empty() {
            return Ok(());
        }
        let flow = Flow::new(image).map_err(Diagnostic::error)?;
        let references = References::new(&flow);
        let chains = pieces.iter().map(|&piece| (references.chain_to(piece, sources), piece));
        let (chain, piece) =
            chains.min_by_key(|(chain, _)| (!chain.starts_at_entry, chain.links.len())).expect("there is one");
        let others = if pieces.len() > 1 { format!(", with {} more", pieces.len() - 1) } else { String::new() };
        let name = demangle(&image.pieces[piece].name);
        Err(Diagnostic::error(format!("the forbidden symbol `{name}` is in the image{others}")).note(chain))
    }
}
