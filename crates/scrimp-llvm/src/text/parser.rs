//! The parser's state, and the small steps that all its rules take.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64};

use bstr::{BStr, ByteSlice};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use scrimp_ir::{Align, AttrSet, Block, ComdatKind, Context, Flags, GlobalId, Md, MdData, ModuleView, Str, Type};

use super::lexer::{Kind, Lexer, Name, Token, decimal, unescape};
use super::types::{NamedType, TypeTrace};
use crate::limits::MAX_NESTING;
use crate::syntax::{self, Words};
use crate::{ReadError, print};

/// The error is boxed so that results fit in registers.
pub type Parsed<T> = Result<T, Box<ReadError>>;

/// What the names in a file stand for, and whatever else the parsers of its items share.
#[derive(Default)]
pub struct Symbols<'a> {
    pub source: &'a [u8],
    pub types: FxHashMap<Name<'a>, NamedType>,
    pub comdats: FxHashMap<Name<'a>, ComdatKind>,
    pub attribute_groups: FxHashMap<Name<'a>, AttrSet>,
    pub globals: FxHashMap<Name<'a>, GlobalId>,
    pub nodes: FxHashMap<u32, Md>,
    /// The labels that a `blockaddress` may name. They get their function's first block ids, in this order.
    pub addressed_labels: FxHashMap<GlobalId, IndexSet<Name<'a>, FxBuildHasher>>,
    /// Metadata that is written in place.
    pub inline_nodes: Mutex<FxHashMap<MdData, Md>>,
    pub deferred: Mutex<Vec<(Range<usize>, Deferred)>>,
    /// The bytes that large constants with short spellings have taken.
    pub expanded: AtomicU64,
    /// Whether some call names an intrinsic that has no declaration.
    pub has_undeclared: AtomicBool,
}

/// A reference that can be checked only once its target has been parsed.
pub enum Deferred {
    Address(GlobalId, Type),
    Block(GlobalId, Block),
}

/// Parses one item at a time.
pub struct Parser<'a> {
    pub ctx: &'a Context,
    pub view: &'a ModuleView,
    pub symbols: &'a Symbols<'a>,
    pub token: Token<'a>,
    pub lexer: Lexer<'a>,
    pub depth: u32,
    pub trace: TypeTrace<'a>,
    /// Runs of attributes by their text, as the same few recur throughout a file.
    pub known_attributes: FxHashMap<&'a [u8], AttrSet>,
}

/// Where `part`, a slice of `source`, starts.
pub fn offset(source: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr() - source.as_ptr().addr()
}

pub fn span(source: &[u8], part: &[u8]) -> Range<usize> {
    offset(source, part)..offset(source, part) + part.len()
}

#[cold]
pub fn error_at(source: &[u8], part: &[u8], cause: impl Into<String>) -> Box<ReadError> {
    Box::new(ReadError { cause: cause.into(), span: Some(span(source, part)) })
}

/// A piece of the input for a message: short, and free of control characters.
pub fn quote(text: &[u8]) -> String {
    const MOST: usize = 60;
    let shown = text.chars().take(MOST).map(|letter| if letter.is_control() { '\u{fffd}' } else { letter });
    format!("`{}{}`", shown.collect::<String>(), if text.chars().nth(MOST).is_some() { "…" } else { "" })
}

impl<'a> Parser<'a> {
    pub fn new(view: &'a ModuleView, symbols: &'a Symbols<'a>) -> Self {
        let mut lexer = Lexer::new(&symbols.source[..0]);
        let (trace, known_attributes) = Default::default();
        Self { ctx: &view.ctx, view, symbols, token: lexer.next(), lexer, depth: 0, trace, known_attributes }
    }

    /// Applies `rule` to the text of an item, all of which it must read.
    pub fn item<T>(&mut self, text: &'a [u8], rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        (self.lexer, self.depth) = (Lexer::new(text), 0);
        self.bump();
        let result = rule(self)?;
        if self.token.kind == Kind::End { Ok(result) } else { Err(self.expected("a new top-level item")) }
    }

    #[cold]
    pub fn error(&self, token: Token, cause: impl Into<String>) -> Box<ReadError> {
        error_at(self.symbols.source, token.text, cause)
    }

    /// Fails at `token` unless `condition` holds.
    #[inline]
    pub fn require(&self, condition: bool, token: Token, cause: &str) -> Parsed<()> {
        if condition { Ok(()) } else { Err(self.error(token, cause)) }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<ReadError> {
        match self.token.kind {
            Kind::End => self.error(self.token, format!("expected {what}, but the item ends here")),
            _ => self.error(self.token, format!("expected {what}, found {}", quote(self.token.text))),
        }
    }

    #[cold]
    fn expected_text(&self, text: &[u8]) -> Box<ReadError> {
        self.expected(&quote(text))
    }

    #[cold]
    pub fn undefined(&self, token: Token) -> Box<ReadError> {
        self.error(token, format!("{} is not defined", quote(token.text)))
    }

    /// Fails at `token` unless what it starts has the expected type.
    #[inline]
    pub fn same_type(&self, token: Token, found: Type, expected: Type) -> Parsed<()> {
        if found == expected { Ok(()) } else { Err(self.error(token, type_mismatch(self.ctx, found, expected))) }
    }

    /// A type for a message.
    pub fn show(&self, ty: Type) -> String {
        quote(print::ty(self.ctx, ty).as_bytes())
    }

    pub fn defer(&self, token: Token, check: Deferred) {
        self.symbols.deferred.lock().expect("no holder panics").push((span(self.symbols.source, token.text), check));
    }

    /// Applies a rule that may recurse.
    #[inline]
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        self.check_depth(self.token, self.depth)?;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    #[inline]
    pub fn check_depth(&self, token: Token, depth: u32) -> Parsed<()> {
        if depth <= MAX_NESTING {
            return Ok(());
        }
        Err(self.error(token, format!("this nests deeper than the limit of {MAX_NESTING} levels")))
    }

    /// Moves on, and returns the token that was current.
    #[inline]
    pub fn bump(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    /// The token after the current one.
    pub fn peek(&self) -> Token<'a> {
        self.lexer.clone().next()
    }

    /// The text from `first` up to the current token.
    pub fn text_since(&self, first: Token) -> &'a [u8] {
        let source = self.symbols.source;
        &source[offset(source, first.text)..offset(source, self.token.text)]
    }

    #[inline]
    pub fn at(&self, punct: u8) -> bool {
        self.token.kind == Kind::Punct(punct)
    }

    #[inline]
    pub fn bump_if(&mut self, condition: bool) -> bool {
        if condition {
            self.bump();
        }
        condition
    }

    #[inline]
    pub fn eat(&mut self, punct: u8) -> bool {
        self.bump_if(self.at(punct))
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.bump_if(self.token.is_word(word))
    }

    #[inline(always)]
    pub fn expect(&mut self, punct: u8) -> Parsed<()> {
        if self.eat(punct) { Ok(()) } else { Err(self.expected_text(&[punct])) }
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_text(word.as_bytes())) }
    }

    #[inline]
    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Parsed<Token<'a>> {
        if self.token.kind == kind { Ok(self.bump()) } else { Err(self.expected(what)) }
    }

    /// The current token if it is a word, or else nothing.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        if self.token.kind == Kind::Word { self.token.text } else { &[] }
    }

    /// Takes a word that `lookup` knows.
    #[inline]
    pub fn eat_keyword<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = lookup(self.word().to_str().ok().filter(|word| !word.is_empty())?);
        self.bump_if(found.is_some());
        found
    }

    pub fn keyword<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>, what: &str) -> Parsed<T> {
        self.eat_keyword(lookup).ok_or_else(|| self.expected(what))
    }

    /// Takes a word of a table.
    #[inline]
    pub fn eat_from<T: Copy>(&mut self, table: Words<T>) -> Option<T> {
        let found = syntax::meaning(table, self.word());
        self.bump_if(found.is_some());
        found
    }

    /// Reads `open`, then elements with commas between them, then `close`.
    #[inline]
    pub fn list(&mut self, [open, close]: &[u8; 2], mut element: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.expect(*open)?;
        let mut more = !self.eat(*close);
        while more {
            element(self)?;
            more = self.list_goes_on(*close)?;
        }
        Ok(())
    }

    /// Takes the comma or the closing bracket after an element.
    #[inline]
    pub fn list_goes_on(&mut self, close: u8) -> Parsed<bool> {
        if self.at(b',') || self.at(close) {
            Ok(self.bump().kind == Kind::Punct(b','))
        } else {
            Err(self.expected(&format!("`,` or {}", quote(&[close]))))
        }
    }

    pub fn in_parentheses<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(b'(')?;
        let result = rule(self)?;
        self.expect(b')')?;
        Ok(result)
    }

    /// An integer that fits `T`.
    #[inline]
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let token = self.expect_kind(Kind::Number, "an integer")?;
        let value = match token.text {
            [b'-', digits @ ..] => decimal(digits).map(|magnitude| -i128::from(magnitude)),
            digits => decimal(digits).map(i128::from),
        };
        let fitting = value.and_then(|value| T::try_from(value).ok());
        fitting.ok_or_else(|| {
            self.error(token, format!("{} is not an integer in the range allowed here", quote(token.text)))
        })
    }

    pub fn string_bytes(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let text = self.expect_kind(Kind::String, "a string")?.text;
        Ok(unescape(&text[1..text.len() - 1]))
    }

    pub fn string(&mut self) -> Parsed<Str> {
        Ok(self.ctx.intern(self.string_bytes()?))
    }

    pub fn utf8_string(&mut self) -> Parsed<String> {
        let token = self.token;
        let bytes = self.string_bytes()?;
        BStr::new(&bytes).to_str().map(String::from).map_err(|_| self.error(token, "this string must be UTF-8"))
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Parsed<Align> {
        let token = self.token;
        Align::new(self.integer()?).ok_or_else(|| self.error(token, "an alignment must be a power of two up to 2^32"))
    }

    /// Any flags of an instruction or constant expression, which must be among `allowed`.
    #[inline]
    pub fn flags(&mut self, allowed: Flags) -> Parsed<Flags> {
        let mut flags = Flags::empty();
        loop {
            let token = self.token;
            let Some(flag) = self.eat_from(syntax::FLAGS) else { return Ok(flags) };
            self.require(allowed.contains(flag), token, "this operation cannot have this flag")?;
            flags |= flag;
        }
    }
}

#[cold]
pub fn type_mismatch(ctx: &Context, found: Type, expected: Type) -> String {
    let [found, expected] = [found, expected].map(|ty| quote(print::ty(ctx, ty).as_bytes()));
    format!("this has type {found}, but {expected} is expected")
}
