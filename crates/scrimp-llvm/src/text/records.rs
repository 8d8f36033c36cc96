//! Debug records, and the `llvm.dbg.*` calls that stood for them before LLVM 19.
//!
//! The calls become records as they are read, because nothing else in the IR can hold a local value as metadata.

use gimli::constants::DW_OP_deref;
use scrimp_ir::{DebugRecord, DebugRecordKind, Md, MdData, Type, Value};
use smallvec::SmallVec;

use super::body::BodyParser;
use super::lexer::{Kind, Token};
use super::parser::{Parsed, quote};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Record,
    /// Each operand follows the word `metadata`, and the location follows the call.
    Intrinsic,
}

impl BodyParser<'_, '_> {
    /// `#dbg_KIND(...)`
    pub fn debug_record(&mut self) -> Parsed<()> {
        let token = self.bump();
        let mut record =
            self.record_operands(token, token.text.strip_prefix(b"#dbg_").unwrap_or_default(), Form::Record)?;
        self.expect(b',')?;
        record.location = self.node()?;
        self.expect(b')')?;
        self.records.push(record);
        Ok(())
    }

    /// A call of `@llvm.dbg.KIND`, from the callee on.
    pub fn debug_intrinsic(&mut self) -> Parsed<()> {
        let token = self.bump();
        let name = &token.text["@llvm.dbg.".len()..];
        let mut record = self.record_operands(token, if name == b"addr" { b"value" } else { name }, Form::Intrinsic)?;
        self.expect(b')')?;
        self.function_attributes()?;
        if name == b"addr" {
            record.expression = record.expression.map(|expression| self.dereferenced(expression));
        }
        // Without a location the call describes nothing that a debugger could show.
        if let (Some(location), _) = self.attachments()? {
            self.records.push(DebugRecord { location, ..record });
        }
        Ok(())
    }

    /// A record with all but its location.
    fn record_operands(&mut self, token: Token, name: &[u8], form: Form) -> Parsed<DebugRecord> {
        let mut kind = match name {
            b"value" | b"assign" => DebugRecordKind::Value,
            b"declare" => DebugRecordKind::Declare,
            b"declare_value" => DebugRecordKind::DeclareValue,
            b"label" => DebugRecordKind::Label,
            _ => return Err(self.error(token, format!("{} is no kind of debug record", quote(token.text)))),
        };
        self.before_operand(b'(', form)?;
        let mut values = SmallVec::<[Value; 2]>::new();
        if name == b"label" {
            let subject = self.node()?;
            return Ok(DebugRecord { kind, values, is_list: false, subject, expression: None, location: subject });
        }
        let is_list = self.token.text == b"!DIArgList";
        if self.bump_if(is_list) {
            self.each(b"()", |body| body.described_value().map(|value| values.extend(value)))?;
        } else {
            values.extend(self.described_value()?);
        }
        // LLVM 5 had an offset here. Any but zero has no meaning now, so the value counts as lost.
        if form == Form::Intrinsic && self.peek().is_word("i64") && self.eat(b',') {
            let offset = self.typed_constant()?;
            values.retain(|_| self.ctx.is_zero(offset));
        }
        let (subject, expression) = (self.next_node(form)?, Some(self.next_node(form)?));
        if name == b"assign" {
            let id = self.next_node(form)?;
            self.before_operand(b',', form)?;
            let address = self.described_value()?;
            kind = DebugRecordKind::Assign { id, address, address_expression: self.next_node(form)? };
        }
        Ok(DebugRecord { kind, values, is_list, subject, expression, location: subject })
    }

    fn before_operand(&mut self, punct: u8, form: Form) -> Parsed<()> {
        self.expect(punct)?;
        if form == Form::Intrinsic { self.expect_word("metadata") } else { Ok(()) }
    }

    fn next_node(&mut self, form: Form) -> Parsed<Md> {
        self.before_operand(b',', form)?;
        self.node()
    }

    /// A typed value, or the empty node that stands for a lost one.
    fn described_value(&mut self) -> Parsed<Option<Value>> {
        if self.at(b'!') || self.token.kind == Kind::MetaNumber {
            return self.node().map(|_| None);
        }
        let (token, (value, ty)) = (self.token, self.typed_value()?);
        self.require(ty != Type::LABEL, token, "a debug record cannot describe a label")?;
        Ok(Some(value))
    }

    /// An expression with a `DW_OP_deref` after its operations, and before any fragment.
    fn dereferenced(&self, expression: Md) -> Md {
        let MdData::Expression(words) = &self.view.metadata[expression] else { return expression };
        let end =
            if let [.., crate::syntax::dwarf::OP_FRAGMENT, _, _] = words[..] { words.len() - 3 } else { words.len() };
        self.inline_node(MdData::Expression([&words[..end], &[DW_OP_deref.0.into()], &words[end..]].concat().into()))
    }
}
