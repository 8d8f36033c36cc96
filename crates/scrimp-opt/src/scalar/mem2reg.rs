//! Turns stack slots that are only loaded and stored into SSA values.
//!
//! ```text
//! left:  store i32 1, ptr %x
//! right: store i32 2, ptr %x       =>
//! join:  %v = load i32, ptr %x           join: %v = phi i32 [1, %left], [2, %right]
//! ```
//!
//! A load sees the nearest store or phi above it in the dominator tree, once phis stand on the iterated dominance
//! frontier of the stores. A phi is made only when a load or another phi asks for it, so none is dead, and the work
//! for a slot does not depend on how far it is live. Nothing else can touch a slot whose address goes nowhere.

use scrimp_ir::{Block, DomTree, Function, Inst, ModuleView, Op, Position, SecondaryMap, Type, Value};
use smallvec::SmallVec;

use crate::PassContext;
use crate::analysis::alias::lifetime_subject;
use crate::analysis::frontier::IteratedFrontier;
use crate::utils::simplify::simplify;
use crate::utils::slot_debug::Declarations;

/// The pass `mem2reg`.
pub fn run(func: &mut Function, cx: &PassContext) {
    // Promoting a slot that held another's address can free that one in turn.
    for _ in 0..MAX_ROUNDS {
        let slots: Vec<_> = func.insts(func.entry()).filter_map(|inst| Slot::of(func, cx, inst)).collect();
        if slots.is_empty() {
            break;
        }
        promote(func, cx, &slots);
    }
}

/// How many levels of slots that point to slots are promoted in one run.
pub(super) const MAX_ROUNDS: usize = 12;

/// An `alloca` that is only loaded and stored, whole and as one type.
#[derive(Clone, Copy)]
pub struct Slot {
    alloca: Inst,
    ty: Type,
}

impl Slot {
    /// Recognizes such an `alloca`.
    pub fn of(func: &Function, module: &ModuleView, alloca: Inst) -> Option<Slot> {
        let Op::Alloca { ty: declared, swifterror: false, .. } = func.op(alloca) else { return None };
        let mut accessed = None;
        for found in func.uses(alloca) {
            let ty = match func.op(found.inst) {
                Op::Load(access) if !access.volatile => func.ty(found.inst),
                Op::Store(access) if !access.volatile && found.index == 1 => func.ty(func.operand(found.inst, 0)),
                _ if lifetime_subject(func, module, found.inst).is_some() => continue,
                _ => return None,
            };
            if *accessed.get_or_insert(ty) != ty {
                return None;
            }
        }
        func.is_static_alloca(alloca).then_some(Slot { alloca, ty: accessed.unwrap_or(declared) })
    }
}

/// Replaces slots by SSA values. Leaves the control-flow graph intact.
pub fn promote(func: &mut Function, cx: &PassContext, slots: &[Slot]) {
    let tree = func.dominators();
    let mut positions = SecondaryMap::with_capacity(func.block_capacity());
    for (position, &block) in (0..).zip(tree.preorder()) {
        positions[block] = position;
    }
    let mut promoter = Promoter {
        module: cx,
        tree: &tree,
        positions,
        frontier: None,
        declarations: Declarations::take(func, cx, slots.iter().map(|slot| (slot.alloca, slot.ty))),
        accesses: Vec::new(),
        exposed_loads: Vec::new(),
        sites: Vec::new(),
        regions: Vec::new(),
        phis: Vec::new(),
    };
    slots.iter().for_each(|&slot| promoter.promote(func, slot));
    cx.count("slots promoted", slots.len());

    let mut pending = promoter.phis;
    pending.reverse();
    while let Some(phi) = pending.pop() {
        if let Some(value) = func.has_inst(phi).then(|| simplify(cx, func, phi)).flatten() {
            pending.extend(func.users(phi).filter(|&user| func.op(user) == Op::Phi));
            func.replace_inst(phi, value);
        }
    }
}

/// A block in which the slot may get a new value.
#[derive(Clone, Copy)]
struct Site {
    block: Block,
    is_join: bool,
    phi: Option<Inst>,
    /// The last store, or lifetime marker.
    last_write: Option<Inst>,
}

struct Promoter<'a> {
    module: &'a ModuleView,
    tree: &'a DomTree,
    /// Where each block is in the tree's preorder.
    positions: SecondaryMap<Block, u32>,
    frontier: Option<IteratedFrontier>,
    declarations: Declarations,
    accesses: Vec<Inst>,
    /// The loads that no write precedes in their block.
    exposed_loads: Vec<Inst>,
    sites: Vec<Site>,
    /// From each of these positions up to the next, the nearest dominating site.
    regions: Vec<(u32, Option<usize>)>,
    phis: Vec<Inst>,
}

impl Promoter<'_> {
    fn promote(&mut self, func: &mut Function, slot: Slot) {
        self.forward_within_blocks(func, slot);
        if !self.exposed_loads.is_empty() {
            self.add_joins(func);
            self.divide_tree();
            self.forward_across_blocks(func, slot);
        }
        loop {
            let Some(user) = func.users(slot.alloca).next() else { break };
            if let Op::Store(_) = func.op(user) {
                self.declarations.describe(func, slot.alloca, func.operand(user, 0), user);
            }
            func.erase(user);
        }
        func.erase(slot.alloca);
    }

    fn forward_within_blocks(&mut self, func: &mut Function, slot: Slot) {
        let Self { accesses, exposed_loads, sites, positions, .. } = self;
        accesses.clear();
        exposed_loads.clear();
        sites.clear();
        let is_end = |user| self.module.called_intrinsic(func, user) == Some(scrimp_ir::Intrinsic::LifetimeEnd);
        accesses.extend(
            func.users(slot.alloca).filter(|&user| self.tree.is_reachable(func.block_of(user)) && !is_end(user)),
        );
        accesses.sort_unstable_by(|&first, &second| {
            let by_block = positions[func.block_of(first)].cmp(&positions[func.block_of(second)]);
            by_block.then_with(|| func.comes_before(second, first).cmp(&func.comes_before(first, second)))
        });
        for &access in accesses.iter() {
            let block = func.block_of(access);
            match (func.op(access), sites.last_mut().filter(|site| site.block == block)) {
                (Op::Load(_), Some(site)) => func.replace_inst(access, written_value(func, slot, site.last_write)),
                (Op::Load(_), None) => exposed_loads.push(access),
                (_, Some(site)) => site.last_write = Some(access),
                (_, None) => sites.push(Site { block, is_join: false, phi: None, last_write: Some(access) }),
            }
        }
    }

    /// Adds the sites where values may meet.
    fn add_joins(&mut self, func: &Function) {
        if let [only] = self.sites[..] {
            let is_below = |block| block != only.block && self.tree.dominates(only.block, block);
            if self.exposed_loads.iter().all(|&load| is_below(func.block_of(load))) {
                return;
            }
        }
        let frontier = self.frontier.get_or_insert_with(|| IteratedFrontier::new(func));
        let joins = frontier.of(self.sites.iter().map(|site| site.block), |_| true);
        self.sites.extend(joins.iter().map(|&block| Site { block, is_join: true, phi: None, last_write: None }));
        self.sites.sort_unstable_by_key(|site| (self.positions[site.block], site.is_join));
        self.sites.dedup_by(|join, write| {
            write.is_join |= join.block == write.block;
            join.block == write.block
        });
    }

    /// Cuts the tree's preorder into the regions that each site rules.
    fn divide_tree(&mut self) {
        self.regions.clear();
        self.regions.push((0, None));
        let mut open: SmallVec<[(u32, usize); 16]> = SmallVec::new();
        for index in 0..=self.sites.len() {
            let block = self.sites.get(index).map(|site| site.block);
            let start = block.map_or(u32::MAX, |block| self.positions[block]);
            while let Some(&(end, _)) = open.last().filter(|&&(end, _)| end <= start) {
                open.pop();
                self.regions.push((end, open.last().map(|&(_, outer)| outer)));
            }
            if let Some(block) = block {
                open.push((start + self.tree.subtree(block).len() as u32, index));
                self.regions.push((start, Some(index)));
            }
        }
    }

    fn forward_across_blocks(&mut self, func: &mut Function, slot: Slot) {
        let mut next_phi = self.phis.len();
        for index in 0..self.exposed_loads.len() {
            let load = self.exposed_loads[index];
            let block = func.block_of(load);
            let value = match self.nearest_site(block) {
                Some(site) if self.sites[site].block == block && self.sites[site].is_join => self.phi(func, slot, site),
                _ => self.value_at_end(func, slot, self.tree.idom(block)),
            };
            func.replace_inst(load, value);
        }
        let mut operands = SmallVec::<[Value; 16]>::new();
        while let Some(&phi) = self.phis.get(next_phi) {
            next_phi += 1;
            operands.clear();
            for pred in func.preds(func.block_of(phi)).collect::<SmallVec<[Block; 8]>>().into_iter().rev() {
                let value = match self.tree.is_reachable(pred) {
                    true => self.value_at_end(func, slot, Some(pred)),
                    false => func.ctx.poison(slot.ty).into(),
                };
                operands.extend([value, pred.into()]);
            }
            func.set_operands(phi, &operands);
        }
    }

    fn nearest_site(&self, block: Block) -> Option<usize> {
        self.regions[self.regions.partition_point(|&(start, _)| start <= self.positions[block]) - 1].1
    }

    fn value_at_end(&mut self, func: &mut Function, slot: Slot, block: Option<Block>) -> Value {
        match block.and_then(|block| self.nearest_site(block)) {
            Some(site) if self.sites[site].last_write.is_none() => self.phi(func, slot, site),
            site => written_value(func, slot, site.and_then(|site| self.sites[site].last_write)),
        }
    }

    /// The phi of a join. It gets its operands later.
    fn phi(&mut self, func: &mut Function, slot: Slot, site: usize) -> Value {
        let Site { block, phi, .. } = &mut self.sites[site];
        let create = || {
            let phi = func.create_inst(Op::Phi, slot.ty, &[]);
            func.place(phi, Position::Start(*block));
            func.name_after(phi, slot.alloca, "");
            if self.declarations.has(slot.alloca)
                && let Some(Position::Before(first)) = func.first_insertion_point(*block)
            {
                self.declarations.describe(func, slot.alloca, phi.into(), first);
            }
            self.phis.push(phi);
            phi
        };
        (*phi.get_or_insert_with(create)).into()
    }
}

fn written_value(func: &Function, slot: Slot, write: Option<Inst>) -> Value {
    match write.filter(|&write| matches!(func.op(write), Op::Store(_))) {
        Some(store) => func.operand(store, 0),
        None => func.ctx.undef(slot.ty).into(),
    }
}
