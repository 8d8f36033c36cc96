//! What real compilers make of our own sources.

use crate::judge::{assert_round_trip, assert_upgrades_as, run};

pub const C: (&str, &[u8]) = ("c", include_bytes!("../sources/features.c"));
pub const CPP: (&str, &[u8]) = ("c++", include_bytes!("../sources/features.cpp"));

/// Compiles a source to text with `-S` among the flags, or to bitcode with `-c`.
pub fn clang(program: &str, (language, source): (&str, &[u8]), flags: &str) -> Vec<u8> {
    let standard = if language == "c" { "-std=gnu11" } else { "-std=c++17" };
    let fixed = ["-x", language, standard, "-w", "-emit-llvm", "-", "-o", "-"];
    run(program, &flags.split(' ').chain(fixed).collect::<Vec<_>>(), source)
}

#[test]
fn clang_22() {
    for (source, flags) in [
        (C, "--target=riscv32-unknown-elf -Oz"),
        (C, "--target=riscv32-unknown-elf -O2 -g -flto=thin"),
        (C, "--target=x86_64-linux-gnu -O0 -g3 -fno-discard-value-names"),
        (C, "--target=powerpc64le-linux-gnu -O2 -ffast-math"),
        (C, "--target=avr -mmcu=atmega328 -Os"),
        (C, "--target=aarch64-linux-gnu -march=armv8-a+sve -O3 -fsanitize=address,undefined"),
        (CPP, "--target=riscv32-unknown-elf -Oz -g"),
        (CPP, "--target=x86_64-linux-gnu -O0 -flto -fwhole-program-vtables -fvisibility=hidden"),
        (CPP, "--target=i686-pc-windows-msvc -O1 -g"),
        (CPP, "--target=arm64e-apple-macos14 -O2 -g"),
        (CPP, "--target=wasm32 -fwasm-exceptions -O1"),
    ] {
        assert_round_trip(flags, &clang("clang-22", source, &format!("-S {flags}")));
    }
}

/// LLVM 22 no longer reads all such text, but it upgrades the same module's bitcode.
#[test]
fn clang_14() {
    for (source, flags) in [
        (C, "--target=riscv32-unknown-elf -Oz"),
        (C, "--target=x86_64-linux-gnu -O0 -g"),
        (C, "--target=thumbv7m-none-eabi -O2 -g"),
        (CPP, "--target=riscv32-unknown-elf -O0"),
        (CPP, "--target=x86_64-linux-gnu -O2 -g"),
        (CPP, "--target=x86_64-pc-windows-msvc -O1"),
    ] {
        let text = clang("clang-14", source, &format!("-S {flags}"));
        assert_upgrades_as(flags, &text, &run("llvm-as-14", &[], &text));
    }
}

#[test]
fn rustc() {
    for flags in
        [["-Copt-level=0", "-Cdebuginfo=2"], ["-Copt-level=z", "-Cdebuginfo=2"], ["-Copt-level=3", "-Cpanic=abort"]]
    {
        let fixed = ["--crate-type=lib", "--edition=2021", "--emit=llvm-ir", "-Ccodegen-units=1", "-", "-o", "-"];
        let text = run("rustc", &[&flags[..], &fixed].concat(), include_bytes!("../sources/features.rs"));
        assert_round_trip(&flags.join(" "), &text);
    }
}
