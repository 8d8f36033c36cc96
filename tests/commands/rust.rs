//! Rust firmware, from rustc and cargo to QEMU.

use std::path::Path;

use crate::support::{Project, SCRIMP_LD, finish};

const TARGET: &str = "riscv32imc-unknown-none-elf";
const BOARD: &str = "timeout 20 qemu-system-riscv32-10 -M virt -bios none -display none -serial stdio -monitor none
    -icount shift=0,sleep=off -kernel";

/// The flag that gives rustc a `core` for RV32.
fn sysroot() -> String {
    let note = Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust-sysroot");
    format!("--sysroot={}", std::fs::read_to_string(note).expect("`cargo xtask test` builds core for RV32"))
}

/// Without fat LTO, `core` arrives as native code with embedded bitcode. `compiler_builtins` has the wide arithmetic.
#[test]
fn a_tour_of_core_prints_what_the_build_by_rustc_prints() {
    let project = Project::new();
    project.write("tour.rs", include_str!("rust/tour.rs"));
    let output = |flags: &[&str]| {
        let mut rustc = project.command("rustc");
        rustc.args(["tour.rs", "--edition=2024", "--target", TARGET, &sysroot(), "-o", "image"]);
        finish(rustc.args(flags)).succeeds();
        project.emulate("image").succeeds()
    };
    let expected = output(&[]);
    assert!(expected.ends_with("the len is 2 but the index is 2\n"), "{expected}");
    let linker = format!("-Clinker={SCRIMP_LD}");
    for flags in [["-Copt-level=z", "-Clto=fat"], ["-Copt-level=3", "-Clink-arg=--scrimp-effort=quick"]] {
        assert_eq!(output(&[&[&linker, "-Clinker-plugin-lto"], &flags[..]].concat()), expected, "with {flags:?}");
    }
}

#[test]
fn the_example_counts_timer_interrupts_with_and_without_fat_lto() {
    let (project, build) = (Project::new(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("rust-timer"));
    let built = build.join(TARGET).join("release/rust-timer");
    // The last flag differs from run to run, so that cargo links again.
    let fresh = format!("-L{}", project.path("tmp").display());
    for flags in [&["-Clto=fat"][..], &["-Clto=off", "-g"], &["-Clink-arg=--no-relax"]] {
        let mut cargo = project.command(env!("CARGO"));
        cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/rust-timer"));
        cargo.env_remove("RUSTFLAGS").env("CARGO_TARGET_RISCV32IMC_UNKNOWN_NONE_ELF_LINKER", SCRIMP_LD);
        cargo.env("CARGO_TARGET_RISCV32IMC_UNKNOWN_NONE_ELF_RUSTFLAGS", sysroot()).env("CARGO_TARGET_DIR", &build);
        finish(cargo.args(["rustc", "--quiet", "--release", "--locked", "--", &fresh]).args(flags)).succeeds();
        std::fs::copy(&built, project.path("image")).unwrap();

        // defmt sends the address of a symbol whose name holds the message.
        let symbols = project.symbols("image");
        let [first, last] = ["booted", "stopping after {=u32} ticks"].map(|message| {
            let (_, symbol) = symbols.iter().find(|(name, _)| name.contains(message)).unwrap();
            assert_eq!(symbol.section, ".defmt");
            symbol.address
        });
        assert_ne!(first, last);
        let expected = format!("defmt {first:02x} 00\ntick 1\ntick 2\ntick 3\ndefmt {last:02x} 00 03 00 00 00\n");
        // QEMU warns about the modules of another QEMU that is installed beside it.
        let run = project.run(&format!("{BOARD} image"));
        assert_eq!((run.status, run.stdout), (Some(0), expected), "with {flags:?}: {}", run.stderr);
    }
}
