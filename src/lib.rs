//! A compiler that makes programs smaller.

pub use scrimp_ir as ir;
pub use scrimp_mc as mc;
