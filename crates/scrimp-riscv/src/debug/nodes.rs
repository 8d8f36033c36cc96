//! Gives the module's debug-information nodes their DWARF entries, on demand.
//!
//! Asking for a node's entry only reserves it. It is filled in and put into its scope later, so that long chains and
//! cycles of types need no recursion.

use std::collections::VecDeque;

use gimli::constants::*;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use scrimp_ir::{DebugKind, DebugNode, Md, ModuleView};
use scrimp_mc::dwarf::{DebugInfo, EntryId, FileId, UnitId, Value};

/// Bits of a node's `flags`.
pub mod flags {
    pub const ACCESS: u64 = 3;
    pub const FORWARD_DECLARATION: u64 = 1 << 2;
    pub const VIRTUAL: u64 = 1 << 5;
    pub const ARTIFICIAL: u64 = 1 << 6;
    pub const PROTOTYPED: u64 = 1 << 8;
    pub const VECTOR: u64 = 1 << 11;
    pub const STATIC_MEMBER: u64 = 1 << 12;
    pub const EXPORT_SYMBOLS: u64 = 1 << 15;
    pub const BIT_FIELD: u64 = 1 << 19;
    pub const NO_RETURN: u64 = 1 << 20;
    pub const ENUM_CLASS: u64 = 1 << 24;
}

pub struct Translator<'a> {
    pub module: &'a ModuleView,
    pub info: DebugInfo<'a>,
    pub units: IndexMap<Md, UnitId, FxBuildHasher>,
    /// The unit that gets the new entries which have no other home. There is one if `units` has any.
    pub unit: Option<UnitId>,
    /// Each unit has its own entry for a namespace, and only one has an entry for anything else.
    entries: FxHashMap<(Md, Option<UnitId>), EntryId>,
    pending: VecDeque<(&'a DebugNode, EntryId, Option<UnitId>)>,
    files: FxHashMap<Option<Md>, FileId>,
    /// The entries of subprograms that have addresses themselves. Other definitions are abstract.
    pub concrete: FxHashSet<EntryId>,
    /// The subprogram that each scope is in.
    owners: FxHashMap<Md, Md>,
}

/// The compile units that ask for debug information.
pub fn compile_units(module: &ModuleView) -> impl Iterator<Item = (Md, &DebugNode)> {
    let listed = module.named_metadata.get(&module.ctx.intern("llvm.dbg.cu")).into_iter().flatten();
    let units = listed.filter_map(|&id| Some((id, module.metadata.debug_node(id)?)));
    units.filter(|(_, node)| number(node, "emissionKind") != 0)
}

/// A field's number, or zero if it has none.
pub fn number(node: &DebugNode, field: &str) -> u64 {
    node.number(field).unwrap_or(0)
}

impl<'a> Translator<'a> {
    pub fn new(module: &'a ModuleView) -> Translator<'a> {
        let (info, units, entries, pending, files, concrete, owners) = Default::default();
        let mut this = Translator { module, info, units, unit: None, entries, pending, files, concrete, owners };
        for (id, node) in compile_units(module) {
            let (directory, name) = this.path(node.node("file"));
            let unit = *this.units.entry(id).or_insert_with(|| this.info.add_unit(directory));
            if this.entries.insert((id, None), this.info.root(unit)).is_none() {
                let root = this.info.root(unit);
                this.info.set(root, DW_AT_name, Value::Text(name));
                this.copy_text(root, DW_AT_producer, node, "producer");
                this.copy_number(root, DW_AT_language, node, "language");
                this.unit = Some(unit);
                for kept in this.list(node, "enums").chain(this.list(node, "retainedTypes")) {
                    this.entry(kept);
                }
                this.fill_pending();
            }
        }
        this
    }

    pub fn finish(mut self) -> DebugInfo<'a> {
        self.fill_pending();
        self.info
    }

    pub fn node(&self, id: Option<Md>) -> Option<&'a DebugNode> {
        self.module.metadata.debug_node(id?)
    }

    /// The members of a field that is a tuple, where `None` stands for `void` or for further arguments.
    pub fn items(&self, node: &DebugNode, field: &str) -> &'a [Option<Md>] {
        node.node(field).map_or(&[], |list| self.module.metadata.items(list))
    }

    pub fn list(&self, node: &DebugNode, field: &str) -> impl Iterator<Item = Md> + use<'a> {
        self.items(node, field).iter().flatten().copied()
    }

    /// The subprogram that a lexical block is in. Any other scope stands for itself.
    pub fn owner(&mut self, scope: Md) -> Md {
        let (mut blocks, mut scope) = (Vec::new(), scope);
        while let Some(node) = self.node(Some(scope))
            && matches!(node.kind(), DebugKind::LexicalBlock | DebugKind::LexicalBlockFile)
        {
            if let Some(&known) = self.owners.get(&scope) {
                scope = known;
                break;
            }
            // This also ends a cycle.
            self.owners.insert(scope, scope);
            blocks.push(scope);
            scope = node.node("scope").unwrap_or(scope);
        }
        self.owners.extend(blocks.into_iter().map(|block| (block, scope)));
        scope
    }

    /// The entry of a type, subprogram, namespace or unit.
    pub fn entry(&mut self, id: Md) -> Option<EntryId> {
        let node = self.node(Some(id))?;
        let (tag, unit) = match node.kind() {
            DebugKind::Namespace => (DW_TAG_namespace, self.unit),
            DebugKind::Subprogram => (DW_TAG_subprogram, None),
            DebugKind::SubroutineType => (DW_TAG_subroutine_type, None),
            DebugKind::BasicType | DebugKind::FixedPointType | DebugKind::DerivedType | DebugKind::CompositeType => {
                (DwTag(number(node, "tag") as u16), None)
            }
            _ => return None,
        };
        Some(*self.entries.entry((id, unit)).or_insert_with(|| {
            let entry = self.info.new_entry(tag);
            self.pending.push_back((node, entry, self.unit));
            entry
        }))
    }

    /// The entry that holds what is declared in `scope`.
    pub fn parent(&mut self, scope: Option<Md>) -> EntryId {
        let scope = scope.map(|scope| self.owner(scope));
        scope.and_then(|scope| self.entry(scope)).unwrap_or_else(|| self.root())
    }

    pub fn root(&self) -> EntryId {
        self.info.root(self.unit.expect("there is a unit"))
    }

    fn fill_pending(&mut self) {
        while let Some((node, entry, unit)) = self.pending.pop_front() {
            self.unit = unit;
            if node.kind() == DebugKind::Subprogram {
                self.subprogram(entry, node);
                continue;
            }
            let parent = self.parent(node.node("scope"));
            self.info.adopt(parent, entry);
            if node.kind() == DebugKind::Namespace {
                self.copy_text(entry, DW_AT_name, node, "name");
                self.flag(entry, DW_AT_export_symbols, number(node, "exportSymbols") != 0);
            } else {
                self.fill_type(entry, node);
            }
        }
    }

    fn path(&self, file: Option<Md>) -> (&'a [u8], &'a [u8]) {
        let text = |field| self.node(file).and_then(|node| self.text(node, field)).unwrap_or_default();
        (text("directory"), text("filename"))
    }

    /// The file that a scope or declaration is in.
    pub fn file_of(&mut self, node: Option<&DebugNode>) -> FileId {
        let id = node.and_then(|node| node.node("file"));
        self.files.get(&id).copied().unwrap_or_else(|| {
            let (directory, name) = self.path(id);
            *self.files.entry(id).or_insert(self.info.file(directory, name))
        })
    }

    fn text(&self, node: &DebugNode, field: &str) -> Option<&'a [u8]> {
        Some(self.module.ctx.text(node.string(field)?))
    }

    pub fn set(&mut self, entry: EntryId, name: DwAt, value: Option<Value<'a>>) {
        value.into_iter().for_each(|value| self.info.set(entry, name, value));
    }

    pub fn flag(&mut self, entry: EntryId, name: DwAt, holds: bool) {
        self.set(entry, name, holds.then_some(Value::Flag));
    }

    pub fn copy_text(&mut self, entry: EntryId, name: DwAt, node: &DebugNode, field: &str) {
        self.set(entry, name, self.text(node, field).map(Value::Text));
    }

    /// Leaves a zero out.
    pub fn copy_number(&mut self, entry: EntryId, name: DwAt, node: &DebugNode, field: &str) {
        self.set(entry, name, node.number(field).filter(|&number| number != 0).map(Value::Unsigned));
    }

    pub fn refer(&mut self, entry: EntryId, name: DwAt, target: Option<Md>) {
        let target = target.and_then(|target| self.entry(target));
        self.set(entry, name, target.map(Value::Entry));
    }

    /// Copies what most nodes have: names, a place in the source, an alignment and some flags.
    pub fn declare(&mut self, entry: EntryId, node: &DebugNode) {
        self.copy_text(entry, DW_AT_name, node, "name");
        self.copy_text(entry, DW_AT_linkage_name, node, "linkageName");
        if number(node, "line") != 0 {
            let file = self.file_of(Some(node));
            self.info.set(entry, DW_AT_decl_file, Value::File(file));
            self.copy_number(entry, DW_AT_decl_line, node, "line");
        }
        self.set(
            entry,
            DW_AT_alignment,
            Some(number(node, "align") / 8).filter(|&bytes| bytes > 0).map(Value::Unsigned),
        );
        let bits = number(node, "flags");
        let access = [None, Some(DW_ACCESS_private), Some(DW_ACCESS_protected), Some(DW_ACCESS_public)];
        let access = access[(bits & flags::ACCESS) as usize];
        self.set(entry, DW_AT_accessibility, access.map(|access| Value::Unsigned(access.0.into())));
        for (bit, name) in [
            (flags::ARTIFICIAL, DW_AT_artificial),
            (flags::PROTOTYPED, DW_AT_prototyped),
            (flags::VECTOR, DW_AT_GNU_vector),
            (flags::EXPORT_SYMBOLS, DW_AT_export_symbols),
            (flags::NO_RETURN, DW_AT_noreturn),
            (flags::ENUM_CLASS, DW_AT_enum_class),
        ] {
            self.flag(entry, name, bits & bit != 0);
        }
        self.template_parameters(entry, node);
    }
}
