//! The pass manager, driven by small passes that say when they run.

use scrimp_ir::{Block, Builder, Function, GlobalId, Module, Op};
use scrimp_opt::analysis::loops::{Loop, Loops};
use scrimp_opt::analysis::regions::{Region, Regions};
use scrimp_opt::{
    ChangeStyle, Environment, Gate, PASSES, Pass, PassContext, PassManager, Pipeline, RunError, Selection, Watch,
};

use crate::support;

trials![
    presets_and_table_are_consistent,
    nesting_reads_as_in_opt,
    mistakes_are_located_and_get_suggestions,
    each_kind_of_pass_runs_in_its_order,
    a_loop_pass_never_sees_stale_loops,
    a_fixed_point_skips_what_has_settled,
    a_changed_global_unsettles_functions,
    output_does_not_depend_on_threads,
    the_gate_numbers_and_refuses,
    changes_are_shown_as_diffs,
    a_faulty_pass_is_named,
];

const PROGRAM: &str = "
define void @top() {
entry:
  %a = add i32 1, 2
  %b = add i32 %a, 3
  call void @ping()
  ret void
}
define void @ping() {
entry:
  call void @pong()
  ret void
}
define void @pong() {
entry:
  call void @ping()
  ret void
}
define void @frozen() noinline optnone {
entry:
  %a = add i32 1, 2
  ret void
}";

const NESTED_LOOPS: &str = "
define void @nest(i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %exit
exit:
  ret void
}";

const PROBES: &[Pass] = &[
    Pass::function("visit", |func, cx| cx.print(format!("{}{} ", cx.name(func.id), cx.env.parameters)), ""),
    Pass::module("whole", |_, env| env.print("module "), ""),
    Pass::scc("component", component, ""),
    Pass::each_loop("split-loop", split_loop, ""),
    Pass::region("visit-region", visit_region, ""),
    Pass::block("visit-block", |func, block: Block, cx| cx.print(format!("{} ", func.name(block))), ""),
    Pass::function("erase-one", erase_one, ""),
    Pass::module("hide", |module, _| module.global_ids().into_iter().for_each(|id| module[id].make_internal()), ""),
    Pass::function("crash", crash, ""),
    Pass::function("break", |func, _| func.erase(func.terminator(func.entry())), ""),
    Pass::function("promise", promise, ""),
];

fn component(module: &mut Module, members: &[GlobalId], env: &Environment) {
    env.print(format!("{:?} ", members.iter().map(|&id| module.name(id)).collect::<Vec<_>>()).replace('"', ""));
}

fn split_loop(func: &mut Function, loops: &Loops, id: Loop, cx: &PassContext) {
    cx.print(format!("{}:{} ", func.name(loops.header(id)), loops.blocks(id).len()));
    func.split_block(func.terminator(loops.header(id)));
}

fn visit_region(func: &mut Function, regions: &Regions, id: Region, cx: &PassContext) {
    cx.print(format!("{}:{} ", func.name(regions.entry(id)), regions.blocks(id).count()));
}

fn erase_one(func: &mut Function, cx: &PassContext) {
    let dead = func.all_insts().find(|&inst| cx.is_dead(func, inst));
    dead.into_iter().for_each(|inst| func.erase(inst));
    cx.count("erased", dead.iter().count());
}

fn crash(func: &mut Function, cx: &PassContext) {
    if cx.name(func.id) == "pong" {
        // Unlike `panic!`, this prints nothing among the tests' results.
        std::panic::resume_unwind(Box::new("on purpose"));
    }
}

fn promise(func: &mut Function, cx: &PassContext) {
    let ty = func.function_type();
    let callee = cx.declare(&format!("after.{}", cx.name(func.id)), ty);
    let end = func.terminator(func.entry());
    assert_eq!(func.op(end), Op::Ret);
    Builder::before(func, end).call(scrimp_ir::CallInfo::plain(ty), callee, &[]);
}

fn trace(pipeline: &str, source: &str) -> String {
    support::run(&PassManager::default(), pipeline, PROBES, &mut support::parse(source))
}

fn watch(watch: Watch, pipeline: &str) -> String {
    support::run(&PassManager { watch, ..PassManager::default() }, pipeline, PROBES, &mut support::parse(PROGRAM))
}

fn presets_and_table_are_consistent() {
    for preset in [Pipeline::size(), Pipeline::link_time()].map(|preset| preset.to_string()) {
        assert_eq!(Pipeline::parse(&preset, &[]).unwrap().to_string(), preset);
    }
    for (index, pass) in PASSES.iter().enumerate() {
        assert!(PASSES[..index].iter().all(|earlier| earlier.name != pass.name), "{} comes twice", pass.name);
        assert_eq!(Pipeline::parse(pass.name, &[]).unwrap().to_string(), pass.name);
    }
}

fn nesting_reads_as_in_opt() {
    let text = "module(function<eager-inv>(visit<a;b=1>, loop-mssa(split-loop), require<domtree>), \
                cgscc(devirt<4>(component, function(visit)), whole, visit)), repeat<2>(verify)";
    let expected = "visit<a;b=1>,split-loop,cgscc(fixpoint<4>(component,visit)),whole,visit,repeat<2>(verify)";
    assert_eq!(Pipeline::parse(text, PROBES).unwrap().to_string(), expected);
}

fn mistakes_are_located_and_get_suggestions() {
    let deep = "module(".repeat(100_000);
    for (text, culprit, cause, suggestion) in [
        ("visit,vsiit", "vsiit", "unknown pass", Some("visit")),
        ("loops", "loops", "unknown pass", Some("print<loops>")),
        ("print<domtre>", "print<domtre>", "unknown pass", Some("print<domtree>")),
        ("zzzzzz", "zzzzzz", "unknown pass", None),
        ("default<O2>", "default<O2>", "for size", Some("default<Oz>")),
        ("function(whole)", "function", "`whole` needs more", None),
        ("functon(visit)", "functon", "cannot hold", Some("function")),
        ("repeat(visit)", "repeat", "count", None),
        ("cgscc", "cgscc", "needs passes", None),
        ("function(visit", "", "expected `)`", None),
        ("visit)", "", "expected a comma", None),
        ("visit,", "", "name of a pass", None),
        ("visit<a", "", "expected `>`", None),
        (&deep, "module", "nested more than", None),
    ] {
        let error = Pipeline::parse(text, PROBES).unwrap_err();
        assert!(error.cause.contains(cause), "{text}: {error}");
        assert_eq!((&text[error.span], error.suggestion), (culprit, suggestion));
    }
}

fn each_kind_of_pass_runs_in_its_order() {
    assert_eq!(trace("visit<1>,visit<2>,whole", PROGRAM), "top1 top2 ping1 ping2 pong1 pong2 module ");
    assert_eq!(trace("component", PROGRAM), "[pong, ping] [top] [frozen] ");
    assert_eq!(trace("cgscc(component,function(visit))", PROGRAM), "[pong, ping] pong ping [top] top [frozen] ");
    assert_eq!(trace("repeat<2>(whole)", PROGRAM), "module module ");
    assert_eq!(trace("visit-block", NESTED_LOOPS), "entry outer inner latch exit ");
    assert_eq!(trace("visit-region", NESTED_LOOPS), "inner:1 outer:3 entry:5 ");
}

fn a_loop_pass_never_sees_stale_loops() {
    assert_eq!(trace("split-loop,verify", NESTED_LOOPS), "inner:1 outer:4 ");
}

fn a_fixed_point_skips_what_has_settled() {
    assert_eq!(trace("fixpoint(erase-one,visit)", PROGRAM), "top top ping pong ");
    assert_eq!(trace("fixpoint(whole,erase-one,visit)", PROGRAM), "module top ping pong module top module ");
    assert_eq!(trace("fixpoint<1>(erase-one,visit)", PROGRAM), "top ping pong ");
}

fn a_changed_global_unsettles_functions() {
    assert_eq!(trace("fixpoint(visit,hide)", PROGRAM), "top ping pong top ping pong ");
}

fn output_does_not_depend_on_threads() {
    let function = |index| format!("define void @f{index}() {{\n  %a = add i32 {index}, 2\n  ret void\n}}\n");
    let source: String = (0..300).map(function).collect();
    let with_threads = |count| {
        rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(|| {
            let watch = Watch { print_after: Selection { all: true, names: Vec::new() }, ..Watch::default() };
            let manager = PassManager { watch, ..PassManager::default() };
            support::run(
                &manager,
                "erase-one,promise,print<domtree>,verify,print",
                PROBES,
                &mut support::parse(&source),
            )
        })
    };
    let alone = with_threads(1);
    assert!(alone.contains("declare void @after.f299()"));
    assert!(alone == with_threads(8));
}

fn the_gate_numbers_and_refuses() {
    let gate = Gate::new(vec!["crash".to_owned()], Some(2));
    let manager = PassManager { gate: Some(&gate), ..PassManager::default() };
    let expected = "BISECT: running pass (1) whole on [module]\nmodule BISECT: running pass (2) visit on top\ntop \
                    BISECT: NOT running pass (3) visit on ping\nBISECT: NOT running pass (4) visit on pong\n";
    assert_eq!(support::run(&manager, "whole,crash,visit", PROBES, &mut support::parse(PROGRAM)), expected);
    assert!(!gate.allows("outline", "top"));
    assert_eq!(gate.take_log().unwrap(), "BISECT: NOT running pass (5) outline on top\n");
}

fn changes_are_shown_as_diffs() {
    let shown =
        watch(Watch { print_changed: Some(ChangeStyle { diff: true, quiet: true }), ..Watch::default() }, "erase-one");
    assert!(shown.starts_with("; *** IR Dump After erase-one on top ***\n define void @top() {\n"), "{shown}");
    assert_eq!(
        shown.lines().filter(|line| !line.starts_with([' ', ';'])).collect::<Vec<_>>(),
        ["-  %b = add i32 %a, 3"]
    );

    let functions = vec!["ping".to_owned()];
    let shown =
        watch(Watch { print_changed: Some(ChangeStyle::default()), functions, ..Watch::default() }, "erase-one");
    assert!(shown.ends_with("}\n; *** IR Dump After erase-one on ping omitted because no change ***\n"), "{shown}");
    assert!(!shown.contains("top"), "{shown}");
}

fn a_faulty_pass_is_named() {
    let manager =
        PassManager { watch: Watch { verify_each: true, stats: true, ..Watch::default() }, ..PassManager::default() };
    let run = |text| manager.run(&Pipeline::parse(text, PROBES).unwrap(), &mut support::parse(PROGRAM), &mut drop);
    assert_eq!(run("crash").unwrap_err().to_string(), "the pass `crash` crashed on pong: on purpose");
    assert!(matches!(run("visit,break"), Err(RunError::Broke { pass: "break", target, .. }) if target == "top"));
    assert_eq!(run("repeat<5>(erase-one)").unwrap().counts[&("erase-one", "erased")], 2);
}
