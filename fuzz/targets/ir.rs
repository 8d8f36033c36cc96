//! What must hold for any input of the IR readers.

use scrimp_ir::{Context, verify_module};

/// Reading and verifying end without a panic. What passes both also prints.
pub fn check(bytes: &[u8]) {
    let Ok(module) = scrimp_llvm::read(&Context::new(), bytes) else { return };
    if verify_module(&module).is_err() {
        return;
    }
    scrimp_llvm::print::module(&module);
}
