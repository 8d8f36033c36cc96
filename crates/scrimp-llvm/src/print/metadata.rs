//! Metadata and debug records. The schema in the IR crate drives the printing of debug nodes.

use scrimp_ir::{
    Attachments, DebugNode, DebugRecord, DebugRecordKind, Field, FieldSpec, FieldType, Location, Md, MdData, Presence,
    Value, Vocabulary,
};

use super::locals::Locals;
use super::writer::Writer;
use crate::syntax::{dwarf, take_words};

impl Writer<'_> {
    /// The definitions of up to `count` nodes, from number `start` on.
    pub fn nodes(&mut self, start: usize, count: usize) {
        let nodes = &self.numbering.nodes;
        for number in start..nodes.len().min(start + count) {
            self.out.put("!").number(number).put(" = ");
            match &self.view.metadata[nodes[number]] {
                MdData::Tuple { distinct, items } => {
                    self.out.put_if(*distinct, "distinct ").put("!");
                    self.items(items);
                }
                MdData::Location(location) => self.location(location),
                MdData::Debug(node) => self.debug_node(node),
                MdData::String(_) | MdData::Const(_) | MdData::Expression(_) => unreachable!("these get no numbers"),
            }
            self.put("\n");
        }
    }

    /// Writes `separator` before each attachment.
    #[inline]
    pub fn attachments(&mut self, separator: &str, list: Attachments) {
        if list != Attachments::EMPTY {
            for &(kind, node) in self.ctx().attached(list) {
                self.out.put(separator).metadata_name(self.view.ctx.text(kind)).put(" ");
                self.metadata(node);
            }
        }
    }

    /// A reference to a node, or the content of one that is written in place.
    pub fn metadata(&mut self, node: Md) {
        if let Some(number) = self.numbering.nodes.get_index_of(&node) {
            self.out.put("!").number(number);
            return;
        }
        match &self.view.metadata[node] {
            MdData::String(text) => _ = self.put("!").string(*text),
            MdData::Const(_) if self.is_null(node) => _ = self.put("null"),
            MdData::Const(constant) => self.typed_constant(*constant),
            MdData::Expression(words) => self.debug_expression(words),
            _ => _ = self.put("!<badref>"),
        }
    }

    /// Whether a node stands for a global that was removed.
    pub fn is_null(&self, node: Md) -> bool {
        matches!(self.view.metadata[node], MdData::Const(constant) if self.is_dangling(constant))
    }

    fn optional_metadata(&mut self, node: Option<Md>) {
        match node {
            Some(node) => self.metadata(node),
            None => _ = self.put("null"),
        }
    }

    fn items(&mut self, items: &[Option<Md>]) {
        self.put("{").join(items.iter().copied(), ", ", Self::optional_metadata);
        self.put("}");
    }

    fn location(&mut self, location: &Location) {
        self.out.put_if(location.distinct, "distinct ").put("!DILocation(line: ").number(location.line);
        self.nonzero(", column: ", location.column.into());
        self.put(", scope: ").metadata(location.scope);
        if let Some(inlined_at) = location.inlined_at {
            self.put(", inlinedAt: ").metadata(inlined_at);
        }
        self.out.put_if(location.implicit_code, ", isImplicitCode: true");
        self.nonzero(", atomGroup: ", location.atom_group);
        self.nonzero(", atomRank: ", location.atom_rank.into());
        self.put(")");
    }

    fn nonzero(&mut self, opening: &str, number: u64) {
        if number != 0 {
            self.out.put(opening).number(number);
        }
    }

    fn debug_expression(&mut self, mut words: &[u64]) {
        self.put("!DIExpression(");
        while let Some(&operation) = words.split_off_first() {
            self.named_number(Vocabulary::Operation, operation);
            let arguments = words.split_off(..dwarf::argument_count(operation).min(words.len())).unwrap_or_default();
            for (index, &argument) in arguments.iter().enumerate() {
                match (operation, index) {
                    (dwarf::OP_CONVERT, 1) => self.put(", ").named_number(Vocabulary::Encoding, argument),
                    _ => _ = self.out.put(", ").number(argument),
                }
            }
            self.out.put_if(!words.is_empty(), ", ");
        }
        self.put(")");
    }

    fn debug_node(&mut self, node: &DebugNode) {
        self.out.put_if(node.distinct, "distinct ").put("!").put(node.kind().name()).put("(");
        let shown = node.fields().filter(|(spec, value)| value.is_some() || spec.presence != Presence::Elided);
        self.join(shown, ", ", |writer, (spec, value)| writer.put(spec.name).put(": ").field(node, spec, value));
        self.put(")");
    }

    fn field(&mut self, node: &DebugNode, spec: &FieldSpec, value: Option<&Field>) {
        match (spec.ty, value) {
            (FieldType::List, Some(&Field::Node(Some(tuple)))) => self.items(self.view.metadata.items(tuple)),
            (_, Some(&Field::Node(target))) => self.optional_metadata(target),
            (_, Some(&Field::String(text))) => _ = self.string(text),
            (_, Some(&Field::Number(number))) => self.number_field(spec.ty, number),
            (_, Some(Field::Wide(number))) if node.number("isUnsigned") == Some(1) => {
                self.put(&number.to_biguint().to_string());
            }
            (_, Some(Field::Wide(number))) => self.signed(number),
            (FieldType::Node, None) => _ = self.put("null"),
            (FieldType::String, None) => _ = self.put("\"\""),
            (_, None) => self.number_field(spec.ty, spec.default.unwrap_or(0)),
        }
    }

    fn number_field(&mut self, ty: FieldType, mut number: u64) {
        match ty {
            FieldType::Bool => _ = self.put(if number == 0 { "false" } else { "true" }),
            FieldType::Signed | FieldType::Bound => _ = self.out.number(number as i64),
            FieldType::Enum(vocabulary) => self.named_number(vocabulary, number),
            FieldType::Flags(vocabulary) => {
                let words = take_words(dwarf::own_words(vocabulary), &mut number);
                self.join(&words, " | ", |writer, word| _ = writer.put(word));
                if number != 0 || words.is_empty() {
                    self.out.put_if(!words.is_empty(), " | ").number(number);
                }
            }
            _ => _ = self.out.number(number),
        }
    }

    fn named_number(&mut self, vocabulary: Vocabulary, number: u64) {
        match dwarf::name(vocabulary, number) {
            Some(name) => self.out.put(name),
            None => self.out.number(number),
        };
    }

    /// A whole line.
    pub fn debug_record(&mut self, locals: &Locals, record: &DebugRecord) {
        self.put("    #dbg_").put(match record.kind {
            DebugRecordKind::Value => "value(",
            DebugRecordKind::Declare => "declare(",
            DebugRecordKind::DeclareValue => "declare_value(",
            DebugRecordKind::Label => "label(",
            DebugRecordKind::Assign { .. } => "assign(",
        });
        if record.is_list {
            self.put("!DIArgList(").join(&record.values, ", ", |writer, &value| writer.described(locals, Some(value)));
            self.put("), ");
        } else if !matches!(record.kind, DebugRecordKind::Label) {
            self.described(locals, record.values.first().copied());
            self.put(", ");
        }
        self.join([record.subject].into_iter().chain(record.expression), ", ", Self::metadata);
        if let DebugRecordKind::Assign { id, address, address_expression } = record.kind {
            self.put(", ").metadata(id);
            self.put(", ").described(locals, address);
            self.put(", ").metadata(address_expression);
        }
        self.put(", ").metadata(record.location);
        self.put(")\n");
    }

    fn described(&mut self, locals: &Locals, value: Option<Value>) {
        match value.map(|value| locals.func.debug_value(value)) {
            None => _ = self.put("!{}"),
            Some(value) if value.as_const().is_some_and(|constant| self.is_dangling(constant)) => {
                self.ty(locals.func.ty(value)).put(" poison");
            }
            Some(value) => self.typed_value(locals, value),
        }
    }
}
