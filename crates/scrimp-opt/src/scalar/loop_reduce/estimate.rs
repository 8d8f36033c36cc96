//! Prices the counters of a loop in bytes of RV32IMC. An odd price stands for an instruction that may compress.

use rustc_hash::FxHashSet;
use scrimp_ir::{BinOp, CastOp, Function, Inst, Op, Value};

use super::families::{Survey, is_address};
use crate::PassContext;

/// Those of `instructions` whose results some other instruction depends on.
pub fn needed(func: &Function, instructions: &[Inst]) -> FxHashSet<Inst> {
    let all: FxHashSet<Inst> = instructions.iter().copied().collect();
    let mut pending: Vec<Inst> =
        instructions.iter().copied().filter(|&inst| func.users(inst).any(|user| !all.contains(&user))).collect();
    let mut needed = FxHashSet::default();
    while let Some(inst) = pending.pop() {
        if needed.insert(inst) {
            pending.extend(
                func.operands(inst).iter().filter_map(|operand| operand.as_inst()).filter(|def| all.contains(def)),
            );
        }
    }
    needed
}

/// The price of the [`needed`] ones among `instructions`, and of the registers that they hold through the loop.
pub fn bytes(func: &Function, cx: &PassContext, survey: &Survey, instructions: &[Inst]) -> i64 {
    let needed = needed(func, instructions);
    let useless: FxHashSet<Inst> = instructions.iter().copied().filter(|inst| !needed.contains(inst)).collect();
    let pricing = Pricing { func, cx, useless: &useless };
    let induction = survey.induction;
    let (mut total, mut registers, mut constants) = (0, FxHashSet::default(), FxHashSet::default());
    for &inst in instructions.iter().filter(|inst| needed.contains(inst)) {
        total += pricing.price(inst, &mut constants);
        if func.op(inst) == Op::Phi {
            registers.insert(Value::from(inst));
        } else if induction.contains(func.block_of(inst)) {
            let is_held =
                |&&operand: &&Value| !operand.is_const() && induction.loops.is_invariant(func, induction.id, operand);
            registers.extend(func.operands(inst).iter().filter(is_held));
        }
    }
    let register_price = if survey.has_calls { 4 } else { 2 };
    total + register_price * registers.len() as i64
}

struct Pricing<'a> {
    func: &'a Function,
    cx: &'a PassContext<'a>,
    useless: &'a FxHashSet<Inst>,
}

impl Pricing<'_> {
    /// `loaded` holds the constants that are in registers already.
    fn price(&self, inst: Inst, loaded: &mut FxHashSet<Value>) -> i64 {
        let func = self.func;
        let mut load = |value: Value| {
            if value.is_const() && !func.ctx.is_zero(value) && loaded.insert(value) { self.constant(value) } else { 0 }
        };
        let register_bits = self.cx.layout.pointer_bits(0);
        let registers = func.ty(inst).int_bits().unwrap_or(1).div_ceil(register_bits);
        let price = match (func.op(inst), func.operands(inst)) {
            (Op::Phi, _) => func.incoming(inst).map(|(value, _)| self.start(inst, value)).max().unwrap_or(0),
            (Op::Freeze | Op::Cast(CastOp::PtrToInt), _) => 0,
            (Op::ICmp(pred), &[left, right]) => {
                let fills_a_register = func.ty(left).int_bits().is_none_or(|bits| bits == register_bits);
                let branch =
                    if pred.is_equality() && func.ctx.is_zero(right) { 2 } else { 4 + load(left) + load(right) };
                branch + if fills_a_register { 0 } else { 4 }
            }
            (Op::Binary(BinOp::Mul), &[left, right]) => 4 + load(left) + load(right),
            (Op::Binary(BinOp::Add | BinOp::Or), &[left, right]) => match func.ctx.as_i64(right) {
                Some(number) => self.add_immediate(inst, number) + load(left),
                None => self.two_operands(inst) + load(left) + load(right),
            },
            (Op::Binary(BinOp::Sub), &[left, right]) => 3 + load(left) + load(right),
            (Op::Gep(source), &[base, ref indices @ ..]) => {
                let offset = self.cx.layout.gep_offset(&func.ctx, source, indices).unwrap_or_default();
                let scaling = |scale: i64| {
                    if scale == 1 {
                        0
                    } else if scale.count_ones() == 1 {
                        4
                    } else {
                        6
                    }
                };
                let indexing: i64 =
                    offset.scaled.iter().map(|&(_, scale)| self.two_operands(inst) + scaling(scale)).sum();
                let is_absorbed =
                    offset.constant == 0 || base.is_const() || self.uses(inst).all(|found| is_address(func, found));
                load(base) + indexing + if is_absorbed { 0 } else { self.add_immediate(inst, offset.constant) }
            }
            _ => 4,
        };
        price * i64::from(registers)
    }

    fn uses(&self, value: impl Into<Value>) -> impl Iterator<Item = scrimp_ir::Use> {
        self.func.uses(value).filter(|found| !self.useless.contains(&found.inst))
    }

    /// Whether the result can overwrite the first operand: it is a counter's next value, or the operand's last reader.
    fn is_in_place(&self, inst: Inst) -> bool {
        let first = self.func.operand(inst, 0);
        let is_in_this_block = |def: Inst| self.func.block_of(def) == self.func.block_of(inst);
        self.uses(inst).any(|found| Value::from(found.inst) == first)
            || (first.as_inst().is_some_and(is_in_this_block) && self.uses(first).nth(1).is_none())
    }

    fn add_immediate(&self, inst: Inst, number: i64) -> i64 {
        match number {
            -32..32 if self.is_in_place(inst) => 2,
            -2048..2048 => 4,
            _ => 8,
        }
    }

    fn two_operands(&self, inst: Inst) -> i64 {
        if self.is_in_place(inst) { 2 } else { 3 }
    }

    /// Getting a counter's first value into its register. A value that nothing else reads is there already.
    fn start(&self, phi: Inst, value: Value) -> i64 {
        let func = self.func;
        let is_next = matches!(func.def(value), Some((_, &[first, ..])) if first == phi.into());
        let original = if let Some((Op::Freeze, &[inner])) = func.def(value) { inner } else { value };
        match value {
            _ if value.is_const() => self.constant(value),
            _ if is_next => 0,
            _ if matches!(func.def(original), Some((Op::Alloca { .. }, _))) => 2,
            _ => 2 * i64::from([value, original].iter().any(|&held| self.uses(held).nth(1).is_some())),
        }
    }

    fn constant(&self, value: Value) -> i64 {
        match self.func.ctx.as_i64(value) {
            Some(-32..32) => 2,
            Some(-2048..2048) => 4,
            Some(_) => 6,
            None => 8,
        }
    }
}
