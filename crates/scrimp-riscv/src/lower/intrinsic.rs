//! Calls to `llvm.*`.

use scrimp_ir::{self as ir, Access, ConstKind, Intrinsic, MdData, Type};
use scrimp_mc::{Inst, Opcode, Reg};
use smallvec::smallvec;

use super::float::math_suffix;
use super::memory::WORD;
use super::{Lowering, Scalar};
use crate::error::{Result, unsupported};
use crate::regs::RegSet;
use crate::ssa::{Effect, Vals};

impl Lowering<'_> {
    pub(super) fn intrinsic(&mut self, call: ir::Inst, which: Intrinsic) -> Result<Vals> {
        use Intrinsic::*;
        let (ty, args) = (self.body.ty(call), self.body.call_args(call));
        match which {
            LifetimeStart | LifetimeEnd | InvariantEnd | Assume | NoAliasScopeDecl | SideEffect | FakeUse
            | DoNothing => {}
            VarAnnotation | VaEnd | Prefetch => {}
            Expect
            | ExpectWithProbability
            | StripInvariantGroup
            | LaunderInvariantGroup
            | Annotation
            | PtrAnnotation
            | ThreadLocalAddress => return self.words(args[0]),
            InvariantStart | IsConstant => return Ok(smallvec![self.int(0)]),
            GetRounding => return Ok(smallvec![self.int(1)]),
            ObjectSize => {
                return Ok(self.small(self.scalar_bits(ty)?, if self.ctx.is_zero(args[1]) { -1 } else { 0 }).words);
            }
            MemCpy | MemCpyInline | MemMove | MemSet | MemSetInline => self.memory_intrinsic(call, which)?,
            VaStart => {
                let list = self.word(args[0])?;
                self.va_start(list);
            }
            VaCopy => {
                let (target, source) = (self.word(args[0])?, self.word(args[1])?);
                let position = self.load_word(source);
                self.store_word(target, position);
            }
            StackSave => return Ok(smallvec![self.stack_pointer()]),
            StackRestore => {
                let saved = self.word(args[0])?;
                self.write_register(Reg::SP, saved);
            }
            FrameAddress | ReturnAddress => return Ok(self.walk_frames(which == ReturnAddress, args[0])),
            ThreadPointer => return Ok(smallvec![self.read_register(Reg::TP)]),
            ReadRegister | ReadVolatileRegister => {
                return Ok(smallvec![self.read_register(self.named_register(args[0])?)]);
            }
            WriteRegister => {
                let value = self.word(args[1])?;
                self.write_register(self.named_register(args[0])?, value);
            }
            ClearCache => {
                let range = [self.word(args[0])?, self.word(args[1])?];
                self.procedure("__clear_cache", &range);
            }
            Trap | UbsanTrap => self.effect(Inst::new(Opcode::Unimp), &[]),
            DebugTrap => self.effect(Inst::new(Opcode::Ebreak), &[]),
            ReadCycleCounter => {
                let text = "1: rdcycleh $1; rdcycle $0; rdcycleh $2; bne $1, $2, 1b";
                return Ok(self.sequence(text, 3, &[])[..2].into());
            }
            LoadRelative => {
                let (base, offset) = (self.word(args[0])?, self.as_word(args[1], true)?);
                let entry = self.alu(Opcode::Add, base, offset);
                let distance = self.load_word(entry);
                return Ok(smallvec![self.alu(Opcode::Add, base, distance)]);
            }
            _ if which.is_pure() => return self.pure_intrinsic(which, ty, args),
            _ => {
                let name = self.body.callee(call).map(|callee| self.unit.module.name(callee).to_string());
                return unsupported(format_args!("`{}`", name.unwrap_or_default()));
            }
        }
        Ok(Vals::new())
    }

    fn pure_intrinsic(&mut self, which: Intrinsic, ty: Type, args: &[ir::Value]) -> Result<Vals> {
        if let Some(words) = self.reduce(which, ty, args)? {
            return Ok(words);
        }
        let from = self.ctx.scalar_type(self.body.ty(args[0]));
        if !self.ctx.is_aggregate(ty) {
            let to = self.ctx.scalar_type(ty);
            return self.lanewise(ty, args, |this, lanes| this.scalar_intrinsic(which, from, to, lanes));
        }
        let mut second = Vals::new();
        let mut words = self.lanewise(self.body.ty(args[0]), args, |this, lanes| {
            let (first, other) = this.paired_intrinsic(which, from, lanes)?;
            second.extend(other.words);
            Ok(first)
        })?;
        words.extend(second);
        if words.len() == self.word_count(ty)? {
            Ok(words)
        } else {
            unsupported(format_args!("this form of `llvm.{}`", which.name()))
        }
    }

    pub(super) fn scalar_intrinsic(
        &mut self,
        which: Intrinsic,
        from: Type,
        to: Type,
        operands: &[Scalar],
    ) -> Result<Scalar> {
        if from.is_float() {
            return self.float_intrinsic(which, from, to, operands);
        }
        let result = self.int_intrinsic(which, operands, self.scalar_bits(to)?);
        result.map_or_else(|| unsupported(format_args!("`llvm.{}`", which.name())), Ok)
    }

    /// An intrinsic with two results.
    fn paired_intrinsic(&mut self, which: Intrinsic, ty: Type, operands: &[Scalar]) -> Result<(Scalar, Scalar)> {
        if let [left, right] = operands
            && let Some((result, overflow)) = self.overflow_intrinsic(which, left, right)
        {
            return Ok((result, Scalar::flag(overflow)));
        }
        let value = &operands[0];
        match which {
            Intrinsic::SinCos => Ok((
                self.float_intrinsic(Intrinsic::Sin, ty, ty, operands)?,
                self.float_intrinsic(Intrinsic::Cos, ty, ty, operands)?,
            )),
            Intrinsic::FrExp | Intrinsic::ModF if value.bits >= 32 => {
                let bits = if which == Intrinsic::FrExp { 32 } else { value.bits };
                let (place, name) = (
                    self.stack_object(bits / 8, ir::Align::from_log2(3)),
                    format!("{}{}", which.name(), math_suffix(ty)?),
                );
                let first = self.typed_runtime_call(
                    &name,
                    &[(ty, value), (Type::PTR, &Scalar::word(place))],
                    ty,
                    Effect::Pinned,
                );
                Ok((Scalar::new(value.bits, first), self.load(place, bits, Access::plain(WORD), false)))
            }
            _ => unsupported(format_args!("this form of `llvm.{}`", which.name())),
        }
    }

    /// A frame with a frame pointer starts with the return address and the caller's frame pointer.
    fn walk_frames(&mut self, return_address: bool, depth: ir::Value) -> Vals {
        self.out.frame_pointer = true;
        let mut frame = self.read_register(Reg::S0);
        for _ in 0..self.ctx.as_i64(depth).unwrap_or(0).min(1 << 10) {
            let link = self.offset(frame, -8);
            frame = self.load_word(link);
        }
        if return_address {
            let saved = self.offset(frame, -4);
            frame = self.load_word(saved);
        }
        smallvec![frame]
    }

    fn named_register(&self, operand: ir::Value) -> Result<Reg> {
        let metadata = &self.unit.module.metadata;
        let node = if let Some(&ConstKind::Metadata(node)) = self.ctx.const_kind(operand) { Some(node) } else { None };
        let name = match node.and_then(|node| *metadata.items(node).first()?).map(|name| &metadata[name]) {
            Some(&MdData::String(name)) => self.ctx.text(name).to_string(),
            _ => String::new(),
        };
        match Reg::parse(&name) {
            Some(reg) if (RegSet::INTEGER - self.unit.allocatable).contains(reg) => Ok(reg),
            _ => unsupported(format_args!("a global variable in the unreserved register `{name}`")),
        }
    }
}
