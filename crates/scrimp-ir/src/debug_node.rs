//! Debug-information nodes such as `DISubprogram`. A node stores only the fields that differ from their defaults.

use smallvec::SmallVec;

use crate::{ApInt, DebugKind, FieldSpec, FieldType, Md, Str};

/// A node whose fields are those that [`DebugKind::fields`] lists. Naming a field that its kind lacks reads as absent.
///
/// ```
/// use scrimp_ir::*;
///
/// let node = DebugNode::new(DebugKind::BasicType, false, [("size", Field::Number(32))]);
/// assert_eq!(node.number("size"), Some(32));
/// assert_eq!(node.number("align"), Some(0));
/// assert_eq!(node.string("name"), None);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DebugNode {
    kind: DebugKind,
    pub distinct: bool,
    /// One bit for each field of the kind, set if it has an entry in `stored`.
    present: u32,
    stored: Box<[Field]>,
}

/// The value of a field of a [`DebugNode`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// `None` is the same as leaving the field out.
    Node(Option<Md>),
    String(Str),
    /// Also truth values, flags and DWARF's enumerations. Signed numbers are in two's complement.
    Number(u64),
    Wide(ApInt),
}
const _: () = assert!(size_of::<Field>() == 16);

impl FieldSpec {
    fn is_default(&self, value: &Field) -> bool {
        match *value {
            Field::Node(target) => target.is_none(),
            Field::String(text) => text.is_empty() && self.default.is_some(),
            Field::Number(number) => Some(number) == self.default,
            Field::Wide(_) => false,
        }
    }
}

impl DebugNode {
    /// A node with the named fields, in any order; the others have their defaults. Of two with one name the later counts.
    ///
    /// # Panics
    /// If `kind` has no field of some name.
    pub fn new<'a>(kind: DebugKind, distinct: bool, fields: impl IntoIterator<Item = (&'a str, Field)>) -> DebugNode {
        let position = |name| kind.position(name).unwrap_or_else(|| panic!("{kind:?} has no field `{name}`"));
        Self::from_positions(kind, distinct, fields.into_iter().map(|(name, value)| (position(name), value)))
    }

    /// Like [`DebugNode::new`], with positions in [`DebugKind::fields`] for names.
    pub fn from_positions(
        kind: DebugKind,
        distinct: bool,
        fields: impl IntoIterator<Item = (usize, Field)>,
    ) -> DebugNode {
        let (mut present, mut stored) = (0u32, SmallVec::<[Field; 32]>::new());
        for (position, value) in fields {
            let (bit, rank) = (1 << position, rank(present, position));
            if present & bit != 0 {
                present ^= bit;
                stored.remove(rank);
            }
            if !kind.fields()[position].is_default(&value) {
                present |= bit;
                stored.insert(rank, value);
            }
        }
        DebugNode { kind, distinct, present, stored: stored.drain(..).collect() }
    }

    /// Which node this is.
    pub fn kind(&self) -> DebugKind {
        self.kind
    }

    /// Every field of the kind, with its value unless that is the default.
    pub fn fields(&self) -> impl Iterator<Item = (&'static FieldSpec, Option<&Field>)> {
        self.kind.fields().iter().enumerate().map(|(position, spec)| (spec, self.at(position)))
    }

    fn at(&self, position: usize) -> Option<&Field> {
        (self.present >> position & 1 == 1).then(|| &self.stored[rank(self.present, position)])
    }

    /// A field, unless it has its default.
    pub fn get(&self, name: &str) -> Option<&Field> {
        self.at(self.kind.position(name)?)
    }

    /// The node that a field refers to.
    pub fn node(&self, name: &str) -> Option<Md> {
        if let Field::Node(target) = self.get(name)? { *target } else { None }
    }

    /// The text of a field that has any.
    pub fn string(&self, name: &str) -> Option<Str> {
        if let Field::String(text) = self.get(name)? { Some(*text) } else { None }
    }

    /// The number in a field, or else its default.
    pub fn number(&self, name: &str) -> Option<u64> {
        let position = self.kind.position(name)?;
        let spec = &self.kind.fields()[position];
        match self.at(position) {
            Some(Field::Number(number)) => Some(*number),
            None if !matches!(spec.ty, FieldType::Node | FieldType::List | FieldType::String) => spec.default,
            _ => None,
        }
    }

    /// Changes a field.
    ///
    /// # Panics
    /// If the node's kind has no field of this name.
    pub fn set(&mut self, name: &str, value: Field) {
        let old = self.fields().filter_map(|(spec, value)| Some((spec.name, value?.clone())));
        *self = DebugNode::new(self.kind, self.distinct, old.chain([(name, value)]));
    }

    pub(crate) fn refs(&self) -> impl Iterator<Item = Md> {
        self.stored.iter().filter_map(|field| if let Field::Node(target) = field { *target } else { None })
    }

    pub(crate) fn refs_mut(&mut self) -> impl Iterator<Item = &mut Md> {
        self.stored.iter_mut().filter_map(|field| if let Field::Node(target) = field { target.as_mut() } else { None })
    }
}

/// How many stored fields come before the one at `position`.
fn rank(present: u32, position: usize) -> usize {
    (present & ((1 << position) - 1)).count_ones() as usize
}
