//! Removes the parameters, results, members of results and variable arguments that nothing needs.
//!
//! ```text
//! define internal i32 @f(i32 %used, i32 %unused)    =>    define internal void @f(i32 %used)
//! ```
//!
//! Need spreads backwards from the instructions with effects, through operands, from a parameter to its arguments and
//! from a call to the `ret`s of its callee. So a value that only goes round a recursion is not needed. A function that
//! must keep its signature is passed `poison` for what it ignores, which takes no instruction.

use scrimp_ir::{
    AttrKind, Builder, CallInfo, EntityRef, EntitySet, Function, GlobalId, Inst, Module, Op, SecondaryMap, Type,
    TypeKind, Value, ValueKind,
};

use super::signature::{Shape, pack_result, reshapable_functions, result_type, unpack_result};
use crate::analysis::call_graph::CallGraph;
use crate::utils::edges::returns;
use crate::utils::promises::UNDEFINED_IF_BROKEN;
use crate::{Environment, Pass};

/// The pass `deadargelim`.
pub fn run(module: &mut Module, env: &Environment) {
    let graph = CallGraph::new(module);
    let reshapable = reshapable_functions(module, &graph);
    let needs =
        Solver { module, graph: &graph, reshapable: &reshapable, needs: SecondaryMap::new(), pending: Vec::new() };
    let needs = needs.solve();
    let is_wasteful = |id: GlobalId| {
        let is_varargs = module.ctx.signature(module[id].value_type).varargs;
        is_varargs || needs[id].params.iter().chain(&needs[id].results).any(|is_needed| !is_needed)
    };
    let ids: Vec<GlobalId> = module.bodies.iter().map(|func| func.id).collect();
    let wasteful: Vec<GlobalId> =
        ids.iter().copied().filter(|&id| reshapable.contains(id) && is_wasteful(id)).collect();
    for &id in ids.iter().filter(|&&id| !reshapable.contains(id)) {
        pass_poison(module, &graph, id, env);
    }
    if wasteful.is_empty() {
        return;
    }
    // What is not needed may use what is about to go, and need not tolerate poison.
    for func in module.bodies.iter_mut().filter(|func| !Pass::is_frozen(&module.view, func.id)) {
        let unneeded: Vec<Inst> = func.all_insts().filter(|inst| !needs[func.id].insts[inst.index()]).collect();
        unneeded.into_iter().for_each(|inst| func.erase(inst));
    }
    for id in wasteful {
        let removed = |needed: &[bool]| needed.iter().filter(|is_needed| !**is_needed).count();
        env.count("parameters removed", removed(&needs[id].params));
        env.count("results removed", removed(&needs[id].results));
        shrink(module, &graph, id, &needs[id]);
    }
}

#[derive(Clone, Default)]
struct Needs {
    params: Vec<bool>,
    /// One for each member of a structure, or else one for the whole result.
    results: Vec<bool>,
    /// The instructions that must run, and those whose whole result is read.
    insts: Vec<bool>,
    values: Vec<bool>,
}

struct Solver<'a> {
    module: &'a Module,
    graph: &'a CallGraph,
    reshapable: &'a EntitySet<GlobalId>,
    needs: SecondaryMap<GlobalId, Needs>,
    pending: Vec<(GlobalId, Value)>,
}

impl Solver<'_> {
    fn solve(mut self) -> SecondaryMap<GlobalId, Needs> {
        let module = self.module;
        for func in module.bodies.iter() {
            let (params, results) = (vec![false; func.args().len()], vec![false; result_parts(func).len()]);
            let insts = vec![false; func.inst_capacity()];
            self.needs[func.id] = Needs { params, results, values: insts.clone(), insts };
        }
        for func in module.bodies.iter() {
            let is_frozen = Pass::is_frozen(module, func.id);
            for inst in func.all_insts().filter(|&inst| is_frozen || module.has_side_effects(func, inst)) {
                self.need_inst(func, inst);
            }
        }
        while let Some((id, value)) = self.pending.pop() {
            let func = &module.bodies[id];
            match value.kind() {
                ValueKind::Arg(index) => self.need_param(id, index),
                ValueKind::Inst(inst) if !std::mem::replace(&mut self.needs[id].values[inst.index()], true) => {
                    self.need_inst(func, inst);
                    if let Some(callee) = self.reshapable_callee(func, inst) {
                        (0..self.needs[callee].results.len()).for_each(|part| self.need_result(callee, part));
                    }
                }
                _ => {}
            }
        }
        self.needs
    }

    fn reshapable_callee(&self, func: &Function, inst: Inst) -> Option<GlobalId> {
        func.callee(inst).filter(|&callee| self.reshapable.contains(callee))
    }

    fn need_inst(&mut self, func: &Function, inst: Inst) {
        if std::mem::replace(&mut self.needs[func.id].insts[inst.index()], true) {
            return;
        }
        let operands = func.operands(inst);
        if let Some(callee) = self.reshapable_callee(func, inst) {
            let args = func.call_args(inst).iter().zip(&self.needs[callee].params);
            self.pending.extend(args.filter(|(_, is_needed)| **is_needed).map(|(&arg, _)| (func.id, arg)));
        } else if let Op::ExtractValue(indices) = func.op(inst)
            && let Some(call) = operands[0].as_inst()
            && let Some(callee) = self.reshapable_callee(func, call)
        {
            self.need_inst(func, call);
            let is_split = self.needs[callee].results.len() > 1;
            self.need_result(callee, if is_split { func.ctx.path(indices)[0] as usize } else { 0 });
        } else if func.op(inst) != Op::Ret || !self.reshapable.contains(func.id) {
            self.pending.extend(operands.iter().filter(|operand| !operand.is_const()).map(|&it| (func.id, it)));
        }
    }

    fn need_param(&mut self, id: GlobalId, index: usize) {
        if !std::mem::replace(&mut self.needs[id].params[index], true) && self.reshapable.contains(id) {
            let sites = self.graph.calls_to(id).iter().filter(|site| self.needs[site.caller].insts[site.inst.index()]);
            let bodies = &self.module.bodies;
            self.pending.extend(sites.map(|site| (site.caller, bodies[site.caller].operand(site.inst, index + 1))));
        }
    }

    fn need_result(&mut self, id: GlobalId, part: usize) {
        let (func, results) = (&self.module.bodies[id], &mut self.needs[id].results);
        if !results[part] && !results.contains(&true) {
            self.pending.extend(returns(func).map(|ret| (id, func.operand(ret, 0))));
        }
        results[part] = true;
    }
}

fn result_parts(func: &Function) -> Vec<Type> {
    match func.ctx.type_kind(func.return_type()) {
        TypeKind::Void => Vec::new(),
        TypeKind::Struct(tuple) if tuple.fields.len() > 1 => tuple.fields.to_vec(),
        TypeKind::Array { element, len: len @ 2..=16 } => vec![element; len as usize],
        _ => vec![func.return_type()],
    }
}

fn shrink(module: &mut Module, graph: &CallGraph, id: GlobalId, needs: &Needs) {
    let Module { view, bodies } = module;
    let (func, ctx) = (&mut bodies[id], view.ctx.clone());
    let (old_result, parts) = (func.return_type(), result_parts(func));
    let kept: Vec<u32> = (0..parts.len() as u32).filter(|&part| needs.results[part as usize]).collect();
    let types: Vec<Type> = kept.iter().map(|&part| parts[part as usize]).collect();
    let result = if kept.len() == parts.len() { old_result } else { result_type(&ctx, &types) };
    let shape = Shape::new(func, (0..needs.params.len()).filter(|&index| needs.params[index]), &[], result);
    for param in func.args().zip(&needs.params).filter(|(_, is_needed)| !**is_needed).map(|(param, _)| param) {
        func.replace_all_uses(param, ctx.poison(func.ty(param)));
    }
    shape.apply(func, view);
    for ret in returns(func).filter(|_| result != old_result).collect::<Vec<Inst>>() {
        let (whole, mut builder) = (func.operand(ret, 0), Builder::before(func, ret));
        let members: Vec<Value> = kept.iter().map(|&part| builder.extract_value(whole, &[part])).collect();
        let packed = pack_result(&mut builder, &members);
        func.set_operands(ret, packed.as_slice());
    }
    for site in graph.calls_to(id) {
        if bodies[site.caller].has_inst(site.inst) {
            shape.apply_to_call(&mut bodies[site.caller], site.inst, &[], |builder, new| {
                let members = kept.iter().zip(unpack_result(builder, new, kept.len()));
                let empty = ctx.poison(old_result).into();
                Some(members.fold(empty, |whole, (&part, member)| builder.insert_value(whole, member, &[part])))
            });
        }
    }
}

/// Makes the direct calls of a function pass `poison` for the parameters that it ignores.
fn pass_poison(module: &mut Module, graph: &CallGraph, id: GlobalId, env: &Environment) {
    use AttrKind::*;
    let Module { view, bodies } = module;
    let ctx = view.ctx.clone();
    if !view[id].linkage.is_exact() || Pass::is_frozen(view, id) {
        return;
    }
    let is_plain = |index| {
        let set = view.attributes(id).param(index);
        ![ByVal, InAlloca, Preallocated, SwiftError, StructRet, Returned].iter().any(|&kind| ctx.has_attr(set, kind))
    };
    let is_ignored = |&index: &usize| bodies[id].is_unused(Value::arg(index)) && is_plain(index);
    let ignored: Vec<usize> = (0..bodies[id].args().len()).filter(is_ignored).collect();
    let tolerate_poison = |attrs| {
        ctx.edit_attrs(attrs, |all| {
            ignored.iter().for_each(|&it| *all.param_mut(it) = ctx.without_attrs(all.param(it), UNDEFINED_IF_BROKEN));
        })
    };
    for site in graph.calls_to(id).iter().filter(|_| !ignored.is_empty()) {
        let func = &mut bodies[site.caller];
        let info = func.call_info(site.inst).expect("the instruction is a call").clone();
        if info.function_type != view[id].value_type || Pass::is_frozen(view, site.caller) {
            continue;
        }
        for &index in &ignored {
            let argument = func.operand(site.inst, index + 1);
            env.count("arguments replaced by poison", usize::from(!ctx.is_undefined(argument)));
            func.set_operand(site.inst, index + 1, ctx.poison(func.ty(argument)));
        }
        func.set_call_info(site.inst, CallInfo { attrs: tolerate_poison(info.attrs), ..info });
        if let Some(own) = view[id].as_function_mut() {
            own.attrs = tolerate_poison(own.attrs);
        }
    }
}
