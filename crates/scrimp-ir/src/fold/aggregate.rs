//! Folding of arrays, structures and vectors.

use smallvec::SmallVec;

use crate::{Const, Context, Op, Type, TypeKind};

/// An aggregate with more members is not spelled out just to fold something.
const MAX_MEMBERS: u64 = 1024;
/// Nor is one with more at all levels together, since each `insertvalue` could double what has to be printed.
const MAX_PARTS: u64 = 1 << 16;

/// The aggregate of type `ty` whose members `member` gives.
pub(super) fn build(ctx: &Context, ty: Type, member: impl FnMut(u64) -> Option<Const>) -> Option<Const> {
    let count = ctx.member_count(ty).filter(|&count| count <= MAX_MEMBERS && parts(ctx, ty) <= MAX_PARTS)?;
    Some(ctx.aggregate(ty, (0..count).map(member).collect::<Option<Box<[Const]>>>()?))
}

fn parts(ctx: &Context, ty: Type) -> u64 {
    let within = match ctx.type_kind(ty) {
        TypeKind::Array { element, len } => parts(ctx, element).saturating_mul(len),
        TypeKind::Struct(inner) => inner.fields.iter().fold(0, |sum, &field| parts(ctx, field).saturating_add(sum)),
        _ => ctx.member_count(ty).unwrap_or(0),
    };
    within.saturating_add(1)
}

/// Folds each lane of a vector operation. Scalar operands go to every lane.
pub(super) fn by_lane(
    ctx: &Context,
    ty: Type,
    operands: &[Const],
    fold: impl Fn(Type, &[Const]) -> Option<Const>,
) -> Option<Const> {
    build(ctx, ty, |index| {
        let lane =
            |&whole: &Const| if ctx.is_vector(ctx.constant(whole).ty) { ctx.member(whole, index) } else { Some(whole) };
        fold(ctx.scalar_type(ty), &operands.iter().map(lane).collect::<Option<SmallVec<[Const; 4]>>>()?)
    })
}

/// Folds an operation that only moves members.
pub(super) fn rearrange(ctx: &Context, op: Op, ty: Type, operands: &[Const]) -> Option<Const> {
    let len = ctx.member_count(ctx.constant(*operands.first()?).ty)?;
    let lane_number = |index: Const| match ctx.as_int(index) {
        Some(number) => Some(number.to_u64().unwrap_or(u64::MAX)),
        None => ctx.is_undefined(index).then_some(u64::MAX),
    };
    match (op, operands) {
        (Op::ExtractValue(path), &[whole]) => {
            ctx.path(path).iter().try_fold(whole, |outer, &index| ctx.member(outer, index.into()))
        }
        (Op::InsertValue(path), &[whole, value]) => insert(ctx, whole, value, ctx.path(path)),
        (Op::ExtractElement | Op::InsertElement, &[.., index]) if lane_number(index)? >= len => Some(ctx.poison(ty)),
        (Op::ExtractElement, &[vector, index]) => ctx.member(vector, lane_number(index)?),
        (Op::InsertElement, &[vector, value, index]) => insert(ctx, vector, value, &[lane_number(index)? as u32]),
        (Op::ShuffleVector, &[left, right, mask]) => {
            build(ctx, ty, |lane| match lane_number(ctx.member(mask, lane)?)? {
                u64::MAX => Some(ctx.poison(ctx.scalar_type(ty))),
                source if source < len => ctx.member(left, source),
                source => ctx.member(right, source - len),
            })
        }
        _ => None,
    }
}

fn insert(ctx: &Context, whole: Const, value: Const, path: &[u32]) -> Option<Const> {
    let Some((&position, rest)) = path.split_first() else { return Some(value) };
    build(ctx, ctx.constant(whole).ty, |index| {
        let member = ctx.member(whole, index)?;
        if index == position.into() { insert(ctx, member, value, rest) } else { Some(member) }
    })
}
