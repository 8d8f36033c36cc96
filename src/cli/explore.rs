//! `scrimp explore`: a page that shows what each pass did.

use std::path::PathBuf;
use std::process::ExitCode;

use scrimp_ir::{Context, Module};
use scrimp_opt::{Effort, Pass, Pipeline};

use crate::system::{self, Input};
use crate::{Diagnostic, Result, explore};

const EXAMPLES: &str = "\
Examples:
  scrimp explore program.ll -o page.html
  scrimp explore program.ll -passes=mem2reg,gvn --function main -o page.html";

/// Each instruction appears in dozens of stages, and a page much beyond this is too large for a browser.
const MAX_INSTRUCTIONS: usize = 20_000;

/// Write a page that shows functions after each pass that changed them, down to their assembly
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Text or bitcode; `-` is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, value_name = "PAGE")]
    output: PathBuf,
    /// The passes to run, as for `scrimp opt`
    #[arg(long, short, value_name = "PIPELINE", default_value = "default<Oz>")]
    passes: String,
    /// The functions to show, mangled or not; `*` stands for any text
    #[arg(long, alias = "filter-print-funcs", value_name = "NAMES", value_delimiter = ',', default_value = "*")]
    function: Vec<String>,
    /// How much time to trade for bytes: quick, normal or max
    #[arg(long, default_value_t)]
    effort: Effort,
}

/// Runs the command, with `extra` passes beside the built-in ones.
pub fn run(args: Args, extra: &[Pass]) -> Result<ExitCode> {
    let pipeline = Pipeline::parse(&args.passes, extra).map_err(|error| super::opt::explain(&args.passes, error))?;
    system::spare_inputs(&args.output, std::slice::from_ref(&args.input))?;
    let input = Input::read(&args.input)?;
    let module = input.read_module(&Context::new())?;
    let locate = |error: Diagnostic| error.in_file(&input.name);
    args.check_selection(&module).map_err(locate)?;
    let is_shown = |name: &str| args.function.iter().any(|pattern| selects(pattern, name));
    let (explorer, refusal) = explore::explore(module, &pipeline, args.effort, &is_shown).map_err(locate)?;
    if let Some(refusal) = refusal {
        locate(Diagnostic::warning(refusal)).note("so the page shows no assembly").print();
    }
    system::write_output(&args.output, explorer.to_html(&format!("{}: {}", input.name, args.passes)).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn check_selection(&self, module: &Module) -> Result<()> {
        let mut instructions = 0;
        for pattern in &self.function {
            let chosen = module.bodies.iter().filter(|body| selects(pattern, &module.name(body.id).to_string()));
            match chosen.map(|body| body.inst_count()).sum() {
                0 => return Err(Diagnostic::error(format!("no function with a body matches `{pattern}`"))),
                count => instructions += count,
            }
        }
        if instructions > MAX_INSTRUCTIONS {
            let message =
                format!("{instructions} instructions are too many for one page, which holds {MAX_INSTRUCTIONS}");
            return Err(Diagnostic::error(message).help("choose some functions with `--function NAME`"));
        }
        Ok(())
    }
}

fn selects(pattern: &str, symbol: &str) -> bool {
    scrimp_report::matches(pattern, symbol) || scrimp_report::matches(pattern, &scrimp_report::demangle(symbol))
}
