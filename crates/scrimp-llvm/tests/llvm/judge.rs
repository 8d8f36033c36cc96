//! Runs LLVM's tools, and compares modules as LLVM 22 prints them.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Stdio};

use scrimp_ir::{Context, Module, verify_module};
use scrimp_llvm::print;

/// The output of a program that must succeed without a word on standard error.
pub fn run(program: &str, args: &[&str], input: &[u8]) -> Vec<u8> {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("the tests need {program}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // A program that stops reading early says why on standard error.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaint.is_empty(), "{program} {args:?}: {complaint}");
    output.stdout
}

/// Text or bitcode as LLVM 22 prints it once it has verified it. The lists of predecessors are left out,
/// since their order is that of LLVM's use lists.
pub fn canonical(input: &[u8]) -> String {
    let text = String::from_utf8(run("opt-22", &["-S", "-passes=verify"], input)).unwrap();
    without_predecessors(&text)
}

fn without_predecessors(text: &str) -> String {
    text.lines().flat_map(|line| [line.split(" ; preds = ").next().unwrap().trim_end(), "\n"]).collect()
}

/// Reads and verifies text or bitcode.
pub fn read(name: &str, input: &[u8]) -> Module {
    let module = scrimp_llvm::read(&Context::new(), input)
        .unwrap_or_else(|error| panic!("{name} at {:?}: {error}", error.line_and_column(input)));
    verify_module(&module).unwrap_or_else(|error| panic!("{name}: {error}"));
    module
}

/// Checks that reading and printing text or bitcode loses nothing.
pub fn assert_round_trip(name: &str, input: &[u8]) {
    assert_reads_as(name, input, input);
}

/// Checks that we read `input` as what LLVM 22 reads `expected` as, and that we read our own text back unchanged.
pub fn assert_reads_as(name: &str, input: &[u8], expected: &[u8]) {
    let printed = print::module(&read(name, input));
    assert_same_lines(name, &canonical(printed.as_bytes()), &canonical(expected));
    let reprinted = print::module(&read(name, printed.as_bytes()));
    assert_same_lines(name, &without_predecessors(&reprinted), &without_predecessors(&printed));
}

/// Like [`assert_reads_as`] for the output of an older compiler. The declarations of intrinsics are not compared:
/// as LLVM upgrades them it moves some, and leaves unused ones behind. Nor is the data layout, which it upgrades
/// only in bitcode.
pub fn assert_upgrades_as(name: &str, input: &[u8], expected: &[u8]) {
    let printed = print::module(&read(name, input));
    let [found, expected] = [printed.as_bytes(), expected].map(|module| without_intrinsics(&canonical(module)));
    assert_same_lines(name, &found, &expected);
}

/// Attribute groups are written in place, since their numbers follow the order of declarations.
fn without_intrinsics(text: &str) -> String {
    let groups: HashMap<&str, &str> =
        text.lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = ")).collect();
    let is_intrinsic = |line: &str| line.starts_with("declare ") && line.contains(" @llvm.");
    let is_aside = |line: &str| [";", "attributes ", "target datalayout"].iter().any(|start| line.starts_with(start));
    let is_kept = |line: &&str| !(line.is_empty() || is_aside(line) || is_intrinsic(line));
    let spell_out = |word| groups.get(str::trim_end_matches(word, ',')).copied().unwrap_or(word);
    text.lines()
        .filter(is_kept)
        .map(|line| line.split(' ').map(spell_out).collect::<Vec<_>>().join(" ") + "\n")
        .collect()
}

/// Shows only the first line that differs.
pub fn assert_same_lines(name: &str, found: &str, expected: &str) {
    for (index, (found, expected)) in found.lines().zip(expected.lines()).enumerate() {
        assert_eq!(found, expected, "{name}, line {}", index + 1);
    }
    assert_eq!(found.lines().count(), expected.lines().count(), "{name}: the number of lines");
}
