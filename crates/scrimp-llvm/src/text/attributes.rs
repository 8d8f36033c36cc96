//! Attributes and calling conventions. Old spellings that have no place in the IR become their successors here.

use bstr::ByteSlice;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use scrimp_ir::{AttrKind, AttrSet, AttrValue, Attribute, CallConv, MemoryEffects, Str, Type};
use smallvec::SmallVec;

use super::lexer::{Kind, decimal};
use super::parser::{Parsed, Parser};
use crate::syntax::{self, Words};
use crate::upgrade::{self, OldMemoryAttributes};

type Found = SmallVec<[Attribute; 4]>;

impl Parser<'_> {
    /// `attributes #N = { ... }`
    pub fn attribute_group(&mut self) -> Parsed<AttrSet> {
        self.bump();
        self.expect_kind(Kind::Hash, "the number of an attribute group")?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let set = self.function_attributes()?;
        if self.eat(b'}') { Ok(set) } else { Err(self.expected("an attribute or `}`")) }
    }

    /// Any attributes of a parameter or result. `pointee` is what it points to, if its type says so.
    #[inline]
    pub fn value_attributes(&mut self, pointee: Option<Type>) -> Parsed<AttrSet> {
        if !matches!(self.token.kind, Kind::Word | Kind::String) {
            return Ok(AttrSet::EMPTY);
        }
        let (first, mut found) = (self.token, Found::new());
        while let Some(attribute) = self.attribute(pointee)? {
            found.push(attribute);
        }
        if found.is_empty() {
            return Ok(AttrSet::EMPTY);
        }
        if pointee.is_some() {
            return Ok(self.ctx.attr_set(found));
        }
        let (ctx, text) = (self.ctx, self.text_since(first));
        Ok(*self.known_attributes.entry(text).or_insert_with(|| ctx.attr_set(found)))
    }

    /// Any attributes of a function, call or variable, in place or by group.
    pub fn function_attributes(&mut self) -> Parsed<AttrSet> {
        let (mut groups, mut found) = (SmallVec::<[AttrSet; 2]>::new(), Found::new());
        let mut old = OldMemoryAttributes::default();
        loop {
            if self.token.kind == Kind::Hash && self.token.text[1].is_ascii_digit() {
                // LLVM reads a group that is not defined as empty, and hand-cut files rely on that.
                groups.extend(self.symbols.attribute_groups.get(&self.bump().name()).copied());
            } else if old.accept(self.word()) {
                self.bump();
            } else if let Some(attribute) = self.attribute(None)? {
                found.push(attribute);
            } else {
                break;
            }
        }
        found.extend(old.finish());
        Ok(match groups[..] {
            [] if found.is_empty() => AttrSet::EMPTY,
            [only] if found.is_empty() => only,
            _ => {
                let groups: IndexSet<AttrSet, FxBuildHasher> = groups.into_iter().collect();
                self.ctx.attr_set(found.into_iter().chain(groups.iter().flat_map(|&set| self.ctx.attrs(set)).cloned()))
            }
        })
    }

    fn attribute(&mut self, pointee: Option<Type>) -> Parsed<Option<Attribute>> {
        use AttrKind::*;
        if self.token.kind == Kind::String {
            let key = self.string()?;
            let value = if self.eat(b'=') { self.string()? } else { Str::EMPTY };
            // Up to LLVM 10 this was a string. Missing it would make the optimizer delete such accesses.
            let allows_null = self.ctx.text(key) == "null-pointer-is-valid" && self.ctx.text(value) == "true";
            return Ok(Some(if allows_null { NullPointerIsValid.into() } else { Attribute::String(key, value) }));
        }
        if self.eat_word("nocapture") {
            return Ok(Some(upgrade::NO_CAPTURE));
        }
        let Some(kind) = self.eat_keyword(AttrKind::from_name) else { return Ok(None) };
        let value = match kind {
            Align | AlignStack if self.at(b'(') => AttrValue::Int(self.in_parentheses(Self::alignment)?.bytes()),
            Align | AlignStack => {
                self.eat(b'=');
                AttrValue::Int(self.alignment()?.bytes())
            }
            ByVal | StructRet | InAlloca if let Some(pointee) = pointee.filter(|_| !self.at(b'(')) => {
                AttrValue::Type(pointee)
            }
            ByRef | ByVal | ElementType | InAlloca | Preallocated | StructRet => {
                AttrValue::Type(self.in_parentheses(Self::ty)?)
            }
            UwTable if !self.at(b'(') => AttrValue::Int(syntax::UWTABLE_ASYNC),
            Range => self.in_parentheses(Self::range)?,
            Initializes => {
                let mut ranges = Vec::new();
                self.list(b"()", |parser| parser.integer_pair().map(|range| ranges.push(range)))?;
                AttrValue::Ranges(ranges.into())
            }
            Memory => AttrValue::Int(self.memory_effects()?.0),
            Captures => AttrValue::Int(self.captures()?),
            Dereferenceable | DereferenceableOrNull | AllocSize | VScaleRange | AllocKind | NoFpClass | UwTable => {
                AttrValue::Int(self.in_parentheses(|parser| parser.packed_argument(kind))?)
            }
            _ => AttrValue::None,
        };
        Ok(Some(Attribute::Keyword(kind, value)))
    }

    fn packed_argument(&mut self, kind: AttrKind) -> Parsed<u64> {
        match kind {
            AttrKind::AllocSize | AttrKind::VScaleRange => {
                let first: u32 = self.integer()?;
                let absent = if kind == AttrKind::AllocSize { u32::MAX } else { first };
                let second = if self.eat(b',') { self.integer()? } else { absent };
                Ok(u64::from(first) << 32 | u64::from(second))
            }
            AttrKind::AllocKind => {
                let (token, text) = (self.token, self.string_bytes()?);
                let add = |bits, word| Some(bits | syntax::meaning(syntax::ALLOC_KINDS, word)?);
                text.split_str(",").try_fold(0, add).ok_or_else(|| self.error(token, "this is no kind of allocation"))
            }
            AttrKind::NoFpClass if self.token.kind == Kind::Word => {
                let mut classes = 0;
                while !self.at(b')') {
                    classes |= self.word_from(syntax::FLOAT_CLASSES, "a class of floats")?;
                }
                Ok(classes)
            }
            AttrKind::UwTable => {
                self.word_from(&[("sync", syntax::UWTABLE_SYNC), ("async", syntax::UWTABLE_ASYNC)], "`sync` or `async`")
            }
            _ => self.integer(),
        }
    }

    fn word_from<T: Copy>(&mut self, table: Words<T>, what: &str) -> Parsed<T> {
        self.eat_from(table).ok_or_else(|| self.expected(what))
    }

    fn range(&mut self) -> Parsed<AttrValue> {
        let (token, ty) = (self.token, self.ty()?);
        self.require(ty.is_int(), token, "a range needs an integer type")?;
        let bound = |parser: &mut Self| match parser.token.kind {
            Kind::Number => parser.constant(ty),
            _ => Err(parser.expected("an integer")),
        };
        let low = bound(self)?;
        self.expect(b',')?;
        Ok(AttrValue::Range(low, bound(self)?))
    }

    fn memory_effects(&mut self) -> Parsed<MemoryEffects> {
        let mut effects = MemoryEffects(0);
        self.list(b"()", |parser| {
            let location = syntax::meaning(syntax::MEMORY_LOCATIONS, parser.token.text);
            parser.bump_if(location.is_some() && parser.token.kind == Kind::Label);
            let access = parser.word_from(syntax::MEMORY_ACCESSES, "a kind of memory or of access")?;
            effects = location.map_or(MemoryEffects::everywhere(access), |location| effects.with(location, access));
            Ok(())
        })?;
        Ok(effects)
    }

    fn captures(&mut self) -> Parsed<u64> {
        let (mut other, mut returned) = (0, None);
        self.list(b"()", |parser| {
            if parser.bump_if(parser.token.kind == Kind::Label && parser.token.text == b"ret") {
                returned = Some(0);
            }
            *returned.as_mut().unwrap_or(&mut other) |= parser.word_from(syntax::CAPTURES, "what is captured")?;
            Ok(())
        })?;
        Ok(other << 4 | returned.unwrap_or(other))
    }

    /// Any calling convention.
    pub fn call_conv(&mut self) -> Parsed<CallConv> {
        const HIGHEST: u64 = 1023;
        let token = self.token;
        let number = match self.word() {
            b"void" | b"ptr" | b"i32" => return Ok(CallConv::C),
            b"riscv_vls_cc" => {
                self.bump();
                let bits = if self.at(b'(') { self.in_parentheses(Self::integer)? } else { 128 };
                syntax::riscv_vls_convs().find(|&(known, _)| known == bits).map(|(_, conv)| conv.0.into())
            }
            b"cc" => {
                self.bump();
                Some(self.integer()?)
            }
            [b'c', b'c', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
                decimal(&self.bump().text[2..])
            }
            _ => return Ok(self.eat_from(syntax::CALL_CONVS).map_or(CallConv::C, CallConv)),
        };
        let number = number.filter(|&number| number <= HIGHEST);
        number
            .map(|number| CallConv(number as u16))
            .ok_or_else(|| self.error(token, "there is no such calling convention"))
    }
}
