//! Compiles the files of `cases/` with the back end alone. Lines of comment in a file say what to check:
//!
//! - `build: FLAGS` is one build, with these flags for clang after `-march=rv32imac -Oz`. It must exit with 0 under QEMU,
//!   and `llvm-mc` and GNU `as` must accept its assembly text. Without such a line there is one build.
//! - `has: TEXT` and `lacks: TEXT` are about the assembly text.
//! - `listed` compares the instructions with `NAME.expected`, which `SCRIMP_BLESS=1` rewrites, and runs nothing.
//! - `error: TEXT` expects a refusal that says so, from the build on the line before.

mod tools;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use scrimp_ir::Context;
use scrimp_riscv::Options;

use tools::Tools;

#[derive(Clone, Default)]
struct Build {
    flags: String,
    error: Option<String>,
}

fn main() {
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let mut paths: Vec<PathBuf> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "c" || extension == "ll"));
    paths.sort();
    let mut trials = Vec::new();
    for path in paths {
        let source = std::fs::read_to_string(&path).unwrap();
        for build in builds(&source) {
            let name = format!("{} {}", path.file_name().unwrap().display(), build.flags);
            let (path, source) = (path.clone(), source.clone());
            trials.push(Trial::test(name.trim_end(), move || check(&path, &source, &build)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// The lines of comment, each split at its first colon.
fn directives(source: &str) -> impl Iterator<Item = (&str, &str)> {
    let comments = source.lines().filter_map(|line| line.strip_prefix("// ").or(line.strip_prefix("; ")));
    comments.map(|comment| comment.split_once(':').map_or((comment, ""), |(key, value)| (key, value.trim())))
}

fn builds(source: &str) -> Vec<Build> {
    let mut builds = Vec::new();
    for (key, value) in directives(source) {
        match key {
            "build" => builds.push(Build { flags: value.into(), error: None }),
            "error" => builds.last_mut().expect("an error follows its build").error = Some(value.into()),
            _ => {}
        }
    }
    if builds.is_empty() { vec![Build::default()] } else { builds }
}

fn check(path: &Path, source: &str, build: &Build) -> Result<(), Failed> {
    let tools = Tools::new(&build.flags)?;
    let is_c = path.extension().is_some_and(|extension| extension == "c");
    let ir = if is_c { tools.bitcode(path)? } else { source.into() };
    let module = scrimp_llvm::read(&Context::new(), &ir)?;
    let options = Options { check: true, march: (!is_c).then(|| tools.march.clone()), ..Options::default() };
    let assembly = match (scrimp_riscv::compile(module, &options), &build.error) {
        (Ok(assembly), None) => assembly,
        (Err(error), Some(expected)) if error.to_string().contains(expected) => return Ok(()),
        (Err(error), _) => return Err(error.into()),
        (Ok(_), Some(_)) => return Err("it was not refused".into()),
    };
    let text = assembly.to_text()?;
    check_shape(source, &text)?;
    if directives(source).any(|(key, _)| key == "listed") {
        return check_listing(&path.with_extension("expected"), &text);
    }
    tools.run(&assembly.to_elf()?)?;
    tools.assemble(&text)
}

fn check_shape(source: &str, text: &str) -> Result<(), Failed> {
    let spaced = text.replace('\t', " ");
    for (key, wanted) in directives(source) {
        if matches!((key, spaced.contains(wanted)), ("has", false) | ("lacks", true)) {
            return Err(format!("`{key}: {wanted}` does not hold of:\n{text}").into());
        }
    }
    Ok(())
}

fn check_listing(expected: &Path, text: &str) -> Result<(), Failed> {
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('.'));
    let listing: String = lines.flat_map(|line| [line, "\n"]).collect();
    if std::env::var_os("SCRIMP_BLESS").is_some() {
        std::fs::write(expected, &listing)?;
    }
    match std::fs::read_to_string(expected)? == listing {
        true => Ok(()),
        false => Err(format!("{} differs, and SCRIMP_BLESS=1 would make it:\n{listing}", expected.display()).into()),
    }
}
