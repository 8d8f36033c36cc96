//! The C examples are built by their own build files and boot, with each linker and with relaxation on and off.

use std::path::Path;
use std::process::Command;

use crate::support::*;

/// Runs `test` on a copy of an example, with the flags for compiling and for linking of each variant.
fn with_each_variant(example: &str, test: impl Fn(&Project, &str, &str)) {
    let project = Project::new();
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(example)).unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            project.write(path.file_name().unwrap(), std::fs::read(&path).unwrap());
        }
    }
    for (compile, link) in [("-mrelax", "-Wl,--relax"), ("-mno-relax", "-Wl,--no-relax")] {
        for linker in [LLD, GNU_LD] {
            println!("with {compile} and {linker}");
            test(&project, compile, &format!("{link} -Wl,--scrimp-linker={linker}"));
        }
    }
}

/// A build tool that finds the `scrimp-ld` under test.
fn tool(project: &Project, name: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap();
    let folders = [Path::new(SCRIMP_LD).with_file_name("")].into_iter().chain(std::env::split_paths(&path));
    let mut command = project.command(name);
    command.env("PATH", std::env::join_paths(folders).unwrap()).env_remove("MAKEFLAGS");
    command
}

#[track_caller]
fn build(command: &mut Command) {
    // GNU ld warns of code in RAM, as it does without scrimp.
    let outcome = finish(command);
    assert_eq!(outcome.status, Some(0), "{}{}", outcome.stdout, outcome.stderr);
}

#[test]
fn the_cmake_example_boots() {
    with_each_variant("cmake-firmware", |project, compile, link| {
        let flags = [format!("-DCMAKE_C_FLAGS={compile}"), format!("-DCMAKE_EXE_LINKER_FLAGS={link}")];
        build(
            tool(project, "cmake")
                .args(["-Bbuild", "--toolchain=riscv32.cmake", "-DCMAKE_C_COMPILER=clang-22"])
                .args(flags),
        );
        build(tool(project, "cmake").args(["--build", "build"]));
        assert_eq!(project.boot("rv32", "build/firmware.elf"), "crc cbf43926\nticks 00000005\n");
        assert_eq!(project.symbols("build/firmware.elf")["crc32"].section, ".ramcode");
        assert!(project.text("build/firmware.map").contains("timer_handler"));
    });
}

#[test]
fn the_rv32ec_example_boots() {
    let readings = std::iter::successors(Some(300), |sensor| Some((sensor * 5 + 17) % 1024)).skip(1).take(8);
    let expected = format!("average {} mV\n", readings.sum::<u32>() * 3300 / (1023 * 8));
    with_each_variant("rv32ec-firmware", |project, compile, link| {
        let flags = [format!("CFLAGS={compile}"), format!("LDFLAGS={link}")];
        build(tool(project, "make").args(["--always-make", "CC=clang-22"]).args(flags));
        assert_eq!(project.boot("rv32e,zca=true,zicsr=true", "firmware.elf"), expected);
    });
}

const SHAPE: &str = "
    struct Shape { virtual int area() const = 0; };
    template <class T> __attribute__((noinline)) T twice(T x) { static T calls; return 2 * x + calls++; }
    inline int &total() { static int sum = twice(1); return sum; }
    struct Tally { int by; ~Tally() { total() += by; } };
    int measure(const Shape &);";

#[test]
fn cpp_works_without_exceptions() {
    let main = "
        volatile int side = 3;
        struct Square : Shape { int length = side; int area() const override { return length * length; } } square;
        extern \"C\" void __cxa_pure_virtual() {}
        int main() { int area = [] { return measure(square); }(); return area + total() + twice(10); }";
    let other = "int measure(const Shape &shape) { Tally tally{5}; return twice(shape.area()); }";
    with_each_linker(|project| {
        for (name, source) in [("main", main), ("other", other)] {
            let flags = "-flto -x c++ -fno-exceptions -fno-rtti -fno-threadsafe-statics";
            project.compile(name, &format!("{SHAPE}{source}"), flags);
        }
        assert_eq!(project.result_of("main.o other.o"), 18 + (3 + 5) + 22);
    });
}

#[test]
fn cpp_that_unwinds_is_refused() {
    let project = Project::new();
    project.native("risky", "void risky(void) {}");
    let source = "extern \"C\" void risky(); int main() { try { risky(); } catch (...) { return 1; } }";
    project.compile("main", source, "-flto -x c++");
    project.link("main.o risky.o").fails_with(&["main", "unwinds", "-fno-exceptions"]);
}
