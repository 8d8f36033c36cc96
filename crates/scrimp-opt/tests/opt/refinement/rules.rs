//! Proves a rule for all its constants, and for whatever true answers its questions get.

use scrimp_ir::{ApInt, CastOp, Flags, Intrinsic, Op};
use scrimp_opt::utils::rewrite::{Operator, Query, Rule, Term as Part, TypeOf};

use super::semantics::{Formula, Solver, Term, all, any, bit, number};

/// Proves a rule at its narrowest and widest small widths, or else `thoroughly` at all of them.
pub fn prove(solver: &mut Solver, rule: &Rule, thoroughly: bool) -> Result<(), String> {
    check_undef(rule)?;
    let is_hard = |part| matches!(part, Part::Apply { operator: Operator::Inst(Op::Binary(op)), .. } if op.is_division() || op.name() == "mul");
    let choices: &[u32] = match () {
        _ if rule
            .nodes
            .iter()
            .any(|node| matches!(node.term, Part::Apply { operator: Operator::Call(Intrinsic::BSwap), .. })) =>
        {
            &[16]
        }
        _ if !thoroughly => &[1, 2, 4],
        _ if rule.nodes.iter().any(|node| is_hard(node.term)) => &[1, 2, 3, 4, 5],
        _ => &[1, 2, 3, 4, 5, 8, 16],
    };
    let mut assignments = typings(rule, choices);
    assert!(!assignments.is_empty(), "{} has no types", rule.name);
    if !thoroughly && assignments.len() > 2 {
        assignments.drain(1..assignments.len() - 1);
    }
    assignments.iter().try_for_each(|widths| {
        let mut proof = Proof {
            rule,
            widths,
            formula: Formula::default(),
            terms: vec![None; rule.nodes.len()],
            given: Vec::new(),
            faults: Vec::new(),
        };
        let (before, after) = (proof.term(0), proof.term(rule.replacement));
        proof.require_defined(rule.replacement);
        for &condition in &rule.conditions {
            let truth = proof.term(condition);
            proof.given.push(format!("(and (not {}) {})", truth.poison, truth.is(1)));
        }
        let fault = format!("(and {} (or {} (not {})))", all(&proof.given), any(&proof.faults), after.refines(&before));
        let root = rule.nodes[0].term;
        solver
            .rule_out(&proof.formula, &fault)
            .map_err(|cause| format!("{} on {root:?} at widths {widths:?}: {cause}", rule.name))
    })
}

/// Each way to give the nodes of a rule widths from `choices` so that its pattern is well formed.
pub fn typings(rule: &Rule, choices: &[u32]) -> Vec<Vec<u32>> {
    let mut typings = vec![Vec::new()];
    for (index, node) in rule.nodes.iter().enumerate() {
        let extend = |widths: &Vec<u32>| -> Vec<Vec<u32>> {
            let options = match node.ty {
                TypeOf::Bits(bits) => vec![bits],
                TypeOf::Node(model) if model < index => vec![widths[model]],
                TypeOf::Node(_) => choices.to_vec(),
            };
            options.into_iter().map(|bits| [&widths[..], &[bits]].concat()).collect()
        };
        typings = typings.iter().flat_map(extend).collect();
    }
    typings.retain(|widths| {
        rule.nodes[..rule.pattern_len].iter().zip(widths).all(|(node, &bits)| match node.term {
            Part::Apply { operator: Operator::Inst(Op::Cast(CastOp::Trunc)), .. } => bits < widths[node.args[0]],
            Part::Apply { operator: Operator::Inst(Op::Cast(_)), .. } => bits > widths[node.args[0]],
            Part::Apply { operator: Operator::Call(Intrinsic::BSwap), .. } => bits % 16 == 0,
            Part::Apply { operator: Operator::Call(Intrinsic::SCmp | Intrinsic::UCmp), .. } => bits > 1,
            _ => true,
        })
    });
    typings
}

/// Each use of `undef` may see another value, so a replacement must not use a variable more often than its pattern.
fn check_undef(rule: &Rule) -> Result<(), String> {
    fn mentions(rule: &Rule, index: usize, variable: usize) -> usize {
        let node = &rule.nodes[index];
        let own = usize::from(index == variable || node.term == Part::Same(variable));
        if node.is_constant {
            0
        } else {
            own + node.args.iter().map(|&arg| mentions(rule, arg, variable)).sum::<usize>()
        }
    }
    let is_guarded = |variable| {
        rule.conditions.iter().any(|&index| {
            rule.nodes[index].term == Part::Query(Query::Defined) && rule.nodes[index].args[0] == variable
        })
    };
    let is_safe =
        |variable| mentions(rule, rule.replacement, variable) <= mentions(rule, 0, variable) || is_guarded(variable);
    (0..rule.pattern_len).all(is_safe).then_some(()).ok_or(format!("{} adds a use of what may be undef", rule.name))
}

struct Proof<'a> {
    rule: &'a Rule,
    widths: &'a [u32],
    formula: Formula,
    terms: Vec<Option<Term>>,
    /// What holds whenever the rule fires.
    given: Vec<String>,
    /// When the replacement has undefined behaviour.
    faults: Vec<String>,
}

impl Proof<'_> {
    fn term(&mut self, index: usize) -> Term {
        if let Some(known) = &self.terms[index] {
            return known.clone();
        }
        let (node, bits) = (&self.rule.nodes[index], self.widths[index]);
        let term = match node.term {
            Part::Variable if node.is_constant => {
                Term { bits, value: self.formula.unknown(bits), poison: "false".into() }
            }
            Part::Variable => self.formula.input(bits),
            Part::Same(first) => self.term(first),
            Part::Number(value) => Term::constant(&ApInt::signed(bits, value)),
            Part::SignedMin => Term::constant(&ApInt::signed_min(bits)),
            Part::SignedMax => Term::constant(&ApInt::signed_max(bits)),
            Part::Width => Term::constant(&ApInt::new(bits, bits.into())),
            // A question that is asked twice gets one answer.
            Part::Query(query) => match self.rule.nodes[..index]
                .iter()
                .position(|other| other.term == node.term && other.args == node.args)
            {
                Some(first) => self.term(first),
                None => self.answer(query, &node.args, bits),
            },
            Part::Apply { operator, flags, .. } => {
                let args: Vec<Term> = node.args.iter().map(|&arg| self.term(arg)).collect();
                let (mut result, undefined) = self.formula.apply(operator, flags, bits, &args);
                if index < self.rule.pattern_len {
                    self.given.push(format!("(not {undefined})"));
                    // The instruction may have more flags than the pattern asks for.
                    result.poison = any(&[result.poison, self.formula.unknown_truth()]);
                } else if node.is_constant {
                    result.poison = any(&[result.poison, undefined]);
                } else {
                    self.faults.push(undefined);
                }
                result
            }
        };
        self.terms[index].insert(term).clone()
    }

    /// The matcher gives up if a constant of the replacement has no value.
    fn require_defined(&mut self, index: usize) {
        let node = &self.rule.nodes[index];
        if node.is_constant {
            let poison = self.term(index).poison;
            self.given.push(format!("(not {poison})"));
        } else if index >= self.rule.pattern_len {
            node.args.iter().for_each(|&arg| self.require_defined(arg));
        }
    }

    fn answer(&mut self, query: Query, args: &[usize], bits: u32) -> Term {
        let subject = self.term(args[0]);
        let answer = Term { bits, value: self.formula.unknown(bits), poison: "false".into() };
        let (value, said) = (&subject.value, &answer.value);
        let unless_poison = |fact: String| any(&[subject.poison.clone(), fact]);
        let if_yes = |fact: String| any(&[answer.is(0), fact]);
        let fact = match query {
            Query::Ok => return Term { value: bit(&format!("(not {})", subject.poison)), ..answer },
            Query::Log2 => {
                let strict = Term::constant(&ApInt::new(1, 1));
                let (count, _) = self.formula.apply(
                    Operator::Call(Intrinsic::Cttz),
                    Flags::empty(),
                    bits,
                    &[subject.clone(), strict],
                );
                let several = format!("(distinct (bvshl {} {}) {value})", number(bits, 1), count.value);
                return Term { poison: any(&[count.poison.clone(), several]), ..count };
            }
            Query::Bits => unless_poison(format!("(= (bvand {value} {said}) {value})")),
            Query::Ones => unless_poison(format!("(= (bvand {value} {said}) {said})")),
            Query::Signs => {
                let (width, top) = (number(bits, bits.into()), number(bits, i64::from(bits) - 1));
                let signs = format!("(= (bvashr {value} (bvsub {width} {said})) (bvashr {value} {top}))");
                all(&[format!("(bvule {said} {width})"), format!("(not {})", answer.is(0)), unless_poison(signs)])
            }
            Query::NonZero => if_yes(unless_poison(format!("(not {})", subject.is(0)))),
            Query::Defined => if_yes(format!("(not {})", subject.poison)),
            Query::Spoils => if_yes(unless_poison(format!("(not {})", self.term(args[1]).poison))),
            Query::Native => "true".into(),
        };
        self.given.push(fact);
        answer
    }
}
