//! Leads the exceptions of a body that replaced an `invoke` to that `invoke`'s landing pad.

use scrimp_ir::{AttrKind, Block, Builder, ConstKind, Function, Inst, ModuleView, Op, Position, Value};

/// Where an `invoke` unwinds to.
pub(super) struct Unwinding {
    pad: Block,
    /// The phis of the pad's block, with the values that they took from the `invoke`.
    entries: Vec<(Inst, Value)>,
}

impl Unwinding {
    /// Takes the edge of an `invoke` out of its pad's phis. `None` for any other call.
    pub fn of(func: &mut Function, call: Inst) -> Option<Unwinding> {
        let (Op::Invoke(_), &[.., pad]) = (func.op(call), func.operands(call)) else { return None };
        let (pad, block) = (pad.block(), func.block_of(call));
        let entries = func.phis(pad).filter_map(|phi| Some((phi, func.incoming_from(phi, block)?))).collect();
        func.remove_phi_entries(pad, block);
        Some(Unwinding { pad, entries })
    }

    /// Rewrites the calls, landing pads and `resume`s among `inlined`.
    pub fn connect(self, func: &mut Function, module: &ModuleView, inlined: &[Inst]) {
        let outer = func.first_non_phi(self.pad);
        let mut resumes = Vec::new();
        for &inst in inlined.iter().rev() {
            match func.op(inst) {
                Op::Call(sig, _) if may_unwind(func, module, inst) => {
                    let block = func.block_of(inst);
                    let normal = func.split_block(func.next_inst(inst).expect("a call ends no block"));
                    func.erase(func.terminator(block));
                    func.set_op(inst, Op::Invoke(sig));
                    crate::utils::edges::drop_branch_weights(func, inst);
                    func.push_operand(inst, normal);
                    func.push_operand(inst, self.pad);
                    self.entries.iter().for_each(|&(phi, value)| func.add_incoming(phi, value, block));
                }
                // The inner pad must also stop what the outer one wants to see.
                Op::LandingPad { cleanup } => {
                    func.operands(outer).to_vec().into_iter().for_each(|clause| func.push_operand(inst, clause));
                    let cleanup = cleanup || func.op(outer) == Op::LandingPad { cleanup: true };
                    func.set_op(inst, Op::LandingPad { cleanup });
                }
                Op::Resume => resumes.push(inst),
                _ => {}
            }
        }
        if !resumes.is_empty() {
            self.join_handler(func, outer, &resumes);
        }
        if func.is_unused(self.pad) {
            for (phi, _) in self.entries {
                func.erase(phi);
            }
        }
    }

    /// Turns each `resume` into a jump to the code after the outer pad.
    fn join_handler(&self, func: &mut Function, outer: Inst, resumes: &[Inst]) {
        let handler = func.split_block(func.next_inst(outer).expect("a pad ends no block"));
        for (inst, value) in self.entries.iter().map(|&(phi, value)| (phi, Some(value))).chain([(outer, None)]) {
            let ty = func.ty(inst);
            let phi = Builder::new(func, Position::Start(handler)).phi(ty, &[]);
            func.replace_all_uses(inst, phi);
            func.add_incoming(phi, inst, self.pad);
            for &resume in resumes {
                func.add_incoming(phi, value.unwrap_or(func.operand(resume, 0)), func.block_of(resume));
            }
        }
        for &resume in resumes {
            func.set_operands(resume, &[handler.into()]);
            func.set_op(resume, Op::Br);
        }
    }
}

fn may_unwind(func: &Function, module: &ModuleView, call: Inst) -> bool {
    match func.ctx.const_kind(func.operand(call, 0)) {
        Some(ConstKind::InlineAsm(assembly)) => assembly.can_unwind,
        _ => module.called_intrinsic(func, call).is_none() && !module.call_has_attr(func, call, AttrKind::NoUnwind),
    }
}
