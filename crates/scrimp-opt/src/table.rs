//! Every built-in pass, one to a line.

use crate::{Pass, print};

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
    Pass::function("simplifycfg", crate::scalar::simplifycfg::run, "Remove needless blocks and branches, and share what arms have in common"),
    Pass::function("jump-threading", crate::scalar::jump_threading::run, "Bypass branches whose outcome an edge decides"),
    Pass::module("switch-to-lookup", crate::ipo::switch_to_lookup::run, "Replace switches that choose constants by tables"),

    // Arithmetic
    Pass::function("instcombine", crate::scalar::instcombine::run, "Replace short patterns of instructions by cheaper ones"),
    Pass::block("local-opts", crate::scalar::local_opts::run, "Fold constants, apply identities and reduce strength within a block"),
    Pass::function("bdce", crate::scalar::bdce::run, "Drop work on bits that nobody reads"),
    Pass::function("int-narrowing", crate::scalar::int_narrowing::run, "Shrink operations to the bits that are demanded"),
    Pass::function("sign-ext", crate::scalar::sign_ext::run, "Turn the shift, extend and or idiom into sext"),
    Pass::function("lower-constant-intrinsics", crate::scalar::constant_intrinsics::run, "Answer llvm.is.constant and llvm.objectsize"),

    // Inlining
    Pass::module("always-inline", crate::ipo::inline::run_always, "Inline the calls that are marked alwaysinline"),
    Pass::module("inline", crate::ipo::inline::run, "Inline calls where that saves bytes; with <sure>, only clear cases"),

    // The whole program
    Pass::module("internalize", crate::ipo::internalize::run, "Hide all definitions but those of <preserve-gv=NAME;...>"),
    Pass::module("globaldce", crate::ipo::globaldce::run, "Delete the functions and variables that nothing can reach"),
    Pass::module("globalopt", crate::ipo::globalopt::run, "Fold, drop and split the variables whose every use is in sight"),
    Pass::module("constmerge", crate::ipo::constmerge::run, "Keep one of several constants with the same content"),
    Pass::module("function-attrs", crate::ipo::function_attrs::run, "Infer what functions do with memory, pointers and control"),
    Pass::module("deadargelim", crate::ipo::deadargelim::run, "Remove the parameters and results that nothing needs"),
    Pass::module("argpromotion", crate::ipo::argpromotion::run, "Pass in registers what a pointer parameter points to"),
    Pass::module("specialize", crate::ipo::specialize::run, "Copy a function for a constant that many calls pass, by trial"),
    Pass::module("choose-extensions", crate::ipo::extensions::run, "Choose who extends narrow parameters and results, by trial"),
    Pass::function("tailcallelim", crate::scalar::tailcallelim::run, "Mark tail calls, and turn those of the function itself into a loop"),

    // Repeated code
    Pass::module("loop-reroll", crate::ipo::repeats::reroll::run, "Turn code that repeats back to back into a loop"),
    Pass::module("iroutliner", crate::ipo::repeats::outline::run, "Replace code that repeats up to renaming by calls"),

    // Trials
    Pass::function("by-trial", crate::scalar::by_trial::run, "Keep what the passes in <a;b+c> do only where it saves bytes"),
    // Merging
    Pass::function("branch-fusion", crate::merge::branches::run, "Fuse similar arms by the better of the next two; with <wide>, distant ones too"),
    Pass::function("cfm-cs", crate::merge::branches::run_cfm, "Fuse arms whose regions have the same shape"),
    Pass::function("seme-fusion", crate::merge::branches::run_seme, "Fuse arms of any shape, pairing blocks by fingerprint"),
    Pass::module("merge-functions", crate::merge::functions::run, "Let similar functions share a body; with <identical>, only equal ones"),

    // Loop form
    Pass::function("loop-simplify", crate::utils::loop_form::run, "Give loops preheaders and exit blocks of their own"),
    Pass::function("loop-rotate", crate::scalar::loop_rotate::run, "Test at the bottom of loops that are sure to run once"),
    Pass::function("loop-deletion", crate::scalar::loop_deletion::run, "Delete loops that end and have no effect"),
    Pass::function("loop-reduce", crate::scalar::loop_reduce::run, "Choose the counters and pointers of each loop by bytes"),

    // Printers of analyses
    Pass::module_printer("print", print::module, "Print the module"),
    Pass::printer("print<domtree>", print::structure::domtree, "The dominator tree"),
    Pass::printer("print<postdomtree>", print::structure::postdomtree, "The post-dominator tree"),
    Pass::printer("print<domfrontier>", print::structure::domfrontier, "The dominance frontier of each block"),
    Pass::printer("print<loops>", print::structure::loops, "The natural loops"),
    Pass::printer("print<regions>", print::structure::regions, "The tree of single-entry single-exit regions"),
    Pass::printer("print<cost>", crate::cost::print, "The bytes that the cost table expects, and what it counts"),
    Pass::printer("print<def-use>", print::structure::def_use, "The users of each value"),
    Pass::printer("print<known-bits>", crate::print::bits::known_bits, "The bits of each value that are the same on every run"),
    Pass::printer("print<demanded-bits>", crate::print::bits::demanded_bits, "The bits of each value that something reads"),
    Pass::printer("print<alias>", print::alias::run, "Which accesses may overlap, and which local objects escape"),
    Pass::printer("print<available-exprs>", print::dataflow::available_exprs, "Available expressions per block"),
    Pass::printer("print<liveness>", print::dataflow::liveness, "Live variables per block"),
    Pass::printer("print<reaching-defs>", print::dataflow::reaching_defs, "Reaching definitions per block"),
    Pass::module_printer("print<callgraph>", print::functions::callgraph, "Direct calls, and the graph's components"),
    Pass::module_printer("print<function-info>", print::functions::function_info, "A table of the functions"),
    Pass::printer("dot-cfg", print::graphs::dot_cfg, "Write cfg.FUNCTION.dot; with <svg>, a picture"),
    Pass::printer("dot-cfg-only", print::graphs::dot_cfg_only, "The same without instructions"),
    Pass::printer("dot-dom", print::graphs::dot_dom, "Write dom.FUNCTION.dot; with <svg>, a picture"),
    Pass::printer("dot-dom-only", print::graphs::dot_dom_only, "The same without instructions"),
    Pass::printer("dot-post-dom", print::graphs::dot_post_dom, "Write postdom.FUNCTION.dot; with <svg>, a picture"),
    Pass::module_printer("dot-callgraph", print::graphs::dot_callgraph, "Write callgraph.dot; with <svg>, a picture"),
];
