//! The text of one function as it grows: variables, blocks, and the phis between them.

use super::dice::Dice;
use super::types::{Palette, Ty};
use super::{Callee, Group};

/// Appends an instruction, and gives the name of its result.
macro_rules! value {
    ($body:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $body.define("v", text)
    }};
}

/// Appends an instruction that has no result.
macro_rules! effect {
    ($body:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $body.lines.push(text)
    }};
}

/// Something that statements read and assign.
#[derive(Clone)]
pub struct Variable {
    pub ty: Ty,
    /// The present value, or else the address where it is kept.
    pub value: String,
    pub in_memory: bool,
    pub assignable: bool,
    /// Of a loop's counter, a number that it stays below.
    pub bound: Option<u32>,
}

impl Variable {
    pub fn new(ty: Ty, value: String) -> Variable {
        Variable { ty, value, in_memory: false, assignable: true, bound: None }
    }
}

/// Initialized bytes that hold no pointer.
#[derive(Clone)]
pub struct Object {
    pub address: String,
    pub size: u32,
    pub align: u32,
    pub is_constant: bool,
    /// Whether it ends before the function does, so that no variable may point to it.
    pub is_scoped: bool,
}

/// A block that jumps lead to.
struct Target {
    /// How many variables are in scope there.
    scope: usize,
    /// The origin of each edge, and the variables' values on it.
    edges: Vec<(String, Vec<String>)>,
    /// The line, variable, type and name of each phi.
    phis: Vec<(usize, usize, Ty, String)>,
}

/// The number of a [`Target`].
#[derive(Clone, Copy)]
pub struct Label(usize);

pub struct Body<'a> {
    pub dice: &'a mut Dice,
    pub group: &'a Group,
    pub palette: Palette,
    pub own: &'a Callee,
    /// Allocas, which come first.
    pub frame: Vec<String>,
    pub lines: Vec<String>,
    pub variables: Vec<Variable>,
    pub objects: Vec<Object>,
    /// Where `break`, `continue` and `return` may go.
    pub escapes: Vec<Label>,
    /// How often the present block may run in one call.
    pub repeats: u32,
    /// How many steps one call may take.
    pub cost: u32,
    block: String,
    targets: Vec<Target>,
    names: u32,
}

impl<'a> Body<'a> {
    pub fn new(dice: &'a mut Dice, group: &'a Group, own: &'a Callee) -> Self {
        Body {
            dice,
            group,
            palette: group.palette,
            own,
            frame: Vec::new(),
            lines: Vec::new(),
            variables: Vec::new(),
            objects: group.objects.clone(),
            escapes: Vec::new(),
            repeats: 1,
            cost: 0,
            block: "%entry".to_owned(),
            targets: Vec::new(),
            names: 0,
        }
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("%{prefix}{}", self.names)
    }

    pub fn define(&mut self, prefix: &str, instruction: String) -> String {
        let name = self.name(prefix);
        self.cost += self.repeats;
        self.lines.push(format!("{name} = {instruction}"));
        name
    }

    pub fn alloca(&mut self, what: impl std::fmt::Display) -> String {
        let name = self.name("slot");
        self.frame.push(format!("{name} = alloca {what}"));
        name
    }

    /// Runs `make` on choices from `seed`, of which `twist_rate` in a hundred differ each time.
    pub fn replay<T>(&mut self, seed: u64, twist_rate: u32, make: impl FnOnce(&mut Self) -> T) -> T {
        let saved = self.dice.replay(seed, twist_rate);
        let result = make(self);
        self.dice.restore(saved);
        result
    }

    pub fn read(&mut self, index: usize) -> String {
        let Variable { ty, value, in_memory, .. } = self.variables[index].clone();
        if in_memory { value!(self, "load {ty}, ptr {value}") } else { value }
    }

    pub fn write(&mut self, index: usize, new: String) {
        match &mut self.variables[index] {
            Variable { ty, value, in_memory: true, .. } => effect!(self, "store {ty} {new}, ptr {value}"),
            variable => variable.value = new,
        }
    }

    /// One of the variables that are `suitable`.
    pub fn choose_variable(&mut self, suitable: impl Fn(&Variable) -> bool) -> Option<usize> {
        let options: Vec<usize> = (0..self.variables.len()).filter(|&index| suitable(&self.variables[index])).collect();
        let seed = self.dice.varying_seed(4) as usize;
        options.get(seed % options.len().max(1)).copied()
    }

    pub fn label(&mut self) -> Label {
        self.targets.push(Target { scope: self.variables.len(), edges: Vec::new(), phis: Vec::new() });
        Label(self.targets.len() - 1)
    }

    /// Notes an edge from the present block, and gives the terminator's operand for it.
    pub fn edge(&mut self, label: Label) -> String {
        let target = &mut self.targets[label.0];
        let values = self.variables[..target.scope].iter().map(|variable| variable.value.clone());
        target.edges.push((self.block.clone(), values.collect()));
        format!("label %b{}", label.0)
    }

    pub fn jump(&mut self, label: Label) {
        effect!(self, "br {}", self.edge(label));
    }

    pub fn branch(&mut self, condition: &str, if_true: Label, if_false: Label) {
        effect!(self, "br i1 {condition}, {}, {}", self.edge(if_true), self.edge(if_false));
    }

    /// Goes to `label` if the condition holds, and otherwise on.
    pub fn jump_if(&mut self, condition: &str, label: Label) {
        let next = self.label();
        self.branch(condition, label, next);
        self.start(next);
    }

    /// Starts a block whose edges are all known.
    pub fn start(&mut self, label: Label) {
        self.start_with(label, |_, _| false);
    }

    /// Starts a block that later blocks may jump to, having assigned the variables that `may_change`.
    pub fn start_with(&mut self, label: Label, may_change: impl Fn(usize, &Variable) -> bool) {
        self.block = format!("%b{}", label.0);
        self.lines.push(format!("b{}:", label.0));
        for index in 0..self.targets[label.0].scope {
            let (edges, variable) = (&self.targets[label.0].edges, &self.variables[index]);
            let first = edges[0].1[index].clone();
            let differs = edges.iter().any(|(_, values)| values[index] != first);
            self.variables[index].value = if differs || (!variable.in_memory && may_change(index, variable)) {
                let (ty, name) = (variable.ty, self.define("phi", String::new()));
                self.targets[label.0].phis.push((self.lines.len() - 1, index, ty, name.clone()));
                name
            } else {
                first
            };
        }
    }

    /// The text between the braces.
    pub fn finish(mut self) -> String {
        for target in &self.targets {
            for (line, index, ty, name) in &target.phis {
                let entries: Vec<String> =
                    target.edges.iter().map(|(from, values)| format!("[ {}, {from} ]", values[*index])).collect();
                self.lines[*line] = format!("{name} = phi {ty} {}", entries.join(", "));
            }
        }
        format!("entry:\n{}\n{}", self.frame.join("\n"), self.lines.join("\n"))
    }
}
