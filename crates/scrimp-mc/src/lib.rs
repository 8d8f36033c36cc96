//! RISC-V machine code: one instruction table behind an encoder, a decoder, a printer, a size model and an assembler,
//! and the object files that hold the result. The crate knows no IR.

mod assembler;
mod assembly;
pub mod dwarf;
mod error;
mod inst;
mod isa;
mod layout;
mod output;
mod reg;

pub use assembly::{
    Assembly, Attribute, BinaryOp, Binding, Bytes, Cfi, Definition, Group, Item, Modifier, Origin, Reach, Section,
    SectionFlags, SectionId, SectionKind, SectionSpec, Symbol, SymbolId, SymbolKind, SymbolSize, Visibility,
};
pub use error::Error;
pub use inst::csr::csr_number;
pub use inst::{Format, Inst, Opcode, Operand, Rounding, Sequence, encoded_size, load_constant, split_hi_lo};
pub use isa::{Abi, Isa, IsaError};
pub use layout::Layout;
pub use reg::Reg;
