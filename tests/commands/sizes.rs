//! Small functions reach the sizes that an expert would write, and variables share a base only where they may.

use crate::support::*;

/// The bytes of the function `f`.
fn size_of(source: &str) -> u64 {
    let project = Project::new();
    project.bitcode("main", &format!("{source} int main() {{ return 0; }}"));
    project.link("main.o -u f").succeeds();
    project.symbols("image")["f"].size
}

#[test]
fn functions_reach_their_sizes() {
    let cases = [
        (14, "void f(volatile int *rx) { while (*rx != 22) {} while (*rx != 2) {} }"),
        (14, "int f(unsigned char *c) { return (unsigned char)(*c - '0') < 10; }"),
        (6, "int f(int x, int y, int wanted) { return x + (wanted ? y : 0); }"),
        (14, "int f(unsigned x, unsigned y, unsigned *quotient) { *quotient = x / y; return x % y; }"),
        (24, "int f(short a, short b) { return __builtin_elementwise_add_sat(a, b); }"),
    ];
    let misses = cases.map(|(most, source)| (size_of(source), most, source));
    assert_eq!(Vec::from_iter(misses.iter().filter(|(size, most, _)| size > most)), [&(0, 0, ""); 0]);
}

const VARIABLES: &str = r#"
    static volatile int first, second, third, named;
    __attribute__((section(".bss.own"))) static volatile int placed;
    __attribute__((noinline)) const char *opaque(const char *text) { asm("" : "+r"(text)); return text; }
    void f(void) { first = second + third; }
    int main() {
        second = 1, third = 2, named = 4, placed = 8;
        f();
        const char *whole = opaque("haystack"), *ending = opaque("stack"), *start = opaque("hay");
        return first + named + placed + 16 * (ending == whole + 3) + 32 * (start[3] == 0 && whole[3] == 's');
    }"#;

#[test]
fn variables_share_a_base_unless_they_have_a_place() {
    with_each_linker(|project| {
        project.bitcode("main", VARIABLES);
        project
            .write("link.ld", script("").replace(".bss :", ".named : { *(.bss.named) } .own : { *(.bss.own) } .bss :"));
        assert_eq!(project.result_of("main.o -u f"), 63);
        let symbols = project.symbols("image");
        assert!(symbols["f"].size <= 18, "{:?}", symbols["f"]);
        assert_eq!(["first", "named", "placed"].map(|name| &symbols[name].section), [".bss", ".named", ".own"]);
    });
}
