//! Finds the best rule for an operation, and builds its replacement.

use scrimp_ir::{ApInt, Builder, CallInfo, CastOp, Flags, Function, Inst, ModuleView, Op, Type, Value, arith};
use smallvec::SmallVec;

use super::parse::MAX_PATTERN;
use super::{CONSTANT_CLASS, Operator, Query, Rule, RuleSet, Term, TypeOf};
use crate::analysis::known_bits::{KnownBits, known_bits, sign_bits};
use crate::analysis::value_facts::{is_never_poison, is_non_zero, is_poison_only_with};

/// What an instruction computes. It need not be in any function yet.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub operands: &'a [Value],
}

impl<'a> Operation<'a> {
    /// What an instruction computes.
    #[inline]
    pub fn of(func: &'a Function, inst: Inst) -> Self {
        Operation { op: func.op(inst), flags: func.flags(inst), ty: func.ty(inst), operands: func.operands(inst) }
    }

    /// The operator, and the operands without a callee.
    #[inline]
    fn split(self, module: &ModuleView) -> Option<(Operator, &'a [Value])> {
        match self.op {
            Op::Call(..) => Some((Operator::Call(module.intrinsic(self.operands[0])?), &self.operands[1..])),
            op => Some((Operator::Inst(op), self.operands)),
        }
    }
}

/// Whether a constant takes an instruction of its own, because no small immediate holds it.
pub fn is_wide_constant(number: &ApInt) -> bool {
    number.to_i64().is_none_or(|number| !(-2048..2048).contains(&number))
}

/// A rule that applies, and what its pattern stands for.
#[derive(Clone, Debug)]
pub struct Match<'r> {
    pub rule: &'r Rule,
    /// What each node of the pattern matched, except the root.
    values: [Value; MAX_PATTERN],
    ty: Type,
    /// The numbers that the replacement needs, by node.
    numbers: SmallVec<[(usize, ApInt); 3]>,
}

impl RuleSet {
    /// The best rule for an operation.
    pub fn find(&self, module: &ModuleView, func: &Function, root: Operation) -> Option<Match<'_>> {
        let (operator, operands) = root.split(module).filter(|_| root.ty.is_scalar())?;
        let candidates = &self.by_root[operator.class()?];
        let class = |&operand: &Value| match operand.as_inst() {
            Some(inst) => Operation::of(func, inst).split(module)?.0.class(),
            None => operand.is_const().then_some(CONSTANT_CLASS),
        };
        let present = operands.iter().filter_map(class).fold(0u64, |all, class| all | 1 << class);
        let rule = self.rules.first()?;
        let found = Match { rule, values: [Value::arg(0); MAX_PATTERN], ty: root.ty, numbers: SmallVec::new() };
        let mut search = Search { module, func, root, found, known: SmallVec::new(), best: None };
        for candidate in candidates.iter().filter(|candidate| candidate.needs & !present == 0) {
            search.found.rule = &self.rules[candidate.rule as usize];
            search.match_operation(0, operator, root.flags, operands);
        }
        search.best.map(|(_, found)| found)
    }
}

impl Match<'_> {
    /// The replacement, if it takes no new instruction.
    pub fn existing(&self, func: &Function) -> Option<Value> {
        self.leaf(func, self.rule.replacement)
    }

    /// Inserts the replacement.
    pub fn build(&self, module: &ModuleView, builder: &mut Builder) -> Value {
        self.build_node(module, builder, self.rule.replacement)
    }

    fn leaf(&self, func: &Function, node: usize) -> Option<Value> {
        if node < self.rule.pattern_len {
            return Some(self.values[node]);
        }
        self.numbers.iter().find(|entry| entry.0 == node).map(|(_, number)| func.ctx.apint(number.clone()).into())
    }

    fn build_node(&self, module: &ModuleView, builder: &mut Builder, index: usize) -> Value {
        if let Some(value) = self.leaf(builder.func, index) {
            return value;
        }
        let node = &self.rule.nodes[index];
        let Term::Apply { operator, flags, .. } = node.term else { unreachable!("only operations are built") };
        let args: SmallVec<[Value; 3]> = node.args.iter().map(|&arg| self.build_node(module, builder, arg)).collect();
        let ty = self.type_of(builder.func, index);
        match operator {
            Operator::Inst(Op::Cast(op)) => match resizing(op, flags, builder.func.ty(args[0]), ty) {
                Some((op, flags)) => builder.value(Op::Cast(op), flags, ty, &args),
                None => args[0],
            },
            Operator::Inst(op) => builder.value(op, flags, ty, &args),
            Operator::Call(which) => {
                let params: SmallVec<[Type; 3]> = args.iter().map(|&arg| builder.func.ty(arg)).collect();
                let function_type = module.ctx.function_type(ty, &params, false);
                let name = format!("llvm.{}.i{}", which.name(), ty.int_bits().expect("rules compute integers"));
                builder.call(CallInfo::plain(function_type), module.declare(&name, function_type), &args).into()
            }
        }
    }

    fn type_of(&self, func: &Function, node: usize) -> Type {
        match self.rule.nodes[node].ty {
            TypeOf::Bits(bits) => Type::int(bits),
            TypeOf::Node(0) => self.ty,
            TypeOf::Node(model) => func.ty(self.values[model]),
        }
    }
}

/// The cast that a replacement's `op` means between two types, if any.
fn resizing(op: CastOp, flags: Flags, from: Type, to: Type) -> Option<(CastOp, Flags)> {
    let actual = match op {
        _ if from.int_bits() > to.int_bits() => CastOp::Trunc,
        CastOp::Trunc => CastOp::ZExt,
        _ => op,
    };
    (from != to).then_some((actual, if actual == op { flags } else { Flags::empty() }))
}

struct Search<'a, 'r> {
    module: &'a ModuleView,
    func: &'a Function,
    root: Operation<'a>,
    found: Match<'r>,
    /// Many rules ask about the same few values.
    known: SmallVec<[(Value, Option<KnownBits>); 4]>,
    best: Option<(u32, Match<'r>)>,
}

impl Search<'_, '_> {
    /// Tries every way to match the pattern from this node on.
    fn match_from(&mut self, start: usize) {
        let (rule, ctx) = (self.found.rule, &*self.module.ctx);
        for index in start..rule.pattern_len {
            let (node, value) = (&rule.nodes[index], self.found.values[index]);
            let matches = match node.term {
                Term::Variable => !node.is_constant || ctx.as_int(value).is_some(),
                Term::Same(first) => value == self.found.values[first],
                Term::Apply { once, .. } => {
                    let Some(inst) = value.as_inst().filter(|&inst| !once || self.func.has_one_use(inst)) else {
                        return;
                    };
                    if let Some((operator, operands)) = Operation::of(self.func, inst).split(self.module) {
                        self.match_operation(index, operator, self.func.flags(inst), operands);
                    }
                    return;
                }
                term => match ctx.as_int(value) {
                    Some(number) => Some(number) == literal(term, number.bits()).as_ref(),
                    None => term == Term::Number(0) && ctx.is_zero(value) && self.func.ty(value).is_ptr(),
                },
            };
            if !matches {
                return;
            }
        }
        self.consider();
    }

    fn match_operation(&mut self, index: usize, actual: Operator, actual_flags: Flags, operands: &[Value]) {
        let node = &self.found.rule.nodes[index];
        let Term::Apply { operator, flags, .. } = node.term else { return };
        if !actual_flags.contains(flags) || operands.len() != node.args.len() {
            return;
        }
        if actual == operator {
            node.args.iter().zip(operands).for_each(|(&arg, &operand)| self.found.values[arg] = operand);
            self.match_from(index + 1);
        }
        if actual.mirrored() == Some(operator) {
            node.args.iter().rev().zip(operands).for_each(|(&arg, &operand)| self.found.values[arg] = operand);
            self.match_from(index + 1);
        }
    }

    /// Keeps a complete match if its types and conditions hold and it is the best so far.
    fn consider(&mut self) {
        let rule = self.found.rule;
        let well_typed = rule.nodes[..rule.pattern_len].iter().enumerate().all(|(index, node)| {
            let ty = if index == 0 { self.root.ty } else { self.func.ty(self.found.values[index]) };
            ty == self.found.type_of(self.func, index) && (ty.is_int() || (!node.needs_int && ty.is_scalar()))
        });
        if !well_typed || !rule.conditions.iter().all(|&node| self.evaluate(node).is_some_and(|truth| truth.is_one())) {
            return;
        }
        self.found.numbers.clear();
        let mut kept = 0;
        let Some(cost) = self.price(rule.replacement, &mut kept) else { return };
        if let Some(saving) = self.freed(0, kept).checked_sub(cost)
            && self.best.as_ref().is_none_or(|&(best, _)| saving > best)
        {
            self.best = Some((saving, self.found.clone()));
        }
    }

    /// The cost of a part of the replacement. Computes its numbers, and marks the nodes of the pattern that it keeps.
    fn price(&mut self, index: usize, kept: &mut u32) -> Option<u32> {
        let rule = self.found.rule;
        let node = &rule.nodes[index];
        // A constant that replaces the root is paid for by its users, who may well fold it.
        let constant_cost = |number: &ApInt| u32::from(is_wide_constant(number) && index != rule.replacement);
        if index < rule.pattern_len {
            *kept |= 1 << index;
            return Some(self.module.ctx.as_int(self.found.values[index]).map_or(0, constant_cost));
        }
        if node.is_constant {
            let number = self.evaluate(index)?;
            let cost = constant_cost(&number);
            self.found.numbers.push((index, number));
            return Some(cost);
        }
        let is_cast = matches!(node.term, Term::Apply { operator: Operator::Inst(Op::Cast(_)), .. });
        let is_free = is_cast && self.found.type_of(self.func, index) == self.found.type_of(self.func, node.args[0]);
        node.args
            .iter()
            .try_fold(if is_free { 0 } else { weight(node.term) }, |sum, &arg| Some(sum + self.price(arg, kept)?))
    }

    /// What is saved when a node of the pattern loses its user.
    fn freed(&self, index: usize, kept: u32) -> u32 {
        let (node, value) = (&self.found.rule.nodes[index], self.found.values[index]);
        if node.args.is_empty() {
            self.module.ctx.as_int(value).is_some_and(is_wide_constant).into()
        } else if index == 0 || (kept >> index & 1 == 0 && self.func.has_one_use(value)) {
            weight(node.term) + node.args.iter().map(|&arg| self.freed(arg, kept)).sum::<u32>()
        } else {
            0
        }
    }

    fn evaluate(&mut self, index: usize) -> Option<ApInt> {
        let rule = self.found.rule;
        if index < rule.pattern_len {
            return self.module.ctx.as_int(self.found.values[index]).cloned();
        }
        let node = &rule.nodes[index];
        let ty = self.found.type_of(self.func, index);
        let bits = ty.int_bits()?;
        let (operator, flags) = match node.term {
            Term::Apply { operator, flags, .. } => (operator, flags),
            Term::Query(query) => return self.answer(query, &node.args, bits),
            term => return literal(term, bits),
        };
        let args: SmallVec<[ApInt; 3]> = node.args.iter().map(|&arg| self.evaluate(arg)).collect::<Option<_>>()?;
        let args: SmallVec<[&ApInt; 3]> = args.iter().collect();
        let from = Type::int(args[0].bits());
        match operator {
            Operator::Inst(Op::Cast(op)) => match resizing(op, flags, from, ty) {
                Some((op, flags)) => arith::int_cast(op, flags, args[0], bits).ok(),
                None => Some(args[0].clone()),
            },
            Operator::Inst(Op::Select) => Some(args[if args[0].is_one() { 1 } else { 2 }].clone()),
            Operator::Inst(op) => arith::evaluate(op, flags, from, ty, &args)?.ok(),
            Operator::Call(which) => arith::int_intrinsic(which, &args, bits)?.ok(),
        }
    }

    fn answer(&mut self, query: Query, args: &[usize], bits: u32) -> Option<ApInt> {
        let (module, func) = (self.module, self.func);
        let value = |position: usize| self.found.values[args[position]];
        let number = match query {
            Query::Log2 => self.evaluate(args[0])?.exact_log2()?.into(),
            Query::Ok => self.evaluate(args[0]).is_some().into(),
            Query::Bits => self.known_bits(value(0))?.possible(),
            Query::Ones => self.known_bits(value(0))?.ones,
            Query::Signs => sign_bits(module, func, value(0)).into(),
            Query::NonZero => is_non_zero(module, func, value(0)).into(),
            Query::Defined => is_never_poison(module, func, value(0)).into(),
            Query::Spoils => is_poison_only_with(module, func, value(1), value(0)).into(),
            Query::Native => {
                let width = self.found.type_of(func, args[0]).int_bits()?;
                module.layout.native_int_bits.contains(&width).into()
            }
        };
        Some(ApInt::new(bits, number))
    }

    fn known_bits(&mut self, value: Value) -> Option<KnownBits> {
        if let Some(&(_, known)) = self.known.iter().find(|entry| entry.0 == value) {
            return known;
        }
        let known = known_bits(self.module, self.func, value);
        self.known.push((value, known));
        known
    }
}

/// A select counts twice, since without conditional moves it is a branch and a move.
fn weight(operation: Term) -> u32 {
    1 + u32::from(matches!(operation, Term::Apply { operator: Operator::Inst(Op::Select), .. }))
}

#[inline]
fn literal(term: Term, bits: u32) -> Option<ApInt> {
    match term {
        Term::Number(number) => Some(ApInt::signed(bits, number)),
        Term::SignedMin => Some(ApInt::signed_min(bits)),
        Term::SignedMax => Some(ApInt::signed_max(bits)),
        Term::Width => Some(ApInt::new(bits, bits.into())),
        _ => None,
    }
}
