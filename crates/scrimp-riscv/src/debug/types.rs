//! The entries of types and of their members.

use gimli::constants::*;
use scrimp_ir::{ApInt, DebugKind, DebugNode, Field, Md, MdData};
use scrimp_mc::dwarf::{EntryId, Term, Value};

use super::nodes::{Translator, flags, number};

/// How many typedefs and qualifiers are looked through for the sign of a constant.
const MAX_ALIASES: usize = 64;

fn tag(node: &DebugNode) -> DwTag {
    DwTag(number(node, "tag") as u16)
}

fn is_static_member(node: &DebugNode) -> bool {
    number(node, "flags") & flags::STATIC_MEMBER != 0
}

fn integer(value: &ApInt, is_signed: bool) -> Value<'static> {
    let narrow = if is_signed { value.to_i64().map(Value::Signed) } else { value.to_u64().map(Value::Unsigned) };
    narrow.unwrap_or_else(|| Value::Wide(value.to_le_bytes()[..].into()))
}

impl<'a> Translator<'a> {
    pub fn fill_type(&mut self, entry: EntryId, node: &'a DebugNode) {
        self.declare(entry, node);
        self.refer(entry, DW_AT_type, node.node("baseType"));
        self.copy_number(entry, DW_AT_encoding, node, "encoding");
        let is_declaration = number(node, "flags") & flags::FORWARD_DECLARATION != 0;
        self.flag(entry, DW_AT_declaration, is_declaration || is_static_member(node));
        let has_size = match node.kind() {
            DebugKind::CompositeType => tag(node) != DW_TAG_array_type && !is_declaration,
            DebugKind::DerivedType => false,
            _ => number(node, "size") != 0,
        };
        self.set(
            entry,
            DW_AT_byte_size,
            node.number("size").filter(|_| has_size).map(|bits| Value::Unsigned(bits.div_ceil(8))),
        );
        match node.kind() {
            DebugKind::SubroutineType => self.signature(entry, node),
            DebugKind::CompositeType => {
                self.refer(entry, DW_AT_containing_type, node.node("vtableHolder"));
                self.list(node, "elements").for_each(|element| self.element(entry, element));
            }
            _ if tag(node) == DW_TAG_ptr_to_member_type => {
                self.refer(entry, DW_AT_containing_type, node.node("extraData"))
            }
            _ if is_static_member(node) => {
                self.flag(entry, DW_AT_external, true);
                self.set(entry, DW_AT_const_value, self.constant(node.node("extraData"), node.node("baseType")));
            }
            _ => {}
        }
    }

    /// Adds the result and the parameters of a subroutine type.
    pub fn signature(&mut self, entry: EntryId, node: &DebugNode) {
        let Some((&result, parameters)) = self.items(node, "types").split_first() else { return };
        self.refer(entry, DW_AT_type, result);
        for &parameter in parameters {
            let tag = if parameter.is_some() { DW_TAG_formal_parameter } else { DW_TAG_unspecified_parameters };
            let child = self.info.add_child(entry, tag);
            self.refer(child, DW_AT_type, parameter);
            let is_this = self.node(parameter).is_some_and(|ty| number(ty, "flags") & flags::ARTIFICIAL != 0);
            self.flag(child, DW_AT_artificial, is_this);
        }
    }

    pub fn template_parameters(&mut self, entry: EntryId, node: &DebugNode) {
        for parameter in self.list(node, "templateParams") {
            let Some(parameter) = self.node(Some(parameter)) else { continue };
            let tag = match parameter.kind() {
                DebugKind::TemplateTypeParameter => DW_TAG_template_type_parameter,
                _ if tag(parameter) == DW_TAG_template_value_parameter => DW_TAG_template_value_parameter,
                _ => continue,
            };
            let child = self.info.add_child(entry, tag);
            self.copy_text(child, DW_AT_name, parameter, "name");
            self.refer(child, DW_AT_type, parameter.node("type"));
            self.set(child, DW_AT_const_value, self.constant(parameter.node("value"), parameter.node("type")));
        }
    }

    fn element(&mut self, parent: EntryId, id: Md) {
        let Some(node) = self.node(Some(id)) else { return };
        match node.kind() {
            DebugKind::Enumerator => {
                let entry = self.info.add_child(parent, DW_TAG_enumerator);
                self.copy_text(entry, DW_AT_name, node, "name");
                if let Some(Field::Wide(value)) = node.get("value") {
                    self.info.set(entry, DW_AT_const_value, integer(value, number(node, "isUnsigned") == 0));
                }
            }
            DebugKind::Subrange => {
                let entry = self.info.add_child(parent, DW_TAG_subrange_type);
                let bound = |field| node.number(field).map(|bound| bound as i64);
                let count = bound("count").and_then(|count| u64::try_from(count).ok());
                self.set(entry, DW_AT_lower_bound, bound("lowerBound").map(Value::Signed));
                self.set(entry, DW_AT_upper_bound, bound("upperBound").map(Value::Signed));
                self.set(entry, DW_AT_count, count.map(Value::Unsigned));
            }
            DebugKind::DerivedType
                if [DW_TAG_member, DW_TAG_inheritance].contains(&tag(node)) && !is_static_member(node) =>
            {
                self.member(parent, node);
            }
            DebugKind::CompositeType if tag(node) == DW_TAG_variant_part => self.variants(parent, node),
            // Methods, static members and nested types name their scope themselves.
            _ if node.node("scope").is_some() && tag(node) != DW_TAG_friend => drop(self.entry(id)),
            _ => {}
        }
    }

    fn member(&mut self, parent: EntryId, node: &DebugNode) -> EntryId {
        let entry = self.info.add_child(parent, tag(node));
        self.declare(entry, node);
        self.refer(entry, DW_AT_type, node.node("baseType"));
        let (bits, offset) = (number(node, "flags"), number(node, "offset"));
        if bits & flags::BIT_FIELD != 0 {
            self.copy_number(entry, DW_AT_bit_size, node, "size");
            self.info.set(entry, DW_AT_data_bit_offset, Value::Unsigned(offset));
        } else if bits & flags::VIRTUAL != 0 {
            // The offset is that of a word before the virtual table, which holds the distance to the base.
            let [before, after] = [[DW_OP_dup, DW_OP_deref, DW_OP_constu], [DW_OP_minus, DW_OP_deref, DW_OP_plus]]
                .map(|operations| operations.map(Term::Operation));
            let terms = [&before[..], &[Term::Unsigned(offset)], &after].concat();
            self.info.set(entry, DW_AT_data_member_location, Value::Expression(terms.into()));
            self.info.set(entry, DW_AT_virtuality, Value::Unsigned(DW_VIRTUALITY_virtual.0.into()));
        } else {
            self.info.set(entry, DW_AT_data_member_location, Value::Unsigned(offset / 8));
        }
        entry
    }

    /// The alternatives of a Rust enum. One without a value stands for all other values.
    fn variants(&mut self, parent: EntryId, node: &DebugNode) {
        let part = self.info.add_child(parent, DW_TAG_variant_part);
        let discriminant = self.node(node.node("discriminator"));
        let member = discriminant.map(|discriminant| self.member(part, discriminant));
        self.set(part, DW_AT_discr, member.map(Value::Entry));
        for id in self.list(node, "elements") {
            let Some(member) = self.node(Some(id)).filter(|member| tag(member) == DW_TAG_member) else { continue };
            let variant = self.info.add_child(part, DW_TAG_variant);
            let value = self.constant(member.node("extraData"), discriminant.and_then(|found| found.node("baseType")));
            self.set(variant, DW_AT_discr_value, value);
            self.member(variant, member);
        }
    }

    /// The value of a node that is an integer of the type `ty`.
    fn constant(&self, value: Option<Md>, ty: Option<Md>) -> Option<Value<'a>> {
        let MdData::Const(value) = self.module.metadata[value?] else { return None };
        Some(integer(self.module.ctx.as_int(value)?, self.is_signed(ty)))
    }

    pub fn is_signed(&self, ty: Option<Md>) -> bool {
        let is_pointer = |node: &DebugNode| tag(node) == DW_TAG_pointer_type;
        let underlying = |node: &&DebugNode| self.node(node.node("baseType")).filter(|_| !is_pointer(node));
        let basic = std::iter::successors(self.node(ty), underlying).take(MAX_ALIASES).last();
        basic.is_some_and(|basic| [DW_ATE_signed, DW_ATE_signed_char].contains(&DwAte(number(basic, "encoding") as u8)))
    }
}
