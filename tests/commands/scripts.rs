//! Linker scripts keep working as they are.

use crate::support::*;

#[test]
fn entry_keep_and_provide_are_roots() {
    with_each_linker(|project| {
        let source = r#"int fallback(void) { return 3; } int handler(void); int unused(void) { return 4; }
            __attribute__((section(".vectors"))) int (*const vectors[])(void) = {handler};
            extern int (*const table[])(void);
            int main(void) { return table[0](); }"#;
        project.bitcode("main", source);
        project.write("more.ld", "PROVIDE(handler = fallback);");
        project.write("link.ld", script(".vectors : { table = .; KEEP(*(.vectors)) }") + " INCLUDE more.ld");
        for effort in ["quick", "normal"] {
            assert_eq!(project.result_of(&format!("main.o --scrimp-effort={effort}")), 3);
            assert!(project.exports("vectors") && !project.exports("unused"));
        }
    });
}

#[test]
fn tables_and_constructors_keep_the_order_of_the_inputs() {
    with_each_linker(|project| {
        let part = |digit: u32| {
            format!(
                r#"extern int order; __attribute__((constructor)) static void init(void) {{ order = order * 4 + {digit}; }}
                __attribute__((used, section(".table"))) static const char entry = {digit};"#
            )
        };
        (1..=3).for_each(|digit| project.bitcode(&format!("part{digit}"), &part(digit)));
        let main = "int order; extern const char table[];
            int main(void) { return order == table[0] * 16 + table[1] * 4 + table[2] ? order : 0; }";
        project.bitcode("main", main);
        project.write("link.ld", script(".table : { table = .; KEEP(*(.table)) . = ALIGN(4); }"));
        project.run("llvm-ar-22 rc parts.a part1.o").succeeds();
        assert_eq!(project.result_of("part2.o main.o --whole-archive parts.a --no-whole-archive part3.o"), 0b10_01_11);
    });
}

#[test]
fn sections_that_the_script_names_keep_their_names() {
    with_each_linker(|project| {
        let source = "volatile int at = 1; const char lookup[64] = {1, 2, 3}; __attribute__((noinline)) int hot_path(int i) { return lookup[i]; }
            int main(void) { return hot_path(at); }";
        project.bitcode("main", source);
        project.write("link.ld", script(".fast : { *(.text.hot_*) *(.rodata.lookup) }"));
        assert_eq!(project.result_of("main.o"), 2);
        let symbols = project.symbols("image");
        assert_eq!(["hot_path", "lookup", "main"].map(|name| &*symbols[name].section), [".fast", ".fast", ".text"]);
    });
}

#[test]
fn an_ordering_file_orders_functions() {
    let project = Project::new();
    let source = "volatile int x; __attribute__((noinline)) void a(void) { x = 1; } __attribute__((noinline)) void b(void) { x += 2; }
        int main(void) { a(); b(); return x; }";
    project.bitcode("main", source);
    project.write("order", "b\nmain\na\n");
    assert_eq!(project.result_of("main.o --symbol-ordering-file order"), 3);
    let symbols = project.symbols("image");
    assert!(["b", "main", "a"].map(|name| symbols[name].address).is_sorted());
}

#[test]
fn bitcode_that_the_script_picks_by_file_name_goes_where_it_says() {
    with_each_linker(|project| {
        project.bitcode(
            "main",
            "int boot(void), slow(void); int main(void) { return boot() + slow(); } int shared(void) { return 4; }",
        );
        project.bitcode("obj/boot", "int shared(void); int boot(void) { return shared(); }");
        project.bitcode("slow", "int slow(void) { return 1; }");
        project.run("llvm-ar-22 rc libslow.a slow.o").succeeds();
        project.write("link.ld", script(".boot : { *obj/boot.o(.text*) *libslow.a:*(.text*) }"));
        assert_eq!(project.result_of("main.o obj/boot.o libslow.a"), 5);
        let symbols = project.symbols("image");
        assert_eq!(["boot", "slow", "main"].map(|name| &*symbols[name].section), [".boot", ".boot", ".text"]);

        project.write("link.ld", script(".boot : { obj/boot.o(.text*) }"));
        project.link("main.o obj/boot.o libslow.a").fails_with(&["obj/boot.o", "start the pattern with `*`"]);
    });
}

#[test]
fn a_script_may_name_native_libraries_but_not_bitcode() {
    with_each_linker(|project| {
        project.bitcode("main", "int outer(void); int main(void) { return outer(); } int inner(void) { return 6; }");
        project.native("outer", "int inner(void); int outer(void) { return inner(); }");
        project.run("llvm-ar-22 rc libouter.a outer.o").succeeds();
        project.write("libs.ld", "SEARCH_DIR(.) GROUP(-louter)");
        assert_eq!(project.result_of("main.o libs.ld --scrimp-effort=quick"), 6);
        project.write("all.ld", "INPUT(main.o outer.o)");
        project.link("all.ld").fails_with(&["main.o", "name the file on the command line"]);
    });
}

#[test]
fn assertions_are_judged_on_the_real_code() {
    with_each_linker(|project| {
        project.bitcode(
            "main",
            "const volatile char blob[300] = {8}; int main(void) { return blob[0]; } int other(void) { return 0; }",
        );
        project.write("link.ld", script("") + r#" ASSERT(SIZEOF(.rodata) + SIZEOF(.data) >= 300, "too small")"#);
        assert_eq!(project.result_of("main.o -u other"), 8);
        project.write("link.ld", script("") + r#" ASSERT(SIZEOF(.rodata) + SIZEOF(.data) < 300, "too large")"#);
        project.link("main.o -u other").fails_with(&["too large"]);
    });
}
