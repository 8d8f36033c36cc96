//! A slice of `cargo xtask random-ir`.

use std::path::Path;

use clap::Parser;
use scrimp_random::{Args, Setup};

#[test]
fn generated_functions_behave_as_the_interpreter_says() {
    let report = run(&["--count=200", "--per-module=40"]).unwrap();
    assert!(report.ends_with("All 200 functions agree.\n"), "{report}");
}

/// Each file in `reduced/` once failed. Its `main` returns 0 and prints what the interpreter does, on every route.
#[test]
fn reduced_failures_stay_fixed() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/reduced")).unwrap();
    let files: Vec<String> = folder.map(|entry| entry.unwrap().path().display().to_string()).collect();
    assert!(!files.is_empty());
    for file in files {
        run(&[&file]).unwrap_or_else(|error| panic!("{file}: {error}"));
    }
}

fn run(args: &[&str]) -> Result<String, String> {
    let failures = Path::new(env!("CARGO_TARGET_TMPDIR")).join("random-ir");
    let setup = Setup { scrimp: env!("CARGO_BIN_EXE_scrimp").as_ref(), failures: &failures, own_command: &[] };
    scrimp_random::run(&Args::parse_from(["random-ir", "--reduce=0"].iter().chain(args)), &setup)
        .map_err(|error| format!("{error:#}"))
}
