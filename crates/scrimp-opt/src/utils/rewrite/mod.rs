//! Rewrite rules for integer expressions, in a notation that both the matcher and a solver read.
//!
//! ```text
//! # A comment. An indented line continues the one before.
//! let logic = and or xor
//! logic-of-constants: ({logic} ({logic} x C) D) => ({logic} x ({logic} C D))
//! divide-by-power:    (udiv x C) => (lshr x (log2 C))
//! shift-positive:     (ashr x y) => (lshr x y) if (nonneg x)
//! ```
//!
//! | Form | Meaning |
//! |---|---|
//! | `x`, `C` | Any value; an integer constant. A name that comes twice means the same value |
//! | `0`, `-1`, `min`, `max`, `width` | A number, the signed extremes, and the number of bits |
//! | `(add.nsw x y)`, `(ult x y)`, `(umin x y)` | An instruction with at least these flags, a comparison, an intrinsic. Operands are tried in both orders where that is sound |
//! | `(add! x y)`, `t=(add x y)` | One that has no other use; one that the replacement may name |
//! | `x:1`, `-1:x`, `(zext:y x)` | Of this many bits; of the type of that variable. Other types are inferred |
//! | `(not x)`, `(neg x)`, `(mask N)` | `x ^ -1`, `0 - x`, the lowest `N` bits |
//! | `{a,b}`, `[c,d]`, `<e,f>` | One rule for each choice. Brackets of a kind choose together; `let` names a list |
//! | `(log2 C)`, `(ok e)` | The exponent of a power of two; whether `e` has a value |
//! | `(bits x)`, `(ones x)`, `(signs x)` | The bits that may be set, those that must be, and the number of sign bits |
//! | `(nonneg x)`, `(nonzero x)`, `(defined x)`, `(spoils c x)` | `x` is not negative, not zero, not poison, or poison only when `c` is |
//! | `(native x)` | The target has registers as wide as `x` |
//!
//! Conditions, and the parts of a replacement that mention only constants, are computed while matching. If one is
//! poison, the rule does not apply: so `(add.nsw C D)` also asks that the sum does not overflow. In a replacement,
//! `zext` and `sext` also truncate, or do nothing, as the types require.
//!
//! A rule never applies where it would cost more than it saves, counting instructions and wide constants.
//! Of the rules that match, the one that saves most wins, and among equals the first.

mod matcher;
mod parse;

use scrimp_ir::{Flags, IntPred, Intrinsic, Op, keyword_enum};
use smallvec::SmallVec;

pub use matcher::{Match, Operation, is_wide_constant};
pub use parse::RuleError;

/// Rules, indexed by the operation at their roots.
#[derive(Debug)]
pub struct RuleSet {
    rules: Vec<Rule>,
    by_root: Vec<Vec<Candidate>>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    rule: u32,
    /// The [classes](Operator::class) that must be among the root's operands.
    needs: u64,
}

/// One rule, with every choice made. Nodes refer to each other by position.
#[derive(Clone, Debug)]
pub struct Rule {
    pub name: &'static str,
    /// The pattern in preorder, then the rest.
    pub nodes: Vec<Node>,
    pub pattern_len: usize,
    pub replacement: usize,
    pub conditions: Vec<usize>,
}

/// A part of a rule.
#[derive(Clone, Debug)]
pub struct Node {
    pub term: Term,
    pub args: SmallVec<[usize; 3]>,
    pub ty: TypeOf,
    /// Whether its value is a number that is known while matching.
    pub is_constant: bool,
    /// Whether it must be an integer. What is only compared or selected need not be.
    pub needs_int: bool,
}

/// What a [`Node`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// The first mention of a variable.
    Variable,
    /// A later mention, in the pattern, of this node.
    Same(usize),
    Number(i64),
    SignedMin,
    SignedMax,
    Width,
    Apply {
        operator: Operator,
        flags: Flags,
        once: bool,
    },
    Query(Query),
}

/// The type of a [`Node`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeOf {
    Bits(u32),
    /// That of this node of the pattern.
    Node(usize),
}

/// An operation that rules can match and make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Inst(Op),
    Call(Intrinsic),
}

keyword_enum! {
    /// A question that is answered while matching.
    Query {
        Log2 "log2", Ok "ok", Bits "bits", Ones "ones", Signs "signs", NonZero "nonzero", Defined "defined",
        Spoils "spoils", Native "native",
    }
}

/// The class of integer constants and null.
const CONSTANT_CLASS: usize = 63;

impl RuleSet {
    /// Reads rules from their text.
    pub fn parse(sources: &[&'static str]) -> Result<RuleSet, RuleError> {
        let rules = parse::rules(sources)?;
        let mut by_root = vec![Vec::new(); CONSTANT_CLASS];
        for (index, rule) in rules.iter().enumerate() {
            let needs = rule.nodes[0].args.iter().filter_map(|&arg| rule.nodes[arg].class());
            let candidate = Candidate { rule: index as u32, needs: needs.fold(0, |all, class| all | 1 << class) };
            by_root[rule.nodes[0].class().expect("the root is an operation")].push(candidate);
        }
        Ok(RuleSet { rules, by_root })
    }

    /// Reads rules that are part of scrimp, and so known to be well formed.
    pub(crate) fn built_in(sources: &[&'static str]) -> RuleSet {
        RuleSet::parse(sources).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Every rule.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }
}

impl Node {
    fn class(&self) -> Option<usize> {
        match self.term {
            Term::Apply { operator, .. } => operator.class(),
            _ => self.is_constant.then_some(CONSTANT_CLASS),
        }
    }
}

impl Operator {
    /// A number below 64 for each operator that rules know. A comparison shares one with its mirror image.
    fn class(self) -> Option<usize> {
        match self {
            Operator::Inst(Op::Binary(op)) if !op.is_float() => Some(op as usize),
            Operator::Inst(Op::Cast(op)) if op <= scrimp_ir::CastOp::SExt => Some(13 + op as usize),
            Operator::Inst(Op::ICmp(pred)) => Some(16 + IntPred::min(pred, pred.swapped()) as usize),
            Operator::Inst(Op::Select) => Some(26),
            Operator::Call(which) if which <= Intrinsic::UShlSat => Some(27 + which as usize),
            _ => None,
        }
    }

    /// The operator that gives the same result from swapped operands.
    fn mirrored(self) -> Option<Operator> {
        use Intrinsic::*;
        match self {
            Operator::Inst(Op::ICmp(pred)) => Some(Operator::Inst(Op::ICmp(pred.swapped()))),
            Operator::Inst(op) => op.is_commutative().then_some(self),
            Operator::Call(which) => matches!(which, SMax | SMin | UMax | UMin | SAddSat | UAddSat).then_some(self),
        }
    }
}
