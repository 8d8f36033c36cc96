//! Branches whose arms are mostly alike, loops, and tangles of jumps.

use super::body::{Body, Label, Object, Variable};
use super::types::{I32, Ty, int};

/// How the arms of one branch are made.
#[derive(Clone, Copy)]
struct Arms {
    /// `None` if they have nothing in common.
    seed: Option<u64>,
    twist_rate: u32,
    depth: u32,
}

impl Body<'_> {
    fn arms(&mut self, depth: u32) -> Arms {
        Arms {
            seed: Some(self.dice.seed()).filter(|_| self.dice.percent(75)),
            twist_rate: self.dice.pick(&[0, 8, 20, 40]),
            depth,
        }
    }

    fn arm(&mut self, arms: Arms, start: Label, end: Label) {
        self.start(start);
        match arms.seed {
            Some(seed) => self.replay(seed, arms.twist_rate, |body| body.statements(arms.depth)),
            None => self.statements(arms.depth),
        }
        self.jump(end);
    }

    pub fn diamond(&mut self, depth: u32) {
        let (mut arms, condition) = (self.arms(depth), self.condition());
        let [first, second, end] = [(); 3].map(|()| self.label());
        let has_second = self.dice.percent(80);
        let other = if has_second { second } else { end };
        // Swapped in some copies.
        if self.dice.twists(2) {
            self.branch(&condition, other, first)
        } else {
            self.branch(&condition, first, other)
        }
        self.arm(arms, first, end);
        if has_second {
            // A region against a single block.
            arms.depth = if self.dice.percent(15) { 0 } else { depth };
            self.arm(arms, second, end);
        }
        self.start(end);
    }

    /// `if … else if …`, often on one value.
    pub fn chain(&mut self, depth: u32) {
        let (arms, end) = (self.arms(depth.saturating_sub(1)), self.label());
        let ty = int(self.dice.pick(&[8, 32, 32]));
        let (subject, predicate) = (self.selector(ty, 8), self.dice.pick(&["eq", "eq", "ult", "slt", ""]));
        for number in 0..self.dice.between(2, 4) {
            let condition = match predicate {
                "" => self.condition(),
                _ => value!(self, "icmp {predicate} {ty} {subject}, {}", 2 * number + self.dice.below(3)),
            };
            let (arm, next) = (self.label(), self.label());
            self.branch(&condition, arm, next);
            self.arm(arms, arm, end);
            self.start(next);
        }
        self.jump(end);
        self.start(end);
    }

    /// A value below `count`, a power of two.
    fn selector(&mut self, ty: Ty, count: u32) -> String {
        value!(self, "and {ty} {}, {}", self.expression(ty, 1), count - 1)
    }

    pub fn switch(&mut self, depth: u32) {
        let (ty, count) = (int(self.palette.width(self.dice).max(7)), self.dice.pick(&[4, 4, 8, 8, 16, 32]));
        let selector = self.selector(ty, count);
        let scale = self.dice.pick(&[1, 1, 1, 1, 2, 3, 4]);
        let offset =
            if self.dice.percent(50) { scrimp_ir::ApInt::zero(ty.bits()) } else { self.dice.integer(ty.bits()) };
        let scaled = if scale == 1 { selector } else { value!(self, "mul {ty} {selector}, {scale}") };
        let mut subject =
            if offset.is_zero() { scaled } else { value!(self, "add {ty} {scaled}, {}", offset.to_bigint()) };
        let (is_complete, is_table) = (self.dice.percent(25), self.dice.percent(30));
        if !is_complete && self.dice.percent(40) {
            // Hides the range.
            subject = value!(self, "select i1 {}, {ty} {subject}, {ty} {}", self.condition(), self.expression(ty, 0));
        }

        let arm_count = if is_table { count.min(12) } else { self.dice.between(2, 4) };
        let labels: Vec<Label> = (0..arm_count).map(|_| self.label()).collect();
        let (default, end) = (self.label(), self.label());
        let mut cases = String::new();
        for number in 0..count {
            let label = labels.get(number as usize).copied().unwrap_or(self.dice.pick(&[&labels[..], &[end]].concat()));
            if number < arm_count || is_complete || self.dice.percent(50) {
                let case = &offset + &scrimp_ir::ApInt::new(ty.bits(), (number * scale).into());
                cases += &format!(" {ty} {}, {}", case.to_bigint(), self.edge(label));
            }
        }
        effect!(self, "switch {ty} {subject}, {} [{cases} ]", self.edge(default));

        let arms = self.arms(depth.saturating_sub(1));
        let result =
            self.choose_variable(|variable| variable.assignable && variable.ty != Ty::Ptr).expect("the first is one");
        for (position, &label) in labels.iter().enumerate() {
            let falls_through = self.dice.percent(10);
            let next = labels.get(position + 1).copied().filter(|_| falls_through).unwrap_or(end);
            if is_table {
                self.start(label);
                let constant = self.dice.constant(self.variables[result].ty);
                self.write(result, constant);
                self.jump(end);
            } else {
                self.arm(arms, label, next);
            }
        }
        self.start(default);
        if is_complete {
            effect!(self, "unreachable")
        } else {
            self.jump(end)
        }
        self.start(end);
    }

    /// A value that is set on one path only, and used on that path only.
    pub fn partly_set(&mut self) -> (String, Ty) {
        let (condition, unset) = (self.condition(), self.dice.pick(&["undef", "poison"]));
        let value = self.operand(I32, 1);
        self.variables.push(Variable::new(I32, value));
        let (last, end) = (self.variables.len() - 1, self.label());
        self.jump_if(&condition, end);
        self.write(last, unset.to_owned());
        self.jump(end);
        self.start(end);
        let partial = self.variables.pop().expect("it was pushed").value;
        (value!(self, "select i1 {condition}, i32 {partial}, i32 {}", self.operand(I32, 0)), I32)
    }

    /// Runs `make` with a counter as the last variable, in code that may repeat `times` times and that assigns
    /// only some of the other variables.
    fn cycle(&mut self, counter: Variable, times: u32, make: impl FnOnce(&mut Self, usize)) -> String {
        let assignable: Vec<bool> = self.variables.iter().map(|variable| variable.assignable).collect();
        for variable in &mut self.variables[1..] {
            variable.assignable &= self.dice.percent(50);
        }
        let (repeats, escapes) = (self.repeats, self.escapes.len());
        self.repeats *= times;
        self.variables.push(Variable { assignable: false, ..counter });
        make(self, assignable.len());
        self.repeats = repeats;
        self.escapes.truncate(escapes);
        self.variables.iter_mut().zip(assignable).for_each(|(variable, was)| variable.assignable = was);
        self.variables.pop().expect("it was pushed").value
    }

    pub fn counted_loop(&mut self, depth: u32) {
        let most = if self.repeats > 8 { 2 } else { self.dice.pick(&[1, 2, 4, 4, 8]) };
        let tests_first = self.dice.percent(50);
        // Zero to `most - 1` rounds if it tests first, and otherwise one more.
        let rounds = value!(self, "add i32 {}, {}", self.index_below(most), u32::from(!tests_first));
        let walked = self.objects.iter().rev().find(|object| !object.is_constant && object.size >= 64).cloned();
        let Course { ty, start, step, predicate, end, bound } = match walked.filter(|_| self.dice.percent(20)) {
            Some(object) => self.pointer_course(&object, &rounds),
            None => self.int_course(rounds, most, tests_first),
        };
        let last = self.cycle(Variable { bound, ..Variable::new(ty, start) }, most, |body, counter| {
            let [header, inside, latch, exit] = [(); 4].map(|()| body.label());
            let test = |body: &mut Self, stay| {
                let condition = value!(body, "icmp {predicate} {ty} {}, {end}", body.variables[counter].value);
                body.branch(&condition, stay, exit);
            };
            body.jump(header);
            body.start_with(header, |index, variable| variable.assignable || index == counter);
            if tests_first {
                test(body, inside);
                body.start(inside);
            }
            body.escapes.extend([latch, exit]);
            body.statements(depth);
            if body.dice.percent(50) {
                body.store();
            }
            body.jump(latch);
            body.start(latch);
            let next = value!(body, "{}", step.replace('$', &body.variables[counter].value));
            body.write(counter, next);
            if tests_first {
                body.jump(header)
            } else {
                test(body, header)
            }
            body.start(exit);
        });
        if ty != Ty::Ptr && self.dice.percent(40) {
            self.assign_with(|_| (last, ty));
        }
    }

    fn pointer_course(&mut self, object: &Object, rounds: &str) -> Course {
        let start = object.address.clone();
        let end = value!(self, "getelementptr inbounds i32, ptr {start}, i32 {rounds}");
        let step = "getelementptr inbounds i8, ptr $, i32 4".to_owned();
        Course { ty: Ty::Ptr, start, step, predicate: self.dice.pick(&["ne", "ult"]), end, bound: None }
    }

    fn int_course(&mut self, rounds: String, most: u32, tests_first: bool) -> Course {
        let ty = int(self.palette.width(self.dice).max(8));
        let (rounds, zero) = (self.resize(rounds, I32, ty), "0".to_owned());
        let (start, stride, predicate, end, bound) = match self.dice.below(10) {
            0..5 => (zero, 1, self.dice.pick(&["ne", "ult", "slt"]), rounds, Some(most)),
            5 => (zero, 1, self.dice.pick(&["ule", "sle"]), rounds, Some(most + 1)),
            6 => (rounds, -1, self.dice.pick(&["ne", "ugt", "sgt", "sge"]), zero, Some(most + 1)),
            7 => {
                let stride = self.dice.between(2, 7);
                let end = value!(self, "mul {ty} {rounds}, {}", stride - u32::from(tests_first));
                (zero, stride as i32, self.dice.pick(&["ult", "slt"]), end, Some(most * stride))
            }
            _ => {
                // It may wrap on its way.
                let (start, stride) = (self.operand(ty, 0), self.dice.pick(&[1, -1, 2, 3, -4, 12]));
                let end = value!(self, "add {ty} {start}, {}", value!(self, "mul {ty} {rounds}, {stride}"));
                (start, stride, "ne", end, None)
            }
        };
        Course { ty, start, step: format!("add{} {ty} $, {stride}", self.flags_for("add")), predicate, end, bound }
    }

    /// Blocks that jump among each other, and so make loops with several entries, until their fuel runs out.
    pub fn tangle(&mut self) {
        let (fuel, condition) = (self.dice.between(3, 8), self.condition());
        self.cycle(Variable::new(I32, fuel.to_string()), fuel, |body, counter| {
            let labels: Vec<Label> = (0..body.dice.between(2, 4)).map(|_| body.label()).collect();
            let (exit, second) = (body.label(), body.dice.pick(&labels));
            body.branch(&condition, labels[0], second);
            for (position, &label) in labels.iter().enumerate() {
                body.start_with(label, |index, variable| variable.assignable || index == counter);
                body.statement(0);
                let left = value!(body, "add i32 {}, -1", body.variables[counter].value);
                body.write(counter, left.clone());
                let is_spent = value!(body, "icmp eq i32 {left}, 0");
                body.jump_if(&is_spent, exit);
                let (condition, other) = (body.condition(), body.dice.pick(&labels));
                body.branch(&condition, labels.get(position + 1).copied().unwrap_or(exit), other);
            }
            body.start(exit);
        });
    }
}

/// The way of a loop's counter.
struct Course {
    ty: Ty,
    start: String,
    /// The instruction that advances `$`.
    step: String,
    /// The loop goes on while this holds between the counter and `end`.
    predicate: &'static str,
    end: String,
    bound: Option<u32>,
}
