//! Pipelines, and the text that describes them: `sroa,fixpoint(instcombine,simplifycfg),cgscc(inline)`.

use std::fmt;

use crate::{Effort, PASSES, Pass, PassKind, presets};

/// How deep parentheses may nest.
const MAX_NESTING: usize = 64;
/// Passes may undo one another's work for ever, so `fixpoint` gives up after this many rounds unless told otherwise.
const DEFAULT_ROUNDS: u32 = 16;

/// The words of a pipeline that are no passes, with a line on each.
pub const PIPELINE_WORDS: &[(&str, &str)] = &[
    ("default<Oz>", "The size pipeline, as -Oz"),
    ("lto<Oz>", "The size pipeline for a whole program, as the linker runs it"),
    ("verify", "Check that the module is well formed"),
    ("fixpoint<N>(...)", "Repeat until nothing changes, or N times (default 16)"),
    ("repeat<N>(...)", "Repeat N times"),
    ("effort<E>(...)", "Run only at this effort or a higher one"),
    ("cgscc(...)", "Run on each group of functions that call one another, callees first"),
    ("module(...)", "Group any passes"),
    ("function(...)", "Group passes that stay within a function"),
    ("loop(...)", "The same as function(...); so are loop-mssa, region and block"),
];

/// Passes in the order in which to run them.
#[derive(Clone, Debug, Default)]
pub struct Pipeline(pub(super) Vec<Node>);

#[derive(Clone, Debug)]
pub(super) enum Node {
    Pass(Step),
    Verify,
    /// All of these on one component of the call graph before the next. None needs the whole module.
    Sccs(Vec<Node>),
    Repeat {
        rounds: u32,
        until_unchanged: bool,
        /// The least effort at which the body runs at all.
        effort: Effort,
        body: Vec<Node>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub pass: Pass,
    pub parameters: String,
}

/// How much of a module a node needs at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Function,
    Scc,
    Module,
}

/// Why a text is no pipeline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct PipelineError {
    pub cause: String,
    /// The bytes of the text that are at fault.
    pub span: std::ops::Range<usize>,
    /// A known name that is close to an unknown one.
    pub suggestion: Option<&'static str>,
}

impl Pipeline {
    /// Reads a pipeline as `opt -passes=` takes it. A pass in `extra` hides a built-in one of the same name.
    pub fn parse(text: &str, extra: &[Pass]) -> Result<Pipeline, PipelineError> {
        let mut parser = Parser { text, position: 0, extra };
        let nodes = parser.list(0)?;
        if parser.rest().is_empty() { Ok(Pipeline(nodes)) } else { Err(parser.expected("a comma")) }
    }

    /// The size pipeline for one module of many: `default<Oz>`.
    pub fn size() -> Pipeline {
        Self::preset(presets::size())
    }

    /// The size pipeline for a linked program, in which all that need not be seen from outside is already internal:
    /// `lto<Oz>`.
    pub fn link_time() -> Pipeline {
        Self::preset(presets::size())
    }

    /// Each mention of a pass, in order.
    pub fn passes(&self) -> Vec<&Pass> {
        self.0.iter().flat_map(Node::passes).collect()
    }

    /// Adds an entry to the parameters of each mention of a pass.
    pub fn add_parameter(&mut self, pass: &str, entry: &str) {
        let mut pending: Vec<&mut Node> = self.0.iter_mut().collect();
        while let Some(node) = pending.pop() {
            match node {
                Node::Pass(step) if step.pass.name == pass => {
                    step.parameters += if step.parameters.is_empty() { "" } else { ";" };
                    step.parameters += entry;
                }
                Node::Sccs(body) | Node::Repeat { body, .. } => pending.extend(body),
                Node::Pass(_) | Node::Verify => {}
            }
        }
    }

    fn preset(text: String) -> Pipeline {
        Self::parse(&text, &[]).expect("the presets name built-in passes")
    }
}

impl Node {
    pub fn reach(&self) -> Reach {
        match self {
            Node::Pass(step) => Reach::of(&step.pass),
            Node::Verify | Node::Sccs(_) => Reach::Module,
            Node::Repeat { body, .. } => body.iter().map(Node::reach).max().unwrap_or(Reach::Function),
        }
    }

    fn passes(&self) -> Vec<&Pass> {
        match self {
            Node::Pass(step) => vec![&step.pass],
            Node::Verify => Vec::new(),
            Node::Sccs(body) | Node::Repeat { body, .. } => body.iter().flat_map(Node::passes).collect(),
        }
    }
}

impl Reach {
    fn of(pass: &Pass) -> Reach {
        match pass.kind {
            PassKind::Module(_) | PassKind::ModulePrinter(_) => Reach::Module,
            PassKind::Scc(_) => Reach::Scc,
            _ => Reach::Function,
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    position: usize,
    extra: &'a [Pass],
}

/// A name with its parameters.
struct Head<'a> {
    whole: &'a str,
    name: &'a str,
    parameters: &'a str,
    start: usize,
}

impl Head<'_> {
    fn error(&self, cause: impl Into<String>) -> PipelineError {
        PipelineError { cause: cause.into(), span: self.start..self.start + self.whole.len(), suggestion: None }
    }
}

impl<'a> Parser<'a> {
    fn list(&mut self, depth: usize) -> Result<Vec<Node>, PipelineError> {
        let mut nodes = Vec::new();
        if self.rest().is_empty() || self.rest().starts_with(')') {
            return Ok(nodes);
        }
        loop {
            let head = self.head()?;
            if !self.eat('(') {
                nodes.extend(self.leaf(&head)?);
            } else if depth == MAX_NESTING {
                return Err(head.error(format!("the pipeline is nested more than {MAX_NESTING} deep")));
            } else {
                nodes.extend(group(&head, self.list(depth + 1)?)?);
                self.eat(')').then_some(()).ok_or_else(|| self.expected("`)`"))?;
            }
            if !self.eat(',') {
                return Ok(nodes);
            }
        }
    }

    fn head(&mut self) -> Result<Head<'a>, PipelineError> {
        let (rest, start) = (self.rest(), self.position);
        let name = rest.split(|letter: char| letter.is_whitespace() || ",()<>".contains(letter)).next().unwrap_or("");
        if name.is_empty() {
            return Err(self.expected("the name of a pass"));
        }
        self.position += name.len();
        let mut parameters = "";
        if let Some(after) = rest[name.len()..].strip_prefix('<') {
            let Some((inside, _)) = after.split_once('>') else {
                self.position = self.text.len();
                return Err(self.expected("`>`"));
            };
            parameters = inside;
            self.position += inside.len() + 2;
        }
        Ok(Head { whole: &self.text[start..self.position], name, parameters, start })
    }

    fn leaf(&self, head: &Head) -> Result<Vec<Node>, PipelineError> {
        let passes = || self.extra.iter().chain(PASSES);
        let step = |&pass: &Pass, parameters: &str| vec![Node::Pass(Step { pass, parameters: parameters.to_owned() })];
        // The brackets of `print<loops>` are part of its name.
        if let Some(pass) = passes().find(|pass| pass.name == head.whole) {
            return Ok(step(pass, ""));
        }
        if let Some(pass) = passes().find(|pass| pass.name == head.name && head.name != "print") {
            return Ok(step(pass, head.parameters));
        }
        match (head.name, head.parameters) {
            ("verify", _) => Ok(vec![Node::Verify]),
            // Analyses are computed when a pass asks for them.
            ("require" | "invalidate", _) | ("default" | "lto", "O0") => Ok(Vec::new()),
            ("default" | "lto-pre-link", "Oz") => Ok(Pipeline::size().0),
            ("lto", "Oz") => Ok(Pipeline::link_time().0),
            ("default" | "lto", _) => {
                let suggestion = Some(if head.name == "lto" { "lto<Oz>" } else { "default<Oz>" });
                Err(PipelineError { suggestion, ..head.error("scrimp optimizes for size alone") })
            }
            _ if group(head, Vec::new()).is_ok() => Err(head.error(format!("`{}` needs passes in `()`", head.name))),
            _ => {
                let words = PIPELINE_WORDS.iter().map(|&(word, _)| word).filter(|word| !word.ends_with(')'));
                let suggestion = closest_name(head.whole, passes().map(|pass| pass.name).chain(words));
                Err(PipelineError { suggestion, ..head.error(format!("unknown pass `{}`", head.whole)) })
            }
        }
    }

    /// The text from the next character that is no space.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.position..].trim_start();
        self.position = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.rest().starts_with(mark);
        self.position += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> PipelineError {
        PipelineError { cause: format!("expected {what}"), span: self.position..self.position, suggestion: None }
    }
}

/// What `head(body)` means.
fn group(head: &Head, body: Vec<Node>) -> Result<Vec<Node>, PipelineError> {
    match head.name {
        "module" => Ok(body),
        "function" | "loop" | "loop-mssa" | "region" | "block" => {
            let mut passes = body.iter().flat_map(Node::passes);
            match passes.find(|pass| Reach::of(pass) > Reach::Function).map(|pass| pass.name) {
                Some(name) => {
                    Err(head.error(format!("`{name}` needs more than one function, so it cannot be in here")))
                }
                None => Ok(body),
            }
        }
        "cgscc" => {
            let runs = body.chunk_by(|first, second| first.reach().max(second.reach()) < Reach::Module);
            // Function passes alone cannot tell the order, so they stay parallel.
            let bottom_up = |run: &[Node]| match run.iter().any(|node| node.reach() == Reach::Scc) {
                true => vec![Node::Sccs(run.to_vec())],
                false => run.to_vec(),
            };
            Ok(runs.flat_map(bottom_up).collect())
        }
        "fixpoint" | "devirt" | "repeat" => {
            let until_unchanged = head.name != "repeat";
            let default = (until_unchanged && head.parameters.is_empty()).then_some(DEFAULT_ROUNDS);
            let rounds = default.or(head.parameters.parse().ok());
            let rounds = rounds.ok_or_else(|| head.error(format!("expected a count, as in `{}<3>`", head.name)))?;
            Ok(vec![Node::Repeat { rounds, until_unchanged, effort: Effort::Quick, body }])
        }
        "effort" => {
            let effort = head.parameters.parse().map_err(|cause| head.error(cause))?;
            Ok(vec![Node::Repeat { rounds: 1, until_unchanged: false, effort, body }])
        }
        name => Err(PipelineError {
            suggestion: closest_name(name, ["module", "cgscc", "function", "loop", "fixpoint", "repeat", "effort"]),
            ..head.error(format!("`{name}` cannot hold other passes"))
        }),
    }
}

/// The known name that a misspelt one most likely stands for.
pub fn closest_name<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |name: &str| {
        let analysis = name.strip_prefix("print<").and_then(|rest| rest.strip_suffix('>'));
        let spellings = [name].into_iter().chain(analysis);
        spellings.map(|spelling| strsim::osa_distance(&wanted.to_lowercase(), &spelling.to_lowercase())).min()
    };
    let closest = known.into_iter().min_by_key(|name| distance(name));
    closest.filter(|name| distance(name) <= Some(wanted.len().div_ceil(3)))
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&describe(&self.0))
    }
}

fn describe(nodes: &[Node]) -> String {
    let describe_node = |node: &Node| match node {
        Node::Pass(Step { pass, parameters }) if parameters.is_empty() => pass.name.to_owned(),
        Node::Pass(Step { pass, parameters }) => format!("{}<{parameters}>", pass.name),
        Node::Verify => "verify".to_owned(),
        Node::Sccs(body) => format!("cgscc({})", describe(body)),
        Node::Repeat { effort, body, .. } if *effort > Effort::Quick => format!("effort<{effort}>({})", describe(body)),
        Node::Repeat { rounds, until_unchanged: true, body, .. } => format!("fixpoint<{rounds}>({})", describe(body)),
        Node::Repeat { rounds, body, .. } => format!("repeat<{rounds}>({})", describe(body)),
    };
    nodes.iter().map(describe_node).collect::<Vec<_>>().join(",")
}
