//! Instructions that allocate, access or order memory.

use scrimp_ir::{Access, Align, AtomicOrdering, Op, RmwOp, Str, Type};

use super::body::{BodyParser, Head};
use super::parser::Parsed;

impl BodyParser<'_, '_> {
    pub fn alloca(&mut self) -> Parsed<Head> {
        let (inalloca, swifterror) = (self.eat_word("inalloca"), self.eat_word("swifterror"));
        let (ty, mut align, mut space) = (self.data_type()?, None, 0);
        while self.eat_inner_comma() {
            let token = self.token;
            if self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(written) = self.addr_space()? {
                space = written;
            } else {
                let valid = self.typed_operand()?.1.is_int() && self.operands.len() == 1;
                self.require(valid, token, "an `alloca` takes one count, which is an integer")?;
            }
        }
        if self.operands.is_empty() {
            let one = self.ctx.int(Type::I32, 1);
            self.operands.push(one.into());
        }
        let align = align.unwrap_or_else(|| self.view.layout.preferred_align(self.ctx, ty));
        Ok(Head::plain(Op::Alloca { ty, align, inalloca, swifterror }, Type::ptr(space)))
    }

    pub fn load(&mut self) -> Parsed<Head> {
        let (atomic, volatile, ty) = (self.eat_word("atomic"), self.eat_word("volatile"), self.data_type()?);
        self.expect(b',')?;
        self.pointer_operand()?;
        Ok(Head::plain(Op::Load(self.access(atomic, volatile, ty)?), ty))
    }

    pub fn store(&mut self) -> Parsed<Head> {
        let (atomic, volatile, (_, ty)) = (self.eat_word("atomic"), self.eat_word("volatile"), self.typed_operand()?);
        self.expect(b',')?;
        self.pointer_operand()?;
        Ok(Head::plain(Op::Store(self.access(atomic, volatile, ty)?), Type::VOID))
    }

    pub fn fence(&mut self) -> Parsed<Head> {
        let (scope, ordering) = (self.sync_scope()?, self.ordering()?);
        Ok(Head::plain(Op::Fence { ordering, scope }, Type::VOID))
    }

    pub fn compare_exchange(&mut self) -> Parsed<Head> {
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        let ty = self.address_and_value()?;
        self.expect(b',')?;
        let (token, (_, replacement)) = (self.token, self.typed_operand()?);
        self.same_type(token, replacement, ty)?;
        let (scope, ordering, failure) = (self.sync_scope()?, self.ordering()?, self.ordering()?);
        let access = Access { align: self.atomic_alignment(ty)?, volatile, ordering, scope };
        Ok(Head::plain(Op::CmpXchg { access, failure, weak }, self.ctx.tuple_type(&[ty, Type::I1])))
    }

    pub fn atomic_update(&mut self) -> Parsed<Head> {
        let (volatile, op) = (self.eat_word("volatile"), self.keyword(RmwOp::from_name, "an atomic operation")?);
        let (ty, scope, ordering) = (self.address_and_value()?, self.sync_scope()?, self.ordering()?);
        Ok(Head::plain(Op::AtomicRmw(op, Access { align: self.atomic_alignment(ty)?, volatile, ordering, scope }), ty))
    }

    #[inline]
    pub fn pointer_operand(&mut self) -> Parsed<()> {
        let (token, (_, ty)) = (self.token, self.typed_operand()?);
        self.require(ty.is_ptr(), token, "this operand must be a pointer")
    }

    /// Returns the value's type.
    fn address_and_value(&mut self) -> Parsed<Type> {
        self.pointer_operand()?;
        self.expect(b',')?;
        Ok(self.typed_operand()?.1)
    }

    /// What follows the address of a load or store.
    #[inline]
    fn access(&mut self, atomic: bool, volatile: bool, ty: Type) -> Parsed<Access> {
        let (scope, ordering) =
            if atomic { (self.sync_scope()?, self.ordering()?) } else { (Str::EMPTY, AtomicOrdering::NotAtomic) };
        let align = self.written_alignment()?.unwrap_or_else(|| self.view.layout.align_of(self.ctx, ty));
        Ok(Access { align, volatile, ordering, scope })
    }

    #[inline]
    fn written_alignment(&mut self) -> Parsed<Option<Align>> {
        if !self.eat_inner_comma() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment().map(Some)
    }

    fn atomic_alignment(&mut self, ty: Type) -> Parsed<Align> {
        let natural = Align::new(self.view.layout.store_size(self.ctx, ty));
        self.written_alignment()?.or(natural).ok_or_else(|| self.expected("an alignment for an access of this size"))
    }

    fn sync_scope(&mut self) -> Parsed<Str> {
        if self.eat_word("syncscope") {
            self.in_parentheses(|parser| parser.string())
        } else if self.eat_word("singlethread") {
            Ok(self.ctx.intern("singlethread"))
        } else {
            Ok(Str::EMPTY)
        }
    }

    fn ordering(&mut self) -> Parsed<AtomicOrdering> {
        let atomic = |word: &str| AtomicOrdering::from_name(word).filter(|&found| found != AtomicOrdering::NotAtomic);
        self.keyword(atomic, "an atomic ordering")
    }
}
