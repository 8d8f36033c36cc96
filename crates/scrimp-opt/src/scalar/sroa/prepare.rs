//! Brings accesses into the form that partitioning understands: scalars, at addresses that no phi or select hides.

use rustc_hash::FxHashMap;
use scrimp_ir::{Align, Block, Builder, Function, Inst, ModRef, ModuleView, Op, Type, Value};
use smallvec::SmallVec;

use super::rewrite::offset_pointer;
use super::slices::{Slices, slot_behind};
use crate::analysis::alias::Address;

/// An aggregate with more members than this, at all levels together, is accessed whole.
const MAX_MEMBERS: usize = 128;
/// How far into its block a load through a phi may be.
const MAX_DISTANCE: usize = 64;

/// Returns whether anything changed. Other slots whose uses became simpler are added to `affected`.
pub fn simplify_accesses(func: &mut Function, module: &ModuleView, slices: &Slices, affected: &mut Vec<Inst>) -> bool {
    let revision = func.revision();
    if !slices.merges.iter().all(|&merge| can_load_before(func, module, merge)) {
        return false;
    }
    for &merge in &slices.merges {
        affected.extend(pointers_of(func, merge).filter_map(|pointer| slot_behind(func, module, pointer)));
        load_before(func, merge);
    }
    for slice in &slices.accesses {
        let aggregate = slice.kind.value_type().filter(|&ty| func.ctx.is_aggregate(ty));
        if let Some(leaves) = aggregate.and_then(|ty| leaves(module, ty)) {
            split_aggregate_access(func, module, slice.inst, &leaves);
        }
    }
    func.revision() != revision
}

fn pointers_of(func: &Function, merge: Inst) -> impl Iterator<Item = Value> {
    func.operands(merge).iter().copied().filter(|&operand| operand.as_block().is_none() && func.ty(operand).is_ptr())
}

/// Whether the loads through a phi or select can become a phi or select of loads.
fn can_load_before(func: &Function, module: &ModuleView, merge: Inst) -> bool {
    let Some(first) = func.users(merge).next() else { return true };
    let is_safe = |pointer| {
        let address = Address::of(func, module, pointer);
        func.users(merge).all(|load| {
            let size = module.layout.store_size(&func.ctx, func.ty(load));
            address.is_dereferenceable(func, module, size, align_of(func, load))
        })
    };
    if func.op(merge) == Op::Select {
        return pointers_of(func, merge).all(is_safe);
    }
    let is_harmless =
        |&inst: &Inst| !module.memory_access(func, inst).contains(ModRef::WRITE) && module.always_continues(func, inst);
    let opening = func.insts(func.block_of(merge)).take(MAX_DISTANCE).take_while(is_harmless);
    let early_loads = opening.filter(|&inst| func.accessed_address(inst) == Some(merge.into()));
    let has_place = |(pointer, pred): (Value, Block)| match func.op(func.terminator(pred)) {
        Op::Br => true,
        Op::CondBr | Op::Switch => is_safe(pointer),
        _ => false,
    };
    early_loads.filter(|&load| func.ty(load) == func.ty(first)).count() == func.users(merge).count()
        && func.incoming(merge).all(has_place)
}

fn align_of(func: &Function, inst: Inst) -> Align {
    func.op(inst).access().map_or(Align::ONE, |access| access.align)
}

fn load_before(func: &mut Function, merge: Inst) {
    let mut shared_phi = None;
    for load in func.users(merge).collect::<SmallVec<[Inst; 4]>>() {
        let (ty, align) = (func.ty(load), align_of(func, load));
        let value = if let (Op::Select, &[condition, if_true, if_false]) = (func.op(merge), func.operands(merge)) {
            let mut builder = Builder::before(func, load);
            let (if_true, if_false) = (builder.load(ty, if_true, align), builder.load(ty, if_false, align));
            builder.select(condition, if_true, if_false)
        } else {
            *shared_phi.get_or_insert_with(|| {
                let mut entries: Vec<(Value, Block)> = func.incoming(merge).collect();
                let mut loads = FxHashMap::default();
                for (value, pred) in &mut entries {
                    let load = || Builder::before(func, func.terminator(*pred)).load(ty, *value, align);
                    *value = *loads.entry(*pred).or_insert_with(load);
                }
                Builder::before(func, merge).phi(ty, &entries).into()
            })
        };
        func.name_after(value, load, "");
        func.replace_inst(load, value);
    }
    func.erase(merge);
}

/// A member of an aggregate that is no aggregate itself.
#[derive(Clone)]
struct Leaf {
    path: SmallVec<[u32; 4]>,
    offset: u64,
    ty: Type,
}

fn leaves(module: &ModuleView, ty: Type) -> Option<Vec<Leaf>> {
    let ctx = &*module.ctx;
    let (mut pending, mut leaves) = (vec![Leaf { path: SmallVec::new(), offset: 0, ty }], Vec::new());
    let mut budget = MAX_MEMBERS as u64;
    while let Some(outer) = pending.pop() {
        if !ctx.is_aggregate(outer.ty) {
            leaves.push(outer);
            continue;
        }
        let count = ctx.member_count(outer.ty)?;
        budget = budget.checked_sub(count)?;
        for index in (0..count).rev() {
            let path = outer.path.iter().copied().chain([index as u32]).collect();
            let offset = outer.offset + module.layout.member_offset(ctx, outer.ty, index);
            pending.push(Leaf { path, offset, ty: ctx.member_type(outer.ty, index)? });
        }
    }
    Some(leaves)
}

fn split_aggregate_access(func: &mut Function, module: &ModuleView, access: Inst, leaves: &[Leaf]) {
    let (align, address) = (align_of(func, access), func.accessed_address(access).expect("it is a load or store"));
    let is_load = matches!(func.op(access), Op::Load(_));
    let mut whole = if is_load { func.ctx.poison(func.ty(access)).into() } else { func.operand(access, 0) };
    let mut builder = Builder::before(func, access);
    for leaf in leaves {
        let (pointer, align) =
            (offset_pointer(&mut builder, module, address, leaf.offset), align.at_offset(leaf.offset));
        if is_load {
            let member = builder.load(leaf.ty, pointer, align);
            whole = builder.insert_value(whole, member, &leaf.path);
        } else {
            let member = builder.extract_value(whole, &leaf.path);
            let member = super::rewrite::simplified(builder.func, module, member);
            builder.store(member, pointer, align);
        }
    }
    if is_load {
        func.replace_all_uses(access, whole);
    }
    func.erase(access);
}
