//! Straight-line statements and calls, and the choice among all statements.

use super::Callee;
use super::body::Body;
use super::types::{I32, Ty};

/// How many steps a function may spend on one of its calls.
const CALL_BUDGET: u32 = 1500;

impl Body<'_> {
    /// A few statements, with control flow nested at most `depth` deep.
    pub fn statements(&mut self, depth: u32) {
        for _ in 0..self.dice.pick(&[1, 1, 2, 2, 3]) {
            self.statement(depth);
        }
    }

    /// Among similar copies, one now and then lacks the statement or has another.
    pub fn statement(&mut self, depth: u32) {
        let seed = self.dice.varying_seed(4);
        if self.dice.twists(5) {
            return;
        }
        self.replay(seed, 0, |body| match body.dice.below(if depth == 0 { 62 } else { 110 }) {
            0..30 => body.assign(),
            30..41 => body.store(),
            41..44 => body.block_operation(),
            44..48 => {
                let ty = body.palette.data_type(body.dice);
                let value = body.expression(ty, 1);
                body.observe(value, ty);
            }
            48..56 => body.call(),
            56..60 => body.escape(),
            60 => body.assign_with(Self::bit_field),
            61 => body.assign_with(Self::partly_set),
            62..67 => body.repeated_run(),
            67..70 => body.scope(depth - 1),
            70..85 => body.diamond(depth - 1),
            85..89 => body.chain(depth - 1),
            89..96 => body.switch(depth - 1),
            96..98 => body.tangle(),
            _ => body.counted_loop(depth - 1),
        });
    }

    pub fn assign(&mut self) {
        let index = self.choose_variable(|variable| variable.assignable).expect("the first is assignable");
        let depth = self.dice.pick(&[0, 1, 1, 1, 2, 2, 3]);
        let value = if depth == 0 {
            self.operand(self.variables[index].ty, 0)
        } else {
            self.expression(self.variables[index].ty, depth)
        };
        self.write(index, value);
    }

    /// Assigns what `make` gives to some variable.
    pub fn assign_with(&mut self, make: impl FnOnce(&mut Self) -> (String, Ty)) {
        let (value, ty) = make(self);
        let same = self.choose_variable(|variable| variable.assignable && variable.ty == ty);
        let index = same
            .or(self.choose_variable(|variable| variable.assignable && variable.ty != Ty::Ptr))
            .expect("the first is assignable");
        let value = self.convert(value, ty, self.variables[index].ty);
        self.write(index, value);
    }

    /// Adds a value to the checksum.
    pub fn observe(&mut self, value: String, ty: Ty) {
        let word = if ty == I32 { value } else { self.mix("0".to_owned(), value, ty) };
        effect!(self, "call void @observe(i32 {word})");
    }

    /// The same straight-line code several times, for the outliner and for redundancy.
    fn repeated_run(&mut self) {
        let (seed, twist_rate) = (self.dice.seed(), self.dice.pick(&[0, 0, 10]));
        for _ in 0..self.dice.between(2, 4) {
            self.replay(seed, twist_rate, |body| body.statements(0));
        }
    }

    fn call(&mut self) {
        let group = self.group;
        let cheap: Vec<&Callee> =
            group.functions.iter().filter(|callee| callee.cost * self.repeats < CALL_BUDGET).collect();
        if cheap.is_empty() {
            return self.assign();
        }
        let callee = self.dice.vary(&cheap);
        let twins: Vec<&Callee> = cheap.iter().copied().filter(|other| other.signature == callee.signature).collect();
        let mut target = format!("@{}", callee.name);
        if self.dice.percent(15) {
            target = value!(self, "select i1 {}, ptr {target}, ptr @{}", self.condition(), self.dice.pick(&twins).name);
        }
        self.cost += callee.cost * self.repeats;
        let args = self.arguments(callee);
        self.finish_call(callee, &target, &args);
    }

    pub fn arguments(&mut self, callee: &Callee) -> Vec<String> {
        let argument =
            |&(ty, _): &(Ty, &str)| if ty == Ty::Ptr { self.pointer_into(|_| true) } else { self.operand(ty, 0) };
        callee.signature.params.iter().map(argument).collect()
    }

    pub fn finish_call(&mut self, callee: &Callee, target: &str, args: &[String]) {
        let call = callee.signature.call(target, args);
        match callee.signature.result {
            Some((ty, _)) if self.dice.percent(85) => self.assign_with(|body| (value!(body, "{call}"), ty)),
            Some(_) => drop(value!(self, "{call}")),
            None => effect!(self, "{call}"),
        }
    }

    /// `break`, `continue` or `return`, under a condition.
    fn escape(&mut self) {
        if !self.escapes.is_empty() {
            let (label, condition) = (self.dice.pick(&self.escapes), self.condition());
            self.jump_if(&condition, label);
        }
    }
}
