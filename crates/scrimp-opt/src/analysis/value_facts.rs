//! Whether a value can be zero, or poison. Like [known bits](super::known_bits), each answer is a short walk.

use scrimp_ir::{
    AttrKind, BinOp, CastOp, Flags, Function, Inst, IntPred, Intrinsic, ModuleView, Op, Type, Value, ValueKind, fold,
};

use super::known_bits::{MAX_DEPTH, MAX_PHI_ENTRIES, Walk};

/// Whether an integer or pointer is never zero, unless it is poison.
pub fn is_non_zero(module: &ModuleView, func: &Function, value: Value) -> bool {
    Walk { module, func }.is_non_zero(value, MAX_DEPTH / 2)
}

/// Whether a value is neither poison nor `undef`, so that it needs no `freeze`.
pub fn is_never_poison(module: &ModuleView, func: &Function, value: Value) -> bool {
    Walk { module, func }.is_never_poison(value, None, MAX_DEPTH)
}

/// Whether `value` is poison only when `other` is.
pub fn is_poison_only_with(module: &ModuleView, func: &Function, value: Value, other: Value) -> bool {
    Walk { module, func }.is_never_poison(value, Some(other), MAX_DEPTH / 2)
}

/// Whether an instruction's result is well defined whenever all its operands are.
pub fn creates_no_poison(module: &ModuleView, func: &Function, inst: Inst) -> bool {
    use Intrinsic::*;
    func.flags(inst).is_empty()
        && match func.op(inst) {
            Op::Binary(op) if op.is_shift() => {
                let amount = func.ctx.as_int(func.operand(inst, 1));
                amount.is_some_and(|amount| amount.to_u64().is_some_and(|count| count < amount.bits().into()))
            }
            Op::Cast(op) => !matches!(op, CastOp::FpToSi | CastOp::FpToUi | CastOp::AddrSpaceCast),
            Op::Binary(_) | Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Phi | Op::Gep(_) => true,
            Op::ExtractValue(_) | Op::InsertValue(_) | Op::Freeze | Op::Alloca { .. } => true,
            Op::Call(..) => {
                let total = |which| matches!(which, SMax | SMin | UMax | UMin | BSwap | CtPop | FShl | FShr);
                let mut promised = false;
                Walk { module, func }.promised_ranges(inst.into(), |_, _| promised = true);
                let plain_args = module.call_attributes(func, inst).all(|attributes| attributes.params.is_empty());
                module.called_intrinsic(func, inst).is_some_and(total) && !promised && plain_args
            }
            _ => false,
        }
}

impl Walk<'_> {
    fn has_promise(self, value: Value, kind: AttrKind) -> bool {
        let ctx = &self.func.ctx;
        self.attributes(value).iter().any(|&set| ctx.has_attr(set, kind))
            || value
                .as_inst()
                .is_some_and(|inst| ctx.find_attachment(self.func.attachments(inst), kind.name()).is_some())
    }

    fn is_non_zero(self, value: Value, depth: u32) -> bool {
        let (module, func) = (self.module, self.func);
        let ty = func.ty(value);
        if !ty.is_int() && !ty.is_ptr() {
            return false;
        }
        if let Some(constant) = value.as_const() {
            let operands = [constant, func.ctx.zero(ty)];
            let differs = fold::operation(module, Op::ICmp(IntPred::Ne), Flags::empty(), Type::I1, &operands);
            return differs == Some(func.ctx.bool(true));
        }
        let null_is_invalid = || ty == Type::PTR && !module.has_fn_attr(func.id, AttrKind::NullPointerIsValid);
        let mut promised = self.has_promise(value, AttrKind::NonNull)
            || (self.has_promise(value, AttrKind::Dereferenceable) && null_is_invalid());
        self.promised_ranges(value, |first, last| promised |= 0 < first && first <= last);
        let Some(inst) = value.as_inst().filter(|_| !promised && depth > 0) else { return promised };
        let holds = |operand| self.is_non_zero(operand, depth - 1);
        let flags = func.flags(inst);
        let keeps_bits = flags.intersects(Flags::NUW | Flags::NSW | Flags::EXACT);
        let follows = match (func.op(inst), func.operands(inst)) {
            (Op::Alloca { .. }, _) => null_is_invalid(),
            (Op::Gep(_), &[base, ..]) => flags.contains(Flags::INBOUNDS) && null_is_invalid() && holds(base),
            (Op::Cast(CastOp::ZExt | CastOp::SExt), &[source]) => holds(source),
            (Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr), &[source]) => {
                self.width(func.ty(source)).is_some_and(|width| Some(width) <= self.width(ty)) && holds(source)
            }
            (Op::Binary(BinOp::Or), &[left, right]) => holds(right) || holds(left),
            (Op::Binary(BinOp::Add), &[left, right]) => flags.contains(Flags::NUW) && (holds(right) || holds(left)),
            (Op::Binary(BinOp::Mul), &[left, right]) => keeps_bits && holds(right) && holds(left),
            (Op::Binary(op), &[left, _]) if op.is_shift() || op.is_division() => keeps_bits && holds(left),
            (Op::Select, &[_, if_true, if_false]) => holds(if_true) && holds(if_false),
            (Op::Phi, _) if func.incoming(inst).len() <= MAX_PHI_ENTRIES => {
                func.incoming(inst).all(|(entry, _)| entry == value || self.is_non_zero(entry, depth.min(2) - 1))
            }
            (Op::Call(..), &[callee, left, right]) if module.intrinsic(callee) == Some(Intrinsic::UMax) => {
                holds(right) || holds(left)
            }
            _ => false,
        };
        follows || (ty.is_int() && self.width(ty).is_some() && self.known(value, depth).ones != 0)
    }

    /// `given` is taken to be well defined, and with it the operands that would spoil it.
    fn is_never_poison(self, value: Value, given: Option<Value>, depth: u32) -> bool {
        let func = self.func;
        if given.is_some_and(|given| self.spoils(value, given, 2)) || self.has_promise(value, AttrKind::NoUndef) {
            return true;
        }
        match value.kind() {
            ValueKind::Const(constant) => fold::is_well_defined(self.module, constant),
            ValueKind::Inst(inst) if func.op(inst) == Op::Freeze => true,
            ValueKind::Inst(inst) if depth > 0 && func.operands(inst).len() <= 2 * MAX_PHI_ENTRIES => {
                // The entries of a phi may come from an earlier trip round a loop than `given`.
                let (given, depth) = if func.op(inst) == Op::Phi { (None, depth.min(2)) } else { (given, depth) };
                creates_no_poison(self.module, func, inst)
                    && func.operands(inst).iter().all(|&operand| self.is_never_poison(operand, given, depth - 1))
            }
            ValueKind::Block(_) => true,
            _ => false,
        }
    }

    /// Whether `result` is poison whenever `value` is.
    fn spoils(self, value: Value, result: Value, depth: u32) -> bool {
        value == result
            || matches!(self.func.def(result), Some((Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_), operands))
                if depth > 0 && operands.iter().any(|&operand| self.spoils(value, operand, depth - 1)))
    }
}
