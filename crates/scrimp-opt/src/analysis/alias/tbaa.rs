//! Type-based alias analysis, from the `!tbaa` tags that clang puts on accesses.
//!
//! A tag is `(outer type, accessed type, offset)`. A type is `(name, (member, offset)*)`, where a scalar's only member
//! is its parent. Types are compared by structure, because linked modules each bring their own copy.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::{Md, MdData, ModuleView, Str};

/// Types nested deeper than this are not understood.
const MAX_DEPTH: u32 = 48;

/// A position in [`TypeTree::types`]. Members come before the types that hold them.
type TypeId = usize;

#[derive(PartialEq, Eq, Hash)]
struct TypeNode {
    name: Str,
    members: Vec<(TypeId, u64)>,
}

#[derive(Clone, Copy)]
struct Tag {
    outer: TypeId,
    accessed: TypeId,
    offset: u64,
}

/// The types that have been asked about.
#[derive(Default)]
pub(super) struct TypeTree {
    types: IndexSet<TypeNode, FxBuildHasher>,
    ids: FxHashMap<Md, Option<TypeId>>,
    answers: FxHashMap<(Md, Md), bool>,
}

impl TypeTree {
    /// Whether accesses with these tags never touch the same memory.
    pub fn are_disjoint(&mut self, module: &ModuleView, first: Md, second: Md) -> bool {
        if let Some(&known) = self.answers.get(&(first, second)) {
            return known;
        }
        let tags = self.tag(module, first).zip(self.tag(module, second));
        let answer = tags.is_some_and(|(first, second)| !self.may_overlap(first, second));
        self.answers.insert((first, second), answer);
        answer
    }

    fn may_overlap(&self, first: Tag, second: Tag) -> bool {
        let is_shared = |&ty: &TypeId| self.ancestors(second.accessed).any(|other| other == ty);
        // Different roots belong to different languages, which promise nothing about each other.
        let Some(common) = self.ancestors(first.accessed).find(is_shared) else { return true };
        self.overlaps_within(first, second, common).or(self.overlaps_within(second, first, common)).unwrap_or(false)
    }

    /// Whether the accesses overlap, if `inner`'s outer type lies on the path of `outer`.
    fn overlaps_within(&self, outer: Tag, inner: Tag, common: TypeId) -> Option<bool> {
        if outer.outer == outer.accessed && outer.accessed == common {
            return Some(true);
        }
        let (mut ty, mut offset) = (outer.outer, outer.offset);
        while ty != inner.outer {
            let members = &self.types[ty].members;
            let &(member, start) = members[..members.partition_point(|&(_, start)| start <= offset)].last()?;
            (ty, offset) = (member, offset.saturating_sub(start));
        }
        Some(offset == inner.offset || ty == outer.accessed || inner.outer == inner.accessed)
    }

    fn ancestors(&self, scalar: TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(scalar), |&ty| self.types[ty].members.first().map(|&(parent, _)| parent))
    }

    fn tag(&mut self, module: &ModuleView, node: Md) -> Option<Tag> {
        let &[Some(outer), Some(accessed), offset, ..] = module.metadata.items(node) else { return None };
        let (outer, accessed) = (self.type_id(module, outer, 0)?, self.type_id(module, accessed, 0)?);
        Some(Tag { outer, accessed, offset: number(module, offset)? })
    }

    fn type_id(&mut self, module: &ModuleView, node: Md, depth: u32) -> Option<TypeId> {
        if let Some(&known) = self.ids.get(&node) {
            return known;
        }
        let id = self.read_type(module, node, depth).map(|ty| self.types.insert_full(ty).0);
        self.ids.insert(node, id);
        id
    }

    fn read_type(&mut self, module: &ModuleView, node: Md, depth: u32) -> Option<TypeNode> {
        let (name, members) = module.metadata.items(node).split_first().filter(|_| depth < MAX_DEPTH)?;
        let MdData::String(name) = module.metadata[(*name)?] else { return None };
        let member = |pair: &[Option<Md>]| {
            let offset = pair.get(1).map_or(Some(0), |&offset| number(module, offset))?;
            Some((self.type_id(module, pair[0]?, depth + 1)?, offset))
        };
        Some(TypeNode { name, members: members.chunks(2).map(member).collect::<Option<_>>()? })
    }
}

fn number(module: &ModuleView, node: Option<Md>) -> Option<u64> {
    let MdData::Const(constant) = module.metadata[node?] else { return None };
    module.ctx.as_int(constant)?.to_u64()
}
