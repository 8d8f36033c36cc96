//! `scrimp opt`: IR in, IR out.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use scrimp_opt::{
    ChangeStyle, Effort, Output, PASSES, PIPELINE_WORDS, Pass, PassKind, PassManager, Pipeline, PipelineError,
    RunError, Selection, Watch, closest_name,
};

use super::debugging::Debugging;
use crate::bug::{self, Rerun};
use crate::remarks::RemarkFormat;
use crate::system::{self, Input};
use crate::{Diagnostic, Result};

const EXAMPLES: &str = "\
Examples:
  scrimp opt -Oz program.ll -o smaller.ll
  scrimp opt -passes=mem2reg,gvn -print-changed=diff -disable-output program.ll
  scrimp opt -mem2reg -simplifycfg program.ll
  scrimp opt -passes='print<loops>,dot-cfg<svg>' -disable-output program.ll";

/// Run passes on LLVM IR of any target, and write the result as text
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Text or bitcode; `-` is standard input
    #[arg(default_value = "-", value_name = "FILE")]
    input: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, default_value = "-", value_name = "FILE")]
    output: PathBuf,
    /// Write text, which is also the default
    #[arg(short = 'S')]
    text: bool,
    /// Write no IR
    #[arg(long)]
    disable_output: bool,

    /// The passes to run, such as `sroa,fixpoint(instcombine,simplifycfg)`
    #[arg(long, short, value_name = "PIPELINE")]
    passes: Option<String>,
    /// Run the size pipeline
    #[arg(short = 'O', value_name = "z")]
    level: Option<String>,
    /// What `-mem2reg` and `-Oz` are respelt as, so that they keep their order
    #[arg(long, hide = true)]
    pass: Vec<String>,
    /// Tutorials write this before `-mem2reg`; it has no effect
    #[arg(long, hide = true)]
    enable_new_pm: Option<String>,
    /// Refused, with a pointer to our form of it
    #[arg(long, alias = "load-pass-plugin", hide = true)]
    load: Option<PathBuf>,
    /// How much time to trade for bytes: quick, normal or max
    #[arg(long, default_value_t)]
    effort: Effort,
    /// The names that `internalize` leaves visible
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    internalize_public_api_list: Vec<String>,
    /// List the passes and stop
    #[arg(long)]
    print_passes: bool,
    /// Print the pipeline with its presets spelt out, and stop
    #[arg(long)]
    print_pipeline_passes: bool,

    #[command(flatten, next_help_heading = "Watching")]
    watch: WatchArgs,

    #[command(flatten)]
    debugging: Debugging,
}

#[derive(clap::Args)]
struct WatchArgs {
    /// Show the IR before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_before: Vec<String>,
    /// Show the IR after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Show the IR before every pass
    #[arg(long)]
    print_before_all: bool,
    /// Show the IR after every pass
    #[arg(long)]
    print_after_all: bool,
    /// Show the IR after each pass that changed it
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "verbose")]
    #[arg(value_parser = ["verbose", "quiet", "diff", "diff-quiet"])]
    print_changed: Option<String>,
    /// Show only these functions, in dumps and in printed analyses
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Show how often each pass did what
    #[arg(long)]
    stats: bool,
    /// Show how long each pass took
    #[arg(long)]
    time_passes: bool,
    /// Show the decisions that passes explain
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    remarks: Option<RemarkFormat>,
}

/// Runs the command, with `extra` passes beside the built-in ones.
pub fn run(args: Args, extra: &[Pass]) -> Result<ExitCode> {
    if let Some(plugin) = &args.load {
        return Err(Diagnostic::error(format!("cannot load `{}`: scrimp has no plug-ins", plugin.display()))
            .help("a program that calls `scrimp::cli::main_with` has this command line and passes of its own"));
    }
    if args.print_passes {
        return system::print(list_passes(extra)).map(|()| ExitCode::SUCCESS);
    }
    let mut pipeline = args.pipeline(extra)?;
    for name in &args.internalize_public_api_list {
        pipeline.add_parameter("internalize", &format!("preserve-gv={name}"));
    }
    if args.print_pipeline_passes {
        return system::print(format!("{pipeline}\n")).map(|()| ExitCode::SUCCESS);
    }
    for name in args.watch.print_before.iter().chain(&args.watch.print_after) {
        check_pass_name(name, extra)?;
    }
    let options = args.debugging.options(extra)?;
    if args.output.extension().is_some_and(|extension| extension == "bc") && !args.text && !args.disable_output {
        let (wanted, text) = (args.output.display(), args.output.with_extension("ll"));
        return Err(Diagnostic::error(format!("cannot write `{wanted}`: scrimp writes IR as text, not as bitcode"))
            .help(format!("write `{}`, and turn that into bitcode with `llvm-as`", text.display())));
    }

    let mut input = Input::read(&args.input)?;
    let mut module = input.read_module(&scrimp_ir::Context::new())?;
    let rerun = Rerun::new(&args.input, &mut input);
    let name = input.name;
    for function in args.watch.filter_print_funcs.iter().filter(|function| module.find(function).is_none()) {
        Diagnostic::warning(format!("there is no function `{function}` to show")).in_file(&name).print();
    }

    let remarks = args.watch.remarks.unwrap_or(RemarkFormat::Text);
    let show = |output| show(output, remarks);
    let oracle = scrimp_riscv::Oracle::new(&module, &options).ok();
    let oracle = oracle.as_ref().filter(|_| module.triple.starts_with("riscv32")).map(|oracle| oracle as _);
    let watch = Watch { verify_each: options.verify_each, ..args.watch.into() };
    let manager = PassManager { effort: args.effort, oracle, gate: Some(&options.gate), watch, observer: None };
    let mut shown = Ok(());
    let outcome = manager.run(&pipeline, &mut module, &mut |output| {
        if shown.is_ok() {
            shown = show(output);
        }
    });
    let report = match outcome {
        Ok(report) => shown.map(|()| report)?,
        Err(error) => {
            let is_located = !matches!(error, RunError::Invalid(_));
            let error = bug::report(error).in_file(name);
            let error = if is_located { error } else { error.help("`-verify-each` names the pass that broke it") };
            return Err(rerun.explain(error));
        }
    };
    if manager.watch.stats {
        show(Output::Text(report.counts_table()))?;
    }
    if manager.watch.time_passes {
        show(Output::Text(report.times_table()))?;
    }
    // A pass of someone else's is no more trusted than the input.
    if !extra.is_empty() {
        let broken =
            |cause| Diagnostic::error(RunError::Invalid(cause)).help("`-verify-each` names the pass that broke it");
        scrimp_ir::verify_module(&module).map_err(broken)?;
    }
    if !args.disable_output {
        system::write_output(&args.output, scrimp_llvm::print::module(&module).as_bytes())?;
    }
    // Freeing a large module takes a while, and the process is about to end.
    std::mem::forget(module);
    Ok(ExitCode::SUCCESS)
}

/// Turns `-mem2reg` and `-Oz` into `--pass=`, if the subcommand is `opt`. Known long options must already have two dashes.
pub fn respell_passes(args: &mut [OsString], extra: &[Pass]) {
    let is_subcommand = |arg: &OsString| arg.as_encoded_bytes().first().is_some_and(u8::is_ascii_alphabetic);
    let mut rest = args.iter_mut().skip(1).skip_while(|arg| !is_subcommand(arg));
    if rest.next().is_none_or(|subcommand| subcommand != "opt") {
        return;
    }
    for arg in rest.take_while(|arg| *arg != "--") {
        let Some(word) = arg.to_str().and_then(|text| text.strip_prefix('-')) else { continue };
        let name = word.strip_prefix('-').unwrap_or(word);
        let is_word = word.len() > 2 && word.starts_with(|first: char| first.is_ascii_lowercase() && first != 'o');
        if let Some(level) = word.strip_prefix('O').filter(|level| !level.is_empty()) {
            *arg = format!("--pass=default<O{level}>").into();
        } else if pass_names(extra).any(|known| known == name) {
            *arg = format!("--pass={name}").into();
        } else if is_word && !word.starts_with("p=") {
            // Whichever this is closer to, a pass or an option, decides who makes a suggestion.
            let command = <Args as clap::Args>::augment_args(clap::Command::new("opt"));
            let options: Vec<&str> = command.get_arguments().filter_map(clap::Arg::get_long).collect();
            let known = pass_names(extra).map(|name| name as &str).chain(options.iter().copied());
            let is_option =
                closest_name(word.split('=').next().unwrap_or(word), known).is_some_and(|name| options.contains(&name));
            *arg = if is_option { format!("--{word}") } else { format!("--pass={word}") }.into();
        }
    }
}

impl Args {
    fn pipeline(&self, extra: &[Pass]) -> Result<Pipeline> {
        let level = self.level.iter().map(|level| format!("default<O{level}>"));
        let separate = level.chain(self.pass.iter().cloned()).collect::<Vec<_>>().join(",");
        let parse = |text: &str| Pipeline::parse(text, extra).map_err(|error| explain(text, error));
        match (parse(&separate)?, &self.passes) {
            (pipeline, None) => Ok(pipeline),
            (_, Some(text)) if separate.is_empty() => parse(text),
            (_, Some(text)) => Err(Diagnostic::error("`-passes` cannot be combined with passes given as options")
                .help(format!("put them all in order, as in -passes='{separate},{text}'"))),
        }
    }
}

pub(super) fn explain(pipeline: &str, error: PipelineError) -> Diagnostic {
    suggest(Diagnostic::error(&error).at(pipeline.as_bytes(), error.span), error.suggestion)
}

fn suggest(error: Diagnostic, suggestion: Option<&str>) -> Diagnostic {
    match suggestion {
        Some(name) => error.help(format!("did you mean `{name}`?")),
        None => error.help("`--print-passes` lists the passes, and `--help` the options"),
    }
}

fn pass_names(extra: &[Pass]) -> impl Iterator<Item = &'static str> {
    extra.iter().chain(PASSES).map(|pass| pass.name)
}

fn check_pass_name(name: &str, extra: &[Pass]) -> Result<()> {
    if name == "trials" || pass_names(extra).any(|known| known == name) {
        return Ok(());
    }
    Err(suggest(Diagnostic::error(format!("unknown pass `{name}`")), closest_name(name, pass_names(extra))))
}

fn list_passes(extra: &[Pass]) -> String {
    let mut sections =
        ["Module", "Call-graph", "Function", "Loop", "Region", "Block", "Printing"].map(|kind| (kind, vec![]));
    for pass in extra.iter().chain(PASSES) {
        let section = match pass.kind {
            PassKind::Module(_) => 0,
            PassKind::Scc(_) => 1,
            PassKind::Function(_) => 2,
            PassKind::Loop(_) => 3,
            PassKind::Region(_) => 4,
            PassKind::Block(_) => 5,
            PassKind::ModulePrinter(_) | PassKind::FunctionPrinter(_) => 6,
        };
        sections[section].1.push((pass.name, pass.description));
    }
    let lines =
        |rows: &[(&str, &str)]| rows.iter().map(|(name, text)| format!("  {name:24} {text}\n")).collect::<String>();
    let mut text = String::new();
    for (kind, mut rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        rows.sort_unstable();
        text += &format!("{kind} passes:\n{}\n", lines(&rows));
    }
    let in_back_end = scrimp_riscv::MachinePass::ALL.iter().map(|pass| format!("  {}\n", pass.name()));
    text += &format!("Machine passes, for --disable-pass only:\n{}\n", in_back_end.collect::<String>());
    text + "Pipelines and nesting:\n" + &lines(PIPELINE_WORDS)
}

/// Text goes to standard error, as with `opt`, and files to the current folder.
fn show(output: Output, remarks: RemarkFormat) -> Result<()> {
    let text = match output {
        Output::Text(text) => text,
        Output::Remark(remark) => remarks.line(&remark),
        Output::File { name, content } => {
            system::write_output(Path::new(&name), content.as_bytes())?;
            format!("Wrote {name}\n")
        }
    };
    // If standard error is closed there is nobody left to tell.
    let _ = std::io::stderr().write_all(text.as_bytes());
    Ok(())
}

impl From<WatchArgs> for Watch {
    fn from(args: WatchArgs) -> Watch {
        let style = |name: String| ChangeStyle { diff: name.starts_with("diff"), quiet: name.ends_with("quiet") };
        Watch {
            print_before: Selection { all: args.print_before_all, names: args.print_before },
            print_after: Selection { all: args.print_after_all, names: args.print_after },
            print_changed: args.print_changed.map(style),
            functions: args.filter_print_funcs,
            stats: args.stats,
            time_passes: args.time_passes,
            remarks: args.remarks.is_some(),
            ..Watch::default()
        }
    }
}
