//! Constants and constant expressions. Expressions that LLVM 22 has dropped are read too, and upgraded later.

use std::sync::atomic::Ordering;

use bstr::ByteSlice;
use num_bigint::BigInt;
use scrimp_ir::{
    ApInt, BinOp, Block, CastOp, Const, ConstExpr, ConstKind, EntityRef, Flags, FloatKind, FloatPred, GlobalId,
    InlineAsm, IntPred, Op, Type, TypeKind,
};
use smallvec::SmallVec;

use super::lexer::{Kind, Token, decimal};
use super::parser::{Deferred, Parsed, Parser, quote};
use super::typing::{self, Typed};
use crate::limits::{MAX_EXPANSION, MAX_LITERAL_DIGITS};
use crate::syntax::float;

/// A constant of up to this many bytes is in proportion to any spelling.
const SMALL_EXPANSION: u64 = 1024;

impl Parser<'_> {
    /// A type, then a constant of it.
    pub fn typed_constant(&mut self) -> Parsed<Const> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type) -> Parsed<Const> {
        match self.token.kind {
            Kind::Number => self.number(ty),
            Kind::Global => self.global_address(ty),
            _ => self.other_constant(ty),
        }
    }

    fn other_constant(&mut self, ty: Type) -> Parsed<Const> {
        let token = self.token;
        let has_values = !matches!(ty, Type::LABEL | Type::METADATA);
        let (fits, kind) = match self.word() {
            b"true" | b"false" => (ty == Type::I1, ConstKind::Int(ApInt::new(1, (token.text == b"true").into()))),
            b"null" => (ty.is_ptr(), ConstKind::Zero),
            b"none" => (ty == Type::TOKEN, ConstKind::Zero),
            b"zeroinitializer" => (has_values, ConstKind::Zero),
            b"undef" => (has_values, ConstKind::Undef),
            b"poison" => (has_values, ConstKind::Poison),
            [b'u' | b's', b'0', b'x', ..] => return self.number(ty),
            _ => {
                let constant = self.nested(|parser| parser.compound_constant(ty))?;
                self.same_type(token, self.ctx.constant(constant).ty, ty)?;
                return Ok(constant);
            }
        };
        self.bump();
        if fits { Ok(self.ctx.make_const(ty, kind)) } else { Err(self.misfit(token, ty)) }
    }

    fn misfit(&self, token: Token, ty: Type) -> Box<crate::ReadError> {
        self.error(token, format!("{} is not a constant of type {}", quote(token.text), self.show(ty)))
    }

    /// The caller checks that the result has type `ty`.
    fn compound_constant(&mut self, ty: Type) -> Parsed<Const> {
        if let Kind::Punct(b'[' | b'{' | b'<') = self.token.kind {
            return self.aggregate(ty);
        }
        let rule: fn(&mut Self, Type) -> Parsed<ConstKind> = match self.word() {
            b"c" => {
                self.bump();
                return Ok(self.ctx.bytes(&self.string_bytes()?));
            }
            b"splat" => Self::splat,
            b"blockaddress" => Self::block_address,
            b"dso_local_equivalent" => |parser, ty| parser.global_address(ty).map(ConstKind::DsoLocalEquivalent),
            b"no_cfi" => |parser, ty| parser.global_address(ty).map(ConstKind::NoCfi),
            b"ptrauth" => Self::signed_pointer,
            _ => return self.expression(),
        };
        self.bump();
        Ok(self.ctx.make_const(ty, rule(self, ty)?))
    }

    fn number(&mut self, ty: Type) -> Parsed<Const> {
        let token = self.bump();
        let kind = match (ty.int_bits(), ty.float_kind()) {
            (Some(bits), _) => self.int_literal(token, bits)?.map(ConstKind::Int),
            (_, Some(format)) => {
                float_literal(token.text, format).map(|bits| ConstKind::Float(ApInt::from_u128(format.bits(), bits)))
            }
            _ => None,
        };
        kind.map(|kind| self.ctx.make_const(ty, kind)).ok_or_else(|| self.misfit(token, ty))
    }

    /// Like LLVM, this truncates a number that is too wide.
    #[inline]
    fn int_literal(&self, token: Token, bits: u32) -> Parsed<Option<ApInt>> {
        let digits = token.text.strip_prefix(b"-").unwrap_or(token.text);
        if bits <= 64
            && let Some(magnitude) = decimal(digits)
        {
            let negative = digits.len() < token.text.len();
            return Ok(Some(ApInt::new(bits, if negative { magnitude.wrapping_neg() } else { magnitude })));
        }
        self.charge(token, (bits / 8).into())?;
        Ok(self.big_literal(token)?.map(|value| ApInt::from_bigint(bits, value)))
    }

    /// The integer of any size that a token spells, if it spells one.
    pub fn big_literal(&self, token: Token) -> Parsed<Option<BigInt>> {
        if token.text.len() > MAX_LITERAL_DIGITS {
            return Err(
                self.error(token, format!("this number has more than the limit of {MAX_LITERAL_DIGITS} digits"))
            );
        }
        Ok(match token.text {
            text if text.contains(&b'_') => None,
            [b'u', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16),
            // The highest bit that is set is the sign.
            [b's', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16)
                .map(|value| if value.bits() == 0 { value } else { &value - (BigInt::from(1) << value.bits()) }),
            digits => BigInt::parse_bytes(digits, 10),
        })
    }

    /// Accounts for memory that is out of proportion to its spelling.
    fn charge(&self, token: Token, bytes: u64) -> Parsed<()> {
        let fits =
            bytes <= SMALL_EXPANSION || self.symbols.expanded.fetch_add(bytes, Ordering::Relaxed) <= MAX_EXPANSION;
        self.require(fits, token, "this constant is too large")
    }

    fn global_id(&mut self) -> Parsed<GlobalId> {
        let token = self.expect_kind(Kind::Global, "the name of a global")?;
        self.symbols.globals.get(&token.name()).copied().ok_or_else(|| self.undefined(token))
    }

    fn global_address(&mut self, ty: Type) -> Parsed<Const> {
        let (token, id) = (self.token, self.global_id()?);
        match self.view.get(id) {
            Some(global) => self.same_type(token, Type::ptr(global.addr_space), ty)?,
            None => self.defer(token, Deferred::Address(id, ty)),
        }
        Ok(self.ctx.make_const(ty, ConstKind::Global(id)))
    }

    fn block_address(&mut self, ty: Type) -> Parsed<ConstKind> {
        self.expect(b'(')?;
        let (function_token, function) = (self.token, self.global_id()?);
        self.expect(b',')?;
        let label = self.expect_kind(Kind::Local, "a label")?;
        self.expect(b')')?;
        let index = self.symbols.addressed_labels.get(&function).and_then(|labels| labels.get_index_of(&label.name()));
        let block = Block::new(index.ok_or_else(|| self.error(label, "a `blockaddress` cannot contain a comment"))?);
        self.defer(function_token, Deferred::Address(function, ty));
        self.defer(label, Deferred::Block(function, block));
        Ok(ConstKind::BlockAddress { function, block })
    }

    fn splat(&mut self, ty: Type) -> Parsed<ConstKind> {
        self.require(self.ctx.is_vector(ty), self.token, "only a vector can be a `splat`")?;
        self.charge(self.token, self.ctx.member_count(ty).unwrap_or(0) * size_of::<Const>() as u64)?;
        self.in_parentheses(|parser| parser.member(parser.ctx.scalar_type(ty))).map(ConstKind::Splat)
    }

    fn signed_pointer(&mut self, ty: Type) -> Parsed<ConstKind> {
        let (token, mut operands) = (self.token, Vec::new());
        self.list(b"()", |parser| parser.typed_constant().map(|operand| operands.push(operand)))?;
        let valid = (2..=5).contains(&operands.len()) && ty.is_ptr() && self.ctx.constant(operands[0]).ty == ty;
        self.require(valid, token, "`ptrauth` takes a pointer, a key and up to three discriminators")?;
        Ok(ConstKind::PtrAuth(operands.into()))
    }

    /// A typed constant whose type must be `expected`.
    #[inline]
    fn member(&mut self, expected: Type) -> Parsed<Const> {
        let (token, ty) = (self.token, self.ty()?);
        self.same_type(token, ty, expected)?;
        self.constant(ty)
    }

    fn aggregate(&mut self, ty: Type) -> Parsed<Const> {
        let token = self.token;
        let packed = self.at(b'<') && self.at_struct() && self.eat(b'<');
        let brackets = match self.ctx.type_kind(ty) {
            TypeKind::Array { .. } if self.at(b'[') => b"[]",
            TypeKind::Vector { scalable: false, .. } if self.at(b'<') => b"<>",
            TypeKind::Struct(inner) if self.at(b'{') && inner.packed == packed && !inner.opaque => b"{}",
            _ => return Err(self.error(token, format!("this is not a constant of type {}", self.show(ty)))),
        };
        let count = self.ctx.member_count(ty).unwrap_or(0);
        let miscount = |parser: &Self| parser.error(token, format!("{} has {count} members", parser.show(ty)));
        let mut members = Vec::new();
        self.list(brackets, |parser| {
            let expected = parser.ctx.member_type(ty, members.len() as u64).ok_or_else(|| miscount(parser))?;
            parser.member(expected).map(|member| members.push(member))
        })?;
        if packed {
            self.expect(b'>')?;
        }
        if members.len() as u64 == count { Ok(self.ctx.aggregate(ty, members)) } else { Err(miscount(self)) }
    }

    /// A constant expression, which says its own type.
    pub fn expression(&mut self) -> Parsed<Const> {
        let token = self.token;
        if let Some(op) = self.eat_keyword(CastOp::from_name) {
            return self.cast_expression(token, op);
        }
        let (mut op, flags) = self.expression_head()?;
        let in_range = if self.eat_word("inrange") { Some(self.integer_pair()?) } else { None };
        let (mut operands, mut path) = (SmallVec::<[Typed; 4]>::new(), Vec::new());
        self.expect(b'(')?;
        if let Op::Gep(source) = &mut op {
            *source = self.data_type()?;
            self.expect(b',')?;
        }
        loop {
            if self.token.kind == Kind::Number && matches!(op, Op::ExtractValue(_) | Op::InsertValue(_)) {
                path.push(self.integer()?);
            } else {
                // Before LLVM 19 the mark stood on an index. It is only a promise, and LLVM drops it too.
                self.eat_word("inrange");
                let operand = self.typed_constant()?;
                operands.push((operand.into(), self.ctx.constant(operand).ty));
            }
            if !self.list_goes_on(b')')? {
                break;
            }
        }
        if let Op::ExtractValue(indices) | Op::InsertValue(indices) = &mut op {
            *indices = self.ctx.indices(&path);
        }
        let ty = typing::result_type(self.ctx, op, &operands).map_err(|cause| self.error(token, cause))?;
        let operands: Box<[Const]> = operands.iter().filter_map(|(operand, _)| operand.as_const()).collect();
        let stays_in_place = matches!(op, Op::Gep(_)) && operands[1..].iter().all(|&index| self.ctx.is_zero(index));
        if stays_in_place && in_range.is_none() && self.ctx.constant(operands[0]).ty == ty {
            return Ok(operands[0]);
        }
        Ok(self.ctx.make_const(ty, ConstKind::Expr(Box::new(ConstExpr { op, flags, operands, in_range }))))
    }

    /// The operation, with stand-ins for what comes later, and its flags.
    fn expression_head(&mut self) -> Parsed<(Op, Flags)> {
        if let Some(op) = self.eat_keyword(BinOp::from_name) {
            return Ok((Op::Binary(op), self.flags(typing::binary_flags(op))?));
        }
        let op = match self.word() {
            b"getelementptr" => Op::Gep(Type::I8),
            b"icmp" => Op::ICmp(IntPred::Eq),
            b"fcmp" => Op::FCmp(FloatPred::False),
            b"fneg" => Op::FNeg,
            b"select" => Op::Select,
            b"extractelement" => Op::ExtractElement,
            b"insertelement" => Op::InsertElement,
            b"shufflevector" => Op::ShuffleVector,
            b"extractvalue" => Op::ExtractValue(self.ctx.indices(&[])),
            b"insertvalue" => Op::InsertValue(self.ctx.indices(&[])),
            _ => return Err(self.expected("a value")),
        };
        self.bump();
        Ok(match op {
            Op::Gep(_) => (op, self.flags(typing::GEP_FLAGS)?),
            Op::ICmp(_) => (Op::ICmp(self.keyword(IntPred::from_name, "a comparison")?), Flags::empty()),
            Op::FCmp(_) => (Op::FCmp(self.keyword(FloatPred::from_name, "a comparison")?), Flags::empty()),
            _ => (op, Flags::empty()),
        })
    }

    fn cast_expression(&mut self, token: Token, op: CastOp) -> Parsed<Const> {
        self.expect(b'(')?;
        let operand = self.typed_constant()?;
        let from = self.ctx.constant(operand).ty;
        let to = self.cast_target(token, op, from)?;
        self.expect(b')')?;
        Ok(if from == to { operand } else { self.ctx.expr(Op::Cast(op), Flags::empty(), to, &[operand]) })
    }

    /// The `to TYPE` of a cast.
    pub fn cast_target(&mut self, token: Token, op: CastOp, from: Type) -> Parsed<Type> {
        self.expect_word("to")?;
        let to = self.value_type()?;
        if typing::is_valid_cast(self.ctx, op, from, to) {
            return Ok(to);
        }
        Err(self.error(token, format!("`{}` cannot turn {} into {}", op.name(), self.show(from), self.show(to))))
    }

    /// `(FIRST, SECOND)`
    pub fn integer_pair(&mut self) -> Parsed<(i64, i64)> {
        self.in_parentheses(|parser| {
            let first = parser.integer()?;
            parser.expect(b',')?;
            Ok((first, parser.integer()?))
        })
    }

    /// What follows `asm`.
    pub fn inline_asm(&mut self) -> Parsed<Const> {
        let [side_effects, align_stack, intel_dialect, can_unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let text = self.string()?;
        self.expect(b',')?;
        let asm = InlineAsm { text, constraints: self.string()?, side_effects, align_stack, intel_dialect, can_unwind };
        Ok(self.ctx.make_const(Type::PTR, ConstKind::InlineAsm(Box::new(asm))))
    }
}

fn float_literal(text: &[u8], format: FloatKind) -> Option<u128> {
    let hex = |digits: &[u8]| u128::from_str_radix(digits.to_str().ok()?, 16).ok();
    match text {
        [b'0', b'x', letter, digits @ ..] if Some(*letter) == float::hex_letter(format) => {
            // Short spellings of a 128-bit format fill its high half, as in LLVM.
            let bits = match digits.len() {
                16..32 if format.bits() == 128 => hex(&digits[..16])? << 64 | hex(&digits[16..]).unwrap_or(0),
                _ => hex(digits)?,
            };
            (bits.checked_shr(format.bits()).unwrap_or(0) == 0).then(|| float::hex_order(format, bits))
        }
        [b'0', b'x', digits @ ..] => float::narrow(hex(digits)?.try_into().ok()?, format),
        _ if text.contains(&b'.') => float::narrow(text.to_str().ok()?.parse::<f64>().ok()?.to_bits(), format),
        _ => None,
    }
}
