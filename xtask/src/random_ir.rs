//! `cargo xtask random-ir`

use std::path::PathBuf;

use anyhow::Result;
use scrimp_random::Setup;

use crate::{cargo, process, target_folder};

#[derive(clap::Args)]
pub struct Args {
    /// The program to test [default: build it]
    #[arg(long, value_name = "PROGRAM")]
    scrimp: Option<PathBuf>,
    #[command(flatten)]
    test: scrimp_random::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let scrimp = match &args.scrimp {
        Some(program) => program.clone(),
        None => {
            // This profile keeps the assertions and the allocator's checker on.
            process::show(cargo().args(["build", "--quiet", "--bin", "scrimp"]))?;
            target_folder().join("debug/scrimp")
        }
    };
    let own_command = [
        std::env::current_exe()?.display().to_string(),
        "random-ir".to_owned(),
        format!("--scrimp={}", scrimp.display()),
    ];
    let setup = Setup { scrimp: &scrimp, failures: &target_folder().join("random-ir"), own_command: &own_command };
    print!("{}", scrimp_random::run(&args.test, &setup)?);
    Ok(())
}
