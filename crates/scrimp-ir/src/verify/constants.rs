//! The rules for types and constants. Readers limit how deep both nest, so this may recurse.

use smallvec::SmallVec;

use super::{Check, Checker, Fault, require};
use crate::{Block, Const, ConstKind, Constant, EntityRef, GlobalId, Op, Type, TypeKind, Value};

impl Checker<'_> {
    /// Checks a type, and tells whether it has a size.
    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> Check<bool> {
        match self.ctx.type_kind(ty) {
            TypeKind::Int(bits) => {
                require((1..=Type::MAX_INT_BITS).contains(&bits), Fault::Type("an integer has an impossible width"))?;
                Ok(true)
            }
            TypeKind::Float(_) | TypeKind::Ptr(_) | TypeKind::X86Amx => Ok(true),
            TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Token => Ok(false),
            _ => self.compound_type(ty),
        }
    }

    fn compound_type(&mut self, ty: Type) -> Check<bool> {
        if let Some(&sized) = self.types.get(&ty) {
            return Ok(sized);
        }
        let sized = match self.ctx.type_kind(ty) {
            TypeKind::Array { element, .. } => self.member(element)?,
            TypeKind::Vector { element, len, .. } => {
                let is_lane = element.is_scalar() || matches!(self.ctx.type_kind(element), TypeKind::TargetExt(_));
                require(is_lane && len > 0, Fault::Type("a vector must hold at least one number or pointer"))?;
                self.ty(element)?
            }
            TypeKind::Struct(inner) => {
                inner.fields.iter().try_fold(!inner.opaque, |sized, &field| Ok(self.member(field)? && sized))?
            }
            TypeKind::Function(inner) => {
                let returnable = inner.ret == Type::VOID || self.is_value_type(inner.ret);
                require(returnable, Fault::Type("a function type has an impossible result"))?;
                self.ty(inner.ret)?;
                for &param in &inner.params {
                    let passable = param == Type::METADATA || self.is_value_type(param);
                    require(passable, Fault::Type("a function type has an impossible parameter"))?;
                    self.ty(param)?;
                }
                false
            }
            _ => true,
        };
        self.types.insert(ty, sized);
        Ok(sized)
    }

    fn member(&mut self, ty: Type) -> Check<bool> {
        require(self.is_value_type(ty) && ty != Type::TOKEN, Fault::Type("an aggregate has an impossible member"))?;
        self.ty(ty)
    }

    /// Whether an instruction could compute a value of this type.
    #[inline]
    pub(super) fn is_value_type(&self, ty: Type) -> bool {
        ty.is_scalar()
            || !matches!(
                self.ctx.type_kind(ty),
                TypeKind::Void | TypeKind::Label | TypeKind::Metadata | TypeKind::Function(_)
            )
    }

    pub(super) fn sized(&mut self, ty: Type, what: &'static str) -> Check {
        require(self.ty(ty)?, Fault::Unsized(what))
    }

    pub(super) fn constant(&mut self, id: Const) -> Check {
        let ctx = self.ctx;
        let Constant { ty, kind } = ctx.constant(id);
        let (ty, parts) = (*ty, kind.operands());
        if !parts.is_empty() && self.constants.contains(&id) {
            return Ok(());
        }
        self.ty(ty)?;
        parts.iter().try_for_each(|&part| self.constant(part))?;
        let type_of = |part: &Const| ctx.constant(*part).ty;
        let fits = match kind {
            ConstKind::Int(number) => ty.int_bits() == Some(number.bits()),
            ConstKind::Float(bits) => ty.float_kind().is_some_and(|format| format.bits() == bits.bits()),
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => self.is_value_type(ty),
            ConstKind::Bytes(bytes) => {
                ctx.type_kind(ty) == TypeKind::Array { element: Type::I8, len: ctx.text(*bytes).len() as u64 }
            }
            ConstKind::Aggregate(members) => {
                ctx.member_count(ty) == Some(members.len() as u64)
                    && (0..).zip(members).all(|(index, member)| ctx.member_type(ty, index) == Some(type_of(member)))
            }
            ConstKind::Splat(lane) => ctx.is_vector(ty) && ctx.scalar_type(ty) == type_of(lane),
            ConstKind::Global(global) => match self.module.get(*global) {
                Some(global) => self.in_metadata || ty == Type::ptr(global.addr_space),
                None => return require(self.in_metadata, Fault::MissingGlobal),
            },
            ConstKind::Promised { .. } => ty.is_ptr(),
            ConstKind::Expr(expr) => {
                let pure = matches!(expr.op, Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_))
                    || matches!(expr.op, Op::Select | Op::Gep(_) | Op::ExtractValue(_) | Op::InsertValue(_))
                    || matches!(expr.op, Op::ExtractElement | Op::InsertElement | Op::ShuffleVector);
                require(pure, Fault::Constant("this operation cannot be a constant"))?;
                let operands: SmallVec<[Value; 4]> = parts.iter().map(|&part| part.into()).collect();
                self.operation(expr.op, expr.flags, ty, &operands, None)?;
                true
            }
            ConstKind::BlockAddress { function, block } => {
                self.block_address(*function, *block)?;
                ty.is_ptr()
            }
            ConstKind::DsoLocalEquivalent(inner) | ConstKind::NoCfi(inner) => ty.is_ptr() && ty == type_of(inner),
            ConstKind::PtrAuth(_) => ty.is_ptr() && (2..=5).contains(&parts.len()) && ty == type_of(&parts[0]),
            ConstKind::InlineAsm(_) => return Err(Fault::Constant("inline assembly can only be called")),
            ConstKind::Metadata(_) => return Err(Fault::Constant("metadata can only be the argument of a call")),
        };
        require(fits, Fault::Constant("a constant does not fit its type"))?;
        if !parts.is_empty() {
            self.constants.insert(id);
        }
        Ok(())
    }

    fn block_address(&self, function: GlobalId, block: Block) -> Check {
        let Some(bodies) = self.bodies.filter(|_| !self.in_metadata) else { return Ok(()) };
        let exists = bodies.get(function).is_some_and(|body| {
            block.index() < body.block_capacity() && body.has_block(block) && body.is_address_taken(block)
        });
        require(exists, Fault::Constant("a `blockaddress` names a block that is gone or not marked"))
    }
}
