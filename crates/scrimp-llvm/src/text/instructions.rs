//! Instructions other than calls and memory accesses.

use bstr::ByteSlice;
use scrimp_ir::{BinOp, CastOp, Flags, FloatPred, IntPred, Op, TailKind, Type};
use smallvec::SmallVec;

use super::body::{BodyParser, Head};
use super::lexer::{Kind, Token};
use super::parser::{Parsed, quote};
use super::typing::{self, Typed};

impl Head {
    pub fn plain(op: Op, ty: Type) -> Head {
        Head { op, flags: Flags::empty(), ty }
    }
}

impl BodyParser<'_, '_> {
    /// Reads an instruction up to its metadata. `None` for an old debug intrinsic, which has become a record.
    pub fn instruction(&mut self) -> Parsed<Option<Head>> {
        let token = self.expect_kind(Kind::Word, "an instruction")?;
        Ok(Some(match token.text {
            b"call" => return self.call(TailKind::None),
            b"tail" => return self.marked_call(TailKind::Tail),
            b"musttail" => return self.marked_call(TailKind::MustTail),
            b"notail" => return self.marked_call(TailKind::NoTail),
            b"invoke" => self.invoke()?,
            b"callbr" => self.call_branch()?,
            b"load" => self.load()?,
            b"store" => self.store()?,
            b"alloca" => self.alloca()?,
            b"fence" => self.fence()?,
            b"cmpxchg" => self.compare_exchange()?,
            b"atomicrmw" => self.atomic_update()?,
            b"getelementptr" => {
                let (flags, source) = (self.flags(typing::GEP_FLAGS)?, self.data_type()?);
                self.expect(b',')?;
                self.operation(token, Op::Gep(source), flags)?
            }
            b"br" => self.branch()?,
            b"ret" => self.ret()?,
            b"switch" => self.switch()?,
            b"unreachable" => Head::plain(Op::Unreachable, Type::VOID),
            b"indirectbr" => {
                self.pointer_operand()?;
                self.expect(b',')?;
                self.each(b"[]", Self::label_operand)?;
                Head::plain(Op::IndirectBr, Type::VOID)
            }
            b"icmp" => {
                let (flags, pred) = (self.flags(Flags::SAME_SIGN)?, self.keyword(IntPred::from_name, "a comparison")?);
                self.pair(token, Op::ICmp(pred), flags)?
            }
            b"fcmp" => {
                let (flags, pred) = (self.flags(Flags::FAST)?, self.keyword(FloatPred::from_name, "a comparison")?);
                self.pair(token, Op::FCmp(pred), flags)?
            }
            b"phi" => self.phi()?,
            b"select" | b"fneg" => {
                let flags = self.flags(Flags::FAST)?;
                self.operation(token, if token.text == b"select" { Op::Select } else { Op::FNeg }, flags)?
            }
            b"freeze" => Head::plain(Op::Freeze, self.typed_operand()?.1),
            b"extractelement" => self.operation(token, Op::ExtractElement, Flags::empty())?,
            b"insertelement" => self.operation(token, Op::InsertElement, Flags::empty())?,
            b"shufflevector" => self.operation(token, Op::ShuffleVector, Flags::empty())?,
            b"extractvalue" | b"insertvalue" => self.member_operation(token)?,
            b"va_arg" => {
                self.pointer_operand()?;
                self.expect(b',')?;
                Head::plain(Op::VaArg, self.data_type()?)
            }
            b"resume" => self.typed_operand().map(|_| Head::plain(Op::Resume, Type::VOID))?,
            b"landingpad" => self.landing_pad()?,
            b"catchswitch" => self.catch_switch()?,
            b"catchpad" => self.funclet_pad(Op::CatchPad)?,
            b"cleanuppad" => self.funclet_pad(Op::CleanupPad)?,
            b"catchret" => {
                self.token_operand("from")?;
                self.expect_word("to")?;
                self.label_operand().map(|()| Head::plain(Op::CatchRet, Type::VOID))?
            }
            b"cleanupret" => {
                self.token_operand("from")?;
                self.unwind_target().map(|_| Head::plain(Op::CleanupRet, Type::VOID))?
            }
            _ => self.arithmetic(token)?,
        }))
    }

    fn arithmetic(&mut self, token: Token) -> Parsed<Head> {
        let word = token.text.to_str().unwrap_or_default();
        if let Some(op) = BinOp::from_name(word) {
            let flags = self.flags(typing::binary_flags(op))?;
            return self.pair(token, Op::Binary(op), flags);
        }
        let Some(op) = CastOp::from_name(word) else {
            return Err(self.error(token, format!("{} is not an instruction", quote(token.text))));
        };
        let (flags, (_, from)) = (self.flags(typing::cast_flags(op))?, self.typed_operand()?);
        Ok(Head { op: Op::Cast(op), flags, ty: self.cast_target(token, op, from)? })
    }

    fn checked(&self, token: Token, op: Op, flags: Flags, operands: &[Typed]) -> Parsed<Head> {
        let ty = typing::result_type(self.ctx, op, operands).map_err(|cause| self.error(token, cause))?;
        Ok(Head { op, flags, ty })
    }

    /// `TYPE left, right`
    fn pair(&mut self, token: Token, op: Op, flags: Flags) -> Parsed<Head> {
        let left = self.typed_operand()?;
        self.expect(b',')?;
        self.operand(left.1)?;
        self.checked(token, op, flags, &[left, (self.operands[1], left.1)])
    }

    /// Operands that each have their type.
    fn operation(&mut self, token: Token, op: Op, flags: Flags) -> Parsed<Head> {
        let mut operands = SmallVec::<[Typed; 4]>::new();
        while operands.is_empty() || self.eat_inner_comma() {
            operands.push(self.typed_operand()?);
        }
        self.checked(token, op, flags, &operands)
    }

    fn member_operation(&mut self, token: Token) -> Parsed<Head> {
        let (mut operands, mut path) = (SmallVec::<[Typed; 2]>::new(), SmallVec::<[u32; 4]>::new());
        while self.token.kind != Kind::Number {
            operands.push(self.typed_operand()?);
            self.expect(b',')?;
        }
        while path.is_empty() || self.eat_inner_comma() {
            path.push(self.integer()?);
        }
        let op = if token.text == b"extractvalue" { Op::ExtractValue } else { Op::InsertValue };
        self.checked(token, op(self.ctx.indices(&path)), Flags::empty(), &operands)
    }

    fn phi(&mut self) -> Parsed<Head> {
        let (flags, token, ty) = (self.flags(Flags::FAST)?, self.token, self.value_type()?);
        self.require(ty != Type::LABEL, token, "a phi cannot choose a label")?;
        let mut more = self.at(b'[');
        while more {
            self.expect(b'[')?;
            self.operand(ty)?;
            self.expect(b',')?;
            self.operand(Type::LABEL)?;
            self.expect(b']')?;
            more = self.eat_inner_comma();
        }
        Ok(Head { op: Op::Phi, flags, ty })
    }

    fn ret(&mut self) -> Parsed<Head> {
        let (token, ty) = (self.token, self.ty()?);
        self.same_type(token, ty, self.func.return_type())?;
        if ty != Type::VOID {
            self.operand(ty)?;
        }
        Ok(Head::plain(Op::Ret, Type::VOID))
    }

    fn branch(&mut self) -> Parsed<Head> {
        if self.token.is_word("label") {
            return self.label_operand().map(|()| Head::plain(Op::Br, Type::VOID));
        }
        let (token, (_, ty)) = (self.token, self.typed_operand()?);
        self.same_type(token, ty, Type::I1)?;
        for _ in 0..2 {
            self.expect(b',')?;
            self.label_operand()?;
        }
        Ok(Head::plain(Op::CondBr, Type::VOID))
    }

    fn switch(&mut self) -> Parsed<Head> {
        let (token, (_, ty)) = (self.token, self.typed_operand()?);
        self.require(ty.is_int(), token, "a `switch` needs an integer")?;
        self.expect(b',')?;
        self.label_operand()?;
        self.expect(b'[')?;
        while !self.eat(b']') {
            let (token, (case, case_type)) = (self.token, self.typed_operand()?);
            self.same_type(token, case_type, ty)?;
            self.require(self.ctx.as_int(case).is_some(), token, "a case must be an integer constant")?;
            self.expect(b',')?;
            self.label_operand()?;
        }
        Ok(Head::plain(Op::Switch, Type::VOID))
    }

    fn landing_pad(&mut self) -> Parsed<Head> {
        let (ty, cleanup) = (self.data_type()?, self.eat_word("cleanup"));
        while let word @ (b"catch" | b"filter") = self.word() {
            let (token, clause) = (self.bump(), self.typed_constant()?);
            let is_array = matches!(self.ctx.type_kind(self.func.ty(clause)), scrimp_ir::TypeKind::Array { .. });
            self.require(is_array == (word == b"filter"), token, "a `filter` takes an array, and a `catch` does not")?;
            self.operands.push(clause.into());
        }
        Ok(Head::plain(Op::LandingPad { cleanup }, ty))
    }

    fn token_operand(&mut self, keyword: &str) -> Parsed<()> {
        self.expect_word(keyword)?;
        self.operand(Type::TOKEN)
    }

    /// `unwind label %name` or `unwind to caller`. True for a label.
    fn unwind_target(&mut self) -> Parsed<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") {
            self.expect_word("caller").map(|()| false)
        } else {
            self.label_operand().map(|()| true)
        }
    }

    fn catch_switch(&mut self) -> Parsed<Head> {
        self.token_operand("within")?;
        self.each(b"[]", Self::label_operand)?;
        Ok(Head::plain(Op::CatchSwitch { has_unwind: self.unwind_target()? }, Type::TOKEN))
    }

    fn funclet_pad(&mut self, op: Op) -> Parsed<Head> {
        self.token_operand("within")?;
        self.each(b"[]", |body| body.value_type().and_then(|ty| body.argument(ty)))?;
        Ok(Head::plain(op, Type::TOKEN))
    }
}
