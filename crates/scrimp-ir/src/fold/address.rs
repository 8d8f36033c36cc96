//! Folding of addresses, which are known only up to where the linker puts things.
//!
//! Nothing is assumed of a declaration: a linker script may give it any value, zero or another symbol's included.

use crate::{
    Align, ApInt, BinOp, CastOp, Const, ConstKind, Flags, Global, GlobalId, GlobalKind, IntPred, Linkage, ModuleView,
    Op, Type, UnnamedAddr,
};

/// A constant pointer as a base, which is no `getelementptr` of known offset, and a number of bytes.
/// A pointer made from a number is that many bytes from null.
pub fn split_address(module: &ModuleView, pointer: Const) -> (Const, i64) {
    let ctx = &*module.ctx;
    let ty = ctx.constant(pointer).ty;
    if !ty.is_ptr() {
        return (pointer, 0);
    }
    let (mut base, mut offset) = (pointer, 0i64);
    while let ConstKind::Expr(expr) = &ctx.constant(base).kind {
        let inner = expr.operands[0];
        let step = match expr.op {
            Op::Gep(source) if expr.in_range.is_none() => {
                let added = module.layout.gep_offset(ctx, source, &expr.operands[1..]);
                added.filter(|added| added.scaled.is_empty()).map(|added| (inner, added.constant))
            }
            Op::Cast(CastOp::IntToPtr) if is_plain_pointer(module, ty) => {
                ctx.as_int(inner).map(|number| (ctx.zero(ty), number.low_u64() as i64))
            }
            _ => None,
        };
        let Some((next, bytes)) = step else { break };
        (base, offset) = (next, offset.wrapping_add(bytes));
    }
    (base, wrap_offset(module, ty, offset))
}

/// The global that a constant pointer is based on, and the bytes from its start.
pub fn global_offset(module: &ModuleView, pointer: Const) -> Option<(GlobalId, i64)> {
    let (base, offset) = split_address(module, pointer);
    Some((module.ctx.as_global(base)?, offset))
}

/// The constant pointer `bytes` further on, in the one spelling that folding gives each address.
pub fn offset_address(module: &ModuleView, pointer: Const, bytes: i64) -> Const {
    let ctx = &*module.ctx;
    let ty = ctx.constant(pointer).ty;
    let (base, start) = split_address(module, pointer);
    let offset = wrap_offset(module, ty, start.wrapping_add(bytes));
    if offset == 0 {
        return base;
    }
    let number = ctx.int(module.layout.index_type(ty), offset);
    if ctx.is_zero(base) && is_plain_pointer(module, ty) {
        return ctx.expr(Op::Cast(CastOp::IntToPtr), Flags::empty(), ty, &[number]);
    }
    let inside = reaches(module, base, offset);
    let flags = if inside { Flags::INBOUNDS | Flags::NUSW | Flags::NUW } else { Flags::empty() };
    ctx.expr(Op::Gep(Type::I8), flags, ty, &[base, number])
}

/// The alignment that a constant pointer is sure to have. A function has none: its low bit may select a mode.
pub fn known_alignment(module: &ModuleView, pointer: Const) -> Align {
    let (base, offset) = split_address(module, pointer);
    let variable = definition(module, base).filter(|global| global.as_variable().is_some());
    variable.and_then(|global| global.align).unwrap_or(Align::ONE).at_offset(offset as u64)
}

/// Whether a pointer is into, or just past, a global that the module defines.
pub(super) fn is_within_object(module: &ModuleView, pointer: Const) -> bool {
    let (base, offset) = split_address(module, pointer);
    reaches(module, base, offset)
}

pub(super) fn gep(module: &ModuleView, source: Type, base: Const, indices: &[Const]) -> Option<Const> {
    if module.ctx.is_undefined(base) {
        return Some(base);
    }
    let added = module.layout.gep_offset(&module.ctx, source, indices)?;
    // Promises are kept only where they are operands themselves.
    let known = added.scaled.iter().all(|&(index, _)| module.ctx.is_undefined(index)) && !is_promise(module, base);
    known.then(|| offset_address(module, base, added.constant))
}

/// Folds a scalar operation that involves an address.
pub(super) fn symbolic(module: &ModuleView, op: Op, ty: Type, operands: &[Const]) -> Option<Const> {
    let ctx = &*module.ctx;
    match (op, operands) {
        (Op::Cast(CastOp::PtrToInt), &[pointer]) => to_int(module, pointer, ty),
        (Op::Cast(CastOp::IntToPtr), &[number]) => to_pointer(module, number, ty),
        (Op::ICmp(pred), &[left, right]) => {
            let pointer_type = [left, right].iter().find_map(|&side| as_pointer(module, side));
            let pointer_type = ctx.constant(pointer_type?).ty;
            let pointer = |side| as_pointer(module, side).or_else(|| to_pointer(module, side, pointer_type));
            compare(module, pred, pointer(left)?, pointer(right)?).map(|holds| ctx.bool(holds))
        }
        (Op::Binary(op), &[left, right]) if op.is_commutative() && ctx.as_int(left).is_some() => {
            arithmetic(module, op, ty, as_pointer(module, right)?, left)
        }
        (Op::Binary(op), &[left, right]) => arithmetic(module, op, ty, as_pointer(module, left)?, right),
        _ => None,
    }
}

/// An operation whose left operand is the address of `pointer`.
fn arithmetic(module: &ModuleView, op: BinOp, ty: Type, pointer: Const, right: Const) -> Option<Const> {
    let ctx = &*module.ctx;
    let Some(number) = ctx.as_int(right) else {
        let (left, right) = (split_address(module, pointer), split_address(module, as_pointer(module, right)?));
        return (op == BinOp::Sub && left.0 == right.0).then(|| ctx.int(ty, left.1.wrapping_sub(right.1)));
    };
    let (base, offset) = split_address(module, pointer);
    let known_bits = u32::from(known_alignment(module, base).log2());
    let low = ApInt::signed(number.bits(), offset);
    let moved = |bytes: ApInt| to_int(module, offset_address(module, pointer, bytes.to_i64()?), ty);
    match op {
        BinOp::Add => moved(number.clone()),
        BinOp::Sub => moved(-number),
        BinOp::And if number.active_bits() <= known_bits => Some(ctx.apint(&low & number)),
        BinOp::And if (!number).active_bits() <= known_bits => moved(&(&low & number) - &low),
        _ => None,
    }
}

fn to_int(module: &ModuleView, pointer: Const, ty: Type) -> Option<Const> {
    let ctx = &*module.ctx;
    let pointer_type = ctx.constant(pointer).ty;
    if !is_plain_pointer(module, pointer_type) || is_promise(module, pointer) {
        return None;
    }
    let (base, offset) = split_address(module, pointer);
    let index_type = module.layout.index_type(pointer_type);
    if ctx.is_zero(base) {
        return Some(ctx.apint(ApInt::signed(index_type.int_bits()?, offset).resize(ty.int_bits()?)));
    }
    // No relocation fills an integer of another width.
    (ty == index_type).then(|| ctx.expr(Op::Cast(CastOp::PtrToInt), Flags::empty(), ty, &[pointer]))
}

fn to_pointer(module: &ModuleView, number: Const, ty: Type) -> Option<Const> {
    let ctx = &*module.ctx;
    if let Some(number) = ctx.as_int(number) {
        return is_plain_pointer(module, ty).then(|| offset_address(module, ctx.zero(ty), number.low_u64() as i64));
    }
    // A number beyond its global may be meant for another, which the pointer could not reach.
    as_pointer(module, number).filter(|&pointer| ctx.constant(pointer).ty == ty && is_within_object(module, pointer))
}

/// A pointer itself, or the one whose whole address an integer is.
fn as_pointer(module: &ModuleView, value: Const) -> Option<Const> {
    let constant = module.ctx.constant(value);
    match &constant.kind {
        _ if constant.ty.is_ptr() => Some(value),
        ConstKind::Expr(expr) if expr.op == Op::Cast(CastOp::PtrToInt) => {
            let ty = module.ctx.constant(expr.operands[0]).ty;
            (is_plain_pointer(module, ty) && module.layout.index_type(ty) == constant.ty).then(|| expr.operands[0])
        }
        _ => None,
    }
}

fn compare(module: &ModuleView, pred: IntPred, left: Const, right: Const) -> Option<bool> {
    let ctx = &*module.ctx;
    let ty = ctx.constant(left).ty;
    let ((left, left_offset), (right, right_offset)) = (split_address(module, left), split_address(module, right));
    if left == right {
        let ordered = !pred.is_signed() && reaches(module, left, left_offset) && reaches(module, left, right_offset);
        let bits = module.layout.index_type(ty).int_bits()?;
        let known = pred.is_equality() || left_offset == right_offset || ctx.is_zero(left) || ordered;
        return known.then(|| pred.holds(&ApInt::signed(bits, left_offset), &ApInt::signed(bits, right_offset)));
    }
    let is_null = |base, offset| ctx.is_zero(base) && offset == 0 && ty == Type::PTR && !pred.is_signed();
    if is_null(right, right_offset) && reaches(module, left, left_offset) {
        return Some(pred.accepts(std::cmp::Ordering::Greater));
    }
    if is_null(left, left_offset) && reaches(module, right, right_offset) {
        return Some(pred.accepts(std::cmp::Ordering::Less));
    }
    // The end of one object may be the start of the next.
    let interior = |base, offset: i64| {
        definition(module, base).filter(|global| (offset as u64) < size(module, global) && global.section.is_none())
    };
    let both = [interior(left, left_offset)?, interior(right, right_offset)?];
    let may_merge = both.iter().all(|global| global.as_variable().is_none_or(|variable| variable.constant))
        && both[0].as_function().is_some() == both[1].as_function().is_some()
        && both.iter().any(|global| global.unnamed_addr == UnnamedAddr::Global);
    (pred.is_equality() && !may_merge).then_some(pred == IntPred::Ne)
}

/// The variable or function that `base` is, if what the module says of it is final.
fn definition(module: &ModuleView, base: Const) -> Option<&Global> {
    module.get(module.ctx.as_global(base)?).filter(|global| {
        matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_))
            && !global.is_declaration()
            && !global.linkage.is_interposable()
            && global.linkage != Linkage::Appending
    })
}

fn reaches(module: &ModuleView, base: Const, offset: i64) -> bool {
    definition(module, base).is_some_and(|global| offset >= 0 && offset as u64 <= size(module, global))
}

fn size(module: &ModuleView, global: &Global) -> u64 {
    if global.as_function().is_some() { 1 } else { module.layout.size_of(&module.ctx, global.value_type) }
}

/// Whether `ty` is a pointer that is nothing but an address.
fn is_plain_pointer(module: &ModuleView, ty: Type) -> bool {
    ty == Type::PTR && module.layout.index_type(ty).int_bits() == Some(module.layout.pointer_bits(0))
}

fn is_promise(module: &ModuleView, pointer: Const) -> bool {
    matches!(module.ctx.constant(pointer).kind, ConstKind::Promised { .. })
}

fn wrap_offset(module: &ModuleView, pointer: Type, offset: i64) -> i64 {
    let bits = module.layout.index_type(pointer).int_bits().unwrap_or(64);
    ApInt::signed(bits, offset).to_i64().unwrap_or(offset)
}
