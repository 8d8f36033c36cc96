//! `scrimp size`, and what a link says when its image does not fit.

use serde_json::Value;

use crate::support::{LLD, Project, with_each_linker};

const HEADER: &str =
    "static inline __attribute__((always_inline)) int mix(volatile int *p) { *p = 3; return *p * 77 + 5; }";
const PROGRAM: &str = r#"
#include "mix.h"
int counter = 7;
char buffer[300];
const char table[100] = {1, 2, 3};
__attribute__((noinline)) int work(int n) { return mix(&counter) + table[n] + buffer[n]++; }
int main(void) { return work(counter); }"#;

/// Links `image` with clang and the real linker alone.
fn foreign_image(project: &Project, source: &str) {
    project.write("mix.h", HEADER);
    // GNU ld 2.40 crashes on the relocations in clang's DWARF 5.
    let (debug, machine) = if project.linker == LLD { ("-gdwarf-5", "") } else { ("-gdwarf-4", "-m elf32lriscv") };
    project.compile("main", source, &format!("{debug} -ffunction-sections -fdata-sections"));
    project.run(&format!("{} {machine} -T link.ld start.o main.o -o image", project.linker)).succeeds();
}

/// The flash and RAM of the parts for which `field` ends with `name`.
fn sum(report: &Value, field: &str, name: &str) -> [u64; 2] {
    let parts = report["parts"].as_array().unwrap().iter();
    let parts = parts.filter(|part| part[field].as_str().is_some_and(|text| text.ends_with(name)));
    ["flash", "ram"].map(|memory| parts.clone().map(|part| part[memory].as_u64().unwrap()).sum())
}

#[test]
fn the_parts_add_up_to_what_llvm_size_counts() {
    with_each_linker(|project| {
        foreign_image(project, PROGRAM);
        for file in ["main.o", "image"] {
            let report = serde_json::from_str(&project.run(&format!("scrimp size {file} --json")).succeeds()).unwrap();
            let berkeley = project.run(&format!("llvm-size-22 {file}")).succeeds();
            let numbers: Vec<u64> = berkeley.split_whitespace().filter_map(|word| word.parse().ok()).collect();
            let expected = [numbers[0] + numbers[1], numbers[1] + numbers[2]];
            assert_eq!(sum(&report, "section", ""), expected);
            assert_eq!([&report["flash"], &report["ram"]], expected.map(Value::from).each_ref());
            let symbols = ["counter", "buffer", "table"].map(|name| sum(&report, "symbol", name));
            assert_eq!(symbols, [[4, 4], [0, 300], [100, 0]]);
        }
    });
}

#[test]
fn inlined_code_counts_where_it_was_written() {
    let project = Project::new();
    foreign_image(&project, PROGRAM);
    let report = serde_json::from_str(&project.run("scrimp size image --json").succeeds()).unwrap();
    let [inlined, _] = sum(&report, "inlined", "mix");
    assert!(inlined >= 10 && inlined < sum(&report, "symbol", "work")[0], "{report:#}");
    assert_eq!(sum(&report, "file", "mix.h"), [inlined, 0]);
    assert_eq!(sum(&report, "file", "main.c")[1], 304);
    let tables = project.run("scrimp size image").succeeds();
    assert!(tables.contains(&format!("{inlined:>9}            mix\n")), "{tables}");
}

#[test]
fn a_stored_report_of_version_1_is_read() {
    let project = Project::new();
    let stored = include_str!("size-v1.json");
    project.write("old.json", format!("\u{feff}{}", stored.replace('\n', "\r\n")));
    let expected = "Flash: 184 bytes\nRAM: 260 bytes\n\n    flash       RAM  crate\n      120            app\n       40            core\n       20            [shared code]\n        4       260  [no crate]\n";
    let sorted = |text: &str| text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
    assert_eq!(sorted(&project.run("scrimp size old.json --by crate").succeeds()), sorted(expected));
    assert_eq!(project.run("scrimp size old.json --json").succeeds(), stored);

    let renamed = stored.replace("outlined.3", "outlined.9").replace("app::main", "<b>|`@x`");
    project.write("new.json", renamed);
    let comparison = project.run("scrimp size old.json new.json --markdown --by symbol").succeeds();
    assert!(comparison.ends_with("| +160 |  | `` <b>\\|`@x` `` |\n| -160 |  | `app::main` |\n"), "{comparison}");

    project.write("next.json", stored.replace("\"version\": 1", "\"version\": 2"));
    project.run("scrimp size next.json").fails_with(&["next.json", "version 2"]);
    project.write("wrong.json", stored.replace("184", "185"));
    project.run("scrimp size wrong.json").fails_with(&["do not add up"]);
}

#[test]
fn growth_is_shown_and_can_fail_a_job() {
    let project = Project::new();
    foreign_image(&project, PROGRAM);
    project.write("old.json", project.run("scrimp size image --json").succeeds());
    foreign_image(&project, &PROGRAM.replace("table[100]", "table[1124]"));
    let changes = project.run("scrimp size old.json image --by symbol --max-flash 2K --max-ram 0x140").succeeds();
    assert!(changes.contains(", +1024 from") && changes.ends_with("symbol\n    +1024            table\n"), "{changes}");
    project.run("scrimp size image --max-flash 1K").fails_with(&["of flash", "over the limit of 1024"]);
    project.run("scrimp size image --max-ram 303").fails_with(&["of RAM", "over the limit of 303"]);
}

#[test]
fn other_files_are_refused() {
    let project = Project::new();
    project.run("scrimp size link.ld").fails_with(&["link.ld", "not an ELF file for RV32"]);
    project.write("cut", &project.read("start.o")[..100]);
    project.run("scrimp size cut").fails_with(&["cut", "damaged"]);
    project.run("scrimp why start.o _start").fails_with(&["start.o", "until it is linked"]);
    project.run("scrimp size start.o --html start.o").fails_with(&["would replace this input"]);
}

#[test]
fn a_full_region_is_explained() {
    with_each_linker(|project| {
        project.write("mix.h", HEADER);
        let source = PROGRAM.replace("table[100]", "table[3000]").replace("int counter", "volatile int counter");
        project.compile("main", &source.replace("table[n]", "((volatile char *)table)[n]"), "-flto");
        let memory = "/* RAM = 1 */ MEMORY {\n RAM (rw): ORIGIN = 0x10400, LENGTH = 4K\n FLASH (rx) : ORIGIN = 0x10000, LENGTH = 1K }";
        project.write("memory.x", memory);
        let script =
            "INCLUDE memory.x\nENTRY(_start) __init_array_start = 0; __init_array_end = 0; __global_pointer$ = 0;
            SECTIONS { .text : { *(.text* .rodata* .srodata*) } > FLASH
              .data : { *(.data* .sdata*) } > RAM AT> FLASH .bss : { *(.bss* .sbss*) } > RAM }";
        project.write("link.ld", script);
        let outcome = project.link("main.o --scrimp-effort=quick");
        let amount = outcome.stderr.rsplit_once("overflowed by ").unwrap().1.split(' ').next().unwrap().to_owned();
        let headline = format!("needs {amount} bytes more than the 1024 of the region `FLASH`");
        assert!(!outcome.stderr.contains("buffer"), "{}", outcome.stderr);
        outcome.fails_with(&[&headline, "3000  table"]);
        assert!(!project.path("image").exists());
        project.assert_tidy();
    });
}

#[test]
fn completions_know_the_commands() {
    let project = Project::new();
    project.write(
        "ask",
        project.run("scrimp completions bash").succeeds()
            + "COMP_WORDS=(scrimp size --max-f) COMP_CWORD=2; _scrimp scrimp --max-f size; echo $COMPREPLY",
    );
    assert_eq!(project.run("bash ask").succeeds(), "--max-flash\n");
}
