//! The rules that need a whole body: the shape of blocks, phis and dominance.

use cranelift_entity::SecondaryMap;

use super::{Check, Checker, Fault, VerifyError, require};
use crate::{Block, ConstKind, DomTree, Function, Inst, Op, Type, Use, Value, ValueKind};

/// What is known of a predecessor of the block whose phis are being checked.
#[derive(Clone, Copy, Default)]
struct Edges {
    target: Option<Block>,
    count: u32,
    /// The phi that last named the predecessor, its value there, and how often it did.
    entry: Option<(Inst, Value, u32)>,
}

impl Checker<'_> {
    pub(super) fn body(&mut self, func: &Function) -> Result<(), VerifyError> {
        self.header(func).map_err(|cause| self.global_error(func.id, cause))?;
        for block in func.blocks() {
            block_shape(func, block).map_err(|cause| self.body_error(func, block, None, cause))?;
            for inst in func.insts(block) {
                self.instruction(func, inst).map_err(|cause| self.body_error(func, block, Some(inst), cause))?;
            }
        }
        // Only now are the edges known to make a graph.
        let (dominators, mut edges) = (func.dominators(), SecondaryMap::new());
        for block in func.blocks() {
            let edge_count = count_edges(func, block, &mut edges);
            for inst in func.insts(block) {
                let result = match func.op(inst) {
                    Op::Phi => phi_entries(func, inst, edge_count, &mut edges),
                    op if op.is_terminator() => targets(func, inst),
                    _ => Ok(()),
                };
                let result = result.and_then(|()| dominance(func, &dominators, inst));
                result.map_err(|cause| self.body_error(func, block, Some(inst), cause))?;
            }
        }
        Ok(())
    }

    fn header(&mut self, func: &Function) -> Check {
        require(self.module.get(func.id).is_some(), Fault::MissingGlobal)?;
        self.ty(func.function_type())?;
        let plain = |arg| ![Type::METADATA, Type::LABEL].contains(&func.ty(arg));
        require(func.args().all(plain), Fault::Type("a defined function cannot take labels or metadata"))?;
        require(func.blocks().next().is_some(), Fault::Shape("the body has no block"))
    }

    fn instruction(&mut self, func: &Function, inst: Inst) -> Check {
        let (op, operands) = (func.op(inst), func.operands(inst));
        for (index, &operand) in operands.iter().enumerate() {
            match operand.kind() {
                ValueKind::Inst(def) => require(func.has_inst(def), Fault::Erased(index))?,
                ValueKind::Block(block) => require(func.has_block(block), Fault::Erased(index))?,
                ValueKind::Arg(_) => {}
                ValueKind::Const(constant) => match self.ctx.constant(constant).kind {
                    ConstKind::InlineAsm(_) if index == 0 && op.call_sig().is_some() => {}
                    ConstKind::Metadata(_) if op.call_sig().is_some() => {}
                    _ => self.constant(constant)?,
                },
            }
        }
        self.operation(op, func.flags(inst), func.ty(inst), operands, Some(func))?;

        let previous = func.prev_inst(inst).map(|previous| func.op(previous));
        let leads = matches!(previous, None | Some(Op::Phi));
        require(leads || op != Op::Phi, Fault::Shape("phis must come first in their block"))?;
        require(leads || !op.is_exception_pad(), Fault::Shape("an exception pad must come first after the phis"))?;
        require(!previous.is_some_and(Op::is_terminator), Fault::Shape("the instruction follows a terminator"))?;
        if op.is_exception_pad() || op == Op::Resume {
            let personality = self.module[func.id].as_function().and_then(|info| info.personality);
            require(personality.is_some(), Fault::Shape("handling exceptions needs a personality function"))?;
        }

        let locations = func.debug_records(inst).map(|record| record.location).chain(func.location(inst));
        for location in locations {
            require(self.module.metadata.location(location).is_some(), Fault::Location)?;
        }
        Ok(())
    }
}

fn block_shape(func: &Function, block: Block) -> Check {
    let finished = func.last_inst(block).is_some_and(|last| func.op(last).is_terminator());
    require(finished, Fault::Shape("the block does not end in a terminator"))
}

fn targets(func: &Function, terminator: Inst) -> Check {
    let (op, operands) = (func.op(terminator), func.operands(terminator));
    for (index, operand) in operands.iter().enumerate() {
        let Some(target) = operand.as_block() else { continue };
        require(target != func.entry(), Fault::Shape("nothing may jump to the entry block"))?;
        let unwinds = match op {
            Op::Invoke(_) => index == operands.len() - 1,
            Op::CatchSwitch { .. } | Op::CleanupRet => true,
            _ => false,
        };
        let is_pad = func.op(func.first_non_phi(target)).is_exception_pad();
        require(unwinds == is_pad, Fault::Shape("exception pads, and only they, are reached by unwinding"))?;
    }
    Ok(())
}

fn count_edges(func: &Function, block: Block, edges: &mut SecondaryMap<Block, Edges>) -> usize {
    if func.phis(block).next().is_none() {
        return 0;
    }
    let note = |&pred: &Block| {
        let count = if edges[pred].target == Some(block) { edges[pred].count } else { 0 };
        edges[pred] = Edges { target: Some(block), count: count + 1, entry: None };
    };
    func.preds(block).inspect(note).count()
}

fn phi_entries(func: &Function, phi: Inst, edge_count: usize, edges: &mut SecondaryMap<Block, Edges>) -> Check {
    require(func.incoming(phi).len() == edge_count, Fault::PhiEdges)?;
    for (value, pred) in func.incoming(phi) {
        let known = &mut edges[pred];
        let (_, first, seen) = known.entry.filter(|&(owner, ..)| owner == phi).unwrap_or((phi, value, 0));
        require(known.target == Some(func.block_of(phi)) && seen < known.count, Fault::PhiEdges)?;
        require(first == value, Fault::PhiConflict)?;
        known.entry = Some((phi, value, seen + 1));
    }
    Ok(())
}

fn dominance(func: &Function, dominators: &DomTree, inst: Inst) -> Check {
    for (index, &value) in func.operands(inst).iter().enumerate() {
        let Some(def) = value.as_inst() else { continue };
        let operand = Use { inst, index };
        // The result of an `invoke` does not exist on its own unwinding edge.
        let while_unwinding = matches!((func.op(def), func.op(inst)), (Op::Invoke(_), Op::Phi))
            && func.use_block(operand) == func.block_of(def)
            && dominators.is_reachable(func.block_of(def))
            && func.succs(func.block_of(def)).next() != Some(func.block_of(inst));
        require(!while_unwinding && dominators.is_available_for(func, value, operand), Fault::NotDominated(index))?;
    }
    Ok(())
}
