//! Brings what older compilers wrote into the form of LLVM 22, which is the only one that passes see.
//!
//! What the IR cannot hold in its old form, the readers convert as they go: typed pointers, calls of `llvm.dbg.*`
//! and, with [`OldMemoryAttributes`], obsolete attributes. The rest happens in [`module`], before the verifier has run,
//! so nothing here may trust a shape.

mod assembly;
mod attributes;
mod constants;
mod intrinsics;
mod target;

use scrimp_ir::Module;

use crate::ReadError;
pub(crate) use attributes::{NO_CAPTURE, OldMemoryAttributes};
pub(crate) use target::data_layout;

/// Upgrades a module that has just been read.
pub(crate) fn module(module: &mut Module) -> Result<(), ReadError> {
    target::module_flags(module);
    attributes::implicit_sections(module);
    // This comes first, since it uncovers callees and the members of `llvm.used`.
    let obsolete = constants::simplify(module)?;
    intrinsics::upgrade(module);
    assembly::label_arguments(module);
    obsolete.expand(module)
}
