//! The bitcode reader.
#![no_main]

mod ir;

use libfuzzer_sys::Corpus;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    if !scrimp_llvm::is_bitcode(bytes) {
        return Corpus::Reject;
    }
    ir::check(bytes);
    Corpus::Keep
});
