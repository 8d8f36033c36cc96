//! Names, locations and debug records. They live apart from instructions and use lists, so that they change no code.

use std::collections::LinkedList;

use bstr::BStr;
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Function;
use crate::{Block, Inst, Md, Value, ValueKind};

/// A `#dbg_` record: what a debugger should know from the next instruction on.
#[derive(Clone, Debug)]
pub struct DebugRecord {
    pub kind: DebugRecordKind,
    /// Read each through [`Function::debug_value`]. Empty for a label, and for `!{}`.
    pub values: SmallVec<[Value; 2]>,
    /// Whether the values are written as a `DIArgList`.
    pub is_list: bool,
    /// The variable or label.
    pub subject: Md,
    /// `None` for a label.
    pub expression: Option<Md>,
    pub location: Md,
}

/// Which `#dbg_` record it is.
#[derive(Clone, Copy, Debug)]
pub enum DebugRecordKind {
    Value,
    Declare,
    DeclareValue,
    Label,
    Assign { id: Md, address: Option<Value>, address_expression: Md },
}

impl DebugRecord {
    /// Every value that the record mentions.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let address =
            if let DebugRecordKind::Assign { address, .. } = &mut self.kind { address.as_mut() } else { None };
        self.values.iter_mut().chain(address)
    }

    /// Every metadata node that the record mentions.
    pub fn metadata_mut(&mut self) -> impl Iterator<Item = &mut Md> {
        let assignment = match &mut self.kind {
            DebugRecordKind::Assign { id, address_expression, .. } => Some([id, address_expression]),
            _ => None,
        };
        [&mut self.subject, &mut self.location]
            .into_iter()
            .chain(&mut self.expression)
            .chain(assignment.into_iter().flatten())
    }
}

/// A start and a length in the text of all names.
type Span = (u32, u32);

#[derive(Clone, Debug, Default)]
pub(super) struct DebugTables {
    name_text: Vec<u8>,
    inst_names: SecondaryMap<Inst, Span>,
    block_names: SecondaryMap<Block, Span>,
    arg_names: Vec<Span>,
    locations: SecondaryMap<Inst, PackedOption<Md>>,
    /// The records before each instruction. A block holds those that follow its last, until it gets another.
    records: FxHashMap<Value, LinkedList<DebugRecord>>,
    /// What replaced each value. Records are not in use lists, so they look it up when read.
    forwarded: FxHashMap<Value, Value>,
}

impl DebugTables {
    pub fn name(&self, value: Value) -> &BStr {
        let (start, len) = match value.kind() {
            ValueKind::Inst(inst) => self.inst_names[inst],
            ValueKind::Block(block) => self.block_names[block],
            ValueKind::Arg(index) => self.arg_names.get(index).copied().unwrap_or_default(),
            ValueKind::Const(_) => Span::default(),
        };
        BStr::new(&self.name_text[start as usize..][..len as usize])
    }

    pub fn set_name(&mut self, value: Value, name: &[u8]) {
        if self.name(value) == name {
            return;
        }
        let span = (self.name_text.len() as u32, name.len() as u32);
        self.name_text.extend_from_slice(name);
        match value.kind() {
            ValueKind::Inst(inst) => self.inst_names[inst] = span,
            ValueKind::Block(block) => self.block_names[block] = span,
            ValueKind::Arg(index) => {
                self.arg_names.resize(self.arg_names.len().max(index + 1), Span::default());
                self.arg_names[index] = span;
            }
            ValueKind::Const(_) => {}
        }
    }

    /// Puts the records of `from` before those of `to`.
    #[inline]
    pub fn move_records(&mut self, from: Value, to: Value) {
        if !self.records.is_empty()
            && let Some(mut moved) = self.records.remove(&from)
        {
            let target = self.records.entry(to).or_default();
            moved.append(target);
            *target = moved;
        }
    }

    #[inline]
    pub fn forward(&mut self, old: Value, new: Value) {
        if !self.records.is_empty() && old.as_block().is_none() {
            // `new` is in use again, which also keeps the chains free of cycles.
            self.forwarded.remove(&new);
            self.forwarded.insert(old, new);
        }
    }

    pub fn rename_args(&mut self, origins: &[Option<usize>], rename: impl Fn(Value) -> Value) {
        let name = |origin: &Option<usize>| origin.and_then(|old| self.arg_names.get(old).copied()).unwrap_or_default();
        self.arg_names = origins.iter().map(name).collect();
        self.map_values(rename);
    }

    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        let forwarded = std::mem::take(&mut self.forwarded);
        for value in self.records.values_mut().flatten().flat_map(DebugRecord::values_mut) {
            *value = map(follow(&forwarded, *value));
        }
    }

    pub fn map_metadata(&mut self, mut map: impl FnMut(Md) -> Md) {
        for location in self.locations.values_mut() {
            *location = location.map(&mut map).into();
        }
        for node in self.records.values_mut().flatten().flat_map(DebugRecord::metadata_mut) {
            *node = map(*node);
        }
    }
}

fn follow(forwarded: &FxHashMap<Value, Value>, mut value: Value) -> Value {
    while let Some(&next) = forwarded.get(&value) {
        value = next;
    }
    value
}

impl Function {
    /// An instruction's `!dbg` location.
    #[inline]
    pub fn location(&self, inst: Inst) -> Option<Md> {
        self.debug.locations[inst].expand()
    }

    /// Sets or clears an instruction's location.
    #[inline]
    pub fn set_location(&mut self, inst: Inst, location: Option<Md>) {
        if self.location(inst) != location {
            self.debug.locations[inst] = location.into();
        }
    }

    /// Whether any instruction has debug records.
    pub fn has_debug_records(&self) -> bool {
        !self.debug.records.is_empty()
    }

    /// The records that come just before an instruction.
    pub fn debug_records(&self, inst: Inst) -> impl Iterator<Item = &DebugRecord> {
        self.debug.records.get(&inst.into()).into_iter().flatten()
    }

    /// Adds a record just before an instruction, which must not be a phi.
    pub fn add_debug_record(&mut self, inst: Inst, record: DebugRecord) {
        self.debug.records.entry(inst.into()).or_default().push_back(record);
    }

    /// Removes the records before an instruction.
    pub fn take_debug_records(&mut self, inst: Inst) -> impl IntoIterator<Item = DebugRecord> + use<> {
        if self.has_debug_records() { self.debug.records.remove(&inst.into()) } else { None }.unwrap_or_default()
    }

    /// What a value in a debug record stands for now: its replacement, or `poison` if it is gone.
    pub fn debug_value(&self, value: Value) -> Value {
        let value = follow(&self.debug.forwarded, value);
        if value.as_inst().is_some_and(|inst| !self.has_inst(inst)) {
            self.ctx.poison(self.ty(value)).into()
        } else {
            value
        }
    }

    /// Drops all names, locations and debug records, which makes the function cheaper to copy.
    pub fn strip_debug_tables(&mut self) {
        self.debug = DebugTables::default();
    }
}
