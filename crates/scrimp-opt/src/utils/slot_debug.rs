//! Keeps source variables visible when the stack slots that `#dbg_declare` names are promoted or split.

use rustc_hash::FxHashMap;
use scrimp_ir::{
    Attachments, DebugRecord, DebugRecordKind, Field, Function, Inst, Md, MdData, ModuleView, Op, Str, Type, Value,
};
use smallvec::{SmallVec, smallvec};

const DW_OP_DEREF: u64 = 0x06;
const DW_OP_LLVM_FRAGMENT: u64 = 0x1000;

/// The variables that lived in slots which are being promoted.
pub struct Declarations(FxHashMap<Inst, SmallVec<[DebugRecord; 1]>>);

impl Declarations {
    /// Removes from the function the declarations of some slots, each given with the type of its values.
    pub fn take(func: &mut Function, module: &ModuleView, slots: impl Iterator<Item = (Inst, Type)>) -> Self {
        let mut taken: FxHashMap<Inst, SmallVec<[DebugRecord; 1]>> = FxHashMap::default();
        if func.has_debug_records() {
            let types: FxHashMap<Inst, Type> = slots.collect();
            rewrite_declarations(func, |func, slot, record, kept| {
                let Some(&ty) = types.get(&slot) else { return kept.push(record) };
                let size = |ty| module.layout.size_of(&func.ctx, ty);
                let is_whole = matches!(func.op(slot), Op::Alloca { ty: declared, .. } if size(declared) == size(ty));
                if is_whole && matches!(expression(module, &record), [] | [DW_OP_DEREF] | [DW_OP_LLVM_FRAGMENT, _, _]) {
                    taken.entry(slot).or_default().push(record);
                }
            });
        }
        Self(taken)
    }

    /// Whether a variable lived in `slot`.
    pub fn has(&self, slot: Inst) -> bool {
        self.0.contains_key(&slot)
    }

    /// Says that the variables of `slot` hold `value` from just before `inst` on.
    pub fn describe(&self, func: &mut Function, slot: Inst, value: Value, inst: Inst) {
        for declaration in self.0.get(&slot).into_iter().flatten() {
            let record = DebugRecord { kind: DebugRecordKind::Value, values: smallvec![value], ..declaration.clone() };
            func.add_debug_record(inst, record);
        }
    }
}

/// A slot that took over some bytes of another.
#[derive(Clone, Copy)]
pub struct Fragment {
    pub slot: Inst,
    pub offset: u64,
    pub size: u64,
}

/// Moves declarations from slots that were split to their fragments, which may have been split again.
pub fn split_declarations(func: &mut Function, module: &ModuleView, splits: &FxHashMap<Inst, Vec<Fragment>>) {
    if splits.is_empty() || !func.has_debug_records() {
        return;
    }
    rewrite_declarations(func, |_, slot, record, kept| {
        let Some(fragments) = splits.get(&slot) else { return kept.push(record) };
        let total = size_in_bits(module, record.subject);
        let (start, bits) = match (expression(module, &record), total) {
            (&[DW_OP_LLVM_FRAGMENT, start, bits], _) => (start, bits),
            ([], Some(total)) => (0, total),
            _ => return,
        };
        let mut pending: Vec<Fragment> = fragments.iter().rev().copied().collect();
        while let Some(Fragment { slot, offset, size }) = pending.pop() {
            if let Some(inner) = splits.get(&slot) {
                pending.extend(inner.iter().rev().map(|part| Fragment { offset: offset + part.offset, ..*part }));
                continue;
            }
            let (offset, size) = (offset.saturating_mul(8), size.saturating_mul(8));
            if offset < bits {
                let size = size.min(bits - offset);
                let steps = if Some(size) == total { &[][..] } else { &[DW_OP_LLVM_FRAGMENT, start + offset, size] };
                let expression = Some(module.metadata.add(MdData::Expression(steps.into())));
                kept.push(DebugRecord { values: smallvec![slot.into()], expression, ..record.clone() });
            }
        }
    });
}

/// The attachments for a new global that takes over `size` bytes at `offset` of one that had `whole`.
pub fn describe_part(module: &ModuleView, whole: Attachments, offset: u64, size: u64) -> Attachments {
    let (offset, size) = (offset.saturating_mul(8), size.saturating_mul(8));
    let part = |&(kind, node): &(Str, Md)| {
        let mut description = module.metadata.debug_node(node)?.clone();
        let total = size_in_bits(module, description.node("var")?)?;
        let is_plain = module.metadata[description.node("expr")?] == MdData::Expression([].into());
        (is_plain && size < total && offset <= total - size).then(|| {
            let steps = module.metadata.add(MdData::Expression([DW_OP_LLVM_FRAGMENT, offset, size].into()));
            description.set("expr", Field::Node(Some(steps)));
            (kind, module.metadata.add(MdData::Debug(description)))
        })
    };
    module.ctx.attach(&module.ctx.attached(whole).iter().filter_map(part).collect::<Vec<_>>())
}

/// Replaces each declaration of a slot by the records that `rewrite` adds to the list.
fn rewrite_declarations(
    func: &mut Function,
    mut rewrite: impl FnMut(&Function, Inst, DebugRecord, &mut Vec<DebugRecord>),
) {
    let is_declaration = |record: &DebugRecord| matches!(record.kind, DebugRecordKind::Declare);
    let holders: Vec<Inst> = func.all_insts().filter(|&inst| func.debug_records(inst).any(is_declaration)).collect();
    let mut kept = Vec::new();
    for holder in holders {
        for record in func.take_debug_records(holder) {
            // A slot that was split is gone already, and only the record still names it.
            let named = record.values.first().and_then(|&value| func.debug_value(value).as_inst().or(value.as_inst()));
            match named.filter(|_| is_declaration(&record)) {
                Some(slot) => rewrite(func, slot, record, &mut kept),
                None => kept.push(record),
            }
        }
        kept.drain(..).for_each(|record| func.add_debug_record(holder, record));
    }
}

fn expression<'a>(module: &'a ModuleView, record: &DebugRecord) -> &'a [u64] {
    match record.expression.map(|node| &module.metadata[node]) {
        Some(MdData::Expression(steps)) => steps,
        _ => &[],
    }
}

/// The size of a variable, found through its typedefs and qualifiers.
fn size_in_bits(module: &ModuleView, mut node: Md) -> Option<u64> {
    const MAX_TYPEDEFS: usize = 64;
    for _ in 0..MAX_TYPEDEFS {
        let MdData::Debug(described) = &module.metadata[node] else { return None };
        if let Some(bits) = described.number("size").filter(|&bits| bits > 0) {
            return Some(bits);
        }
        node = described.node("type").or(described.node("baseType"))?;
    }
    None
}
