//! The size pipelines. Each line is text as `-passes=` takes it.

/// Turns what a front end wrote into SSA values.
#[rustfmt::skip]
const PREPARE: &[&str] = &[
    "simplifycfg",
    "sroa",
    "early-cse",
];

/// Shrinks each function on its own. It is repeated while it finds something.
#[rustfmt::skip]
const SIMPLIFY: &[&str] = &[
    "sroa",
    "early-cse",
    "sccp",
    "instcombine",
    "correlated-propagation",
    "jump-threading",
    "simplifycfg",
    "gvn",
    "memcpyopt",
    "dse",
    "bdce",
    "loop-deletion",
    "adce",
    "simplifycfg",
];

/// Shrinks what functions and globals ask of one another.
#[rustfmt::skip]
const WHOLE_PROGRAM: &[&str] = &[
    "ipsccp",
];

/// Passes whose results the others would undo or be hindered by.
#[rustfmt::skip]
const FINISH: &[&str] = &[
];

/// `default<Oz>`
pub(crate) fn size() -> String {
    with_rounds(2)
}

/// `lto<Oz>`. With every caller in sight, one round leaves more for the next.
pub(crate) fn link_time() -> String {
    with_rounds(3)
}

fn with_rounds(rounds: u32) -> String {
    let [prepare, simplify, whole_program, finish] =
        [PREPARE, SIMPLIFY, WHOLE_PROGRAM, FINISH].map(|part| part.join(","));
    let simplify = format!("fixpoint<4>({simplify})");
    format!("module({prepare}),{simplify},fixpoint<{rounds}>(module({whole_program}),{simplify}),module({finish})")
}
