//! `scrimp why`: what keeps a symbol in an image.

use std::path::PathBuf;
use std::process::ExitCode;

use scrimp_report::flow::{Flow, References};

use crate::system::{self, Input};
use crate::{Diagnostic, Result, report};

const EXAMPLES: &str = "\
Examples:
  scrimp why firmware.elf vfprintf
  scrimp why firmware.elf 'core::fmt::*'";

/// Show the shortest chain of references that keeps a symbol in an RV32 image
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A linked ELF file
    image: PathBuf,
    /// Its name, mangled or not; `*` stands for any text
    symbol: String,
}

/// Runs the command.
pub fn run(args: Args) -> Result<ExitCode> {
    let input = Input::read(&args.image)?;
    let (image, sources) = report::read_image(&input)?;
    let flow = Flow::new(&image).map_err(|error| Diagnostic::error(error).in_file(&input.name))?;
    let pieces = report::find_symbol(&image, &args.symbol).map_err(|error| error.in_file(&input.name))?;
    let references = References::new(&flow);
    let chains: Vec<_> =
        pieces.into_iter().map(|piece| format!("{}\n", references.chain_to(piece, &sources))).collect();
    system::print(chains.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}
