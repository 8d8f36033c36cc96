//! Removes block copies, above all those into and out of temporaries, of which Rust's moves make many.
//!
//! ```text
//! call @make(ptr sret %tmp)
//! memcpy(%out, %tmp, 24)        =>     call @make(ptr sret %out)
//! ```
//!
//! A copy from bytes that were just copied or filled takes them from where they came; the first operation is then
//! often dead. [`temporary`] removes a stack slot that only stands in for the other end of a copy.
//! Leaves the control-flow graph intact.

mod temporary;

use scrimp_ir::{
    Align, AttrKind, AttrValue, Attribute, Builder, CallInfo, Function, Inst, Intrinsic, ModuleView, Op, TailKind,
};

use super::sroa::offset_pointer;
use crate::PassContext;
use crate::analysis::alias::{Alias, AliasAnalysis, BlockOp, Location, Object, lifetime_subject};
use crate::analysis::contents::is_clear_between;
use crate::utils::dead;

/// How many instructions are searched for what wrote the source of a copy.
const MAX_DISTANCE: usize = 256;

/// The pass `memcpyopt`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let tree = func.dominators();
    let insts = tree.reverse_postorder().iter().flat_map(|&block| func.insts(block));
    let operations: Vec<Inst> = insts.filter(|&inst| BlockOp::of(func, cx, inst).is_some()).collect();
    let mut alias = AliasAnalysis::new(cx);
    if operations.is_empty() || alias.has_call_that_returns_twice(func) {
        return;
    }
    for inst in operations {
        let Some(op) = func.has_inst(inst).then(|| BlockOp::of(func, cx, inst)).flatten() else { continue };
        if op.size == Some(0) {
            dead::erase_with_operands(func, cx, inst);
        } else if op.is_copy() {
            let (target, source) = (alias.location(func, op.target, op.size), alias.location(func, op.source, op.size));
            improve(func, cx, &mut alias, &BlockCopy { inst, op, target, source });
        }
    }
}

/// A `memcpy` or `memmove`.
struct BlockCopy {
    inst: Inst,
    op: BlockOp,
    target: Location,
    source: Location,
}

fn improve(func: &mut Function, cx: &PassContext, alias: &mut AliasAnalysis, copy: &BlockCopy) {
    let overlap = alias.alias(func, &copy.target, &copy.source);
    if overlap == Alias::Must {
        dead::erase_with_operands(func, cx, copy.inst);
        cx.count("copies removed", 1);
    } else if temporary::remove(func, cx, alias, copy) {
        cx.count("temporaries removed", 1);
    } else if forward(func, cx, alias, copy).is_some() {
        cx.count("copies forwarded", 1);
    } else if copy.op.kind == Intrinsic::MemMove && (overlap == Alias::No || alias.is_constant(copy.source.object)) {
        let operands = func.call_args(copy.inst).to_vec();
        let aligns = [BlockOp::TARGET, BlockOp::SOURCE].map(|index| BlockOp::align(func, cx, copy.inst, index));
        replace_by(func, cx, copy.inst, Intrinsic::MemCpy, &operands, &aligns);
        cx.count("moves made copies", 1);
    }
}

/// Makes a copy independent of the block operation that wrote its source, or deletes it if nothing did.
fn forward(func: &mut Function, cx: &PassContext, alias: &mut AliasAnalysis, copy: &BlockCopy) -> Option<()> {
    let tree = func.dominators();
    let above = |inst| func.prev_inst(inst).or_else(|| func.last_inst(tree.idom(func.block_of(inst))?));
    let is_writer =
        |&inst: &Inst| copy.source.object == Object::Stack(inst.into()) || alias.may_write(func, inst, &copy.source);
    let writer = std::iter::successors(above(copy.inst), |&inst| above(inst)).take(MAX_DISTANCE).find(is_writer)?;
    let mut is_unchanged =
        |location| is_clear_between(func, writer, copy.inst, |inst| alias.may_write(func, inst, location));
    is_unchanged(&copy.source).then_some(())?;
    if copy.source.object == Object::Stack(lifetime_subject(func, cx, writer).unwrap_or(writer.into())) {
        dead::erase_with_operands(func, cx, copy.inst);
        return Some(());
    }
    let earlier = BlockOp::of(func, cx, writer)?;
    let offset = alias.location(func, earlier.target, earlier.size).offset_of(&copy.source)?;
    let mut operands = func.call_args(copy.inst).to_vec();
    let target_align = BlockOp::align(func, cx, copy.inst, BlockOp::TARGET);
    if !earlier.is_copy() {
        operands[1] = earlier.source;
        replace_by(func, cx, copy.inst, Intrinsic::MemSet, &operands, &[target_align]);
        return Some(());
    }
    let whole = alias.location(func, earlier.source, earlier.size);
    let mut origin = Location { size: copy.op.size, ..whole.clone() };
    origin.address.offset = origin.address.offset.checked_add_unsigned(offset)?;
    let writes_origin = |inst| alias.may_write(func, inst, &origin);
    let is_intact = earlier.kind == Intrinsic::MemCpy && is_clear_between(func, writer, copy.inst, writes_origin);
    match alias.alias(func, &copy.target, &origin) {
        Alias::Must if is_intact => drop(dead::erase_with_operands(func, cx, copy.inst)),
        // Only a temporary is likely to die, which is what pays for keeping another address alive.
        Alias::No if is_intact && matches!(copy.source.object, Object::Stack(_)) => {
            let source_align = BlockOp::align(func, cx, writer, BlockOp::SOURCE).at_offset(offset);
            operands[1] = offset_pointer(&mut Builder::before(func, copy.inst), cx, earlier.source, offset);
            replace_by(func, cx, copy.inst, Intrinsic::MemCpy, &operands, &[target_align, source_align]);
        }
        _ => return None,
    }
    Some(())
}

/// Replaces a block operation by another. `aligns` are those of its pointer arguments.
fn replace_by(
    func: &mut Function,
    module: &ModuleView,
    old: Inst,
    kind: Intrinsic,
    args: &[scrimp_ir::Value],
    aligns: &[Align],
) {
    let ctx = &*module.ctx;
    let types: Vec<_> = args.iter().map(|&arg| func.ty(arg)).collect();
    let spaces: String = types.iter().filter_map(|ty| ty.addr_space()).map(|space| format!(".p{space}")).collect();
    let name = format!("llvm.{}{spaces}.i{}", kind.name(), module.layout.bits_of(ctx, types[2]));
    let mut info = CallInfo::plain(ctx.function_type(func.ty(old), &types, false));
    let aligned = |align: &Align| ctx.attr_set([Attribute::Keyword(AttrKind::Align, AttrValue::Int(align.bytes()))]);
    info.attrs = ctx.edit_attrs(info.attrs, |attrs| attrs.params = aligns.iter().map(aligned).collect());
    let callee = module.declare(&name, info.function_type);
    Builder::before(func, old).call(info, callee, args);
    dead::erase_with_operands(func, module, old);
}

/// Takes back the promise of a call that it touches no stack slot of its caller.
fn clear_tail_marker(func: &mut Function, inst: Inst) {
    if let Op::Call(sig, TailKind::Tail) = func.op(inst) {
        func.set_op(inst, Op::Call(sig, TailKind::None));
    }
}
