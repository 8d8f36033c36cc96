//! What the passes that decide by trial share: tidying a changed function, measuring it, and a budget for both.
//!
//! The budget counts instructions and grows with the module, so the result depends on neither clock nor threads.

use indexmap::IndexSet;
use rayon::prelude::*;
use scrimp_ir::{Function, GlobalId, Module, ModuleView, SecondaryMap};

use crate::{Effort, Environment, PASSES, Pass, SizeOracle, presets};

/// A round is this many instructions and a share of the module's. Trials gain the most, in proportion, on small ones.
const ROUND: usize = 5_000;
const MODULE_SHARE: usize = 5;
/// With fewer instructions than this, a module gets the budget of `max`: it runs out of candidates soon enough.
const SMALL_MODULE: usize = 2_500;
/// How many times the budget of `normal` that of `max` is.
const MAX_EFFORT_FACTOR: usize = 40;

/// Measures the functions of a module, and remembers their sizes.
pub struct Scales<'a> {
    oracle: &'a dyn SizeOracle,
    env: Environment<'a>,
    tidying: Vec<&'static Pass>,
    sizes: SecondaryMap<GlobalId, Option<u32>>,
    /// The instructions that may still be tidied and compiled.
    budget: usize,
}

impl<'a> Scales<'a> {
    /// Scales with a budget of so many `rounds` at normal effort. `None` if there are to be no trials.
    pub fn new(module: &Module, env: &Environment<'a>, rounds: usize) -> Option<Scales<'a>> {
        let oracle = env.oracle.filter(|_| env.effort > Effort::Quick && !env.is_disabled("trials"))?;
        let size = module.bodies.iter().map(Function::inst_count).sum::<usize>();
        let budget = (ROUND + size / MODULE_SHARE)
            * rounds
            * if env.effort == Effort::Max || size < SMALL_MODULE { MAX_EFFORT_FACTOR } else { 1 };
        let is_wanted = |name: &&&str| !env.is_disabled(name);
        let find =
            |name: &&str| PASSES.iter().find(|pass| pass.name == *name).expect("the presets name built-in passes");
        let tidying = presets::TIDY.iter().filter(is_wanted).map(find).collect();
        Some(Scales { oracle, env: env.quiet(), tidying, sizes: SecondaryMap::new(), budget })
    }

    /// The same scales, for changes that leave nothing to tidy.
    pub fn without_tidying(self) -> Self {
        Scales { tidying: Vec::new(), ..self }
    }

    /// Forgets the sizes of functions that have changed.
    pub fn forget(&mut self, ids: &[GlobalId]) {
        ids.iter().for_each(|&id| self.sizes[id] = None);
    }

    /// Whether unlikely candidates deserve a trial too.
    pub fn is_thorough(&self) -> bool {
        self.env.effort == Effort::Max
    }

    /// Whether the budget is used up.
    pub fn is_spent(&self) -> bool {
        self.budget == 0
    }

    /// Pays for a trial of so many instructions, if the budget allows.
    pub fn spend(&mut self, cost: usize) -> bool {
        self.budget.checked_sub(cost).inspect(|&rest| self.budget = rest).is_some()
    }

    /// The highest cost of a trial such that all the cheaper ones take half the budget. Measuring the functions as they
    /// are, and tidying those that change, takes the rest.
    pub fn dearest_affordable(&self, mut costs: Vec<usize>) -> usize {
        costs.sort_unstable();
        let mut total = 0;
        let too_dear = costs.into_iter().find(|cost| {
            total += cost;
            total > self.budget / 2
        });
        too_dear.unwrap_or(usize::MAX)
    }

    /// Measures those of the functions whose size is not known.
    pub fn weigh(&mut self, module: &Module, ids: impl Iterator<Item = GlobalId>) {
        let unknown: IndexSet<GlobalId> = ids.filter(|&id| self.sizes[id].is_none()).collect();
        let unknown: Vec<&Function> = unknown.iter().map(|&id| &module.bodies[id]).collect();
        let sizes: Vec<u32> =
            unknown.par_iter().with_max_len(1).map(|func| self.oracle.function_size(func, module)).collect();
        for (func, size) in unknown.into_iter().zip(sizes) {
            self.sizes[func.id] = Some(size);
            self.budget = self.budget.saturating_sub(func.inst_count() / 2);
        }
    }

    /// The size of a function that has been weighed; else zero.
    pub fn size(&self, id: GlobalId) -> u32 {
        self.sizes[id].unwrap_or(0)
    }

    /// The size of a copy once the passes that usually follow have run on it.
    pub fn tidy_and_measure(&self, func: &mut Function, module: &ModuleView) -> u32 {
        self.tidy(func, module);
        self.oracle.function_size(func, module)
    }

    /// Tidies functions of the module that have changed, and forgets their sizes.
    pub fn tidy_all(&mut self, module: &mut Module, ids: &[GlobalId]) {
        in_parallel(module, ids, |func, module| self.tidy(func, module));
        for &id in ids {
            self.sizes[id] = None;
            self.budget = self.budget.saturating_sub(module.bodies[id].inst_count() / 2);
        }
    }

    /// Makes a change that touches only the bodies and attributes of `ids`, and undoes it unless it saves bytes. `edit`
    /// returns the functions that it added. Returns whether the change stays, or `None` if the budget forbade a trial.
    pub fn attempt(
        &mut self,
        module: &mut Module,
        ids: &[GlobalId],
        edit: impl FnOnce(&mut Module) -> Vec<GlobalId>,
    ) -> Option<bool> {
        self.spend(ids.iter().map(|&id| module.bodies[id].inst_count()).sum()).then_some(())?;
        self.weigh(module, ids.iter().copied());
        let before: u32 = ids.iter().map(|&id| self.size(id)).fold(0, u32::saturating_add);
        let saved: Vec<_> = ids.iter().map(|&id| (module[id].clone(), module.bodies[id].clone())).collect();
        let added = edit(module);
        let touched: Vec<GlobalId> = ids.iter().chain(&added).copied().collect();
        let sizes = in_parallel(module, &touched, |func, module| self.tidy_and_measure(func, module));
        let is_smaller = sizes.iter().copied().fold(0, u32::saturating_add) < before;
        if is_smaller {
            touched.into_iter().zip(sizes).for_each(|(id, size)| self.sizes[id] = Some(size));
        } else {
            for (global, body) in saved {
                module[body.id] = global;
                module.set_body(body);
            }
            added.into_iter().for_each(|id| _ = module.remove_global(id));
        }
        Some(is_smaller)
    }

    fn tidy(&self, func: &mut Function, module: &ModuleView) {
        let cx = self.env.context(module);
        self.tidying.iter().for_each(|pass| pass.run_in_trial(func, &cx));
    }
}

/// Works on some bodies at once, in time that does not depend on how many others there are.
fn in_parallel<R: Send>(
    module: &mut Module,
    ids: &[GlobalId],
    work: impl Fn(&mut Function, &ModuleView) -> R + Sync,
) -> Vec<R> {
    let stand_in = |func: &Function| Function::new(func.ctx.clone(), func.id, func.function_type());
    let mut funcs: Vec<Function> = ids.iter().map(|&id| stand_in(&module.bodies[id])).collect();
    let exchange = |module: &mut Module, funcs: &mut [Function]| {
        funcs.iter_mut().for_each(|func| std::mem::swap(&mut module.bodies[func.id], func));
    };
    exchange(module, &mut funcs);
    let results = funcs.par_iter_mut().with_max_len(1).map(|func| work(func, module)).collect();
    exchange(module, &mut funcs);
    results
}
