//! Runs the fuzzers in `fuzz/` side by side, starting from the tests' samples.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{packages, process};

const TARGETS: [&str; 4] = ["text", "bitcode", "assembler", "linker"];

/// What no input may take, in seconds and in megabytes, and how long an input may be.
const LIMITS: [&str; 3] = ["-timeout=60", "-rss_limit_mb=2048", "-max_len=16384"];

#[derive(clap::Args)]
pub struct Args {
    /// The fuzzers to run [default: all]
    #[arg(value_parser = TARGETS)]
    targets: Vec<String>,
    /// How long each runs
    #[arg(long, default_value_t = 600)]
    seconds: u32,
}

/// Corpora, logs and findings are kept in `target/fuzz`.
pub fn run(args: &Args) -> Result<()> {
    packages::install(packages::FOR_TESTS)?;
    if process::output(crate::cargo().args(["fuzz", "--version"])).is_err() {
        process::show(crate::cargo().args(["install", "--locked", "cargo-fuzz"]))?;
    }
    // The parsers are safe Rust, in which a sanitizer would find nothing.
    process::show(&mut cargo_fuzz("build"))?;
    let mut running = Vec::new();
    for target in
        TARGETS.iter().filter(|&name| args.targets.is_empty() || args.targets.iter().any(|wanted| wanted == name))
    {
        let folder = crate::target_folder().join("fuzz").join(target);
        let (corpus, log) = (folder.join("corpus"), folder.join("log"));
        std::fs::create_dir_all(&corpus)?;
        add_samples(target, &corpus)?;
        let mut command = cargo_fuzz("run");
        command.arg(target).arg(corpus).arg("--").args(LIMITS).arg(format!("-max_total_time={}", args.seconds));
        command.arg(format!("-artifact_prefix={}/", folder.display())).stderr(std::fs::File::create(&log)?);
        running.push((target, log, command.spawn()?));
    }
    let mut failures = 0;
    for (target, log, mut child) in running {
        let has_passed = child.wait()?.success();
        let text = std::fs::read(&log)?;
        match String::from_utf8_lossy(&text).lines().rfind(|line| line.starts_with("Done ")) {
            Some(summary) if has_passed => println!("{target}: {summary}"),
            _ => {
                println!("{target}: failed, see {}", log.display());
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} fuzzers failed");
    Ok(())
}

fn cargo_fuzz(subcommand: &str) -> Command {
    let mut command = crate::cargo();
    command.args(["fuzz", subcommand, "--sanitizer=none", "--codegen-units=16", "--no-cfg-fuzzing"]);
    command.env("RUSTC_BOOTSTRAP", "1").env("RAYON_NUM_THREADS", "1");
    command
}

fn add_samples(target: &str, corpus: &Path) -> Result<()> {
    let is_ir = matches!(target, "text" | "bitcode");
    let folders: &[&str] = match target {
        "assembler" => &["crates/scrimp-mc/tests/mc/samples"],
        "linker" => &["fuzz/samples"],
        _ => {
            &["crates/scrimp-llvm/tests/samples", "crates/scrimp-opt/tests/cases", "crates/scrimp-opt/tests/cases/sroa"]
        }
    };
    for folder in folders {
        for entry in std::fs::read_dir(crate::root().join(folder))? {
            let entry = entry?;
            let (file, copy) = (entry.path(), corpus.join(entry.file_name()));
            if is_ir && file.extension() != Some("ll".as_ref()) {
                continue;
            } else if target == "bitcode" {
                process::output(process::command("llvm-as-22 --disable-verify -o").arg(copy).arg(file))?;
            } else {
                std::fs::copy(file, copy)?;
            }
        }
    }
    Ok(())
}
