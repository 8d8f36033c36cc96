//! Metadata. The schema in the IR crate drives the parsing of debug nodes.

use bstr::ByteSlice;
use scrimp_ir::{ApInt, DebugKind, DebugNode, Field, FieldType, Location, Md, MdData, Presence, Str, Type, Vocabulary};
use smallvec::SmallVec;

use super::lexer::{Kind, Token, decimal};
use super::parser::{Parsed, Parser, quote};
use crate::syntax::{Words, dwarf, is_same_word, meaning};

/// The bits of `spFlags` that were fields of their own before LLVM 8.
const OLD_SUBPROGRAM_FLAGS: Words<u64> = &[("isLocal", 4), ("isDefinition", 8), ("isOptimized", 16)];
const IS_DEFINITION: u64 = 8;

impl Parser<'_> {
    /// `!N = ...`
    pub fn node_definition(&mut self) -> Parsed<MdData> {
        self.bump();
        self.expect(b'=')?;
        let distinct = self.eat_word("distinct");
        self.node_content(distinct)
    }

    /// `!name = !{...}`
    pub fn named_metadata(&mut self) -> Parsed<Vec<Md>> {
        self.bump();
        self.expect(b'=')?;
        self.expect(b'!')?;
        let mut nodes = Vec::new();
        self.list(b"{}", |parser| parser.node().map(|node| nodes.push(node)))?;
        Ok(nodes)
    }

    /// `!kind !node`
    pub fn attachment(&mut self) -> Parsed<(Str, Md)> {
        let kind = self.expect_kind(Kind::MetaName, "the name of a metadata attachment")?;
        Ok((self.ctx.intern(kind.name().text()), self.node()?))
    }

    /// A node, by number or in place.
    #[inline]
    pub fn node(&mut self) -> Parsed<Md> {
        if self.token.kind != Kind::MetaNumber {
            return self.nested(|parser| parser.node_content(false)).map(|content| self.inline_node(content));
        }
        let token = self.bump();
        let node = node_number(token).and_then(|number| self.symbols.nodes.get(&number));
        node.copied().ok_or_else(|| self.undefined(token))
    }

    /// A node, string or constant.
    pub fn metadata(&mut self) -> Parsed<Md> {
        let content = match self.token.kind {
            Kind::Punct(b'!') if self.peek().kind == Kind::String => {
                self.bump();
                MdData::String(self.string()?)
            }
            Kind::Punct(b'!') | Kind::MetaName | Kind::MetaNumber => return self.node(),
            _ => {
                let (token, ty) = (self.token, self.value_type()?);
                self.require(ty != Type::METADATA, token, "metadata needs no type here")?;
                let cause = "only a debug record can mention a local value as metadata";
                self.require(self.token.kind != Kind::Local, self.token, cause)?;
                MdData::Const(self.constant(ty)?)
            }
        };
        Ok(self.inline_node(content))
    }

    fn optional_metadata(&mut self) -> Parsed<Option<Md>> {
        if self.eat_word("null") { Ok(None) } else { self.metadata().map(Some) }
    }

    /// Equal contents get one id, whichever thread meets them first.
    pub fn inline_node(&self, content: MdData) -> Md {
        let mut known = self.symbols.inline_nodes.lock().expect("no holder panics");
        *known.entry(content).or_insert_with_key(|content| self.view.metadata.add(content.clone()))
    }

    fn node_content(&mut self, distinct: bool) -> Parsed<MdData> {
        if self.eat(b'!') {
            return self.tuple(distinct);
        }
        let token = self.expect_kind(Kind::MetaName, "a metadata node")?;
        match &token.text[1..] {
            b"DILocation" => self.location(token, distinct).map(MdData::Location),
            b"DIExpression" => self.debug_expression(),
            name => match name.to_str().ok().and_then(DebugKind::from_name) {
                Some(kind) => self.debug_node(token, kind, distinct).map(MdData::Debug),
                None => Err(self.error(token, format!("{} is no kind of node that can stand here", quote(token.text)))),
            },
        }
    }

    fn tuple(&mut self, distinct: bool) -> Parsed<MdData> {
        let mut items = SmallVec::<[Option<Md>; 16]>::new();
        self.list(b"{}", |parser| parser.optional_metadata().map(|item| items.push(item)))?;
        Ok(MdData::Tuple { distinct, items: items[..].into() })
    }

    fn location(&mut self, token: Token, distinct: bool) -> Parsed<Location> {
        let (mut line, mut column, mut scope, mut inlined_at) = (0, 0, None, None);
        let (mut implicit_code, mut atom_group, mut atom_rank) = (false, 0, 0);
        self.list(b"()", |parser| {
            let name = parser.expect_kind(Kind::Label, "the name of a field")?;
            match name.text {
                b"line" => line = parser.integer()?,
                b"column" => column = parser.integer()?,
                b"scope" => scope = Some(parser.node()?),
                b"inlinedAt" => inlined_at = parser.optional_metadata()?,
                b"isImplicitCode" => implicit_code = parser.boolean()?,
                b"atomGroup" => atom_group = parser.integer()?,
                b"atomRank" => atom_rank = parser.integer()?,
                _ => return Err(parser.error(name, format!("`DILocation` has no field {}", quote(name.text)))),
            }
            Ok(())
        })?;
        let scope = scope.ok_or_else(|| self.error(token, "the field `scope` is missing"))?;
        Ok(Location { line, column, scope, inlined_at, distinct, implicit_code, atom_group, atom_rank })
    }

    fn debug_expression(&mut self) -> Parsed<MdData> {
        let mut words = Vec::new();
        self.list(b"()", |parser| {
            let is_encoding = parser.word().starts_with(b"DW_ATE_");
            let vocabulary = if is_encoding { Vocabulary::Encoding } else { Vocabulary::Operation };
            parser.named_number(vocabulary).map(|word| words.push(word))
        })?;
        Ok(MdData::Expression(words.into()))
    }

    fn debug_node(&mut self, token: Token, kind: DebugKind, distinct: bool) -> Parsed<DebugNode> {
        let specs = kind.fields();
        let (mut fields, mut seen, mut next) = (SmallVec::<[(usize, Field); 24]>::new(), 0u32, 0);
        let mut old_flags = IS_DEFINITION;
        self.list(b"()", |parser| {
            let name = parser.expect_kind(Kind::Label, "the name of a field")?;
            // Fields mostly come in the schema's order.
            let mut order = (next..specs.len()).chain(0..next);
            let Some(position) = order.find(|&position| is_same_word(specs[position].name, name.text)) else {
                let renamed = parser.old_field(kind, name, &mut old_flags)?;
                fields.extend(renamed.and_then(|(name, value)| Some((kind.position(name)?, value))));
                return Ok(());
            };
            parser.require(seen >> position & 1 == 0, name, "this field is given twice")?;
            (seen, next) = (seen | 1 << position, position + 1);
            parser.field(specs[position].ty).map(|value| fields.push((position, value)))
        })?;
        for (position, spec) in specs.iter().enumerate().filter(|(position, _)| seen >> position & 1 == 0) {
            match (spec.presence, spec.name) {
                (Presence::Shown, "spFlags") => fields.push((position, Field::Number(old_flags))),
                // LLVM 5 left an empty expression out.
                (Presence::Required, "expr") => {
                    fields.push((position, Field::Node(Some(self.inline_node(MdData::Expression(Box::default()))))));
                }
                (Presence::Required, name) => return Err(self.error(token, format!("the field `{name}` is missing"))),
                _ => {}
            }
        }
        Ok(DebugNode::from_positions(kind, distinct, fields))
    }

    /// Reads a field that only older versions have. Returns the field that took its place, if any.
    fn old_field(&mut self, kind: DebugKind, name: Token, flags: &mut u64) -> Parsed<Option<(&'static str, Field)>> {
        match (kind, name.text) {
            (DebugKind::Subprogram, b"variables") => return Ok(Some(("retainedNodes", self.field(FieldType::Node)?))),
            (DebugKind::CompileUnit, b"gnuPubnames") => {
                return Ok(Some(("nameTableKind", self.field(FieldType::Bool)?)));
            }
            (DebugKind::Subprogram, b"virtuality") => *flags |= self.named_number(Vocabulary::Virtuality)? & 3,
            (DebugKind::Subprogram, word) if let Some(bit) = meaning(OLD_SUBPROGRAM_FLAGS, word) => {
                *flags = if self.boolean()? { *flags | bit } else { *flags & !bit };
            }
            (DebugKind::Module, b"isysroot" | b"sysroot") | (DebugKind::Namespace, b"file" | b"line") => {
                self.bump();
            }
            _ => return Err(self.error(name, format!("`{}` has no field {}", kind.name(), quote(name.text)))),
        }
        Ok(None)
    }

    fn field(&mut self, ty: FieldType) -> Parsed<Field> {
        Ok(match ty {
            FieldType::Size | FieldType::Bound if self.token.kind != Kind::Number => {
                Field::Node(self.optional_metadata()?)
            }
            FieldType::Node => Field::Node(self.optional_metadata()?),
            FieldType::List => Field::Node(Some(self.tuple(false).map(|tuple| self.inline_node(tuple))?)),
            FieldType::String => Field::String(self.string()?),
            FieldType::Unsigned | FieldType::Size => Field::Number(self.integer()?),
            FieldType::Signed | FieldType::Bound => Field::Number(self.integer::<i64>()? as u64),
            FieldType::Bool => Field::Number(self.boolean()?.into()),
            FieldType::Enum(vocabulary) => Field::Number(self.named_number(vocabulary)?),
            FieldType::Flags(vocabulary) => {
                let mut bits = self.named_number(vocabulary)?;
                while self.eat(b'|') {
                    bits |= self.named_number(vocabulary)?;
                }
                Field::Number(bits)
            }
            FieldType::Wide => {
                let value = self.big_literal(self.token)?.ok_or_else(|| self.expected("an integer"))?;
                self.bump();
                Field::Wide(ApInt::from_bigint((value.bits() as u32 + 1).max(64), value))
            }
        })
    }

    fn boolean(&mut self) -> Parsed<bool> {
        self.eat_from(&[("true", true), ("false", false)]).ok_or_else(|| self.expected("`true` or `false`"))
    }

    fn named_number(&mut self, vocabulary: Vocabulary) -> Parsed<u64> {
        if self.token.kind == Kind::Number {
            return self.integer();
        }
        let number = dwarf::number(vocabulary, self.word());
        self.bump_if(number.is_some());
        number.ok_or_else(|| self.expected("a number or a name that this field knows"))
    }
}

/// The number in `!N`.
#[inline]
pub fn node_number(token: Token) -> Option<u32> {
    decimal(&token.text[1..])?.try_into().ok()
}
