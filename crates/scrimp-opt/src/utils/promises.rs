//! Which flags, metadata and call attributes survive when an instruction stands in for another, or is speculated.

use scrimp_ir::{
    Access, Align, AttrKind, AttrSet, Attribute, Attributes, CallInfo, Context, Function, Inst, Location, Md, MdData,
    Metadata, ModuleView, Op, TailKind,
};

/// Attributes that only promise something, so that a call is still right without them.
const DROPPABLE: &[AttrKind] = {
    use AttrKind::*;
    &[
        NoUndef,
        Dereferenceable,
        DereferenceableOrNull,
        NonNull,
        Range,
        NoFpClass,
        NoAlias,
        Captures,
        ReadNone,
        ReadOnly,
        WriteOnly,
        Writable,
        Initializes,
        Returned,
        DeadOnReturn,
        DeadOnUnwind,
        NoFree,
        NoSync,
        NoUnwind,
        NoReturn,
        WillReturn,
        MustProgress,
        Memory,
        Cold,
        Hot,
        Align,
    ]
};

/// Attributes whose violation is undefined behaviour, and not just poison.
pub(crate) const UNDEFINED_IF_BROKEN: &[AttrKind] =
    &[AttrKind::NoUndef, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull];

/// Metadata whose violation yields poison at worst.
const HARMLESS_METADATA: &[&str] = &["range", "nonnull", "align", "fpmath", "annotation", "unpredictable", "prof"];

/// `op` without what [`merge_promises`] can reconcile. Two instructions that agree in this, in their type and in
/// their operands do the same.
pub fn bare_op(ctx: &Context, op: Op) -> Op {
    let bare_call = |sig| {
        let info = ctx.call_info(sig);
        let attrs = ctx.edit_attrs(info.attrs, |attrs| {
            for set in [&mut attrs.function, &mut attrs.ret].into_iter().chain(&mut attrs.params) {
                *set = without_promises(ctx, *set);
            }
        });
        if attrs == info.attrs { sig } else { ctx.call_sig(CallInfo { attrs, ..info.clone() }) }
    };
    match op {
        Op::Load(access) if access.is_plain() => Op::Load(Access::plain(Align::ONE)),
        Op::Store(access) if access.is_plain() => Op::Store(Access::plain(Align::ONE)),
        Op::Call(sig, TailKind::Tail) => Op::Call(bare_call(sig), TailKind::None),
        Op::Call(sig, tail) => Op::Call(bare_call(sig), tail),
        Op::Invoke(sig) => Op::Invoke(bare_call(sig)),
        other => other,
    }
}

/// Leaves `kept` only the promises that `other` makes too, and only as much of its place in the source as they share.
/// They must have the same [`bare_op`].
pub fn merge_promises(func: &mut Function, module: &ModuleView, kept: Inst, other: Inst) {
    if let Some(own) = func.location(kept).filter(|&own| Some(own) != func.location(other)) {
        func.set_location(kept, common_location(&module.metadata, own, func.location(other)));
    }
    keep_common_promises(func, module, kept, other);
}

/// The innermost inlined call that both places are in, at line 0 unless they agree there. A call keeps a scope in this
/// way, which inlining needs.
fn common_location(metadata: &Metadata, own: Md, other: Option<Md>) -> Option<Md> {
    let [own, other] = [Some(own), other].map(|start| {
        let place = |node: Option<Md>| metadata.location(node?);
        std::iter::successors(place(start), |inner| place(inner.inlined_at)).collect::<Vec<_>>()
    });
    let shared = own.iter().rev().zip(other.iter().rev()).take_while(|(own, other)| own.inlined_at == other.inlined_at);
    let (own, line) = match shared.last() {
        Some((own, other)) => (own, if (own.scope, own.line) == (other.scope, other.line) { own.line } else { 0 }),
        None => (own.last()?, 0),
    };
    let merged = Location { line, column: 0, distinct: false, atom_group: 0, atom_rank: 0, ..**own };
    Some(metadata.add(MdData::Location(merged)))
}

fn keep_common_promises(func: &mut Function, module: &ModuleView, kept: Inst, other: Inst) {
    let ctx = &*module.ctx;
    match (func.op(kept), func.op(other)) {
        (first, second) if first == second => {}
        (Op::Load(first), Op::Load(second)) if second.align < first.align => func.set_op(kept, Op::Load(second)),
        (Op::Store(first), Op::Store(second)) if second.align < first.align => func.set_op(kept, Op::Store(second)),
        (first, second) => {
            if let (Op::Call(sig, TailKind::Tail), Op::Call(_, tail)) = (first, second) {
                func.set_op(kept, Op::Call(sig, tail));
            }
            if let (Some(first), Some(second)) = (func.call_info(kept), func.call_info(other)) {
                let both = common_attributes(ctx, ctx.attributes(first.attrs), ctx.attributes(second.attrs));
                func.set_call_info(kept, CallInfo { attrs: ctx.attr_list(both), ..first.clone() });
            }
        }
    }
    merge_flags_and_metadata(func, module, kept, other);
}

/// Replaces `redundant` by `kept`, which computes the same, dominates it and stays where it is.
pub fn replace_redundant(func: &mut Function, module: &ModuleView, redundant: Inst, kept: Inst) {
    if let Op::Load(_) = func.op(kept) {
        // The alignment holds whoever uses the result.
        merge_flags_and_metadata(func, module, kept, redundant);
    } else {
        keep_common_promises(func, module, kept, redundant);
    }
    func.replace_inst(redundant, kept);
}

/// Drops what held only on the paths where `inst` used to run. What yields poison stays, since no new user sees it.
pub fn drop_promises_for_speculation(func: &mut Function, inst: Inst) {
    let ctx = &func.ctx;
    let harmless = |kind, _| HARMLESS_METADATA.iter().any(|&name| ctx.text(kind) == name);
    let attachments = ctx.filter_attachments(func.attachments(inst), harmless);
    if let Some(info) = func.call_info(inst) {
        let attrs = ctx.edit_attrs(info.attrs, |attrs| {
            for set in [&mut attrs.ret].into_iter().chain(&mut attrs.params) {
                *set = ctx.without_attrs(*set, UNDEFINED_IF_BROKEN);
            }
        });
        func.set_call_info(inst, CallInfo { attrs, ..info.clone() });
    }
    func.set_attachments(inst, attachments);
}

/// Drops what an access says about other accesses, for when it is redirected to other memory.
pub fn drop_alias_metadata(func: &mut Function, inst: Inst) {
    const KINDS: &[&str] = &["tbaa", "tbaa.struct", "alias.scope", "noalias", "invariant.load", "invariant.group"];
    let stays = |kind, _| !KINDS.iter().any(|&name| func.ctx.text(kind) == name);
    func.set_attachments(inst, func.ctx.filter_attachments(func.attachments(inst), stays));
}

/// Leaves `kept` only the flags and metadata that `other` has too.
pub fn merge_flags_and_metadata(func: &mut Function, module: &ModuleView, kept: Inst, other: Inst) {
    func.set_flags(kept, func.flags(kept) & func.flags(other));
    if func.attachments(kept) != func.attachments(other) {
        let others = module.ctx.attached(func.attachments(other));
        let shared = |kind, node| {
            others.iter().any(|&(found, twin)| found == kind && same_metadata(&module.metadata, node, twin))
        };
        func.set_attachments(kept, module.ctx.filter_attachments(func.attachments(kept), shared));
    }
}

/// `set` without the attributes that only promise something.
pub fn without_promises(ctx: &Context, set: AttrSet) -> AttrSet {
    // The alignment of a copied argument is part of the calling convention.
    let is_copied = ctx.has_attr(set, AttrKind::ByVal) || ctx.has_attr(set, AttrKind::ByRef);
    if is_copied { set } else { ctx.without_attrs(set, DROPPABLE) }
}

/// The attributes that both lists have.
pub fn common_attributes(ctx: &Context, first: &Attributes, second: &Attributes) -> Attributes {
    let common = |first: AttrSet, second: AttrSet| {
        let shared = |attribute: &&Attribute| ctx.attrs(second).contains(attribute);
        if first == second { first } else { ctx.attr_set(ctx.attrs(first).iter().filter(shared).cloned()) }
    };
    Attributes {
        function: common(first.function, second.function),
        ret: common(first.ret, second.ret),
        params: first.params.iter().zip(&second.params).map(|(&first, &second)| common(first, second)).collect(),
    }
}

/// Whether two nodes are seen to be equal within a fixed amount of work.
fn same_metadata(metadata: &Metadata, first: Md, second: Md) -> bool {
    const MAX_STEPS: usize = 256;
    let mut pending = vec![(Some(first), Some(second))];
    for _ in 0..MAX_STEPS {
        let (first, second) = match pending.pop() {
            None => return true,
            Some((first, second)) if first == second => continue,
            Some((Some(first), Some(second))) => (&metadata[first], &metadata[second]),
            Some(_) => return false,
        };
        match (first, second) {
            (MdData::Tuple { distinct: false, items: first }, MdData::Tuple { distinct: false, items: second })
                if first.len() == second.len() =>
            {
                pending.extend(first.iter().copied().zip(second.iter().copied()))
            }
            (MdData::String(_) | MdData::Const(_), _) if first == second => {}
            _ => return false,
        }
    }
    false
}
