//! Debug information, frame descriptions and stack sizes, as gdb and LLVM's tools read them.

use std::process::Stdio;
use std::time::Duration;

use object::{Object, ObjectSection};

use crate::support::*;

const FRAMES: &str = include_str!("frames.c");
const SINK: &str = "int sink(int value) { return value & 1; }";
/// A second unit, whose function is inlined into the first when both are bitcode.
const INLINED_SINK: &str = "static volatile int last; int sink(int value) { last = value; return 0; }";

/// Links `frames.c` into `image`. Only the back end runs, so that the functions stay as they are written.
fn build_frames(clang_flags: &str, link_flags: &str) -> Project {
    let project = Project::new();
    project.compile("frames", FRAMES, &format!("-fomit-frame-pointer -emit-llvm {clang_flags}"));
    project.compile("sink", SINK, "-g -fomit-frame-pointer");
    project.run("scrimp compile frames.o -stack-size-section -o code.o").succeeds();
    project.run(&format!("{LLD} -T link.ld {link_flags} start.o code.o sink.o -o image")).succeeds();
    project
}

/// The place of the line of `frames.c` that ends with a comment.
fn place_of(comment: &str) -> String {
    let line = FRAMES.lines().position(|line| line.ends_with(&format!("// {comment}"))).unwrap();
    format!("frames.c:{}", line + 1)
}

fn gdb(project: &Project, commands: &[&str]) -> String {
    let mut gdb = project.command("timeout");
    gdb.args(["300", "gdb-multiarch", "-nx", "-batch", "image"]);
    let outcome = finish(gdb.args(commands.iter().flat_map(|command| ["-ex", command])));
    assert_eq!(outcome.status, Some(0), "{outcome:?}");
    outcome.stdout
}

/// Runs gdb attached to `image` in QEMU, which waits at the first instruction.
fn debug(project: &Project, commands: &[&str]) -> String {
    let mut qemu =
        project.command("qemu-riscv32").args(["-g", "gdb.socket", "image"]).stderr(Stdio::null()).spawn().unwrap();
    while !project.path("gdb.socket").exists() {
        assert!(qemu.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    let setup = [
        "set remotetimeout 100",
        "set trust-readonly-sections on",
        "target remote gdb.socket",
        "set backtrace past-main",
    ];
    let output = std::panic::catch_unwind(|| gdb(project, &[&setup, commands].concat()));
    qemu.kill().and_then(|()| qemu.wait()).unwrap();
    output.unwrap()
}

/// The contents of what is loaded.
fn loaded_bytes(project: &Project) -> Vec<(u64, Vec<u8>)> {
    let bytes = project.read("image");
    let file = object::File::parse(&*bytes).unwrap();
    let loaded = file.sections().filter(|section| section.address() != 0);
    loaded.map(|section| (section.address(), section.data().unwrap().to_vec())).collect()
}

#[track_caller]
fn verify(project: &Project) {
    assert!(project.run("llvm-dwarfdump-22 --verify image").succeeds().ends_with("No errors.\n"));
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in:\n{text}")).1);
}

/// Steps through the program. Each line is a verdict on the backtrace, a function and an instruction.
fn steps(project: &Project) -> Vec<String> {
    project.write("step.py", include_str!("step.py"));
    let output = debug(project, &["source step.py"]);
    let steps: Vec<String> = output.lines().filter_map(|line| line.strip_prefix("step ")).map(String::from).collect();
    assert!(steps.last().is_some_and(|step| step.ends_with("ecall")), "{output}");
    steps
}

#[test]
fn every_instruction_has_a_right_backtrace() {
    let steps = steps(&build_frames("-g", ""));
    // A function that never returns saves nothing, so that the backtrace ends there.
    let end = steps.iter().position(|step| step.contains(" never_returns ")).unwrap();
    assert_eq!(steps[..end].iter().find(|step| !step.starts_with("right")), None);
    assert_eq!(steps.iter().find(|step| step.starts_with("wrong")), None);
    assert!(steps.last().unwrap().starts_with("short"));
    let has = |parts: &[&str]| steps.iter().any(|step| parts.iter().all(|part| step.contains(part)));
    for name in ["save", "restore", "outlined"] {
        assert!(has(&[&format!("right __scrimp.{name}.")]), "{name}");
    }
    assert!(has(&[" j\t", "<sink>"]), "there is no relay");
    assert!(has(&[" j\t", "<busy", "+"]), "no ending is shared");
    assert!(has(&["right parks mv\t", ",ra"]), "no return address is parked");
}

#[test]
fn unwind_tables_need_no_debug_information_and_never_stop_short() {
    let project = build_frames("-funwind-tables", "--no-relax");
    assert_eq!(steps(&project).iter().find(|step| !step.starts_with("right")), None);
    assert_eq!(loaded_bytes(&project), loaded_bytes(&build_frames("-funwind-tables -g", "--no-relax")));
}

#[test]
fn breakpoints_on_lines_show_callers_and_inlined_frames() {
    let project = build_frames("-g -fno-omit-frame-pointer", "");
    let [inner, outer, inlines, leaf, parks] = ["inner", "outer", "inlines", "leaf", "parks"].map(place_of);
    let commands = [&format!("break {inner}"), "continue", "bt", "delete", &format!("break {leaf}"), "continue", "bt"];
    let first = ["#0  inner", &inner, "#1", "outer", &outer, "#2", "inlines", &inlines, "#3", "table", "#4", "main"];
    let second = ["#0  leaf", &leaf, "#1", "parks", &parks, "#2", "table", "#3", "main"];
    assert_in_order(&debug(&project, &commands), &[&first[..], &second].concat());
}

#[test]
fn addresses_keep_their_lines_through_relaxation() {
    for flags in ["--relax", "--no-relax"] {
        let project = build_frames("-gdwarf-4", flags);
        verify(&project);
        let code = project.run("llvm-objdump-22 --disassemble-symbols=inlines,busy1,busy2,busy3,busy4,busy5 image");
        let code = code.succeeds();
        let addresses: Vec<_> =
            code.lines().filter_map(|line| Some(line.strip_prefix("   ")?.split_once(':')?.0)).collect();
        let places = project.run(&format!("llvm-symbolizer-22 -sp -e image 0x{}", addresses.join(" 0x"))).succeeds();
        let frames = ["inner", "outer", "inlines"].map(|name| format!("{name} at {}:", place_of(name)));
        let is_call = |answer: &str| answer.lines().count() == 3 && frames.iter().all(|frame| answer.contains(frame));
        assert!(places.split("\n\n").any(is_call), "{places}");
        // The ending that the functions share is in one of them, but has the line of none.
        assert!(places.lines().any(|line| line.starts_with("busy") && line.ends_with("frames.c:0:0")), "{places}");
        let leaf = project.symbols("image")["leaf"].address;
        assert_in_order(
            &project.run(&format!("llvm-addr2line-22 -e image {leaf:#x}")).succeeds(),
            &[&place_of("leaf")],
        );
    }
}

#[test]
fn whole_programs_are_the_same_with_and_without_debug_information() {
    with_each_linker(|project| {
        let build = |flags: &str| {
            project.compile("frames", FRAMES, &format!("-flto {flags}"));
            project.compile("sink", INLINED_SINK, &format!("-flto {flags}"));
            assert_eq!(project.result_of("frames.o sink.o"), 42);
            loaded_bytes(project)
        };
        assert_eq!(build(""), build("-gdwarf-5"));
        verify(project);
        assert_in_order(&gdb(project, &["whatis port", "whatis last"]), &["volatile int [8]", "volatile int"]);
    });
}

#[test]
fn variables_have_their_types() {
    let project = Project::new();
    project.write("types.cpp", include_str!("types.cpp"));
    project.run(&format!("{CLANG} -w -g -emit-llvm -c types.cpp -o types.bc")).succeeds();
    // This also shows that the description survives as text.
    project.run("scrimp compile types.bc").succeeds();
    project.run(&format!("{CLANG} -w -c types.s")).succeeds();
    project.run(&format!("{LLD} -T link.ld start.o types.o -o image")).succeeds();
    verify(&project);
    let printed =
        gdb(&project, &["p shapes::grid", "whatis Callback", "p main::ticks", "info line shapes::Grid<short, 3>::sum"]);
    let grid = ["<shapes::Base> = {id = 7}", "cells = {{1, 2, 3}, {4, 5, 6}}, low = 5, high = 17, {half = 9,"];
    let rest = ["shapes::Colour::dark", "static count = 4", "int (*)(const char *, ...)", "= -5", "Line 16 "];
    assert_in_order(&printed, &[&grid[..], &rest].concat());

    project.write("variants.ll", include_str!("variants.ll"));
    project.run("scrimp compile variants.ll -o variants.o").succeeds();
    project.run(&format!("{LLD} -T link.ld start.o variants.o -o image")).succeeds();
    verify(&project);
    assert_in_order(&gdb(&project, &["set language rust", "p demo::SHAPE"]), &["demo::Shape::Circle(77)"]);
}

#[test]
fn pushes_and_interrupt_handlers_are_described() {
    let project = Project::new();
    let source = "int sink(int); int twice(int x) { return sink(x) + x; }
        __attribute__((interrupt)) void handler(void) { sink(0); }";
    project.compile("main", source, "-g -emit-llvm -fomit-frame-pointer");
    project.run("scrimp compile main.o -mattr=+zcmp -enable-machine-outliner=never -o code.o").succeeds();
    let frames = project.run("llvm-dwarfdump-22 --debug-frame code.o").succeeds();
    assert_in_order(
        &frames,
        &["CFA=X2+16: X1=[CFA-8], X8=[CFA-4]", "Return address column: 0", "CFA=X2+64: X0=reg4929, X1=[CFA-4]"],
    );
}

#[test]
fn functions_are_charged_for_the_frames_that_shared_code_makes() {
    let sizes = |project: &Project| {
        let table = project.run("llvm-readelf-22 --stack-sizes image").succeeds();
        let entry = |line: &str| {
            line.trim().split_once(' ').and_then(|(size, name)| Some((name.trim().into(), size.parse().ok()?)))
        };
        table.lines().filter_map(entry).collect::<std::collections::BTreeMap<String, u32>>()
    };
    let project = build_frames("", "");
    let found = sizes(&project);
    assert_eq!(["leaf", "roomy1", "huge"].map(|name| found[name]), [0, 416, 9008]);
    assert!(found["busy1"] >= 16);
    assert!(!found.contains_key("dynamic"));
    assert_eq!(found.iter().filter(|entry| entry.0.starts_with("__scrimp.")).map(|entry| *entry.1).max(), Some(0));

    project.bitcode("main", "volatile int at; int main(void) { volatile char room[32]; return room[at] = 0; }");
    for (flags, kept, size) in [
        ("", "", None),
        ("--scrimp-stack-sizes", "", Some(32)),
        ("-plugin-opt=-stack-size-section", "", Some(32)),
        ("", "SECTIONS { .stack_sizes (INFO) : { KEEP(*(.stack_sizes)) } }", Some(32)),
    ] {
        project.write("link.ld", script("") + kept);
        project.link(&format!("main.o {flags}")).succeeds();
        assert_eq!(sizes(&project).get("main").copied(), size, "{flags}{kept}");
    }
}
