//! The record of each instruction.

use scrimp_ir::{Access, Align, AtomicOrdering, CallConv, CallInfo, CallSig, Op, RmwOp, Str, TailKind, Type};
use smallvec::SmallVec;

use super::body::BodyReader;
use super::codes::{self, inst};
use super::stream::Record;
use super::{Fault, Result, decode, lookup, malformed, types, unknown};

/// In a bundle, this comes before an operand that is metadata.
const METADATA_MARKER: u64 = 0x8000_0000;

impl BodyReader<'_> {
    pub fn instruction(&mut self, code: u64, mut record: Record) -> Result<()> {
        let (ctx, types, record) = (self.ctx, &self.tables.types, &mut record);
        let mut flags = None;
        self.operands.clear();
        let (op, ty) = match code {
            inst::BINARY | inst::COMPARE => {
                let ty = self.push_typed(record)?;
                self.push(record, ty)?;
                let kind = record.take()?;
                flags = record.optional();
                match code {
                    inst::BINARY => (codes::binary(kind, ctx.scalar_type(ty).is_float())?, ty),
                    _ => (codes::comparison(kind)?, ctx.shaped_like(ty, Type::I1)),
                }
            }
            inst::UNARY => {
                let ty = self.push_typed(record)?;
                flags = record.fields.get(1).copied();
                (decode(&[Op::FNeg], record.take()?, "unary operation")?, ty)
            }
            inst::CAST => {
                self.push_typed(record)?;
                let (ty, op) = (types.take(record)?, codes::cast(record.take()?)?);
                flags = record.optional();
                (op, ty)
            }
            inst::FREEZE => (Op::Freeze, self.push_typed(record)?),
            inst::SELECT => {
                let ty = self.push_typed(record)?;
                self.push(record, ty)?;
                self.push_typed(record)?;
                self.operands.rotate_right(1);
                flags = record.optional();
                (Op::Select, ty)
            }
            inst::PHI => {
                let ty = types.take(record)?;
                while record.fields.len() >= 2 {
                    let value = self.numbered(self.absolute(record.take_signed()? as u64), ty)?;
                    self.operands.push(value);
                    self.push_block(record)?;
                }
                flags = record.optional();
                (Op::Phi, ty)
            }
            inst::GEP => {
                flags = Some(record.take()?);
                let (source, mut ty) = (types.take(record)?, self.push_typed(record)?);
                while !record.is_empty() {
                    let index = self.push_typed(record)?;
                    ty = if ctx.is_vector(ty) { ty } else { ctx.shaped_like(index, ty) };
                }
                (Op::Gep(source), ty)
            }
            inst::CALL => {
                let (attrs, options) = (record.take()?, record.take()?);
                if options & 1 << 17 != 0 {
                    flags = Some(record.take()?);
                }
                let marks = [(16, TailKind::NoTail), (14, TailKind::MustTail), (0, TailKind::Tail)];
                let tail =
                    marks.into_iter().find(|(bit, _)| options >> bit & 1 == 1).map_or(TailKind::None, |mark| mark.1);
                let Some((sig, ty)) = self.call(record, attrs, options >> 1)? else { return Ok(()) };
                (Op::Call(sig, tail), ty)
            }
            inst::BUNDLE => return self.bundle(record),
            inst::VA_ARG => {
                let list = types.take(record)?;
                self.push(record, list)?;
                (Op::VaArg, types.take(record)?)
            }
            inst::EXTRACT_VALUE | inst::INSERT_VALUE | inst::EXTRACT_ELEMENT | inst::INSERT_ELEMENT | inst::SHUFFLE => {
                self.member_operation(code, record)?
            }
            inst::ALLOCA
            | inst::LOAD
            | inst::ATOMIC_LOAD
            | inst::STORE
            | inst::ATOMIC_STORE
            | inst::CMPXCHG
            | inst::ATOMIC_RMW
            | inst::FENCE => self.memory_operation(code, record)?,
            _ => self.control_operation(code, record)?,
        };
        let inst = self.emit(op, ty)?;
        if let Some(flags @ 1..) = flags {
            self.func.set_flags(inst, codes::flags(op, flags));
        }
        Ok(())
    }

    fn member_operation(&mut self, code: u64, record: &mut Record) -> Result<(Op, Type)> {
        let (ctx, whole) = (self.ctx, self.push_typed(record)?);
        let lane = ctx.scalar_type(whole);
        let path = |record: &Record| record.fields.iter().map(|&index| index as u32).collect::<SmallVec<[u32; 4]>>();
        Ok(match code {
            inst::EXTRACT_VALUE => {
                let path = path(record);
                (Op::ExtractValue(ctx.indices(&path)), ctx.indexed_type(whole, &path).ok_or(Fault::Missing("member"))?)
            }
            inst::INSERT_VALUE => {
                self.push_typed(record)?;
                (Op::InsertValue(ctx.indices(&path(record))), whole)
            }
            inst::EXTRACT_ELEMENT => self.push_typed(record).map(|_| (Op::ExtractElement, lane))?,
            inst::INSERT_ELEMENT => {
                self.push(record, lane)?;
                self.push_typed(record)?;
                (Op::InsertElement, whole)
            }
            _ => {
                self.push(record, whole)?;
                (Op::ShuffleVector, ctx.shaped_like(self.push_typed(record)?, lane))
            }
        })
    }

    fn memory_operation(&mut self, code: u64, record: &mut Record) -> Result<(Op, Type)> {
        let types = &self.tables.types;
        Ok(match code {
            inst::ALLOCA => {
                let (ty, count_type) = (types.take(record)?, types.take(record)?);
                let count = self.numbered(record.take_u32()?, count_type)?;
                self.operands.push(count);
                // The alignment's high bits were added later, above the options.
                let options = record.take()?;
                let align = alignment(options & 31 | (options >> 8 & 7) << 5)?;
                let space = record.optional().unwrap_or(self.module.layout.alloca_addr_space.into());
                (
                    Op::Alloca { ty, align, inalloca: options & 32 != 0, swifterror: options & 128 != 0 },
                    types::pointer(space)?,
                )
            }
            inst::LOAD | inst::ATOMIC_LOAD => {
                self.push_typed(record)?;
                let ty = types.take(record)?;
                (Op::Load(self.access(record, code == inst::ATOMIC_LOAD)?), ty)
            }
            inst::STORE | inst::ATOMIC_STORE => {
                self.push_typed(record)?;
                self.push_typed(record)?;
                self.operands.swap(0, 1);
                (Op::Store(self.access(record, code == inst::ATOMIC_STORE)?), Type::VOID)
            }
            inst::CMPXCHG => {
                self.push_typed(record)?;
                let ty = self.push_typed(record)?;
                self.push(record, ty)?;
                let (volatile, success, scope) = (record.take()? != 0, ordering(record)?, self.scope(record)?);
                let (failure, weak) = (ordering(record)?, record.take()? != 0);
                let access = Access { align: alignment(record.take()?)?, volatile, ordering: success, scope };
                (Op::CmpXchg { access, failure, weak }, self.ctx.tuple_type(&[ty, Type::I1]))
            }
            inst::ATOMIC_RMW => {
                self.push_typed(record)?;
                let (ty, update) = (self.push_typed(record)?, decode(RmwOp::ALL, record.take()?, "atomic update")?);
                let (volatile, ordering, scope) = (record.take()? != 0, ordering(record)?, self.scope(record)?);
                (Op::AtomicRmw(update, Access { align: alignment(record.take()?)?, volatile, ordering, scope }), ty)
            }
            _ => (Op::Fence { ordering: ordering(record)?, scope: self.scope(record)? }, Type::VOID),
        })
    }

    fn control_operation(&mut self, code: u64, record: &mut Record) -> Result<(Op, Type)> {
        let types = &self.tables.types;
        let op = match code {
            inst::RET if record.is_empty() => Op::Ret,
            inst::RET => self.push_typed(record).map(|_| Op::Ret)?,
            inst::RESUME => self.push_typed(record).map(|_| Op::Resume)?,
            inst::UNREACHABLE => Op::Unreachable,
            inst::BR if record.fields.len() == 1 => self.push_block(record).map(|()| Op::Br)?,
            inst::BR => {
                let targets = record.take_many(2)?;
                self.push(record, Type::I1)?;
                self.push_blocks(targets).map(|()| Op::CondBr)?
            }
            inst::SWITCH => {
                let ty = types.take(record)?;
                self.push(record, ty)?;
                self.push_block(record)?;
                while let Some(case) = record.optional() {
                    self.operands.push(self.defined(case)?);
                    self.push_block(record)?;
                }
                Op::Switch
            }
            inst::INDIRECT_BR => {
                let ty = types.take(record)?;
                self.push(record, ty)?;
                self.push_blocks(*record).map(|()| Op::IndirectBr)?
            }
            inst::INVOKE | inst::CALL_BR => {
                let (attrs, options, first_target) = (record.take()?, record.take()?, record.take_many(1)?);
                let (conv, count) = if code == inst::INVOKE { (options, 1) } else { (options >> 1, record.take()?) };
                let other_targets = record.take_many(count)?;
                let Some((sig, ty)) = self.call(record, attrs, conv)? else {
                    return malformed("`llvm.dbg` is invoked");
                };
                self.push_blocks(first_target)?;
                self.push_blocks(other_targets)?;
                return Ok((if code == inst::INVOKE { Op::Invoke(sig) } else { Op::CallBr(sig) }, ty));
            }
            inst::LANDING_PAD => {
                let (ty, cleanup) = (types.take(record)?, record.take()? != 0);
                for _ in 0..record.take()? {
                    // Whether a clause is a filter also shows in its type.
                    record.take()?;
                    self.push_typed(record)?;
                }
                return Ok((Op::LandingPad { cleanup }, ty));
            }
            inst::CLEANUP_RET | inst::CATCH_RET => {
                self.push(record, Type::TOKEN)?;
                self.push_blocks(*record)?;
                if code == inst::CATCH_RET { Op::CatchRet } else { Op::CleanupRet }
            }
            inst::CATCH_SWITCH => {
                self.push(record, Type::TOKEN)?;
                let handlers = record.take()?;
                self.push_blocks(*record)?;
                return Ok((Op::CatchSwitch { has_unwind: record.fields.len() as u64 > handlers }, Type::TOKEN));
            }
            inst::CATCH_PAD | inst::CLEANUP_PAD => {
                self.push(record, Type::TOKEN)?;
                for _ in 0..record.take()? {
                    self.push_typed(record)?;
                }
                return Ok((if code == inst::CATCH_PAD { Op::CatchPad } else { Op::CleanupPad }, Type::TOKEN));
            }
            _ => return unknown("kind of instruction", code),
        };
        Ok((op, Type::VOID))
    }

    /// Gathers the callee, arguments and bundles. `None` if the call stands for a debug record.
    fn call(&mut self, record: &mut Record, attrs: u64, conv: u64) -> Result<Option<(CallSig, Type)>> {
        let ctx = self.ctx;
        let function_type = self.tables.types.take_function(ctx, record)?;
        let signature = ctx.signature(function_type);
        self.push_typed(record)?;
        if signature.params.first() == Some(&Type::METADATA)
            && signature.ret == Type::VOID
            && let Some(name) = ctx.as_global(self.operands[0]).map(|callee| self.module.name(callee))
            && name.starts_with(b"llvm.dbg.")
        {
            return self.debug_call(name, *record).map(|()| None);
        }
        for &param in &signature.params {
            self.push(record, param)?;
        }
        while !record.is_empty() {
            self.push_typed(record)?;
        }
        self.operands.append(&mut self.bundle_operands);
        let (conv, attrs) = (CallConv(conv as u16 & 0x3ff), self.tables.attributes.get(attrs)?);
        let bundles = std::mem::take(&mut self.bundles).into();
        Ok(Some((ctx.call_sig(CallInfo { function_type, conv, attrs, bundles }), signature.ret)))
    }

    fn bundle(&mut self, record: &mut Record) -> Result<()> {
        let tag = *lookup(&self.tables.bundle_tags, record.take()?, "bundle tag")?;
        while let Some(&first) = record.fields.first() {
            if first == METADATA_MARKER {
                record.take()?;
                self.push(record, Type::METADATA)?;
            } else {
                self.push_typed(record)?;
            }
        }
        self.bundles.push((tag, self.operands.len() as u32));
        self.bundle_operands.append(&mut self.operands);
        Ok(())
    }

    #[inline]
    fn access(&self, record: &mut Record, atomic: bool) -> Result<Access> {
        let access = Access::plain(alignment(record.take()?)?);
        let volatile = record.take()? != 0;
        if !atomic {
            return Ok(Access { volatile, ..access });
        }
        Ok(Access { volatile, ordering: ordering(record)?, scope: self.scope(record)?, ..access })
    }

    fn scope(&self, record: &mut Record) -> Result<Str> {
        lookup(&self.tables.sync_scopes, record.take()?, "synchronization scope").copied()
    }

    /// Gathers an operand whose type is known.
    #[inline]
    fn push(&mut self, record: &mut Record, ty: Type) -> Result<()> {
        let value = self.value(record, ty)?;
        self.operands.push(value);
        Ok(())
    }

    /// Gathers an operand, and tells its type.
    #[inline]
    fn push_typed(&mut self, record: &mut Record) -> Result<Type> {
        let value = self.typed_value(record)?;
        self.operands.push(value);
        Ok(self.func.ty(value))
    }

    #[inline]
    fn push_block(&mut self, record: &mut Record) -> Result<()> {
        self.operands.push(self.block(record.take()?)?);
        Ok(())
    }

    fn push_blocks(&mut self, mut record: Record) -> Result<()> {
        (0..record.fields.len()).try_for_each(|_| self.push_block(&mut record))
    }
}

#[inline]
fn alignment(field: u64) -> Result<Align> {
    codes::alignment(field)?.ok_or(Fault::Unsupported("an instruction has no alignment"))
}

fn ordering(record: &mut Record) -> Result<AtomicOrdering> {
    decode(AtomicOrdering::ALL, record.take()?, "atomic ordering")
}
