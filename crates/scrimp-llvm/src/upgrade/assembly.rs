//! Up to LLVM 14, `callbr` passed each of its labels as a `blockaddress` too. Now a `!` marks their constraints.

use bstr::ByteSlice;
use scrimp_ir::{CallInfo, ConstKind, Function, InlineAsm, Inst, Module, Op, TypeKind, Value};

pub(super) fn label_arguments(module: &mut Module) {
    for func in module.bodies.iter_mut() {
        let ends = func.blocks().filter_map(|block| func.last_inst(block));
        for call in ends.filter(|&end| matches!(func.op(end), Op::CallBr(_))).collect::<Vec<_>>() {
            if let Some((info, operands)) = without_label_arguments(func, call) {
                func.set_call_info(call, info);
                func.set_operands(call, &operands);
            }
        }
    }
}

fn without_label_arguments(func: &Function, call: Inst) -> Option<(CallInfo, Vec<Value>)> {
    let (ctx, info, mut operands) = (&*func.ctx, func.call_info(call)?, func.operands(call).to_vec());
    let ConstKind::InlineAsm(assembly) = ctx.const_kind(*operands.first()?)? else { return None };
    let TypeKind::Function(signature) = ctx.type_kind(info.function_type) else { return None };
    let labels = operands.iter().filter(|operand| operand.as_block().is_some()).count().checked_sub(1)?;
    let kept = signature.params.len().checked_sub(labels)?;
    let is_label = |&operand: &Value| matches!(ctx.const_kind(operand), Some(ConstKind::BlockAddress { .. }));
    if labels == 0
        || ctx.text(assembly.constraints).contains(&b'!')
        || !operands.get(1 + kept..1 + kept + labels)?.iter().all(is_label)
    {
        return None;
    }
    operands.drain(1 + kept..1 + kept + labels);

    let mut arguments = 0;
    let mark = |constraint: &[u8]| {
        let has_argument =
            !constraint.starts_with(b"~") && (!constraint.starts_with(b"=") || constraint.starts_with(b"=*"));
        arguments += usize::from(has_argument);
        [if has_argument && arguments > kept { &b"!"[..] } else { b"" }, constraint].concat()
    };
    let constraints = ctx.intern(bstr::join(",", ctx.text(assembly.constraints).split_str(",").map(mark)));
    let function_type = ctx.function_type(signature.ret, &signature.params[..kept], signature.varargs);
    let assembly = ConstKind::InlineAsm(Box::new(InlineAsm { constraints, ..**assembly }));
    operands[0] = ctx.make_const(func.ty(operands[0]), assembly).into();
    let attrs = ctx.edit_attrs(info.attrs, |attributes| attributes.params.truncate(kept));
    Some((CallInfo { function_type, attrs, ..info.clone() }, operands))
}
