//! Reading constants as they lie in memory.

use smallvec::{SmallVec, smallvec};

use super::aggregate::build;
use super::{finish, global_offset, offset_address, operation};
use crate::{ApInt, CastOp, Const, ConstKind, Flags, ModuleView, Op, Type, TypeKind};

/// What a load through a constant pointer gives, if it points into a constant variable.
pub fn load(module: &ModuleView, address: Const, ty: Type) -> Option<Const> {
    let (content, offset) = pointee(module, address)?;
    load_from(module, content, offset, ty)
}

/// The value of type `ty` that lies `offset` bytes into `content`. `None` if it reaches outside, or holds only part
/// of an address. Padding and undefined bytes read as zero.
pub fn load_from(module: &ModuleView, content: Const, offset: u64, ty: Type) -> Option<Const> {
    let (ctx, layout) = (&*module.ctx, &module.layout);
    if !ty.is_scalar() && ctx.member_count(ty).is_none() {
        return None;
    }
    let size = layout.store_size(ctx, ty);
    let fits =
        |outer: Const, offset: u64| offset.saturating_add(size) <= layout.store_size(ctx, ctx.constant(outer).ty);
    let (mut content, mut offset) = fits(content, offset).then_some((content, offset))?;
    loop {
        let constant = ctx.constant(content);
        match constant.kind {
            _ if constant.ty == ty => return Some(content),
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {
                return Some(ctx.make_const(ty, constant.kind.clone()));
            }
            _ => {}
        }
        let Some(index) = member_at(module, constant.ty, offset) else { break };
        let within = offset - layout.member_offset(ctx, constant.ty, index);
        match ctx.member(content, index) {
            Some(member) if fits(member, within) => (content, offset) = (member, within),
            _ => break,
        }
    }
    if !ty.is_scalar() {
        return build(ctx, ty, |index| {
            let member = ctx.member_type(ty, index).filter(|_| has_byte_members(module, ty))?;
            load_from(module, content, offset + layout.member_offset(ctx, ty, index), member)
        });
    }
    let stored = ctx.constant(content).ty;
    if stored.is_scalar() && stored.is_ptr() != ty.is_ptr() && layout.bits_of(ctx, stored) == layout.bits_of(ctx, ty) {
        let cast = if ty.is_ptr() { CastOp::IntToPtr } else { CastOp::PtrToInt };
        return operation(module, Op::Cast(cast), Flags::empty(), ty, &[content]);
    }
    let mut bytes: SmallVec<[u8; 16]> = smallvec![0; size as usize];
    read(module, content, offset, &mut bytes)?;
    if layout.big_endian {
        bytes.reverse();
    }
    let bits = ApInt::from_le_bytes(layout.bits_of(ctx, ty) as u32, &bytes);
    match ty.is_ptr() {
        true => (ty == Type::PTR).then(|| offset_address(module, ctx.zero(ty), bits.low_u64() as i64)),
        false => Some(finish(ctx, ty, Ok(bits))),
    }
}

/// The bytes from a constant pointer to the end of the constant variable it points into, but at most `limit`.
pub fn constant_bytes(module: &ModuleView, address: Const, limit: u64) -> Option<Vec<u8>> {
    let (content, offset) = pointee(module, address)?;
    let available = module.layout.store_size(&module.ctx, module.ctx.constant(content).ty).checked_sub(offset)?;
    let mut bytes = vec![0; available.min(limit) as usize];
    read(module, content, offset, &mut bytes).map(|()| bytes)
}

/// `bitcast`
pub(super) fn reinterpret(module: &ModuleView, value: Const, ty: Type) -> Option<Const> {
    let from = module.ctx.constant(value).ty;
    // The halves of this format do not follow the target's byte order.
    let is_pair = |ty: Type| module.ctx.scalar_type(ty).float_kind() == Some(crate::FloatKind::PpcFp128);
    (!is_pair(from) && !is_pair(ty)).then(|| load_from(module, value, 0, ty))?
}

fn pointee(module: &ModuleView, address: Const) -> Option<(Const, u64)> {
    let (global, offset) = global_offset(module, address)?;
    Some((module.get(global)?.constant_content()?, offset.try_into().ok()?))
}

/// Fills `bytes`, which start out zero, from `offset` bytes into `content`.
fn read(module: &ModuleView, content: Const, offset: u64, bytes: &mut [u8]) -> Option<()> {
    let (ctx, layout) = (&*module.ctx, &module.layout);
    let constant = ctx.constant(content);
    let mut copy = |source: &[u8]| {
        bytes.iter_mut().zip(source.get(offset as usize..).unwrap_or_default()).for_each(|(to, from)| *to = *from);
    };
    match &constant.kind {
        ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {}
        ConstKind::Bytes(text) => copy(ctx.text(*text)),
        ConstKind::Int(bits) | ConstKind::Float(bits) => {
            let mut source = bits.to_le_bytes();
            if layout.big_endian {
                source.reverse();
            }
            copy(&source);
        }
        ConstKind::Aggregate(members) => {
            for index in member_at(module, constant.ty, offset)?..members.len() as u64 {
                let start = layout.member_offset(ctx, constant.ty, index);
                let rest = bytes.get_mut(start.saturating_sub(offset) as usize..).filter(|rest| !rest.is_empty());
                let Some(rest) = rest else { break };
                read(module, members[index as usize], offset.saturating_sub(start), rest)?;
            }
        }
        _ => return None,
    }
    Some(())
}

/// The last member of an aggregate or vector that starts at or before `offset`.
fn member_at(module: &ModuleView, ty: Type, offset: u64) -> Option<u64> {
    let (ctx, layout) = (&*module.ctx, &module.layout);
    let last = ctx.member_count(ty).filter(|_| has_byte_members(module, ty))?.checked_sub(1)?;
    Some(match ctx.type_kind(ty) {
        TypeKind::Struct(_) => {
            layout.struct_layout(ctx, ty).offsets.partition_point(|&start| start <= offset) as u64 - 1
        }
        _ => offset.checked_div(layout.member_offset(ctx, ty, 1))?.min(last),
    })
}

/// Whether each member starts at a byte. Vectors are packed bit by bit.
fn has_byte_members(module: &ModuleView, ty: Type) -> bool {
    !module.ctx.is_vector(ty) || module.layout.bits_of(&module.ctx, module.ctx.scalar_type(ty)).is_multiple_of(8)
}
