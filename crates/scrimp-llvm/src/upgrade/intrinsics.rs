//! Intrinsics whose names or parameters have changed. Those of particular targets are left for LLVM to upgrade.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use scrimp_ir::{
    Align, AttrKind, AttrList, AttrValue, Attribute, CallInfo, CastOp, Const, Context, Function, FunctionType,
    GlobalId, Inst, Module, Op, Type, TypeKind, Value,
};

/// Beginnings of names, and what they have become.
const RENAMED: &[(&str, &str)] = &[
    ("experimental.vector.reduce.v2.", "vector.reduce."),
    ("experimental.vector.reduce.", "vector.reduce."),
    ("experimental.vector.insert.", "vector.insert."),
    ("experimental.vector.extract.", "vector.extract."),
    ("experimental.vector.reverse.", "vector.reverse."),
    ("experimental.stepvector.", "stepvector."),
    ("flt.rounds", "get.rounding"),
    ("invariant.group.barrier", "launder.invariant.group"),
];

/// Stands for the result among the positions of parameters.
const RESULT: usize = usize::MAX;

/// Intrinsics whose names have gained types, and where in the new signature those types are.
const OVERLOADS: &[(&str, &[usize])] = &[
    ("lifetime.start", &[0]),
    ("lifetime.end", &[0]),
    ("invariant.start", &[1]),
    ("invariant.end", &[2]),
    ("launder.invariant.group", &[0]),
    ("va_start", &[0]),
    ("va_end", &[0]),
    ("va_copy", &[0]),
    ("stacksave", &[RESULT]),
    ("stackrestore", &[0]),
    ("frameaddress", &[RESULT]),
    ("addressofreturnaddress", &[RESULT]),
    ("sponentry", &[RESULT]),
    ("thread.pointer", &[RESULT]),
    ("prefetch", &[0]),
    ("eh.typeid.for", &[0]),
    ("objectsize", &[RESULT, 0]),
    ("annotation", &[0, 1]),
    ("ptr.annotation", &[0, 1]),
    ("var.annotation", &[0, 1]),
];

/// How the parameters have changed.
#[derive(Clone)]
enum Change {
    None,
    /// There are new ones at the end, for which old calls pass these.
    Added(Vec<Const>),
    /// A lifetime marker no longer has a size.
    SizeDropped,
    /// The alignment at a position has become an attribute of other parameters.
    AlignmentMoved(usize, &'static [usize]),
    /// The pointer at a position needs an `elementtype`, which only the old name tells.
    PointeeNamed(usize, Type),
}

struct Replacement {
    old_type: Type,
    new: GlobalId,
    change: Change,
}

pub(super) fn upgrade(module: &mut Module) {
    let ctx = &*module.ctx.clone();
    let (mut replacements, mut obsolete) = (FxHashMap::default(), Vec::new());
    for id in module.global_ids() {
        let old = &module[id];
        let (Some(_), true, TypeKind::Function(signature)) =
            (old.intrinsic(), old.is_declaration(), ctx.type_kind(old.value_type))
        else {
            continue;
        };
        if module.name(id).starts_with(b"llvm.dbg.") {
            obsolete.push(id);
            continue;
        }
        let Some(old_name) = ctx.text(old.name()).to_str().ok().and_then(|name| name.strip_prefix("llvm.")) else {
            continue;
        };
        let change = change(ctx, old_name, signature);
        let mut params = signature.params.to_vec();
        change.apply(&mut params, |added| ctx.constant(added).ty);
        let name = current_name(old_name, signature.ret, &params);
        if name == old_name && matches!(change, Change::None) {
            continue;
        }
        let (name, mut new) = (format!("llvm.{name}"), old.clone());
        let old_type =
            std::mem::replace(&mut new.value_type, ctx.function_type(signature.ret, &params, signature.varargs));
        new.as_function_mut().into_iter().for_each(|info| info.attrs = change.apply_to_attributes(ctx, info.attrs));
        module.rename(id, scrimp_ir::Str::EMPTY);
        let new = module.find(&name).unwrap_or_else(|| {
            let added = module.add_global(new);
            module.rename(added, ctx.intern(&name));
            added
        });
        replacements.insert(id, Replacement { old_type, new, change });
        obsolete.push(id);
    }
    if !replacements.is_empty() {
        for func in module.bodies.iter_mut() {
            let calls = func.all_insts().filter(|&inst| !func.operands(inst).is_empty());
            let calls: Vec<_> = calls.filter_map(|inst| Some((inst, replacements.get(&func.callee(inst)?)?))).collect();
            for (call, replacement) in calls {
                replacement.rewrite(func, call, module.view.address(replacement.new));
            }
        }
    }
    // The verifier reports whatever still uses one, such as a call with the wrong arguments.
    for id in obsolete {
        module.remove_global(id);
    }
}

fn is_named(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn change(ctx: &Context, name: &str, signature: &FunctionType) -> Change {
    let is = |stems: &[&str]| stems.iter().any(|stem| is_named(name, stem));
    let pointee_at = |position| {
        let bits =
            name.rsplit_once(".p0i").and_then(|(_, bits)| bits.parse().ok()).filter(|bits| (1..=64).contains(bits));
        bits.map_or(Change::None, |bits| Change::PointeeNamed(position, Type::int(bits)))
    };
    match signature.params.len() {
        2 if is(&["lifetime.start", "lifetime.end"]) => Change::SizeDropped,
        1 if is(&["ctlz", "cttz"]) => Change::Added(vec![ctx.bool(false)]),
        count @ (2 | 3) if is(&["objectsize"]) => Change::Added(vec![ctx.bool(false); 4 - count]),
        4 if is(&["ptr.annotation", "var.annotation"]) => Change::Added(vec![ctx.zero(Type::PTR)]),
        5 if is(&["memcpy", "memmove"]) => Change::AlignmentMoved(3, &[0, 1]),
        5 if is(&["memset"]) => Change::AlignmentMoved(3, &[0]),
        4 if is(&["masked.load", "masked.gather"]) => Change::AlignmentMoved(1, &[0]),
        4 if is(&["masked.store", "masked.scatter"]) => Change::AlignmentMoved(2, &[1]),
        1 if is(&["arm.ldrex", "arm.ldaex", "aarch64.ldxr", "aarch64.ldaxr"]) => pointee_at(0),
        2 if is(&["arm.strex", "arm.stlex", "aarch64.stxr", "aarch64.stlxr"]) => pointee_at(1),
        _ => Change::None,
    }
}

fn current_name(old: &str, ret: Type, params: &[Type]) -> String {
    let renamed = RENAMED.iter().find_map(|(from, to)| Some(format!("{to}{}", old.strip_prefix(from)?)));
    let name = renamed.as_deref().unwrap_or(old);
    let mangle = |&position: &usize| {
        let ty = if position == RESULT { ret } else { *params.get(position)? };
        ty.addr_space().map(|space| format!(".p{space}")).or(ty.int_bits().map(|bits| format!(".i{bits}")))
    };
    let overloaded = OVERLOADS.iter().find(|(stem, _)| is_named(name, stem));
    let rebuilt = overloaded.and_then(|(stem, positions)| {
        Some(format!("{stem}{}", positions.iter().map(mangle).collect::<Option<String>>()?))
    });
    rebuilt.unwrap_or_else(|| without_pointees(name))
}

/// `memcpy.p0i8.p0i8.i32` becomes `memcpy.p0.p0.i32`.
fn without_pointees(name: &str) -> String {
    /// What follows a letter and a number.
    fn after<'a>(part: &'a str, prefix: &str) -> Option<&'a str> {
        let number = part.strip_prefix(prefix)?;
        Some(number.trim_start_matches(|letter: char| letter.is_ascii_digit())).filter(|rest| rest.len() < number.len())
    }
    let (mut parts, mut in_struct_name) = (Vec::new(), false);
    for part in name.split('.') {
        // The name of a structure may have dots of its own.
        in_struct_name &= !["i", "f", "bf", "p", "v", "nxv"].iter().any(|prefix| after(part, prefix).is_some());
        if in_struct_name {
            continue;
        }
        let lane = after(part, "v").or(after(part, "nxv")).unwrap_or(part);
        let pointee = after(lane, "p").unwrap_or_default();
        in_struct_name = pointee.contains("s_");
        parts.push(&part[..part.len() - pointee.len()]);
    }
    parts.join(".")
}

impl Change {
    /// Changes a list that has a member for each old parameter.
    fn apply<T>(&self, list: &mut Vec<T>, member: impl Fn(Const) -> T) {
        match self {
            Change::Added(added) => list.extend(added.iter().copied().map(member)),
            _ => self.dropped().into_iter().for_each(|position| drop(list.remove(position))),
        }
    }

    fn dropped(&self) -> Option<usize> {
        match *self {
            Change::SizeDropped => Some(0),
            Change::AlignmentMoved(position, _) => Some(position),
            Change::None | Change::Added(_) | Change::PointeeNamed(..) => None,
        }
    }

    fn apply_to_attributes(&self, ctx: &Context, list: AttrList) -> AttrList {
        ctx.edit_attrs(list, |attributes| {
            if let Some(position) = self.dropped().filter(|&position| position < attributes.params.len()) {
                attributes.params.remove(position);
            }
        })
    }
}

impl Replacement {
    fn rewrite(&self, func: &mut Function, call: Inst, callee: Const) {
        let ctx = &*func.ctx.clone();
        let signature = ctx.signature(self.old_type);
        let Some(mut info) = func.call_info(call).filter(|info| info.function_type == self.old_type).cloned() else {
            return;
        };
        let Some((args, rest)) = func.operands(call)[1..].split_at_checked(signature.params.len()) else { return };
        let (mut args, rest, mut params) = (args.to_vec(), rest.to_vec(), signature.params.to_vec());
        info.attrs = self.change.apply_to_attributes(ctx, info.attrs);
        let mut mark = |position: usize, kind, value| {
            let set = ctx.with_attr(ctx.attributes(info.attrs).param(position), Attribute::Keyword(kind, value));
            info.attrs = ctx.edit_attrs(info.attrs, |attributes| *attributes.param_mut(position) = set);
        };
        match self.change {
            Change::SizeDropped if matches!(func.op(call), Op::Call(..)) => {
                // Markers are now for whole `alloca`s only.
                let Some(slot) = underlying_alloca(func, args[1]).filter(|&slot| func.ty(slot) == params[1]) else {
                    return func.erase(call);
                };
                args[1] = slot.into();
                info = CallInfo::plain(info.function_type);
                func.set_op(call, Op::Call(ctx.call_sig(info.clone()), scrimp_ir::TailKind::None));
            }
            Change::AlignmentMoved(position, pointers) => {
                if let Some(align) = ctx.as_int(args[position]).and_then(|bytes| Align::new(bytes.low_u64())) {
                    pointers.iter().for_each(|&pointer| mark(pointer, AttrKind::Align, AttrValue::Int(align.bytes())));
                }
            }
            Change::PointeeNamed(position, pointee) => mark(position, AttrKind::ElementType, AttrValue::Type(pointee)),
            _ => {}
        }
        self.change.apply(&mut args, Value::from);
        self.change.apply(&mut params, |added| ctx.constant(added).ty);
        func.set_call_info(
            call,
            CallInfo { function_type: ctx.function_type(signature.ret, &params, signature.varargs), ..info },
        );
        func.set_operands(call, &[&[callee.into()], &args[..], &rest].concat());
    }
}

fn underlying_alloca(func: &Function, pointer: Value) -> Option<Inst> {
    // Unreachable code may go round in circles.
    const MAX_STEPS: usize = 64;
    let step = |&pointer: &Value| match func.def(pointer)? {
        (Op::Cast(CastOp::BitCast), &[source]) => Some(source),
        (Op::Gep(_), [base, indices @ ..]) if indices.iter().all(|&index| func.ctx.is_zero(index)) => Some(*base),
        _ => None,
    };
    let origin = std::iter::successors(Some(pointer), step).take(MAX_STEPS).last()?.as_inst()?;
    matches!(func.op(origin), Op::Alloca { .. }).then_some(origin)
}
