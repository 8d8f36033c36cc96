//! `scrimp completions`: a script that teaches a shell the commands and their options.

use std::process::ExitCode;

use clap::CommandFactory;

use crate::{Result, system};

const EXAMPLES: &str = "\
Examples:
  scrimp completions bash > ~/.local/share/bash-completion/completions/scrimp
  scrimp completions fish > ~/.config/fish/completions/scrimp.fish";

/// Print the script with which a shell completes scrimp's commands and options
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    shell: clap_complete::Shell,
}

/// Runs the command.
pub fn run(args: Args) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "scrimp", &mut script);
    system::print(script).map(|()| ExitCode::SUCCESS)
}
