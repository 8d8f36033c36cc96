//! The output depends on neither threads nor chance, and the code not on debug information.

use std::sync::Arc;

use object::{Object, ObjectSection, SectionKind};
use scrimp::ir::Context;
use scrimp::pipeline;

use crate::support::*;

const SOURCE: &str = include_str!("programs/many_similar_functions.c");
const EFFORTS: [&str; 3] = ["quick", "normal", "max"];
/// With the first, all the optimizing is left to scrimp.
const INPUTS: [&str; 2] = ["-flto -Xclang -disable-llvm-passes", "-flto"];

#[test]
fn every_thread_count_gives_the_same_bytes() {
    let project = Project::new();
    project.compile("main", SOURCE, &format!("{} -g", INPUTS[0]));
    for effort in EFFORTS {
        let outputs = |threads: u32| {
            let common = format!("--effort={effort} --threads={threads}");
            project.run(&format!("scrimp opt -Oz main.o -o optimized.ll {common}")).succeeds();
            project.run(&format!("scrimp compile optimized.ll -o compiled.o {common}")).succeeds();
            project.link(&format!("main.o --scrimp-effort={effort} --threads={threads}")).succeeds();
            ["optimized.ll", "compiled.o", "image"].map(|name| project.read(name))
        };
        let first = outputs(1);
        for threads in [2, 8] {
            assert!(outputs(threads) == first, "{threads} threads at {effort}");
        }
    }
}

/// Threads intern constants, types and names in any order. This makes the order differ for certain.
#[test]
fn the_order_of_interning_changes_nothing() {
    let project = Project::new();
    project.compile("main", SOURCE, INPUTS[0]);
    let bitcode = project.read("main.o");
    let compile = |ctx: &Arc<Context>| {
        let (mut module, options) = (scrimp::llvm::read(ctx, &bitcode).unwrap(), Default::default());
        pipeline::optimize(&mut module, &options).unwrap();
        (scrimp::llvm::print::module(&module), pipeline::generate_code(module, &options).unwrap().to_elf().unwrap())
    };
    let (first, shuffled) = (compile(&Context::new()), Context::new());
    let (mut random, mut numbers) = (fastrand::Rng::with_seed(1), Vec::from_iter(-6000..6000));
    random.shuffle(&mut numbers);
    for number in numbers {
        for bits in [64, 32, 16, 8] {
            shuffled.int(scrimp::ir::Type::int(bits), number);
        }
    }
    scrimp::llvm::read(&shuffled, first.0.as_bytes()).unwrap();
    assert!(compile(&shuffled) == first);
}

#[test]
fn debug_information_leaves_the_code_alone() {
    let project = Project::new();
    for input in INPUTS {
        project.compile("plain", SOURCE, input);
        project.compile("debug", SOURCE, &format!("{input} -g"));
        for effort in &EFFORTS[..2] {
            let loaded = |name: &str| {
                assert_eq!(project.result_of(&format!("{name}.o --scrimp-effort={effort}")), 0);
                let bytes = project.read("image");
                let image = object::File::parse(&*bytes).unwrap();
                let kinds = [SectionKind::Text, SectionKind::ReadOnlyData, SectionKind::Data];
                let sections = image.sections().filter(|section| kinds.contains(&section.kind()));
                sections.map(|section| (section.address(), section.data().unwrap().to_vec())).collect::<Vec<_>>()
            };
            let plain = loaded("plain");
            assert!(plain.len() >= 2 && plain == loaded("debug"), "{input} at {effort}");
        }
    }
}

/// Under `-g`, clang marks even those loops that have no properties.
#[test]
fn a_loop_node_without_properties_steers_nothing() {
    let project = Project::new();
    let compile = |mark: &str| {
        let text = format!(
            "define void @f(ptr %p) {{
            entry: br label %head
            head:  %key = load volatile i32, ptr %p
                   switch i32 %key, label %latch [ i32 1, label %one  i32 7, label %done ]
            one:   store volatile i32 1, ptr %p
                   br label %latch
            latch: br label %head{mark}
            done:  ret void
            }}
            !0 = distinct !{{!0}}"
        );
        project.write("loop.ll", text);
        project.run("scrimp opt -simplifycfg loop.ll").succeeds()
    };
    assert_eq!(compile(", !llvm.loop !0"), compile(""));
}
