//! Reads the notation of rules, and infers their types.

use scrimp_ir::{BinOp, CastOp, Flags, IntPred, Intrinsic, Op};
use smallvec::SmallVec;

use super::{Node, Operator, Query, Rule, Term, TypeOf};

/// The most nodes that a pattern may have.
pub(super) const MAX_PATTERN: usize = 16;

/// A rule that is not well formed.
#[derive(Debug, thiserror::Error)]
#[error("in the rule `{rule}`: {cause}")]
pub struct RuleError {
    rule: &'static str,
    cause: String,
}

type Parsed<T> = Result<T, String>;

pub(super) fn rules(sources: &[&'static str]) -> Result<Vec<Rule>, RuleError> {
    let mut entries: Vec<(&'static str, String)> = Vec::new();
    let mut lists: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in sources.iter().flat_map(|source| source.lines()) {
        if line.trim().is_empty() || line.starts_with('#') {
        } else if let Some((name, members)) = line.strip_prefix("let ").and_then(|rest| rest.split_once(" = ")) {
            lists.push((name, members.split_whitespace().collect()));
        } else if let Some((_, text)) = entries.last_mut().filter(|_| line.starts_with(' ')) {
            text.push_str(line);
        } else {
            let (name, text) = line.split_once(':').ok_or(RuleError { rule: line, cause: "it has no name".into() })?;
            entries.push((name, text.into()));
        }
    }
    let mut rules = Vec::new();
    for (name, text) in entries {
        let fail = |cause| RuleError { rule: name, cause };
        let mut variants = vec![text.replacen("=>", " ", 1)];
        for brackets in [['{', '}'], ['[', ']'], ['<', '>']] {
            let expanded: Parsed<Vec<_>> = variants.iter().map(|text| expand(text, brackets, &lists)).collect();
            variants = expanded.map_err(fail)?.concat();
        }
        for variant in variants {
            rules.push(Parser::rule(name, &variant).map_err(fail)?);
        }
    }
    Ok(rules)
}

/// The text with each choice of one kind of bracket.
fn expand(text: &str, [open, close]: [char; 2], lists: &[(&str, Vec<&str>)]) -> Parsed<Vec<String>> {
    let mut pieces = text.split(open);
    let mut variants = vec![String::from(pieces.next().unwrap_or_default())];
    for piece in pieces {
        let (inside, after) = piece.split_once(close).ok_or(format!("`{open}` is not closed"))?;
        let named = lists.iter().find(|(name, _)| *name == inside);
        let choices = named.map_or_else(|| inside.split(',').collect(), |(_, members)| members.clone());
        if choices.len() < 2 || (variants.len() > 1 && variants.len() != choices.len()) {
            return Err(format!("`{inside}` has the wrong number of choices"));
        }
        variants.resize(choices.len(), variants[0].clone());
        variants.iter_mut().zip(choices).for_each(|(variant, choice)| variant.extend([choice, after]));
    }
    Ok(variants)
}

struct Parser<'a> {
    rest: &'a str,
    nodes: Vec<Node>,
    names: Vec<(&'a str, usize)>,
    /// For each node, the first node that is known to have its type.
    classes: Vec<usize>,
    in_pattern: bool,
}

impl<'a> Parser<'a> {
    fn rule(name: &'static str, text: &'a str) -> Parsed<Rule> {
        let mut parser =
            Parser { rest: text, nodes: Vec::new(), names: Vec::new(), classes: Vec::new(), in_pattern: true };
        parser.expression()?;
        let pattern_len = parser.nodes.len();
        if pattern_len > MAX_PATTERN || parser.nodes[0].args.is_empty() {
            return Err(format!("a pattern is an operation of at most {MAX_PATTERN} parts"));
        }
        parser.in_pattern = false;
        let replacement = parser.expression()?;
        parser.unify(0, replacement);
        let mut conditions = Vec::new();
        if !matches!(parser.token(), "" | "if") {
            return Err("only `if` may follow the replacement".into());
        }
        while !parser.rest.trim().is_empty() {
            let condition = parser.expression()?;
            parser.nodes[condition].ty = TypeOf::Bits(1);
            conditions.push(condition);
        }
        if !conditions.iter().all(|&condition| parser.nodes[condition].is_constant) {
            return Err("a condition may mention a variable only in a question".into());
        }
        parser.settle_types(pattern_len)?;
        Ok(Rule { name, nodes: parser.nodes, pattern_len, replacement, conditions })
    }

    fn token(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end = text.find(['(', ')', ' ']).unwrap_or(text.len()).max(text.len().min(1));
        self.rest = &text[end..];
        &text[..end]
    }

    fn expression(&mut self) -> Parsed<usize> {
        let token = self.token();
        if let Some(name) = token.strip_suffix('=') {
            self.names.push((name, self.nodes.len()));
            return self.expression();
        }
        let word = if token == "(" { self.token() } else { token };
        let (word, annotation) = word.split_once(':').map_or((word, None), |(word, ty)| (word, Some(ty)));
        let node = if token == "(" { self.application(word)? } else { self.atom(word)? };
        match annotation.map(|ty| (ty, ty.parse())) {
            Some((_, Ok(bits))) => self.nodes[node].ty = TypeOf::Bits(bits),
            Some((name, _)) => self.unify(node, self.find(name).ok_or(format!("`{name}` is not in the pattern"))?),
            None => {}
        }
        Ok(node)
    }

    fn atom(&mut self, word: &'a str) -> Parsed<usize> {
        let term = match (word, word.parse(), self.find(word)) {
            (_, Ok(number), _) => Term::Number(number),
            ("min", ..) => Term::SignedMin,
            ("max", ..) => Term::SignedMax,
            ("width", ..) => Term::Width,
            (.., Some(first)) if self.in_pattern => Term::Same(first),
            (.., Some(first)) => return Ok(first),
            _ if self.in_pattern && word.starts_with(char::is_alphabetic) => Term::Variable,
            _ => return Err(format!("`{word}` is not in the pattern")),
        };
        let node = self.add(term);
        if let Term::Variable | Term::Same(_) = term {
            self.nodes[node].is_constant = word.starts_with(char::is_uppercase);
            self.nodes[node].needs_int = self.nodes[node].is_constant;
            self.names.push((word, node));
            self.unify(node, self.find(word).unwrap_or(node));
        }
        Ok(node)
    }

    fn application(&mut self, word: &str) -> Parsed<usize> {
        let (word, once) = word.strip_suffix('!').map_or((word, false), |word| (word, true));
        let mut parts = word.split('.');
        let name = parts.next().unwrap_or_default();
        let flag = |part: &str| Flags::from_name(&part.to_uppercase()).ok_or(format!("`{part}` is no flag"));
        let flags = parts.map(flag).collect::<Parsed<Flags>>()?;
        let apply = |op| Term::Apply { operator: Operator::Inst(op), flags, once };
        let node = self.add(match name {
            "not" | "mask" => apply(Op::Binary(BinOp::Xor)),
            "neg" => apply(Op::Binary(BinOp::Sub)),
            "nonneg" => apply(Op::ICmp(IntPred::Sge)),
            _ => operator(name)
                .map(|operator| Term::Apply { operator, flags, once })
                .or(Query::from_name(name).map(Term::Query).filter(|_| !self.in_pattern))
                .ok_or(format!("`{name}` is no operation"))?,
        });
        let mut args: SmallVec<[usize; 3]> = (name == "neg").then(|| self.add(Term::Number(0))).into_iter().collect();
        while !self.rest.trim_start().starts_with(')') {
            args.push(self.expression()?);
        }
        self.token();
        match (name, &args[..]) {
            ("not", _) => args.push(self.add(Term::Number(-1))),
            ("mask", &[count]) => {
                let [shift, ones] = [apply(Op::Binary(BinOp::Shl)), Term::Number(-1)].map(|term| self.add(term));
                args = [self.connect(shift, &[ones, count])?, self.add(Term::Number(-1))][..].into();
            }
            ("nonneg", &[value]) => {
                let bits = self.add(Term::Query(Query::Bits));
                args = [self.connect(bits, &[value])?, self.add(Term::Number(0))][..].into();
            }
            _ => {}
        }
        self.connect(node, &args)
    }

    /// Gives a node its arguments, and notes what that says about types.
    fn connect(&mut self, node: usize, args: &[usize]) -> Parsed<usize> {
        use Intrinsic::*;
        let term = self.nodes[node].term;
        // For the result and then each argument: `t` for the main type, `b` for one bit, `_` for any.
        let (signature, needs_int) = match term {
            Term::Apply { operator: Operator::Inst(Op::ICmp(_)), .. } => ("btt", false),
            Term::Apply { operator: Operator::Inst(Op::Select), .. } => ("tbtt", false),
            Term::Apply { operator: Operator::Inst(Op::Cast(_)), .. } => ("__", true),
            Term::Apply { operator: Operator::Call(Abs | Ctlz | Cttz), .. } => ("ttb", true),
            Term::Apply { operator: Operator::Call(SCmp | UCmp), .. } => ("_tt", true),
            Term::Apply { operator: Operator::Call(FShl | FShr), .. } => ("tttt", true),
            Term::Apply { operator: Operator::Call(BSwap | BitReverse | CtPop), .. } => ("tt", true),
            Term::Query(Query::Log2 | Query::Bits | Query::Ones | Query::Signs) => ("tt", true),
            Term::Query(Query::Spoils) => ("b__", false),
            Term::Query(_) => ("b_", false),
            _ => ("ttt", true),
        };
        if signature.len() != args.len() + 1 {
            return Err(format!("{term:?} takes {} operands", signature.len() - 1));
        }
        let mut main = None;
        for (&part, role) in [node].iter().chain(args).zip(signature.chars()) {
            self.nodes[part].needs_int |= needs_int;
            match role {
                't' => self.unify(part, *main.get_or_insert(part)),
                'b' => self.nodes[part].ty = TypeOf::Bits(1),
                _ => {}
            }
        }
        let of_constants = args.iter().all(|&arg| self.nodes[arg].is_constant);
        let is_question = matches!(term, Term::Query(query) if query > Query::Ok);
        self.nodes[node].is_constant = !self.in_pattern && (of_constants || is_question);
        self.nodes[node].args = args.into();
        Ok(node)
    }

    fn add(&mut self, term: Term) -> usize {
        let node = self.nodes.len();
        let is_constant = matches!(term, Term::Number(_) | Term::SignedMin | Term::SignedMax | Term::Width);
        // In a pattern, zero also matches a null pointer.
        let needs_int = is_constant && !(self.in_pattern && term == Term::Number(0));
        self.nodes.push(Node { term, args: SmallVec::new(), ty: TypeOf::Node(node), is_constant, needs_int });
        self.classes.push(node);
        node
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.names.iter().find(|&&(known, _)| known == name).map(|&(_, node)| node)
    }

    fn unify(&mut self, left: usize, right: usize) {
        let (left, right) = (self.classes[left], self.classes[right]);
        self.classes.iter_mut().filter(|class| **class == left.max(right)).for_each(|class| *class = left.min(right));
    }

    fn settle_types(&mut self, pattern_len: usize) -> Parsed<()> {
        for (node, &class) in self.classes.iter().enumerate() {
            self.nodes[class].needs_int |= self.nodes[node].needs_int;
            match (self.nodes[node].ty, self.nodes[class].ty) {
                (TypeOf::Bits(own), TypeOf::Bits(other)) if own != other => return Err("its types disagree".into()),
                (fixed @ TypeOf::Bits(_), _) => self.nodes[class].ty = fixed,
                _ => {}
            }
        }
        for (node, &class) in self.classes.iter().enumerate() {
            (self.nodes[node].ty, self.nodes[node].needs_int) = (self.nodes[class].ty, self.nodes[class].needs_int);
            if class >= pattern_len && self.nodes[node].ty == TypeOf::Node(class) {
                return Err(format!("the type of {:?} does not follow from the pattern", self.nodes[node].term));
            }
        }
        Ok(())
    }
}

fn operator(name: &str) -> Option<Operator> {
    let op = (BinOp::from_name(name).map(Op::Binary))
        .or_else(|| IntPred::from_name(name).map(Op::ICmp))
        .or_else(|| CastOp::from_name(name).map(Op::Cast))
        .or((name == "select").then_some(Op::Select));
    let operator = op.map(Operator::Inst).or_else(|| Intrinsic::from_name(&name.replace('_', ".")).map(Operator::Call));
    operator.filter(|operator| operator.class().is_some())
}
