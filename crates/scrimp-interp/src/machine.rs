//! The state of a running program, and the loop that runs its steps.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::{
    Access, BinOp, Block, Const, GlobalId, IntPred, Intrinsic, Module, Op, RmwOp, SecondaryMap, Type, arith,
};

use crate::code::{Code, Detail, Edge, Operand, Step};
use crate::encoding::{decode, encode};
use crate::error::{Cause, Error, Place, Result, Stop, limit, undefined};
use crate::libc::Libc;
use crate::memory::{Memory, Owner, State};
use crate::operations::Operation;
use crate::value::{Datum, Pointer};
use crate::{Options, Streams};

pub(crate) struct Machine<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub memory: Memory<'a>,
    pub libc: Libc<'a>,
    pub addresses: SecondaryMap<GlobalId, Option<Pointer>>,
    pub constants: FxHashMap<Const, Datum>,
    /// The blocks whose addresses are taken.
    pub labels: FxHashMap<u64, Block>,
    pub codes: SecondaryMap<GlobalId, Option<Rc<Code>>>,
    pub frames: Vec<Frame>,
    /// The registers of all frames.
    pub registers: Vec<Datum>,
    /// The result of the outermost call.
    pub result: Datum,
    pub origins: IndexSet<Place, FxBuildHasher>,
    pub steps: u64,
}

/// A call under way.
pub(crate) struct Frame {
    pub code: Rc<Code>,
    /// The running step.
    pub position: usize,
    /// Where the frame's registers start.
    pub base: usize,
    pub stack_mark: usize,
    /// The arguments that have no parameter.
    pub varargs: Pointer,
    /// The number of steps before the call, which tells it from every other.
    pub started: u64,
}

impl Frame {
    pub fn place(&self) -> Place {
        Place { function: self.code.function, inst: self.code.steps[self.position].inst }
    }
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, options: &'a Options, streams: Streams<'a>) -> Self {
        Machine {
            module,
            options,
            memory: Memory::new(module),
            libc: Libc::new(streams),
            addresses: SecondaryMap::new(),
            constants: FxHashMap::default(),
            labels: FxHashMap::default(),
            codes: SecondaryMap::new(),
            frames: Vec::new(),
            registers: Vec::new(),
            result: Datum::NOTHING,
            origins: IndexSet::default(),
            steps: 0,
        }
    }

    pub fn locate(&self, Stop { mut cause, origin }: Stop) -> Error {
        let poison_maker = self.origins.get_index(origin.0 as usize).copied();
        if let (Cause::Undefined(text), Some(maker)) = (&mut cause, poison_maker)
            && let Op::Gep(_) = self.module.bodies[maker.function].op(maker.inst)
        {
            *text += ", from out-of-bounds pointer arithmetic";
        }
        Error { cause, stack: self.frames.iter().rev().map(Frame::place).collect(), poison_maker }
    }

    /// Runs until no call is under way.
    pub fn run_frames(&mut self) -> Result<()> {
        let max_steps = self.options.max_steps.unwrap_or(u64::MAX);
        let mut operands = Vec::new();
        'frames: while let Some(frame) = self.frames.last() {
            let (code, base, mut position) = (frame.code.clone(), frame.base, frame.position);
            loop {
                self.frame().position = position;
                if self.steps == max_steps {
                    return Err(limit(format!("{max_steps} steps")));
                }
                self.steps += 1;
                let step = &code.steps[position];
                let result = if let Some(result) = self.quick_step(base, step)? {
                    result
                } else {
                    operands.clear();
                    operands.extend(step.operands.iter().map(|operand| self.read(base, operand).clone()));
                    match (step.operation.op, &step.detail) {
                        (_, Detail::Call(site)) => {
                            self.call(step, site, &mut operands)?;
                            continue 'frames;
                        }
                        (Op::Ret, _) => {
                            self.leave(operands.pop().unwrap_or(Datum::NOTHING))?;
                            continue 'frames;
                        }
                        (Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr, _) => {
                            position = self.follow(base, self.choose_edge(step, &operands)?, &mut operands);
                            continue;
                        }
                        _ => self.step(step, &operands)?,
                    }
                };
                self.registers[base + position] = result;
                position += 1;
            }
        }
        Ok(())
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a function is running")
    }

    #[inline]
    fn read<'s>(&'s self, base: usize, operand: &'s Operand) -> &'s Datum {
        match operand {
            Operand::Register(number) => &self.registers[base + number],
            Operand::Constant(value) => value,
        }
    }

    /// The commonest steps, without copying their operands: loads, and arithmetic that has a plain result.
    #[inline]
    fn quick_step(&mut self, base: usize, step: &Step) -> Result<Option<Datum>> {
        let Operation { op, flags, from, ty } = step.operation;
        let read = |operand| self.read(base, operand);
        let outcome = match (op, &*step.operands, &step.detail) {
            (Op::Binary(_) | Op::ICmp(_), [left, right], _) => match (read(left), read(right)) {
                (Datum::Bits(left), Datum::Bits(right)) => arith::evaluate(op, flags, from, ty, &[left, right]),
                _ => None,
            },
            (Op::Cast(_), [value], _) if ty.is_int() => match read(value) {
                Datum::Bits(value) => arith::evaluate(op, flags, from, ty, &[value]),
                _ => None,
            },
            (Op::Load(access), [address], Detail::Memory { size, loaded }) => {
                let mut value = decode(self.module, ty, self.memory.read(aligned(read(address), access)?, *size)?);
                self.enforce(loaded, &mut value, "a value loaded as `noundef`")?;
                return Ok(Some(value));
            }
            _ => None,
        };
        Ok(outcome.and_then(Result::ok).map(Datum::Bits))
    }

    fn choose_edge<'s>(&self, step: &'s Step, operands: &[Datum]) -> Result<&'s Edge> {
        let number = match (step.operation.op, &step.detail) {
            (Op::CondBr, _) => operands[0].bits("the condition of a branch")?.is_zero().into(),
            (_, Detail::Cases(cases)) => cases.get(operands[0].bits("the value of a switch")?).map_or(0, |&edge| edge),
            (Op::IndirectBr, _) => {
                let label = self.labels.get(&operands[0].pointer("the target of a branch")?.address);
                let edge = step.edges.iter().position(|edge| Some(&edge.block) == label);
                edge.ok_or_else(|| undefined("`indirectbr` to an address that it does not list"))?
            }
            _ => 0,
        };
        Ok(&step.edges[number])
    }

    /// Sets the phis at the end of an edge, all at once. Returns the next step.
    pub fn follow(&mut self, base: usize, edge: &Edge, scratch: &mut Vec<Datum>) -> usize {
        scratch.clear();
        scratch.extend(edge.copies.iter().map(|(_, operand)| self.read(base, operand).clone()));
        edge.copies.iter().zip(scratch.drain(..)).for_each(|((phi, _), value)| self.registers[base + phi] = value);
        edge.target
    }

    fn step(&mut self, step: &Step, operands: &[Datum]) -> Result<Datum> {
        let Operation { op, from, ty, .. } = step.operation;
        match (op, operands, &step.detail) {
            (Op::Store(access), [value, address], &Detail::Memory { size, .. }) => {
                encode(self.module, from, value, self.memory.write(aligned(address, access)?, size)?);
                Ok(Datum::NOTHING)
            }
            (Op::Alloca { align, .. }, [count], &(Detail::Memory { size, .. } | Detail::Scoped { size })) => {
                let size = size.saturating_mul(count.number("the size of an `alloca`")?);
                let pointer = self.memory.allocate(Owner::Stack, size, align)?;
                if let Detail::Scoped { .. } = step.detail {
                    self.memory.set_state(pointer, State::Dormant);
                }
                Ok(Datum::Pointer(pointer))
            }
            (_, _, Detail::Strides(strides)) => self.compute(step.operation, strides, operands),
            (Op::AtomicRmw(update, access), [address, value], _) => {
                let pointer = aligned(address, access)?;
                let old = self.load(pointer, ty)?;
                let new = self.update(update, ty, &old, value)?;
                self.store(pointer, ty, &new).map(|()| old)
            }
            (Op::CmpXchg { access, .. }, [address, expected, replacement], _) => {
                let (pointer, ty) =
                    (aligned(address, access)?, self.module.ctx.member_type(ty, 0).expect("it gives a pair"));
                let old = self.load(pointer, ty)?;
                let is_equal = self.apply(Op::ICmp(IntPred::Eq), ty, &old, expected)?;
                self.store(
                    pointer,
                    ty,
                    if is_equal.bits("what `cmpxchg` compares")?.is_one() { replacement } else { &old },
                )?;
                Ok(Datum::Members([old, is_equal].into()))
            }
            (Op::Fence { .. }, ..) => Ok(Datum::NOTHING),
            (Op::VaArg, [list], _) => self.va_arg(list.pointer("a `va_list`")?, ty),
            (Op::Unreachable, ..) => Err(undefined("`unreachable` was reached")),
            _ => self.compute(step.operation, &[], operands),
        }
    }

    pub fn load(&self, pointer: Pointer, ty: Type) -> Result<Datum> {
        Ok(decode(self.module, ty, self.memory.read(pointer, self.module.layout.store_size(&self.module.ctx, ty))?))
    }

    pub fn store(&mut self, pointer: Pointer, ty: Type, value: &Datum) -> Result<()> {
        let size = self.module.layout.store_size(&self.module.ctx, ty);
        encode(self.module, ty, value, self.memory.write(pointer, size)?);
        Ok(())
    }

    /// A binary operation or comparison without flags.
    pub fn apply(&mut self, op: Op, from: Type, left: &Datum, right: &Datum) -> Result<Datum> {
        let ty = if let Op::ICmp(_) = op { Type::I1 } else { from };
        self.compute(Operation { op, flags: Default::default(), from, ty }, &[], &[left.clone(), right.clone()])
    }

    /// What an `atomicrmw` leaves in memory.
    fn update(&mut self, update: RmwOp, ty: Type, old: &Datum, value: &Datum) -> Result<Datum> {
        let number = |value| Datum::Bits(scrimp_ir::ApInt::signed(ty.int_bits().unwrap_or(1), value));
        let holds = |pred: IntPred, left: &Datum, right: &Datum| -> Result<bool> {
            Ok(pred.holds(left.bits("an atomic value")?, right.bits("an atomic value")?))
        };
        let mut binary = |op, left: &Datum, right: &Datum| self.apply(Op::Binary(op), ty, left, right);
        let which = match update {
            RmwOp::Xchg => return Ok(value.clone()),
            RmwOp::Nand => {
                return binary(BinOp::And, old, value).and_then(|both| binary(BinOp::Xor, &both, &number(-1)));
            }
            RmwOp::UIncWrap if holds(IntPred::Uge, old, value)? => return Ok(number(0)),
            RmwOp::UIncWrap => return binary(BinOp::Add, old, &number(1)),
            RmwOp::UDecWrap if holds(IntPred::Eq, old, &number(0))? || holds(IntPred::Ugt, old, value)? => {
                return Ok(value.clone());
            }
            RmwOp::UDecWrap => return binary(BinOp::Sub, old, &number(1)),
            RmwOp::USubCond if holds(IntPred::Ult, old, value)? => return Ok(old.clone()),
            RmwOp::USubCond => return binary(BinOp::Sub, old, value),
            RmwOp::Add | RmwOp::Sub | RmwOp::And | RmwOp::Or | RmwOp::Xor | RmwOp::FAdd | RmwOp::FSub => {
                return binary(BinOp::from_name(update.name()).expect("the names are the same"), old, value);
            }
            RmwOp::Max => Intrinsic::SMax,
            RmwOp::Min => Intrinsic::SMin,
            RmwOp::UMax => Intrinsic::UMax,
            RmwOp::UMin => Intrinsic::UMin,
            RmwOp::USubSat => Intrinsic::USubSat,
            RmwOp::FMax => Intrinsic::MaxNum,
            RmwOp::FMin => Intrinsic::MinNum,
            RmwOp::FMaximum => Intrinsic::Maximum,
            RmwOp::FMinimum => Intrinsic::Minimum,
        };
        self.apply_intrinsic(which, ty, &[old.clone(), value.clone()])
    }
}

#[inline]
fn aligned(address: &Datum, access: Access) -> Result<Pointer> {
    let (pointer, align) = (address.pointer("the address")?, access.align.bytes());
    match pointer.address & (align - 1) {
        0 => Ok(pointer),
        rest => Err(undefined(format!("misaligned access: the address is {rest} past a multiple of {align}"))),
    }
}
