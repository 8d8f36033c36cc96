//! Every built-in pass, one to a line.

use crate::Pass;

/// The built-in passes.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    // Memory

    // Control flow

    // Arithmetic

    // Inlining

    // The whole program

    // Loop form
    Pass::function("loop-simplify", crate::utils::loop_form::run, "Give loops preheaders and exit blocks of their own"),

    // Printers of analyses
];
