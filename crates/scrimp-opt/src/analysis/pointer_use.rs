//! What the users of a pointer do with it.

use rustc_hash::FxHashSet;
use scrimp_ir::{AttrKind, Function, MemoryEffects, ModRef, ModuleView, Op, Use, Value};
use smallvec::SmallVec;

use super::alias::{BlockOp, argument_effect, lifetime_subject};

/// What becomes of a pointer, through one use or many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PointerUse {
    pub access: ModRef,
    /// The address is looked at, as by a comparison.
    pub is_compared: bool,
    /// The function returns the pointer.
    pub is_returned: bool,
    /// The pointer goes where it cannot be followed. Everything else is then true as well.
    pub escapes: bool,
}

/// The bits of one half of `captures`. The low half speaks of the result, the high half of all other ways.
const ADDRESS: u64 = 0x3;
const PROVENANCE: u64 = 0xc;

impl PointerUse {
    /// Anything may happen.
    pub const ESCAPE: PointerUse =
        PointerUse { access: ModRef::all(), is_compared: true, is_returned: true, escapes: true };

    /// What either use does.
    pub fn join(self, other: PointerUse) -> PointerUse {
        PointerUse {
            access: self.access | other.access,
            is_compared: self.is_compared || other.is_compared,
            is_returned: self.is_returned || other.is_returned,
            escapes: self.escapes || other.escapes,
        }
    }

    /// The argument of the `captures` attribute that says this, unless the pointer escapes.
    pub fn captures(self) -> Option<u64> {
        let compared = if self.is_compared { ADDRESS << 4 | ADDRESS } else { 0 };
        (!self.escapes).then_some(compared | if self.is_returned { ADDRESS | PROVENANCE } else { 0 })
    }
}

/// Calls `visit` on `uses` and on the uses of every pointer derived from them, except those that only derive one.
pub fn follow(
    func: &Function,
    module: &ModuleView,
    uses: impl IntoIterator<Item = Use>,
    mut visit: impl FnMut(Use, PointerUse),
) {
    let mut pending: SmallVec<[Use; 16]> = uses.into_iter().collect();
    let mut derived = FxHashSet::default();
    while let Some(found) = pending.pop() {
        let (usage, derives) = classify(func, module, found);
        usage.into_iter().for_each(|usage| visit(found, usage));
        if derives && derived.insert(found.inst) {
            pending.extend(func.uses(Value::from(found.inst)));
        }
    }
}

/// What one use does, and whether its result may point to the same object.
fn classify(func: &Function, module: &ModuleView, Use { inst, index }: Use) -> (Option<PointerUse>, bool) {
    let accessing = |access| PointerUse { access, ..PointerUse::default() };
    let usage = match func.op(inst) {
        Op::Gep(_) | Op::Phi | Op::Select if func.ty(inst).is_ptr() => return (None, true),
        Op::Load(access) if access.is_plain() => accessing(ModRef::READ),
        Op::Store(access) if access.is_plain() && index == 1 => accessing(ModRef::WRITE),
        Op::ICmp(_) => PointerUse { is_compared: true, ..PointerUse::default() },
        Op::Ret => PointerUse { is_returned: true, ..PointerUse::default() },
        Op::Call(..) | Op::Invoke(_) if index == 0 => accessing(ModRef::READ),
        Op::Call(..) if lifetime_subject(func, module, inst).is_some() => PointerUse::default(),
        Op::Call(..) | Op::Invoke(_) if module.is_volatile_call(func, inst) => PointerUse::ESCAPE,
        Op::Call(..) if BlockOp::of(func, module, inst).is_some() => {
            accessing(if index == 1 { ModRef::WRITE } else { ModRef::READ })
        }
        Op::Call(..) | Op::Invoke(_) if index <= func.call_args(inst).len() => {
            if module.call_arg_attr(func, inst, index - 1, AttrKind::ByVal).is_some() {
                return (Some(accessing(ModRef::READ)), false);
            }
            let sets = module.call_attributes(func, inst).map(|attributes| attributes.param(index - 1));
            let captures =
                sets.filter_map(|set| func.ctx.attr_int(set, AttrKind::Captures)).fold(!0, |all, it| all & it);
            let derives = captures & (ADDRESS | PROVENANCE) & !(captures >> 4) != 0;
            if captures >> 4 & PROVENANCE != 0 || (derives && !func.ty(inst).is_ptr()) {
                return (Some(PointerUse::ESCAPE), false);
            }
            let allowed = module.call_memory(func, inst).at(MemoryEffects::ARGUMENTS);
            let access = allowed & argument_effect(func, module, inst, index - 1);
            return (Some(PointerUse { is_compared: captures >> 4 & ADDRESS != 0, ..accessing(access) }), derives);
        }
        _ => PointerUse::ESCAPE,
    };
    (Some(usage), false)
}
