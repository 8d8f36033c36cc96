//! Loop-invariant code motion: hoists what does not change, sinks what only the exit needs, and keeps a location
//! that a loop updates in a register.
//!
//! ```text
//!                                          %start = load i32, ptr %sum
//! loop: %old = load i32, ptr %sum          loop: %old = phi i32 [%start, ...], [%new, %loop]
//!       %new = add i32 %old, %x      =>          %new = add i32 %old, %x
//!       store i32 %new, ptr %sum           exit: store i32 %new, ptr %sum
//! ```
//!
//! An instruction is hoisted if it cannot fault, or would have run anyway. A store is added to an exit only if one ran
//! on the way there, or nobody else can see the object. Motion saves time but seldom bytes, so in a function that
//! favours size it happens only where it is unlikely to cost a saved register. Adds preheaders and exit blocks.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{Align, Block, Builder, DomTree, EntitySet, Function, Inst, ModRef, Op, Position, Type, Value};

use super::mem2reg::{self, Slot};
use crate::PassContext;
use crate::analysis::alias::{AliasAnalysis, Location, Object};
use crate::analysis::loops::{Loop, Loops};
use crate::utils::motion::{clobbers_registers, favors_size, move_to_other_block};
use crate::utils::numbering::is_repeatable_call;
use crate::utils::promises::drop_promises_for_speculation;
use crate::utils::{dead, loop_form};

/// Deeper loops are treated as parts of those around them, which bounds how often a block is visited.
const MAX_DEPTH: u32 = 16;
/// In a loop with more instructions that touch memory, none of them moves.
const MAX_ACCESSES: usize = 250;
/// Nothing sinks into the exits of a loop that has more.
const MAX_EXITS: usize = 16;

/// The pass `licm`.
pub fn run(func: &mut Function, cx: &PassContext) {
    let loops = Loops::new(func);
    let mut alias = AliasAnalysis::new(cx);
    if loops.is_empty() || alias.has_call_that_returns_twice(func) {
        return;
    }
    let loops = loop_form::add_preheaders(func, loops);
    let loops = loop_form::add_dedicated_exits(func, loops);
    let tree = func.dominators();
    let mut promoted = Promoted::default();
    for id in loops.innermost_first().filter(|&id| loops.depth(id) <= MAX_DEPTH) {
        if let Some(mut motion) = Motion::new(func, cx, &tree, &loops, id, &mut alias) {
            motion.sink(func);
            motion.hoist(func);
            motion.promote(func, &mut promoted);
        }
    }
    let slots: Vec<Slot> = promoted.slots.iter().filter_map(|slot| Slot::of(func, cx, slot)).collect();
    if !slots.is_empty() {
        mem2reg::promote(func, &cx.quiet(), &slots);
        cx.count("locations promoted", slots.len());
    }
    for load in promoted.first_loads {
        dead::erase_if_dead(func, cx, load);
    }
}

/// A promoted location lives in a new stack slot during its loop, until `mem2reg` builds the phis for all at once.
#[derive(Default)]
struct Promoted {
    slots: EntitySet<Inst>,
    first_loads: Vec<Value>,
}

/// The work on one loop.
struct Motion<'a, 'm> {
    cx: &'a PassContext<'a>,
    tree: &'a DomTree,
    loops: &'a Loops,
    id: Loop,
    alias: &'a mut AliasAnalysis<'m>,
    /// The end of the preheader.
    entry: Inst,
    /// The exit blocks, if they are few and all belong to this loop alone.
    exits: Option<Vec<Block>>,
    /// The instructions that touch memory, if they are few.
    accesses: Option<Vec<Inst>>,
    /// The first instruction that control may not get past, in the order of the loop's blocks.
    first_stop: Option<Inst>,
    /// The last block that a first iteration is sure to reach, unless it stops.
    last_certain: Block,
    has_call: bool,
    favors_size: bool,
}

impl<'a, 'm> Motion<'a, 'm> {
    fn new(
        func: &Function,
        cx: &'a PassContext<'a>,
        tree: &'a DomTree,
        loops: &'a Loops,
        id: Loop,
        alias: &'a mut AliasAnalysis<'m>,
    ) -> Option<Self> {
        let (entry, header) = (func.terminator(loops.preheader(func, id)?), loops.header(id));
        let insts = loops.blocks(id).iter().flat_map(|&block| func.insts(block));
        let touching = insts.clone().filter(|&inst| !cx.memory_access(func, inst).is_empty());
        let accesses: Vec<Inst> = touching.take(MAX_ACCESSES + 1).collect();
        let stops =
            |&inst: &Inst| matches!(func.op(inst), Op::Invoke(_) | Op::CallBr(_)) || !cx.always_continues(func, inst);
        let first_stop = insts.clone().find(stops);
        let exits = loops.exit_blocks(func, id);
        let is_own = |&exit: &Block| {
            func.first_insertion_point(exit).is_some() && func.preds(exit).all(|pred| loops.contains(id, pred))
        };
        // An iteration gets as far as a block that leaves the loop or goes back, even within an inner loop.
        let turns = |&block: &Block| {
            func.succs(block).any(|succ| !loops.contains(id, succ) || tree.rpo_number(succ) <= tree.rpo_number(block))
        };
        let turning = loops.blocks(id).iter().copied().filter(turns);
        Some(Motion {
            last_certain: turning.reduce(|first, second| tree.common_dominator(first, second)).unwrap_or(header),
            exits: (exits.len() <= MAX_EXITS && exits.iter().all(is_own)).then_some(exits),
            accesses: (accesses.len() <= MAX_ACCESSES).then_some(accesses),
            has_call: insts.clone().any(|inst| clobbers_registers(func, cx, inst)),
            favors_size: favors_size(func, cx),
            cx,
            tree,
            loops,
            id,
            alias,
            entry,
            first_stop,
        })
    }

    /// Whether entering the loop always leads to `inst`.
    fn is_certain(&self, func: &Function, inst: Inst) -> bool {
        let (block, header) = (func.block_of(inst), self.loops.header(self.id));
        match self.first_stop {
            Some(stop) => block == header && (func.block_of(stop) != header || func.comes_before(inst, stop)),
            None => self.tree.dominates(block, self.last_certain),
        }
    }

    fn sink(&mut self, func: &mut Function) {
        let Some(exits) = &self.exits else { return };
        let backwards = self.loops.blocks(self.id).iter().rev().flat_map(|&block| func.insts_rev(block));
        for inst in backwards.filter(|&inst| self.cx.is_speculatable(func, inst)).collect::<Vec<_>>() {
            let serves = |&&exit: &&Block| {
                self.tree.dominates(func.block_of(inst), exit)
                    && func.uses(inst).all(|found| self.tree.dominates(exit, func.use_block(found)))
            };
            let variables = func.operands(inst).iter().filter(|operand| !operand.is_const()).count();
            if !(self.favors_size && variables > 1)
                && let Some(position) = exits.iter().find(serves).and_then(|&exit| func.first_insertion_point(exit))
            {
                move_to_other_block(func, inst, position);
                self.cx.count("instructions sunk", 1);
            }
        }
    }

    fn hoist(&mut self, func: &mut Function) {
        for inst in self.loops.blocks(self.id).iter().flat_map(|&block| func.insts(block)).collect::<Vec<_>>() {
            let is_invariant =
                func.operands(inst).iter().all(|&operand| self.loops.is_invariant(func, self.id, operand));
            if is_invariant && (!self.favors_size || self.is_free_to_hoist(func, inst)) && self.can_hoist(func, inst) {
                if !self.is_certain(func, inst) {
                    drop_promises_for_speculation(func, inst);
                }
                move_to_other_block(func, inst, Position::Before(self.entry));
                self.cx.count("instructions hoisted", 1);
            }
        }
    }

    /// Whether there is a register for the result, and it would not have folded into its user.
    fn is_free_to_hoist(&self, func: &Function, inst: Inst) -> bool {
        let folds = match func.op(inst) {
            Op::ICmp(_) => true,
            Op::Gep(_) => func.operands(inst)[1..].iter().all(|index| index.is_const()),
            _ => false,
        };
        let has_spare_registers = !self.has_call && self.loops.children(self.id).is_empty();
        !folds && (has_spare_registers || func.operands(inst).iter().any(|&operand| func.has_one_use(operand)))
    }

    fn can_hoist(&mut self, func: &Function, inst: Inst) -> bool {
        let cx = self.cx;
        match func.op(inst) {
            _ if cx.is_speculatable(func, inst) => true,
            Op::Binary(_) => self.is_certain(func, inst),
            Op::Load(access) if access.is_plain() => self.alias.accessed(func, inst).is_some_and(|location| {
                (self.is_certain(func, inst) || self.is_readable(func, &location, access.align))
                    && !self.others_may(func, ModRef::WRITE, &location, &[])
            }),
            Op::Call(..) if is_repeatable_call(func, cx, inst) && self.is_certain(func, inst) => {
                let reads_only = |&other: &Inst| !cx.memory_access(func, other).contains(ModRef::WRITE);
                cx.memory_access(func, inst).is_empty()
                    || self.accesses.as_ref().is_some_and(|accesses| accesses.iter().all(reads_only))
            }
            _ => false,
        }
    }

    fn is_readable(&self, func: &Function, location: &Location, align: Align) -> bool {
        location.size.is_some_and(|size| location.address.is_dereferenceable(func, self.cx, size, align))
    }

    /// Whether an instruction of the loop that is not among `own` may have an effect on a location.
    fn others_may(&mut self, func: &Function, effect: ModRef, location: &Location, own: &[Inst]) -> bool {
        let Some(accesses) = &self.accesses else { return true };
        accesses.iter().any(|&other| {
            !own.contains(&other)
                && self.loops.contains(self.id, func.block_of(other))
                && self.alias.mod_ref(func, other, location).intersects(effect)
        })
    }

    fn promote(&mut self, func: &mut Function, promoted: &mut Promoted) {
        let mut groups: IndexMap<(Value, Type), Vec<Inst>, FxBuildHasher> = IndexMap::default();
        for &access in
            self.accesses.iter().flatten().filter(|&&access| self.loops.contains(self.id, func.block_of(access)))
        {
            let (address, ty) = match (func.op(access), func.operands(access)) {
                (Op::Load(how), &[address]) if how.is_plain() => (address, func.ty(access)),
                (Op::Store(how), &[value, address]) if how.is_plain() => (address, func.ty(value)),
                _ => continue,
            };
            let is_stand_in = address.as_inst().is_some_and(|slot| promoted.slots.contains(slot));
            if !is_stand_in && self.loops.is_invariant(func, self.id, address) {
                groups.entry((address, ty)).or_default().push(access);
            }
        }
        for ((address, ty), group) in groups {
            let align =
                group.iter().filter_map(|&access| Some(func.op(access).access()?.align)).min().unwrap_or(Align::ONE);
            if self.can_promote(func, &group, align).is_none() {
                continue;
            }
            let slot = Builder::new(func, Position::Start(func.entry())).alloca(ty, align);
            let mut builder = Builder::before(func, self.entry);
            let first = builder.load(ty, address, align);
            builder.store(first, slot, align);
            for &access in &group {
                func.set_operand(access, func.operands(access).len() - 1, slot);
            }
            for &exit in self.exits.iter().flatten() {
                let position = func.first_insertion_point(exit).expect("the exits were chosen for it");
                let mut builder = Builder::new(func, position);
                let last = builder.load(ty, slot, align);
                builder.store(last, address, align);
            }
            promoted.slots.extend(slot.as_inst());
            promoted.first_loads.push(first);
        }
    }

    /// Succeeds if a group of accesses to one address can use a register instead, and should.
    fn can_promote(&mut self, func: &Function, group: &[Inst], align: Align) -> Option<()> {
        let exits = self.exits.as_ref()?;
        let mut stores = group.iter().copied().filter(|&access| matches!(func.op(access), Op::Store(_))).peekable();
        stores.peek()?;
        if self.favors_size && (self.has_call || group.len() <= 1 + exits.len()) {
            return None;
        }
        let mut location = self.alias.accessed(func, group[0])?;
        if group.iter().any(|&access| func.ctx.find_attachment(func.attachments(access), "tbaa") != location.tag) {
            location = location.untyped();
        }
        let is_hidden = matches!(location.object, Object::Stack(_)) && self.alias.is_private(func, location.object);
        let precedes_exits = |store| exits.iter().all(|&exit| self.tree.dominates(func.block_of(store), exit));
        let can_store = is_hidden || (self.first_stop.is_none() && !exits.is_empty() && stores.any(precedes_exits));
        let can_load =
            self.is_readable(func, &location, align) || group.iter().any(|&access| self.is_certain(func, access));
        (can_load && can_store && !self.others_may(func, ModRef::all(), &location, group)).then_some(())
    }
}
