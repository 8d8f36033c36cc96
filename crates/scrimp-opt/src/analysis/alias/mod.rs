//! Alias analysis: whether two accesses can touch the same bytes, and what an instruction may do to a location.
//!
//! Accesses are apart if they lead into different objects, if their offsets from one base keep them apart, or if their
//! type tags do. Answers take each SSA value to mean the same in both addresses, so a caller must not carry a location
//! past the definition of one of its [parts](Address::parts).

mod address;
mod object;

mod tbaa;

use rustc_hash::FxHashMap;
use scrimp_ir::{
    Align, AtomicOrdering, AttrKind, Context, Function, Inst, Intrinsic, Md, MemoryEffects, ModRef, ModuleView, Op,
    SecondaryMap, Type, TypeKind, Value,
};

pub use address::{Address, valid_bytes};
pub use object::{Object, captures};

/// How two locations lie to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    /// They share no byte.
    No,
    /// Nothing is known.
    May,
    /// They overlap, and start at different addresses.
    Partial,
    /// They start at the same address.
    Must,
}

/// Some bytes of memory.
#[derive(Clone, Debug)]
pub struct Location {
    pub address: Address,
    pub object: Object,
    /// `None` stands for any part of the object, even one before the address.
    pub size: Option<u64>,
    /// The `!tbaa` tag.
    pub tag: Option<Md>,
}

impl Location {
    /// The same bytes, whatever type they are accessed as.
    pub fn untyped(self) -> Location {
        Location { tag: None, ..self }
    }

    /// Where `inner` starts within this location, if it lies wholly inside.
    pub fn offset_of(&self, inner: &Location) -> Option<u64> {
        let offset = u64::try_from(inner.address.distance_from(&self.address)?).ok()?;
        (offset.checked_add(inner.size?)? <= self.size?).then_some(offset)
    }
}

/// A call to `memcpy`, `memmove` or `memset` that is not volatile.
#[derive(Clone, Copy, Debug)]
pub struct BlockOp {
    pub kind: Intrinsic,
    pub target: Value,
    /// The address that is copied from, or the byte to fill with.
    pub source: Value,
    /// The number of bytes, if it is constant.
    pub size: Option<u64>,
}

impl BlockOp {
    /// The operand that holds the target.
    pub const TARGET: usize = 1;
    /// The operand that holds the source.
    pub const SOURCE: usize = 2;
    /// The operand that holds the length.
    pub const LENGTH: usize = 3;

    /// Recognizes such a call.
    pub fn of(func: &Function, module: &ModuleView, inst: Inst) -> Option<BlockOp> {
        use Intrinsic::*;
        let kind = module.called_intrinsic(func, inst).filter(|kind| matches!(kind, MemCpy | MemMove | MemSet))?;
        let &[_, target, source, length, volatile] = func.operands(inst) else { return None };
        let size = func.ctx.as_int(length).and_then(|length| length.to_u64());
        func.ctx.is_zero(volatile).then_some(BlockOp { kind, target, source, size })
    }

    /// The alignment of a pointer operand of such a call.
    pub fn align(func: &Function, module: &ModuleView, inst: Inst, operand: usize) -> Align {
        let attrs = module.call_arg_attr(func, inst, operand - 1, AttrKind::Align);
        let promised = attrs.and_then(|attrs| Align::new(func.ctx.attr_int(attrs, AttrKind::Align)?));
        Address::of(func, module, func.operand(inst, operand))
            .known_align(func, module)
            .max(promised.unwrap_or(Align::ONE))
    }

    /// Whether the bytes come from memory.
    pub fn is_copy(self) -> bool {
        self.kind != Intrinsic::MemSet
    }
}

/// The pointer that a `lifetime.start` or `lifetime.end` is about. After either, its object holds nothing defined.
pub fn lifetime_subject(func: &Function, module: &ModuleView, inst: Inst) -> Option<Value> {
    let is_marker = matches!(module.called_intrinsic(func, inst)?, Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd);
    func.call_args(inst).last().copied().filter(|_| is_marker)
}

/// Whether the size of a type is known when compiling.
pub fn has_fixed_size(ctx: &Context, ty: Type) -> bool {
    let is_open = |ty| matches!(ctx.type_kind(ty), TypeKind::Vector { scalable: true, .. } | TypeKind::TargetExt(_));
    match ctx.type_kind(ty) {
        TypeKind::Struct(inner) => !inner.fields.first().is_some_and(|&field| is_open(field)),
        TypeKind::Array { element, .. } => !is_open(element),
        _ => !is_open(ty),
    }
}

/// Answers questions about one function, and remembers what it has worked out.
///
/// It stays right while instructions are moved, deleted or replaced by equal values.
pub struct AliasAnalysis<'a> {
    module: &'a ModuleView,
    /// Each with the revision of the function at which it was worked out.
    pointers: SecondaryMap<Inst, Option<(Address, Object, u64)>>,
    escaping: FxHashMap<Value, bool>,
    returns_twice: Option<bool>,
    types: tbaa::TypeTree,
}

impl<'a> AliasAnalysis<'a> {
    /// Knows nothing yet, and costs nothing until it is asked.
    pub fn new(module: &'a ModuleView) -> Self {
        let (pointers, escaping, types) = Default::default();
        Self { module, pointers, escaping, returns_twice: None, types }
    }

    /// The `size` bytes at `pointer`.
    pub fn location(&mut self, func: &Function, pointer: Value, size: Option<u64>) -> Location {
        let known = pointer.as_inst().and_then(|inst| self.pointers[inst].as_ref());
        // What flows into a phi can be replaced while the phi stays.
        let is_lasting = |address: &Address| {
            address.parts().all(|part| exists(func, part))
                && !matches!(func.def(address.base), Some((Op::Phi | Op::Select | Op::Gep(_), _)))
        };
        if let Some((address, object, _)) =
            known.filter(|(address, _, revision)| *revision == func.revision() || is_lasting(address))
        {
            return Location { address: address.clone(), object: *object, size, tag: None };
        }
        let address = Address::of(func, self.module, pointer);
        let object = Object::of(func, self.module, address.base);
        if let Some(inst) = pointer.as_inst() {
            self.pointers[inst] = Some((address.clone(), object, func.revision()));
        }
        Location { address, object, size, tag: None }
    }

    /// What a load, store or atomic update accesses.
    pub fn accessed(&mut self, func: &Function, inst: Inst) -> Option<Location> {
        let pointer = func.accessed_address(inst)?;
        let ty = match func.op(inst) {
            Op::Load(_) => func.ty(inst),
            Op::Store(_) => func.ty(func.operand(inst, 0)),
            _ => func.ty(func.operand(inst, 1)),
        };
        let ctx = &*func.ctx;
        let size = has_fixed_size(ctx, ty).then(|| self.module.layout.store_size(ctx, ty));
        let tag = ctx.find_attachment(func.attachments(inst), "tbaa");
        Some(Location { tag, ..self.location(func, pointer, size) })
    }

    /// How two locations lie to each other.
    pub fn alias(&mut self, func: &Function, first: &Location, second: &Location) -> Alias {
        let by_address = if first.address.base == second.address.base {
            compare_offsets(first, second)
        } else if self.are_different_objects(func, first.object, second.object) {
            Alias::No
        } else {
            Alias::May
        };
        match (by_address, first.tag, second.tag) {
            (Alias::May, Some(first), Some(second)) if self.types.are_disjoint(self.module, first, second) => Alias::No,
            _ => by_address,
        }
    }

    /// Whether two locations may share a byte.
    pub fn may_alias(&mut self, func: &Function, first: &Location, second: &Location) -> bool {
        self.alias(func, first, second) != Alias::No
    }

    fn are_different_objects(&mut self, func: &Function, first: Object, second: Object) -> bool {
        use Object::*;
        match (first, second) {
            (Unknown, _) | (_, Unknown) => false,
            (Foreign, other) | (other, Foreign) => self.is_private(func, other),
            (Earlier, other) | (other, Earlier) => other.local_root().is_some(),
            _ => first != second,
        }
    }

    /// Whether an object is local, and reached only through pointers that visibly derive from it.
    pub fn is_private(&mut self, func: &Function, object: Object) -> bool {
        let Some(root) = object.local_root().filter(|&root| exists(func, root)) else { return false };
        let module = self.module;
        // After `setjmp`, any call may jump back to code that uses the object.
        !self.has_call_that_returns_twice(func)
            && !*self.escaping.entry(root).or_insert_with(|| object::escapes(func, module, root))
    }

    /// Whether the function calls `setjmp` or its like, which adds edges that its blocks do not show.
    pub fn has_call_that_returns_twice(&mut self, func: &Function) -> bool {
        let module = self.module;
        let returns_twice =
            |inst| func.op(inst).call_sig().is_some() && module.call_has_attr(func, inst, AttrKind::ReturnsTwice);
        *self.returns_twice.get_or_insert_with(|| func.all_insts().any(returns_twice))
    }

    /// Whether an object never changes.
    pub fn is_constant(&self, object: Object) -> bool {
        matches!(object, Object::Global(id) if self.module[id].constant_content().is_some())
    }

    /// Whether `inst` may write to a location.
    #[inline]
    pub fn may_write(&mut self, func: &Function, inst: Inst, location: &Location) -> bool {
        !matches!(func.op(inst), Op::Load(access) if access.is_plain())
            && self.mod_ref(func, inst, location).contains(ModRef::WRITE)
    }

    /// What `inst` may do to a location. Synchronizing counts as reading and writing all that others can reach.
    #[inline]
    pub fn mod_ref(&mut self, func: &Function, inst: Inst, location: &Location) -> ModRef {
        let effect = match func.op(inst) {
            Op::Load(access) => self.access_effect(func, inst, access.ordering, ModRef::READ, location),
            Op::Store(access) => self.access_effect(func, inst, access.ordering, ModRef::WRITE, location),
            Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
                self.access_effect(func, inst, access.ordering, ModRef::all(), location)
            }
            Op::Call(..) | Op::Invoke(_) | Op::CallBr(_) => self.call_effect(func, inst, location),
            Op::Fence { .. } if self.is_private(func, location.object) => return ModRef::empty(),
            Op::Fence { .. } | Op::VaArg | Op::CatchPad | Op::CatchRet => ModRef::all(),
            _ => return ModRef::empty(),
        };
        if self.is_constant(location.object) { effect & ModRef::READ } else { effect }
    }

    fn access_effect(
        &mut self,
        func: &Function,
        inst: Inst,
        ordering: AtomicOrdering,
        own: ModRef,
        location: &Location,
    ) -> ModRef {
        if ordering > AtomicOrdering::Unordered && !self.is_private(func, location.object) {
            return ModRef::all();
        }
        let accessed = self.accessed(func, inst).expect("the instruction has an address");
        if self.may_alias(func, &accessed, location) { own } else { ModRef::empty() }
    }

    fn call_effect(&mut self, func: &Function, call: Inst, location: &Location) -> ModRef {
        let module = self.module;
        let through = |this: &mut Self, pointer, size, effect| {
            let reached = this.location(func, pointer, size);
            if this.may_alias(func, &reached, location) { effect } else { ModRef::empty() }
        };
        if let Some(op) = BlockOp::of(func, module, call) {
            let read = if op.is_copy() { through(self, op.source, op.size, ModRef::READ) } else { ModRef::empty() };
            return read | through(self, op.target, op.size, ModRef::WRITE);
        }
        if let Some(subject) = lifetime_subject(func, module, call) {
            return through(self, subject, None, ModRef::WRITE);
        }
        let effects = module.call_memory(func, call);
        let mut effect = effects.at(MemoryEffects::OTHER) | effects.at(MemoryEffects::ERRNO);
        if !effect.is_empty() && self.is_private(func, location.object) {
            effect = ModRef::empty();
        }
        // Memory of dynamic `alloca`s goes away here, whatever the attributes say.
        if module.called_intrinsic(func, call) == Some(Intrinsic::StackRestore) && location.object == Object::Foreign {
            return ModRef::all();
        }
        for (index, &argument) in func.call_args(call).iter().enumerate() {
            if func.ctx.scalar_type(func.ty(argument)).is_ptr() && !effect.contains(effects.anywhere()) {
                let allowed = argument_effect(func, module, call, index) & effects.at(MemoryEffects::ARGUMENTS);
                if !effect.contains(allowed) {
                    effect |= if func.ty(argument).is_ptr() { through(self, argument, None, allowed) } else { allowed };
                }
            }
        }
        effect
    }
}

/// What the attributes of one argument let a call do through it.
pub fn argument_effect(func: &Function, module: &ModuleView, call: Inst, index: usize) -> ModRef {
    let has = |kind| module.call_arg_attr(func, call, index, kind).is_some();
    match () {
        _ if has(AttrKind::ByVal) || has(AttrKind::ReadOnly) => ModRef::READ,
        _ if has(AttrKind::ReadNone) => ModRef::empty(),
        _ if has(AttrKind::WriteOnly) => ModRef::WRITE,
        _ => ModRef::all(),
    }
}

fn exists(func: &Function, value: Value) -> bool {
    value.as_inst().is_none_or(|inst| func.has_inst(inst))
}

/// Compares two locations of one base.
fn compare_offsets(first: &Location, second: &Location) -> Alias {
    /// Beyond this, offsets could meet by wrapping around a small address space.
    const MAX_SIZE: u64 = 1 << 30;
    let (distance, stride) = second.address.difference(&first.address);
    let sizes = first.size.zip(second.size).filter(|&(first, second)| first.max(second) <= MAX_SIZE);
    let Some((first_size, second_size)) = sizes.map(|(first, second)| (i128::from(first), i128::from(second))) else {
        return if distance == 0 && stride == 0 { Alias::Must } else { Alias::May };
    };
    if stride != 0 {
        let phase = distance.rem_euclid(stride.into());
        return if phase >= first_size && phase + second_size <= stride.into() { Alias::No } else { Alias::May };
    }
    match distance {
        _ if distance.abs() > MAX_SIZE.into() => Alias::May,
        _ if distance >= first_size || -distance >= second_size => Alias::No,
        0 => Alias::Must,
        _ => Alias::Partial,
    }
}
