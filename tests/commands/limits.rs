//! Input beyond a stated limit is refused within a cap on memory and processor time.

use crate::support::*;

/// Runs `scrimp` with 1.5 GiB of address space and 20 seconds of processor time.
fn capped(project: &Project, args: &str) -> Outcome {
    let line = format!("ulimit -v 1572864 && ulimit -t 20 && exec '{SCRIMP}' --threads=1 {args}");
    finish(project.command("sh").args(["-c", &line]))
}

/// Types `%t0` to `%tN`, each of which holds the one before twice.
fn doubling(levels: usize, first: &str, double: fn(&str) -> String) -> String {
    let rest = (1..=levels).map(|level| format!("%t{level} = type {}\n", double(&format!("%t{}", level - 1))));
    format!("%t0 = type {first}\n{}", rest.collect::<String>())
}

/// A function that returns a constant of type `%tN`, put together from two copies of the one before.
fn doubled_constant(levels: usize) -> String {
    let step = |level: usize| {
        let part = format!("%t{0} %whole{0}", level - 1);
        format!(
            "%half{level} = insertvalue %t{level} poison, {part}, 0\n\
             %whole{level} = insertvalue %t{level} %half{level}, {part}, 1\n"
        )
    };
    format!(
        "{}define %t{levels} @f() {{\n%whole0 = insertvalue %t0 c\"{}\", i8 1, 0\n{}ret %t{levels} %whole{levels}\n}}",
        doubling(levels, "[1000 x i8]", |part| format!("[2 x {part}]")),
        "x".repeat(1000),
        (1..=levels).map(step).collect::<String>(),
    )
}

#[test]
fn text_beyond_a_limit_is_refused() {
    let project = Project::new();
    let copy = |ty: &str| {
        format!(
            "define void @f(ptr %p) {{\n%v = load volatile {ty}, ptr %p\nstore volatile {ty} %v, ptr %p\nret void\n}}"
        )
    };
    let assembly = |text: &str| format!("module asm \"{text}\"");
    let cases = [
        (format!("@a = external global {}i8{}", "[1 x ".repeat(100_000), "]".repeat(100_000)), "limit of 256 levels"),
        (doubling(100, "{}", |part| format!("{{ {part}, {part} }}")), "limit of 1048576 parts"),
        ((1..999).map(|number| format!("@g{number} = global i8388608 {number}\n")).collect(), "limit of 256 MiB"),
        (copy("[4000000000 x i64]"), "more than 16384 words"),
        (copy("[4000000000 x {}]"), "more than 16384 words"),
        (copy(&format!("{}[9000 x i64]{}", "[1 x ".repeat(200), "]".repeat(200))), "more than 16384 words"),
        (assembly(".macro m; m; .endm; m"), "more than 100 deep"),
        (assembly(".rept 1 << 60; x = 1; .endr"), "more than 32 MiB"),
        (assembly(".fill 1 << 31, 1, 7"), "256 MiB"),
    ];
    for (text, message) in cases {
        project.write("input.ll", text);
        capped(&project, "compile --optimize input.ll -o out.o").fails_with(&["input.ll", message]);
    }
    project.write("input.ll", copy(&format!("{}i32{}", "[1 x ".repeat(200), "]".repeat(200))));
    capped(&project, "compile --optimize input.ll -o out.o").succeeds();
}

#[test]
fn sharing_cannot_make_the_output_explode() {
    let project = Project::new();
    let types = doubling(21, "i8", |part| format!("[1 x {{ {part}, {part} }}]"));
    project.write("types.ll", format!("{types}@a = external global %t21"));
    project.run("llvm-as-22 types.ll").succeeds();
    capped(&project, "opt types.bc").fails_with(&["types.bc", "a type has more than the limit of 1048576 parts"]);

    project.write("constant.ll", doubled_constant(18));
    project.run("opt-22 -passes=instsimplify constant.ll -o constant.bc").succeeds();
    capped(&project, "opt constant.bc").fails_with(&["a constant has more than the limit of 16777216 parts"]);

    project.write("constant.ll", doubled_constant(40));
    assert!(capped(&project, "opt -Oz constant.ll").succeeds().len() < 1 << 20);
}

#[test]
fn a_huge_file_is_refused_unread() {
    let project = Project::new();
    std::fs::File::create(project.path("huge.ll")).unwrap().set_len(3 << 30).unwrap();
    capped(&project, "opt huge.ll").fails_with(&["huge.ll", "limit of 2 GiB"]);
}
