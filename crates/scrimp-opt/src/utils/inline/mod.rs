//! Puts a copy of a function's body in place of a call. Whether that pays is for [`crate::ipo::inline`] to say.
//!
//! The callee's fixed stack slots join the caller's frame, between lifetime markers so that they can share room. What
//! the callee said about its own activation (`noalias` scopes, `tail` marks) is dropped where it no longer holds.

mod debug;
mod legality;
mod unwind;

use scrimp_ir::{
    Align, AttrKind, Block, Builder, CallInfo, EntityRef, Function, GlobalId, Inst, Intrinsic, Module, ModuleView, Op,
    Position, TailKind, Type, Value, ValueKind,
};

pub(crate) use debug::no_line;
pub use legality::{Copies, check_body, check_call};

use crate::analysis::alias::lifetime_subject;

/// Inlines a direct call that [`check_body`] and [`check_call`] allow. Returns the calls that came with the body.
///
/// This moves the rest of the call's block, so of many calls in one block take the last first.
pub fn inline_call(module: &mut Module, caller: GlobalId, call: Inst) -> Vec<Inst> {
    let mut func = module.take_body(caller).expect("the caller has a body");
    let callee = &module.bodies[func.callee(call).expect("the call is direct")];
    legality::merge_attributes(&mut module.view, caller, callee.id);
    let location = func.location(call);
    let copy = splice(&mut func, call, callee, &module.view);
    debug::describe(&mut func, callee, &copy, location, &mut module.view);
    let calls = copy.pairs(callee).map(|(_, inst)| inst);
    let calls = calls.filter(|&inst| func.has_inst(inst) && func.op(inst).call_sig().is_some()).collect();
    module.set_body(func);
    calls
}

/// Like [`inline_call`], for a copy of the caller that is only measured: it gets no attributes or debug information.
pub fn inline_for_trial(func: &mut Function, call: Inst, callee: &Function, module: &ModuleView) {
    splice(func, call, callee, module);
}

/// Adds a local copy of a function that [`check_body`] allows many of. To a debugger the original is inlined in it.
pub fn copy_function(module: &mut Module, original: GlobalId) -> GlobalId {
    let mut global = module[original].clone();
    global.make_internal();
    global.comdat = None;
    global.attachments = debug::copy_subprogram(module, global.attachments);
    let (conv, attrs) = global.as_function().map(|info| (info.conv, info.attrs)).unwrap_or_default();
    let info = CallInfo { conv, attrs, ..CallInfo::plain(global.value_type) };
    let mut func = Function::new(module.ctx.clone(), module.add_global(global), info.function_type);
    let (id, entry) = (func.id, func.add_block());
    let operands: Vec<Value> = [module.address(original).into()].into_iter().chain(func.args()).collect();
    let result = func.return_type();
    let mut builder = Builder::at_end(&mut func, entry);
    let call = builder.inst(Op::Call(module.ctx.call_sig(info), TailKind::Tail), result, &operands);
    builder.ret((result != Type::VOID).then_some(call.into()));
    module.set_body(func);
    inline_call(module, id, call);
    id
}

/// What the callee's values have become in the caller.
struct Copy {
    args: Vec<Value>,
    insts: Vec<Option<Inst>>,
    blocks: Vec<Option<Block>>,
}

impl Copy {
    fn value(&self, value: Value) -> Option<Value> {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst.index()].map(Value::from),
            ValueKind::Block(block) => self.blocks[block.index()].map(Value::from),
            ValueKind::Arg(index) => Some(self.args[index]),
            ValueKind::Const(_) => Some(value),
        }
    }

    /// Each instruction of the callee, with its copy.
    fn pairs(&self, callee: &Function) -> impl Iterator<Item = (Inst, Inst)> {
        callee.all_insts().filter_map(|original| Some((original, self.insts[original.index()]?)))
    }
}

fn splice(func: &mut Function, call: Inst, callee: &Function, module: &ModuleView) -> Copy {
    let head = func.block_of(call);
    let is_straight =
        callee.next_block(callee.entry()).is_none() && callee.op(callee.terminator(callee.entry())) == Op::Ret;
    let after = match func.next_inst(call) {
        Some(_) if is_straight => None,
        Some(next) => {
            let after = func.split_block(next);
            func.erase(func.terminator(head));
            Some(after)
        }
        None => Some(func.split_edge(scrimp_ir::Use { inst: call, index: func.operands(call).len() - 2 })),
    };
    let unwinding = unwind::Unwinding::of(func, call);

    let mut slots = Vec::new();
    let args = (0..callee.args().len()).map(|index| pass_argument(func, call, index, module, &mut slots)).collect();
    let keeps_tail_marks = slots.is_empty() && matches!(func.op(call), Op::Call(_, TailKind::Tail));
    let is_dynamic = |inst| matches!(callee.op(inst), Op::Alloca { .. }) && !callee.is_static_alloca(inst);
    let stack = callee.all_insts().any(is_dynamic).then(|| {
        let pointer = Type::ptr(module.layout.alloca_addr_space);
        Value::from(call_intrinsic(&mut Builder::before(func, call), module, "stacksave", pointer, &[]))
    });
    let copy = copy_body(func, call, callee, module, args, &mut slots);

    let mut returns = Vec::new();
    for (_, inst) in copy.pairs(callee) {
        match func.op(inst) {
            Op::Ret => returns.push(inst),
            Op::Call(sig, TailKind::Tail) if !keeps_tail_marks => func.set_op(inst, Op::Call(sig, TailKind::None)),
            _ => {}
        }
    }
    let results: Vec<(Value, Block)> =
        returns.iter().filter_map(|&ret| Some((*func.operands(ret).first()?, func.block_of(ret)))).collect();
    let resumption = after.map_or(call, |after| func.first_non_phi(after));
    let mut builder = Builder::before(func, resumption);
    match results[..] {
        [] => {}
        [(only, _)] => builder.func.replace_all_uses(call, only),
        _ => {
            let phi = builder.phi(builder.func.ty(call), &results);
            builder.func.replace_all_uses(call, phi);
        }
    }
    for &slot in &slots {
        call_intrinsic(&mut builder, module, "lifetime.end", Type::VOID, &[slot]);
    }
    if let Some(stack) = stack {
        call_intrinsic(&mut builder, module, "stackrestore", Type::VOID, &[stack]);
    }
    for ret in returns {
        match after {
            Some(after) => {
                func.set_operands(ret, &[after.into()]);
                func.set_op(ret, Op::Br);
            }
            None => func.erase(ret),
        }
    }
    func.erase(call);
    if let Some(unwinding) = unwinding {
        unwinding.connect(func, module, &copy.pairs(callee).map(|(_, inst)| inst).collect::<Vec<_>>());
    }
    copy
}

/// Copies the entry block to just before `call`, and the other blocks to after that one.
fn copy_body(
    func: &mut Function,
    call: Inst,
    callee: &Function,
    module: &ModuleView,
    args: Vec<Value>,
    slots: &mut Vec<Value>,
) -> Copy {
    let mut copy =
        Copy { args, insts: vec![None; callee.inst_capacity()], blocks: vec![None; callee.block_capacity()] };
    let mut block = func.block_of(call);
    for source in callee.blocks() {
        let mut position = Position::Before(call);
        if source != callee.entry() {
            block = func.add_block_after(block);
            func.set_name(block, callee.name(source));
            position = Position::End(block);
        }
        copy.blocks[source.index()] = Some(block);
        for original in callee.insts(source) {
            if module.called_intrinsic(callee, original) == Some(Intrinsic::NoAliasScopeDecl) {
                continue;
            }
            let inst = func.import_inst(callee, original, &[]);
            copy.insts[original.index()] = Some(inst);
            func.set_name(inst, callee.name(original));
            let stays =
                |kind, _| !["alias.scope", "noalias", "DIAssignID"].iter().any(|&it| callee.ctx.text(kind) == it);
            func.set_attachments(inst, callee.ctx.filter_attachments(callee.attachments(original), stays));
            if !callee.is_static_alloca(original) {
                func.place(inst, position);
                continue;
            }
            func.place(inst, Position::Start(func.entry()));
            if callee.users(original).all(|user| lifetime_subject(callee, module, user).is_none()) {
                start_lifetime(func, call, module, inst.into(), slots);
            }
        }
    }
    let mut operands = Vec::new();
    for (original, inst) in copy.pairs(callee) {
        operands.clear();
        operands.extend(callee.operands(original).iter().map(|&it| copy.value(it).expect("every operand is copied")));
        func.set_operands(inst, &operands);
    }
    copy
}

/// The value that stands for a parameter: the argument, or for `byval` a copy of what it points to.
fn pass_argument(func: &mut Function, call: Inst, index: usize, module: &ModuleView, slots: &mut Vec<Value>) -> Value {
    let (ctx, argument) = (&*module.ctx, func.call_args(call)[index]);
    let by_value = module.call_arg_attr(func, call, index, AttrKind::ByVal);
    let Some(ty) = by_value.and_then(|set| ctx.attr_type(set, AttrKind::ByVal)) else { return argument };
    let asked = module.call_attributes(func, call).filter_map(|all| ctx.attr_int(all.param(index), AttrKind::Align));
    let align = asked.filter_map(Align::new).fold(module.layout.preferred_align(ctx, ty), Align::max);
    let entry = func.entry();
    let slot = Builder::new(func, Position::Start(entry)).alloca(ty, align);
    start_lifetime(func, call, module, slot, slots);
    let size = ctx.int(module.layout.index_type(Type::PTR), module.layout.size_of(ctx, ty) as i64);
    let args = [slot, argument, size.into(), ctx.bool(false).into()];
    call_intrinsic(&mut Builder::before(func, call), module, "memcpy", Type::VOID, &args);
    slot
}

fn start_lifetime(func: &mut Function, call: Inst, module: &ModuleView, slot: Value, slots: &mut Vec<Value>) {
    call_intrinsic(&mut Builder::before(func, call), module, "lifetime.start", Type::VOID, &[slot]);
    slots.push(slot);
}

/// Calls an intrinsic that is overloaded on each pointer and each integer wider than a truth value.
fn call_intrinsic(builder: &mut Builder, module: &ModuleView, stem: &str, result: Type, args: &[Value]) -> Inst {
    let params: Vec<Type> = args.iter().map(|&arg| builder.func.ty(arg)).collect();
    let suffix = |ty: &Type| match ty.addr_space() {
        Some(space) => Some(format!(".p{space}")),
        None => ty.int_bits().filter(|&bits| bits > 1).map(|bits| format!(".i{bits}")),
    };
    let suffixes: String = [result].iter().chain(&params).filter_map(suffix).collect();
    let ty = module.ctx.function_type(result, &params, false);
    builder.call(CallInfo::plain(ty), module.declare(&format!("llvm.{stem}{suffixes}"), ty), args)
}
