//! The variables of the source, as unoptimized IR shows them: scalar stack slots and globals, loaded and stored whole.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::{DebugRecordKind, Function, Inst, ModRef, ModuleView, Op, Type, Value};

use crate::print::FunctionPrinter;

/// The variables of one function, numbered from zero.
#[derive(Clone, Debug)]
pub struct Variables(IndexMap<Value, Variable, FxBuildHasher>);

/// A variable of the source.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Unique within the function. A global's starts with `@`.
    pub name: String,
    /// Whether calls, and accesses through pointers, may touch it.
    pub is_exposed: bool,
    pub is_global: bool,
    ty: Type,
}

/// What an instruction does to variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Loads(usize),
    Stores(usize),
    /// It may do this to any exposed variable.
    Indirect(ModRef),
}

impl Variables {
    /// Finds the variables, in the order of their first mention.
    pub fn new(func: &Function, module: &ModuleView, printer: &FunctionPrinter) -> Variables {
        let mut found = Variables(IndexMap::default());
        let (declared, mut times_used) = (declared_names(func, module), FxHashMap::default());
        for inst in func.all_insts() {
            let address = func.accessed_address(inst).unwrap_or(inst.into());
            let global = module.ctx.as_global(address).map(|id| &module[id]);
            let ty = match func.def(address) {
                Some((Op::Alloca { ty, .. }, &[count])) if func.ctx.as_i64(count) == Some(1) => Some(ty),
                _ => global.map(|global| global.value_type),
            };
            let Some(ty) = ty.filter(|ty| ty.is_scalar() && !found.0.contains_key(&address)) else { continue };
            let label = printer.operand(address);
            // clang keeps the parameter `%c` in the slot `%c.addr`.
            let stem = label.strip_prefix('%').filter(|_| global.is_none() && !func.name(address).is_empty());
            let stem = stem.map_or(&*label, |stem| stem.strip_suffix(".addr").unwrap_or(stem));
            let mut name = declared.get(&address).cloned().unwrap_or_else(|| stem.to_owned());
            let uses: &mut u32 = times_used.entry(name.clone()).or_default();
            *uses += 1;
            if *uses > 1 {
                name = format!("{name}#{uses}");
            }
            found.0.insert(address, Variable { name, is_exposed: global.is_some(), is_global: global.is_some(), ty });
        }
        for index in 0..found.0.len() {
            let address = *found.0.get_index(index).expect("the index is in range").0;
            found.0[index].is_exposed |= func.uses(address).any(|operand| {
                let is_address = operand.index == usize::from(matches!(func.op(operand.inst), Op::Store(_)));
                let is_whole_access = is_address && found.accessed_by(func, operand.inst).is_some();
                !is_whole_access && !is_hint(func, module, operand.inst)
            });
        }
        found
    }

    /// Every variable, in the order of their numbers.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Variable> {
        self.0.values()
    }

    /// The variable with a number.
    pub fn get(&self, number: usize) -> &Variable {
        &self.0[number]
    }

    /// The numbers of the variables that pass a test.
    pub fn numbers(&self, test: impl Fn(&Variable) -> bool) -> Vec<usize> {
        (0..self.0.len()).filter(|&number| test(self.get(number))).collect()
    }

    /// What an instruction does to variables.
    pub fn effect(&self, func: &Function, module: &ModuleView, inst: Inst) -> Effect {
        match (self.accessed_by(func, inst), func.op(inst)) {
            (Some(number), Op::Load(_)) => Effect::Loads(number),
            (Some(number), _) => Effect::Stores(number),
            (None, _) if is_hint(func, module, inst) => Effect::Indirect(ModRef::empty()),
            (None, _) => Effect::Indirect(module.memory_access(func, inst)),
        }
    }

    /// The SSA values that act as variables too: those that outlive their block, and the parameters that are not
    /// merely copied into a variable.
    pub fn temporaries(&self, func: &Function) -> IndexSet<Value, FxBuildHasher> {
        let is_kept = |&arg: &Value| func.users(arg).any(|user| self.accessed_by(func, user).is_none());
        let is_kept = |arg: &Value| is_kept(arg) || func.users(*arg).any(|user| func.block_of(user) != func.entry());
        let outlives_block = |&inst: &Inst| {
            let is_elsewhere = |user: Inst| func.op(user) == Op::Phi || func.block_of(user) != func.block_of(inst);
            !func.is_static_alloca(inst)
                && !self.0.contains_key(&Value::from(inst))
                && func.users(inst).any(is_elsewhere)
        };
        func.args().filter(is_kept).chain(func.all_insts().filter(outlives_block).map(Value::from)).collect()
    }

    fn accessed_by(&self, func: &Function, inst: Inst) -> Option<usize> {
        let ty = match func.op(inst) {
            Op::Load(_) => func.ty(inst),
            Op::Store(_) => func.ty(func.operand(inst, 0)),
            _ => return None,
        };
        let (number, _, variable) = self.0.get_full(&func.accessed_address(inst)?)?;
        (variable.ty == ty).then_some(number)
    }
}

fn is_hint(func: &Function, module: &ModuleView, inst: Inst) -> bool {
    module.called_intrinsic(func, inst).is_some_and(|intrinsic| intrinsic.is_hint())
}

/// The names that debug information gives to stack slots.
fn declared_names(func: &Function, module: &ModuleView) -> FxHashMap<Value, String> {
    let records = func.all_insts().flat_map(|inst| func.debug_records(inst));
    let names = records.filter(|record| matches!(record.kind, DebugRecordKind::Declare)).filter_map(|record| {
        let name = module.metadata.debug_node(record.subject)?.string("name")?;
        Some((func.debug_value(*record.values.first()?), func.ctx.text(name).to_string().escape_debug().to_string()))
    });
    names.collect()
}
