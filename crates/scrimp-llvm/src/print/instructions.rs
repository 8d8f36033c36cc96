//! Blocks and instructions.

use scrimp_ir::{Access, AtomicOrdering, Block, CallSig, Inst, Op, Str, TailKind, Type, TypeKind, Value};

use super::attributes::Place;
use super::locals::Locals;
use super::writer::Writer;

/// Where the comment after a label starts.
const COMMENT_COLUMN: usize = 50;
/// What comes before the second line of an instruction.
const CONTINUATION: &str = "\n          ";

impl Writer<'_> {
    pub fn blocks(&mut self, locals: &Locals) {
        let func = locals.func;
        self.out.reserve(func.inst_count() * 48);
        for block in func.blocks() {
            self.label(locals, block);
            for inst in func.insts(block) {
                if func.has_debug_records() {
                    func.debug_records(inst).for_each(|record| self.debug_record(locals, record));
                }
                self.put("  ").instruction(locals, inst);
                self.out.push(b'\n');
            }
        }
    }

    fn label(&mut self, locals: &Locals, block: Block) {
        let (func, is_entry) = (locals.func, block == locals.func.entry());
        self.out.push(b'\n');
        if is_entry && func.name(block).is_empty() {
            return;
        }
        let start = self.out.len();
        locals.write_name(&mut self.out, block.into());
        self.out.push(b':');
        if !is_entry {
            let padded = (start + COMMENT_COLUMN).max(self.out.len() + 1);
            self.out.resize(padded, b' ');
            let mut preds = func.users(block).filter(|&user| func.has_inst(user)).peekable();
            self.put(if preds.peek().is_some() { "; preds = " } else { "; No predecessors!" });
            self.join(preds, ", ", |writer, user| writer.value(locals, func.block_of(user).into()));
        }
        self.out.push(b'\n');
    }

    #[inline]
    pub fn value(&mut self, locals: &Locals, value: Value) {
        match value.as_const() {
            Some(constant) => self.constant(constant),
            None => locals.write_name(self.out.put("%"), value),
        }
    }

    #[inline]
    pub fn typed_value(&mut self, locals: &Locals, value: Value) {
        if let Some(ty) = locals.ty(value) {
            self.ty(ty).put(" ");
        }
        self.value(locals, value);
    }

    #[inline]
    fn typed_values(&mut self, locals: &Locals, values: &[Value]) -> &mut Self {
        self.join(values, ", ", |writer, &value| writer.typed_value(locals, value));
        self
    }

    pub fn instruction(&mut self, locals: &Locals, inst: Inst) {
        let func = locals.func;
        let (op, ty) = (func.op(inst), func.ty(inst));
        if ty != Type::VOID {
            self.value(locals, inst.into());
            self.put(" = ");
        }
        if let Op::Call(_, tail) = op {
            self.out.word(tail.name());
        }
        self.put(op.name()).flags(func.flags(inst));
        self.operands(locals, op, ty, func.operands(inst));
        if let Some(location) = func.location(inst) {
            self.put(", !dbg ").metadata(location);
        }
        self.attachments(", ", func.attachments(inst));
    }

    /// Everything between an instruction's flags and its metadata.
    fn operands(&mut self, locals: &Locals, op: Op, ty: Type, operands: &[Value]) {
        match (op, operands) {
            (Op::Load(access) | Op::Store(access), _) => {
                let atomic = access.ordering != AtomicOrdering::NotAtomic;
                self.out.put_if(atomic, " atomic").put_if(access.volatile, " volatile").put(" ");
                if let Op::Load(_) = op {
                    self.ty(ty).put(", ");
                }
                self.typed_values(locals, operands).access(access, None);
            }
            (Op::Call(sig, _) | Op::Invoke(sig) | Op::CallBr(sig), [callee, rest @ ..]) => {
                self.call(locals, op, sig, *callee, rest);
            }
            (Op::Gep(source), _) => _ = self.put(" ").ty(source).put(", ").typed_values(locals, operands),
            (Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_), &[left, right]) if locals.ty(left) == locals.ty(right) => {
                self.predicate(op);
                self.put(" ").typed_value(locals, left);
                self.put(", ").value(locals, right);
            }
            (Op::Ret, []) => _ = self.put(" void"),
            (Op::Unreachable, []) => {}
            (Op::Phi, _) => {
                self.put(" ").ty(ty).put(" ").join(operands.chunks(2), ", ", |writer, entry| {
                    writer.put("[ ").join(entry, ", ", |writer, &part| writer.value(locals, part));
                    writer.put(" ]");
                });
            }
            (Op::Switch, [_, _, cases @ ..]) => {
                self.put(" ").typed_values(locals, &operands[..2]).put(" [");
                cases.chunks(2).for_each(|case| _ = self.put("\n    ").typed_values(locals, case));
                self.put("\n  ]");
            }
            (Op::IndirectBr, [address, targets @ ..]) => {
                self.put(" ").typed_values(locals, &[*address]).put(", [").typed_values(locals, targets).put("]");
            }
            (Op::Alloca { ty: allocated, align, inalloca, swifterror }, &[count]) => {
                self.out.put_if(inalloca, " inalloca").put_if(swifterror, " swifterror").put(" ");
                self.ty(allocated);
                if !self.ctx().as_int(count).is_some_and(|count| count.bits() == 32 && count.is_one()) {
                    self.put(", ").typed_value(locals, count);
                }
                self.out.put(", align ").number(align.bytes());
                if let Some(space @ 1..) = ty.addr_space() {
                    self.out.put(", addrspace(").number(space).put(")");
                }
            }
            (Op::Fence { ordering, scope }, _) => self.ordering(scope, ordering),
            (Op::CmpXchg { access, failure, weak }, _) => {
                self.out.put_if(weak, " weak").put_if(access.volatile, " volatile").put(" ");
                self.typed_values(locals, operands).access(access, Some(failure));
            }
            (Op::AtomicRmw(update, access), _) => {
                self.out.put_if(access.volatile, " volatile").put(" ").word(update.name());
                self.typed_values(locals, operands).access(access, None);
            }
            (Op::VaArg, _) => _ = self.put(" ").typed_values(locals, operands).put(", ").ty(ty),
            (Op::LandingPad { cleanup }, clauses) => self.landing_pad(locals, ty, cleanup, clauses),
            (
                Op::CatchSwitch { .. } | Op::CatchPad | Op::CleanupPad | Op::CatchRet | Op::CleanupRet,
                [pad, rest @ ..],
            ) => {
                self.funclet_operands(locals, op, *pad, rest);
            }
            _ => {
                self.predicate(op);
                self.put(" ").typed_values(locals, operands).operation_suffix(op, ty);
            }
        }
    }

    #[inline]
    fn access(&mut self, access: Access, failure: Option<AtomicOrdering>) {
        if access.ordering != AtomicOrdering::NotAtomic {
            self.ordering(access.scope, access.ordering);
        }
        if let Some(failure) = failure {
            self.put(" ").put(failure.name());
        }
        self.out.put(", align ").number(access.align.bytes());
    }

    fn ordering(&mut self, scope: Str, ordering: AtomicOrdering) {
        if !scope.is_empty() {
            self.put(" syncscope(").string(scope).put(")");
        }
        self.put(" ").put(ordering.name());
    }

    fn call(&mut self, locals: &Locals, op: Op, sig: CallSig, callee: Value, rest: &[Value]) {
        let ctx = self.ctx();
        let info = ctx.call_info(sig);
        let (attrs, signature) = (ctx.attributes(info.attrs), ctx.signature(info.function_type));
        let target_count = rest.iter().rev().take_while(|operand| operand.as_block().is_some()).count();
        let (rest, targets) = rest.split_at(rest.len() - target_count);
        let bundled: usize = info.bundles.iter().map(|&(_, count)| count as usize).sum();
        let (arguments, mut bundled) = rest.split_at(rest.len().saturating_sub(bundled));

        self.call_conv(info.conv);
        self.attributes(attrs.ret, Place::Inline);
        if !matches!(op, Op::CallBr(_)) {
            self.code_addr_space(locals.ty(callee).and_then(Type::addr_space).unwrap_or(0));
        }
        // The short form leaves the parameters to be inferred, which would hide a mismatch.
        let inferable = !signature.varargs
            && arguments.iter().map(|&argument| locals.ty(argument)).eq(signature.params.iter().copied().map(Some));
        self.put(" ").ty(if inferable { signature.ret } else { info.function_type }).put(" ").value(locals, callee);
        self.put("(").join(arguments.iter().enumerate(), ", ", |writer, (index, &argument)| {
            writer.ty(locals.ty(argument).unwrap_or(Type::VOID)).attributes(attrs.param(index), Place::Inline);
            writer.put(" ").value(locals, argument);
        });
        if matches!(op, Op::Call(_, TailKind::MustTail)) && ctx.signature(locals.func.function_type()).varargs {
            self.put(if arguments.is_empty() { "..." } else { ", ..." });
        }
        self.put(")").group_number(attrs.function);
        if !info.bundles.is_empty() {
            self.put(" [ ").join(&info.bundles, ", ", |writer, &(tag, count)| {
                let own = bundled.split_off(..count as usize).unwrap_or_default();
                writer.string(tag).put("(").typed_values(locals, own).put(")");
            });
            self.put(" ]");
        }
        if let Some((normal, others)) = targets.split_first() {
            self.put(CONTINUATION).put("to ").typed_value(locals, *normal);
            let (open, close) = if let Op::Invoke(_) = op { (" unwind ", "") } else { (" [", "]") };
            self.put(open).typed_values(locals, others).put(close);
        }
    }

    fn landing_pad(&mut self, locals: &Locals, ty: Type, cleanup: bool, clauses: &[Value]) {
        self.put(" ").ty(ty).out.put_if(cleanup, CONTINUATION).put_if(cleanup, "cleanup");
        for &clause in clauses {
            let is_filter =
                matches!(locals.ty(clause).map(|ty| self.ctx().type_kind(ty)), Some(TypeKind::Array { .. }));
            self.put(CONTINUATION).put(if is_filter { "filter " } else { "catch " }).typed_value(locals, clause);
        }
    }

    fn funclet_operands(&mut self, locals: &Locals, op: Op, pad: Value, rest: &[Value]) {
        self.put(if matches!(op, Op::CatchRet | Op::CleanupRet) { " from " } else { " within " }).value(locals, pad);
        let (open, close, unwinds) = match op {
            Op::CatchRet => (" to ", "", None),
            Op::CleanupRet => ("", "", Some(rest.len())),
            Op::CatchSwitch { has_unwind } => (" [", "]", Some(has_unwind.into())),
            _ => (" [", "]", None),
        };
        let (listed, unwind) = rest.split_at(rest.len().saturating_sub(unwinds.unwrap_or(0)));
        self.put(open).typed_values(locals, listed).put(close);
        if unwinds.is_some() {
            self.put(if unwind.is_empty() { " unwind to caller" } else { " unwind " }).typed_values(locals, unwind);
        }
    }
}
