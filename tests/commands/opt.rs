//! `scrimp opt`, and programs that add passes to it.

use std::path::Path;

use crate::support::{Outcome, Project, SCRIMP, finish};

const PROGRAM: &str = "
define i32 @count(i32 %n) {
entry:
  %slot = alloca i32
  store i32 %n, ptr %slot
  %unused = add i32 %n, 1
  %also = mul i32 %unused, 2
  br label %loop
loop:
  %value = load i32, ptr %slot
  %again = icmp eq i32 %value, 0
  br i1 %again, label %loop, label %done
done:
  ret i32 %value
}

define i32 @main() {
entry:
  %result = call i32 @count(i32 1)
  %second = call i32 @count(i32 %result)
  ret i32 %second
}
";

fn project() -> Project {
    let project = Project::new();
    project.write("in.ll", PROGRAM);
    project
}

/// What a command that succeeds writes to standard error.
#[track_caller]
fn messages(outcome: Outcome) -> String {
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    outcome.stderr
}

/// Runs `opt` of a program in `examples/`, which `cargo test` builds unless it is told to run one test binary.
fn example(name: &str, args: &str) -> Outcome {
    let program = Path::new(SCRIMP).with_file_name("examples").join(name);
    assert!(program.exists(), "run `cargo build --examples` first");
    finish(project().command(program).args(["opt", "in.ll"]).args(args.split(' ')))
}

#[test]
fn every_spelling_of_a_pipeline_gives_one_result() {
    let project = project();
    let expected = project.run("scrimp opt in.ll -passes=mem2reg,dce -S").succeeds();
    assert!(!expected.contains("alloca") && !expected.contains("%unused"), "{expected}");
    for args in
        ["-mem2reg -dce", "-enable-new-pm=0 --mem2reg --dce", "-p mem2reg,dce", "--passes function(mem2reg,dce)"]
    {
        assert_eq!(project.run(&format!("scrimp --threads 2 opt {args} in.ll")).succeeds(), expected);
    }
    project.run("scrimp opt in.ll -mem2reg -dce -o out.ll").succeeds();
    assert_eq!(project.text("out.ll"), expected);

    let mut piped = project.command(SCRIMP);
    piped.args(["opt", "-mem2reg", "-dce"]).stdin(std::fs::File::open(project.path("in.ll")).unwrap());
    assert_eq!(finish(&mut piped).succeeds(), expected);

    let small = project.run("scrimp opt in.ll -Oz").succeeds();
    assert!(!small.contains("alloca"), "{small}");
    assert_eq!(project.run("scrimp opt in.ll -passes=default<Oz>").succeeds(), small);
}

#[test]
fn mistakes_get_advice_and_leave_no_file() {
    let project = project();
    project.write("cut.ll", "define void @f() {\n  ret voi\n}");
    project.write("order.ll", "define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  ret i32 %a\n}");
    for (args, parts) in [
        ("in.ll -mem2regg", &["unknown pass `mem2regg`", "did you mean `mem2reg`?"][..]),
        ("in.ll -print-aftr-all", &["--print-after-all"]),
        ("in.ll -print-after=gvm", &["did you mean `gvn`?"]),
        ("in.ll -passes=dce -mem2reg", &["-passes='mem2reg,dce'"]),
        ("in.ll -O2", &["default<Oz>"]),
        ("in.ll -load pass.so", &["main_with"]),
        ("in.ll -o out.bc", &["text", "llvm-as"]),
        ("missing.ll", &["cannot read `missing.ll`"]),
        ("cut.ll", &["cut.ll:2:7"]),
        ("order.ll", &["order.ll", "@f"]),
    ] {
        project.run(&format!("scrimp opt -o out.ll {args}")).fails_with(parts);
    }
    assert!(!project.path("out.ll").exists() && !project.path("out.bc").exists());
}

#[test]
fn watching_goes_to_standard_error() {
    let project = project();
    let watch = |args: &str| {
        let outcome = project.run(&format!("scrimp opt in.ll -passes=mem2reg,dce -disable-output {args}"));
        assert_eq!(outcome.stdout, "");
        messages(outcome)
    };
    assert_eq!(watch("-verify-each"), "");
    assert_eq!(watch("-print-before-all -print-after-all").matches("*** IR Dump").count(), 8);
    assert_eq!(
        watch("-print-before=dce -print-after=mem2reg,dce -filter-print-funcs=main").matches("***\n").count(),
        3
    );
    assert!(watch("-print-changed").contains("After dce on main omitted because no change"));
    assert!(watch("-print-changed=diff-quiet").contains("\n-  %unused = add i32 %n, 1\n"));
    assert!(watch("-stats").contains(" 1 mem2reg - "));
    assert!(!watch("-stats --disable-pass=mem2reg").contains("mem2reg"));
    assert!(watch("-time-passes").contains("%  dce\n"));
    assert!(watch("-opt-bisect-limit=1").contains("NOT running pass (2) dce on count\n"));
    assert!(watch("-opt-bisect-limit -1").ends_with("BISECT: running pass (4) dce on main\n"));
}

#[test]
fn pictures_are_written_to_the_current_folder() {
    let project = project();
    let shown = messages(project.run("scrimp opt in.ll -passes=dot-cfg<svg>,dot-callgraph -disable-output"));
    assert_eq!(shown, "Wrote cfg.count.svg\nWrote cfg.main.svg\nWrote callgraph.dot\n");
    assert_eq!(project.text("cfg.count.svg").matches("<rect").count(), 3);
    assert!(project.text("callgraph.dot").contains("n1 -> n0;"));
}

#[test]
fn the_dead_code_example_runs() {
    assert!(example("dead_code", "--print-passes").succeeds().contains("my-dce"));
    let outcome = example("dead_code", "-my-dce -stats");
    assert!(outcome.stdout.contains("%again") && !outcome.stdout.contains("%unused"), "{}", outcome.stdout);
    assert!(messages(outcome).contains(" 2 my-dce - instructions erased"));
}

#[test]
fn the_manual_shows_the_dead_code_example() {
    let (_, code) = include_str!("../../examples/dead_code.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../docs/writing-a-pass.md").contains(code));
}

#[test]
fn the_cfg_printer_example_runs() {
    let shown = messages(example("cfg_printer", "-passes=my-cfg -disable-output"));
    assert!(shown.contains("  loop -> [loop, done], dominator entry, loop depth 1\n"), "{shown}");
}

#[test]
fn the_inliner_example_follows_its_own_rule() {
    let result = example("inliner", "-passes=my-inline").succeeds();
    assert!(!result.contains("@count(i32 1)") && result.contains("%second = call i32 @count"), "{result}");
}
