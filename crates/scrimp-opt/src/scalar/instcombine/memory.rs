//! Folds of single loads, stores, copies and fills. What needs alias analysis is left to the memory passes.

use scrimp_ir::{
    Access, Align, ApInt, AttrKind, AttrValue, Attribute, CallInfo, CastOp, ConstKind, Inst, Intrinsic, Op, Type,
    Value, fold,
};

use super::{Change, Combiner};
use crate::analysis::known_bits::known_bits;
use crate::analysis::value_facts::is_never_poison;
use crate::scalar::constant_intrinsics::object_size;

/// How many instructions before a load are searched for another.
const MAX_LOOK_BACK: usize = 8;
/// A longer copy is not searched for a repeated byte.
const MAX_SEARCHED_BYTES: u64 = 4096;

pub(super) fn improve_access(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let access = func.op(inst).access().filter(|access| access.is_plain())?;
    let address = func.accessed_address(inst)?;
    let is_load = matches!(func.op(inst), Op::Load(_));
    let value = if is_load { inst.into() } else { func.operand(inst, 0) };
    if is_load {
        if let Some(loaded) = known_load(combiner, inst, address) {
            return Some(Change::Replace(loaded));
        }
    } else if module.ctx.const_kind(value) == Some(&ConstKind::Poison) {
        return Some(Change::Erase);
    } else if let Some((Op::Cast(CastOp::BitCast), &[source])) = func.def(value)
        && func.ty(source).is_scalar()
        && func.ty(value).is_scalar()
    {
        return Some(combiner.set_operand(inst, 0, source));
    }
    // An access that is not known to be aligned may be made a byte at a time.
    let func = &*combiner.func;
    let wanted = module.layout.align_of(&module.ctx, func.ty(value));
    let align = (access.align < wanted)
        .then(|| alignment(combiner, address).min(wanted))
        .filter(|&align| align > access.align)?;
    let access = Access { align, ..access };
    combiner.func.set_op(inst, if is_load { Op::Load(access) } else { Op::Store(access) });
    Some(Change::Edited)
}

/// A load from one of two places whose contents are at hand, or from anywhere in a constant that is all zero.
fn known_load(combiner: &mut Combiner, load: Inst, address: Value) -> Option<Value> {
    let (module, ty) = (combiner.cx.module, combiner.func.ty(load));
    match combiner.func.def(address)? {
        (Op::Select, &[condition, if_true, if_false]) if combiner.func.has_one_use(address) => {
            let (if_true, if_false) = (content(combiner, load, if_true)?, content(combiner, load, if_false)?);
            Some(combiner.builder(load).select(condition, if_true, if_false))
        }
        (Op::Gep(_), &[base, ..]) if ty.is_scalar() => {
            let content = module[fold::global_offset(module, base.as_const()?)?.0].constant_content()?;
            module.ctx.is_zero(content).then(|| module.ctx.zero(ty).into())
        }
        _ => None,
    }
}

/// What `load` would read from `address`, if that is constant or was read just before.
fn content(combiner: &Combiner, load: Inst, address: Value) -> Option<Value> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let constant = address.as_const().and_then(|address| fold::load(module, address, func.ty(load)));
    let earlier = std::iter::successors(func.prev_inst(load), |&inst| func.prev_inst(inst)).take(MAX_LOOK_BACK);
    let mut undisturbed = earlier.take_while(|&inst| !module.has_side_effects(func, inst));
    // Metadata such as `!range` may make the earlier result poison, but then `!noundef` says that it is not.
    let is_same = |&inst: &Inst| {
        matches!(func.def(inst.into()), Some((Op::Load(_), &[from])) if from == address)
            && func.ty(inst) == func.ty(load)
            && (is_never_poison(module, func, inst.into())
                || ["range", "nonnull", "align"]
                    .iter()
                    .all(|kind| func.ctx.find_attachment(func.attachments(inst), kind).is_none()))
    };
    constant.map(Value::from).or_else(|| undisturbed.find(is_same).map(Value::from))
}

/// The alignment that follows from how a pointer is computed.
pub(super) fn alignment(combiner: &Combiner, pointer: Value) -> Align {
    let zeros = known_bits(combiner.cx, combiner.func, pointer).map_or(0, |known| known.trailing_zeros());
    Align::new(1 << zeros.min(4)).unwrap_or(Align::ONE)
}

pub(super) fn improve_block_operation(combiner: &mut Combiner, call: Inst) -> Option<Change> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let ctx = &*module.ctx;
    let which = module.called_intrinsic(func, call)?;
    if !matches!(which, Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet)
        || module.is_volatile_call(func, call)
    {
        return None;
    }
    let &[target, source, length, _] = func.call_args(call) else { return None };
    if ctx.is_zero(length) || target == source {
        return Some(Change::Erase);
    }
    let pointers = if which == Intrinsic::MemSet { 1 } else { 2 };
    let info = func.call_info(call)?;
    let stated = |index| ctx.attr_int(ctx.attributes(info.attrs).param(index), AttrKind::Align).unwrap_or(1);
    if let Some((index, align)) = (0..pointers)
        .map(|index| (index, alignment(combiner, [target, source][index]).bytes()))
        .find(|&(index, align)| align > stated(index))
    {
        let attrs = ctx.edit_attrs(info.attrs, |attrs| {
            *attrs.param_mut(index) =
                ctx.with_attr(attrs.param(index), Attribute::Keyword(AttrKind::Align, AttrValue::Int(align)));
        });
        combiner.func.set_call_info(call, CallInfo { attrs, ..info.clone() });
        return Some(Change::Edited);
    }
    let size = ctx.as_int(length)?.to_u64()?;
    let aligns = [Align::new(stated(0))?, Align::new(stated(pointers - 1))?];
    let register = u64::from(module.layout.pointer_bits(0) / 8);
    if matches!(size, 1 | 2 | 4 | 8) && aligns.iter().all(|align| align.bytes() >= size.min(register)) {
        let ty = Type::int(8 * size as u32);
        let value = match which {
            Intrinsic::MemSet if size == 1 => source,
            Intrinsic::MemSet => {
                ctx.apint(ApInt::from_le_bytes(8 * size as u32, &[ctx.as_int(source)?.low_u64() as u8; 8])).into()
            }
            _ => combiner.builder(call).load(ty, source, aligns[1]),
        };
        combiner.builder(call).store(value, target, aligns[0]);
        return Some(Change::Erase);
    }
    // Copying one byte over and over needs no table.
    let bytes =
        fold::constant_bytes(module, source.as_const().filter(|_| size <= MAX_SEARCHED_BYTES && pointers == 2)?, size)?;
    let byte = *bytes.first().filter(|&first| bytes.len() as u64 == size && bytes.iter().all(|byte| byte == first))?;
    block_operation(
        combiner,
        call,
        Intrinsic::MemSet,
        [target, ctx.int(Type::I8, byte.into()).into(), length],
        aligns[0],
    );
    Some(Change::Erase)
}

/// Inserts a call of `llvm.memcpy`, `llvm.memmove` or `llvm.memset` whose target has an alignment.
pub(super) fn block_operation(combiner: &mut Combiner, before: Inst, which: Intrinsic, args: [Value; 3], align: Align) {
    let module = combiner.cx.module;
    let ctx = &*module.ctx;
    let [target, source, length] = args.map(|arg| combiner.func.ty(arg));
    let mut name = format!("llvm.{}", which.name());
    name.extend([target, source].iter().filter_map(|ty| ty.addr_space()).map(|space| format!(".p{space}")));
    name.extend(length.int_bits().map(|bits| format!(".i{bits}")));
    let function_type = ctx.function_type(Type::VOID, &[target, source, length, Type::I1], false);
    let aligned = ctx.attr_set([Attribute::Keyword(AttrKind::Align, AttrValue::Int(align.bytes()))]);
    let attrs = ctx.edit_attrs(Default::default(), |attrs| *attrs.param_mut(0) = aligned);
    let info = CallInfo { attrs, ..CallInfo::plain(function_type) };
    let callee = module.declare(&name, function_type);
    combiner.builder(before).call(info, callee, &[args[0], args[1], args[2], ctx.bool(false).into()]);
}

pub(super) fn fold_object_size(combiner: &mut Combiner, call: Inst) -> Option<Change> {
    object_size(combiner.cx, combiner.func, call).map(|size| Change::Replace(size.into()))
}
