//! The size of whole programs, beside the peers' builds.

use anyhow::Result;

use super::Bench;
use super::build::{self, Build, Bytes};
use super::isa::Isa;
use super::program::Program;
use super::table::Column::{Count, Ratio};
use super::table::{Table, rows};
use super::toolchain::Toolchain;

pub const C_TITLE: &str = "Code size";
pub const RUST_TITLE: &str = "Code size of Rust programs";
pub const CODE_RATIO: &str = "Code / best";

const C_METHOD: &str = "\
Bytes of code in the linked image. \"clang\" is clang 22 with `-Oz -flto`, and scrimp links the same bitcode at normal
effort. The tuned builds use the flags that a search found smallest. Library bytes are left out, except what a build
needs beyond the least that any build needs. \"Best\" is the smallest peer for that program. Flash is code plus data.";

const RUST_METHOD: &str = "\
rustc compiles the program, its crates and `core` at `opt-level=\"z\"` with fat LTO, one codegen unit and relaxation. It
either generates the code itself, or leaves that to lld's link-time optimizer, or to scrimp at normal effort. All three
builds share the C programs' runtime and linker options.";

const EFFORT_METHOD: &str = "Code bytes against the best peer's at each effort. The link times have their own table.";

const ISA_METHOD: &str = "\
Code bytes at normal effort against the best of the four peers, all built for the same instruction set. \"Zb, Zc\" is
RV32IMAC with Zba, Zbb, Zbs, Zcb and Zcmp.";

pub fn c_table(bench: &Bench) -> Result<Table> {
    let counts = ["clang", "clang, tuned", "clang, extreme", "GCC 14, tuned", "scrimp"].map(Count);
    let columns = counts.into_iter().chain([CODE_RATIO, "Flash / best", "Code / clang"].map(Ratio)).collect();
    Ok(Table::of_programs(C_TITLE, C_METHOD, columns, rows(bench.c_programs(), |program| full_row(bench, program))))
}

pub fn rust_table(bench: &Bench) -> Result<Table> {
    let counts = ["rustc", "rustc, lld's LTO", "scrimp"].map(Count);
    let columns = counts.into_iter().chain([CODE_RATIO, "Flash / best", "Code / rustc"].map(Ratio)).collect();
    let programs = bench.programs.iter().filter(|program| program.is_rust());
    Ok(Table::of_programs(RUST_TITLE, RUST_METHOD, columns, rows(programs, |program| full_row(bench, program))))
}

pub fn effort_table(bench: &Bench) -> Result<Table> {
    let rows = rows(bench.programs.iter(), |program| {
        let ratio = |effort| Ok(Sizes::new(bench, program, &Isa::USUAL, effort)?.against_best(code));
        super::EFFORTS.into_iter().map(ratio).collect()
    });
    Ok(Table::of_programs("Efforts", EFFORT_METHOD, super::EFFORTS.map(Ratio).into(), rows))
}

pub fn isa_table(bench: &Bench) -> Result<Table> {
    let rows = rows(bench.c_programs(), |program| {
        Isa::OTHERS.iter().map(|isa| Ok(Sizes::new(bench, program, isa, "normal")?.against_best(code))).collect()
    });
    let columns = Isa::OTHERS.iter().map(|isa| Ratio(isa.heading)).collect();
    Ok(Table::of_programs("Other instruction sets", ISA_METHOD, columns, rows))
}

fn full_row(bench: &Bench, program: &Program) -> Result<Vec<f64>> {
    let sizes = Sizes::new(bench, program, &Isa::USUAL, "normal")?;
    let flash = sizes.against_best(|bytes| bytes.code + bytes.data);
    let ratios = [sizes.against_best(code), flash, sizes.ours.code as f64 / sizes.peers[0].code as f64];
    Ok(sizes.peers.iter().chain([&sizes.ours]).map(|bytes| bytes.code as f64).chain(ratios).collect())
}

fn code(bytes: &Bytes) -> u64 {
    bytes.code
}

/// The bytes that count against scrimp's build of a program, and against each peer's.
struct Sizes {
    ours: Bytes,
    peers: Vec<Bytes>,
}

impl Sizes {
    fn new(bench: &Bench, program: &Program, isa: &'static Isa, effort: &str) -> Result<Sizes> {
        let toolchains = Toolchain::peers(program, isa).into_iter().chain([bench.toolchain(program, isa, effort)]);
        let builds: Vec<Build> = toolchains.map(|toolchain| Build::by(program, &toolchain)).collect::<Result<_>>()?;
        let mut peers = build::charged(&builds);
        Ok(Sizes { ours: peers.pop().expect("scrimp's build is the last"), peers })
    }

    fn against_best(&self, part: fn(&Bytes) -> u64) -> f64 {
        part(&self.ours) as f64 / self.peers.iter().map(part).min().unwrap_or(0) as f64
    }
}
