//! Writes down what each function's body shows, so that passes in its callers can rely on it.
//!
//! ```text
//! define i32 @get(ptr %p) { load, ret }    =>    (ptr readonly captures(none) %p) nounwind willreturn memory(argmem: read)
//! ```
//!
//! Callees come first. Functions that call one another are assumed to add nothing by those calls, which holds by
//! induction on the depth of a call for all but `willreturn`. Only a body that is sure to be the one that runs counts.

use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{
    AttrKind, AttrValue, Attribute, Attributes, Function, GlobalId, Inst, Intrinsic, MemoryEffects, ModRef, Module,
    ModuleView, Op, Value, ValueKind, fold,
};
use smallvec::{SmallVec, smallvec};

use crate::analysis::alias::{BlockOp, argument_effect};
use crate::analysis::call_graph::CallGraph;
use crate::analysis::pointer_use::{PointerUse, follow};
use crate::analysis::progress::must_progress;
use crate::utils::edges::returns;
use crate::{Environment, Pass};

/// How many values are visited to find what a pointer is based on.
const MAX_ORIGINS: usize = 32;

/// The pass `function-attrs`.
pub fn run(module: &mut Module, env: &Environment) {
    let graph = CallGraph::new(module);
    let Module { view, bodies } = module;
    for members in graph.sccs() {
        if members.iter().any(|&id| !view[id].linkage.is_exact() || Pass::is_frozen(view, id)) {
            continue;
        }
        let group = Group { module: view, graph: &graph, funcs: members.iter().map(|&id| &bodies[id]).collect() };
        for (&id, attributes) in members.iter().zip(group.infer()) {
            let attrs = view.ctx.attr_list(attributes);
            let info = view[id].as_function_mut().expect("only functions have bodies");
            env.count("functions described", usize::from(std::mem::replace(&mut info.attrs, attrs) != attrs));
        }
    }
    // A function is not active twice if none of its callers ever is.
    for &id in graph.sccs().flatten().rev() {
        let is_norecurse = |id| view.has_fn_attr(id, AttrKind::NoRecurse);
        let is_closed = view[id].linkage.is_local() && !graph.is_address_taken(id) && !graph.is_recursive(id);
        if is_closed && !is_norecurse(id) && graph.calls_to(id).iter().all(|site| is_norecurse(site.caller)) {
            let ctx = view.ctx.clone();
            let info = view[id].as_function_mut().expect("only functions have bodies");
            info.attrs =
                ctx.edit_attrs(info.attrs, |all| all.function = ctx.with_attr(all.function, AttrKind::NoRecurse));
        }
    }
}

/// Lets a function reach globals as it reaches its arguments, for when a pointer parameter has become a constant.
pub fn allow_arguments_as_globals(module: &mut ModuleView, id: GlobalId) {
    extend_access(module, id, MemoryEffects::ARGUMENTS, MemoryEffects::OTHER);
}

/// Lets a function reach its arguments as it reaches other memory, for when a loaded pointer has become a parameter.
pub fn allow_globals_as_arguments(module: &mut ModuleView, id: GlobalId) {
    extend_access(module, id, MemoryEffects::OTHER, MemoryEffects::ARGUMENTS);
}

fn extend_access(module: &mut ModuleView, id: GlobalId, from: u32, to: u32) {
    let ctx = module.ctx.clone();
    let Some(effects) = ctx.attr_int(module.attributes(id).function, AttrKind::Memory).map(MemoryEffects) else {
        return;
    };
    let memory = memory_attribute(add(effects, to, effects.at(from)));
    if let Some(info) = module[id].as_function_mut() {
        info.attrs = ctx.edit_attrs(info.attrs, |all| all.function = ctx.with_attr(all.function, memory));
    }
}

/// Functions that call one another.
struct Group<'a> {
    module: &'a ModuleView,
    graph: &'a CallGraph,
    funcs: Vec<&'a Function>,
}

impl Group<'_> {
    /// The new attributes of each member.
    fn infer(&self) -> Vec<Attributes> {
        let (module, ctx) = (self.module, &*self.module.ctx);
        let effects = self.memory();
        let is_nounwind = self.funcs.iter().all(|func| func.all_insts().all(|inst| !self.may_unwind(func, inst)));
        let pointers = self.pointer_parameters();
        let describe = |func: &&Function| {
            let mut all = module.attributes(func.id).clone();
            let declared = ctx.attr_int(all.function, AttrKind::Memory).unwrap_or(!0);
            let effects = MemoryEffects(effects.0 & declared);
            let is_alone = !self.graph.is_recursive(func.id);
            let results: Vec<Option<Value>> = returns(func).map(|ret| func.operands(ret).first().copied()).collect();
            let found = [
                (AttrKind::NoUnwind, is_nounwind),
                (AttrKind::NoReturn, results.is_empty()),
                (AttrKind::NoRecurse, is_alone && self.calls_only_norecurse(func)),
                (AttrKind::WillReturn, is_alone && !results.is_empty() && self.will_return(func, effects)),
            ];
            let found = found.into_iter().filter(|&(_, holds)| holds).map(|(kind, _)| kind.into());
            let memory = (effects != MemoryEffects::everywhere(ModRef::all())).then(|| memory_attribute(effects));
            all.function = ctx.attr_set(ctx.attrs(all.function).iter().cloned().chain(found).chain(memory));

            for index in 0..func.args().len() {
                if let Some(&usage) = pointers.get(&(func.id, index)) {
                    describe_pointer(module, &mut all, index, usage);
                }
                // LLVM takes `writable` for a lie where nothing may be written.
                if !effects.at(MemoryEffects::ARGUMENTS).contains(ModRef::WRITE) {
                    *all.param_mut(index) = ctx.without_attrs(all.param(index), &[AttrKind::Writable]);
                }
            }
            let is_constant = results.windows(2).all(|pair| pair[0] == pair[1]);
            if let Some(index) = results.first().and_then(|result| (*result)?.as_arg()).filter(|_| is_constant)
                && !all.params.iter().any(|&set| ctx.has_attr(set, AttrKind::Returned))
                && ![AttrKind::ByVal, AttrKind::StructRet].iter().any(|&kind| ctx.has_attr(all.param(index), kind))
            {
                *all.param_mut(index) = ctx.with_attr(all.param(index), AttrKind::Returned);
            }
            all
        };
        self.funcs.iter().map(describe).collect()
    }

    /// The member of the group that an instruction calls in the ordinary way.
    fn member_called(&self, func: &Function, inst: Inst) -> Option<GlobalId> {
        let (callee, info) = (func.callee(inst)?, func.call_info(inst)?);
        let is_plain = info.bundles.is_empty() && info.function_type == self.module[callee].value_type;
        (is_plain && self.graph.scc_index(callee) == self.graph.scc_index(func.id)).then_some(callee)
    }

    fn memory(&self) -> MemoryEffects {
        let (module, anything) = (self.module, MemoryEffects::everywhere(ModRef::all()));
        // The second is where the pointers lead that the members pass to one another.
        let (mut effects, mut passed) = (MemoryEffects(0), MemoryEffects(0));
        for (func, inst) in self.funcs.iter().flat_map(|func| func.all_insts().map(move |inst| (*func, inst))) {
            let through = |pointer, access| accessed_through(func, module, pointer, access).0;
            let pointer_args =
                || func.call_args(inst).iter().enumerate().filter(|(_, arg)| holds_pointers(func, **arg));
            effects.0 |= match func.op(inst) {
                Op::Load(access) if access.is_plain() => through(func.operand(inst, 0), ModRef::READ),
                Op::Store(access) if access.is_plain() => through(func.operand(inst, 1), ModRef::WRITE),
                op if op.call_sig().is_none() => MemoryEffects::everywhere(module.memory_access(func, inst)).0,
                _ if module.called_intrinsic(func, inst).is_some_and(Intrinsic::is_hint) => 0,
                _ if self.member_called(func, inst).is_some() => {
                    pointer_args().for_each(|(_, &arg)| passed.0 |= through(arg, ModRef::all()));
                    0
                }
                _ => match BlockOp::of(func, module, inst).filter(|_| !module.is_volatile_call(func, inst)) {
                    Some(block) if block.is_copy() => {
                        through(block.target, ModRef::WRITE) | through(block.source, ModRef::READ)
                    }
                    Some(block) => through(block.target, ModRef::WRITE),
                    None => {
                        let own = module.call_memory(func, inst);
                        let allowed = own.at(MemoryEffects::ARGUMENTS);
                        // What the callee reaches by other ways may be what one of our parameters points to.
                        let others = own.with(MemoryEffects::ARGUMENTS, own.at(MemoryEffects::OTHER));
                        pointer_args().fold(others.0, |all, (index, &arg)| {
                            all | through(arg, allowed & argument_effect(func, module, inst, index))
                        })
                    }
                },
            };
            if effects == anything {
                break;
            }
        }
        MemoryEffects(effects.0 | passed.0 & MemoryEffects::everywhere(effects.at(MemoryEffects::ARGUMENTS)).0)
    }

    fn may_unwind(&self, func: &Function, inst: Inst) -> bool {
        match func.op(inst) {
            Op::Call(..) => {
                let is_known = self.module.called_intrinsic(func, inst).is_some_and(|it| it != Intrinsic::Unknown);
                !is_known
                    && self.member_called(func, inst).is_none()
                    && !self.module.call_has_attr(func, inst, AttrKind::NoUnwind)
            }
            // An exception that no clause names passes a landing pad by.
            op => op == Op::Resume || op.is_exception_pad(),
        }
    }

    fn calls_only_norecurse(&self, func: &Function) -> bool {
        let is_harmless = |id: GlobalId| {
            self.module.has_fn_attr(id, AttrKind::NoRecurse)
                || self.module[id].intrinsic().is_some_and(|intrinsic| intrinsic != Intrinsic::Unknown)
                || (self.module[id].is_declaration() && self.module.has_fn_attr(id, AttrKind::NoCallback))
        };
        !self.graph.calls_indirectly(func.id)
            && self.graph.calls_in(func.id).iter().all(|site| is_harmless(site.callee))
    }

    fn will_return(&self, func: &Function, effects: MemoryEffects) -> bool {
        let continues = |inst| match func.op(inst) {
            Op::Invoke(_) | Op::CallBr(_) => false,
            _ => self.module.always_continues(func, inst),
        };
        if !func.all_insts().all(continues) {
            return false;
        }
        let tree = func.dominators();
        let is_silent = !effects.anywhere().contains(ModRef::WRITE);
        tree.reverse_postorder().iter().all(|&block| {
            let goes_back = func.succs(block).any(|target| tree.rpo_number(target) <= tree.rpo_number(block));
            !goes_back || (is_silent && must_progress(func, self.module, block))
        })
    }

    /// What becomes of each pointer parameter.
    fn pointer_parameters(&self) -> FxHashMap<(GlobalId, usize), PointerUse> {
        let mut usages = FxHashMap::default();
        // For each parameter, those that are passed on to it.
        let mut sources: FxHashMap<(GlobalId, usize), Vec<(GlobalId, usize)>> = FxHashMap::default();
        let mut pending = Vec::new();
        for func in &self.funcs {
            for (index, param) in func.args().enumerate().filter(|&(_, param)| func.ty(param).is_ptr()) {
                let mut total = PointerUse::default();
                follow(func, self.module, func.uses(param), |found, usage| {
                    let is_declared = |&callee: &GlobalId| {
                        (1..=func.ctx.signature(self.module[callee].value_type).params.len()).contains(&found.index)
                    };
                    match self.member_called(func, found.inst).filter(is_declared).filter(|_| usage.escapes) {
                        Some(callee) => sources.entry((callee, found.index - 1)).or_default().push((func.id, index)),
                        None => total = total.join(usage),
                    }
                });
                usages.insert((func.id, index), total);
                pending.push((func.id, index));
            }
        }
        while let Some(param) = pending.pop() {
            let usage = if usages[&param].is_returned { PointerUse::ESCAPE } else { usages[&param] };
            for &source in sources.get(&param).into_iter().flatten() {
                let joined = usages[&source].join(usage);
                pending.extend((usages.insert(source, joined) != Some(joined)).then_some(source));
            }
        }
        usages
    }
}

fn describe_pointer(module: &ModuleView, all: &mut Attributes, index: usize, usage: PointerUse) {
    use AttrKind::*;
    let (ctx, old) = (&*module.ctx, all.param(index));
    let is_in_callers_frame = ctx.has_attr(old, InAlloca) || ctx.has_attr(old, Preallocated);
    let Some(captures) = usage.captures().filter(|_| !is_in_callers_frame) else { return };
    let captures = captures & ctx.attr_int(old, Captures).unwrap_or(!0);
    let kinds = [(ReadNone, ModRef::empty()), (ReadOnly, ModRef::READ), (WriteOnly, ModRef::WRITE)];
    let declared = kinds.iter().filter(|(kind, _)| ctx.has_attr(old, *kind));
    let access = declared.fold(usage.access, |access, (_, allowed)| access & *allowed);
    let mut set = ctx.without_attrs(old, &[ReadNone, ReadOnly, WriteOnly]);
    if !access.contains(ModRef::WRITE) {
        set = ctx.without_attrs(set, &[Writable, Initializes]);
    }
    let kind = kinds.iter().find(|(_, allowed)| *allowed == access).map(|&(kind, _)| kind.into());
    let captures = Attribute::Keyword(Captures, AttrValue::Int(captures));
    *all.param_mut(index) = ctx.attr_set(ctx.attrs(set).iter().cloned().chain(kind).chain([captures]));
}

/// What callers see of an access through `pointer`.
fn accessed_through(func: &Function, module: &ModuleView, pointer: Value, access: ModRef) -> MemoryEffects {
    let elsewhere = |effects| add(add(effects, MemoryEffects::OTHER, access), MemoryEffects::ERRNO, access);
    let unknown = elsewhere(add(MemoryEffects(0), MemoryEffects::ARGUMENTS, access));
    let mut pending: SmallVec<[Value; 8]> = smallvec![pointer];
    let (mut effects, mut merges) = (MemoryEffects(0), FxHashSet::default());
    for _ in 0..MAX_ORIGINS {
        let Some(value) = pending.pop() else { return effects };
        match (value.kind(), func.def(value)) {
            (ValueKind::Arg(_), _) => effects = add(effects, MemoryEffects::ARGUMENTS, access),
            (ValueKind::Const(address), _) => match fold::global_offset(module, address) {
                Some((id, _)) if module[id].constant_content().is_some() => {}
                _ => effects = elsewhere(effects),
            },
            (_, Some((Op::Alloca { .. }, _))) => {}
            (_, Some((Op::Gep(_), &[base, ..]))) => pending.push(base),
            (_, Some((Op::Select, [_, arms @ ..]))) => pending.extend_from_slice(arms),
            (_, Some((Op::Phi, entries))) if entries.len() <= MAX_ORIGINS => {
                pending.extend(merges.insert(value).then_some(entries).into_iter().flatten().step_by(2).copied());
            }
            _ => break,
        }
    }
    unknown
}

fn holds_pointers(func: &Function, value: Value) -> bool {
    func.ctx.scalar_type(func.ty(value)).is_ptr()
}

fn add(effects: MemoryEffects, location: u32, access: ModRef) -> MemoryEffects {
    effects.with(location, effects.at(location) | access)
}

fn memory_attribute(effects: MemoryEffects) -> Attribute {
    Attribute::Keyword(AttrKind::Memory, AttrValue::Int(effects.0))
}
