//! Which definition prevails, and what stays visible.

use crate::support::*;

const CALLS_VALUE: &str = "int value(void); int main(void) { return value(); }";

fn value(attribute: &str, result: u32) -> String {
    format!("{attribute} int value(void) {{ return {result}; }}")
}

#[test]
fn a_strong_definition_beats_a_weak_one_whichever_is_bitcode() {
    with_each_linker(|project| {
        let weak = "__attribute__((weak))";
        project.bitcode("main", &format!("{} int main(void) {{ return value(); }}", value(weak, 1)));
        project.bitcode("strong", &value("", 2));
        project.native("native", &value("", 3));
        project.native("native_weak", &value(weak, 4));
        project.run("llvm-ar-22 rc unneeded.a native.o").succeeds();
        let links = [
            ("main.o", 1),
            ("main.o strong.o", 2),
            ("main.o native.o", 3),
            ("main.o native_weak.o", 1),
            ("native_weak.o main.o", 4),
            ("native_weak.o main.o strong.o", 2),
            ("main.o unneeded.a", 1),
        ];
        links.iter().for_each(|&(args, result)| assert_eq!(project.result_of(args), result, "{args}"));
    });
}

#[test]
fn two_strong_definitions_are_an_error_unless_allowed() {
    with_each_linker(|project| {
        project.bitcode("main", CALLS_VALUE);
        project.bitcode("one", &value("", 1));
        project.bitcode("two", &value("", 2));
        project.native("three", &value("", 3));
        project.link("main.o one.o two.o").fails_with(&["value", "one.o", "two.o"]);
        project.link("main.o one.o three.o").fails_with(&["value", " one.o", "three.o"]);
        assert_eq!(project.result_of("-z muldefs main.o two.o one.o"), 2);
        assert_eq!(project.result_of("--allow-multiple-definition main.o three.o one.o"), 3);
    });
}

#[test]
fn wrap_redirects_once_whichever_side_is_bitcode() {
    with_each_linker(|project| {
        let wrapper = "int __real_value(void); int __wrap_value(void) { return __real_value() + 10; }";
        for (name, source) in [("main", CALLS_VALUE), ("wrapper", wrapper), ("value", &value("", 1))] {
            project.bitcode(&format!("{name}0"), source);
            project.native(&format!("{name}1"), source);
        }
        for mix in 0..7 {
            let args = format!("--wrap value main{}.o wrapper{}.o value{}.o", mix & 1, mix >> 1 & 1, mix >> 2);
            assert_eq!(project.result_of(&args), 11, "{args}");
        }
        project.native("direct", "int __real_value(void); int direct(void) { return __real_value(); }");
        assert_eq!(project.result_of("--wrap=value -u direct direct.o main0.o wrapper0.o value0.o"), 11);
    });
}

#[test]
fn defsym_reaches_bitcode_and_replaces_it() {
    with_each_linker(|project| {
        project.bitcode("main", CALLS_VALUE);
        project.bitcode("other", "int other(void) { return 7; }");
        project.bitcode("value", &value("", 1));
        assert_eq!(project.result_of("main.o other.o --defsym value=other"), 7);
        assert_eq!(project.result_of("main.o other.o value.o --defsym=value=other"), 7);
    });
}

#[test]
fn a_comdat_exists_once() {
    with_each_linker(|project| {
        let shared = "inline int next() { static int count; return ++count; }
            int tick(); template <int> struct Once { static inline int value = tick(); };";
        let user = |name: &str| format!("{shared} int {name}() {{ return next() + 10 * Once<0>::value; }}");
        let main = "int one(), two(), three(), ticks; int tick() { return ++ticks; }
            int main() { int first = one(), second = two(); return first + second + three() + 100 * ticks; }";
        let flags = "-x c++ -std=c++17 -fno-exceptions -fno-threadsafe-statics";
        project.compile("main", main, &format!("{flags} -flto"));
        project.compile("one", &user("one"), &format!("{flags} -flto"));
        project.compile("two", &user("two"), &format!("{flags} -flto"));
        project.compile("three", &user("three"), flags);
        assert_eq!(project.result_of("main.o one.o two.o three.o"), 136);
        assert_eq!(project.result_of("three.o main.o one.o two.o"), 136);
    });
}

#[test]
fn a_common_symbol_gets_its_largest_size() {
    with_each_linker(|project| {
        let main = "volatile int table[8], after[8]; int first(void);
            int main(void) { for (int i = 0; i < 8; i++) table[i] = 5; return first() + after[0] + table[7]; }";
        let small = "volatile int table[1]; int first(void) { return table[0]; }";
        project.compile("main", main, "-flto -fcommon");
        project.compile("small", small, "-flto -fcommon");
        project.compile("native", small, "-fcommon");
        project.native("defined", &small.replace("[1]", "[8] = {1}"));
        for args in ["small.o main.o", "native.o main.o", "main.o defined.o"] {
            assert_eq!(project.result_of(args), 10, "{args}");
        }
    });
}

#[test]
fn what_only_dead_native_code_names_is_hidden_if_that_code_is_collected() {
    with_each_linker(|project| {
        project.bitcode(
            "main",
            "int live(void); int main(void) { return live(); } int a(void) { return 5; } int b(void) { return 6; }",
        );
        project.native("native", "int a(void), b(void); int live(void) { return a(); } int dead(void) { return b(); }");
        assert_eq!(project.result_of("main.o native.o --save-temps"), 5);
        assert!(!project.symbols("image.scrimp.o").get("b").is_some_and(|symbol| symbol.is_global));
        assert_eq!(project.result_of("main.o native.o --no-gc-sections"), 5);
        assert!(project.exports("b"));
        assert_eq!(project.result_of("main.o native.o --scrimp-effort=quick"), 5);
    });
}

#[test]
fn assembly_reaches_other_modules_by_name() {
    with_each_linker(|project| {
        let main = r#"int entry(void); __attribute__((naked)) int hop(void) { __asm__("tail from_inline"); }
            int main(void) { return entry() + hop(); }"#;
        project.bitcode("main", main);
        project.bitcode("entry", r#"__asm__(".globl entry\n entry: li a1, 4\n tail from_module");"#);
        project.bitcode("module", "int from_module(int unused, int x) { return x; }");
        project.bitcode("inline", "int from_inline(void) { return 30; }");
        project.run("llvm-ar-22 rc parts.a entry.o module.o inline.o").succeeds();
        assert_eq!(project.result_of("main.o parts.a"), 34);
        assert_eq!(project.result_of("main.o entry.o module.o inline.o"), 34);
    });
}

#[test]
fn assembly_of_different_modules_does_not_clash() {
    with_each_linker(|project| {
        let main = r#"__asm__(".weak value\n value: j again\n again: li a0, 1\n ret");
            int value(void), other(void); int main(void) { return value() + other(); }"#;
        project.bitcode("main", main);
        project.bitcode("other", r#"__asm__(".globl other\n other: j again\n again: li a0, 10\n ret");"#);
        project.bitcode("value", &value("", 2));
        assert_eq!(project.result_of("main.o other.o"), 11);
        assert_eq!(project.result_of("main.o other.o value.o"), 12);
    });
}

#[test]
fn a_native_member_stays_loaded_when_the_call_to_it_is_optimized_away() {
    with_each_linker(|project| {
        let main = "int result; void driver(void); void unused(void) { driver(); } int main(void) { return result; }";
        project.bitcode("main", main);
        project.native(
            "driver",
            "extern int result; void driver(void) {} __attribute__((constructor)) void init(void) { result = 9; }",
        );
        project.run("llvm-ar-22 rc driver.a driver.o").succeeds();
        assert_eq!(project.result_of("main.o driver.a"), 9);
    });
}

#[test]
fn a_name_marked_as_verbatim_is_the_same_symbol() {
    let project = Project::new();
    let main = r#"declare i32 @"\01value"()
        define i32 @main() {
          %result = call i32 @"\01value"()
          ret i32 %result
        }"#;
    project.write("main.ll", main);
    project.bitcode("value", &value("", 5));
    assert_eq!(project.result_of("main.ll value.o"), 5);
}
