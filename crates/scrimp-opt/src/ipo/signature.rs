//! Changes the parameters and the result of a function whose every call is in sight.

use scrimp_ir::{
    Attachments, AttrKind, AttrList, AttrSet, Builder, CallInfo, Context, EntitySet, Flags, Function, GlobalId, Inst,
    Intrinsic, Module, ModuleView, Op, Position, TailKind, Type, Use, Value,
};

use super::globaldce::named_in_assembly;
use crate::Pass;
use crate::analysis::call_graph::{CallGraph, CallSite};

/// The functions whose signature is nobody's business but that of the calls in this module.
pub fn reshapable_functions(module: &Module, graph: &CallGraph) -> EntitySet<GlobalId> {
    let in_assembly = named_in_assembly(module);
    let is_musttail = |func: &Function, call| matches!(func.op(call), Op::Call(_, TailKind::MustTail));
    let is_reshapable = |func: &&Function| {
        let (ctx, global, attrs) = (&*module.ctx, &module[func.id], module.attributes(func.id));
        let is_ordinary = |site: &CallSite| {
            let caller = &module.bodies[site.caller];
            let matches = |info: &CallInfo| {
                info.function_type == global.value_type
                    && Some(info.conv) == global.as_function().map(|own| own.conv)
                    && info.bundles.is_empty()
            };
            caller.call_info(site.inst).is_some_and(matches)
                && !is_musttail(caller, site.inst)
                && !Pass::is_frozen(module, site.caller)
        };
        let is_special = |&set: &AttrSet| {
            use AttrKind::*;
            [InAlloca, Preallocated, SwiftError, Nest].iter().any(|&kind| ctx.has_attr(set, kind))
        };
        let starts_varargs = |site: &CallSite| module[site.callee].intrinsic() == Some(Intrinsic::VaStart);
        let mut last_calls = crate::utils::edges::returns(func).filter_map(|ret| func.prev_inst(ret));
        global.linkage.is_local()
            && !graph.is_address_taken(func.id)
            && !in_assembly.contains(func.id)
            && !Pass::is_frozen(module, func.id)
            && ctx.attr_string(attrs.function, "interrupt").is_none()
            && !attrs.params.iter().any(is_special)
            && graph.calls_to(func.id).iter().all(is_ordinary)
            && !graph.calls_in(func.id).iter().any(starts_varargs)
            && !last_calls.any(|call| is_musttail(func, call))
    };
    let mut reshapable = EntitySet::new();
    reshapable.extend(module.bodies.iter().filter(is_reshapable).map(|func| func.id));
    reshapable
}

/// A new signature, without variable arguments.
pub struct Shape {
    ty: Type,
    /// The old position of each parameter that had one.
    origins: Vec<Option<usize>>,
    result_changes: bool,
}

impl Shape {
    /// The parameters of `func` at the positions `kept`, then `added`.
    pub fn new(func: &Function, kept: impl Iterator<Item = usize>, added: &[Type], result: Type) -> Shape {
        let mut origins: Vec<Option<usize>> = kept.map(Some).collect();
        let mut params: Vec<Type> = origins.iter().flatten().map(|&index| func.ty(Value::arg(index))).collect();
        params.extend(added);
        origins.resize(params.len(), None);
        Shape {
            ty: func.ctx.function_type(result, &params, false),
            origins,
            result_changes: result != func.return_type(),
        }
    }

    /// Gives a function this signature. The parameters that go must be unused; its `ret`s are left to the caller.
    pub fn apply(&self, func: &mut Function, module: &mut ModuleView) {
        func.change_signature(self.ty, &self.origins);
        let global = &mut module[func.id];
        global.value_type = self.ty;
        if let Some(info) = global.as_function_mut() {
            info.attrs = self.attributes(&func.ctx, info.attrs);
        }
    }

    /// Gives a call this signature, with `added` as the new arguments. If the result changes, `recover` builds the old
    /// one from the new, just after the call.
    pub fn apply_to_call(
        &self,
        func: &mut Function,
        call: Inst,
        added: &[Value],
        recover: impl FnOnce(&mut Builder, Value) -> Option<Value>,
    ) {
        let (ctx, old) = (func.ctx.clone(), func.operands(call));
        let kept = self.origins.iter().flatten().map(|&index| &old[index + 1]);
        let targets = &old[1 + func.call_args(call).len()..];
        let operands: Vec<Value> = old[..1].iter().chain(kept).chain(added).chain(targets).copied().collect();
        let info = func.call_info(call).expect("the instruction is a call");
        let info = CallInfo { function_type: self.ty, attrs: self.attributes(&ctx, info.attrs), ..info.clone() };
        func.set_operands(call, &operands);
        func.set_call_info(call, info);
        if !self.result_changes {
            return;
        }
        let position = match func.op(call) {
            Op::Invoke(_) => Position::Start(func.split_edge(Use { inst: call, index: operands.len() - 2 })),
            _ => Position::After(call),
        };
        // The users, debug records among them, wait on a stand-in while the call changes its type.
        let (old_type, stand_in) = (func.ty(call), func.create_inst(Op::Freeze, func.ty(call), &[]));
        func.replace_all_uses(call, stand_in);
        func.set_type(call, ctx.signature(self.ty).ret);
        func.set_name(call, "");
        func.set_attachments(call, Attachments::EMPTY);
        func.set_flags(call, Flags::empty());
        let recovered = recover(&mut Builder::new(func, position), call.into());
        if old_type != Type::VOID {
            func.replace_inst(stand_in, recovered.unwrap_or(ctx.poison(old_type).into()));
        }
    }

    fn attributes(&self, ctx: &Context, old: AttrList) -> AttrList {
        use AttrKind::*;
        ctx.edit_attrs(old, |all| {
            let moved = |(position, origin): (usize, &Option<usize>)| {
                let set = origin.map_or(AttrSet::EMPTY, |index| all.param(index));
                let set = if self.result_changes { ctx.without_attrs(set, &[Returned, StructRet]) } else { set };
                if position > 1 { ctx.without_attrs(set, &[StructRet]) } else { set }
            };
            all.params = self.origins.iter().enumerate().map(moved).collect();
            // These name parameters by position, or need a pointer as the result.
            all.function = ctx.without_attrs(all.function, &[AllocSize, AllocKind]);
            if self.result_changes {
                all.ret = AttrSet::EMPTY;
            }
        })
    }
}

/// The type of a result that is made of these parts: nothing, the one part, or a structure.
pub fn result_type(ctx: &Context, parts: &[Type]) -> Type {
    match parts {
        [] => Type::VOID,
        [only] => *only,
        _ => ctx.tuple_type(parts),
    }
}

/// Puts together a value of [`result_type`].
pub fn pack_result(builder: &mut Builder, parts: &[Value]) -> Option<Value> {
    if parts.len() < 2 {
        return parts.first().copied();
    }
    let types: Vec<Type> = parts.iter().map(|&part| builder.func.ty(part)).collect();
    let empty = builder.func.ctx.poison(builder.func.ctx.tuple_type(&types)).into();
    Some((0..).zip(parts).fold(empty, |whole, (index, &part)| builder.insert_value(whole, part, &[index])))
}

/// Takes apart a value of [`result_type`].
pub fn unpack_result(builder: &mut Builder, result: Value, count: usize) -> Vec<Value> {
    let part = |index| if count == 1 { result } else { builder.extract_value(result, &[index]) };
    (0..count as u32).map(part).collect()
}
