//! The objects that pointers lead into, and whether a local object's address gets out.

use rustc_hash::FxHashSet;
use scrimp_ir::{AttrKind, ConstKind, Function, GlobalId, Inst, Intrinsic, ModuleView, Op, Use, Value, ValueKind};
use smallvec::{SmallVec, smallvec};

/// How many values are visited to find what a phi or select points into.
const MAX_VISITED: usize = 24;

/// What a pointer is derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// A slot of the frame, or a `byval` parameter. It ends with the function.
    Stack(Value),
    /// The result of a call like `malloc`.
    Fresh(Value),
    /// A `noalias` parameter.
    Restricted(Value),
    /// A variable whose definition is the one in this module.
    Global(GlobalId),
    /// Something that existed before the function was entered. Declared symbols belong here, since a linker script
    /// may put them anywhere, even on top of each other or of a variable.
    Earlier,
    /// Anything but a local object that does not escape.
    Foreign,
    /// Anything at all.
    Unknown,
}

impl Object {
    /// The object behind `base`, looking through offsets, phis and selects.
    pub fn of(func: &Function, module: &ModuleView, base: Value) -> Object {
        let mut visited: SmallVec<[Value; 8]> = smallvec![base];
        let mut object = None;
        let mut next = 0;
        while let Some(&value) = visited.get(next) {
            next += 1;
            let origins = match func.def(value) {
                Some((Op::Gep(_), [base, ..])) => std::slice::from_ref(base),
                Some((Op::Select, [_, arms @ ..])) => arms,
                Some((Op::Phi, entries)) => entries,
                _ => {
                    let leaf = Self::of_leaf(func, module, value);
                    object = Some(object.map_or(leaf, |other| leaf.join(other)));
                    continue;
                }
            };
            if visited.len() + origins.len() / 2 > MAX_VISITED {
                return Object::Unknown;
            }
            for &origin in origins.iter().filter(|origin| origin.as_block().is_none()) {
                if !visited.contains(&origin) {
                    visited.push(origin);
                }
            }
        }
        object.unwrap_or(Object::Unknown)
    }

    fn of_leaf(func: &Function, module: &ModuleView, value: Value) -> Object {
        let ctx = &*func.ctx;
        match value.kind() {
            ValueKind::Inst(inst) => {
                let is_fresh = || module.call_attributes(func, inst).any(|it| ctx.has_attr(it.ret, AttrKind::NoAlias));
                match func.op(inst) {
                    Op::Alloca { .. } if func.is_static_alloca(inst) => Object::Stack(value),
                    Op::Call(..) | Op::Invoke(_) if is_fresh() => Object::Fresh(value),
                    _ => Object::Foreign,
                }
            }
            ValueKind::Arg(index) => match module.attributes(func.id).param(index) {
                attrs if ctx.has_attr(attrs, AttrKind::ByVal) => Object::Stack(value),
                attrs if ctx.has_attr(attrs, AttrKind::NoAlias) => Object::Restricted(value),
                _ => Object::Earlier,
            },
            _ => match ctx.const_kind(value) {
                Some(&ConstKind::Global(id)) => {
                    let global = &module[id];
                    let is_defined = global.as_variable().is_some_and(|variable| variable.init.is_some());
                    if is_defined && !global.linkage.is_interposable() { Object::Global(id) } else { Object::Earlier }
                }
                _ => Object::Foreign,
            },
        }
    }

    fn join(self, other: Object) -> Object {
        use Object::*;
        match (self, other) {
            _ if self == other => self,
            (Global(_) | Earlier, Global(_) | Earlier) => Earlier,
            (Global(_) | Earlier | Foreign, Global(_) | Earlier | Foreign) => Foreign,
            _ => Unknown,
        }
    }

    /// The pointer that all accesses to a local object derive from.
    pub fn local_root(self) -> Option<Value> {
        if let Self::Stack(root) | Self::Fresh(root) | Self::Restricted(root) = self { Some(root) } else { None }
    }
}

/// Whether a pointer that is not visibly derived from `root` may come to access its object.
pub(super) fn escapes(func: &Function, module: &ModuleView, root: Value) -> bool {
    let mut pending: SmallVec<[Value; 8]> = smallvec![root];
    let mut merges = FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        for found in func.uses(pointer) {
            match func.op(found.inst) {
                Op::Gep(_) if func.ty(found.inst).is_ptr() => pending.push(found.inst.into()),
                Op::Phi | Op::Select => pending.extend(merges.insert(found.inst).then_some(Value::from(found.inst))),
                _ if captures(func, module, found) => return true,
                _ => {}
            }
        }
    }
    false
}

/// Whether an instruction may keep or pass on the right to access memory through a pointer operand.
pub fn captures(func: &Function, module: &ModuleView, operand: Use) -> bool {
    match func.op(operand.inst) {
        Op::ICmp(_) => false,
        Op::Store(access) => access.volatile || operand.index == 0,
        Op::Load(access) | Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
            access.volatile || operand.index != 0
        }
        Op::Call(..) | Op::Invoke(_) => {
            let is_argument = (1..=func.call_args(operand.inst).len()).contains(&operand.index);
            !is_argument || captures_argument(func, module, operand.inst, operand.index - 1)
        }
        _ => true,
    }
}

fn captures_argument(func: &Function, module: &ModuleView, call: Inst, index: usize) -> bool {
    use Intrinsic::*;
    /// The bits of `captures` that stand for provenance, passed on by the result or in any other way.
    const PROVENANCE: u64 = 0xcc;
    if let Some(MemCpy | MemMove | MemSet | LifetimeStart | LifetimeEnd) = module.called_intrinsic(func, call) {
        return module.is_volatile_call(func, call);
    }
    !module.call_attributes(func, call).map(|attributes| attributes.param(index)).any(|attrs| {
        func.ctx.has_attr(attrs, AttrKind::ByVal)
            || func.ctx.attr_int(attrs, AttrKind::Captures).is_some_and(|bits| bits & PROVENANCE == 0)
    })
}
