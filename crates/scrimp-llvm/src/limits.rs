//! What the readers refuse. Code that walks types and constants may recurse because of these.

use rustc_hash::FxHashMap;
use scrimp_ir::{Context, Type, TypeKind};

/// How deep types, constants and metadata written in place may nest, through named types too.
pub const MAX_NESTING: u32 = 256;

/// The most lanes that a vector type may have. It bounds the memory that one `splat` takes.
pub const MAX_VECTOR_LANES: u32 = 1 << 16;

/// The size in bytes of the largest input.
pub const MAX_FILE_SIZE: usize = 1 << 31;

/// The most characters in one integer of a text. Converting digits takes quadratic time.
pub const MAX_LITERAL_DIGITS: usize = 20_000;

/// The most bytes that a text's large splats and very wide integers may expand to, together.
pub const MAX_EXPANSION: u64 = 1 << 28;

/// The most parts of one type, where a part that is shared counts each time. An array's element counts once.
pub const MAX_TYPE_PARTS: u64 = 1 << 20;

/// The most parts of one constant in bitcode that is built from others, where a part that is shared counts each time.
pub const MAX_CONSTANT_PARTS: u64 = 1 << 24;

/// Counts the parts of types, in time that does not grow with their sharing.
#[derive(Default)]
pub(crate) struct TypeParts(FxHashMap<Type, Parts>);

#[derive(Clone, Copy)]
pub(crate) struct Parts {
    pub all: u64,
    /// Those that printing spells out, which stops at named structures.
    pub printed: u64,
}

impl TypeParts {
    const ONE: Parts = Parts { all: 1, printed: 1 };

    pub fn count(&mut self, ctx: &Context, ty: Type) -> Parts {
        if let Some(&known) = self.0.get(&ty) {
            return known;
        }
        let (first, rest, is_named): (_, &[Type], _) = match ctx.type_kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => (Some(element), &[], false),
            TypeKind::Struct(inner) => (None, &inner.fields, inner.name.is_some()),
            TypeKind::Function(inner) => (Some(inner.ret), &inner.params, false),
            TypeKind::TargetExt(inner) => (None, &inner.types, false),
            _ => return Self::ONE,
        };
        let mut parts = Self::ONE;
        for &part in first.iter().chain(rest) {
            let inner = self.count(ctx, part);
            parts.all = parts.all.saturating_add(inner.all);
            parts.printed = parts.printed.saturating_add(if is_named { 0 } else { inner.printed });
        }
        self.0.insert(ty, parts);
        parts
    }

    /// The printed parts of a type that has been counted.
    pub fn printed(&self, ty: Type) -> u64 {
        if ty.is_scalar() { 1 } else { self.0.get(&ty).map_or(1, |parts| parts.printed) }
    }
}
