//! What an instruction may do besides computing its result.

use crate::{
    AttrKind, AttrSet, Attributes, BinOp, ConstKind, Function, Inst, Intrinsic, MemoryEffects, ModRef, ModuleView, Op,
};

impl ModuleView {
    /// The intrinsic that an instruction calls.
    #[inline]
    pub fn called_intrinsic(&self, func: &Function, inst: Inst) -> Option<Intrinsic> {
        func.op(inst).call_sig().and_then(|_| self.intrinsic(func.operand(inst, 0)))
    }

    /// The attributes of a call site, then those of its callee if the call names one of the same type.
    pub fn call_attributes<'a>(
        &'a self,
        func: &Function,
        call: Inst,
    ) -> impl Iterator<Item = &'a Attributes> + use<'a> {
        let info = func.op(call).call_sig().map(|sig| self.ctx.call_info(sig));
        let same_type = |&callee: &_| Some(self[callee].value_type) == info.map(|info| info.function_type);
        let callee = func.callee(call).filter(same_type).map(|callee| self.attributes(callee));
        info.map(|info| self.ctx.attributes(info.attrs)).into_iter().chain(callee)
    }

    /// Whether a call or its callee has a function attribute.
    pub fn call_has_attr(&self, func: &Function, call: Inst, kind: AttrKind) -> bool {
        self.call_attributes(func, call).any(|attributes| self.ctx.has_attr(attributes.function, kind))
    }

    /// The set in which a call or its callee gives an argument an attribute.
    pub fn call_arg_attr(&self, func: &Function, call: Inst, index: usize, kind: AttrKind) -> Option<AttrSet> {
        self.call_attributes(func, call)
            .map(|attributes| attributes.param(index))
            .find(|&set| self.ctx.has_attr(set, kind))
    }

    /// Whether a call is to inline assembly with side effects, or to a volatile block copy or fill.
    pub fn is_volatile_call(&self, func: &Function, call: Inst) -> bool {
        use Intrinsic::*;
        let callee = func.operand(call, 0);
        match self.intrinsic(callee) {
            Some(MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline) => !self.ctx.is_zero(func.operand(call, 4)),
            _ => matches!(self.ctx.const_kind(callee), Some(ConstKind::InlineAsm(asm)) if asm.side_effects),
        }
    }

    /// The memory that a call may touch.
    pub fn call_memory(&self, func: &Function, call: Inst) -> MemoryEffects {
        use Intrinsic::*;
        let anything = MemoryEffects::everywhere(ModRef::all());
        let intrinsic = self.called_intrinsic(func, call);
        let has_bundles = func.call_info(call).is_some_and(|info| !info.bundles.is_empty());
        if self.is_volatile_call(func, call) || (has_bundles && intrinsic != Some(Assume)) {
            return anything;
        }
        let known = match intrinsic {
            Some(intrinsic) if intrinsic.is_pure() => return MemoryEffects(0),
            Some(MemCpy | MemMove | MemSet | LifetimeStart | LifetimeEnd) => {
                MemoryEffects(0).with(MemoryEffects::ARGUMENTS, ModRef::all())
            }
            _ => anything,
        };
        let declared =
            self.call_attributes(func, call).filter_map(|found| self.ctx.attr_int(found.function, AttrKind::Memory));
        let effects = MemoryEffects(declared.fold(known.0, |both, effects| both & effects));
        // The copy behind `byval` is the caller's read, so the callee's attributes say nothing about it.
        let copies = |found: &Attributes| found.params.iter().any(|&set| self.ctx.has_attr(set, AttrKind::ByVal));
        let arguments = effects.at(MemoryEffects::ARGUMENTS);
        if !arguments.contains(ModRef::READ) && self.call_attributes(func, call).any(copies) {
            return effects.with(MemoryEffects::ARGUMENTS, arguments | ModRef::READ);
        }
        effects
    }

    /// Whether an instruction may read or write memory. Volatile and atomic accesses count as both.
    #[inline]
    pub fn memory_access(&self, func: &Function, inst: Inst) -> ModRef {
        match func.op(inst) {
            Op::Load(access) if access.is_plain() => ModRef::READ,
            Op::Store(access) if access.is_plain() => ModRef::WRITE,
            Op::Load(_) | Op::Store(_) | Op::Fence { .. } | Op::CmpXchg { .. } | Op::AtomicRmw(..) | Op::VaArg => {
                ModRef::all()
            }
            Op::CatchPad | Op::CatchRet => ModRef::all(),
            Op::Call(..) | Op::Invoke(_) | Op::CallBr(_) => self.call_memory(func, inst).anywhere(),
            _ => ModRef::empty(),
        }
    }

    /// Whether control always goes on after an instruction that is no terminator: it neither unwinds nor stays away.
    pub fn always_continues(&self, func: &Function, inst: Inst) -> bool {
        use Intrinsic::*;
        match func.op(inst) {
            Op::Call(..) => match self.called_intrinsic(func, inst) {
                _ if self.is_volatile_call(func, inst) => false,
                Some(MemCpy | MemMove | MemSet) => true,
                Some(intrinsic) if intrinsic.is_pure() || intrinsic.is_hint() => true,
                _ => {
                    [AttrKind::NoUnwind, AttrKind::WillReturn].iter().all(|&kind| self.call_has_attr(func, inst, kind))
                }
            },
            // A device may answer an access with a reset or a trap.
            op => !op.access().is_some_and(|access| access.volatile),
        }
    }

    /// Whether an instruction must stay even when nothing uses its result.
    #[inline]
    pub fn has_side_effects(&self, func: &Function, inst: Inst) -> bool {
        let op = func.op(inst);
        op.is_terminator()
            || op.is_exception_pad()
            || self.memory_access(func, inst).contains(ModRef::WRITE)
            || (matches!(op, Op::Call(..)) && !self.always_continues(func, inst))
    }

    /// Whether an instruction can simply be deleted.
    #[inline]
    pub fn is_dead(&self, func: &Function, inst: Inst) -> bool {
        func.is_unused(inst) && !self.has_side_effects(func, inst)
    }

    /// Whether an instruction may run on paths where it did not, whatever its variable operands are. Loads never may.
    /// A call that is moved must lose the attributes that make a poison argument or result undefined behaviour.
    pub fn is_speculatable(&self, func: &Function, inst: Inst) -> bool {
        match func.op(inst) {
            Op::Binary(op) if op.is_division() => self.ctx.as_int(func.operand(inst, 1)).is_some_and(|divisor| {
                !divisor.is_zero() && (matches!(op, BinOp::UDiv | BinOp::URem) || !divisor.is_all_ones())
            }),
            Op::Binary(_)
            | Op::FNeg
            | Op::Cast(_)
            | Op::ICmp(_)
            | Op::FCmp(_)
            | Op::Select
            | Op::Freeze
            | Op::Gep(_) => true,
            Op::ExtractValue(_) | Op::InsertValue(_) | Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => {
                true
            }
            Op::Call(..) => self.called_intrinsic(func, inst).is_some_and(Intrinsic::is_pure),
            _ => false,
        }
    }
}
