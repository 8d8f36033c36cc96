//! Says in the debug information of an inlined body where it was called from.

use rustc_hash::FxHashMap;
use scrimp_ir::{Attachments, DebugRecordKind, Field, Function, Inst, Location, Md, MdData, Metadata, ModuleView};

use super::Copy;

/// Gives `copy` the locations and records of `callee`, as inlined at `call_location`.
pub(super) fn describe(
    func: &mut Function,
    callee: &Function,
    copy: &Copy,
    call_location: Option<Md>,
    module: &mut ModuleView,
) {
    let subprogram = |func: &Function| func.ctx.find_attachment(module[func.id].attachments, "dbg");
    let (scope, is_described) = (subprogram(func), subprogram(callee).is_some());
    if scope.is_none() && !is_described {
        return;
    }
    let metadata = &mut module.metadata;
    let call = call_location.and_then(|node| metadata.location(node).copied()).or(scope.map(no_line));
    // A distinct node tells this copy from another that the same line makes.
    let site = call.map(|call| metadata.add(MdData::Location(Location { distinct: true, ..call })));
    let mut relocator = Relocator { metadata, site, done: FxHashMap::default() };
    for (original, inst) in copy.pairs(callee) {
        if !func.has_inst(inst) {
            continue;
        }
        let needs_location =
            if is_described { func.op(inst).call_sig().is_some() } else { !func.is_static_alloca(inst) };
        let location = callee.location(original).and_then(|node| relocator.location(node));
        func.set_location(inst, location.or(site.filter(|_| needs_location)));
        if func.op(inst).is_terminator() {
            relocator.loop_properties(func, inst);
        }
        for mut record in callee.debug_records(original).cloned() {
            let Some(location) = relocator.location(record.location) else { break };
            record.location = location;
            if let DebugRecordKind::Assign { .. } = record.kind {
                record.kind = DebugRecordKind::Value;
            }
            for value in record.values_mut() {
                let poison = || callee.ctx.poison(callee.ty(*value)).into();
                *value = copy.value(callee.debug_value(*value)).unwrap_or_else(poison);
            }
            func.add_debug_record(inst, record);
        }
    }
}

/// The attachments for a copy of a function, which needs a subprogram of its own.
pub(super) fn copy_subprogram(module: &ModuleView, attachments: Attachments) -> Attachments {
    let ctx = &*module.ctx;
    let subprogram = ctx.find_attachment(attachments, "dbg").and_then(|node| module.metadata.debug_node(node));
    subprogram.cloned().map_or(Attachments::EMPTY, |mut copy| {
        copy.set("retainedNodes", Field::Node(None));
        ctx.attach(&[(ctx.intern("dbg"), module.metadata.add(MdData::Debug(copy)))])
    })
}

/// The place of code in `scope` that belongs to no line.
pub fn no_line(scope: Md) -> Location {
    let (distinct, implicit_code) = (false, false);
    Location { line: 0, column: 0, scope, inlined_at: None, distinct, implicit_code, atom_group: 0, atom_rank: 0 }
}

struct Relocator<'a> {
    metadata: &'a mut Metadata,
    /// `None` if the caller has no debug information, so that the callee's must go.
    site: Option<Md>,
    done: FxHashMap<Md, Md>,
}

impl Relocator<'_> {
    /// The location with the call's own at the end of its chain of `inlinedAt`.
    fn location(&mut self, node: Md) -> Option<Md> {
        let mut outer = self.site?;
        let mut chain = Vec::new();
        let mut next = Some(node);
        while let Some(link) = next {
            if let Some(&known) = self.done.get(&link) {
                outer = known;
                break;
            }
            let location = *self.metadata.location(link)?;
            chain.push((link, location));
            next = location.inlined_at;
        }
        for (link, location) in chain.into_iter().rev() {
            outer = self.metadata.add(MdData::Location(Location { inlined_at: Some(outer), ..location }));
            self.done.insert(link, outer);
        }
        Some(outer)
    }

    /// The `!llvm.loop` of a branch names itself, then the loop's first and last lines, then its properties.
    fn loop_properties(&mut self, func: &mut Function, branch: Inst) {
        let ctx = func.ctx.clone();
        let Some(old) = ctx.find_attachment(func.attachments(branch), "llvm.loop") else { return };
        let new = self.done.get(&old).copied().unwrap_or_else(|| {
            let new = self.metadata.add(MdData::Tuple { distinct: true, items: Box::default() });
            let items: Vec<Md> = self.metadata.items(old).iter().flatten().copied().collect();
            let relocate = |item: Md| match self.metadata.location(item) {
                Some(_) => self.location(item),
                None => Some(if item == old { new } else { item }),
            };
            let items = items.into_iter().filter_map(relocate).map(Some).collect();
            self.metadata[new] = MdData::Tuple { distinct: true, items };
            self.done.insert(old, new);
            new
        });
        let pairs = ctx.attached(func.attachments(branch)).iter();
        let pairs: Vec<_> = pairs.map(|&(kind, node)| (kind, if node == old { new } else { node })).collect();
        func.set_attachments(branch, ctx.attach(&pairs));
    }
}
