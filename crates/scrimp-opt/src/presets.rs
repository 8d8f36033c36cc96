//! The size pipeline. Each part is text as `-passes=` takes it.

/// Drops what is plainly unused, and turns what a front end wrote into SSA values.
const PREPARE: &str = "globaldce,always-inline,simplifycfg,sroa";

/// Shrinks what functions and globals ask of one another.
const WHOLE_PROGRAM: &str = "function-attrs,globalopt,ipsccp,deadargelim,globaldce";

/// Shrinks each function on its own.
const SIMPLIFY: &str = "sroa,early-cse,instcombine,simplifycfg,\
    effort<normal>(correlated-propagation,jump-threading,gvn,gvn-hoist,memcpyopt,dse,bdce,loop-deletion,adce)";

/// Passes that save bytes in some functions and cost them in others, and whose work [`SIMPLIFY`] would undo.
const TRIED: &str = "effort<max>(by-trial<licm+simplifycfg;sink>),\
    by-trial<loop-rotate+simplifycfg;loop-reduce+adce+simplifycfg>";

/// Passes that hide from the others what they need to see.
/// Repeats are sought before the trials, which may treat two copies differently. Functions are merged once outlining has
/// taken what it can share more cheaply.
const SHARE: &str = "switch-to-lookup,simplifycfg,tailcallelim,constmerge,\
    effort<normal>(loop-reroll,iroutliner),merge-functions,effort<normal>(iroutliner)";

/// What follows a change that is on trial, before it is measured. Only plain names may stand here.
pub(crate) const TIDY: &[&str] = &["sroa", "early-cse", "instcombine", "simplifycfg", "gvn", "dse", "instcombine"];

/// `default<Oz>` and `lto<Oz>`. They differ only in how much of the module is local.
///
/// Trials compare a tidied copy with the function as it stands, so each follows a round that leaves little to tidy.
pub(crate) fn size() -> String {
    let round = format!("{WHOLE_PROGRAM},fixpoint<3>({SIMPLIFY})");
    format!(
        "{PREPARE},\
        effort<normal>({round},inline<sure>,{round}),\
        inline,lower-constant-intrinsics,{WHOLE_PROGRAM},fixpoint<1>({SIMPLIFY}),\
        effort<normal>(fixpoint<2>({SIMPLIFY}),argpromotion,specialize,{round},inline,{round}),\
        effort<max>(fixpoint<2>(argpromotion,specialize,{round},inline,{round})),\
        {SHARE},{TRIED},effort<max>({TRIED}),effort<normal>(branch-fusion<wide>),choose-extensions,globaldce"
    )
}
