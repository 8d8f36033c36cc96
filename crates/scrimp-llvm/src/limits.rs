//! What the readers refuse. Code that walks types and constants may recurse because of these.

/// How deep types, constants and metadata written in place may nest, through named types too.
pub const MAX_NESTING: u32 = 256;

/// The most lanes that a vector type may have. It bounds the memory that one `splat` takes.
pub const MAX_VECTOR_LANES: u32 = 1 << 16;

/// The size in bytes of the largest input.
pub const MAX_FILE_SIZE: usize = 1 << 31;
