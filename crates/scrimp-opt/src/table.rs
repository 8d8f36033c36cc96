//! Every built-in pass, one to a line.

use crate::Pass;

/// The built-in passes.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    // Memory

    // Control flow
    Pass::function("dce", crate::scalar::dce::run, "Erase unused instructions"),
    Pass::function("adce", crate::scalar::adce::run, "Erase the instructions and branches that no effect depends on"),
    Pass::function("sink", crate::scalar::sink::run, "Move instructions down to the blocks that need them"),
    Pass::function("sccp", crate::scalar::sccp::run, "Propagate constants and ranges along the edges that can be taken"),
    Pass::function("correlated-propagation", crate::scalar::correlated::run, "Use what dominating branches say about values"),
    Pass::module("ipsccp", crate::ipo::ipsccp::run, "Propagate constants through arguments, results and private variables"),

    // Arithmetic

    // Inlining

    // The whole program

    // Loop form
    Pass::function("loop-simplify", crate::utils::loop_form::run, "Give loops preheaders and exit blocks of their own"),

    // Printers of analyses
];
