//! The accesses to a stack slot, each with the bytes that it touches.

use scrimp_ir::{Function, Inst, ModuleView, Op, Type, Use, Value};

use crate::analysis::alias::{Address, BlockOp, has_fixed_size, lifetime_subject, valid_bytes};

/// What an access does to the slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Load(Type),
    Store(Type),
    Fill,
    CopyIn,
    CopyOut,
}

impl Kind {
    pub fn reads(self) -> bool {
        matches!(self, Kind::Load(_) | Kind::CopyOut)
    }

    /// The type of a load or store.
    pub fn value_type(self) -> Option<Type> {
        if let Kind::Load(ty) | Kind::Store(ty) = self { Some(ty) } else { None }
    }
}

/// One access to the bytes `start..end`.
#[derive(Clone, Copy)]
pub struct Slice {
    pub inst: Inst,
    pub kind: Kind,
    pub start: u64,
    pub end: u64,
}

/// Every use of a slot's address.
#[derive(Default)]
pub struct Slices {
    pub size: u64,
    pub accesses: Vec<Slice>,
    /// Phis and selects that an address flows into, and that are only loaded from.
    pub merges: Vec<Inst>,
    pub lifetime_markers: Vec<Inst>,
    /// What goes away with the slot: address arithmetic, and accesses of no bytes.
    pub leftovers: Vec<Inst>,
}

impl Slices {
    /// `None` if the address escapes, an offset is variable or out of bounds, or an access is volatile or atomic.
    pub fn of(func: &Function, module: &ModuleView, alloca: Inst) -> Option<Slices> {
        let Op::Alloca { swifterror: false, .. } = func.op(alloca) else { return None };
        let mut slices = Slices { size: valid_bytes(func, module, alloca.into())?, ..Slices::default() };
        let mut pending = vec![(alloca, 0i64)];
        while let Some((pointer, offset)) = pending.pop() {
            for found in func.uses(pointer) {
                match func.op(found.inst) {
                    Op::Gep(source) if func.ty(found.inst).is_ptr() => {
                        let step = module.layout.gep_offset(&func.ctx, source, &func.operands(found.inst)[1..])?;
                        let offset = offset.checked_add(step.constant).filter(|_| step.scaled.is_empty())?;
                        pending.push((found.inst, offset));
                        slices.leftovers.push(found.inst);
                    }
                    Op::Phi | Op::Select if func.users(found.inst).all(|user| is_plain_load(func, user)) => {
                        slices.merges.push(found.inst)
                    }
                    _ => slices.add_access(func, module, found, offset)?,
                }
            }
        }
        // Pieces of a copy within the slot could overwrite what later pieces read.
        let mut copies: Vec<Inst> =
            slices.accesses.iter().filter(|slice| slice.kind.value_type().is_none()).map(|slice| slice.inst).collect();
        copies.sort_unstable();
        slices.merges.sort_unstable();
        slices.merges.dedup();
        copies.windows(2).all(|pair| pair[0] != pair[1]).then_some(slices)
    }

    fn add_access(&mut self, func: &Function, module: &ModuleView, found: Use, offset: i64) -> Option<()> {
        let inst = found.inst;
        let size_of = |ty| has_fixed_size(&func.ctx, ty).then(|| module.layout.store_size(&func.ctx, ty));
        let (kind, size) = match func.op(inst) {
            Op::Load(access) if access.is_plain() => (Kind::Load(func.ty(inst)), size_of(func.ty(inst))?),
            Op::Store(access) if access.is_plain() && found.index == 1 => {
                let ty = func.ty(func.operand(inst, 0));
                (Kind::Store(ty), size_of(ty)?)
            }
            Op::Call(..) if lifetime_subject(func, module, inst).is_some() => {
                self.lifetime_markers.push(inst);
                return Some(());
            }
            _ => match BlockOp::of(func, module, inst)? {
                op if !op.is_copy() => (Kind::Fill, op.size?),
                op if found.index == BlockOp::TARGET => (Kind::CopyIn, op.size?),
                op => (Kind::CopyOut, op.size?),
            },
        };
        let start = u64::try_from(offset).ok()?;
        let end = start.checked_add(size).filter(|&end| end <= self.size)?;
        if size > 0 {
            self.accesses.push(Slice { inst, kind, start, end });
        } else {
            self.leftovers.push(inst);
        }
        Some(())
    }
}

fn is_plain_load(func: &Function, inst: Inst) -> bool {
    matches!(func.op(inst), Op::Load(access) if access.is_plain())
}

/// The stack slot that a pointer leads into.
pub fn slot_behind(func: &Function, module: &ModuleView, pointer: Value) -> Option<Inst> {
    Address::of(func, module, pointer).base.as_inst().filter(|&base| func.is_static_alloca(base))
}
