//! A function's body: its blocks, and the names of its values.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use scrimp_ir::{Block, DebugRecord, Flags, Function, GlobalId, Md, Op, Position, Str, Type, Value, ValueKind};
use smallvec::SmallVec;

use super::lexer::{Kind, Name, Token};
use super::parser::{Parsed, Parser, quote};
use super::typing::Typed;

/// Parses one body. It is also the [`Parser`] that it wraps.
pub struct BodyParser<'p, 'a> {
    parser: &'p mut Parser<'a>,
    pub func: Function,
    locals: Locals<'a>,
    next_number: u32,
    /// The first use of each name that was not yet defined.
    forward: Vec<Token<'a>>,
    /// The operands of the instruction being read.
    pub operands: Vec<Value>,
    /// The debug records that wait for the next instruction.
    pub records: Vec<DebugRecord>,
}

/// Bounds what blank lines can make the parser set aside.
const SHORTEST_LINE: usize = 16;

type Attached = SmallVec<[(Str, Md); 4]>;

/// An instruction, apart from its operands.
pub struct Head {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
}

/// What each local name stands for. A value or block that is only used so far is in no block or has no place.
#[derive(Default)]
struct Locals<'a> {
    named: FxHashMap<Cow<'a, [u8]>, Option<Value>>,
    /// Numbers may leave gaps, so only those in proportion to the text are indices.
    dense: Vec<Option<Value>>,
    dense_limit: usize,
    sparse: FxHashMap<u32, Option<Value>>,
}

impl<'a> Locals<'a> {
    #[inline]
    fn slot(&mut self, name: Name<'a>) -> &mut Option<Value> {
        match name {
            Name::Text(text) => self.named.entry(text).or_default(),
            Name::Number(number) if number as usize >= self.dense_limit => self.sparse.entry(number).or_default(),
            Name::Number(number) => {
                if number as usize >= self.dense.len() {
                    self.dense.resize(number as usize + 64, None);
                }
                &mut self.dense[number as usize]
            }
        }
    }
}

impl<'a> Parser<'a> {
    /// A whole `define`, whose text is `text`.
    pub fn function_body(&mut self, id: GlobalId, text: &[u8]) -> Parsed<Function> {
        let (header, arg_names) = self.function_header(self.view[id].name())?;
        let mut func = Function::new(self.view.ctx.clone(), id, header.value_type);
        // Growing step by step would copy much and leave holes. The ratios are those of compiled C.
        let lines = memchr::memchr_iter(b'\n', text).count().min(text.len() / SHORTEST_LINE);
        func.reserve(lines, lines * 3 / 2, lines / 6);
        let locals = Locals { dense_limit: text.len(), ..Locals::default() };
        let (forward, operands, records) = Default::default();
        let mut body = BodyParser { parser: self, func, locals, next_number: 0, forward, operands, records };
        for label in body.parser.symbols.addressed_labels.get(&id).into_iter().flatten() {
            *body.locals.slot(label.clone()) = Some(body.func.create_block().into());
        }
        for (index, name) in arg_names.into_iter().enumerate() {
            body.define(Value::arg(index), name)?;
        }
        body.blocks()?;
        body.check_forward_references()?;
        Ok(body.func)
    }
}

impl<'a> BodyParser<'_, 'a> {
    fn blocks(&mut self) -> Parsed<()> {
        loop {
            let block = self.start_block()?;
            while !self.statement(block)? {}
            while self.eat_word("uselistorder") {
                self.typed_value()?;
                self.expect(b',')?;
                self.list(b"{}", |parser| parser.integer::<u32>().map(drop))?;
            }
            if self.eat(b'}') {
                return Ok(());
            }
        }
    }

    fn start_block(&mut self) -> Parsed<Block> {
        let token = self.token;
        let label = (token.kind == Kind::Label).then(|| self.bump());
        let name = self.name_or_number(label)?;
        let slot = self.locals.slot(name.clone());
        let block = match slot.get_or_insert_with(|| self.func.create_block().into()).kind() {
            ValueKind::Block(block) if !self.func.has_block(block) => block,
            _ => return Err(self.error(token, format!("{} already names a value or block", quote(&name.spelled())))),
        };
        self.func.append_block(block);
        self.func.set_name(block, name.text());
        Ok(block)
    }

    /// Reads an instruction or a debug record. True if it ends the block.
    fn statement(&mut self, block: Block) -> Parsed<bool> {
        let result = match self.token.kind {
            Kind::Hash => return self.debug_record().map(|()| false),
            Kind::Label | Kind::Punct(b'}') => {
                return Err(self.error(self.token, "the block before this has no terminator, such as `br` or `ret`"));
            }
            Kind::Local => Some(self.bump()),
            _ => None,
        };
        if result.is_some() {
            self.expect(b'=')?;
        }
        self.operands.clear();
        let first = self.token;
        let Some(Head { op, flags, ty }) = self.instruction()? else { return Ok(false) };
        let inst = self.func.create_inst(op, ty, &self.operands);
        self.func.set_flags(inst, flags);
        self.func.place(inst, Position::End(block));
        if self.at(b',') {
            let (location, others) = self.attachments()?;
            self.func.set_location(inst, location);
            if !others.is_empty() {
                self.func.set_attachments(inst, self.parser.ctx.attach(&others));
            }
        }
        if !self.records.is_empty() {
            self.require(op != Op::Phi, first, "a debug record cannot come before a phi")?;
            self.records.drain(..).for_each(|record| self.func.add_debug_record(inst, record));
        }
        match result {
            Some(name) if ty == Type::VOID => return Err(self.error(name, "this instruction has no result to name")),
            None if ty == Type::VOID => {}
            _ => self.define(inst.into(), result)?,
        }
        Ok(op.is_terminator())
    }

    /// The `!dbg` location and the other metadata that end an instruction.
    pub fn attachments(&mut self) -> Parsed<(Option<Md>, Attached)> {
        let (mut location, mut others) = (None, Attached::new());
        while self.eat(b',') {
            if self.token.text == b"!dbg" {
                self.bump();
                location = Some(self.node()?);
            } else {
                others.push(self.attachment()?);
            }
        }
        Ok((location, others))
    }

    /// The name that a definition gives, or else the next number.
    #[inline]
    fn name_or_number(&mut self, token: Option<Token<'a>>) -> Parsed<Name<'a>> {
        let number = match token.map(Token::name) {
            Some(Name::Text(text)) if !text.is_empty() => return Ok(Name::Text(text)),
            Some(Name::Number(number)) => number,
            _ => self.next_number,
        };
        if number < self.next_number || number == u32::MAX {
            let cause = format!("numbers must grow, and the next free one is {}", self.next_number);
            return Err(self.error(token.unwrap_or(self.token), cause));
        }
        self.next_number = number + 1;
        Ok(Name::Number(number))
    }

    #[inline]
    fn define(&mut self, value: Value, token: Option<Token<'a>>) -> Parsed<()> {
        let name = self.name_or_number(token)?;
        if let Name::Text(text) = &name {
            self.func.set_name(value, text);
        }
        let Some(earlier) = self.locals.slot(name).replace(value) else { return Ok(()) };
        let token = token.unwrap_or(self.token);
        if self.is_defined(earlier) {
            return Err(self.error(token, format!("{} is defined twice", quote(token.text))));
        }
        self.same_type(token, self.func.ty(value), self.func.ty(earlier))?;
        self.func.replace_all_uses(earlier, value);
        Ok(())
    }

    fn is_defined(&self, value: Value) -> bool {
        match value.kind() {
            ValueKind::Inst(inst) => self.func.has_inst(inst),
            ValueKind::Block(block) => self.func.has_block(block),
            ValueKind::Arg(_) | ValueKind::Const(_) => true,
        }
    }

    fn check_forward_references(&mut self) -> Parsed<()> {
        for token in std::mem::take(&mut self.forward) {
            if !(*self.locals.slot(token.name())).is_some_and(|value| self.is_defined(value)) {
                return Err(self.undefined(token));
            }
        }
        Ok(())
    }

    /// A value whose type is known.
    #[inline]
    pub fn value(&mut self, ty: Type) -> Parsed<Value> {
        if self.token.kind != Kind::Local {
            return self.constant(ty).map(Value::from);
        }
        let token = self.bump();
        let value = *self.locals.slot(token.name()).get_or_insert_with(|| {
            self.forward.push(token);
            match ty {
                Type::LABEL => self.func.create_block().into(),
                _ => self.func.create_inst(Op::Freeze, ty, &[]).into(),
            }
        });
        self.same_type(token, self.func.ty(value), ty)?;
        if value.as_block().is_some_and(|block| !self.func.has_block(block)) && self.has_addressed_labels() {
            self.forward.push(token);
        }
        Ok(value)
    }

    /// Such labels have their blocks from the start, so their first use cannot be told from the others.
    fn has_addressed_labels(&self) -> bool {
        self.symbols.addressed_labels.contains_key(&self.func.id)
    }

    /// A type, then a value of it.
    #[inline]
    pub fn typed_value(&mut self) -> Parsed<Typed> {
        let ty = self.value_type()?;
        Ok((self.value(ty)?, ty))
    }

    /// Reads a value of a known type as the next operand.
    #[inline]
    pub fn operand(&mut self, ty: Type) -> Parsed<()> {
        self.value(ty).map(|value| self.operands.push(value))
    }

    /// Reads a type and a value as the next operand.
    #[inline]
    pub fn typed_operand(&mut self) -> Parsed<Typed> {
        let token = self.token;
        let (value, ty) = self.typed_value()?;
        self.require(ty != Type::LABEL, token, "a label cannot be this operand")?;
        self.operands.push(value);
        Ok((value, ty))
    }

    /// Reads `label %name` as the next operand.
    #[inline]
    pub fn label_operand(&mut self) -> Parsed<()> {
        self.expect_word("label")?;
        self.operand(Type::LABEL)
    }

    /// Like [`Parser::list`].
    pub fn each(&mut self, [open, close]: &[u8; 2], mut element: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.expect(*open)?;
        let mut more = !self.eat(*close);
        while more {
            element(self)?;
            more = self.list_goes_on(*close)?;
        }
        Ok(())
    }

    /// Takes a comma, unless it starts the metadata that ends an instruction.
    #[inline]
    pub fn eat_inner_comma(&mut self) -> bool {
        let inner = self.at(b',') && !self.lexer.is_before_metadata();
        self.bump_if(inner)
    }
}

impl<'a> Deref for BodyParser<'_, 'a> {
    type Target = Parser<'a>;
    #[inline]
    fn deref(&self) -> &Parser<'a> {
        self.parser
    }
}

impl DerefMut for BodyParser<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.parser
    }
}
