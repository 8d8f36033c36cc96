//! What the readers refuse. Code that walks types and constants may recurse because of these.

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
