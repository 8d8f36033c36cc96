//! `scrimp compile`.

use std::process::Stdio;

use crate::support::*;

const SOURCE: &str = "volatile int seed = 6; int main(void) { return seed * 7; }";

fn link_and_run(project: &Project, object: &str) -> Option<i32> {
    project.run(&format!("{LLD} -T link.ld start.o {object} -o image")).succeeds();
    project.emulate("image").status
}

#[test]
fn objects_and_assembly_both_run() {
    let project = Project::new();
    project.bitcode("main", SOURCE);
    project.run("scrimp compile main.o -filetype=obj -effort quick -o direct").succeeds();
    assert_eq!(link_and_run(&project, "direct"), Some(42));
    project.run("scrimp compile main.o").succeeds();
    project.run(&format!("{CLANG} -w -c main.s -o assembled.o")).succeeds();
    assert_eq!(link_and_run(&project, "assembled.o"), Some(42));
}

#[test]
fn flags_are_spelt_as_for_llc() {
    let project = Project::new();
    project.bitcode("main", "int left, right; int product(void) { return left * right; }");
    let assembly = |flags: &str| project.run(&format!("scrimp compile main.o -o - {flags}")).succeeds();
    let plain = assembly("");
    assert!(!plain.contains("__mulsi3") && !plain.contains(".text.product") && !plain.contains("bss.left"));
    assert!(assembly("-march=rv32ic").contains("__mulsi3"));
    assert!(assembly("-mattr=-m,-zmmul").contains("__mulsi3"));
    assert!(assembly("-function-sections").contains(".text.product"));
    assert!(assembly("--data-sections").contains("bss.left"));
    assert!(assembly("-relocation-model=pic").contains("pcrel_hi"));
    project.run("scrimp compile main.o -march=rv64i").fails_with(&["main.o", "64bit"]);
}

#[test]
fn a_mistake_is_shown_in_place_and_spares_the_output() {
    let project = Project::new();
    project.write("bad.ll", "define i32 @main() {\r\n  ret i32 %missing\r\n}\r\n");
    project.write("bad.s", "old");
    project.run("scrimp compile bad.ll").fails_with(&["bad.ll:2:11", "ret i32 %missing", "^^^^^^^^"]);
    assert_eq!(project.text("bad.s"), "old");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = Project::new();
    project.bitcode("main", SOURCE);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let input = Stdio::from(std::fs::File::open(project.path("main.o")).unwrap());
    finish(project.command(SCRIMP).arg("compile").stdin(input).stdout(writer)).succeeds();
}

/// So many values cross so many blocks that the allocator settles for rough lives. Those that are read early in the
/// loop must still survive its later half.
#[test]
fn values_survive_in_a_function_too_large_for_exact_lives() {
    let each = |count: u32, piece: fn(u32) -> String| (0..count).map(piece).collect::<String>();
    let branches = each(400, |index| format!("if (seed == {index}) seed = {};", index + 1));
    let source = format!(
        "volatile unsigned seed = 1000, total;
        int main(void) {{
          {} for (volatile int round = 0; round < 3; round++) {{ {branches} {} {} {branches} {} }}
          return total % 251;
        }}",
        each(300, |index| format!("unsigned outer{index} = seed++;")),
        each(300, |index| format!("total += outer{index};")),
        each(100, |index| format!("unsigned inner{index} = seed++;")),
        each(100, |index| format!("total += inner{index};")),
    );
    let project = Project::new();
    project.bitcode("main", &source);
    project.run("scrimp compile main.o --effort=quick --verify-machineinstrs -o direct.o").succeeds();
    let total = 3 * (1000..1300).sum::<i32>() + (1300..1600).sum::<i32>();
    assert_eq!(link_and_run(&project, "direct.o"), Some(total % 251));
}
