//! Architecture strings and feature lists.

use scrimp_mc::{Abi, Isa, IsaError};

#[test]
fn march_strings_bring_what_they_imply() {
    let march = |text: &str| Isa::from_march(text).unwrap();
    assert_eq!(march("rv32imac"), Isa::M | Isa::ZMMUL | Isa::A | Isa::C | Isa::ZCA);
    assert_eq!(march("RV32EC_zmmul_xwchc"), Isa::E | Isa::C | Isa::ZCA | Isa::ZMMUL);
    assert_eq!(march("rv32i2p1_m2p0_zicntr2p0_smepmp_zbb1p0"), Isa::M | Isa::ZMMUL | Isa::ZBB);
    assert!(march("rv32gc").contains(Isa::ZCD | Isa::ZCF | Isa::ZICSR | Isa::ZIFENCEI));
    assert_eq!(march(&march("rv32gcb_zcb").to_string()), march("rv32gc_zba_zbb_zbs_zcb"));
    assert_eq!(Abi::default_for(march("rv32ec")), "ilp32e".parse().unwrap());
    for malformed in ["", "rv32", "rv32m", "rv32i+c", "rv32ié", "x86"] {
        assert_eq!(Isa::from_march(malformed), Err(IsaError::Malformed(malformed.into())));
    }
}

#[test]
fn unknown_extensions_are_named() {
    for (march, name) in
        [("rv32imacv", "v"), ("rv32i_zbx", "zbx"), ("rv32i_zve32x1p0", "zve32x"), ("rv32i_xacme", "xacme")]
    {
        assert_eq!(Isa::from_march(march), Err(IsaError::Unsupported(name.into())));
        assert_eq!(Isa::from_features(&format!("+m,+{name}")), Err(IsaError::Unsupported(name.into())));
        assert!(Isa::from_recorded_march(march).is_ok());
    }
}

#[test]
fn feature_lists() {
    let features = |text: &str| Isa::from_features(text).unwrap();
    assert_eq!(features("+32bit,+m,+relax,-zmmul,-64bit,-zfinx,+experimental-new"), Isa::M | Isa::ZMMUL | Isa::RELAX);
    assert_eq!(features("+zbb,+save-restore,-zbb,+forced-atomics"), Isa::SAVE_RESTORE | Isa::FORCED_ATOMICS);
    assert_eq!(features("+m,+c,+zcb,+zba").with_features("-c,-m"), Ok(Isa::ZBA));
    assert_eq!(features("+zca").with_features("-c"), Ok(Isa::ZCA));
    assert_eq!(Isa::from_features("+c,+d,+zcmp"), Err(IsaError::ZcmpWithZcd));
    for name in ["64bit", "zfinx"] {
        assert_eq!(Isa::from_features(&format!("+m,+{name}")), Err(IsaError::Unsupported(name.into())));
    }
}
