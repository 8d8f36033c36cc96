//! Removes a stack slot at one end of a copy that covers it, by using the other end in its place.
//!
//! The slot's address must not escape, so that all its accesses are known. Then one of three cases may hold:
//!
//! - it is the target, nothing else writes it, and the source stays unchanged while it is read;
//! - it is the source, it is filled just before the copy, and nobody would notice the target being filled instead;
//! - both ends are slots, and the source is used only before the copy and the target only after it.

use rustc_hash::FxHashSet;
use scrimp_ir::{Align, AttrKind, Block, Function, Inst, ModRef, ModuleView, Op, Position, Value};

use super::{BlockCopy, clear_tail_marker};
use crate::analysis::alias::{AliasAnalysis, BlockOp, Location, Object, captures, lifetime_subject, valid_bytes};
use crate::analysis::contents::is_clear_between;
use crate::utils::dead;
use crate::utils::promises::drop_alias_metadata;

/// A slot with more uses is left alone.
const MAX_USES: usize = 128;
/// How many instructions, or blocks, a search may pass.
const BUDGET: usize = 256;

/// Returns whether the copy and a slot were removed.
pub fn remove(func: &mut Function, module: &ModuleView, alias: &mut AliasAnalysis, copy: &BlockCopy) -> bool {
    if func.ty(copy.op.source) != func.ty(copy.op.target) || copy.source.object == copy.target.object {
        return false;
    }
    let [source, target] = [copy.op.source, copy.op.target].map(|end| Temporary::of(func, module, end, copy));
    let mut remover = Remover { func, module, alias, copy };
    target.as_ref().is_some_and(|target| remover.read_in_place(target).is_some())
        || source.as_ref().is_some_and(|source| remover.build_in_place(source).is_some())
        || source.zip(target).is_some_and(|(source, target)| remover.share_slot(&source, &target).is_some())
}

/// A slot whose uses are all known.
struct Temporary {
    slot: Inst,
    align: Align,
    /// Without the copy.
    accesses: Vec<Inst>,
    lifetime_markers: Vec<Inst>,
}

impl Temporary {
    fn of(func: &Function, module: &ModuleView, pointer: Value, copy: &BlockCopy) -> Option<Temporary> {
        let slot = pointer.as_inst()?;
        let Op::Alloca { align, swifterror: false, .. } = func.op(slot) else { return None };
        (valid_bytes(func, module, pointer)? == copy.op.size?).then_some(())?;
        let mut found = Temporary { slot, align, accesses: Vec::new(), lifetime_markers: Vec::new() };
        let (mut pending, mut budget) = (vec![slot], MAX_USES);
        while let Some(pointer) = pending.pop() {
            for operand in func.uses(pointer).filter(|operand| operand.inst != copy.inst) {
                budget = budget.checked_sub(1)?;
                match func.op(operand.inst) {
                    Op::Gep(_) if func.ty(operand.inst).is_ptr() => pending.push(operand.inst),
                    Op::ICmp(_) => return None,
                    _ if lifetime_subject(func, module, operand.inst).is_some() => {
                        found.lifetime_markers.push(operand.inst)
                    }
                    _ if captures(func, module, operand) => return None,
                    _ => found.accesses.push(operand.inst),
                }
            }
        }
        Some(found)
    }

    /// The instructions that would use the address that replaces the slot.
    fn address_users(&self, func: &Function) -> impl Iterator<Item = Inst> + Clone {
        func.users(self.slot).filter(|user| !self.lifetime_markers.contains(user))
    }
}

struct Remover<'a, 'm> {
    func: &'a mut Function,
    module: &'a ModuleView,
    alias: &'a mut AliasAnalysis<'m>,
    copy: &'a BlockCopy,
}

impl Remover<'_, '_> {
    fn read_in_place(&mut self, target: &Temporary) -> Option<()> {
        let (func, copy, tree) = (&*self.func, self.copy, self.func.dominators());
        let is_constant = self.alias.is_constant(copy.source.object)
            && copy.source.address.is_dereferenceable(func, self.module, copy.op.size?, target.align);
        for &access in &target.accesses {
            let mut writes = |inst, location| self.alias.may_write(func, inst, location);
            let sees_source = is_constant
                || (tree.is_available_at(func, copy.inst.into(), access)
                    && !writes(access, &copy.source)
                    && is_clear_between(func, copy.inst, access, |inst| writes(inst, &copy.source)));
            (sees_source && !writes(access, &copy.target)).then_some(())?;
        }
        target.address_users(func).all(|user| tree.is_available_at(func, copy.op.source, user)).then_some(())?;
        self.ensure_align(BlockOp::SOURCE, &copy.source, target.align)?;
        self.substitute(target, copy.op.source);
        Some(())
    }

    fn build_in_place(&mut self, source: &Temporary) -> Option<()> {
        let (func, module, copy) = (&*self.func, self.module, self.copy);
        let block = func.block_of(copy.inst);
        let precedes_copy = |&inst: &Inst| func.block_of(inst) == block && func.comes_before(inst, copy.inst);
        source.accesses.iter().all(precedes_copy).then_some(())?;
        let first = earliest(func, source.accesses.iter().copied())?;
        // Otherwise the slot could carry bytes from one round of a loop to the next.
        let is_outside = |marker| func.comes_before(marker, first) || func.comes_before(copy.inst, marker);
        let is_reset =
            source.lifetime_markers.iter().any(|&marker| func.block_of(marker) == block && is_outside(marker));
        (is_reset || !may_reach(func, module, copy.inst, source)).then_some(())?;

        let is_hidden = self.is_target_hidden();
        let func = &*self.func;
        let mut early_markers = Vec::new();
        let between = std::iter::successors(Some(first), |&inst| func.next_inst(inst));
        for (distance, inst) in between.take_while(|&inst| inst != copy.inst).enumerate() {
            if lifetime_subject(func, module, inst).map(Object::Stack) == Some(copy.target.object) {
                (module.called_intrinsic(func, inst) == Some(scrimp_ir::Intrinsic::LifetimeStart)).then_some(())?;
                early_markers.push(inst);
                continue;
            }
            let is_unnoticed = is_hidden || module.always_continues(func, inst);
            (distance < BUDGET && is_unnoticed && self.alias.mod_ref(func, inst, &copy.target) == ModRef::empty())
                .then_some(())?;
        }

        let late_address = self.address_to_move(source)?;
        self.ensure_align(BlockOp::TARGET, &copy.target, source.align)?;
        for (inst, next) in early_markers.into_iter().map(|marker| (marker, first)).chain(late_address) {
            self.func.place(inst, Position::Before(next));
        }
        self.substitute(source, copy.op.target);
        Some(())
    }

    /// Whether the target may be written early even if control then never gets to the copy.
    fn is_target_hidden(&mut self) -> bool {
        let (func, module, target) = (&*self.func, self.module, &self.copy.target);
        let is_dead_on_unwind =
            |index| func.ctx.has_attr(module.attributes(func.id).param(index), AttrKind::DeadOnUnwind);
        let is_unseen = match target.object {
            Object::Stack(_) => self.alias.is_private(func, target.object),
            Object::Restricted(param) => param.as_arg().is_some_and(is_dead_on_unwind),
            _ => false,
        };
        is_unseen && target.size.is_some_and(|size| target.address.is_dereferenceable(func, module, size, Align::ONE))
    }

    /// The target is often a field whose address is computed just before the copy. Gives that instruction and the
    /// one that it must precede, if any; fails if the address cannot be had in time.
    fn address_to_move(&self, source: &Temporary) -> Option<Option<(Inst, Inst)>> {
        let (func, tree) = (&*self.func, self.func.dominators());
        let users = source.address_users(func);
        let is_ready = |&value: &Value| users.clone().all(|user| tree.is_available_at(func, value, user));
        let Some(address) = self.copy.op.target.as_inst().filter(|&address| !is_ready(&address.into())) else {
            return Some(None);
        };
        let is_movable = matches!(func.op(address), Op::Gep(_))
            && func.operands(address).iter().all(is_ready)
            && users.clone().all(|user| func.block_of(user) == func.block_of(address));
        earliest(func, users).filter(|_| is_movable).map(|first| Some((address, first)))
    }

    fn share_slot(&mut self, source: &Temporary, target: &Temporary) -> Option<()> {
        let (func, copy, tree) = (&*self.func, self.copy, self.func.dominators());
        let follows_copy = |&access: &Inst| tree.is_available_at(func, copy.inst.into(), access);
        let takes_turns = target.accesses.iter().all(follows_copy) && !source.accesses.iter().any(follows_copy);
        (takes_turns && !may_reach(func, self.module, copy.inst, source)).then_some(())?;
        self.ensure_align(BlockOp::SOURCE, &copy.source, target.align)?;
        source.lifetime_markers.iter().for_each(|&marker| self.func.erase(marker));
        source.accesses.iter().for_each(|&access| drop_alias_metadata(self.func, access));
        self.func.place(source.slot, Position::Start(self.func.entry()));
        self.substitute(target, source.slot.into());
        Some(())
    }

    /// Succeeds if one end of the copy is so aligned, or is in a slot that could be made so.
    fn ensure_align(&mut self, operand: usize, end: &Location, wanted: Align) -> Option<()> {
        if BlockOp::align(self.func, self.module, self.copy.inst, operand) >= wanted {
            return Some(());
        }
        let fits = end.address.scaled.is_empty() && wanted.at_offset(end.address.offset as u64) == wanted;
        let slot = end.address.base.as_inst().filter(|_| fits)?;
        let Op::Alloca { ty, inalloca, swifterror, .. } = self.func.op(slot) else { return None };
        self.func.set_op(slot, Op::Alloca { ty, align: wanted, inalloca, swifterror });
        Some(())
    }

    fn substitute(&mut self, temporary: &Temporary, pointer: Value) {
        temporary.lifetime_markers.iter().for_each(|&marker| self.func.erase(marker));
        for &access in &temporary.accesses {
            drop_alias_metadata(self.func, access);
            clear_tail_marker(self.func, access);
        }
        self.func.replace_inst(temporary.slot, pointer);
        dead::erase_with_operands(self.func, self.module, self.copy.inst);
    }
}

/// The first of some instructions of one block.
fn earliest(func: &Function, insts: impl Iterator<Item = Inst>) -> Option<Inst> {
    insts.reduce(|first, other| if func.comes_before(other, first) { other } else { first })
}

/// Whether the content of a slot may still matter after `copy`: to one of its accesses, or to the copy in a later round.
fn may_reach(func: &Function, module: &ModuleView, copy: Inst, slot: &Temporary) -> bool {
    let mut seen: FxHashSet<Block> = FxHashSet::default();
    let (mut pending, mut steps) = (Vec::from_iter(func.next_inst(copy)), 0);
    'paths: while let Some(first) = pending.pop() {
        for inst in std::iter::successors(Some(first), |&inst| func.next_inst(inst)) {
            steps += 1;
            if steps > 8 * BUDGET || inst == copy || slot.accesses.contains(&inst) {
                return true;
            }
            if lifetime_subject(func, module, inst) == Some(slot.slot.into()) {
                continue 'paths;
            }
        }
        pending.extend(
            func.succs(func.block_of(first)).filter(|&succ| seen.insert(succ)).filter_map(|succ| func.first_inst(succ)),
        );
    }
    false
}
