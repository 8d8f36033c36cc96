//! The options that find a faulty pass, and the report of an internal error.

use crate::support::*;

const SOURCE: &str = "
    volatile int seed = 3;
    static int square(int value) { return value * value; }
    __attribute__((noinline)) int sum(int count) { int total = 0; while (count) total += square(count--); return total; }
    int main(void) { return sum(seed) + square(seed); }";
const RESULT: i32 = 23;

fn project() -> Project {
    let project = Project::new();
    project.compile("main", SOURCE, "-flto -Xclang -disable-llvm-passes");
    project
}

#[test]
fn one_numbering_runs_through_ir_and_machine_passes() {
    let project = project();
    let log_at = |limit: i64, threads: u32| {
        let outcome = project.link(&format!("main.o --scrimp-opt-bisect-limit={limit} --threads={threads}"));
        assert_eq!((outcome.status, project.emulate("image").status), (Some(0), Some(RESULT)), "{}", outcome.stderr);
        outcome.stderr
    };
    let log = log_at(-1, 1);
    assert_eq!(log, log_at(-1, 8));
    for (line, number) in log.lines().zip(1..) {
        assert!(line.starts_with(&format!("BISECT: running pass ({number}) ")), "{line}");
    }
    let number_of = |end: &str| log.lines().position(|line| line.ends_with(end)).unwrap() as i64 + 1;
    let (on_ir, on_machine_code) = (number_of(" instcombine on sum"), number_of(" peephole on sum"));
    assert!(on_ir < on_machine_code);

    let unlimited = project.read("image");
    assert_eq!(project.result_of("main.o"), RESULT);
    assert_eq!(project.read("image"), unlimited);
    for limit in [on_ir, on_machine_code, 0] {
        let log = log_at(limit, 2);
        assert_eq!(log.lines().position(|line| line.contains("NOT running")), Some(limit as usize));
    }
    assert!(project.read("image").len() > unlimited.len());
}

#[test]
fn passes_are_disabled_by_name() {
    let project = project();
    assert_eq!(project.result_of("main.o --scrimp-disable-pass=inline,peephole,trials --scrimp-verify-each"), RESULT);
    assert!(project.symbols("image").contains_key("square"));
    project.link("main.o --scrimp-disable-pass=peep-hole").fails_with(&["`peep-hole`", "did you mean `peephole`?"]);
    project.run("scrimp build main.o --disable-pass=inlin").fails_with(&["did you mean `inline`?"]);
    project.run("scrimp compile main.o -disable-pass=xyzzy").fails_with(&["unknown pass `xyzzy`", "--print-passes"]);

    project.run("scrimp compile main.o --optimize --save-temps -o out.o").succeeds();
    assert!(
        project.text("out.o.scrimp.optimized.ll").contains("@sum(") && project.text("out.o.scrimp.s").contains("sum:")
    );
}

/// Runs the command that ends the report of a crash, which must crash in the same pass.
#[track_caller]
fn assert_reproduced(project: &Project, crash: Outcome, words: &[&str]) {
    let headline = |outcome: &Outcome| {
        assert_eq!(outcome.status, Some(101), "{}", outcome.stderr);
        outcome.stderr.lines().next().unwrap().to_owned()
    };
    assert!(words.iter().all(|word| headline(&crash).contains(word)), "{}", crash.stderr);
    let (command, folder) = (crash.stderr.lines().last().unwrap(), std::path::Path::new(SCRIMP).parent().unwrap());
    let again = finish(project.command("/bin/sh").env("PATH", folder).args(["-c", command]));
    // Of several functions that crash on different threads, any may be named.
    assert_eq!(headline(&again).split(" on ").next(), headline(&crash).split(" on ").next());
    project.assert_tidy();
}

#[test]
fn an_internal_error_names_its_place_and_can_be_reproduced() {
    let project = project();
    project.write("image", "old");
    let crashes: [(&str, &[&str]); 4] = [
        ("sroa", &["the pass `sroa` crashed on sum"]),
        ("regalloc", &["the pass `regalloc` crashed on ", "within `codegen`"]),
        ("peephole --scrimp-effort=quick", &["the pass `peephole` crashed on sum"]),
        ("machine-outline", &["the pass `machine-outline` crashed on the module"]),
    ];
    for (pass, words) in crashes {
        assert_reproduced(&project, project.link(&format!("main.o --scrimp-crash-in-pass={pass}")), words);
        std::fs::remove_file(project.path("image.scrimp.crash.ll")).unwrap();
        assert_eq!(project.text("image"), "old");
    }

    std::fs::copy(project.path("main.o"), project.path("it's $odd.bc")).unwrap();
    let crash = finish(project.command(SCRIMP).args(["compile", "it's $odd.bc", "--crash-in-pass=lower"]));
    assert_reproduced(&project, crash, &["`lower`"]);
    let piped = std::fs::File::open(project.path("main.o")).unwrap();
    let crash = finish(project.command(SCRIMP).args(["opt", "-Oz", "--crash-in-pass=gvn"]).stdin(piped));
    assert_reproduced(&project, crash, &["`gvn`"]);
}
