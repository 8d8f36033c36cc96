//! Block copies and fills: a few accesses where that is smaller than a call.

use scrimp_ir::{self as ir, Access, Align, AttrKind, IntPred, Intrinsic};
use scrimp_mc::Opcode;

use super::{Lowering, Scalar};
use crate::error::Result;
use crate::ssa::{Edge, Op, Val, Vals};

/// About what a call takes: three arguments, the jump, and the registers that it costs.
const CALL_BYTES: u32 = 16;
/// Where no helper may be called, a loop is smaller than more accesses than this.
const LOOP_BYTES: u32 = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transfer {
    Copy,
    Move,
    Fill,
}

/// One block operation. For a fill, `source` is the byte.
pub(super) struct BlockOperation {
    pub transfer: Transfer,
    pub target: Val,
    pub source: Val,
    pub length: Val,
    pub align: Align,
    pub volatile: bool,
    pub may_call: bool,
}

impl Lowering<'_> {
    pub(super) fn memory_intrinsic(&mut self, call: ir::Inst, which: Intrinsic) -> Result<()> {
        let args = self.body.call_args(call);
        let transfer = match which {
            Intrinsic::MemMove => Transfer::Move,
            Intrinsic::MemSet | Intrinsic::MemSetInline => Transfer::Fill,
            _ => Transfer::Copy,
        };
        let (target, length) = (self.word(args[0])?, self.as_word(args[2], false)?);
        let source = self.as_word(args[1], false)?;
        let mut align = super::memory::WORD;
        for (index, address) in
            [target, source].into_iter().enumerate().take(if transfer == Transfer::Fill { 1 } else { 2 })
        {
            let set = self.unit.module.call_arg_attr(self.body, call, index, AttrKind::Align);
            let declared = set.and_then(|set| Align::new(self.ctx.attr_int(set, AttrKind::Align)?)).unwrap_or_default();
            align = align.min(self.alignment(address, declared));
        }
        let may_call = !matches!(which, Intrinsic::MemCpyInline | Intrinsic::MemSetInline);
        let volatile = !self.ctx.is_zero(args[3]);
        self.block_operation(&BlockOperation { transfer, target, source, length, align, volatile, may_call });
        Ok(())
    }

    pub(super) fn block_operation(&mut self, operation: &BlockOperation) {
        let &BlockOperation { transfer, target, source, length, align, .. } = operation;
        let name = ["memcpy", "memmove", "memset"][transfer as usize];
        let may_call = operation.may_call && !self.unit.confined && self.unit.module.name(self.body.id) != name;
        let budget = if may_call { CALL_BYTES } else { LOOP_BYTES };
        let on_stack = matches!(self.out.op(target), Op::Frame(..));
        let cost = |(_, width): (u32, u32)| match transfer {
            Transfer::Fill if width == 4 && on_stack => 2,
            Transfer::Fill => 4,
            _ if width == 4 => 4,
            _ => 8,
        };
        let is_simple = |&size: &u32| transfer != Transfer::Fill || size == 1 || self.out.as_const(source).is_some();
        let size =
            self.out.as_const(length).map(|size| size as u32).filter(|&size| size <= 2 * budget).filter(is_simple);
        match size
            .map(|size| Self::pieces(size, align))
            .filter(|pieces| pieces.clone().map(cost).sum::<u32>() <= budget)
        {
            Some(pieces) => self.unrolled(operation, pieces),
            None if may_call => self.procedure(name, &[target, source, length]),
            None => self.byte_loops(operation),
        }
    }

    fn unrolled(&mut self, operation: &BlockOperation, pieces: impl Iterator<Item = (u32, u32)>) {
        let access = Access { volatile: operation.volatile, ..Access::plain(operation.align) };
        let mut loaded = Vec::new();
        let mut pieces = pieces.peekable();
        while let Some((offset, width)) = pieces.next() {
            let value = if operation.transfer == Transfer::Fill {
                let repeated = self.out.as_const(operation.source).map(|byte| self.int(byte.wrapping_mul(0x0101_0101)));
                Scalar::new(8 * width, smallvec::smallvec![repeated.unwrap_or(operation.source)])
            } else {
                let from = self.offset(operation.source, offset as i32);
                self.load(from, 8 * width, access, false)
            };
            loaded.push((offset, value));
            // The ranges of a move may overlap, so it reads everything first.
            if operation.transfer != Transfer::Move || pieces.peek().is_none() {
                for (offset, value) in loaded.drain(..) {
                    let to = self.offset(operation.target, offset as i32);
                    self.store(to, &value, access);
                }
            }
        }
    }

    fn byte_loops(&mut self, operation: &BlockOperation) {
        let (done, zero) = (self.new_block(), self.int(0));
        self.leave_if(IntPred::Eq, operation.length, zero, done);
        if operation.transfer == Transfer::Move {
            let forwards = self.new_block();
            self.leave_if(IntPred::Ult, operation.target, operation.source, forwards);
            self.byte_loop(operation, -1);
            self.jump(done);
            self.block = forwards;
        }
        self.byte_loop(operation, 1);
        self.jump(done);
        self.block = done;
    }

    fn byte_loop(&mut self, operation: &BlockOperation, step: i32) {
        let access = Access { volatile: operation.volatile, ..Access::plain(Align::ONE) };
        let skip = if step < 0 { self.offset(operation.length, -1) } else { self.int(0) };
        let [target, source] = [operation.target, operation.source].map(|start| self.alu(Opcode::Add, start, skip));
        let (header, params) = self.start_loop(&[operation.length, target, source]);
        let byte = match operation.transfer {
            Transfer::Fill => Scalar::new(8, smallvec::smallvec![operation.source]),
            _ => self.load(params[2], 8, access, false),
        };
        self.store(params[1], &byte, access);
        let args: Vals = params.iter().zip([-1, step, step]).map(|(&param, step)| self.offset(param, step)).collect();
        let zero = self.int(0);
        self.leave_if(IntPred::Ne, args[0], zero, Edge { target: header, args });
    }
}
