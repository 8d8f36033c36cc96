//! The assembler, and both writers on whatever it accepts.
#![no_main]

use scrimp_mc::{Abi, Assembly, Isa};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let isa = Isa::from_march("rv32imafdc_zba_zbb_zbs_zcb_zicond").expect("it is well spelt");
    if let Ok(assembly) = Assembly::from_text(text, isa, Abi::Ilp32) {
        drop((assembly.to_elf(), assembly.to_text()));
    }
});
