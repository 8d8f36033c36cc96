//! A failure has a clear message, spares an existing output and leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::support::*;

const MAIN: &str = "int main(void) { return 0; }";

fn write_program(project: &Project, name: &str, shell: &str) {
    project.write(format!("{name}.sh"), format!("#!/bin/sh\n{shell}\n"));
    // A file that this process has had open for writing cannot be run while another test's child still holds it.
    project.run(&format!("cp {name}.sh {name}")).succeeds();
    std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn bad_input_is_named_and_the_old_image_survives() {
    with_each_linker(|project| {
        project.bitcode("main", MAIN);
        project.bitcode("needy", "int absent(void); int main(void) { return absent(); }");
        project.compile("foreign", MAIN, "-flto --target=riscv64-unknown-elf -march=rv64i -mabi=lp64");
        project.write("cut.o", &project.read("main.o")[..200]);
        project.write("cut.a", "!<arch>\nmain.o/ 12");
        project.write("typo.ll", "define i32 @main() {\n  rett i32 0\n}\n");
        project.write("loop", "@loop");
        project.write("loop.ld", "INCLUDE loop.ld");
        project.write("image", "old");
        let failures: &[(&str, &[&str])] = &[
            ("needy.o", &["undefined", "absent"]),
            ("cut.o", &["cut.o"]),
            ("main.o cut.a", &["cut.a", "damaged"]),
            ("typo.ll", &["typo.ll:2:3", "rett"]),
            ("foreign.o", &["foreign.o", "riscv64"]),
            ("nowhere.o", &["cannot read `nowhere.o`"]),
            ("main.o -lnowhere", &["nowhere"]),
            ("main.o --no-such-option", &["no-such-option"]),
            ("main.o --scrimp-efort=max", &["--scrimp-efort", "--scrimp-effort"]),
            ("main.o --scrimp-effort=most", &["quick, normal or max"]),
            ("main.o --scrimp-linker=nowhere-ld", &["cannot find the linker `nowhere-ld`"]),
            ("@loop", &["names itself"]),
            ("main.o -T loop.ld", &["includes itself"]),
        ];
        for (args, message) in failures {
            project.link(args).fails_with(message);
            assert_eq!(project.text("image"), "old", "{args}");
            project.assert_tidy();
        }
    });
}

#[test]
fn the_linkers_status_comes_through_and_its_partial_output_does_not() {
    let project = Project::new();
    project.bitcode("main", MAIN);
    project.write("image", "old");
    write_program(
        &project,
        "broken-ld",
        r#"for last; do :; done; echo partial > "$last"; echo out of luck >&2; exit 7"#,
    );
    let outcome = project.link("main.o --scrimp-linker=./broken-ld");
    assert_eq!((outcome.status, &*outcome.stderr, &*project.text("image")), (Some(7), "out of luck\n", "old"));
    project.assert_tidy();
}

#[test]
fn a_linker_that_fails_or_dies_in_the_last_step_spares_the_image() {
    let project = Project::new();
    project.bitcode("main", MAIN);
    project.write("image", "old");
    for (name, ending, message) in
        [("full", "echo No space >&2; exit 1", "No space"), ("dying", "kill -KILL $$", "stopped by")]
    {
        let last_step =
            format!(r#"for last; do :; done; case "$last" in */image) echo partial > "$last"; {ending};; esac"#);
        write_program(&project, name, &format!("{last_step}; exec {LLD} \"$@\""));
        project.link(&format!("main.o --scrimp-linker=./{name}")).fails_with(&[message]);
        project.run(&format!("scrimp build main.o --linker ./{name} -o image")).fails_with(&[message]);
        assert_eq!(project.text("image"), "old");
        project.assert_tidy();
    }
}

#[test]
fn an_interruption_stops_the_linker_and_leaves_nothing() {
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let project = Project::new();
        project.bitcode("main", MAIN);
        project.write("image", "old");
        write_program(&project, "slow-ld", r#"for last; do :; done; echo partial > "$last"; echo $$; exec sleep 60"#);
        let mut command = project.command(SCRIMP_LD);
        let mut child = command
            .args(["--scrimp-linker=./slow-ld", "main.o", "-o", "image"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let linker = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let kill = |args: String| finish(project.command("sh").args(["-c", &format!("kill {args}")]));
        kill(format!("-{name} {}", child.id())).succeeds();
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_ne!(kill(format!("-0 {linker}")).status, Some(0));
        assert_eq!(project.text("image"), "old");
        project.assert_tidy();
    }
}

#[test]
fn running_out_of_room_is_an_error() {
    let project = Project::new();
    project.bitcode("main", "volatile char blob[100000] = {[0 ... 99999] = 1}; int main(void) { return blob[0]; }");
    project.write("image", "old");
    let limited = format!("ulimit -f 20; exec '{SCRIMP_LD}' -T link.ld start.o main.o -o image");
    finish(project.command("sh").args(["-c", &limited])).fails_with(&["cannot write"]);
    assert_eq!(project.text("image"), "old");
    for command in ["compile main.o -filetype=obj", "opt main.o -S", "build main.o"] {
        let limited = format!("ulimit -f 20; exec '{SCRIMP}' {command} -o image");
        finish(project.command("sh").args(["-c", &limited])).fails_with(&["cannot write"]);
        assert_eq!(project.text("image"), "old", "{command}");
    }
    project.run("scrimp compile main.o -o /dev/full").fails_with(&["/dev/full", "No space"]);
    project.run("scrimp compile main.o -o nowhere/main.s").fails_with(&["cannot write `nowhere/main.s`"]);
    project.assert_tidy();
}

#[test]
fn devices_and_symbolic_links_are_written_through() {
    let project = Project::new();
    project.bitcode("main", MAIN);
    symlink("real", project.path("image")).unwrap();
    symlink("/dev/null", project.path("sink")).unwrap();
    assert_eq!(project.result_of("main.o"), 0);
    project.run("scrimp-ld -T link.ld start.o main.o -o sink").succeeds();
    assert!(project.path("image").is_symlink() && project.path("real").is_file() && project.path("sink").is_symlink());
    project.assert_tidy();
}
