//! The rewrite rules that come with scrimp. [`rewrite`](crate::utils::rewrite) describes their notation.
//!
//! The tests prove each rule with a solver, and check that it fires.

use std::sync::LazyLock;

use crate::utils::rewrite::RuleSet;

macro_rules! rule_files {
    ($($name:literal),*) => {
        LazyLock::new(|| RuleSet::built_in(&[include_str!("lists.rules"), $(include_str!(concat!($name, ".rules"))),*]))
    };
}

/// Rules whose replacement is an existing value or a constant.
pub static IDENTITIES: LazyLock<RuleSet> = rule_files!("identities");

/// Rules that replace multiplication and division by something cheaper.
pub static STRENGTH: LazyLock<RuleSet> = rule_files!("strength");

/// Rules that recognize a sign extension.
pub static SIGN_EXTENSION: LazyLock<RuleSet> = rule_files!("sign_extension");

/// All the rules of `instcombine` besides the identities.
pub static COMBINE: LazyLock<RuleSet> = rule_files!(
    "strength",
    "sign_extension",
    "arithmetic",
    "bitwise",
    "shifts",
    "casts",
    "comparisons",
    "conditions",
    "selects"
);
