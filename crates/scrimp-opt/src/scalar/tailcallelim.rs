//! Marks the calls that cannot reach their caller's frame as `tail`, and turns such calls of itself into a loop.
//!
//! ```text
//! %r = call i32 @f(i32 %next)
//! %s = mul i32 %r, %n              =>    br label %start        (with phis for the parameters and the product)
//! ret i32 %s
//! ```
//!
//! One associative and commutative operation may stand between the call and the `ret`: it is applied on the way down.

use rustc_hash::FxHashSet;
use scrimp_ir::{AttrKind, BinOp, Block, Builder, Function, Inst, ModuleView, Op, Position, TailKind, Value};

use crate::PassContext;
use crate::analysis::alias::lifetime_subject;
use crate::analysis::pointer_use::follow;
use crate::utils::edges::{cut_off, returns, translate};

/// The pass `tailcallelim`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let disabled = func.ctx.attr_string(cx.attributes(func.id).function, "disable-tail-calls");
    if disabled.is_none_or(|value| value != "true") && mark_calls(func, cx).is_some() {
        make_loop(func, cx);
    }
}

fn is_byval(module: &ModuleView, func: &Function, param: Value) -> bool {
    let set = module.attributes(func.id).param(param.as_arg().unwrap_or_default());
    [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated].iter().any(|&kind| func.ctx.has_attr(set, kind))
}

/// `None` if any call may reach the frame.
fn mark_calls(func: &mut Function, cx: &PassContext) -> Option<()> {
    let slots = func.all_insts().filter(|&inst| matches!(func.op(inst), Op::Alloca { .. })).map(Value::from);
    let objects = slots.chain(func.args().filter(|&param| is_byval(cx, func, param)));
    let (mut is_exposed, mut given_frame) = (false, FxHashSet::default());
    follow(func, cx, objects.flat_map(|object| func.uses(object)), |found, usage| {
        is_exposed |= usage.escapes;
        given_frame.insert(found.inst);
    });
    let calls: Vec<Inst> = func.all_insts().filter(|&inst| func.op(inst).call_sig().is_some()).collect();
    let exposes_frame = |&call: &Inst| {
        use scrimp_ir::Intrinsic::*;
        cx.call_has_attr(func, call, AttrKind::ReturnsTwice)
            || matches!(cx.called_intrinsic(func, call), Some(VaStart | FrameAddress | StackSave))
    };
    if is_exposed || calls.iter().any(exposes_frame) {
        return None;
    }
    for call in calls.into_iter().filter(|call| !given_frame.contains(call)) {
        if let Op::Call(sig, TailKind::None) = func.op(call)
            && func.ctx.call_info(sig).bundles.is_empty()
        {
            func.set_op(call, Op::Call(sig, TailKind::Tail));
            cx.count("calls marked", 1);
        }
    }
    Some(())
}

/// A call of the function itself whose result is returned.
struct Recursion {
    call: Inst,
    /// The operation that the result goes through first, with its other operand.
    step: Option<(BinOp, Value)>,
}

fn make_loop(func: &mut Function, cx: &PassContext) {
    let mut found: Vec<Recursion> = func.blocks().filter_map(|block| find_recursion(func, cx, block)).collect();
    let operation = found.iter().find_map(|recursion| Some(recursion.step?.0));
    found.retain(|recursion| recursion.step.is_none_or(|(op, _)| Some(op) == operation));
    let is_slot = |inst: Inst| matches!(func.op(inst), Op::Alloca { .. });
    if found.is_empty()
        || cx[func.id].linkage.is_interposable()
        || func.ctx.signature(func.function_type()).varargs
        || func.args().any(|param| is_byval(cx, func, param))
        || func.all_insts().any(|inst| is_slot(inst) && !func.is_static_alloca(inst))
    {
        return;
    }
    let start = func.entry();
    let slots: Vec<Inst> = func.insts(start).filter(|&inst| is_slot(inst)).collect();
    let entry = func.create_block();
    func.place_block(entry, None);
    slots.into_iter().for_each(|slot| func.place(slot, Position::End(entry)));
    Builder::at_end(func, entry).br(start);

    let params = func.args();
    let mut builder = Builder::new(func, Position::Start(start));
    let mut carry = |initial: Value| {
        let phi = builder.phi(builder.func.ty(initial), &[]);
        builder.func.replace_all_uses(initial, phi);
        builder.func.add_incoming(phi, initial, entry);
        phi
    };
    let params: Vec<Inst> = params.map(&mut carry).collect();
    let total = operation.map(|op| {
        let neutral = match op {
            BinOp::Mul => 1,
            BinOp::And => -1,
            _ => 0,
        };
        let (ty, neutral) = (builder.func.return_type(), builder.int(builder.func.return_type(), neutral));
        (op, builder.phi(ty, &[(neutral, entry)]))
    });
    for Recursion { call, step } in found {
        let block = func.block_of(call);
        let args = func.call_args(call).to_vec();
        params.iter().zip(args).for_each(|(&phi, arg)| func.add_incoming(phi, arg, block));
        if let Some((op, total)) = total {
            let operand = step.map(|(_, operand)| operand.as_arg().map_or(operand, |index| params[index].into()));
            let next = operand.map(|operand| Builder::before(func, call).binary(op, total.into(), operand));
            func.add_incoming(total, next.unwrap_or(total.into()), block);
        }
        let later = std::iter::successors(func.next_inst(call), |&inst| func.next_inst(inst));
        for marker in later.filter(|&inst| lifetime_subject(func, cx, inst).is_some()).collect::<Vec<Inst>>() {
            func.place(marker, Position::Before(call));
        }
        cut_off(func, call);
        let end = func.terminator(block);
        func.set_op(end, Op::Br);
        func.set_operands(end, &[start.into()]);
        cx.count("recursive calls turned into jumps", 1);
    }
    func.remove_unreachable_blocks();
    if let Some((op, total)) = total {
        for ret in returns(func).collect::<Vec<Inst>>() {
            let result = func.operand(ret, 0);
            let result = Builder::before(func, ret).binary(op, total.into(), result);
            func.set_operand(ret, 0, result);
        }
    }
}

fn find_recursion(func: &Function, module: &ModuleView, block: Block) -> Option<Recursion> {
    let matters = |&inst: &Inst| func.op(inst) != Op::Phi && lifetime_subject(func, module, inst).is_none();
    let mut backwards = func.insts_rev(block).filter(matters);
    let result = match func.def(backwards.next()?.into())? {
        (Op::Ret, result) => result.first().copied(),
        (Op::Br, &[target]) if backwards.clone().take(2).any(|inst| func.callee(inst) == Some(func.id)) => {
            let ret = func.insts(target.block()).find(matters).filter(|&first| func.op(first) == Op::Ret)?;
            func.operands(ret).first().map(|&result| translate(func, result, target.block(), block))
        }
        _ => return None,
    };
    let last = backwards.next()?;
    let recursion = match (func.op(last), func.operands(last)) {
        (Op::Binary(op), &[left, right]) if op.is_commutative() && !op.is_float() && left != right => {
            let call = backwards.next().filter(|&call| [left, right].contains(&call.into()))?;
            Recursion { call, step: Some((op, if left == call.into() { right } else { left })) }
        }
        _ => Recursion { call: last, step: None },
    };
    let is_returned = result.map_or(recursion.step.is_none(), |result| result == last.into());
    let is_own = func.callee(recursion.call) == Some(func.id)
        && matches!(func.op(recursion.call), Op::Call(_, TailKind::Tail))
        && func.call_info(recursion.call)?.function_type == func.function_type();
    (is_returned && is_own).then_some(recursion)
}
