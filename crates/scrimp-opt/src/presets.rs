//! The size pipelines. Each line is text as `-passes=` takes it.

/// Turns what a front end wrote into SSA values.
const PREPARE: &str = "globaldce,always-inline,sroa,early-cse,simplifycfg";

/// What follows a change that is on trial, before it is measured. Only plain names may stand here.
pub(crate) const TIDY: &[&str] = &["sroa", "instcombine", "simplifycfg", "early-cse", "instcombine", "simplifycfg"];

/// Shrinks each function on its own.
const SIMPLIFY: &str = "sroa,early-cse,instcombine,simplifycfg,\
    effort<normal>(jump-threading,correlated-propagation,gvn,memcpyopt,dse,bdce,adce)";

/// Shrinks what functions and globals ask of one another.
const WHOLE_PROGRAM: &str = "ipsccp,globaldce,inline";

/// Passes whose results the others would undo or be hindered by.
const FINISH: &str = "lower-constant-intrinsics,switch-to-lookup,simplifycfg,globaldce";

/// `default<Oz>`
pub(crate) fn size() -> String {
    with_rounds(2)
}

/// `lto<Oz>`. With every caller in sight, one round leaves more for the next.
pub(crate) fn link_time() -> String {
    with_rounds(3)
}

fn with_rounds(rounds: u32) -> String {
    format!("{PREPARE},fixpoint<{rounds}>({WHOLE_PROGRAM},fixpoint<2>({SIMPLIFY})),{FINISH}")
}
