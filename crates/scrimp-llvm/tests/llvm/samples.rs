//! Hand-written files that together hold every construct.

use scrimp_ir::{Context, DebugKind};
use scrimp_llvm::print;

use crate::judge::{assert_round_trip, assert_same_lines, assert_upgrades_as, read};

/// The name and text of each sample.
pub const SAMPLES: [(&str, &str); 7] = [
    ("attributes", include_str!("../samples/attributes.ll")),
    ("constants", include_str!("../samples/constants.ll")),
    ("exceptions", include_str!("../samples/exceptions.ll")),
    ("globals", include_str!("../samples/globals.ll")),
    ("instructions", include_str!("../samples/instructions.ll")),
    ("metadata", include_str!("../samples/metadata.ll")),
    ("types", include_str!("../samples/types.ll")),
];

#[test]
fn samples_round_trip() {
    for (name, text) in SAMPLES {
        assert_round_trip(name, text.as_bytes());
    }
}

#[test]
fn the_samples_have_every_field_of_every_node() {
    let printed: String = SAMPLES.iter().map(|(name, text)| print::module(&read(name, text.as_bytes()))).collect();
    let mut missing = Vec::new();
    for kind in DebugKind::ALL {
        let nodes: String = printed.lines().filter(|line| line.contains(&format!("!{}(", kind.name()))).collect();
        assert!(!nodes.is_empty(), "no sample has a {}", kind.name());
        let absent = kind.fields().iter().filter(|field| !nodes.contains(&format!("{}: ", field.name)));
        missing.extend(absent.map(|field| format!("{}.{}", kind.name(), field.name)));
    }
    // LLVM's verifier allows these only one value, which is the default.
    assert_eq!(missing, ["DIFixedPointType.tag", "DIMacroFile.type", "DIStringType.tag"]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for (name, text) in SAMPLES {
        let saved = format!("\u{feff}\r\n{}", text.trim_end().replace('\n', " \t\r\n"));
        assert_same_lines(
            name,
            &print::module(&read(name, saved.as_bytes())),
            &print::module(&read(name, text.as_bytes())),
        );
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let with_threads = |count, text: &str| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
        pool.install(|| scrimp_llvm::read(&Context::new(), text.as_bytes()).map(|module| print::module(&module)))
    };
    let many_faults: String = (0..200).map(|index| format!("define void @f{index}() {{ ret i8 {index} }}\n")).collect();
    for text in SAMPLES.iter().map(|(_, text)| *text).chain([many_faults.as_str()]) {
        assert_eq!(with_threads(1, text), with_threads(8, text));
    }
}

#[test]
fn intrinsics_need_no_declaration() {
    let text = "define i8 @f(i8 %x) {\n  %y = call i8 @llvm.umax.i8(i8 %x, i8 1)\n  ret i8 %y\n}\n";
    assert_round_trip("undeclared", text.as_bytes());
    let text = b"define void @f() { call i8 @llvm.ctpop(i8 1) call i16 @llvm.ctpop(i16 1) ret void }";
    assert_upgrades_as("two types", text, text);
}
