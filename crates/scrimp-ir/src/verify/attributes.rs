//! The rules for attributes: those on which printing or code generation depends.

use super::{Check, Checker, Fault, require};
use crate::{AttrKind, AttrList, AttrSet, AttrValue, Attribute, FunctionType, Type};

impl Checker<'_> {
    pub(super) fn attribute_list(&mut self, list: AttrList, signature: &FunctionType) -> Check {
        let attributes = self.ctx.attributes(list);
        self.attribute_set(attributes.function, None)?;
        self.attribute_set(attributes.ret, Some(signature.ret))?;
        let in_range = signature.varargs || attributes.params.len() <= signature.params.len();
        require(in_range, Fault::Type("there are attributes for more parameters than the function has"))?;
        let mut params = attributes.params.iter().enumerate();
        params.try_for_each(|(index, &set)| self.attribute_set(set, signature.params.get(index).copied()))
    }

    /// `subject` is the type of the value that the set describes, if that is known.
    pub(super) fn attribute_set(&mut self, set: AttrSet, subject: Option<Type>) -> Check {
        use AttrKind::*;
        let ctx = self.ctx;
        for attribute in ctx.attrs(set) {
            let Attribute::Keyword(kind, value) = attribute else { continue };
            let valid = match (kind, value) {
                (Align | AlignStack, AttrValue::Int(bytes)) => crate::Align::new(*bytes).is_some(),
                (ByRef | ByVal | InAlloca | Preallocated | StructRet, AttrValue::Type(ty)) => {
                    (self.ty(*ty)? || *kind == StructRet) && subject.is_none_or(Type::is_ptr)
                }
                (ElementType, AttrValue::Type(ty)) => self.ty(*ty).map(|_| true)?,
                (Range, &AttrValue::Range(low, high)) => {
                    let ty = ctx.constant(low).ty;
                    [low, high].iter().all(|&bound| ctx.as_int(bound).is_some() && ctx.constant(bound).ty == ty)
                        && subject.is_none_or(|subject| ctx.scalar_type(subject) == ty)
                }
                (Initializes, AttrValue::Ranges(_)) => true,
                (Align | AlignStack | ByRef | ByVal | InAlloca | Preallocated | StructRet, _) => false,
                (ElementType | Range | Initializes, _) => false,
                (AllocKind | AllocSize | Captures | Dereferenceable | DereferenceableOrNull, value)
                | (Memory | NoFpClass | VScaleRange, value) => matches!(value, AttrValue::Int(_)),
                (_, value) => matches!(value, AttrValue::None | AttrValue::Int(_)),
            };
            require(valid, Fault::Attribute(kind.name()))?;
        }
        Ok(())
    }
}
