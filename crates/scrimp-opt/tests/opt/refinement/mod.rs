//! Asks z3 whether rewrites are right: whatever the result does, the input was allowed to do.
//!
//! `SCRIMP_PROOF_SCALE=N` checks N times as many generated functions, and above 1 proves rules at more widths.

mod functions;
mod generate;
mod rules;
mod semantics;

use scrimp_ir::Module;
use scrimp_opt::rules::{COMBINE, IDENTITIES, SIGN_EXTENSION};
use scrimp_opt::utils::rewrite::{Operation, Rule, RuleSet};
use scrimp_opt::{Environment, Journal, PassManager};

use self::semantics::Solver;
use crate::support;

trials![
    identities_are_proved,
    combining_rules_are_proved,
    wrong_rules_are_rejected,
    wrong_rewrites_are_rejected,
    every_identity_fires,
    every_combining_rule_fires,
    arithmetic_passes_refine,
    other_passes_refine,
];

/// How many random instances of a rule's pattern are tried before it counts as never firing.
const MAX_ATTEMPTS: u64 = 20_000;

fn scale() -> u64 {
    std::env::var("SCRIMP_PROOF_SCALE").map_or(1, |scale| scale.parse().expect("SCRIMP_PROOF_SCALE is a number"))
}

fn identities_are_proved() {
    prove_all(&IDENTITIES);
}

fn combining_rules_are_proved() {
    prove_all(&COMBINE);
}

fn prove_all(set: &RuleSet) {
    let mut solver = Solver::new();
    let failures: Vec<String> =
        set.rules().iter().filter_map(|rule| rules::prove(&mut solver, rule, scale() > 1).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn wrong_rules_are_rejected() {
    let wrong = RuleSet::parse(&["\
signed-division-as-shift: (sdiv x C) => (ashr x (log2 C))
sign-bit-as-power: (sdiv.exact x C) => (ashr x (log2 C))
constant-on-either-side: (udiv C x) => (lshr x (log2 C))
one-over-x: (udiv 1 x) => x
zero-minus-x: (sub 0 x) => x
foreign-low-half: (or (shl (zext (ashr x C)) D) (zext y:x)) => (sext x) if (eq C (sub width 1)) (eq D (zext width:x))
any-left-shift: (or (shl (zext (ashr x C)) D) (zext x)) => (sext x) if (eq C (sub width 1))
any-right-shift: (or (shl (zext (ashr x C)) D) (zext x)) => (sext x) if (eq D (zext width:x))
flag-from-nowhere: (sub x C) => (add.nsw x (neg C))
select-shields-poison: (select c x:1 0) => (and c x)
division-from-nowhere: (mul x 0) => (urem 0 x)
undef-read-twice: (shl x 1) => (add x x)"])
    .expect("the rules are well formed");
    let mut solver = Solver::new();
    for rule in wrong.rules() {
        assert!(rules::prove(&mut solver, rule, true).is_err(), "{} was accepted", rule.name);
    }
}

fn wrong_rewrites_are_rejected() {
    let function = |body: &str| support::parse(&format!("define i16 @f(i16 %x, i16 %y, i1 %c) {{\n{body}\n}}"));
    let narrow_sum = "%a = trunc i16 %x to i8\n%b = trunc i16 %y to i8\n%n = add i8 %a, %b\n%s = zext i8 %n to i16";
    let both_users = "%low = and i16 %s, 255\n%r = xor i16 %s, %low\nret i16 %r";
    let low_user = "%low = and i16 %s, 255\nret i16 %low";
    let guarded = "br i1 %c, label %yes, label %no\nyes:\n%q = udiv i16 1, %x\nret i16 %q\nno:\nret i16 0";
    let sum = "%s = add i16 %x, %y";
    let cases = [
        (true, format!("{sum}\n{low_user}"), format!("{narrow_sum}\n{low_user}")),
        (false, format!("{sum}\n{both_users}"), format!("{narrow_sum}\n{both_users}")),
        (false, format!("{sum}\n{low_user}"), format!("{}\n{low_user}", narrow_sum.replace("add", "add nuw"))),
        (
            false,
            "%m = and i16 %x, 255\n%r = shl nuw i16 %m, 8\nret i16 %r".into(),
            "%r = shl nuw i16 %x, 8\nret i16 %r".into(),
        ),
        (false, guarded.into(), "%q = udiv i16 1, %x\n%r = select i1 %c, i16 %q, i16 0\nret i16 %r".into()),
        (false, "%r = freeze i16 %x\nret i16 %r".into(), "ret i16 %x".into()),
        (true, "%r = freeze i16 poison\nret i16 %r".into(), "ret i16 7".into()),
        (true, "%r = udiv i16 %x, %x\nret i16 %r".into(), "ret i16 1".into()),
    ];
    let mut solver = Solver::new();
    for (is_right, before, after) in cases {
        let verdict = functions::refines(&mut solver, &function(&before), &function(&after));
        assert_eq!(verdict.is_ok(), is_right, "{before}\nbecame\n{after}\n{verdict:?}");
    }
}

fn every_identity_fires() {
    check_firing(&IDENTITIES, |module, name| wins(&IDENTITIES, module, name));
}

/// Whether a rule is the best of its set for some instruction.
fn wins(set: &RuleSet, module: &Module, name: &str) -> bool {
    let func = module.bodies.iter().next().expect("there is a function");
    func.all_insts()
        .filter_map(|inst| set.find(module, func, Operation::of(func, inst)))
        .any(|found| found.rule.name == name)
}

fn every_combining_rule_fires() {
    check_firing(&COMBINE, |module, name| {
        // `instcombine` takes some spellings of a sign extension apart before it sees their ends.
        combine(module.clone()).contains(&name) || wins(&SIGN_EXTENSION, module, name)
    });
}

/// Finds an instance of each rule on which it fires, and checks what `instcombine` makes of that.
fn check_firing(set: &RuleSet, fires: impl Fn(&Module, &str) -> bool) {
    let mut solver = Solver::new();
    let mut idle = Vec::new();
    for variants in set.rules().chunk_by(|left: &Rule, right| left.name == right.name) {
        let name = variants[0].name;
        let mut instances =
            (0..MAX_ATTEMPTS).filter_map(|seed| generate::instance(&variants[seed as usize % variants.len()], seed));
        match instances.find(|text| fires(&support::parse(text), name)) {
            Some(text) => check_pass(&mut solver, "instcombine", &text),
            None => idle.push(name),
        }
    }
    assert!(idle.is_empty(), "these rules never fire: {idle:?}");
}

/// What `instcombine` reports having done. It must come to an end by itself, with a well-formed result.
fn combine(mut module: Module) -> Vec<&'static str> {
    let journal = Journal::new(true, false);
    let env = Environment::default().reporting_to(&journal, "instcombine");
    let before = module.clone();
    module.bodies.iter_mut().for_each(|func| scrimp_opt::scalar::instcombine::run(func, &env.context(&module.view)));
    module.keep_promises();
    if let Err(error) = scrimp_ir::verify_module(&module) {
        panic!("{error} after instcombine on\n{}", scrimp_llvm::print::module(&before));
    }
    let done: Vec<_> = journal.take_counts().into_keys().map(|(_, what)| what).collect();
    assert!(
        !done.contains(&"functions left unfinished"),
        "{done:?} go round in\n{}",
        scrimp_llvm::print::module(&before)
    );
    done
}

fn arithmetic_passes_refine() {
    check_generated(&["instcombine", "instcombine", "local-opts", "int-narrowing", "sign-ext", "bdce"]);
    (0..2000 * scale()).for_each(|seed| drop(combine(support::parse(&generate::function(seed)))));
}

fn other_passes_refine() {
    check_generated(&["sccp", "correlated-propagation", "simplifycfg", "early-cse", "gvn"]);
}

fn check_generated(passes: &[&str]) {
    let mut solver = Solver::new();
    for (seed, pass) in (0..60 * scale() * passes.len() as u64).zip(passes.iter().cycle()) {
        check_pass(&mut solver, pass, &generate::function(seed));
    }
}

fn check_pass(solver: &mut Solver, pass: &str, text: &str) {
    let before = support::parse(text);
    let mut after = before.clone();
    support::run(&PassManager::default(), pass, &[], &mut after);
    let result = scrimp_llvm::print::module(&after);
    if result != scrimp_llvm::print::module(&before) {
        let verified = scrimp_ir::verify_module(&after).map_err(|error| error.to_string());
        if let Err(cause) = verified.and_then(|()| functions::refines(solver, &before, &after)) {
            panic!("{pass} turned\n{text}\ninto\n{result}\n{cause}");
        }
    }
}
