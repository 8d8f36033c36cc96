//! Every built-in pass, one to a line.

use crate::Pass;

/// The built-in passes.
#[rustfmt::skip]
pub const PASSES: &[Pass] = &[
    // Memory
    Pass::function("mem2reg", crate::scalar::mem2reg::run, "Turn stack slots that are only loaded and stored into SSA values"),
    Pass::function("reg2mem", crate::scalar::reg2mem::run, "Move phis and values that cross blocks into stack slots"),
    Pass::function("sroa", crate::scalar::sroa::run, "Split stack slots into their parts, and turn those into SSA values"),
    Pass::function("early-cse", crate::scalar::early_cse::run, "Remove repeated computations and loads, quickly"),
    Pass::function("gvn", crate::scalar::gvn::run, "Remove computations and loads whose value is at hand on every path"),
    Pass::function("gvn-hoist", crate::scalar::gvn_hoist::run, "Move what all arms of a branch compute to before it"),
    Pass::function("dse", crate::scalar::dse::run, "Remove writes that nothing reads"),
    Pass::function("memcpyopt", crate::scalar::memcpyopt::run, "Remove block copies into and out of temporaries"),
    Pass::function("licm", crate::scalar::licm::run, "Move invariant code out of loops, and keep their variables in registers"),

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
