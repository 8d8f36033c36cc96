//! The kinds of file that a link can be given.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::*;

const MAIN: &str =
    "int twice(int), offset(void); volatile int seed = 20; int main(void) { return twice(seed) + offset(); }";
const TWICE: &str = "int twice(int x) { return 2 * x; }";
const OFFSET: &str = "int offset(void) { return 2; }";
/// Changes the result if it is loaded, although nothing refers to it.
const INTRUDER: &str = "extern volatile int seed; __attribute__((constructor)) void intrude(void) { seed = 1; }";

fn objects(project: &Project, flags: &str) {
    for (name, source) in [("main", MAIN), ("twice", TWICE), ("offset", OFFSET), ("intruder", INTRUDER)] {
        project.compile(name, source, flags);
    }
}

#[test]
fn clang_links_files_and_an_archive_with_one_more_flag() {
    for flags in ["-flto", "-flto=thin", "-flto -g"] {
        let project = Project::new();
        objects(&project, flags);
        project.run("llvm-ar-22 rc libparts.a offset.o intruder.o").succeeds();
        let link =
            format!("{CLANG} {flags} --ld-path={SCRIMP_LD} -T link.ld start.o main.c twice.o -L. -lparts -o image");
        project.run(&link).succeeds();
        assert_eq!(project.emulate("image").status, Some(42), "{flags}");
        assert!(project.exports("main") && !project.exports("twice") && !project.exports("offset"));
        project.assert_tidy();
    }
}

#[test]
fn archives_give_only_the_members_that_are_needed() {
    with_each_linker(|project| {
        objects(project, "-flto");
        for ar in ["llvm-ar-22 rc", "llvm-ar-22 rcT", "llvm-ar-22 rcS"] {
            project.run("rm -f parts.a").succeeds();
            project.run(&format!("{ar} parts.a intruder.o twice.o offset.o")).succeeds();
            assert_eq!(project.result_of("main.o parts.a parts.a"), 42, "{ar}");
        }
        assert_eq!(project.result_of("main.o --whole-archive parts.a --no-whole-archive"), 4);
        assert_eq!(project.result_of("main.o -u intrude -L. -l:parts.a"), 4);
    });
}

#[test]
fn objects_between_start_lib_and_end_lib_are_members() {
    let project = Project::new();
    objects(&project, "-flto");
    assert_eq!(project.result_of("--start-lib intruder.o main.o twice.o --end-lib offset.o"), 42);
}

#[test]
fn bitcode_and_machine_code_call_each_other_across_a_group() {
    with_each_linker(|project| {
        project.bitcode("main", "int first(int); int main(void) { return first(1); }");
        project.native("first", "int second(int); int first(int x) { return second(x) + 1; }");
        project.bitcode("second", "int third(int), inner(int); int second(int x) { return third(inner(x)) * 2; }");
        project.native("third", "int third(int x) { return x + 10; }");
        project.bitcode("inner", "int inner(int x) { return x + 5; }");
        project.run("llvm-ar-22 rc a.a first.o third.o inner.o").succeeds();
        project.run("llvm-ar-22 rc b.a second.o").succeeds();
        assert_eq!(project.result_of("main.o --start-group a.a b.a --end-group"), 33);
        assert!(project.exports("second") && !project.exports("inner"));
    });
}

#[test]
fn bitcode_inside_elf_joins_the_program() {
    for flags in ["-flto -ffat-lto-objects", "-fembed-bitcode"] {
        with_each_linker(|project| {
            objects(project, flags);
            project.run("llvm-ar-22 rc parts.a intruder.o twice.o offset.o").succeeds();
            assert_eq!(project.result_of("main.o parts.a"), 42);
            assert!(!project.exports("twice"), "{flags}");
        });
    }
}

#[test]
fn bitcode_that_covers_only_part_of_an_object_is_ignored() {
    let project = Project::new();
    project.bitcode("main", MAIN);
    project.compile("twice", TWICE, "-fembed-bitcode");
    project.native("offset", OFFSET);
    project.run(&format!("{LLD} -r twice.o offset.o -o both.o")).succeeds();
    assert_eq!(project.result_of("main.o both.o"), 42);
}

#[test]
fn old_clangs_bitcode_mixes_with_new() {
    let project = Project::new();
    objects(&project, "-flto");
    project.run(&format!("{} -flto -c twice.c", CLANG.replace("clang-22", "clang-14"))).succeeds();
    assert_eq!(project.result_of("main.o twice.o offset.o"), 42);
}

#[test]
fn response_files_nest_and_odd_names_pass_through() {
    with_each_linker(|project| {
        objects(project, "-flto");
        let not_utf8 = OsStr::from_bytes(b"off\xffset.o");
        project.write("my dir/tw'ice $(x) é.o", project.read("twice.o"));
        project.write(not_utf8, project.read("offset.o"));
        project.write("inner", b"\"my dir/tw'ice $(x) \xc3\xa9.o\"\r\n\r\noff\xffset.o\r\n");
        project.write("outer", format!("\u{feff}main.o @inner {}", "-Lsome\\ long\\ folder ".repeat(2000)));
        assert_eq!(project.result_of("@outer"), 42);
    });
}

#[test]
fn a_link_without_bitcode_works_and_says_so() {
    let project = Project::new();
    objects(&project, "");
    let outcome = project.link("main.o twice.o offset.o");
    assert_eq!((outcome.status, project.emulate("image").status), (Some(0), Some(42)));
    assert!(outcome.stderr.contains("no input holds LLVM bitcode") && outcome.stderr.contains("-flto"));
}

#[test]
fn a_relocatable_link_keeps_every_symbol() {
    with_each_linker(|project| {
        objects(project, "-flto");
        project.run("llvm-ar-22 rc parts.a intruder.o twice.o").succeeds();
        project.run(&format!("scrimp-ld --scrimp-linker={} -r main.o parts.a -o part.o", project.linker)).succeeds();
        assert!(project.symbols("part.o")["twice"].is_global);
        assert_eq!(project.result_of("part.o offset.o"), 42);
    });
}

#[test]
fn a_shared_library_exports_what_is_not_hidden() {
    let project = Project::new();
    let source = "__attribute__((visibility(\"hidden\"))) int inner(int x) { return x + 1; }
        int count; int outer(int x) { return inner(x) + count; } int private(void) { return 1; }";
    project.compile("lib", source, "-flto -fPIC");
    project.write("exports", "{ global: outer; count; local: *; };");
    project.run("scrimp-ld -shared lib.o -o image").succeeds();
    assert!(["outer", "count", "private"].map(|name| project.exports(name)) == [true; 3] && !project.exports("inner"));
    project.run("scrimp-ld -shared --version-script=exports lib.o -o image").succeeds();
    assert!(project.exports("outer") && !project.exports("private"));
}

#[test]
fn outputs_speak_of_the_users_files_and_never_vary() {
    with_each_linker(|project| {
        objects(project, "-flto");
        let outputs = |threads: u32| {
            let args =
                format!("main.o twice.o offset.o -Map=map --dependency-file deps --save-temps --threads={threads}");
            project.link(&args).succeeds();
            ["image", "map", "deps", "image.scrimp.merged.ll", "image.scrimp.o"].map(|name| project.read(name))
        };
        assert!(outputs(1) == outputs(8));
        assert!(project.text("map").contains("scrimp-lto.o"));
        assert!(
            project
                .text("deps")
                .starts_with("image: \\\n start.o \\\n main.o \\\n twice.o \\\n offset.o \\\n link.ld\n")
        );
    });
}

#[test]
fn the_version_is_the_real_linkers_and_then_ours() {
    let version = Project::new().run("scrimp-ld --version").succeeds();
    assert!(version.lines().next().unwrap().contains("LLD") && version.contains("\nscrimp-ld "), "{version}");
}
