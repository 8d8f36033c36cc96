//! Calls of every kind.

use std::sync::atomic::Ordering;

use bstr::ByteSlice;
use scrimp_ir::{
    AttrKind, AttrValue, Attribute, Attributes, CallInfo, CallSig, ConstKind, Flags, Op, Str, TailKind, Type, TypeKind,
    Value,
};
use smallvec::SmallVec;

use super::body::{BodyParser, Head};
use super::lexer::{Kind, Token};
use super::parser::Parsed;

/// What precedes the callee.
struct Opening<'a> {
    conv: scrimp_ir::CallConv,
    attrs: Attributes,
    callee_type: Type,
    type_token: Token<'a>,
    /// The function's type, or only its result's.
    ty: Type,
}

struct Argument<'a> {
    token: Token<'a>,
    ty: Type,
    pointee: Option<Type>,
}

impl<'a> BodyParser<'_, 'a> {
    /// What follows `tail`, `musttail` or `notail`.
    pub fn marked_call(&mut self, tail: TailKind) -> Parsed<Option<Head>> {
        self.expect_word("call")?;
        self.call(tail)
    }

    /// What follows `call`. `None` for an old debug intrinsic, which has become a record.
    pub fn call(&mut self, tail: TailKind) -> Parsed<Option<Head>> {
        let (flags, opening) = (self.flags(Flags::FAST)?, self.opening()?);
        if self.token.text.starts_with(b"@llvm.dbg.") {
            return self.debug_intrinsic().map(|()| None);
        }
        let (sig, ty) = self.call_site(opening)?;
        Ok(Some(Head { op: Op::Call(sig, tail), flags, ty }))
    }

    pub fn invoke(&mut self) -> Parsed<Head> {
        let (sig, ty) = self.opening().and_then(|opening| self.call_site(opening))?;
        for word in ["to", "unwind"] {
            self.expect_word(word)?;
            self.label_operand()?;
        }
        Ok(Head::plain(Op::Invoke(sig), ty))
    }

    pub fn call_branch(&mut self) -> Parsed<Head> {
        let (sig, ty) = self.opening().and_then(|opening| self.call_site(opening))?;
        self.expect_word("to")?;
        self.label_operand()?;
        self.each(b"[]", Self::label_operand)?;
        Ok(Head::plain(Op::CallBr(sig), ty))
    }

    /// Reads a value, or metadata, as the next operand.
    pub fn argument(&mut self, ty: Type) -> Parsed<()> {
        self.require(ty != Type::LABEL, self.token, "a label cannot be an argument")?;
        if ty != Type::METADATA {
            return self.operand(ty);
        }
        let wrapped = self.metadata().map(|node| self.ctx.make_const(ty, ConstKind::Metadata(node)))?;
        self.operands.push(wrapped.into());
        Ok(())
    }

    fn opening(&mut self) -> Parsed<Opening<'a>> {
        let conv = self.call_conv()?;
        let attrs = Attributes { ret: self.value_attributes(None)?, ..Attributes::default() };
        let callee_type = Type::ptr(self.addr_space()?.unwrap_or(self.view.layout.program_addr_space));
        Ok(Opening { conv, attrs, callee_type, type_token: self.token, ty: self.ty()? })
    }

    /// From the callee to the operand bundles. Returns the type of the result too.
    fn call_site(&mut self, opening: Opening) -> Parsed<(CallSig, Type)> {
        let Opening { conv, mut attrs, callee_type, type_token, ty } = opening;
        let callee = self.token;
        let undeclared_intrinsic = callee.kind == Kind::Global
            && callee.text.starts_with(b"@llvm.")
            && !self.symbols.globals.contains_key(&callee.name());
        if self.bump_if(undeclared_intrinsic) {
            self.operands.push(Value::arg(0));
        } else if self.eat_word("asm") {
            self.inline_asm().map(|asm| self.operands.push(asm.into()))?;
        } else {
            self.operand(callee_type)?;
        }
        let mut arguments = SmallVec::<[Argument; 8]>::new();
        self.each(b"()", |body| {
            if body.eat_ellipsis()? {
                return Ok(());
            }
            let (token, ty, pointee) = (body.token, body.value_type()?, body.trace.pointee);
            let set = body.value_attributes(pointee)?;
            if set != scrimp_ir::AttrSet::EMPTY {
                *attrs.param_mut(arguments.len()) = set;
            }
            arguments.push(Argument { token, ty, pointee });
            body.argument(ty)
        })?;
        let function_type = self.call_type(type_token, ty, &arguments)?;
        if undeclared_intrinsic {
            let promise = ConstKind::Promised { name: self.ctx.intern(callee.name().text()), function_type };
            self.operands[0] = self.ctx.make_const(Type::PTR, promise).into();
            self.symbols.has_undeclared.store(true, Ordering::Relaxed);
        }
        if arguments.iter().any(|argument| argument.pointee.is_some()) {
            self.add_element_types(callee, &arguments, &mut attrs);
        }
        attrs.function = self.function_attributes()?;
        let info = CallInfo { function_type, conv, attrs: self.ctx.attr_list(attrs), bundles: self.bundles()? };
        Ok((self.ctx.call_sig(info), self.ctx.signature(function_type).ret))
    }

    fn call_type(&self, token: Token, written: Type, arguments: &[Argument]) -> Parsed<Type> {
        let TypeKind::Function(signature) = self.ctx.type_kind(written) else {
            self.check_return_type(token, written)?;
            let params: SmallVec<[Type; 8]> = arguments.iter().map(|argument| argument.ty).collect();
            return Ok(self.ctx.function_type(written, &params, false));
        };
        for (argument, &param) in arguments.iter().zip(&signature.params) {
            self.same_type(argument.token, argument.ty, param)?;
        }
        let (given, needed) = (arguments.len(), signature.params.len());
        if given < needed || given > needed && !signature.varargs {
            return Err(self.error(token, format!("this type has {needed} parameters, but the call passes {given}")));
        }
        Ok(written)
    }

    fn bundles(&mut self) -> Parsed<Box<[(Str, u32)]>> {
        let mut bundles = Vec::new();
        if self.at(b'[') {
            self.each(b"[]", |body| {
                let (tag, before) = (body.string()?, body.operands.len());
                body.each(b"()", |body| body.value_type().and_then(|ty| body.argument(ty)))?;
                bundles.push((tag, (body.operands.len() - before) as u32));
                Ok(())
            })?;
        }
        Ok(bundles.into())
    }

    /// Memory operands of assembly, and a few intrinsics, need to know what a typed pointer pointed to.
    fn add_element_types(&self, callee: Token, arguments: &[Argument], attrs: &mut Attributes) {
        let needy: Vec<usize> = match self.ctx.const_kind(self.operands[0]) {
            Some(ConstKind::InlineAsm(asm)) => indirect_operands(self.ctx.text(asm.constraints)),
            _ => element_typed_argument(&callee.text[1..]).into_iter().collect(),
        };
        for index in needy {
            if let Some(pointee) = arguments.get(index).and_then(|argument| argument.pointee)
                && !self.ctx.has_attr(attrs.param(index), AttrKind::ElementType)
            {
                let element_type = Attribute::Keyword(AttrKind::ElementType, AttrValue::Type(pointee));
                *attrs.param_mut(index) = self.ctx.with_attr(attrs.param(index), element_type);
            }
        }
    }
}

/// The arguments that a string of constraints takes by address.
fn indirect_operands(constraints: &[u8]) -> Vec<usize> {
    let is_indirect = |code: &[u8]| code.strip_prefix(b"=").unwrap_or(code).starts_with(b"*");
    let takes_argument = |code: &&[u8]| is_indirect(code) || !matches!(code, [b'=' | b'~' | b'!', ..]);
    let arguments = constraints.split_str(",").filter(takes_argument);
    arguments.enumerate().filter(|(_, code)| is_indirect(code)).map(|(index, _)| index).collect()
}

/// The argument of an intrinsic that must have an `elementtype`.
fn element_typed_argument(name: &[u8]) -> Option<usize> {
    const FIRST: [&str; 6] = [
        "preserve.array.access.index",
        "preserve.struct.access.index",
        "aarch64.ldxr",
        "aarch64.ldaxr",
        "arm.ldrex",
        "arm.ldaex",
    ];
    const SECOND: [&str; 4] = ["aarch64.stxr", "aarch64.stlxr", "arm.strex", "arm.stlex"];
    let name = name.strip_prefix(b"llvm.")?;
    let is_named = |stem: &&str| name.strip_prefix(stem.as_bytes()).is_some_and(|types| types.starts_with(b"."));
    [&FIRST[..], &SECOND].iter().position(|stems| stems.iter().any(is_named))
}
