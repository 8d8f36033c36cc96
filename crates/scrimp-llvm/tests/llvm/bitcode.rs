//! Bitcode must mean to us what it means to LLVM 22, and damaged bitcode must be refused calmly.

use scrimp_ir::{Context, verify_module};
use scrimp_llvm::limits::MAX_NESTING;
use scrimp_llvm::print;

use crate::compilers::{C, CPP, clang};
use crate::judge::{assert_round_trip, assert_same_lines, canonical, read, run};
use crate::samples::SAMPLES;

fn assemble(text: &str) -> Vec<u8> {
    run("llvm-as-22", &[], text.as_bytes())
}

fn printed(input: &[u8]) -> String {
    print::module(&read("bitcode", input))
}

fn refusal(input: &[u8]) -> String {
    scrimp_llvm::read(&Context::new(), input).map(drop).expect_err("the input is refused").cause
}

#[test]
fn samples() {
    for (name, text) in SAMPLES {
        assert_round_trip(name, &assemble(text));
    }
}

#[test]
fn clang_22() {
    for (source, flags) in [
        (C, "--target=riscv32-unknown-elf -Oz -g -flto"),
        (C, "--target=x86_64-linux-gnu -O0 -g3 -fno-discard-value-names"),
        (CPP, "--target=riscv32-unknown-elf -O2 -g -flto=thin"),
        (CPP, "--target=i686-pc-windows-msvc -O1 -g"),
        (CPP, "--target=arm64-apple-macos14 -O2"),
    ] {
        assert_round_trip(flags, &clang("clang-22", source, &format!("-c {flags}")));
    }
}

/// Intrinsics are left for LLVM to declare where they are used: its own upgrade leaves malformed declarations behind.
#[test]
fn clang_14() {
    let normalized = |text: &str| {
        let kept = text.split_inclusive('\n').filter(|line| !(line.starts_with("declare") && line.contains("@llvm.")));
        canonical(kept.collect::<String>().as_bytes())
    };
    for (source, flags) in [
        (C, "--target=riscv32-unknown-elf -Oz -g -flto=thin"),
        (C, "--target=x86_64-linux-gnu -O0 -g"),
        (CPP, "--target=aarch64-linux-gnu -O2 -g"),
    ] {
        let bitcode = clang("clang-14", source, &format!("-c {flags}"));
        assert_same_lines(flags, &normalized(&printed(&bitcode)), &normalized(&canonical(&bitcode)));
    }
}

#[test]
fn rustc() {
    let flags =
        ["--crate-type=lib", "--edition=2021", "--emit=llvm-bc", "-Copt-level=z", "-Cdebuginfo=2", "-", "-o", "-"];
    assert_round_trip("rustc", &run("rustc", &flags, include_bytes!("../sources/features.rs")));
}

#[test]
fn the_modules_of_a_split_unit_are_joined() {
    let source = b"struct A { virtual int f(); }; int A::f() { return 7; } int call(A *a) { return a->f(); }";
    let flags = "-c --target=riscv32 -O1 -flto=thin -fsplit-lto-unit -fwhole-program-vtables -fvisibility=hidden";
    let bitcode = clang("clang-22", ("c++", source), flags);
    assert_eq!(
        String::from_utf8_lossy(&run("llvm-bcanalyzer-22", &["-dump"], &bitcode)).matches("<MODULE_BLOCK").count(),
        2
    );
    let module = read("split", &bitcode);
    for name in ["_ZTV1A", "_ZN1A1fEv", "_Z4callP1A"] {
        assert!(!module[module.find(name).unwrap()].is_declaration(), "{name}");
    }
}

#[test]
fn padding_is_skipped_and_joined_sections_are_linked() {
    let (first, second) = (assemble("@a = global ptr @b\n@b = external global i8"), assemble("@b = global i8 5"));
    for padding in [&b"\0"[..], b"\n\n\n", &[0; 13]] {
        assert_eq!(printed(&[&first, padding].concat()), printed(&first));
        assert!(printed(&[&first, padding, &second].concat()).contains("@a = global ptr @b\n@b = global i8 5\n"));
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let bitcode = clang("clang-22", CPP, "-c --target=riscv32 -O0 -g");
    let with_threads =
        |count| rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(|| printed(&bitcode));
    assert_same_lines("threads", &with_threads(8), &with_threads(1));
}

#[test]
fn nesting_has_a_limit() {
    let nested_type = |depth| format!("@g = external global {}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
    let nested_constant = |depth: usize| {
        format!(
            "@g = global i32 {}ptrtoint (ptr @g to i32){}",
            "sub (i32 1, i32 ".repeat(depth - 1),
            ")".repeat(depth - 1)
        )
    };
    for (nested, what) in [(&nested_type as &dyn Fn(usize) -> String, "types"), (&nested_constant, "constants")] {
        read(what, &assemble(&nested(MAX_NESTING as usize)));
        assert!(refusal(&assemble(&nested(MAX_NESTING as usize + 1))).contains(&format!("{what} nest more than")));
    }
}

#[test]
fn a_long_chain_of_metadata_needs_no_stack() {
    let chain: String = (1..=30_000).map(|number| format!("!{number} = !{{!{}}}\n", number - 1)).collect();
    let bitcode = run("llvm-as-22", &["-disable-verify"], format!("!0 = !{{}}\n{chain}!top = !{{!30000}}").as_bytes());
    assert_eq!(read("chain", &bitcode).metadata.count(), 30_001);
}

#[test]
fn a_truncated_file_is_refused() {
    let bitcode = assemble("define i32 @f(i32 %x) {\n  ret i32 %x\n}");
    for len in 4..bitcode.len() {
        assert!(refusal(&bitcode[..len]).starts_with("corrupt bitcode in "), "cut at {len}");
    }
}

#[test]
fn corruption_is_refused_or_gives_a_module_that_prints() {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let old = clang("clang-14", C, "-c --target=riscv32 -O1 -g");
    for original in SAMPLES.iter().map(|(_, text)| assemble(text)).chain([old]) {
        let mut refused = 0;
        for _ in 0..200 {
            let mut damaged = original.clone();
            damaged[4 + below(original.len() - 4)] ^= 1 << below(8);
            match scrimp_llvm::read(&Context::new(), &damaged) {
                Ok(module) if verify_module(&module).is_ok() => assert!(!print::module(&module).is_empty()),
                _ => refused += 1,
            }
        }
        assert!(refused > 20, "only {refused} were refused");
    }
}
