//! Runs passes that stay within one function.

use std::sync::Arc;

use scrimp_ir::{Block, Function, GlobalId, ModuleView, VerifyError, verify_function};

use super::change::{Settled, Version};
use super::pipeline::{Node, Step};
use super::watch::Subject;
use super::{PassManager, RunError, Watch};
use crate::analysis::loops::Loops;
use crate::analysis::regions::Regions;
use crate::{Journal, Pass, PassContext, PassKind};

/// The work on one function, which shares nothing changeable with that on the others.
pub(super) struct FunctionTask<'a> {
    manager: &'a PassManager<'a>,
    module: &'a ModuleView,
    journal: Journal,
    settled: Settled,
}

pub(super) struct Finished {
    pub id: GlobalId,
    pub journal: Journal,
    pub settled: Settled,
    pub outcome: Result<(), RunError>,
}

impl<'a> FunctionTask<'a> {
    pub fn new(manager: &'a PassManager<'a>, module: &'a ModuleView, settled: Settled) -> Self {
        FunctionTask { manager, module, journal: manager.journal(), settled }
    }

    pub fn run(mut self, func: &mut Function, nodes: &[Node], converging: bool) -> Finished {
        let outcome = self.nodes(func, nodes, converging);
        Finished { id: func.id, journal: self.journal, settled: self.settled, outcome }
    }

    fn nodes(&mut self, func: &mut Function, nodes: &[Node], converging: bool) -> Result<(), RunError> {
        for node in nodes {
            match node {
                Node::Pass(step) => self.step(func, step, converging && !step.pass.only_prints())?,
                &Node::Repeat { effort, .. } if effort > self.manager.effort => {}
                &Node::Repeat { rounds, until_unchanged, ref body, .. } => {
                    for _ in 0..rounds {
                        let before = Version::of(func);
                        self.nodes(func, body, converging || until_unchanged)?;
                        if until_unchanged && before == Version::of(func) {
                            break;
                        }
                    }
                }
                Node::Verify | Node::Sccs(_) => unreachable!("these reach further than one function"),
            }
        }
        Ok(())
    }

    fn step(&mut self, func: &mut Function, step: &Step, may_skip: bool) -> Result<(), RunError> {
        let module = self.module;
        let is_wanted = match step.pass.only_prints() {
            true => self.manager.watch.shows_function(module, func.id),
            false => !Pass::is_frozen(module, func.id),
        };
        if !is_wanted || (may_skip && self.settled.has(step, func)) {
            return Ok(());
        }
        let before = Version::of(func);
        self.manager.watched(step, &self.journal, &mut Body { func, module }, |body, env| {
            step.pass.run_on(body.func, &env.context(module));
        })?;
        if may_skip && before == Version::of(func) {
            self.settled.add(step, func);
        }
        Ok(())
    }
}

impl Pass {
    /// Runs on behalf of another pass. A crash names both.
    pub(crate) fn run_in_trial(&self, func: &mut Function, cx: &PassContext) {
        match cx.env.gate {
            Some(gate) => gate.step(self.name, cx.name(func.id), || self.run_on(func, cx)),
            None => self.run_on(func, cx),
        }
    }

    /// Runs a function, loop, region or block pass, or a printer, on one body. It may be a copy made for a trial.
    ///
    /// # Panics
    /// If the pass needs more than one function.
    pub fn run_on(&self, func: &mut Function, cx: &PassContext) {
        match self.kind {
            PassKind::Function(run) => run(func, cx),
            PassKind::FunctionPrinter(run) => run(func, cx),
            PassKind::Block(run) => {
                for block in func.blocks().collect::<Vec<Block>>() {
                    if func.has_block(block) {
                        run(func, block, cx);
                    }
                }
            }
            PassKind::Loop(run) => {
                let headers = |loops: &Loops| loops.innermost_first().map(|id| loops.header(id)).collect();
                each_part(func, Loops::new, headers, |func, loops, header| {
                    loops.headed_by(header).into_iter().for_each(|id| run(func, loops, id, cx));
                });
            }
            PassKind::Region(run) => {
                let ends = |tree: &Regions| tree.innermost_first().map(|id| (tree.entry(id), tree.exit(id))).collect();
                each_part(func, Regions::new, ends, |func, regions, (entry, exit)| {
                    regions.find(entry, exit).into_iter().for_each(|id| run(func, regions, id, cx));
                });
            }
            PassKind::Module(_) | PassKind::Scc(_) | PassKind::ModulePrinter(_) => {
                panic!("`{}` needs more than one function", self.name)
            }
        }
    }
}

/// Visits the parts that an analysis finds, by keys that outlast it, and repeats the analysis when an edge changes.
fn each_part<A, K>(
    func: &mut Function,
    analyze: fn(&Function) -> A,
    keys: impl FnOnce(&A) -> Vec<K>,
    visit: impl Fn(&mut Function, &A, K),
) {
    let (mut edges, mut analysis) = (func.dominators(), analyze(func));
    for key in keys(&analysis) {
        if !Arc::ptr_eq(&edges, &func.dominators()) {
            (edges, analysis) = (func.dominators(), analyze(func));
        }
        visit(func, &analysis, key);
    }
}

struct Body<'a> {
    func: &'a mut Function,
    module: &'a ModuleView,
}

impl Subject for Body<'_> {
    fn name(&self) -> String {
        self.module.name(self.func.id).to_string()
    }

    fn text(&self, watch: &Watch) -> Option<String> {
        watch.functions_text(self.module, [&*self.func])
    }

    fn each_function(&self, visit: &dyn Fn(&ModuleView, &Function)) {
        visit(self.module, self.func);
    }

    fn verify(&self) -> Result<(), VerifyError> {
        verify_function(self.func, self.module)
    }
}
