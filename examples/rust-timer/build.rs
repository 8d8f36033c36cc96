//! Names the linker scripts: the board's memory, then those of riscv-rt and defmt.

fn main() {
    println!("cargo:rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo:rerun-if-changed=memory.x");
    for script in ["memory.x", "link.x", "defmt.x"] {
        println!("cargo:rustc-link-arg=-T{script}");
    }
}
