//! Leads an edge past a block whose branch always goes the same way when the block is entered by that edge.

use rustc_hash::FxHashMap;
use scrimp_ir::{
    AttrKind, BinOp, Block, CastOp, DomTree, Function, Inst, Intrinsic, ModuleView, Op, Position, Type, Use, Value,
    fold,
};
use smallvec::SmallVec;

use super::edges;
use super::ssa_updater::SsaUpdater;
use crate::analysis::facts::Facts;
use crate::analysis::range::{self, Range};

/// Longer blocks are not looked into.
const MAX_INSTS: usize = 12;

/// A block that ends in a conditional branch or a switch, and is short enough to be bypassed.
pub struct Junction {
    block: Block,
    /// The instructions between the phis and the terminator.
    body: SmallVec<[Inst; MAX_INSTS]>,
    cases: FxHashMap<Value, Block>,
}

/// The way of one edge through a [`Junction`].
pub struct Route {
    pub edge: Use,
    pub target: Block,
    /// How many instructions the edge needs a copy of, not counting those that make no code.
    pub cost: usize,
    /// The instructions whose results are known on this way.
    known: SmallVec<[(Inst, Value); 4]>,
    /// The instructions to copy, last first.
    copied: SmallVec<[Inst; 4]>,
}

impl Junction {
    /// The block as a junction, if it is one.
    pub fn new(func: &Function, block: Block) -> Option<Junction> {
        let branch = func.terminator(block);
        if !matches!(func.op(branch), Op::CondBr | Op::Switch) {
            return None;
        }
        let before_branch = func.insts_rev(block).skip(1).take_while(|&inst| func.op(inst) != Op::Phi);
        let mut body: SmallVec<_> = before_branch.take(MAX_INSTS + 1).collect();
        body.reverse();
        if body.len() > MAX_INSTS || body.first().is_some_and(|&first| func.op(first).is_exception_pad()) {
            return None;
        }
        let cases = if func.op(branch) == Op::Switch { func.cases(branch).collect() } else { FxHashMap::default() };
        Some(Junction { block, body, cases })
    }

    /// Where `edge`, which enters the junction, is sure to leave it. With a tree, more branches above are consulted.
    pub fn route(&self, func: &Function, module: &ModuleView, tree: Option<&DomTree>, edge: Use) -> Option<Route> {
        let pred = func.block_of(edge.inst);
        // An entry that is computed in the block itself is the result of an earlier visit.
        let comes_from_inside = |phi| self.defines(func, edges::entry_from(func, phi, pred));
        if !edges::is_redirectable(func, edge) || func.phis(self.block).any(comes_from_inside) {
            return None;
        }
        let facts = Facts::reaching(func, tree, pred, self.block);
        let mut route = Route { edge, target: self.block, cost: 0, known: SmallVec::new(), copied: SmallVec::new() };
        for &inst in &self.body {
            let operands: SmallVec<[Value; 4]> =
                func.operands(inst).iter().map(|&operand| route.value(func, self.block, pred, operand)).collect();
            route.known.extend(self.evaluate(func, module, &facts, inst, &operands).map(|value| (inst, value)));
        }
        let branch = func.terminator(self.block);
        let tested = route.value(func, self.block, pred, func.operand(branch, 0));
        route.target =
            self.target(func, self.range(func, module, &facts, tested)?).filter(|&target| target != self.block)?;

        for &inst in self.body.iter().rev() {
            let is_known = route.known.iter().any(|&(known, _)| known == inst);
            let is_read = |found: Use| match func.op(found.inst) {
                Op::Phi if func.use_block(found) == self.block => func.block_of(found.inst) == route.target,
                _ => func.use_block(found) != self.block || route.copied.contains(&found.inst),
            };
            if module.has_side_effects(func, inst) || (!is_known && func.uses(inst).any(is_read)) {
                route.cost += copy_cost(func, module, inst)?;
                route.copied.push(inst);
            }
        }
        Some(route)
    }

    fn defines(&self, func: &Function, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| func.block_of(inst) == self.block)
    }

    /// Facts speak of the time before the block, and so not of what it computes.
    fn range(&self, func: &Function, module: &ModuleView, facts: &Facts, value: Value) -> Option<Range> {
        if self.defines(func, value) { range::declared(func, module, value) } else { facts.range(func, module, value) }
    }

    /// The result of `inst` with other operands, if it is a constant or was there before the block.
    fn evaluate(
        &self,
        func: &Function,
        module: &ModuleView,
        facts: &Facts,
        inst: Inst,
        operands: &[Value],
    ) -> Option<Value> {
        let (op, ctx) = (func.op(inst), &*func.ctx);
        if let Some(constant) = fold::values(module, op, func.flags(inst), func.ty(inst), operands) {
            return Some(constant.into());
        }
        let range = |value| self.range(func, module, facts, value);
        let result = match (op, operands) {
            (Op::ICmp(pred), &[left, right]) if !self.defines(func, left) && !self.defines(func, right) => {
                ctx.bool(facts.decide(func, module, pred, left, right).filter(|_| func.ty(inst) == Type::I1)?).into()
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                if range(condition)?.single()?.is_one() {
                    if_true
                } else {
                    if_false
                }
            }
            (Op::Binary(BinOp::Add | BinOp::Or | BinOp::Xor), &[zero, other]) | (Op::Gep(_), &[other, zero])
                if ctx.is_zero(zero) && func.ty(other) == func.ty(inst) =>
            {
                other
            }
            (Op::Binary(_) | Op::Cast(_), _) => {
                let translated = |old| range(operands[func.operands(inst).iter().position(|&operand| operand == old)?]);
                ctx.apint(range::evaluate(func, module, inst, translated)?.single()?).into()
            }
            _ => return None,
        };
        (!self.defines(func, result)).then_some(result)
    }

    fn target(&self, func: &Function, tested: Range) -> Option<Block> {
        let branch = func.terminator(self.block);
        if func.op(branch) == Op::CondBr {
            return tested.single().map(|truth| edges::target_for(func, branch, &truth));
        }
        let default = func.operand(branch, 1).block();
        if let Some(number) = tested.single() {
            return Some(self.cases.get(&func.ctx.apint(number).into()).copied().unwrap_or(default));
        }
        let is_possible = |(case, _)| func.ctx.as_int(case).is_none_or(|number| tested.contains(number.low_u64()));
        (self.cases.len() <= MAX_INSTS && !func.cases(branch).any(is_possible)).then_some(default)
    }

    /// The instructions of the block whose results are read beyond it, so that bypassing it takes new phis.
    pub fn escaping(&self, func: &Function) -> impl Iterator<Item = Inst> {
        func.insts(self.block).filter(|&inst| !edges::is_local(func, inst))
    }

    /// Makes each edge take its route.
    pub fn bypass(&self, func: &mut Function, routes: Vec<Route>) {
        let block = self.block;
        let mut updaters: Vec<(Inst, SsaUpdater)> =
            self.escaping(func).map(|inst| (inst, SsaUpdater::new(func.ty(inst)))).collect();
        let mut detours = Vec::new();
        for mut route in routes {
            let detour = func.split_edge(route.edge);
            let jump = func.terminator(detour);
            for original in route.copied.clone().into_iter().rev() {
                let copy = func.copy_inst(original);
                for index in 0..func.operands(copy).len() {
                    func.set_operand(copy, index, route.value(func, block, detour, func.operand(copy, index)));
                }
                func.place(copy, Position::Before(jump));
                route.known.push((original, copy.into()));
            }
            for phi in func.phis(route.target).collect::<SmallVec<[Inst; 8]>>() {
                func.add_incoming(phi, route.value(func, block, detour, edges::entry_from(func, phi, block)), detour);
            }
            for (inst, updater) in &mut updaters {
                updater.define(detour, route.value(func, block, detour, (*inst).into()));
            }
            func.remove_phi_entries(block, detour);
            func.set_operand(jump, 0, route.target);
            detours.push((route.edge, detour, route.target));
        }
        for (inst, mut updater) in updaters {
            updater.define(block, inst);
            for found in func.uses(inst).filter(|&found| func.use_block(found) != block).collect::<Vec<Use>>() {
                updater.rewrite_use(func, found);
            }
        }
        for (edge, detour, target) in detours {
            let is_empty = func.first_inst(detour) == func.last_inst(detour);
            if is_empty && edges::can_bypass(func, func.block_of(edge.inst), detour, target) {
                edges::bypass(func, edge, target);
                func.erase_block(detour);
            }
        }
    }
}

impl Route {
    fn value(&self, func: &Function, block: Block, pred: Block, value: Value) -> Value {
        let known = self.known.iter().find(|&&(inst, _)| value == inst.into());
        known.map_or_else(|| edges::translate(func, value, block, pred), |&(_, result)| result)
    }
}

/// How many machine instructions a copy adds, roughly; `None` if there must be no copy.
fn copy_cost(func: &Function, module: &ModuleView, inst: Inst) -> Option<usize> {
    match func.op(inst) {
        Op::Alloca { .. } => None,
        _ if func.ty(inst) == Type::TOKEN => None,
        Op::Freeze | Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) => Some(0),
        Op::Call(..) => match module.called_intrinsic(func, inst) {
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Assume) => Some(0),
            // Assembly text may define a label, and a scope may be declared only once on a path.
            Some(Intrinsic::NoAliasScopeDecl) => None,
            _ if func.callee(inst).is_none() => None,
            _ => {
                let is_unique = [AttrKind::NoDuplicate, AttrKind::Convergent]
                    .iter()
                    .any(|&kind| module.call_has_attr(func, inst, kind));
                (!is_unique).then(|| func.operands(inst).len() + 1)
            }
        },
        _ => Some(1),
    }
}
