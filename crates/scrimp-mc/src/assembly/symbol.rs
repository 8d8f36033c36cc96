//! Symbols: labels, constants, aliases, and the expressions of assembly text.

use std::num::NonZeroU32;

use super::SectionId;

/// A symbol or unnamed label of one [`Assembly`](super::Assembly).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SymbolId(NonZeroU32);

impl SymbolId {
    pub(crate) fn from_index(index: usize) -> SymbolId {
        SymbolId(NonZeroU32::MIN.saturating_add(index as u32))
    }

    /// The position among all symbols, in order of creation.
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    /// A later one of the labels that [`Assembly::new_labels`](super::Assembly::new_labels) made together.
    #[must_use]
    pub fn nth(self, offset: u32) -> SymbolId {
        SymbolId(self.0.saturating_add(offset))
    }
}

/// What is known of a symbol.
#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol {
    /// Who can see it. A symbol that is used but never defined is written as global even if it is marked local.
    pub binding: Binding,
    /// What it names.
    pub kind: SymbolKind,
    /// Whether other shared objects can see or replace it.
    pub visibility: Visibility,
    /// Its value. Pushing an [`Item::Label`](super::Item::Label) sets this.
    pub definition: Definition,
    /// Its size.
    pub size: SymbolSize,
    /// The index of its name.
    pub(crate) name: Option<u32>,
}

/// An ELF symbol binding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Binding {
    /// Private to the object.
    #[default]
    Local,
    /// Visible to other objects.
    Global,
    /// Visible, and may be overridden or stay undefined.
    Weak,
}

/// An ELF symbol type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    /// Not stated.
    #[default]
    Unknown,
    /// Data.
    Object,
    /// Code.
    Function,
    /// Thread-local data.
    Tls,
    /// A function that returns the real function's address at load time.
    IndirectFunction,
}

impl SymbolKind {
    /// The two spellings of each type in a `.type` directive.
    pub(crate) const NAMES: [(&str, &str, SymbolKind); 5] = [
        ("notype", "STT_NOTYPE", SymbolKind::Unknown),
        ("object", "STT_OBJECT", SymbolKind::Object),
        ("function", "STT_FUNC", SymbolKind::Function),
        ("tls_object", "STT_TLS", SymbolKind::Tls),
        ("gnu_indirect_function", "STT_GNU_IFUNC", SymbolKind::IndirectFunction),
    ];
}

/// An ELF symbol visibility.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Visibility {
    /// As the binding says.
    #[default]
    Default,
    /// Hidden, and never called from outside.
    Internal,
    /// Not visible outside the linked image.
    Hidden,
    /// Visible, but not replaceable.
    Protected,
}

/// Where a symbol's value comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Definition {
    /// From another object.
    #[default]
    Undefined,
    /// From its label in this section.
    Label(SectionId),
    /// A number.
    Absolute(i64),
    /// Another symbol plus an offset. It inherits the type and size that it does not state.
    Alias(SymbolId, i64),
    /// An operation on two symbols. Beyond sums and differences, both must be constant after layout.
    Binary(BinaryOp, SymbolId, SymbolId),
    /// Zeroed storage that the linker allocates.
    Common {
        /// In bytes.
        size: u32,
        /// In bytes.
        alignment: u32,
    },
}

/// A symbol's size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SymbolSize {
    /// Not stated.
    #[default]
    Unknown,
    /// A number of bytes.
    Bytes(u32),
    /// The distance to this label.
    Until(SymbolId),
    /// The value of this symbol.
    ValueOf(SymbolId),
}

/// An operator of assembly expressions, on 64-bit numbers. A true comparison gives -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
    /// `<<`
    ShiftLeft,
    /// `>>`, which shifts zeros in.
    ShiftRight,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
    /// `!`
    OrNot,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
    /// `&&`
    LogicalAnd,
    /// `||`
    LogicalOr,
}

impl BinaryOp {
    /// The result, or `None` for a division by zero.
    pub(crate) fn apply(self, left: i64, right: i64) -> Option<i64> {
        let truth = |holds: bool| -i64::from(holds);
        let shift = u32::try_from(right).unwrap_or(u32::MAX);
        Some(match self {
            Self::Divide | Self::Remainder if right == 0 => return None,
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Multiply => left.wrapping_mul(right),
            Self::Divide => left.wrapping_div(right),
            Self::Remainder => left.wrapping_rem(right),
            Self::ShiftLeft => left.unbounded_shl(shift),
            Self::ShiftRight => (left as u64).unbounded_shr(shift) as i64,
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::OrNot => left | !right,
            Self::Equal => truth(left == right),
            Self::NotEqual => truth(left != right),
            Self::Less => truth(left < right),
            Self::LessOrEqual => truth(left <= right),
            Self::Greater => truth(left > right),
            Self::GreaterOrEqual => truth(left >= right),
            Self::LogicalAnd => i64::from(left != 0 && right != 0),
            Self::LogicalOr => i64::from(left != 0 || right != 0),
        })
    }
}
