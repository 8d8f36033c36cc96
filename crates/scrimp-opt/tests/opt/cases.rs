//! One test for each `.ll` file under `tests/cases`. Its first line names a pipeline:
//!
//! ```text
//! ; passes: mem2reg,dce
//! ```
//!
//! What the passes print, followed by the module unless they are all printers, must equal the `.expected` file beside
//! it; `SCRIMP_BLESS=1` rewrites those. The result must satisfy our verifier and LLVM's. If there is a `main`, it must
//! return 0, and print the same, before and after. The cases in `trials` are given a stand-in for a back end.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Failed, Trial};
use scrimp_opt::{PassManager, Pipeline, Watch};

use crate::support;

pub fn trials() -> Vec<Trial> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&root).expect("the file is under the root").display();
        Trial::test(format!("cases::{name}"), move || check(&path))
    };
    find(&root).into_iter().map(trial).collect()
}

fn find(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return path.extension().filter(|extension| *extension == "ll").map(|_| path.to_owned()).into_iter().collect();
    }
    let entries = fs::read_dir(path).expect("the folder can be read");
    let mut files: Vec<PathBuf> =
        entries.flat_map(|entry| find(&entry.expect("the entry can be read").path())).collect();
    files.sort();
    files
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = fs::read_to_string(path)?;
    let pipeline = source.lines().next().and_then(|line| line.strip_prefix("; "));
    let pipeline = pipeline.ok_or("the first line must be `; passes: PIPELINE`")?.trim_start_matches("passes:");
    let mut module = support::parse(&source);
    let has_main = module.find("main").is_some_and(|main| module.bodies.get(main).is_some());

    let watch = Watch { verify_each: true, remarks: true, ..Watch::default() };
    let has_trials = path.parent().is_some_and(|folder| folder.ends_with("trials"));
    let oracle = has_trials.then_some(&crate::ipo::Estimator as _);
    let mut actual = support::run(&PassManager { watch, oracle, ..PassManager::default() }, pipeline, &[], &mut module);
    if !Pipeline::parse(pipeline, &[])?.passes().iter().all(|pass| pass.only_prints()) {
        let result = scrimp_llvm::print::module(&module);
        let fail = |what: &'static str| {
            let result = &result;
            move |cause: String| format!("{what}: {cause}\nThe result was:\n{result}")
        };
        support::tool(&["opt-22", "-passes=verify", "-disable-output"], &result)
            .map_err(fail("LLVM refuses the result"))?;
        if has_main {
            let before = execute(&source).map_err(|cause| format!("`main` fails before the passes: {cause}"))?;
            let after = execute(&result).map_err(fail("`main` fails after the passes"))?;
            compare(&before, &after).map_err(fail("`main` prints something else"))?;
        }
        actual += &result;
    }

    let expectation = path.with_extension("expected");
    if std::env::var_os("SCRIMP_BLESS").is_some() {
        return Ok(fs::write(expectation, actual)?);
    }
    let expected = fs::read_to_string(&expectation).unwrap_or_default();
    let advice = |diff| format!("{} differs; SCRIMP_BLESS=1 accepts the change\n{diff}", expectation.display());
    Ok(compare(&expected, &actual).map_err(advice)?)
}

/// What a module's `main` prints, if it returns 0 without undefined behaviour.
fn execute(text: &str) -> Result<String, String> {
    let module = support::parse(text);
    let options = scrimp_interp::Options { max_steps: Some(100_000_000), ..Default::default() };
    let (result, output) = scrimp_interp::capture(&module, &options);
    let output = String::from_utf8_lossy(&output).into_owned();
    match result {
        Ok(exit) if exit.status == 0 => Ok(output),
        Ok(exit) => Err(format!("it returns {}\n{output}", exit.status)),
        // Exceptions and inline assembly need a real machine.
        Err(error) if matches!(error.cause, scrimp_interp::Cause::Unsupported(_)) => {
            support::tool(&["lli-22", "-O0"], text)
        }
        Err(error) => {
            let callers: Vec<_> = error.stack.iter().map(|place| module.name(place.function)).collect();
            Err(format!("{error}, in {callers:?}\n{output}"))
        }
    }
}

fn compare(expected: &str, actual: &str) -> Result<(), String> {
    let diff =
        || similar::TextDiff::from_lines(expected, actual).unified_diff().header("expected", "actual").to_string();
    if expected == actual { Ok(()) } else { Err(diff()) }
}
