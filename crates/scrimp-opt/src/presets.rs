//! The size pipelines. Each part is text as `-passes=` takes it.

/// Drops what is plainly unused, and turns what a front end wrote into SSA values.
const PREPARE: &str = "globaldce,always-inline,simplifycfg,sroa";

/// What follows a change that is on trial, before it is measured. Only plain names may stand here.
pub(crate) const TIDY: &[&str] = &["sroa", "instcombine", "simplifycfg", "early-cse", "instcombine", "simplifycfg"];

/// Shrinks each function on its own.
const SIMPLIFY: &str = "sroa,early-cse,instcombine,simplifycfg,\
    effort<normal>(sccp,correlated-propagation,jump-threading,gvn,memcpyopt,dse,bdce,loop-deletion,adce)";

/// Shrinks what functions and globals ask of one another.
const WHOLE_PROGRAM: &str = "function-attrs,globalopt,ipsccp,deadargelim,globaldce";

/// Passes whose results the others would undo or be hindered by.
const FINISH: &str = "switch-to-lookup,simplifycfg,tailcallelim,constmerge,\
    effort<normal>(loop-reroll,iroutliner,iroutliner),choose-extensions,globaldce";

/// `default<Oz>`
pub(crate) fn size() -> String {
    link_time()
}

/// `lto<Oz>`
pub(crate) fn link_time() -> String {
    let round = format!("{WHOLE_PROGRAM},fixpoint<2>({SIMPLIFY})");
    format!(
        "{PREPARE},effort<normal>({round},inline<sure>,{round}),\
        inline,lower-constant-intrinsics,{round},\
        effort<normal>(argpromotion,specialize,{round}),\
        effort<max>(fixpoint<3>(inline,{round},argpromotion,specialize,{round})),\
        {FINISH}"
    )
}
