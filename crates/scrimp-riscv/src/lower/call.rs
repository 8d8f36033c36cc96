//! Calls, parameters and results, as the psABI places them.

use scrimp_ir::{self as ir, Access, Align, AttrKind, AttrSet, ConstKind, TailKind, Type};
use scrimp_mc::Reg;
use smallvec::{SmallVec, smallvec};

use super::copy::{BlockOperation, Transfer};
use super::memory::WORD;
use super::{Lowering, Scalar};
use crate::convention::{Convention, Home, Passing};
use crate::error::{Result, unsupported};
use crate::program::Sym;
use crate::regs::RegSet;
use crate::ssa::{Effect, Function, Known, Op, Place, SiteKind, Slot, Tail, Val, Vals};

/// A scalar or vector that is passed, with its words.
struct Argument {
    ty: Type,
    words: Vals,
    variadic: bool,
    /// Its position among the call's arguments.
    index: usize,
}

/// Each register of a result, with the type of the scalar that it belongs to.
type ResultRegisters = SmallVec<[(Reg, Type); 2]>;

/// A call whose arguments have been evaluated.
struct Call {
    callee: Val,
    convention: Convention,
    args: Vec<Argument>,
    result: Type,
    effect: Effect,
    tail: Tail,
    must_tail: bool,
    returns_twice: bool,
    no_merge: bool,
}

impl Lowering<'_> {
    pub(super) fn call(&mut self, inst: ir::Inst) -> Result<Vals> {
        let (body, module) = (self.body, self.unit.module);
        let (callee, info) = (body.operand(inst, 0), body.call_info(inst).expect("it is a call"));
        if let Some(ConstKind::InlineAsm(asm)) = self.ctx.const_kind(callee) {
            return self.inline_asm(inst, asm);
        } else if let Some(intrinsic) = module.intrinsic(callee) {
            return self.intrinsic(inst, intrinsic);
        } else if let Some(&(tag, _)) = info.bundles.first() {
            return unsupported(format_args!("the operand bundle `{}`", self.ctx.text(tag)));
        }
        let named = self.ctx.signature(info.function_type).params.len();
        let mut tail = match body.op(inst) {
            ir::Op::Call(_, TailKind::NoTail) => Tail::Never,
            // Only the mark says that the callee does not use our stack objects.
            ir::Op::Call(_, TailKind::None) if self.out.slots.len() > 2 => Tail::Never,
            ir::Op::Call(_, TailKind::None) => Tail::May,
            _ if body.callee(inst).is_some_and(|callee| !self.unit.program.may_recurse(callee)) => Tail::May,
            _ => Tail::Should,
        };
        let mut args = Vec::new();
        for (index, &arg) in body.call_args(inst).iter().enumerate() {
            let attribute = |kind| module.call_arg_attr(body, inst, index, kind);
            let words = match attribute(AttrKind::ByVal) {
                Some(set) => {
                    tail = Tail::Never;
                    smallvec![self.copy_by_value(arg, set)?]
                }
                None => self.extend_for_abi(arg, |kind| attribute(kind).is_some())?,
            };
            self.push_leaves(&mut args, body.ty(arg), &words, index, index >= named)?;
        }
        let must_tail = matches!(body.op(inst), ir::Op::Call(_, TailKind::MustTail));
        let returns_twice = module.call_has_attr(body, inst, AttrKind::ReturnsTwice);
        let convention = self.unit.convention_of(body.callee(inst), info.conv)?;
        if must_tail && (tail == Tail::Never || self.ctx.signature(info.function_type).varargs) {
            return unsupported("`musttail` with `byval` or variadic arguments");
        }
        let (callee, result) = (self.word(callee)?, body.ty(inst));
        let tail = if must_tail { Tail::Should } else { tail };
        let words = self.perform(Call {
            callee,
            convention,
            args,
            result,
            effect: Effect::Pinned,
            tail,
            must_tail,
            returns_twice,
            no_merge: module.call_has_attr(body, inst, AttrKind::NoMerge),
        })?;
        self.promise(&words, result, module.call_attributes(body, inst).map(|found| found.ret));
        Ok(words)
    }

    /// Calls a function of the runtime that only computes.
    pub(super) fn helper(&mut self, name: &str, args: &[&Scalar], result_bits: u32) -> Scalar {
        Scalar::new(result_bits, self.runtime_call(name, args, Type::int(result_bits), Effect::Reads))
    }

    /// The same for one that takes or gives floats.
    pub(super) fn typed_helper(&mut self, name: &str, args: &[(Type, &Scalar)], result: Type) -> Scalar {
        let bits = self.scalar_bits(result).expect("a helper gives a scalar");
        Scalar::new(bits, self.typed_runtime_call(name, args, result, Effect::Reads))
    }

    /// Calls a function of the runtime for its effect.
    pub(super) fn procedure(&mut self, name: &str, args: &[Val]) {
        let args: Vec<Scalar> = args.iter().map(|&arg| Scalar::word(arg)).collect();
        self.runtime_call(name, &args.iter().collect::<Vec<_>>(), Type::VOID, Effect::Pinned);
    }

    pub(super) fn runtime_call(&mut self, name: &str, args: &[&Scalar], result: Type, effect: Effect) -> Vals {
        self.typed_runtime_call(
            name,
            &args.iter().map(|&arg| (Type::int(arg.bits), arg)).collect::<Vec<_>>(),
            result,
            effect,
        )
    }

    pub(super) fn typed_runtime_call(
        &mut self,
        name: &str,
        args: &[(Type, &Scalar)],
        result: Type,
        effect: Effect,
    ) -> Vals {
        let args = args
            .iter()
            .map(|&(ty, arg)| Argument { ty, words: arg.words.clone(), variadic: false, index: 0 })
            .collect();
        let (callee, convention) = (self.runtime_symbol(name), self.unit.standard_convention());
        let tail = if self.out.slots.len() > 2 && effect == Effect::Pinned { Tail::Never } else { Tail::May };
        let call = Call {
            callee,
            convention,
            args,
            result,
            effect,
            tail,
            must_tail: false,
            returns_twice: false,
            no_merge: false,
        };
        self.perform(call).expect("helpers take and give only scalars of supported widths")
    }

    pub(super) fn runtime_symbol(&mut self, name: &str) -> Val {
        self.address(self.unit.module.find(name).map_or_else(|| Sym::Named(self.ctx.intern(name)), Sym::Global))
    }

    fn push_leaves(
        &self,
        args: &mut Vec<Argument>,
        ty: Type,
        mut words: &[Val],
        index: usize,
        variadic: bool,
    ) -> Result<()> {
        for (ty, _) in self.leaves(ty)? {
            let own = words.split_off(..self.word_count(ty)?).expect("the words match the type");
            args.push(Argument { ty, words: own.into(), variadic, index });
        }
        Ok(())
    }

    fn extend_for_abi(&mut self, value: ir::Value, has: impl Fn(AttrKind) -> bool) -> Result<Vals> {
        let is_narrow = self.body.ty(value).int_bits().is_some_and(|bits| bits % 32 != 0);
        if is_narrow && (has(AttrKind::SignExt) || has(AttrKind::ZeroExt)) {
            let scalar = self.scalar(value)?;
            return Ok(self.extended(&scalar, has(AttrKind::SignExt)));
        }
        self.passed_words(value, self.body.ty(value) != Type::I1)
    }

    /// Records what the attributes of a parameter or result say about its word.
    fn promise(&mut self, words: &[Val], ty: Type, sets: impl Iterator<Item = AttrSet>) {
        let (&[word], Some(bits @ ..32)) = (words, ty.int_bits()) else { return };
        for set in sets {
            if self.ctx.has_attr(set, AttrKind::ZeroExt) {
                self.out.nodes[word].promised = Known { zeros: u32::MAX << bits, sign_copies: 0 };
            } else if self.ctx.has_attr(set, AttrKind::SignExt) {
                self.out.nodes[word].promised = Known { zeros: 0, sign_copies: 32 - bits as u8 };
            }
        }
    }

    fn copy_by_value(&mut self, pointer: ir::Value, attrs: AttrSet) -> Result<Val> {
        let (layout, ty) = (&self.unit.module.layout, self.ctx.attr_type(attrs, AttrKind::ByVal).unwrap_or(Type::I8));
        let align =
            self.ctx.attr_int(attrs, AttrKind::Align).and_then(Align::new).unwrap_or(layout.align_of(self.ctx, ty));
        let size = layout.size_of(self.ctx, ty) as u32;
        let (target, source, length) =
            (self.stack_object(size, align.max(WORD)), self.word(pointer)?, self.int(size as i32));
        let align = self.alignment(source, align);
        self.block_operation(&BlockOperation {
            transfer: Transfer::Copy,
            target,
            source,
            length,
            align,
            volatile: false,
            may_call: true,
        });
        Ok(target)
    }

    fn temporary(&mut self, ty: Type) -> (Val, Access) {
        let layout = &self.unit.module.layout;
        let align = layout.align_of(self.ctx, ty).clamp(WORD, self.unit.target.stack_align());
        (self.stack_object(layout.size_of(self.ctx, ty) as u32, align), Access::plain(align))
    }

    fn stack_address(&mut self, area: Slot, offset: u32) -> Val {
        self.out.floating(Op::Frame(area, offset as i32))
    }

    /// `None` if the result goes in memory.
    fn result_registers(&self, convention: Convention, ty: Type) -> Result<Option<ResultRegisters>> {
        let (mut assigner, mut registers) = (convention.result_assigner(), SmallVec::new());
        for (leaf, _) in self.leaves(ty)? {
            match assigner.float(leaf) {
                Some(reg) => registers.push((reg, leaf)),
                None => {
                    for _ in 0..self.word_count(leaf)? {
                        let Home::Reg(reg) = assigner.word() else { return Ok(None) };
                        registers.push((reg, leaf));
                    }
                }
            }
        }
        Ok(Some(registers))
    }

    fn received(&mut self, result: Val, reg: Reg, ty: Type) -> Vals {
        if reg.is_float() { self.received_as_float(result, ty) } else { smallvec![result] }
    }

    fn perform(&mut self, mut call: Call) -> Result<Vals> {
        let mut assigner = call.convention.assigner();
        let mut placed: SmallVec<[(Val, Home); 8]> = SmallVec::new();
        let result_registers = self.result_registers(call.convention, call.result)?;
        let result_memory = match &result_registers {
            Some(_) => None,
            None if call.must_tail => self.result_pointer.map(|pointer| (pointer, Access::plain(WORD))),
            None => Some(self.temporary(call.result)),
        };
        placed.extend(result_memory.map(|(address, _)| (address, assigner.word())));
        let mut uses_frame = result_memory.is_some() && !call.must_tail;
        for arg in &call.args {
            match assigner.assign(
                arg.index,
                arg.ty,
                arg.words.len(),
                self.unit.module.layout.align_of(self.ctx, arg.ty),
                arg.variadic,
            ) {
                Passing::Float(reg) => placed.push((self.passed_as_float(&arg.words, arg.ty), Home::Reg(reg))),
                Passing::Direct(homes) => placed.extend(arg.words.iter().copied().zip(homes)),
                Passing::Indirect(home) => {
                    let (address, access) = self.temporary(arg.ty);
                    self.store_value(arg.ty, &arg.words, address, access)?;
                    placed.push((address, home));
                    uses_frame = true;
                }
            }
        }
        if call.must_tail && uses_frame {
            return unsupported("`musttail` with an argument that is passed by reference");
        } else if !call.must_tail {
            let outgoing = &mut self.out.slots[Function::OUTGOING].size;
            *outgoing = assigner.stack_bytes.max(*outgoing);
            call.tail =
                if uses_frame || assigner.stack_bytes > 0 || call.returns_twice { Tail::Never } else { call.tail };
        }
        let mut args: SmallVec<[(Val, Place); 8]> = SmallVec::new();
        for (word, home) in placed {
            match home {
                _ if self.out.op(word) == Op::Undef => {}
                Home::Reg(reg) => args.push((word, Place::Reg(reg))),
                Home::Stack(offset) => {
                    let address = self
                        .stack_address(if call.must_tail { Function::INCOMING } else { Function::OUTGOING }, offset);
                    self.store_word(address, word);
                }
            }
        }
        let callee = if let Op::Address(sym, 0) = self.out.op(call.callee) { Some(sym) } else { None };
        if callee.is_none() {
            args.push((call.callee, if call.must_tail { Place::Reg(Reg::T1) } else { Place::Callee }));
        }
        let result_registers = result_registers.unwrap_or_default();
        let results: SmallVec<[Place; 2]> = result_registers.iter().map(|entry| Place::Reg(entry.0)).collect();
        let kind =
            SiteKind::Call { callee, tail: call.tail, returns_twice: call.returns_twice, no_merge: call.no_merge };
        // Even a helper that only computes must stay between the stores and loads that pass its values.
        let effect = if uses_frame || assigner.stack_bytes > 0 { Effect::Pinned } else { call.effect };
        let words = self.site(kind, effect, &args, &results, call.convention.clobbers);
        match result_memory.filter(|_| !call.must_tail) {
            Some((address, access)) => self.load_value(call.result, address, access),
            None => Ok(words
                .into_iter()
                .zip(result_registers)
                .flat_map(|(word, (reg, ty))| {
                    if call.convention.cleans_flag(call.result, ty) {
                        self.out.nodes[word].promised.zeros = !1;
                    }
                    self.received(word, reg, ty)
                })
                .collect()),
        }
    }

    pub(super) fn receive_arguments(&mut self) -> Result<()> {
        let (body, module) = (self.body, self.unit.module);
        let convention = self.unit.own_convention()?;
        let mut assigner = convention.assigner();
        let hidden = self.result_registers(convention, body.return_type())?.is_none().then(|| assigner.word());
        let mut params = Vec::new();
        for (index, arg) in body.args().enumerate() {
            for (ty, _) in self.leaves(body.ty(arg))? {
                params.push((
                    index,
                    ty,
                    assigner.assign(index, ty, self.word_count(ty)?, module.layout.align_of(self.ctx, ty), false),
                ));
            }
        }
        let starts_list = |inst| module.called_intrinsic(body, inst) == Some(ir::Intrinsic::VaStart);
        let variadic = self.ctx.signature(body.function_type()).varargs && body.all_insts().any(starts_list);
        let (named, spare) = assigner.registers();
        let named: Vec<Reg> = named
            .iter()
            .copied()
            .chain((0..body.args().len()).filter_map(|index| convention.pinned(index)))
            .chain(assigner.float_registers())
            .collect();
        let spare = if variadic { spare } else { &[] };
        let places: Vec<Place> = named.iter().chain(spare).map(|&reg| Place::Reg(reg)).collect();
        let received = self.site(SiteKind::Entry, Effect::Pinned, &[], &places, RegSet::EMPTY);

        self.out.vararg_bytes = 4 * spare.len() as u32;
        self.varargs_start = assigner.stack_bytes as i32 - self.out.vararg_bytes as i32;
        for (offset, &word) in (self.varargs_start..).step_by(4).zip(&received[named.len()..]) {
            let address = self.out.floating(Op::Frame(Function::INCOMING, offset));
            self.store_word(address, word);
        }
        let receive = |this: &mut Self, home: Home| match home {
            Home::Reg(reg) => received[named.iter().position(|&other| other == reg).expect("it was assigned")],
            Home::Stack(offset) => {
                let address = this.stack_address(Function::INCOMING, offset);
                this.load_word(address)
            }
        };
        self.result_pointer = hidden.map(|home| receive(self, home));
        self.arg_words = vec![Vals::new(); body.args().len()];
        for (index, ty, passing) in params {
            let words = match passing {
                Passing::Float(reg) => {
                    let float = receive(self, Home::Reg(reg));
                    self.received_as_float(float, ty)
                }
                Passing::Direct(homes) => homes.into_iter().map(|home| receive(self, home)).collect(),
                Passing::Indirect(home) => {
                    let address = receive(self, home);
                    self.load_value(ty, address, Access::plain(WORD))?
                }
            };
            self.promise(&words, body.ty(ir::Value::arg(index)), [module.attributes(body.id).param(index)].into_iter());
            self.arg_words[index].extend(words);
        }
        Ok(())
    }

    pub(super) fn ret(&mut self, inst: ir::Inst) -> Result<()> {
        let body = self.body;
        let mut args: SmallVec<[(Val, Place); 2]> = SmallVec::new();
        let after_jump =
            body.prev_inst(inst).is_some_and(|call| matches!(body.op(call), ir::Op::Call(_, TailKind::MustTail)));
        let convention = self.unit.own_convention()?;
        let is_needed =
            |&&value: &&ir::Value| !self.ctx.is_undefined(value) || convention.cleans_flag(body.ty(value), Type::I1);
        if let Some(&value) = body.operands(inst).first().filter(is_needed) {
            let attrs = self.unit.module.attributes(body.id).ret;
            let words = self.extend_for_abi(value, |kind| !after_jump && body.ctx.has_attr(attrs, kind))?;
            match (self.result_pointer, self.result_registers(convention, body.ty(value))?) {
                (None, Some(registers)) => {
                    let mut rest = &words[..];
                    for (reg, ty) in registers {
                        let own = rest
                            .split_off(..if reg.is_float() { self.word_count(ty)? } else { 1 })
                            .expect("the words match the type");
                        let word = match own[0] {
                            _ if reg.is_float() => self.passed_as_float(own, ty),
                            flag if convention.cleans_flag(body.ty(value), ty) => {
                                self.extended(&Scalar::new(1, smallvec![flag]), false)[0]
                            }
                            word => word,
                        };
                        args.push((word, Place::Reg(reg)));
                    }
                }
                (Some(pointer), _) if !after_jump => {
                    self.store_value(body.ty(value), &words, pointer, Access::plain(WORD))?
                }
                _ => {}
            }
        }
        if !after_jump {
            self.check_protector();
        }
        self.site(SiteKind::Return, Effect::Pinned, &args, &[], RegSet::EMPTY);
        Ok(())
    }

    pub(super) fn va_start(&mut self, list: Val) {
        let first = self.out.floating(Op::Frame(Function::INCOMING, self.varargs_start));
        self.store_word(list, first);
    }

    pub(super) fn va_arg(&mut self, list: ir::Value, ty: Type) -> Result<Vals> {
        let (list, count) = (self.word(list)?, self.word_count(ty)? as i32);
        let mut address = self.load_word(list);
        if count == 2 && self.unit.module.layout.align_of(self.ctx, ty).min(self.unit.target.stack_align()) > WORD {
            let beyond = self.offset(address, 7);
            address = self.alu_imm(scrimp_mc::Opcode::And, beyond, -8);
        }
        let next = self.offset(address, if count > 2 { 4 } else { 4 * count });
        self.store_word(list, next);
        let address = if count > 2 { self.load_word(address) } else { address };
        self.load_value(ty, address, Access::plain(WORD))
    }
}
