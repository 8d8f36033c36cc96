//! Lowers a function of the IR to operations on 32-bit words.
//!
//! Every value becomes a list of words: an aggregate or vector is its members in order, and a scalar is its bits,
//! least significant word first. The bits of a top word beyond the scalar's width are unspecified; whoever needs
//! them extends the word, and simplification removes the extensions that change nothing.

mod asm;
mod atomic;
mod bits;
mod call;
mod control;
mod copy;
mod emit;
mod float;
mod hard_float;
mod integer;
mod intrinsic;
mod memory;
mod stack;
mod switch;
mod value;
mod vector;

use scrimp_ir::{self as ir, BinOp, CastOp, Context, Flags, Inst, Md, SecondaryMap, Type};

use crate::error::{Result, unsupported};
use crate::program::Unit;
use crate::ssa::{Block, Class, Function, Val, Vals};
use value::Scalar;

pub fn lower(unit: &Unit, body: &ir::Function) -> Result<Function> {
    let mut lowering = Lowering {
        unit,
        body,
        ctx: &unit.module.ctx,
        out: Function::new(body.inst_count() * 2),
        block: Function::ENTRY,
        location: None,
        blocks: SecondaryMap::new(),
        inst_words: SecondaryMap::new(),
        arg_words: Vec::new(),
        pool: Vec::new(),
        result_pointer: None,
        varargs_start: 0,
        outgoing_size: None,
        dispatcher: None,
    };
    lowering.function()?;
    Ok(lowering.out)
}

struct Lowering<'a> {
    unit: &'a Unit<'a>,
    body: &'a ir::Function,
    ctx: &'a Context,
    out: Function,
    /// Where new nodes go.
    block: Block,
    location: Option<Md>,
    /// Where each block of the IR starts.
    blocks: SecondaryMap<ir::Block, Option<Block>>,
    /// The words of each instruction, as a start and an end in `pool`.
    inst_words: SecondaryMap<Inst, (u32, u32)>,
    arg_words: Vec<Vals>,
    pool: Vec<Val>,
    /// Where a result goes that is too large for registers.
    result_pointer: Option<Val>,
    /// The offset of the first variadic argument among the incoming ones.
    varargs_start: i32,
    /// A constant that is filled in once every call has been seen.
    outgoing_size: Option<Val>,
    /// The one block through which all computed gotos go.
    dispatcher: Option<control::Dispatcher>,
}

impl Lowering<'_> {
    fn function(&mut self) -> Result<()> {
        let (body, dominators) = (self.body, self.body.dominators());
        self.receive_arguments()?;
        self.allocate_frame()?;
        self.blocks[body.entry()] = Some(self.block);
        for (rank, block) in body.blocks().enumerate().skip(1).filter(|&(_, block)| dominators.is_reachable(block)) {
            let start = self.out.add_block(Function::ENTRY);
            self.out.blocks[start].rank = rank as u32;
            (self.block, self.blocks[block]) = (start, Some(start));
            for phi in body.phis(block) {
                let class = self.float_class(body.ty(phi));
                let count = if class.is_some() { 1 } else { self.word_count(body.ty(phi))? };
                let mut words = Vals::new();
                for _ in 0..count {
                    let param = self.out.add_param(start, class.unwrap_or(Class::Int));
                    words.extend(self.words_of(param));
                }
                self.define(phi, &words);
            }
        }
        for &block in dominators.reverse_postorder() {
            self.block = self.blocks[block].expect("every reachable block has a start");
            for inst in body.insts(block) {
                self.location = body.location(inst);
                self.instruction(inst).map_err(|error| self.unit.locate(error, self.location))?;
            }
        }
        self.finish_stack();
        Ok(())
    }

    fn instruction(&mut self, inst: Inst) -> Result<()> {
        use ir::Op::*;
        let (op, ty, operands) = (self.body.op(inst), self.body.ty(inst), self.body.operands(inst));
        let words = match op {
            Phi => return Ok(()),
            Alloca { .. } if self.body.is_static_alloca(inst) => return Ok(()),
            Ret | Br | CondBr | Switch | IndirectBr | Unreachable => return self.terminator(inst),
            Invoke(_)
            | Resume
            | LandingPad { .. }
            | CatchSwitch { .. }
            | CatchRet
            | CleanupRet
            | CatchPad
            | CleanupPad => {
                return Err(crate::Error::new(
                    "code that unwinds is not supported; build C++ with -fno-exceptions and Rust with panic=abort",
                ));
            }
            CallBr(_) => return self.asm_goto(inst),
            Call(..) => self.call(inst)?,
            Alloca { ty, align, .. } => self.dynamic_alloca(ty, align, operands[0])?,
            Load(access) => self.load_instruction(inst, access)?,
            Store(access) => self.store_instruction(inst, access)?,
            Fence { ordering, scope } => self.fence(ordering, scope),
            CmpXchg { access, failure, .. } => self.compare_exchange_instruction(inst, access, failure)?,
            AtomicRmw(update, access) => self.atomic_update(inst, update, access)?,
            VaArg => self.va_arg(operands[0], ty)?,
            _ => self.operation(op, self.body.flags(inst), ty, operands, Some(inst))?,
        };
        self.define(inst, &words);
        Ok(())
    }

    /// Lowers what can be an instruction as well as a constant expression.
    fn operation(
        &mut self,
        op: ir::Op,
        flags: Flags,
        ty: Type,
        operands: &[ir::Value],
        inst: Option<Inst>,
    ) -> Result<Vals> {
        use ir::Op::*;
        match op {
            Gep(source) => self.element_address(source, ty, operands, inst),
            Freeze => self.words(operands[0]),
            Select if !self.ctx.is_vector(self.body.ty(operands[0])) => self.select_instruction(ty, operands, inst),
            ExtractValue(path) | InsertValue(path) => self.member(self.ctx.path(path), operands),
            ExtractElement | InsertElement | ShuffleVector => self.vector_instruction(op, ty, operands),
            Cast(CastOp::BitCast) => self.bit_cast(operands[0], ty),
            _ => {
                let (from, to) = (self.ctx.scalar_type(self.body.ty(operands[0])), self.ctx.scalar_type(ty));
                self.lanewise(ty, operands, |this, lanes| this.scalar_operation(op, flags, from, to, lanes, inst))
            }
        }
    }

    fn scalar_operation(
        &mut self,
        op: ir::Op,
        flags: Flags,
        from: Type,
        to: Type,
        operands: &[Scalar],
        inst: Option<Inst>,
    ) -> Result<Scalar> {
        use ir::Op::*;
        Ok(match (op, operands) {
            (Binary(op), [left, right]) if op.is_float() => self.float_binary(op, from, left, right)?,
            (Binary(BinOp::Or), [left, right]) if flags.contains(Flags::DISJOINT) && self.is_offset(inst, right) => {
                self.add(left, right)
            }
            (Binary(op), [left, right]) => self.int_binary(op, left, right),
            (FNeg, [value]) => self.hard_negate(from, value).unwrap_or_else(|| self.float_negate(value)),
            (ICmp(pred), [left, right]) => {
                let steers = inst.is_some_and(|inst| self.only_steers(inst));
                Scalar::flag(self.compare_in(steers, pred, left, right))
            }
            (FCmp(pred), [left, right]) => Scalar::flag(self.float_compare(pred, flags, from, left, right)?),
            (Select, [condition, if_true, if_false]) => {
                let condition = self.extended(condition, false)[0];
                self.choose(condition, if_true, if_false)
            }
            (Cast(CastOp::ZExt), [value]) => {
                let signed = flags.contains(Flags::NNEG) && value.likely_signed;
                self.resize(value, self.scalar_bits(to)?, signed)
            }
            (Cast(CastOp::SExt), [value]) => self.resize(value, self.scalar_bits(to)?, true),
            (Cast(op), [value]) if from.is_float() || to.is_float() => self.float_cast(op, from, to, value)?,
            (Cast(_), [value]) => self.resize(value, self.scalar_bits(to)?, false),
            _ => return unsupported(format_args!("`{}`", op.name())),
        })
    }

    /// Whether a disjoint `or` is better seen as a sum: `addi` compresses and folds into addresses, `ori` does neither.
    fn is_offset(&self, inst: Option<Inst>, right: &Scalar) -> bool {
        inst.is_some() && right.bits == 32 && self.out.as_const(right.words[0]).is_some()
    }

    /// Whether a truth value is only branched or selected on, perhaps after being combined with others.
    fn only_steers(&self, inst: Inst) -> bool {
        use ir::Op::*;
        self.body
            .users(inst)
            .take(4)
            .all(|user| matches!(self.body.op(user), CondBr | Select | Binary(BinOp::And | BinOp::Or)))
    }
}
