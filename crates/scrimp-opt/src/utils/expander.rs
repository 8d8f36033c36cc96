//! Computes the sums of the induction analysis with instructions.

use scrimp_ir::{BinOp, Builder, CastOp, Function, Inst, ModuleView, Op, Type, Value, fold};

use crate::analysis::induction::{Linear, Recurrence};
use crate::analysis::value_facts::is_never_poison;

/// Inserts instructions before one instruction, folding constants and never computing anything twice.
pub struct Expander<'a> {
    module: &'a ModuleView,
    before: Inst,
    freezes: bool,
    made: Vec<Inst>,
}

impl<'a> Expander<'a> {
    /// With `freezes`, the results are never poison, and agree with each other even if the values are `undef`.
    pub fn new(module: &'a ModuleView, before: Inst, freezes: bool) -> Self {
        Self { module, before, freezes, made: Vec::new() }
    }

    /// Computes the first value of a recurrence.
    pub fn first_value(&mut self, func: &mut Function, recurrence: &Recurrence) -> Value {
        let offset = self.sum(func, &recurrence.start);
        match recurrence.base {
            Some(base) => {
                let base = self.leaf(func, base);
                self.add(func, base, offset)
            }
            None => offset,
        }
    }

    /// Computes a sum as an integer.
    pub fn sum(&mut self, func: &mut Function, linear: &Linear) -> Value {
        let ty = Type::int(linear.bits);
        let mut terms = linear.terms.clone();
        terms.sort_by_key(|&(_, factor)| factor < 0);
        // A constant that something is subtracted from saves a negation; any other is best added last.
        let leading = if terms.first().is_some_and(|&(_, factor)| factor < 0) { linear.constant } else { 0 };
        let mut total = func.ctx.int(ty, leading).into();
        for (value, factor) in terms {
            let value = self.leaf(func, value);
            let term = self.scale(func, value, if factor < 0 { factor.wrapping_neg() } else { factor }, ty);
            total = if factor < 0 {
                self.emit(func, Op::Binary(BinOp::Sub), ty, &[total, term])
            } else {
                self.add(func, total, term)
            };
        }
        self.add(func, total, func.ctx.int(ty, linear.constant - leading).into())
    }

    /// `factor` times an integer or an address, as a `ty`.
    pub fn scale(&mut self, func: &mut Function, value: Value, factor: i64, ty: Type) -> Value {
        let value =
            if func.ty(value).is_ptr() { self.emit(func, Op::Cast(CastOp::PtrToInt), ty, &[value]) } else { value };
        let (op, operand) = match factor {
            1 => return value,
            2.. if factor.count_ones() == 1 => (BinOp::Shl, factor.ilog2().into()),
            _ => (BinOp::Mul, factor),
        };
        self.emit(func, Op::Binary(op), ty, &[value, func.ctx.int(ty, operand).into()])
    }

    /// An integer or a pointer plus an integer.
    pub fn add(&mut self, func: &mut Function, left: Value, right: Value) -> Value {
        match func.ty(left) {
            _ if func.ctx.is_zero(right) => left,
            ty if ty.is_ptr() => self.emit(func, Op::Gep(Type::I8), ty, &[left, right]),
            _ if func.ctx.is_zero(left) => right,
            ty if left.is_const() => self.emit(func, Op::Binary(BinOp::Add), ty, &[right, left]),
            ty => self.emit(func, Op::Binary(BinOp::Add), ty, &[left, right]),
        }
    }

    /// Any operation without side effects.
    pub fn emit(&mut self, func: &mut Function, op: Op, ty: Type, operands: &[Value]) -> Value {
        if let Some(constant) = fold::values(self.module, op, Default::default(), ty, operands) {
            return constant.into();
        }
        let is_same = |&&inst: &&Inst| func.op(inst) == op && func.ty(inst) == ty && func.operands(inst) == operands;
        if let Some(&earlier) = self.made.iter().find(is_same) {
            return earlier.into();
        }
        let inst = Builder::before(func, self.before).inst(op, ty, operands);
        self.made.push(inst);
        inst.into()
    }

    fn leaf(&mut self, func: &mut Function, value: Value) -> Value {
        let is_ours = value.as_inst().is_some_and(|inst| self.made.contains(&inst));
        if !self.freezes || is_ours || is_never_poison(self.module, func, value) {
            return value;
        }
        self.emit(func, Op::Freeze, func.ty(value), &[value])
    }
}
