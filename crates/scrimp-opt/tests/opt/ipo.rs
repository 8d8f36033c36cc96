//! What the cases cannot show about the whole-program passes.

use std::fmt::Write;

use scrimp_ir::{AttrKind, Function, ModuleView};
use scrimp_opt::ipo::inline::estimate;
use scrimp_opt::{PassManager, SizeOracle};

use crate::support;

trials![a_deep_chain_of_calls_collapses];

/// Stands in for a back end: the inliner's estimate, and two bytes for each extension that a function is promised.
pub struct Estimator;

impl SizeOracle for Estimator {
    fn function_size(&self, func: &Function, module: &ModuleView) -> u32 {
        let is_extended = |set| [AttrKind::ZeroExt, AttrKind::SignExt].iter().any(|&it| func.ctx.has_attr(set, it));
        let extensions = module.attributes(func.id).params.iter().filter(|&&set| is_extended(set)).count();
        estimate::function_bytes(func, module) as u32 + 2 * extensions as u32
    }
}

/// A chain of calls collapses into a few functions, in any number of threads alike, without deep recursion.
fn a_deep_chain_of_calls_collapses() {
    const DEPTH: usize = 5000;
    let mut text = "define internal void @f0(ptr %p) {\n  ret void\n}\n".to_owned();
    for level in 1..=DEPTH {
        let linkage = if level < DEPTH { "internal " } else { "" };
        let body = format!("store volatile i32 {level}, ptr %p\n  call void @f{}(ptr %p)", level - 1);
        writeln!(text, "define {linkage}void @f{level}(ptr %p) {{\n  {body}\n  ret void\n}}")
            .expect("a string takes any text");
    }
    let optimize = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started");
        let mut module = support::parse(&text);
        let manager = PassManager { oracle: Some(&Estimator), ..PassManager::default() };
        pool.install(|| support::run(&manager, "function-attrs,inline,verify", &[], &mut module));
        assert!(module.bodies.iter().count() < 10);
        scrimp_llvm::print::module(&module)
    };
    let result = optimize(1);
    assert_eq!(result.matches("store volatile").count(), DEPTH);
    assert!(result == optimize(3));
}
