//! The entries and line rows of functions, and of the calls that were inlined into them.

use gimli::constants::*;
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{DebugKind, DebugNode, GlobalId, Location, Md};
use scrimp_mc::SymbolId;
use scrimp_mc::dwarf::{EntryId, Row, Span, Term, UnitId, Value};

use super::nodes::{Translator, number};

/// Bits of a subprogram's `spFlags`.
const VIRTUALITY: u64 = 3;
const LOCAL_TO_UNIT: u64 = 1 << 2;
const DEFINITION: u64 = 1 << 3;
const MAIN: u64 = 1 << 8;

/// The code from a label up to the next mark.
pub struct Mark {
    pub label: SymbolId,
    pub location: Option<Md>,
    /// Whether it is certain to take less than 64 KiB.
    pub is_short: bool,
}

pub struct FunctionCode {
    pub id: GlobalId,
    pub subprogram: Md,
    /// The first is the prologue, which may be empty.
    pub marks: Vec<Mark>,
    pub end: SymbolId,
}

/// A function, or a call that was inlined into it.
struct Activation {
    subprogram: Md,
    /// The position of the caller among the activations, which is an earlier one, and the call's location.
    caller: Option<(usize, Md)>,
    spans: Vec<Span>,
}

impl<'a> Translator<'a> {
    pub fn functions(&mut self, functions: &[FunctionCode]) {
        let trees: Vec<_> = functions.iter().map(|function| self.activations(function)).collect();
        // A subprogram that has code in several places gets an abstract entry for them to refer to.
        let mut shared: FxHashSet<Md> = trees.iter().flat_map(|tree| &tree[1..]).map(|call| call.subprogram).collect();
        let mut seen = FxHashSet::default();
        shared.extend(functions.iter().map(|function| function.subprogram).filter(|&id| !seen.insert(id)));
        for (function, tree) in functions.iter().zip(trees) {
            let Some(node) = self.node(Some(function.subprogram)) else { continue };
            let Some(unit) = self.unit_of(node) else { continue };
            self.unit = Some(unit);
            let rows = self.rows(function, node);
            self.info.add_sequence(unit, rows, function.end);
            let Some(mut entry) = self.entry(function.subprogram) else { continue };
            if shared.contains(&function.subprogram) {
                let parent = self.home(node);
                entry = self.info.add_child(parent, DW_TAG_subprogram);
                self.refer(entry, DW_AT_abstract_origin, Some(function.subprogram));
            }
            self.concrete.insert(entry);
            self.info.set_code(entry, &[Span { start: function.marks[0].label, end: function.end }]);
            self.info.set(entry, DW_AT_frame_base, Value::Expression([Term::Operation(DW_OP_call_frame_cfa)].into()));
            // It may have lost parameters, and may have a convention of its own.
            let is_private = self.module[function.id].linkage.is_local();
            self.set(entry, DW_AT_calling_convention, is_private.then_some(Value::Unsigned(DW_CC_nocall.0.into())));
            self.inlined_calls(entry, &tree);
        }
    }

    fn unit_of(&self, subprogram: &DebugNode) -> Option<UnitId> {
        self.units.get(&subprogram.node("unit")?).copied()
    }

    /// The parent for a definition. It is in the unit that has the code's lines, which its class may not be.
    fn home(&mut self, subprogram: &DebugNode) -> EntryId {
        let is_namespace = |&scope: &Md| self.node(Some(scope)).is_some_and(|node| node.kind() == DebugKind::Namespace);
        let scope = subprogram.node("scope").filter(is_namespace);
        self.parent(scope)
    }

    /// Fills in what does not depend on the code.
    pub fn subprogram(&mut self, entry: EntryId, node: &DebugNode) {
        let bits = number(node, "spFlags");
        let is_definition = bits & DEFINITION != 0;
        self.unit = self.unit_of(node).or(self.unit);
        let parent = if is_definition { self.home(node) } else { self.parent(node.node("scope")) };
        self.info.adopt(parent, entry);
        self.declare(entry, node);
        self.refer(entry, DW_AT_specification, node.node("declaration"));
        self.flag(entry, DW_AT_external, bits & LOCAL_TO_UNIT == 0);
        self.flag(entry, DW_AT_main_subprogram, bits & MAIN != 0);
        self.flag(entry, DW_AT_declaration, !is_definition);
        if is_definition && !self.concrete.contains(&entry) {
            self.info.set(entry, DW_AT_inline, Value::Unsigned(DW_INL_inlined.0.into()));
        }
        if bits & VIRTUALITY != 0 {
            let index = [Term::Operation(DW_OP_constu), Term::Unsigned(number(node, "virtualIndex"))];
            self.info.set(entry, DW_AT_virtuality, Value::Unsigned(bits & VIRTUALITY));
            self.info.set(entry, DW_AT_vtable_elem_location, Value::Expression(index.into()));
            self.refer(entry, DW_AT_containing_type, node.node("containingType"));
        }
        self.node(node.node("type")).into_iter().for_each(|signature| self.signature(entry, signature));
    }

    fn location(&self, id: Option<Md>) -> Option<&'a Location> {
        self.module.metadata.location(id?)
    }

    fn rows(&mut self, function: &FunctionCode, node: &DebugNode) -> Vec<Row> {
        let (first, file) = (&function.marks[0], self.file_of(Some(node)));
        let line = node.number("scopeLine").filter(|&line| line != 0).unwrap_or(number(node, "line")) as u32;
        let mut row =
            Row { address: first.label, file, line, column: 0, ends_prologue: false, is_short: first.is_short };
        let (mut rows, mut in_prologue) = (vec![row], true);
        for mark in &function.marks[1..] {
            let place = self.location(mark.location);
            let (line, column) = place.map_or((0, 0), |place| (place.line, place.column));
            let file = place.map_or(row.file, |place| self.file_of(self.node(Some(place.scope))));
            let ends_prologue = in_prologue && line != 0;
            in_prologue &= !ends_prologue;
            row = Row { address: mark.label, file, line, column, ends_prologue, is_short: mark.is_short };
            rows.push(row);
        }
        rows
    }

    /// The function itself comes first. Code without a location belongs to it alone.
    fn activations(&mut self, function: &FunctionCode) -> Vec<Activation> {
        let mut tree = vec![Activation { subprogram: function.subprogram, caller: None, spans: Vec::new() }];
        let (mut known, mut present) = (FxHashMap::default(), 0);
        let marks = function.marks.iter().map(|mark| (mark.label, mark.location));
        for (label, location) in marks.chain([(function.end, None)]) {
            let next = self.activation(location, &mut tree, &mut known);
            // Climbs from both to the caller that they share.
            let (mut left, mut entered) = (std::mem::replace(&mut present, next), next);
            while left != entered {
                let later = &mut tree[left.max(entered)];
                let caller = later.caller.map_or(0, |caller| caller.0);
                if left > entered {
                    later.spans.last_mut().expect("it was entered").end = label;
                    left = caller;
                } else {
                    later.spans.push(Span { start: label, end: label });
                    entered = caller;
                }
            }
        }
        tree
    }

    /// Finds or adds the activation that a location is in. `known` has them by subprogram and call.
    fn activation(
        &mut self,
        mut location: Option<Md>,
        tree: &mut Vec<Activation>,
        known: &mut FxHashMap<(Md, Md), usize>,
    ) -> usize {
        let (mut missing, mut position) = (Vec::new(), 0);
        while let Some(&Location { scope, inlined_at: Some(call), .. }) = self.location(location) {
            let key = (self.owner(scope), call);
            if let Some(&found) = known.get(&key) {
                position = found;
                break;
            }
            // This also ends a cycle.
            known.insert(key, 0);
            missing.push(key);
            location = Some(call);
        }
        for (subprogram, call) in missing.into_iter().rev() {
            tree.push(Activation { subprogram, caller: Some((position, call)), spans: Vec::new() });
            position = tree.len() - 1;
            known.insert((subprogram, call), position);
        }
        position
    }

    fn inlined_calls(&mut self, function: EntryId, tree: &[Activation]) {
        let mut entries = vec![function];
        for activation in tree {
            let Some((caller, call)) = activation.caller else { continue };
            let entry = self.info.add_child(entries[caller], DW_TAG_inlined_subroutine);
            entries.push(entry);
            self.refer(entry, DW_AT_abstract_origin, Some(activation.subprogram));
            self.info.set_code(entry, &activation.spans);
            if let Some(call) = self.location(Some(call)) {
                let file = self.file_of(self.node(Some(call.scope)));
                self.info.set(entry, DW_AT_call_file, Value::File(file));
                self.info.set(entry, DW_AT_call_line, Value::Unsigned(call.line.into()));
                self.info.set(entry, DW_AT_call_column, Value::Unsigned(call.column.into()));
            }
        }
    }
}
