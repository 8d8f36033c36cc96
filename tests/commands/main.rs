//! Runs `scrimp` and `scrimp-ld` as users do: C goes through clang, and the images run under QEMU.

mod browser;
mod build;
mod comparisons;
mod compile;
mod debug_info;
mod debugging;
mod determinism;
mod failures;
mod firmware;
mod helpers;
mod inputs;
mod instruction_sets;
mod limits;
mod opt;
mod pages;
mod programs;
mod random_ir;
mod rust;
mod scripts;
mod size;
mod sizes;
mod support;
mod symbols;
mod why;
