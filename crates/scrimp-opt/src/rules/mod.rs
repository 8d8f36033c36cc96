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
