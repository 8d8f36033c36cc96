//! `scrimp size`: where the bytes are, and what has changed.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use scrimp_report::flow::Flow;
use scrimp_report::page::SizePage;
use scrimp_report::size::{Grouping, Layout, Sizes, Style};
use scrimp_report::{Image, Sources};

use crate::system::{self, Input};
use crate::{Diagnostic, Result, report};

const EXAMPLES: &str = "\
Examples:
  scrimp size firmware.elf
  scrimp size firmware.elf --html firmware.html
  scrimp size firmware.elf --json > main.json
  scrimp size main.json firmware.elf --markdown --max-flash 16K
  scrimp size firmware.elf --stack";

/// Show where the bytes of an RV32 image are, or how they have changed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "scrimp size [OPTIONS] [OLD] <IMAGE>")]
pub struct Args {
    /// An ELF file or what `--json` wrote. Of two, the first is the old one
    #[arg(required = true, num_args = 1..=2, value_name = "IMAGE")]
    files: Vec<PathBuf>,
    /// Which tables to show [default: all that the image has the information for]
    #[arg(long, value_delimiter = ',', value_name = "GROUPING", value_parser = grouping())]
    by: Vec<Grouping>,
    /// How many rows a table has before the rest are summed; 0 shows all
    #[arg(long, value_name = "N", default_value_t = 20)]
    rows: usize,
    /// Write the tables as Markdown, for a pull request
    #[arg(long, group = "form")]
    markdown: bool,
    /// Write every part of one image as JSON, to compare with later
    #[arg(long, group = "form")]
    json: bool,
    /// Show the worst-case stack depth of the entry point, of each handler and of these functions
    #[arg(long, group = "form", value_name = "FUNCTIONS", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    stack: Option<Vec<String>>,
    /// Write a page with a treemap, the comparison and each function's assembly
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Fail if the image takes more flash than this, such as 16384, 0x4000 or 16K
    #[arg(long, value_name = "BYTES", value_parser = byte_count)]
    max_flash: Option<u64>,
    /// Fail if the image takes more RAM than this
    #[arg(long, value_name = "BYTES", value_parser = byte_count)]
    max_ram: Option<u64>,
}

/// One of the files.
struct Measured<'a> {
    sizes: Sizes,
    /// A stored report has none.
    image: Option<(Image<'a>, Sources<'a>)>,
}

/// Runs the command.
pub fn run(args: Args) -> Result<ExitCode> {
    if args.files.len() > 1 && (args.json || args.stack.is_some()) {
        return Err(Diagnostic::error("`--json` and `--stack` describe one image, but two were given"));
    }
    args.html.iter().try_for_each(|page| system::spare_inputs(page, &args.files))?;
    let inputs = args.files.iter().map(|path| Input::read(path)).collect::<Result<Vec<_>>>()?;
    let measured = inputs.iter().map(Measured::new).collect::<Result<Vec<_>>>()?;
    let (Measured { sizes, image }, old) = measured.split_last().expect("clap asks for a file");
    let (old, name) = (old.first().map(|old| &old.sizes), &inputs[inputs.len() - 1].name);

    if let Some(path) = &args.html {
        let title = inputs.iter().map(|input| input.name.as_str()).collect::<Vec<_>>().join(" \u{2192} ");
        let image = image.as_ref().map(|(image, sources)| (image, sources));
        system::write_output(path, SizePage { title: &title, sizes, old, image, link: None }.to_html().as_bytes())?;
    }
    if args.json {
        system::print(sizes.to_json())?;
    } else if let Some(functions) = &args.stack {
        let (image, _) =
            image.as_ref().ok_or_else(|| Diagnostic::error("`--stack` needs the image itself").in_file(name))?;
        system::print(stack_depths(image, functions).map_err(|error| error.in_file(name))?)?;
    } else if args.html.is_none() || args.markdown {
        system::print(sizes.to_tables(old, &args.layout(sizes, old)))?;
    }

    let mut status = ExitCode::SUCCESS;
    for (memory, used, limit) in [("flash", sizes.flash, args.max_flash), ("RAM", sizes.ram, args.max_ram)] {
        if let Some(limit) = limit.filter(|&limit| used > limit) {
            let excess = used - limit;
            Diagnostic::error(format!("{used} bytes of {memory} are {excess} over the limit of {limit}"))
                .in_file(name)
                .print();
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

impl Measured<'_> {
    fn new(input: &Input) -> Result<Measured<'_>> {
        let text = system::without_byte_order_mark(&input.bytes);
        if text.trim_ascii_start().starts_with(b"{") {
            let sizes = Sizes::from_json(text).map_err(|error| Diagnostic::error(error).in_file(&input.name))?;
            return Ok(Measured { sizes, image: None });
        }
        let (image, sources) = report::read_image(input)?;
        Ok(Measured { sizes: Sizes::new(&image, &sources), image: Some((image, sources)) })
    }
}

impl Args {
    fn layout(&self, sizes: &Sizes, old: Option<&Sizes>) -> Layout {
        let is_informative = |grouping: &Grouping| old.into_iter().chain([sizes]).all(|it| grouping.is_informative(it));
        let all = || Grouping::ALL.into_iter().filter(is_informative).collect();
        Layout {
            groupings: if self.by.is_empty() { all() } else { self.by.clone() },
            rows: if self.rows == 0 { usize::MAX } else { self.rows },
            style: if self.markdown { Style::Markdown } else { Style::Plain },
        }
    }
}

fn stack_depths(image: &Image, functions: &[String]) -> Result<String> {
    let flow = Flow::new(image).map_err(Diagnostic::error)?;
    let pieces = functions.iter().map(|name| report::find_symbol(image, name)).collect::<Result<Vec<_>>>()?;
    Ok(flow.stack_depths(&pieces.concat()).iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

fn grouping() -> impl TypedValueParser<Value = Grouping> {
    let named = |name: String| Grouping::ALL.into_iter().find(|it| it.name() == name).expect("clap has checked it");
    PossibleValuesParser::new(Grouping::ALL.map(Grouping::name)).map(named)
}

/// A number as a linker script spells it.
fn byte_count(text: &str) -> Result<u64, &'static str> {
    let in_units = |(suffixes, unit): ([char; 2], u64)| Some((text.strip_suffix(suffixes)?, unit));
    let (digits, unit) =
        [(['K', 'k'], 1 << 10), (['M', 'm'], 1 << 20)].into_iter().find_map(in_units).unwrap_or((text, 1));
    let number = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
    number.ok().and_then(|number| number.checked_mul(unit)).ok_or("expected a number such as 16384, 0x4000 or 16K")
}
