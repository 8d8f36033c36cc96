//! Types, and the definitions of named ones. A typed pointer such as `i8*` becomes `ptr`.

use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{ModuleView, StructType, TargetExtType, Type, TypeKind};
use smallvec::SmallVec;

use super::lexer::{Kind, Name, Token, decimal};
use super::outline::Item;
use super::parser::{Parsed, Parser, Symbols, error_at, offset, quote};
use crate::limits::{MAX_NESTING, MAX_TYPE_PARTS, MAX_VECTOR_LANES, TypeParts};
use crate::syntax::FLOAT_TYPES;

#[derive(Clone, Copy)]
pub struct NamedType {
    ty: Type,
    depth: u32,
    /// How many aliases spelling it out goes through; zero for a structure, which is never spelled out.
    aliases: u32,
}

/// What the parser notes about types as it reads them.
#[derive(Default)]
pub struct TypeTrace<'a> {
    /// What the last type pointed to, if it was a typed pointer. Old attributes take their types from it.
    pub pointee: Option<Type>,
    /// While a named type is read: the names that it contains and that are not resolved yet.
    missing: Option<Vec<Token<'a>>>,
    deepest: u32,
    aliases: u32,
}

/// Resolves named types, each after those that it contains. A stack stands in for recursion.
pub fn define_all<'a>(view: &ModuleView, symbols: &mut Symbols<'a>, items: &[Item<'a>]) -> Parsed<()> {
    let source = symbols.source;
    let mut definitions = FxHashMap::default();
    for item in items {
        super::define_once(source, &mut definitions, item.name, item.name.name(), item)?;
    }
    let (mut waiting, mut parts) = (FxHashSet::default(), TypeParts::default());
    let mut stack: Vec<&Item> = items.iter().rev().collect();
    while let Some(&item) = stack.last() {
        let name = item.name.name();
        if symbols.types.contains_key(&name) {
            stack.pop();
            continue;
        }
        let mut parser = Parser::new(view, symbols);
        parser.trace.missing = Some(Vec::new());
        let named = parser.item(item.text, Parser::type_definition)?;
        let missing = parser.trace.missing.take().unwrap_or_default();
        waiting.insert(name.clone());
        for token in &missing {
            let fail = |cause| error_at(source, token.text, format!("{} {cause}", quote(token.text)));
            let text = &source[offset(source, token.text)..][..token.text.len()];
            let wanted: Name<'a> = Token { kind: token.kind, text }.name();
            if waiting.contains(&wanted) {
                return Err(fail("contains itself"));
            }
            stack.push(definitions.get(&wanted).ok_or_else(|| fail("is not defined"))?);
        }
        if missing.is_empty() {
            if parts.count(&view.ctx, named.ty).all > MAX_TYPE_PARTS {
                let cause = format!("this type has more than the limit of {MAX_TYPE_PARTS} parts");
                return Err(error_at(source, item.name.text, cause));
            }
            symbols.types.insert(name, named);
        }
    }
    Ok(())
}

impl Parser<'_> {
    #[inline]
    pub fn ty(&mut self) -> Parsed<Type> {
        let missing_before = self.trace.missing.as_ref().map_or(0, Vec::len);
        let ty = self.base_type()?;
        self.trace.pointee = None;
        if self.at(b'*') || self.at(b'(') || self.token.is_word("addrspace") {
            return self.type_suffixes(ty, missing_before);
        }
        Ok(ty)
    }

    /// A type that a value can have.
    #[inline]
    pub fn value_type(&mut self) -> Parsed<Type> {
        let token = self.token;
        let ty = self.ty()?;
        if ty.is_scalar() || !matches!(self.ctx.type_kind(ty), TypeKind::Void | TypeKind::Function(_)) {
            return Ok(ty);
        }
        Err(self.error(token, format!("no value can have the type {}", self.show(ty))))
    }

    /// A type that can lie in memory or in an aggregate.
    #[inline]
    pub fn data_type(&mut self) -> Parsed<Type> {
        let token = self.token;
        let ty = self.value_type()?;
        self.require(!matches!(ty, Type::LABEL | Type::METADATA), token, "this type cannot be stored")?;
        Ok(ty)
    }

    /// Takes `addrspace(N)`.
    #[inline]
    pub fn addr_space(&mut self) -> Parsed<Option<u32>> {
        if self.eat_word("addrspace") { self.in_parentheses(Self::addr_space_number).map(Some) } else { Ok(None) }
    }

    fn addr_space_number(&mut self) -> Parsed<u32> {
        let (token, layout) = (self.token, &self.view.layout);
        let space = match token.text {
            b"\"A\"" => layout.alloca_addr_space,
            b"\"P\"" => layout.program_addr_space,
            b"\"G\"" => layout.text().split('-').find_map(|part| part.strip_prefix('G')?.parse().ok()).unwrap_or(0),
            _ => self.integer()?,
        };
        self.bump_if(token.kind == Kind::String);
        self.require(space <= Type::MAX_ADDR_SPACE, token, "an address space must be below 2^24")?;
        Ok(space)
    }

    #[inline]
    fn base_type(&mut self) -> Parsed<Type> {
        let ty = match self.word() {
            b"ptr" => {
                self.bump();
                return Ok(Type::ptr(self.addr_space()?.unwrap_or(0)));
            }
            b"void" => Type::VOID,
            b"label" => Type::LABEL,
            [b'i', digits @ ..] if let Some(bits) = decimal(digits) => {
                let valid = (1..=Type::MAX_INT_BITS.into()).contains(&bits);
                self.require(valid, self.token, "an integer must have 1 to 2^23 bits")?;
                Type::int(bits as u32)
            }
            _ => return self.rare_type(),
        };
        self.bump();
        Ok(ty)
    }

    fn rare_type(&mut self) -> Parsed<Type> {
        match self.token.kind {
            Kind::Local => return self.named_type(),
            Kind::Punct(b'[') => return self.deeper(Self::array_type),
            Kind::Punct(b'<' | b'{') if self.at_struct() => {
                return self.deeper(Self::struct_body).map(|body| self.ctx.struct_type(body));
            }
            Kind::Punct(b'<') => return self.deeper(Self::vector_type),
            _ => {}
        }
        let ty = match self.word() {
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"x86_amx" => Type::X86_AMX,
            b"x86_mmx" => self.ctx.vector_type(Type::I64, 1, false),
            b"target" => return self.deeper(Self::target_type),
            _ => return self.eat_from(FLOAT_TYPES).map(Type::float).ok_or_else(|| self.expected("a type")),
        };
        self.bump();
        Ok(ty)
    }

    fn deeper<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.trace.deepest = self.trace.deepest.max(self.depth + 1);
        self.nested(rule)
    }

    fn type_suffixes(&mut self, mut ty: Type, missing_before: usize) -> Parsed<Type> {
        loop {
            if self.at(b'(') {
                ty = self.deeper(|parser| parser.function_type(ty))?;
                self.trace.pointee = None;
            } else if self.at(b'*') || self.token.is_word("addrspace") {
                let space = self.addr_space()?.unwrap_or(0);
                self.expect(b'*')?;
                self.trace.pointee = Some(std::mem::replace(&mut ty, Type::ptr(space)));
                if let Some(missing) = &mut self.trace.missing {
                    missing.truncate(missing_before);
                }
            } else {
                return Ok(ty);
            }
        }
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let token = self.bump();
        let Some(named) = self.symbols.types.get(&token.name()) else {
            let Some(missing) = &mut self.trace.missing else { return Err(self.undefined(token)) };
            missing.push(token);
            return Ok(Type::I8);
        };
        if !self.at(b'*') {
            // Constants nest as their types do, so their own depth must not count twice.
            let depth = named.depth + if self.trace.missing.is_some() { self.depth } else { 0 };
            self.check_depth(token, depth)?;
            self.trace.deepest = self.trace.deepest.max(depth);
            self.trace.aliases = self.trace.aliases.saturating_add(named.aliases);
        }
        Ok(named.ty)
    }

    fn type_definition(&mut self) -> Parsed<NamedType> {
        let token = self.bump();
        self.expect(b'=')?;
        self.expect_word("type")?;
        let body = if self.eat_word("opaque") {
            StructType { opaque: true, ..StructType::default() }
        } else if self.at_struct() {
            self.deeper(Self::struct_body)?
        } else {
            let (ty, aliases) = (self.ty()?, self.trace.aliases + 1);
            self.check_depth(token, aliases.min(MAX_NESTING + 1))?;
            return Ok(NamedType { ty, depth: self.trace.deepest, aliases });
        };
        let name = Some(self.ctx.intern(token.name().spelled()));
        Ok(NamedType { ty: self.ctx.struct_type(StructType { name, ..body }), depth: self.trace.deepest, aliases: 0 })
    }

    /// Whether `{` or `<{` comes next.
    pub fn at_struct(&self) -> bool {
        self.at(b'{') || self.at(b'<') && self.peek().kind == Kind::Punct(b'{')
    }

    fn struct_body(&mut self) -> Parsed<StructType> {
        let (packed, mut fields) = (self.eat(b'<'), Vec::new());
        self.list(b"{}", |parser| parser.data_type().map(|field| fields.push(field)))?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(StructType { name: None, fields: fields.into(), packed, opaque: false })
    }

    /// `N x`, where the space may be missing.
    fn length(&mut self) -> Parsed<u64> {
        let joined = self.token.text.strip_suffix(b"x").filter(|_| self.token.kind == Kind::Number).and_then(decimal);
        self.bump_if(joined.is_some());
        joined.map_or_else(|| self.integer().and_then(|len| self.expect_word("x").map(|()| len)), Ok)
    }

    fn array_type(&mut self) -> Parsed<Type> {
        self.bump();
        let len = self.length()?;
        let element = self.data_type()?;
        self.expect(b']')?;
        Ok(self.ctx.array_type(element, len))
    }

    fn vector_type(&mut self) -> Parsed<Type> {
        self.bump();
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let (len_token, len) = (self.token, self.length()?);
        if !(1..=MAX_VECTOR_LANES.into()).contains(&len) {
            return Err(self.error(len_token, format!("a vector must have 1 to {MAX_VECTOR_LANES} lanes")));
        }
        let (element_token, element) = (self.token, self.ty()?);
        let valid = element.is_scalar() || matches!(self.ctx.type_kind(element), TypeKind::TargetExt(_));
        self.require(valid, element_token, "a vector holds integers, floats or pointers")?;
        self.expect(b'>')?;
        Ok(self.ctx.vector_type(element, len as u32, scalable))
    }

    fn function_type(&mut self, ret: Type) -> Parsed<Type> {
        self.check_return_type(self.token, ret)?;
        let (mut params, mut varargs) = (SmallVec::<[Type; 8]>::new(), false);
        self.list(b"()", |parser| {
            varargs = parser.eat_ellipsis()?;
            if varargs { Ok(()) } else { parser.value_type().map(|param| params.push(param)) }
        })?;
        Ok(self.ctx.function_type(ret, &params, varargs))
    }

    pub fn check_return_type(&self, token: Token, ret: Type) -> Parsed<()> {
        let invalid = matches!(self.ctx.type_kind(ret), TypeKind::Function(_) | TypeKind::Label | TypeKind::Metadata);
        self.require(!invalid, token, "a function cannot return this type")
    }

    /// Takes the `...` that ends a list of parameters.
    pub fn eat_ellipsis(&mut self) -> Parsed<bool> {
        let found = self.eat_word("...");
        if found && !self.at(b')') { Err(self.expected("`)`")) } else { Ok(found) }
    }

    fn target_type(&mut self) -> Parsed<Type> {
        self.bump();
        self.expect(b'(')?;
        let (name, mut types, mut ints) = (self.string()?, Vec::new(), Vec::new());
        while self.list_goes_on(b')')? {
            if self.token.kind == Kind::Number || !ints.is_empty() {
                ints.push(self.integer()?);
            } else {
                types.push(self.ty()?);
            }
        }
        Ok(self.ctx.target_ext_type(TargetExtType { name, types: types.into(), ints: ints.into() }))
    }
}
