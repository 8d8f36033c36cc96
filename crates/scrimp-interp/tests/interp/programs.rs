//! C programs for several targets, against the host's own C library.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::{parse, run};

fn pipe(command: &mut Command, input: &[u8]) -> std::process::Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

fn clang(source: &str, flags: &[&str]) -> Vec<u8> {
    let output = pipe(
        Command::new("clang-22").args(flags).args(["-w", "-xc", "-", "-c", "-emit-llvm", "-o-"]),
        source.as_bytes(),
    );
    assert!(output.status.success());
    output.stdout
}

#[test]
fn every_target_prints_what_the_host_does() {
    let source = include_str!("programs/tour.c");
    let native = pipe(Command::new("lli-22").args(["--jit-kind=mcjit", "-", "42"]), &clang(source, &["-fPIC"]));
    assert_eq!(native.status.code(), Some(7));
    let expected = String::from_utf8(native.stdout).unwrap();
    for target in
        ["riscv32", "riscv64", "x86_64-linux", "i386-linux", "aarch64-linux", "armv7-none-eabi", "mips", "wasm32"]
    {
        for level in ["-O0", "-O2"] {
            let (result, output) = run(&parse(&clang(source, &["-target", target, level])));
            assert_eq!(result.map(|exit| exit.status).map_err(|error| error.to_string()), Ok(7), "{target} {level}");
            assert_eq!(output, expected, "{target} {level}");
        }
    }
}

#[test]
fn a_fault_has_a_source_line_and_a_call_stack() {
    let source =
        "int get(int *p, int i) {\n  return p[i];\n}\nint main(void) {\n  int a[4] = {0};\n  return get(a, 4);\n}";
    let module = parse(&clang(source, &["-g", "-target", "riscv32"]));
    let error = run(&module).0.unwrap_err();
    let message =
        "undefined behaviour: out-of-bounds read of 4 bytes at offset 16 of a stack object, which has 16 bytes";
    assert_eq!(error.to_string(), message);
    let places: Vec<String> = error.stack.iter().map(|place| place.source(&module).unwrap()).collect();
    assert_eq!(places, ["<stdin>:2:10", "<stdin>:6:10"]);
}
