//! Simplifies the local variables whose every use is in sight, and looks through aliases.
//!
//! ```text
//! @limit = internal global i32 8, which nothing writes    =>    constant, and its loads become 8
//! ```
//!
//! Loads of bytes that never change are folded, and stores to bytes that are never read are erased. What is left may
//! become a constant, a stack slot, or one variable for each field in use. A volatile or atomic access counts as an
//! escape. A variable in a section of its own is left alone, since a linker script may fill it or skip initializing it.

mod usage;

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use scrimp_ir::{
    AttrKind, Builder, Const, Function, Global, GlobalId, GlobalKind, ModRef, Module, Op, Position, Type, UnnamedAddr,
    Use, Variable, fold,
};

use crate::Environment;
use crate::utils::promises::drop_alias_metadata;
use crate::utils::slot_debug::describe_part;
use usage::{Touch, Usage};

/// The bytes of data that splitting must save for each further variable, whose address takes code to make.
const BYTES_PER_PIECE: u64 = 8;

/// The pass `globalopt`.
pub fn run(module: &mut Module, env: &Environment) {
    resolve_aliases(module);
    let mut usages = usage::survey(module);
    let has_placed_code = module.bodies.iter().any(|func| module[func.id].section.is_some());
    for id in module.global_ids() {
        let (global, Usage { summary, mut touches }) = (&mut module[id], std::mem::take(&mut usages[id]));
        if !global.linkage.is_local() || summary.escapes {
            continue;
        }
        if !summary.is_compared && matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_)) {
            global.unnamed_addr = UnnamedAddr::Global;
        }
        let is_plain = global.section.is_none() && global.thread_local.is_none() && global.addr_space == 0;
        let variable = global.as_variable().filter(|it| is_plain && !it.externally_initialized && !it.constant);
        let Some(initial) = variable.and_then(|variable| variable.init) else { continue };

        touches.retain(|touch| module.bodies[touch.func].has_inst(touch.inst));
        let mut variable = Subject { module, id, initial, touches };
        env.count("loads folded", variable.fold_unchanged());
        env.count("writes erased", variable.erase_unread());
        env.count("calls made direct", variable.call_only_target());
        if variable.touches.iter().all(|touch| !touch.access.contains(ModRef::WRITE)) {
            env.count("variables made constant", variable.make_constant(has_placed_code).into());
        } else if variable.localize().is_some() {
            env.count("variables moved to the stack", 1);
        } else if variable.split().is_some() {
            env.count("variables split", 1);
        }
    }
}

/// Makes the users of an alias name its target, where the linker can replace neither.
fn resolve_aliases(module: &mut Module) {
    let used = module.used_globals();
    let is_fixed = |global: &Global| global.linkage.is_local() || (global.linkage.is_exact() && global.dso_local);
    let resolve = |(id, alias): (GlobalId, &Global)| {
        let GlobalKind::Alias(target) = alias.kind else { return None };
        let (object, _) = fold::global_offset(module, target)?;
        let same_group = module[object].comdat.is_none() || module[object].comdat == alias.comdat;
        (is_fixed(alias) && is_fixed(&module[object]) && same_group && !used.contains(&id)).then_some((id, target))
    };
    let replacements: FxHashMap<GlobalId, Const> = module.globals().filter_map(resolve).collect();
    module.replace_globals(&replacements);
}

/// A variable, and all the instructions that still touch it.
struct Subject<'a> {
    module: &'a mut Module,
    id: GlobalId,
    initial: Const,
    touches: Vec<Touch>,
}

impl Subject<'_> {
    fn body(&self, touch: &Touch) -> &Function {
        &self.module.bodies[touch.func]
    }

    /// What a load or store would find at its address when the program starts.
    fn initial_value(&self, touch: &Touch) -> Option<Const> {
        match (touch.field, self.body(touch).op(touch.inst)) {
            (Some((offset, ty)), _) => fold::load_from(self.module, self.initial, offset, ty),
            (None, Op::Load(_)) if touch.is_certain && self.module.ctx.is_zero(self.initial) => {
                Some(self.module.ctx.zero(self.body(touch).ty(touch.inst)))
            }
            _ => None,
        }
    }

    /// The constant that a store writes.
    fn stored(&self, touch: &Touch) -> Option<Const> {
        let func = self.body(touch);
        matches!(func.op(touch.inst), Op::Store(_)).then(|| func.operand(touch.inst, 0).as_const())?
    }

    fn fold_unchanged(&mut self) -> usize {
        let keeps_initial = |touch: &Touch| self.stored(touch).is_some_and(|it| Some(it) == self.initial_value(touch));
        let changed = self.bytes_of(|touch| touch.access.contains(ModRef::WRITE) && !keeps_initial(touch));
        self.remove_touches(|this, touch| {
            let is_unchanged = touch.access == ModRef::READ && !changed.overlaps(touch.bytes(this.module));
            let value = is_unchanged.then(|| this.initial_value(touch))??;
            this.module.bodies[touch.func].replace_all_uses(touch.inst, value);
            Some(())
        })
    }

    fn erase_unread(&mut self) -> usize {
        let read = self.bytes_of(|touch| touch.access.contains(ModRef::READ));
        self.remove_touches(|this, touch| {
            (touch.access == ModRef::WRITE && touch.is_certain && !read.overlaps(touch.bytes(this.module)))
                .then_some(())
        })
    }

    fn bytes_of(&self, is_wanted: impl Fn(&Touch) -> bool) -> ByteSet {
        ByteSet::new(
            self.touches.iter().filter(|touch| is_wanted(touch)).map(|touch| touch.bytes(self.module)).collect(),
        )
    }

    /// Erases the instructions for which `prepare` succeeds.
    fn remove_touches(&mut self, prepare: impl Fn(&mut Self, &Touch) -> Option<()>) -> usize {
        let touches = std::mem::take(&mut self.touches);
        let count = touches.len();
        for touch in touches {
            match prepare(self, &touch) {
                Some(()) => self.module.bodies[touch.func].erase(touch.inst),
                None => self.touches.push(touch),
            }
        }
        count - self.touches.len()
    }

    /// A pointer that is only ever null or one function can only be called as that function.
    fn call_only_target(&mut self) -> usize {
        let ctx = self.module.ctx.clone();
        let is_whole = |touch: &Touch| touch.field == Some((0, Type::PTR));
        if !ctx.is_zero(self.initial) || !self.touches.iter().all(is_whole) {
            return 0;
        }
        let writes = self.touches.iter().filter(|touch| touch.access == ModRef::WRITE);
        let mut targets = writes.map(|touch| self.stored(touch)).filter(|it| !it.is_some_and(|it| ctx.is_zero(it)));
        let Some(Some(target)) = targets.next() else { return 0 };
        if targets.any(|other| other != Some(target)) {
            return 0;
        }
        let mut count = 0;
        for touch in self.touches.iter().filter(|touch| touch.access == ModRef::READ) {
            let null_is_invalid = !self.module.has_fn_attr(touch.func, AttrKind::NullPointerIsValid);
            let func = &mut self.module.bodies[touch.func];
            let is_call = |found: &Use| null_is_invalid && found.index == 0 && func.op(found.inst).call_sig().is_some();
            for call in func.uses(touch.inst).filter(is_call).collect::<Vec<Use>>() {
                func.set_operand(call.inst, 0, target);
                count += 1;
            }
        }
        count
    }

    /// A constant lives in flash. Zeros would take room there, and code in a section of its own may run without it.
    fn make_constant(&mut self, has_placed_code: bool) -> bool {
        let may_reach_placed_code =
            |touch: &Touch| self.module[touch.func].section.is_some() || (has_placed_code && !touch.is_certain);
        let pays = !self.module.ctx.is_zero(self.initial) && !self.touches.iter().any(may_reach_placed_code);
        self.module[self.id].as_variable_mut().into_iter().for_each(|variable| variable.constant = pays);
        pays
    }

    /// Moves a scalar to the stack of the one function that uses it, if each call writes it before reading it.
    fn localize(&mut self) -> Option<()> {
        let (owner, ty) = (self.touches.first()?.func, self.module[self.id].value_type);
        let is_private = |touch: &Touch| touch.func == owner && touch.field == Some((0, ty));
        if !self.touches.iter().all(is_private) || !self.module.has_fn_attr(owner, AttrKind::NoRecurse) {
            return None;
        }
        let Module { view, bodies } = &mut *self.module;
        let (func, tree) = (&bodies[owner], bodies[owner].dominators());
        let reachable = self.touches.iter().filter(|touch| tree.is_reachable(func.block_of(touch.inst)));
        let precedes = |first: &Touch, second: &Touch| {
            let blocks = (func.block_of(first.inst), func.block_of(second.inst));
            if blocks.0 == blocks.1 {
                func.comes_before(first.inst, second.inst)
            } else {
                tree.dominates(blocks.0, blocks.1)
            }
        };
        let first = reachable.clone().reduce(|first, other| if precedes(other, first) { other } else { first })?;
        let is_set_first = reachable.clone().all(|touch| touch.inst == first.inst || precedes(first, touch));
        // A function that calls `setjmp` is never `norecurse` on its own account, but may be on its callers'.
        let returns_twice = || func.all_insts().any(|inst| view.call_has_attr(func, inst, AttrKind::ReturnsTwice));
        if first.access != ModRef::WRITE || !is_set_first || view.layout.alloca_addr_space != 0 || returns_twice() {
            return None;
        }
        let (func, natural) = (&mut bodies[owner], view.layout.preferred_align(&view.ctx, ty));
        let entry = func.entry();
        let slot =
            Builder::new(func, Position::Start(entry)).alloca(ty, natural.max(view[self.id].align.unwrap_or(natural)));
        self.touches.iter().for_each(|touch| func.set_operand(touch.inst, address_operand(touch), slot));
        Some(())
    }

    /// Gives each field that is used a variable of its own, if the rest is worth dropping.
    fn split(&mut self) -> Option<()> {
        let (ctx, whole) = (self.module.ctx.clone(), self.module[self.id].clone());
        let mut fields: BTreeMap<u64, (Type, Const)> = BTreeMap::new();
        for touch in &self.touches {
            let (offset, ty) = touch.field?;
            (fields.entry(offset).or_insert((ty, self.initial_value(touch)?)).0 == ty).then_some(())?;
        }
        let (mut end, mut kept) = (0, 0);
        for (&offset, &(ty, _)) in &fields {
            (offset >= end).then_some(())?;
            end = offset + self.module.layout.size_of(&ctx, ty);
            kept += end - offset;
        }
        let size = self.module.layout.size_of(&ctx, whole.value_type);
        if !ctx.is_aggregate(whole.value_type) || kept + BYTES_PER_PIECE * (fields.len() as u64 - 1) > size {
            return None;
        }
        let align = whole.align.unwrap_or(self.module.layout.preferred_align(&ctx, whole.value_type));
        let mut pieces = BTreeMap::new();
        for (offset, (ty, initial)) in fields {
            let mut piece = whole.clone();
            let described = describe_part(self.module, whole.attachments, offset, self.module.layout.size_of(&ctx, ty));
            (piece.value_type, piece.attachments) = (ty, described);
            piece.align = Some(align.at_offset(offset));
            piece.kind = GlobalKind::Variable(Variable { init: Some(initial), ..whole.as_variable()?.clone() });
            let piece = self.module.add_global(piece);
            pieces.insert(offset, self.module.address(piece));
        }
        for touch in &self.touches {
            let func = &mut self.module.bodies[touch.func];
            func.set_operand(touch.inst, address_operand(touch), pieces[&touch.field?.0]);
            drop_alias_metadata(func, touch.inst);
        }
        Some(())
    }
}

fn address_operand(load_or_store: &Touch) -> usize {
    usize::from(load_or_store.access == ModRef::WRITE)
}

/// Ranges of bytes, by their starts. Each ends where the furthest of those up to it does.
struct ByteSet(Vec<Range<u64>>);

impl ByteSet {
    fn new(mut ranges: Vec<Range<u64>>) -> ByteSet {
        ranges.sort_unstable_by_key(|range| range.start);
        let mut end = 0;
        for range in &mut ranges {
            end = range.end.max(end);
            range.end = end;
        }
        ByteSet(ranges)
    }

    fn overlaps(&self, bytes: Range<u64>) -> bool {
        let earlier = &self.0[..self.0.partition_point(|range| range.start < bytes.end)];
        earlier.last().is_some_and(|range| range.end > bytes.start)
    }
}
