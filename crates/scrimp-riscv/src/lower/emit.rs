//! Appends single nodes to the current block.

use scrimp_ir::IntPred;
use scrimp_mc::{Inst, Isa, Opcode};
use smallvec::SmallVec;

use super::Lowering;
use crate::program::Sym;
use crate::ssa::{Block, Class, Edge, Effect, Op, Place, Site, SiteKind, Val, Vals};

impl Lowering<'_> {
    pub(super) fn has(&self, extension: Isa) -> bool {
        self.unit.isa.intersects(extension)
    }

    pub(super) fn node(&mut self, op: Op, args: &[Val]) -> Val {
        let val = self.out.create(op, args, self.location);
        self.out.blocks[self.block].nodes.push(val);
        val
    }

    pub(super) fn int(&mut self, value: i32) -> Val {
        self.out.constant(value)
    }

    pub(super) fn address(&mut self, sym: Sym) -> Val {
        if !self.unit.target.absolute && !self.unit.program.is_local(sym) {
            self.out.looked_up.insert(sym);
        }
        let seat = if let Sym::Global(id) = sym { self.unit.program.pools.seats[id] } else { None };
        self.out.floating(seat.map_or(Op::Address(sym, 0), |seat| Op::Address(Sym::Global(seat.first), seat.offset)))
    }

    pub(super) fn is_zero(&self, val: Val) -> bool {
        self.out.as_const(val) == Some(0)
    }

    /// Constants fold at once, since choices such as whether to call a helper depend on them.
    pub(super) fn alu(&mut self, op: Opcode, left: Val, right: Val) -> Val {
        match (self.out.as_const(left), self.out.as_const(right)) {
            (Some(left), Some(right)) => self.int(crate::select::evaluate(op, left, right)),
            _ => self.node(Op::Alu(op), &[left, right]),
        }
    }

    pub(super) fn alu_imm(&mut self, op: Opcode, left: Val, right: i32) -> Val {
        let right = self.int(right);
        self.alu(op, left, right)
    }

    pub(super) fn negate(&mut self, val: Val) -> Val {
        let zero = self.int(0);
        self.alu(Opcode::Sub, zero, val)
    }

    pub(super) fn offset(&mut self, base: Val, bytes: i32) -> Val {
        if bytes == 0 {
            base
        } else {
            self.out.offset_floating(base, bytes).unwrap_or_else(|| self.alu_imm(Opcode::Add, base, bytes))
        }
    }

    /// The bits of `if_set` where `mask` has ones, and those of `if_clear` elsewhere.
    pub(super) fn blend(&mut self, mask: Val, if_set: Val, if_clear: Val) -> Val {
        let difference = self.alu(Opcode::Xor, if_set, if_clear);
        let changed = self.alu(Opcode::And, difference, mask);
        self.alu(Opcode::Xor, changed, if_clear)
    }

    pub(super) fn cmp(&mut self, pred: IntPred, left: Val, right: Val) -> Val {
        self.node(Op::Cmp(pred), &[left, right])
    }

    pub(super) fn cmp_imm(&mut self, pred: IntPred, left: Val, right: i32) -> Val {
        let right = self.int(right);
        self.cmp(pred, left, right)
    }

    pub(super) fn select(&mut self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let zero = self.int(0);
        self.node(Op::Select(IntPred::Ne), &[condition, zero, if_true, if_false])
    }

    /// An instruction with a result.
    pub(super) fn inst(&mut self, inst: Inst, effect: Effect, args: &[Val]) -> Val {
        let val = self.node(Op::Inst(inst), args);
        self.out.nodes[val].effect = effect;
        val
    }

    /// An instruction that is there for its effect alone.
    pub(super) fn effect(&mut self, inst: Inst, args: &[Val]) {
        let val = self.inst(inst, Effect::Pinned, args);
        self.out.nodes[val].class = Class::None;
    }

    /// Appends a site and returns its results.
    pub(super) fn site(
        &mut self,
        kind: SiteKind,
        effect: Effect,
        args: &[(Val, Place)],
        results: &[Place],
        clobbers: crate::regs::RegSet,
    ) -> Vals {
        let results: SmallVec<[(Val, Place); 2]> =
            results.iter().map(|&place| (self.out.create(Op::Result, &[], None), place)).collect();
        let vals = results.iter().map(|result| result.0).collect();
        let site =
            self.out.sites.push(Site { kind, places: args.iter().map(|arg| arg.1).collect(), results, clobbers });
        let node = self.node(Op::Site(site), &[]);
        let data = &mut self.out.nodes[node];
        (data.args, data.class, data.effect) = (args.iter().map(|arg| arg.0).collect(), Class::None, effect);
        vals
    }

    pub(super) fn new_block(&mut self) -> Block {
        self.out.add_block(self.block)
    }

    pub(super) fn finish(&mut self, op: Op, args: &[Val], edges: impl IntoIterator<Item = Edge>) {
        self.out.finish(self.block, op, args, edges, self.location);
    }

    pub(super) fn jump(&mut self, edge: impl Into<Edge>) {
        self.finish(Op::Jump, &[], [edge.into()]);
    }

    /// Takes `edge` if the comparison holds, and goes on in a new block if not.
    pub(super) fn leave_if(&mut self, pred: IntPred, left: Val, right: Val, edge: impl Into<Edge>) {
        let next = self.new_block();
        self.finish(Op::Branch(pred), &[left, right], [edge.into(), next.into()]);
        self.block = next;
    }

    /// Goes on in a new block that a loop can come back to, and returns it with its parameters.
    pub(super) fn start_loop(&mut self, initial: &[Val]) -> (Block, Vals) {
        let header = self.new_block();
        let params = initial.iter().map(|_| self.out.add_param(header, Class::Int)).collect();
        self.jump(Edge { target: header, args: initial.into() });
        self.block = header;
        (header, params)
    }
}
