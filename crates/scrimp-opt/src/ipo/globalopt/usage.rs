//! Everything that a module does with each of its globals.

use std::ops::Range;

use rayon::prelude::*;
use scrimp_ir::{Const, ConstKind, Function, GlobalId, Inst, ModRef, Module, ModuleView, Op, SecondaryMap, Type, Use};

use crate::Pass;
use crate::analysis::alias::{Address, BlockOp};
use crate::analysis::pointer_use::{PointerUse, follow};
use crate::ipo::globaldce::named_in_assembly;

/// The uses of one global.
#[derive(Clone, Default)]
pub struct Usage {
    pub summary: PointerUse,
    pub touches: Vec<Touch>,
}

/// An instruction that may read or write a global, or look at its address.
#[derive(Clone)]
pub struct Touch {
    pub func: GlobalId,
    pub inst: Inst,
    pub access: ModRef,
    /// It is a load, store, block copy or fill, and its pointer can lead to nothing else.
    pub is_certain: bool,
    /// The offset and type of a load or store whose address is a constant.
    pub field: Option<(u64, Type)>,
}

impl Touch {
    /// The bytes that may be accessed.
    pub fn bytes(&self, module: &ModuleView) -> Range<u64> {
        self.field.map_or(0..u64::MAX, |(offset, ty)| offset..offset + module.layout.store_size(&module.ctx, ty))
    }
}

/// The uses of every global.
pub fn survey(module: &Module) -> SecondaryMap<GlobalId, Usage> {
    let mut usages: SecondaryMap<GlobalId, Usage> = SecondaryMap::new();
    let mut escape = |id| usages[id].summary = PointerUse::ESCAPE;
    for constant in module.globals().flat_map(|(_, global)| global.operands()) {
        module.ctx.for_each_global(constant, &mut escape);
    }
    named_in_assembly(module).iter().for_each(escape);
    let found: Vec<_> = module.bodies.par_iter().map(|func| scan(func, module)).collect();
    for (id, usage, touch) in found.into_iter().flatten() {
        usages[id].summary = usages[id].summary.join(if usage.is_returned { PointerUse::ESCAPE } else { usage });
        usages[id].touches.extend(touch);
    }
    usages
}

fn scan(func: &Function, module: &ModuleView) -> Vec<(GlobalId, PointerUse, Option<Touch>)> {
    let (ctx, is_frozen) = (&*module.ctx, Pass::is_frozen(module, func.id));
    let mut found = Vec::new();
    // All mentions of a global are followed together, since they may flow into the same phis.
    let mut mentions: indexmap::IndexMap<GlobalId, Vec<Use>> = indexmap::IndexMap::new();
    for inst in func.all_insts() {
        for (index, operand) in func.operands(inst).iter().enumerate() {
            let Some(constant) = operand.as_const().filter(|&it| ctx.as_int(it).is_none()) else { continue };
            match pointee(module, constant).filter(|_| !is_frozen) {
                Some(_) if index == 0 && func.callee(inst).is_some_and(|id| module[id].as_function().is_some()) => {}
                Some(id) => mentions.entry(id).or_default().push(Use { inst, index }),
                None => ctx.for_each_global(constant, |id| found.push((id, PointerUse::ESCAPE, None))),
            }
        }
    }
    for (id, uses) in mentions {
        follow(func, module, uses, |Use { inst, index }, usage| {
            let pointer = func.operand(inst, index);
            let address = Address::of(func, module, pointer);
            let ty = match func.op(inst) {
                Op::Load(_) => Some(func.ty(inst)),
                Op::Store(_) => Some(func.ty(func.operand(inst, 0))),
                _ => None,
            };
            let is_certain =
                ctx.as_global(address.base) == Some(id) && (ty.is_some() || BlockOp::of(func, module, inst).is_some());
            let is_fixed = is_certain && pointer.is_const() && address.scaled.is_empty();
            let field = u64::try_from(address.offset).ok().zip(ty.filter(|ty| is_fixed && ty.is_scalar()));
            found.push((id, usage, Some(Touch { func: func.id, inst, access: usage.access, is_certain, field })));
        });
    }
    found
}

/// The global that a constant points into, if it mentions nothing else.
fn pointee(module: &ModuleView, mut pointer: Const) -> Option<GlobalId> {
    let ctx = &*module.ctx;
    loop {
        match &ctx.constant(pointer).kind {
            ConstKind::Global(id) => return Some(*id),
            ConstKind::Expr(expr) if matches!(expr.op, Op::Gep(_)) => {
                expr.operands[1..].iter().all(|&index| ctx.as_int(index).is_some()).then_some(())?;
                pointer = expr.operands[0];
            }
            _ => return None,
        }
    }
}
