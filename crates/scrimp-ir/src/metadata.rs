//! Metadata: a graph of nodes per module, which passes carry along and mostly do not read.

use cranelift_entity::entity_impl;

use crate::{Const, Context, DebugNode, Str};

/// A node of a module's metadata. Equal nodes need not have equal ids, and ids have no order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Md(u32);
entity_impl!(Md, "!");

/// The content of a metadata node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MdData {
    String(Str),
    Const(Const),
    Tuple {
        distinct: bool,
        items: Box<[Option<Md>]>,
    },
    /// `DILocation`
    Location(Location),
    /// `DIExpression`
    Expression(Box<[u64]>),
    /// Any other debug-information node.
    Debug(DebugNode),
}

/// A place in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub scope: Md,
    pub inlined_at: Option<Md>,
    pub distinct: bool,
    pub implicit_code: bool,
    pub atom_group: u64,
    pub atom_rank: u8,
}

impl MdData {
    /// Calls `visit` on each reference to another node.
    pub fn for_each_ref(&self, visit: impl FnMut(Md)) {
        match self {
            MdData::Tuple { items, .. } => items.iter().flatten().copied().for_each(visit),
            MdData::Location(location) => [location.scope].into_iter().chain(location.inlined_at).for_each(visit),
            MdData::Debug(node) => node.refs().for_each(visit),
            MdData::String(_) | MdData::Const(_) | MdData::Expression(_) => {}
        }
    }

    /// Calls `visit` on each reference to another node, for changing.
    pub fn for_each_ref_mut(&mut self, visit: impl FnMut(&mut Md)) {
        match self {
            MdData::Tuple { items, .. } => items.iter_mut().flatten().for_each(visit),
            MdData::Location(location) => {
                [&mut location.scope].into_iter().chain(&mut location.inlined_at).for_each(visit)
            }
            MdData::Debug(node) => node.refs_mut().for_each(visit),
            MdData::String(_) | MdData::Const(_) | MdData::Expression(_) => {}
        }
    }
}

/// The nodes of a module. Function passes may add to it while they run in parallel.
#[derive(Clone, Debug, Default)]
pub struct Metadata(boxcar::Vec<MdData>);

impl Metadata {
    /// Adds a node.
    pub fn add(&self, data: MdData) -> Md {
        Md(self.0.push(data) as u32)
    }

    /// How many nodes there are. Their ids count up from zero.
    pub fn count(&self) -> usize {
        self.0.count()
    }

    /// The place that a `DILocation` names.
    pub fn location(&self, node: Md) -> Option<&Location> {
        if let MdData::Location(location) = &self[node] { Some(location) } else { None }
    }

    /// A debug-information node other than a location or an expression.
    pub fn debug_node(&self, node: Md) -> Option<&DebugNode> {
        if let MdData::Debug(found) = &self[node] { Some(found) } else { None }
    }

    /// The items of a tuple; nothing for any other node.
    pub fn items(&self, node: Md) -> &[Option<Md>] {
        if let MdData::Tuple { items, .. } = &self[node] { items } else { &[] }
    }
}

impl std::ops::Index<Md> for Metadata {
    type Output = MdData;
    fn index(&self, node: Md) -> &MdData {
        &self.0[node.0 as usize]
    }
}

impl std::ops::IndexMut<Md> for Metadata {
    fn index_mut(&mut self, node: Md) -> &mut MdData {
        self.0.get_mut(node.0 as usize).expect("the node belongs to this module")
    }
}

/// An interned list of `!kind !node` pairs on an instruction or global.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attachments(u32);

impl Attachments {
    /// No attachments.
    pub const EMPTY: Attachments = Attachments(0);
}

impl Context {
    /// Interns a list of attachments.
    pub fn attach(&self, pairs: &[(Str, Md)]) -> Attachments {
        Attachments(self.attachments.intern_borrowed(pairs))
    }

    /// The pairs of a list of attachments.
    pub fn attached(&self, list: Attachments) -> &[(Str, Md)] {
        self.attachments.get(list.0)
    }

    /// The first attachment of a kind, such as `"range"`.
    pub fn find_attachment(&self, list: Attachments, kind: &str) -> Option<Md> {
        self.attached(list).iter().find(|(found, _)| self.text(*found) == kind).map(|&(_, node)| node)
    }

    /// The attachments that `keep` accepts.
    pub fn filter_attachments(&self, list: Attachments, mut keep: impl FnMut(Str, Md) -> bool) -> Attachments {
        if list == Attachments::EMPTY {
            return list;
        }
        let kept: Vec<_> = self.attached(list).iter().copied().filter(|&(kind, node)| keep(kind, node)).collect();
        self.attach(&kept)
    }
}
