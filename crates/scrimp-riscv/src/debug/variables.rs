//! The entries of global and static variables.

use gimli::constants as dwarf;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{DebugNode, GlobalId, Md, MdData};
use scrimp_mc::SymbolId;
use scrimp_mc::dwarf::{Term, UnitId, Value};

use super::nodes::{Translator, number};

/// `DW_OP_LLVM_fragment`, which ends an expression for some of a variable's bits.
const FRAGMENT: u64 = 0x1000;

/// A variable's address or value, or that of a part of it.
struct Place {
    terms: Vec<Term>,
    /// The offset and size of the part, in bits.
    fragment: Option<(u64, u64)>,
}

impl<'a> Translator<'a> {
    /// `symbol` tells where a global is defined.
    pub fn variables(&mut self, symbol: impl Fn(GlobalId) -> Option<SymbolId>) {
        let ctx = &self.module.ctx;
        let mut variables = IndexMap::<Md, (Option<UnitId>, Vec<Place>), FxBuildHasher>::default();
        let mut add = |description: Md, unit: Option<UnitId>, address: Option<SymbolId>| {
            let description = self.node(Some(description))?;
            let places = &mut variables.entry(description.node("var")?).or_insert((unit, Vec::new())).1;
            let MdData::Expression(operations) = &self.module.metadata[description.node("expr")?] else { return None };
            places.extend(Place::new(address, operations));
            Some(())
        };
        for (&id, &unit) in &self.units {
            for listed in self.node(Some(id)).into_iter().flat_map(|node| self.list(node, "globals")) {
                add(listed, Some(unit), None);
            }
        }
        for (id, global) in self.module.globals().filter(|(_, global)| global.thread_local.is_none()) {
            for &(_, attached) in ctx.attached(global.attachments).iter().filter(|pair| ctx.text(pair.0) == "dbg") {
                symbol(id).and_then(|address| add(attached, None, Some(address)));
            }
        }
        for (id, (unit, places)) in variables {
            self.unit = unit.or(self.unit);
            self.node(Some(id)).into_iter().zip([places]).for_each(|(node, places)| self.variable(node, places));
        }
    }

    fn variable(&mut self, node: &DebugNode, mut places: Vec<Place>) {
        let parent = self.parent(node.node("scope"));
        let entry = self.info.add_child(parent, dwarf::DW_TAG_variable);
        self.declare(entry, node);
        self.refer(entry, dwarf::DW_AT_specification, node.node("declaration"));
        self.refer(entry, dwarf::DW_AT_type, node.node("type"));
        self.flag(entry, dwarf::DW_AT_external, number(node, "isLocal") == 0);
        self.flag(entry, dwarf::DW_AT_declaration, number(node, "isDefinition") == 0);
        places.sort_by_key(|place| place.fragment);
        let (name, value) = match places.first() {
            None => return,
            Some(Place { terms, fragment: None }) => match terms[..] {
                [
                    Term::Operation(dwarf::DW_OP_constu),
                    Term::Unsigned(value),
                    Term::Operation(dwarf::DW_OP_stack_value),
                ] => {
                    let is_signed = self.is_signed(node.node("type"));
                    (
                        dwarf::DW_AT_const_value,
                        if is_signed { Value::Signed(value as i64) } else { Value::Unsigned(value) },
                    )
                }
                _ => (dwarf::DW_AT_location, Value::Expression(terms[..].into())),
            },
            Some(_) => (dwarf::DW_AT_location, Value::Expression(assemble_parts(&places).into())),
        };
        self.info.set(entry, name, value);
    }
}

impl Place {
    /// `None` if the expression has an operation that is not understood, or neither an address nor a constant.
    fn new(address: Option<SymbolId>, mut operations: &[u64]) -> Option<Place> {
        let start =
            address.into_iter().flat_map(|address| [Term::Operation(dwarf::DW_OP_addr), Term::Address(address)]);
        let mut place = Place { terms: start.collect(), fragment: None };
        while let [code, ref rest @ ..] = *operations {
            if let [FRAGMENT, offset, size] = *operations {
                place.fragment = Some((offset, size));
                break;
            }
            let operation = dwarf::DwOp(code.try_into().ok()?);
            let operand = match operation {
                dwarf::DW_OP_constu | dwarf::DW_OP_plus_uconst | dwarf::DW_OP_deref_size => {
                    Some(Term::Unsigned(*rest.first()?))
                }
                dwarf::DW_OP_consts => Some(Term::Signed(*rest.first()? as i64)),
                dwarf::DW_OP_deref
                | dwarf::DW_OP_plus
                | dwarf::DW_OP_minus
                | dwarf::DW_OP_mul
                | dwarf::DW_OP_stack_value => None,
                _ => return None,
            };
            place.terms.extend([Term::Operation(operation)].into_iter().chain(operand));
            operations = &rest[usize::from(operand.is_some())..];
        }
        matches!(
            place.terms.first(),
            Some(Term::Operation(dwarf::DW_OP_addr | dwarf::DW_OP_constu | dwarf::DW_OP_consts))
        )
        .then_some(place)
    }
}

/// One expression for sorted parts. What lies between them is unknown.
fn assemble_parts(places: &[Place]) -> Vec<Term> {
    let piece = |bits: u64| match bits % 8 {
        _ if bits == 0 => vec![],
        0 => vec![Term::Operation(dwarf::DW_OP_piece), Term::Unsigned(bits / 8)],
        _ => vec![Term::Operation(dwarf::DW_OP_bit_piece), Term::Unsigned(bits), Term::Unsigned(0)],
    };
    let (mut terms, mut done) = (Vec::new(), 0);
    for place in places {
        if let Some((offset, size)) = place.fragment.filter(|fragment| fragment.0 >= done) {
            terms.extend([piece(offset - done), place.terms.clone(), piece(size)].concat());
            done = offset.saturating_add(size);
        }
    }
    terms
}
