//! Compares two loop-free functions of integers. An argument may be poison, but not `undef`.

use rustc_hash::FxHashMap;
use scrimp_ir::{
    AttrKind, AttrValue, Block, Const, ConstKind, Flags, Function, Inst, Intrinsic, Module, Op, Value, ValueKind, arith,
};
use scrimp_opt::utils::rewrite::Operator;

use super::semantics::{Formula, Solver, Term, all, any, bit, overflows};

/// Whether the function of `after` does only what the function of `before` may do.
pub fn refines(solver: &mut Solver, before: &Module, after: &Module) -> Result<(), String> {
    let mut formula = Formula::default();
    let func = only_function(before);
    let args: Vec<Term> =
        func.args().map(|arg| formula.input(func.ty(arg).int_bits().expect("arguments are integers"))).collect();
    let (old, old_undefined) = Run::of(before, &mut formula, &args, true);
    let (new, new_undefined) = Run::of(after, &mut formula, &args, false);
    let agree: Vec<String> = new.iter().zip(&old).map(|(new, old)| new.refines(old)).collect();
    solver.rule_out(&formula, &format!("(and (not {old_undefined}) (or {new_undefined} (not {})))", all(&agree)))
}

fn only_function(module: &Module) -> &Function {
    module.bodies.iter().next().expect("there is a function")
}

/// An integer, or the members of a structure of them.
type Members = Vec<Term>;

struct Run<'a> {
    module: &'a Module,
    func: &'a Function,
    formula: &'a mut Formula,
    is_original: bool,
    values: FxHashMap<Value, Members>,
    /// When each edge is taken.
    edges: Vec<(Block, Block, String)>,
    undefined: Vec<String>,
    result: Members,
}

impl Run<'_> {
    /// The result, and when the behaviour is undefined.
    fn of(module: &Module, formula: &mut Formula, args: &[Term], is_original: bool) -> (Members, String) {
        let (func, ctx) = (only_function(module), &module.ctx);
        let (values, edges, undefined, result) = Default::default();
        let mut run = Run { module, func, formula, is_original, values, edges, undefined, result };
        run.result = run.constant(ctx.poison(func.return_type()));
        for (index, mut arg) in args.iter().cloned().enumerate() {
            let attributes = module.attributes(func.id).param(index);
            if let Some(&AttrValue::Range(start, end)) = ctx.attr_value(attributes, AttrKind::Range) {
                let [start, end] = [start, end].map(|bound| run.constant(bound).remove(0).value);
                arg.poison = format!("(or {} (bvuge (bvsub {} {start}) (bvsub {end} {start})))", arg.poison, arg.value);
            }
            run.undefined.extend(ctx.has_attr(attributes, AttrKind::NoUndef).then(|| arg.poison.clone()));
            run.values.insert(Value::arg(index), vec![arg]);
        }
        let dominators = func.dominators();
        for &block in dominators.reverse_postorder() {
            assert!(
                func.succs(block).all(|next| dominators.rpo_number(next) > dominators.rpo_number(block)),
                "there is a loop"
            );
            let reached = if block == func.entry() { "true".into() } else { run.taken(|_, to| to == block) };
            for inst in func.insts(block) {
                let (members, undefined) = run.inst(inst, &reached);
                run.undefined.push(all(&[reached.clone(), undefined]));
                run.values.insert(inst.into(), members);
            }
        }
        (run.result, any(&run.undefined))
    }

    fn taken(&mut self, wanted: impl Fn(Block, Block) -> bool) -> String {
        let edges: Vec<String> =
            self.edges.iter().filter(|edge| wanted(edge.0, edge.1)).map(|edge| edge.2.clone()).collect();
        self.formula.bind(any(&edges))
    }

    fn inst(&mut self, inst: Inst, reached: &str) -> (Members, String) {
        let (func, ctx) = (self.func, &self.module.ctx);
        let (op, operands, block) = (func.op(inst), func.operands(inst), func.block_of(inst));
        let members = match op {
            Op::Unreachable => return (Vec::new(), "true".into()),
            Op::Br | Op::CondBr | Op::Switch => return (Vec::new(), self.branch(inst, reached)),
            Op::Ret => {
                let (returned, otherwise) = (self.value(operands[0]), self.result.clone());
                self.result = self.choose(reached, &returned, &otherwise);
                Vec::new()
            }
            Op::Phi => {
                let dominators = func.dominators();
                let entries = func.incoming(inst).filter(|&(_, pred)| dominators.is_reachable(pred));
                entries.fold(self.constant(ctx.poison(func.ty(inst))), |otherwise, (value, pred)| {
                    let (taken, value) = (self.taken(|from, to| (from, to) == (pred, block)), self.value(value));
                    self.choose(&taken, &value, &otherwise)
                })
            }
            Op::Freeze => {
                let source = self.value(operands[0]).remove(0);
                let (arbitrary, defined) =
                    (self.arbitrary(source.bits), Term { poison: "false".into(), ..source.clone() });
                vec![self.formula.choose(&source.poison, &arbitrary, &defined)]
            }
            Op::ExtractValue(path) => vec![self.value(operands[0]).remove(ctx.path(path)[0] as usize)],
            Op::InsertValue(path) => {
                let mut members = self.value(operands[0]);
                members[ctx.path(path)[0] as usize] = self.value(operands[1]).remove(0);
                members
            }
            _ => return self.arithmetic(inst),
        };
        (members, "false".into())
    }

    fn arithmetic(&mut self, inst: Inst) -> (Members, String) {
        let func = self.func;
        let which = self.module.called_intrinsic(func, inst);
        let operands = &func.operands(inst)[which.is_some().into()..];
        let args: Vec<Term> = operands.iter().map(|&operand| self.value(operand).remove(0)).collect();
        if which == Some(Intrinsic::Assume) {
            return (Vec::new(), any(&[args[0].poison.clone(), args[0].is(0)]));
        }
        if let Some((op, signed)) = which.and_then(arith::overflow_operation) {
            let (result, undefined) =
                self.formula.apply(Operator::Inst(Op::Binary(op)), Flags::empty(), args[0].bits, &args);
            let overflow =
                Term { bits: 1, value: bit(&overflows(op, signed, &args[0], &args[1])), poison: result.poison.clone() };
            return (vec![result, overflow], undefined);
        }
        let operator = which.map_or(Operator::Inst(func.op(inst)), Operator::Call);
        let bits = func.ty(inst).int_bits().expect("the result is an integer");
        let (result, undefined) = self.formula.apply(operator, func.flags(inst), bits, &args);
        (vec![result], undefined)
    }

    /// Notes when each edge is taken, and returns when the branch is undefined.
    fn branch(&mut self, branch: Inst, reached: &str) -> String {
        let func = self.func;
        let (op, operands) = (func.op(branch), func.operands(branch));
        let subject = (op != Op::Br).then(|| self.value(operands[0]).remove(0));
        let (mut cases, default): (Vec<(String, Block)>, _) = match &subject {
            None => (Vec::new(), operands[0]),
            Some(subject) if op == Op::CondBr => (vec![(subject.is(1), operands[1].block())], operands[2]),
            Some(subject) => {
                let case = |(case, target)| (subject.is(func.ctx.as_i64(case).expect("a case is a number")), target);
                (func.cases(branch).map(case).collect(), operands[1])
            }
        };
        let conditions: Vec<String> = cases.iter().map(|case| case.0.clone()).collect();
        cases.push((format!("(not {})", any(&conditions)), default.block()));
        self.edges
            .extend(cases.into_iter().map(|(when, to)| (func.block_of(branch), to, all(&[reached.into(), when]))));
        subject.map_or("false".into(), |subject| subject.poison)
    }

    fn choose(&mut self, condition: &str, if_true: &[Term], if_false: &[Term]) -> Members {
        if_true.iter().zip(if_false).map(|(one, other)| self.formula.choose(condition, one, other)).collect()
    }

    fn value(&mut self, value: Value) -> Members {
        match value.kind() {
            ValueKind::Const(constant) => self.constant(constant),
            _ => self.values[&value].clone(),
        }
    }

    fn constant(&mut self, id: Const) -> Members {
        let ctx = &self.module.ctx;
        let constant = ctx.constant(id);
        match (&constant.kind, constant.ty.int_bits()) {
            (ConstKind::Int(number), _) => vec![Term::constant(number)],
            (ConstKind::Undef, Some(bits)) => vec![self.arbitrary(bits)],
            (ConstKind::Poison, Some(bits)) => {
                vec![Term { poison: "true".into(), ..Term::constant(&scrimp_ir::ApInt::zero(bits)) }]
            }
            _ => (0..ctx.member_count(constant.ty).expect("the constant is a structure"))
                .flat_map(|index| self.constant(ctx.member(id, index).expect("the member exists")))
                .collect(),
        }
    }

    /// The original may pick whichever value excuses the result, which must be right for all that it may pick.
    fn arbitrary(&mut self, bits: u32) -> Term {
        let value = if self.is_original { self.formula.excuse(bits) } else { self.formula.unknown(bits) };
        Term { bits, value, poison: "false".into() }
    }
}
