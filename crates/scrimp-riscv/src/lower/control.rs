//! Branches, selects and computed gotos.

use indexmap::IndexSet;
use scrimp_ir::{self as ir, IntPred, Type};
use scrimp_mc::Opcode;
use smallvec::smallvec;

use super::Lowering;
use crate::error::Result;
use crate::ssa::{Block, Class, Edge, Op, Vals};

/// Moves cannot be put on the edge of a computed goto. So all of them pass their target and the values of every
/// target's phis to one block, which jumps to a labelled block that hands the right ones on.
pub(super) struct Dispatcher {
    block: Block,
    targets: Vec<ir::Block>,
}

impl Lowering<'_> {
    pub(super) fn terminator(&mut self, inst: ir::Inst) -> Result<()> {
        let (from, operands) = (self.body.block_of(inst), self.body.operands(inst));
        match self.body.op(inst) {
            ir::Op::Ret => self.ret(inst)?,
            ir::Op::Br => {
                let edge = self.edge(from, operands[0].block())?;
                self.jump(edge);
            }
            ir::Op::CondBr => {
                let args = [self.as_word(operands[0], false)?, self.int(0)];
                let edges = [self.edge(from, operands[1].block())?, self.edge(from, operands[2].block())?];
                self.finish(Op::Branch(IntPred::Ne), &args, edges);
            }
            ir::Op::Switch => self.switch(inst)?,
            ir::Op::IndirectBr => self.computed_goto(from, operands[0])?,
            _ => self.finish(Op::Unreachable, &[], []),
        }
        Ok(())
    }

    pub(super) fn start_of(&self, block: ir::Block) -> Block {
        self.blocks[block].expect("a reachable block's successors are reachable")
    }

    /// The edge between two blocks, with the values of the target's phis. Those without an entry are undefined.
    pub(super) fn edge(&mut self, from: ir::Block, to: ir::Block) -> Result<Edge> {
        let mut args = Vals::new();
        for phi in self.body.phis(to) {
            let value = self.body.incoming_from(phi, from).unwrap_or_else(|| self.ctx.poison(self.body.ty(phi)).into());
            let words = self.passed_words(value, value.is_const() && self.is_wanted_signed(phi))?;
            match self.float_class(self.body.ty(phi)) {
                Some(class) => args.push(self.float_of_words(&words, class)),
                None => args.extend(words),
            }
        }
        Ok(Edge { target: self.start_of(to), args })
    }

    pub(super) fn select_instruction(
        &mut self,
        ty: Type,
        operands: &[ir::Value],
        inst: Option<ir::Inst>,
    ) -> Result<Vals> {
        let condition = self.as_word(operands[0], false)?;
        let signed = inst.is_some_and(|inst| self.is_wanted_signed(inst));
        let mut arm = |value: ir::Value| match self.ctx.as_int(value) {
            Some(_) => self.passed_words(value, signed),
            None => self.words(value),
        };
        let (if_true, if_false) = (arm(operands[1])?, arm(operands[2])?);
        if let Some(words) = self.hard_select(ty, condition, &if_true, &if_false) {
            return Ok(words);
        } else if ty == Type::I1 {
            // Words are never poison, so a logical `and` or `or` is a plain one.
            let constants = [if_true[0], if_false[0]].map(|arm| self.out.as_const(arm).map(|word| word & 1));
            let mut inverse = condition;
            if matches!(constants, [Some(0), _] | [_, Some(1)]) {
                inverse = self.cmp_imm(IntPred::Eq, condition, 0);
            }
            match constants {
                [Some(0), _] => return Ok(smallvec![self.alu(Opcode::And, inverse, if_false[0])]),
                [_, Some(1)] => return Ok(smallvec![self.alu(Opcode::Or, inverse, if_true[0])]),
                [Some(_), _] => return Ok(smallvec![self.alu(Opcode::Or, condition, if_false[0])]),
                [_, Some(_)] => return Ok(smallvec![self.alu(Opcode::And, condition, if_true[0])]),
                _ => {}
            }
        }
        Ok(if_true
            .into_iter()
            .zip(if_false)
            .map(|(if_true, if_false)| self.select(condition, if_true, if_false))
            .collect())
    }

    fn computed_goto(&mut self, from: ir::Block, address: ir::Value) -> Result<()> {
        let dispatcher = self.dispatcher.take().unwrap_or_else(|| self.make_dispatcher());
        let mut args: Vals = smallvec![self.word(address)?];
        for &target in &dispatcher.targets {
            args.extend(self.edge(from, target)?.args);
        }
        self.jump(Edge { target: dispatcher.block, args });
        self.dispatcher = Some(dispatcher);
        Ok(())
    }

    fn make_dispatcher(&mut self) -> Dispatcher {
        let body = self.body;
        let jumps =
            |&block: &ir::Block| self.blocks[block].is_some() && body.op(body.terminator(block)) == ir::Op::IndirectBr;
        let targets: IndexSet<ir::Block> = body.blocks().filter(jumps).flat_map(|block| body.succs(block)).collect();
        let block = self.new_block();
        let address = self.out.add_param(block, Class::Int);
        let mut edges = Vec::new();
        for &target in &targets {
            let start = self.start_of(target);
            let args = self.out.blocks[start]
                .params
                .clone()
                .into_iter()
                .map(|param| self.out.add_param(block, self.out.nodes[param].class))
                .collect();
            edges.push(self.labelled(target, Edge { target: start, args }).into());
        }
        self.out.finish(block, Op::IndirectJump, &[address], edges, self.location);
        Dispatcher { block, targets: targets.into_iter().collect() }
    }

    fn labelled(&mut self, label: ir::Block, edge: Edge) -> Block {
        let landing = self.out.forwarder(edge.target, edge);
        self.out.blocks[landing].label = Some(label);
        landing
    }
}
