//! Runs pipelines.
//!
//! Consecutive function passes all run on one function while it is in the cache, and on several functions at once.
//! What they report is passed on in the order of the functions, so no output depends on the threads.

mod change;
mod crash;
mod function;
mod gate;
mod pipeline;
mod report;
mod watch;

use scrimp_ir::{GlobalId, Module, SecondaryMap, VerifyError, verify_module};

pub use crash::Crash;
pub use gate::Gate;
pub use pipeline::{PIPELINE_WORDS, Pipeline, PipelineError, closest_name};
pub use report::Report;
pub use watch::{ChangeStyle, Observer, Selection, Watch};

use crate::analysis::call_graph::CallGraph;
use crate::{Effort, Journal, Output, PassKind, SizeOracle};
use change::{Globals, Settled};
use function::FunctionTask;
use pipeline::{Node, Reach, Step};
use watch::Subject;

/// The settings with which pipelines run.
///
/// ```
/// use scrimp_opt::{PassManager, Pipeline};
///
/// let mut module = scrimp_ir::Module::new(scrimp_ir::Context::new());
/// let manager = PassManager { effort: "quick".parse()?, ..PassManager::default() };
/// manager.run(&Pipeline::link_time(), &mut module, &mut |output| eprintln!("{output:?}"))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct PassManager<'a> {
    pub effort: Effort,
    pub oracle: Option<&'a dyn SizeOracle>,
    pub gate: Option<&'a Gate>,
    pub watch: Watch,
    pub observer: Option<Observer<'a>>,
}

/// Why a pipeline stopped. The module is then in no state to be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RunError {
    /// `verify` found a fault.
    #[error("the module is not well formed: {0}")]
    Invalid(VerifyError),
    /// [`Watch::verify_each`] found a fault.
    #[error("the pass `{pass}` broke {target}: {cause}")]
    Broke { pass: &'static str, target: String, cause: VerifyError },
    #[error(transparent)]
    Panicked(Crash),
}

impl PassManager<'_> {
    /// Runs a pipeline on a well-formed module, and hands `sink` what there is to show as it arises.
    pub fn run(
        &self,
        pipeline: &Pipeline,
        module: &mut Module,
        sink: &mut dyn FnMut(Output),
    ) -> Result<Report, RunError> {
        let open = Gate::default();
        let manager = PassManager { gate: self.gate.or(Some(&open)), ..self.clone() };
        self.watch.opening(module).into_iter().for_each(|text| sink(Output::Text(text)));
        let mut run = Run { manager: &manager, module, sink, report: Report::default(), settled: SecondaryMap::new() };
        run.nodes(&pipeline.0, None, false)?;
        Ok(run.report)
    }

    fn gate(&self) -> &Gate {
        self.gate.expect("`run` supplies a gate")
    }

    fn journal(&self) -> Journal {
        Journal::new(self.watch.stats, self.watch.remarks)
    }
}

struct Run<'a> {
    manager: &'a PassManager<'a>,
    module: &'a mut Module,
    sink: &'a mut dyn FnMut(Output),
    report: Report,
    settled: SecondaryMap<GlobalId, Settled>,
}

/// One component of the call graph, or `None` for the whole module.
type Scope<'a> = Option<&'a [GlobalId]>;

impl Run<'_> {
    /// `converging` says that the nodes are inside a `fixpoint`, where a pass with nothing new to look at is skipped.
    fn nodes(&mut self, nodes: &[Node], scope: Scope, converging: bool) -> Result<(), RunError> {
        for run in nodes.chunk_by(|first, second| first.reach().max(second.reach()) == Reach::Function) {
            match &run[0] {
                node if node.reach() == Reach::Function => self.functions(run, scope, converging)?,
                node if node.reach() == Reach::Scc && scope.is_none() => self.sccs(run, converging)?,
                Node::Sccs(body) => self.sccs(body, converging)?,
                Node::Verify => verify_module(self.module).map_err(RunError::Invalid)?,
                Node::Pass(step) if scope.is_some() => self.wide_pass(step, scope)?,
                Node::Pass(step) => self.minding_globals(|run| run.wide_pass(step, None))?,
                &Node::Repeat { effort, .. } if effort > self.manager.effort => {}
                &Node::Repeat { rounds, until_unchanged, ref body, .. } => {
                    for _ in 0..rounds {
                        let before = until_unchanged.then(|| change::state(self.module, scope));
                        self.nodes(body, scope, converging || until_unchanged)?;
                        if before.is_some_and(|before| before == change::state(self.module, scope)) {
                            break;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn functions(&mut self, nodes: &[Node], scope: Scope, converging: bool) -> Result<(), RunError> {
        let Module { view, bodies } = &mut *self.module;
        let manager = self.manager;
        let mut task = |id| FunctionTask::new(manager, view, std::mem::take(&mut self.settled[id]));
        let finished: Vec<_> = match scope {
            Some(members) => {
                let run = |&id| bodies.get_mut(id).map(|func| task(id).run(func, nodes, converging));
                members.iter().filter_map(run).collect()
            }
            None => {
                let mut rank = SecondaryMap::new();
                view.globals().enumerate().for_each(|(position, (id, _))| rank[id] = position);
                let mut tasks: Vec<_> = bodies.iter_mut().map(|func| (task(func.id), func)).collect();
                tasks.sort_by_key(|(_, func)| rank[func.id]);
                manager.gate().map(tasks, |(task, func)| task.run(func, nodes, converging))
            }
        };
        for task in finished {
            self.settled[task.id] = task.settled;
            self.pass_on(&task.journal);
            task.outcome?;
        }
        self.module.keep_promises();
        Ok(())
    }

    fn sccs(&mut self, nodes: &[Node], converging: bool) -> Result<(), RunError> {
        let graph = CallGraph::new(self.module);
        self.minding_globals(|run| {
            graph.sccs().try_for_each(|members| {
                let mut members = members.to_vec();
                members.retain(|&id| run.module.bodies.get(id).is_some());
                if members.is_empty() { Ok(()) } else { run.nodes(nodes, Some(&members), converging) }
            })
        })
    }

    /// Runs a pass over a module or a component.
    fn wide_pass(&mut self, step: &Step, scope: Scope) -> Result<(), RunError> {
        let journal = self.manager.journal();
        let mut subject = Wide { module: self.module, scope };
        let outcome = self.manager.watched(step, &journal, &mut subject, |Wide { module, scope }, env| {
            match step.pass.kind {
                PassKind::Module(run) => run(module, env),
                PassKind::ModulePrinter(run) => run(module, env),
                PassKind::Scc(run) => run(module, scope.expect("the pass is run on a component"), env),
                _ => unreachable!("a function pass reaches no further than its function"),
            }
            module.keep_promises();
            journal.sort_remarks();
        });
        scope.into_iter().flatten().for_each(|&id| self.settled[id] = Settled::default());
        self.pass_on(&journal);
        outcome
    }

    /// A function pass reads the globals too, so a change to one of them gives it something new to look at.
    fn minding_globals(&mut self, work: impl FnOnce(&mut Self) -> Result<(), RunError>) -> Result<(), RunError> {
        let before = Globals::of(self.module);
        work(self)?;
        if before.any_altered(self.module) {
            self.settled.clear();
        }
        Ok(())
    }

    fn pass_on(&mut self, journal: &Journal) {
        self.report.add(journal);
        journal.take_output().into_iter().for_each(&mut *self.sink);
    }
}

struct Wide<'a> {
    module: &'a mut Module,
    scope: Scope<'a>,
}

impl Wide<'_> {
    fn bodies(&self) -> Vec<&scrimp_ir::Function> {
        let ids = self.scope.map_or_else(|| self.module.global_ids(), <[_]>::to_vec);
        ids.into_iter().filter_map(|id| self.module.bodies.get(id)).collect()
    }
}

impl Subject for Wide<'_> {
    fn name(&self) -> String {
        let names = || self.bodies().iter().map(|func| self.module.name(func.id).to_string()).collect::<Vec<_>>();
        self.scope.map_or_else(|| "[module]".to_owned(), |_| format!("({})", names().join(", ")))
    }

    fn text(&self, watch: &Watch) -> Option<String> {
        match self.scope {
            None => watch.module_text(self.module),
            Some(_) => watch.functions_text(self.module, self.bodies()),
        }
    }

    fn each_function(&self, visit: &dyn Fn(&scrimp_ir::ModuleView, &scrimp_ir::Function)) {
        self.bodies().into_iter().for_each(|func| visit(self.module, func));
    }

    fn verify(&self) -> Result<(), VerifyError> {
        match self.scope {
            None => verify_module(self.module),
            Some(_) => self.bodies().iter().try_for_each(|func| scrimp_ir::verify_function(func, self.module)),
        }
    }
}
