//! The tables of interned things.

use std::sync::Arc;

use bstr::BStr;

use crate::attributes::AttrSetData;
use crate::intern::Interner;
use crate::types::Compound;
use crate::{Attributes, CallInfo, Constant, Md};

/// Interns types, constants, strings and attributes, so that equal things have equal 32-bit ids.
///
/// Any thread may add to it through a shared reference. The *number* behind an id therefore depends on scheduling:
/// ids have no order, and nothing that reaches the output may follow from their hashes.
pub struct Context {
    strings: Interner<Box<[u8]>>,
    pub(crate) types: Interner<Compound>,
    pub(crate) constants: Interner<Constant>,
    pub(crate) attr_sets: Interner<AttrSetData>,
    pub(crate) attr_lists: Interner<Attributes>,
    pub(crate) signatures: Interner<CallInfo>,
    pub(crate) indices: Interner<Box<[u32]>>,
    pub(crate) attachments: Interner<Box<[(Str, Md)]>>,
}

/// An interned string of bytes. LLVM's names need not be UTF-8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Str(u32);

impl Str {
    /// The empty string.
    pub const EMPTY: Str = Str(0);

    /// Whether this is the empty string.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

impl Context {
    /// A context for one or more modules. Modules can be linked only if they share one.
    pub fn new() -> Arc<Self> {
        let ctx = Self {
            strings: Interner::default(),
            types: Interner::default(),
            constants: Interner::default(),
            attr_sets: Interner::default(),
            attr_lists: Interner::default(),
            signatures: Interner::default(),
            indices: Interner::default(),
            attachments: Interner::default(),
        };
        // These come first, so that the `EMPTY` constants name them.
        ctx.intern("");
        ctx.attr_set([]);
        ctx.attr_list(Attributes::default());
        ctx.attach(&[]);
        Arc::new(ctx)
    }

    /// The id of a string.
    pub fn intern(&self, text: impl AsRef<[u8]>) -> Str {
        Str(self.strings.intern_borrowed(text.as_ref()))
    }

    /// The bytes of a string.
    #[inline]
    pub fn text(&self, id: Str) -> &BStr {
        BStr::new(self.strings.get(id.0))
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Context")
    }
}
