//! `scrimp build`.

use crate::support::*;

#[test]
fn the_example_builds_with_only_rust_installed() {
    let project = Project::new();
    project.write("hello.ll", include_str!("../../examples/hello/hello.ll"));
    let sysroot = project.run("rustc --print sysroot").succeeds();
    let mut build = project.command(SCRIMP);
    build.args(["build", "hello.ll", "-o", "hello.elf"]).env("PATH", format!("{}/bin", sysroot.trim_end()));
    let sizes = finish(&mut build).succeeds();
    assert!(sizes.starts_with("hello.elf: ") && sizes.contains(" bytes of flash"), "{sizes}");
    let expected = "Hello from RV32. Primes: 2 3 5 7 11 13 17 19 23 29 31 37 41 43 47\n";
    assert_eq!(project.emulate("hello.elf").succeeds(), expected);
    project.assert_tidy();
}

#[test]
fn c_programs_get_libraries_constructors_and_thread_local_data() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        volatile long long big = 10000000000; volatile double half = 0.5;
        _Thread_local volatile int set = 5, unset[4];
        __attribute__((constructor)) static void before(void) { unset[3] += 2; }
        __attribute__((destructor)) static void after(void) { puts("after"); }
        int main(int count, char **words) {
          int *cell = malloc(sizeof *cell);
          *cell = big / (set * 200000000) * half;
          printf("%d %d %s %d\n", *cell, unset[3], words[0], getchar());
          return EXTRA + count;
        }"#;
    with_each_linker(|project| {
        project.write("-main.c", source);
        project.run(&format!("scrimp build --linker {} -D EXTRA=2 -o image -- -main.c", project.linker)).succeeds();
        let outcome = project.emulate("image");
        assert_eq!((outcome.status, &*outcome.stdout), (Some(3), "5 2 image -1\nafter\n"));
    });
}

#[test]
fn the_supplied_memory_functions_are_right() {
    let project = Project::new();
    let source = r#"typedef __SIZE_TYPE__ size;
        void *memcpy(void *, const void *, size), *memmove(void *, const void *, size), *memset(void *, int, size);
        int memcmp(const void *, const void *, size);
        char text[9] = "abcdefgh";
        int differs(const char *expected) { for (int i = 0; i < 9; i++) if (text[i] != expected[i]) return 1; return 0; }
        int main(void) {
          if (memmove(text + 1, text, 4) != text + 1 || differs("aabcdfgh")) return 1;
          if (memmove(text + 2, text + 4, 4) != text + 2 || differs("aadfghgh")) return 2;
          if (memset(text + 1, 'x', 2) != text + 1 || differs("axxfghgh")) return 3;
          if (memcpy(text + 5, "123", 2) != text + 5 || differs("axxfg12h")) return 4;
          memcpy(text, "-", 0), memmove(text + 1, text, 0), memset(text, 0, 0);
          if (differs("axxfg12h")) return 5;
          return memcmp("ab\x80", "ab\x01", 3) <= 0 || memcmp("az", "ba", 2) >= 0 || memcmp("abc", "abd", 2) || memcmp("a", "b", 0);
        }"#;
    project.write("main.c", source);
    project.run("scrimp build main.c --march rv32i --clang-arg -fno-builtin -o image --link-arg -Map=map").succeeds();
    assert_eq!(project.emulate("image").status, Some(0));
    assert!(project.text("map").contains("libscrimp.a(memmove.o)"));
}

#[test]
fn a_script_of_ones_own_replaces_the_start_up_code() {
    let project = Project::new();
    project.bitcode("main", "int value(void); int main(void) { return value(); }");
    project.native("value", "int value(void) { return 9; }");
    project.run("llvm-ar-22 rc libvalue.a value.o").succeeds();
    project.run("scrimp build start.o main.o libvalue.a -T link.ld -o image").succeeds();
    assert_eq!(project.emulate("image").status, Some(9));
}

#[test]
fn mistakes_spare_the_users_files() {
    let project = Project::new();
    project.write("main.c", "int main(void) { return oops; }");
    project.run("scrimp build main.c -o image").fails_with(&["main.c:1:25", "clang could not compile `main.c`"]);
    project.run("scrimp build main.c -o ./main.c").fails_with(&["would replace this input"]);
    assert!(!project.path("image").exists());
    project.assert_tidy();
}
