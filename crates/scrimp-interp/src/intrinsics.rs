//! Calls of `llvm.*`.

use scrimp_ir::{ApInt, BinOp, Flags, GlobalId, Intrinsic, Op, Type, arith};
use smallvec::SmallVec;

use crate::encoding::{encode, width};
use crate::error::{Cause, Result, undefined, unsupported};
use crate::libc::math;
use crate::machine::Machine;
use crate::memory::{Cell, State};
use crate::operations::Operation;
use crate::uninitialized::split;
use crate::value::{Datum, Pointer};

impl Machine<'_> {
    pub fn intrinsic(&mut self, which: Intrinsic, id: GlobalId, call: Operation, args: &[Datum]) -> Result<Datum> {
        use Intrinsic::*;
        let pointer = |value: &Datum| value.pointer("the address");
        match (which, args) {
            (MemCpy | MemCpyInline | MemMove, [to, from, size, _]) => self.copy(to, from, size, which == MemMove)?,
            (MemSet | MemSetInline, [to, byte, size, _]) => self.fill(to, byte, size)?,
            (LifetimeStart, [Datum::Pointer(object)]) => self.memory.mark_lifetime(*object, State::Writable),
            (LifetimeEnd, [Datum::Pointer(object)]) => self.memory.mark_lifetime(*object, State::Dormant),
            (Assume, [truth]) if truth.bits("an assumption")?.is_zero() => {
                return Err(undefined("an assumption is false"));
            }
            (VaStart, [list]) => self.va_start(pointer(list)?)?,
            (VaCopy, [to, from]) => self.va_copy(pointer(to)?, pointer(from)?)?,
            (StackSave, []) => return Ok(Datum::Pointer(Pointer::at(self.memory.stack_mark() as u64 + 1))),
            (StackRestore, [saved]) => {
                let mark = (pointer(saved)?.address as usize).saturating_sub(1).max(self.frame().stack_mark);
                self.memory.release_stack(mark);
            }
            (Trap | DebugTrap | UbsanTrap, _) => return Err(Cause::Aborted("it reached a trap".into()).into()),
            (LoadRelative, [table, offset]) => {
                let signed = |value: &Datum| value.bits("an offset").map(|bits| bits.resize_signed(64).low_u64());
                let table = pointer(table)?;
                let distance = signed(&self.load(table.plus(signed(offset)?), Type::I32)?)?;
                let address = ApInt::new(width(self.module, call.ty), table.plus(distance).address);
                return Ok(Datum::Pointer(Pointer::at(address.low_u64())));
            }
            (PtrMask, [Datum::Pointer(pointer), Datum::Bits(mask)]) => {
                return Ok(Datum::Pointer(Pointer { address: pointer.address & !(!mask).low_u64(), ..*pointer }));
            }
            (Expect | ExpectWithProbability | ThreadLocalAddress | Annotation | PtrAnnotation, [value, ..])
            | (StripInvariantGroup | LaunderInvariantGroup, [value]) => return Ok(value.clone()),
            (IsConstant, _) => return Ok(Datum::bool(false)),
            (TypeTest | PublicTypeTest, _) => return Ok(Datum::bool(true)),
            (GetRounding, _) => return Ok(Datum::int(32, 1)),
            (ObjectSize, [_, wants_least, ..]) => {
                return Ok(Datum::Bits(ApInt::signed(64, if wants_least.number("a flag")? == 0 { -1 } else { 0 })));
            }
            (LifetimeStart | LifetimeEnd | Assume | NoAliasScopeDecl | SideEffect | FakeUse | DoNothing, _)
            | (VaEnd | VarAnnotation | InvariantStart | InvariantEnd | Prefetch | ClearCache, _) => {}
            _ if which.is_pure() => return self.pure_intrinsic(which, call, args),
            _ => return Err(unsupported(format!("`@{}`", self.module.name(id)))),
        }
        Ok(Datum::NOTHING)
    }

    /// `memcpy` or `memmove`
    pub fn copy(&mut self, to: &Datum, from: &Datum, size: &Datum, may_overlap: bool) -> Result<()> {
        let size @ 1.. = size.number("the size of a copy")? else { return Ok(()) };
        let (to, from) = (to.pointer("the address")?, from.pointer("the address")?);
        self.memory.copy(to, from, size)?;
        let overlaps = (1..size).contains(&to.address.abs_diff(from.address));
        if overlaps && !may_overlap { Err(undefined("memcpy between places that overlap")) } else { Ok(()) }
    }

    /// `memset`
    pub fn fill(&mut self, to: &Datum, byte: &Datum, size: &Datum) -> Result<()> {
        let size @ 1.. = size.number("the size of a memset")? else { return Ok(()) };
        let mut cell = [Cell::UNDEF];
        encode(self.module, Type::I8, byte, &mut cell);
        self.memory.write(to.pointer("the address")?, size)?.fill(cell[0]);
        Ok(())
    }

    /// A pure intrinsic whose arguments and result have one type.
    pub fn apply_intrinsic(&mut self, which: Intrinsic, ty: Type, args: &[Datum]) -> Result<Datum> {
        self.pure_intrinsic(which, Operation { op: Op::Freeze, flags: Flags::empty(), from: ty, ty }, args)
    }

    fn pure_intrinsic(&mut self, which: Intrinsic, call: Operation, args: &[Datum]) -> Result<Datum> {
        let Operation { flags, from, ty, .. } = call;
        if (Intrinsic::ReduceAdd..=Intrinsic::ReduceFMin).contains(&which) {
            return self.reduce(which, ty, args);
        }
        if let (Some((op, signed)), [left, right]) = (arith::overflow_operation(which), args) {
            return Ok(overflowing(op, signed, left, right, width(self.module, self.module.ctx.scalar_type(from))));
        }
        if self.module.ctx.is_vector(ty) {
            return self.by_lane(call, args, |machine, lane, args| machine.pure_intrinsic(which, lane, args));
        }
        let refusal = || unsupported(format!("`@llvm.{}` on these types", which.name()));
        if !ty.is_scalar() {
            return Err(refusal());
        }
        if let Some(poison) = args.iter().find(|arg| matches!(arg, Datum::Poison(_))) {
            return Ok(poison.clone());
        }
        let evaluate = |flags, args: &[&ApInt]| {
            arith::intrinsic(which, flags, from, ty, args).or_else(|| math::intrinsic(which, from, ty, args).map(Ok))
        };
        let plain: Option<SmallVec<[&ApInt; 4]>> = args.iter().map(|arg| arg.bits("").ok()).collect();
        let Some(plain) = plain else { return Ok(shuffle_unknown(which, args, width(self.module, ty))) };
        let outcome = self.with_flags(flags, |flags| evaluate(flags, &plain)).ok_or_else(refusal)?;
        self.settle(outcome)
    }

    fn reduce(&mut self, which: Intrinsic, ty: Type, args: &[Datum]) -> Result<Datum> {
        let name = which.name().trim_start_matches("vector.reduce.");
        let combiner = match which {
            Intrinsic::ReduceFMax => Some(Intrinsic::MaxNum),
            Intrinsic::ReduceFMin => Some(Intrinsic::MinNum),
            _ => Intrinsic::from_name(name),
        };
        // A sum or product of floats has a scalar to start from.
        let (vector, start) = args.split_last().expect("a reduction has a vector");
        let mut lanes = start.iter().chain(vector.members());
        let first = lanes.next().expect("a vector has a lane").clone();
        lanes.try_fold(first, |total, lane| match combiner {
            Some(combiner) => self.apply_intrinsic(combiner, ty, &[total, lane.clone()]),
            None => self.apply(Op::Binary(BinOp::from_name(name).expect("it is an operation")), ty, &total, lane),
        })
    }
}

/// The pair that `*.with.overflow` returns.
fn overflowing(op: BinOp, signed: bool, left: &Datum, right: &Datum, bits: u32) -> Datum {
    let pair = match (left, right) {
        (Datum::Bits(left), Datum::Bits(right)) => {
            let (result, overflow) = arith::overflowing(op, signed, left, right);
            [Datum::Bits(result), Datum::bool(overflow)]
        }
        (Datum::Members(left), Datum::Members(right)) => {
            let pairs: Vec<Datum> =
                left.iter().zip(&**right).map(|(left, right)| overflowing(op, signed, left, right, bits)).collect();
            [0, 1].map(|part| Datum::Members(pairs.iter().map(|pair| pair.lane(part).clone()).collect()))
        }
        (poison @ Datum::Poison(_), _) | (_, poison @ Datum::Poison(_)) => [poison.clone(), poison.clone()],
        _ => [Datum::undef(bits), Datum::undef(1)],
    };
    Datum::Members(pair.into())
}

/// An intrinsic with uninitialized bits in its arguments. Those that only move bits move the unknown ones too.
fn shuffle_unknown(which: Intrinsic, args: &[Datum], width: u32) -> Datum {
    let moved = match (which, args) {
        (Intrinsic::BSwap | Intrinsic::BitReverse, _) => 1,
        (Intrinsic::FShl | Intrinsic::FShr, [.., Datum::Bits(_)]) => 2,
        _ => return Datum::undef(width),
    };
    let parts: Vec<(ApInt, ApInt)> = args.iter().map(|arg| split(arg, width)).collect();
    let [bits, unknown] = [0, moved].map(|masks| {
        let operands: Vec<&ApInt> =
            parts.iter().enumerate().map(|(at, part)| if at < masks { &part.1 } else { &part.0 }).collect();
        arith::int_intrinsic(which, &operands, width).and_then(Result::ok).expect("moving bits always succeeds")
    });
    Datum::partial(bits, unknown)
}
