//! Compiles the rewrite rules to Rust.

use std::path::PathBuf;

use cranelift_isle::codegen::CodegenOptions;

const RULES: [&str; 5] = ["prelude", "simplify", "conditions", "demanded", "instructions"];

fn main() {
    let files = RULES.map(|name| format!("src/select/rules/{name}.isle"));
    files.iter().for_each(|file| println!("cargo::rerun-if-changed={file}"));
    let options = CodegenOptions { exclude_global_allow_pragmas: true, ..CodegenOptions::default() };
    let code = cranelift_isle::compile::from_files(&files, &options).unwrap_or_else(|errors| panic!("{errors}"));
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(folder.join("rules.rs"), code).expect("the build folder is writable");
}
