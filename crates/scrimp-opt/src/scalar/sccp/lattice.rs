//! What the solver believes about one value. Beliefs only ever widen.

use scrimp_ir::{Const, ConstKind, Context, Type, TypeKind};

use crate::analysis::range::Range;

/// The values that something has been seen to take.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Belief {
    /// None yet.
    #[default]
    Nothing,
    /// Only `undef` or poison, which may become any one constant.
    Undefined,
    /// One constant that has no range.
    Exactly(Const),
    /// Integers in a range. If `or_undef`, that holds only once each `undef` is read as a member, which allows
    /// folding a result to a constant but not dropping a mask.
    Within {
        range: Range,
        or_undef: bool,
    },
    /// A structure, member by member.
    Members(Box<[Belief]>),
    Anything,
}

/// The most members of a structure that are followed apart.
const MAX_MEMBERS: usize = 8;

impl Belief {
    /// The belief in one constant.
    pub fn of(ctx: &Context, constant: Const) -> Belief {
        match &ctx.constant(constant).kind {
            ConstKind::Undef | ConstKind::Poison => Belief::Undefined,
            ConstKind::Int(number) => {
                Range::of_int(number).map_or(Belief::Exactly(constant), |range| Belief::within(range, false))
            }
            _ => match member_count(ctx, ctx.constant(constant).ty) {
                Some(count) => {
                    let member = |index| {
                        ctx.member(constant, index as u64).map_or(Belief::Anything, |found| Belief::of(ctx, found))
                    };
                    Belief::Members((0..count).map(member).collect())
                }
                None => Belief::Exactly(constant),
            },
        }
    }

    /// The belief in a range.
    pub fn within(range: Range, or_undef: bool) -> Belief {
        if range.is_full() { Belief::Anything } else { Belief::Within { range, or_undef } }
    }

    /// The one constant of type `ty` that can stand for the value.
    pub fn constant(&self, ctx: &Context, ty: Type) -> Option<Const> {
        match self {
            Belief::Undefined => Some(ctx.undef(ty)),
            Belief::Exactly(constant) => Some(*constant),
            Belief::Within { range, .. } => range.single().map(|number| ctx.apint(number)),
            Belief::Members(members) => {
                let member = |(belief, index): (&Belief, u64)| belief.constant(ctx, ctx.member_type(ty, index)?);
                Some(ctx.aggregate(ty, members.iter().zip(0..).map(member).collect::<Option<Vec<_>>>()?))
            }
            Belief::Nothing | Belief::Anything => None,
        }
    }

    /// The range of an integer of type `ty`.
    pub fn range(&self, ty: Type) -> Option<Range> {
        if let Belief::Within { range, .. } = self { Some(*range) } else { Range::of_type(ty) }
    }

    /// Whether the belief rests on reading an `undef` as something handy. A single number does not: it replaces the value.
    pub fn rests_on_undef(&self) -> bool {
        matches!(self, Belief::Within { range, or_undef: true } if range.span() > 0)
    }

    /// The belief about a member of a structure.
    pub fn member(&self, index: usize) -> Belief {
        match self {
            Belief::Members(members) => members[index].clone(),
            Belief::Exactly(_) => Belief::Anything,
            uniform => uniform.clone(),
        }
    }

    /// Widens this to cover `other` too, and says whether it changed. With `hurry`, a range that grows does so by much.
    pub fn merge(&mut self, other: &Belief, hurry: bool) -> bool {
        let merged = match (&mut *self, other) {
            (Belief::Anything, _) | (_, Belief::Nothing) => return false,
            (Belief::Undefined | Belief::Exactly(_), Belief::Undefined) => return false,
            (Belief::Nothing, _) => other.clone(),
            (Belief::Members(members), Belief::Members(_) | Belief::Undefined) => {
                let merge = |(index, member): (usize, &mut Belief)| member.merge(&other.member(index), hurry);
                return members.iter_mut().enumerate().map(merge).filter(|&changed| changed).count() > 0;
            }
            (Belief::Undefined, _) => {
                let mut merged = other.clone();
                merged.merge(&Belief::Undefined, hurry);
                merged
            }

            (Belief::Exactly(one), Belief::Exactly(another)) if one == another => return false,
            (Belief::Within { range, .. }, Belief::Undefined) => Belief::within(*range, true),
            (Belief::Within { range, or_undef }, Belief::Within { range: more, or_undef: more_undef }) => {
                let both = range.union(*more);
                Belief::within(if hurry && both != *range { both.widen() } else { both }, *or_undef || *more_undef)
            }
            _ => Belief::Anything,
        };
        std::mem::replace(self, merged) != *self
    }
}

/// The number of members of a structure that is small enough to be followed member by member.
pub fn member_count(ctx: &Context, ty: Type) -> Option<usize> {
    let TypeKind::Struct(inner) = ctx.type_kind(ty) else { return None };
    let is_flat = || inner.fields.iter().all(|&field| !ctx.is_aggregate(field));
    (inner.fields.len() <= MAX_MEMBERS && is_flat()).then_some(inner.fields.len())
}
