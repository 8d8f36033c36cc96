//! Functions that only generated code calls.

use crate::support::*;

const DIVIDES: &str = "volatile unsigned long long a = 84, b = 2; int main(void) { return a / b; }";
const DIVISION: &str = "unsigned long long __udivdi3(unsigned long long a, unsigned long long b) {
    volatile unsigned quotient = 0; for (; a >= b; a -= b) quotient++; return quotient; }";
const MODULO: &str =
    "volatile int modulo_marker; long long __moddi3(long long a, long long b) { return modulo_marker; }";

#[test]
fn a_helper_in_bitcode_is_there_exactly_if_it_is_needed() {
    with_each_linker(|project| {
        project.bitcode("main", DIVIDES);
        project.bitcode("division", DIVISION);
        project.bitcode("modulo", MODULO);
        project.run("llvm-ar-22 rc helpers.a division.o modulo.o").succeeds();
        for args in ["main.o division.o modulo.o", "main.o helpers.a", "main.o helpers.a --no-gc-sections"] {
            assert_eq!(project.result_of(args), 42, "{args}");
            assert!(project.exports("__udivdi3") && !project.symbols("image").contains_key("__moddi3"), "{args}");
        }
    });
}

#[test]
fn a_native_helper_finds_what_it_needs_in_bitcode() {
    with_each_linker(|project| {
        project.bitcode("main", &format!("{DIVIDES} int answer(int unused, int x) {{ return x; }}"));
        project.native(
            "division",
            "int answer(int, int), bias(void); long long __udivdi3(void) { return answer(0, 40) + bias(); }",
        );
        project.bitcode("bias", "int bias(void) { return 2; }");
        project.run("llvm-ar-22 rc helpers.a division.o bias.o").succeeds();
        assert_eq!(project.result_of("main.o helpers.a"), 42);
    });
}

#[test]
fn a_static_function_does_not_capture_a_helpers_calls() {
    let project = Project::new();
    let main = "volatile unsigned long long a = 84, b = 2;
        __attribute__((noinline)) static int __udivdi3(void) { return b; }
        int main(void) { return a / b + __udivdi3(); }";
    project.bitcode("main", main);
    project.native("division", DIVISION);
    assert_eq!(project.result_of("main.o division.o"), 44);
}
