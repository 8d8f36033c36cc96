//! Puts the instructions of a function in an order that depends on what they compute, not on how they were written.
//!
//! An instruction with one user comes right before it, the operands of sums and the like may be sorted, and each use
//! of a constant offset has its own copy. Equal computations are then equal runs of instructions.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use scrimp_ir::{BinOp, Block, CastOp, Flags, Function, Inst, ModuleView, Op, Position, SecondaryMap, Type, Value};

use crate::analysis::alias::AliasAnalysis;
use crate::utils::motion::clobbers_registers;

/// How many other writes a load may be moved past.
const MAX_WRITES_PASSED: usize = 32;

/// A key that orders the operands of a commutative operation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Large computations first, then plain values, then constants.
    class: u8,
    size: std::cmp::Reverse<u32>,
    /// A hash of a computation's shape, made of nothing that varies between runs.
    shape: u64,
    /// Where a plain value is defined, or the latest one that a computation reads.
    position: u32,
}

/// If `regroups`, `a + (b + c)` and `(c + a) + b` become the same. That finds more repeats, and may cost registers.
pub fn canonicalize(func: &mut Function, module: &ModuleView, regroups: bool) {
    copy_offsets(func, module);
    let mut orderer = Orderer {
        ranks: SecondaryMap::new(),
        is_inner: SecondaryMap::new(),
        positions: SecondaryMap::new(),
        count: 0,
        regroups,
        aliases: AliasAnalysis::new(module),
    };
    for &block in func.dominators().reverse_postorder() {
        orderer.order_block(func, module, block);
    }
}

fn copy_offsets(func: &mut Function, module: &ModuleView) {
    for inst in func.all_insts().collect::<Vec<_>>() {
        let Op::Gep(source) = func.op(inst) else { continue };
        let offset = module
            .layout
            .gep_offset(&func.ctx, source, &func.operands(inst)[1..])
            .filter(|offset| offset.scaled.is_empty());
        let (Some(offset), true) = (offset, func.ty(inst).is_ptr()) else { continue };
        let operands =
            [func.operand(inst, 0), func.ctx.int(module.layout.index_type(func.ty(inst)), offset.constant).into()];
        if source != Type::I8 {
            func.set_op(inst, Op::Gep(Type::I8));
            func.set_operands(inst, &operands);
        }
        // An access takes the offset for free, so copies cost nothing.
        let is_access = |found: &scrimp_ir::Use| {
            func.op(found.inst).access().is_some() && func.accessed_address(found.inst) == Some(inst.into())
        };
        if (-2048..2048).contains(&offset.constant) {
            for found in func.uses(inst).filter(is_access).collect::<Vec<_>>() {
                let copy = func.copy_inst(inst);
                func.place(copy, Position::Before(found.inst));
                func.set_operand(found.inst, found.index, copy);
            }
        }
        if func.is_unused(inst) {
            func.erase(inst);
        }
    }
}

struct Orderer<'a> {
    ranks: SecondaryMap<Inst, Rank>,
    /// Whether an instruction belongs to the computation of its one user.
    is_inner: SecondaryMap<Inst, bool>,
    positions: SecondaryMap<Inst, u32>,
    count: u32,
    regroups: bool,
    aliases: AliasAnalysis<'a>,
}

impl Orderer<'_> {
    fn order_block(&mut self, func: &mut Function, module: &ModuleView, block: Block) {
        let insts: Vec<Inst> = func.insts(block).collect();
        // How many writes and calls come after the place where each instruction will end up.
        let mut epochs = rustc_hash::FxHashMap::<Inst, (u32, u32)>::default();
        let (mut here, mut effects) = ((0, 0), Vec::new());
        for &inst in insts.iter().rev() {
            let is_effect = module.has_side_effects(func, inst);
            here = (here.0 + u32::from(is_effect), here.1 + u32::from(may_call(func, module, inst)));
            effects.extend(is_effect.then_some(inst));
            let user = func
                .single_use(inst)
                .and_then(|found| epochs.get(&found.inst).filter(|_| func.op(found.inst) != Op::Phi));
            let is_movable = |&&(writes, calls): &&(u32, u32)| match func.op(inst) {
                // Past a call, the operands would have to be kept instead of the result.
                _ if is_effect || calls != here.1 => false,
                Op::Load(_) => self.survives(func, inst, &effects[writes as usize..]),
                _ => module.is_speculatable(func, inst) && !may_call(func, module, inst),
            };
            let moved = user.filter(is_movable).copied();
            self.is_inner[inst] = moved.is_some();
            epochs.insert(inst, moved.unwrap_or(here));
        }
        for &inst in &insts {
            self.count += 1;
            self.positions[inst] = self.count;
            if !self.continues_chain(func, inst) {
                self.sort_operands(func, module, inst);
                self.rank(func, module, inst);
            }
        }
        for root in
            func.insts(block).filter(|&inst| !self.is_inner[inst] && func.op(inst) != Op::Phi).collect::<Vec<_>>()
        {
            // The last operand's computation goes right before its user, and the others before that.
            let (mut pending, mut next) = (vec![root], root);
            while let Some(inst) = pending.pop() {
                if inst != root && func.next_inst(inst) != Some(next) {
                    func.place(inst, Position::Before(next));
                }
                next = inst;
                pending.extend(
                    func.operands(inst)
                        .iter()
                        .filter_map(|operand| operand.as_inst())
                        .filter(|&operand| self.is_inner[operand]),
                );
            }
        }
    }

    fn survives(&mut self, func: &Function, load: Inst, writes: &[Inst]) -> bool {
        if writes.is_empty() || writes.len() > MAX_WRITES_PASSED {
            return writes.is_empty();
        }
        let Some(location) = self.aliases.accessed(func, load) else { return false };
        let is_plain = |write| matches!(func.op(write), Op::Store(access) if access.is_plain());
        writes.iter().all(|&write| is_plain(write) && !self.aliases.may_write(func, write, &location))
    }

    /// Whether an instruction is a partial result of its user, as `a + b` is of `a + b + c`.
    fn continues_chain(&self, func: &Function, inst: Inst) -> bool {
        self.regroups
            && self.is_inner[inst]
            && is_associative(func.op(inst))
            && func.users(inst).all(|user| func.op(user) == func.op(inst))
    }

    fn rank_of(&self, value: Value) -> Rank {
        match value.as_inst() {
            Some(inst) if self.is_inner[inst] => self.ranks[inst],
            Some(inst) => Rank { class: 1, position: self.positions[inst], ..Rank::default() },
            None => Rank { class: if value.is_const() { 2 } else { 1 }, ..Rank::default() },
        }
    }

    fn rank(&mut self, func: &Function, module: &ModuleView, inst: Inst) {
        let name = module.called_intrinsic(func, inst).map_or(func.op(inst).name(), |intrinsic| intrinsic.name());
        let (mut size, mut shape, mut position) = (1u32, FxBuildHasher.hash_one(name), 0);
        for &operand in func.operands(inst) {
            let (rank, amount) = (
                self.rank_of(operand),
                func.ctx
                    .as_i64(operand)
                    .filter(|amount| (0..64).contains(amount) && !matches!(func.op(inst), Op::Gep(_))),
            );
            (size, position) = (size.saturating_add(rank.size.0), position.max(rank.position));
            shape = FxBuildHasher.hash_one((shape, rank.shape, amount));
        }
        self.ranks[inst] = Rank { class: 0, size: std::cmp::Reverse(size), shape, position };
    }

    fn sort_operands(&mut self, func: &mut Function, module: &ModuleView, root: Inst) {
        let op = func.op(root);
        if !op.is_commutative() || may_call(func, module, root) || !self.regroups {
            return;
        }
        let (mut links, mut terms, mut pending) = (Vec::new(), Vec::new(), func.operands(root).to_vec());
        while let Some(value) = pending.pop() {
            match value.as_inst().filter(|&inst| self.continues_chain(func, inst)) {
                Some(link) => {
                    links.push(link);
                    pending.extend(func.operands(link));
                }
                None => terms.push(value),
            }
        }
        terms.reverse();
        terms.sort_by_key(|&term| self.rank_of(term));
        let (mut sum, is_regrouped) = (terms[0], !links.is_empty());
        for (link, &term) in links.into_iter().chain([root]).zip(&terms[1..]) {
            func.set_operands(link, &[sum, term]);
            if is_regrouped {
                func.set_flags(link, Flags::empty());
            }
            if link != root {
                func.place(link, Position::Before(root));
                self.rank(func, module, link);
            }
            sum = link.into();
        }
    }
}

/// Small machines leave floats to helpers.
pub fn may_call(func: &Function, module: &ModuleView, inst: Inst) -> bool {
    let is_float = |value: Value| func.ty(value).is_float();
    let computes_floats = match func.op(inst) {
        Op::Binary(_) | Op::FCmp(_) => is_float(func.operand(inst, 0)),
        Op::Cast(op) => op != CastOp::BitCast && (is_float(inst.into()) || is_float(func.operand(inst, 0))),
        _ => false,
    };
    computes_floats || clobbers_registers(func, module, inst)
}

fn is_associative(op: Op) -> bool {
    matches!(op, Op::Binary(BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor))
}
