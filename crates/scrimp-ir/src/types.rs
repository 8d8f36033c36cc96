//! Types. Scalars are spelled out in their ids; the rest are interned.

use crate::{Context, Str};

/// A type. Equal ids mean equal types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
}

/// What a [`Type`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind<'a> {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    /// An integer of this many bits.
    Int(u32),
    Float(FloatKind),
    /// A pointer into this address space.
    Ptr(u32),
    Array {
        element: Type,
        len: u64,
    },
    Vector {
        element: Type,
        len: u32,
        scalable: bool,
    },
    Struct(&'a StructType),
    Function(&'a FunctionType),
    TargetExt(&'a TargetExtType),
}

/// A structure. With opaque pointers none is recursive, so named ones are interned by content like the rest:
/// two may share a name, and the printer tells them apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StructType {
    /// `None` for a literal structure. Numbered ones (`%0`) have their number as a name.
    pub name: Option<Str>,
    pub fields: Box<[Type]>,
    pub packed: bool,
    /// Declared without a body.
    pub opaque: bool,
}

/// The type of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub ret: Type,
    pub params: Box<[Type]>,
    pub varargs: bool,
}

/// A `target("name", ...)` type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetExtType {
    pub name: Str,
    pub types: Box<[Type]>,
    pub ints: Box<[u32]>,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Compound {
    Array { element: Type, len: u64 },
    Vector { element: Type, len: u32, scalable: bool },
    Struct(StructType),
    Function(FunctionType),
    TargetExt(TargetExtType),
}

const TAG_BITS: u32 = 3;
const SIMPLE: u32 = 0;
const INT: u32 = 1;
const FLOAT: u32 = 2;
const PTR: u32 = 3;
const COMPOUND: u32 = 4;

impl FloatKind {
    const ALL: [FloatKind; 7] =
        [Self::Half, Self::BFloat, Self::Float, Self::Double, Self::X86Fp80, Self::Fp128, Self::PpcFp128];

    /// The width of the format.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

impl Type {
    pub const VOID: Type = Type::pack(SIMPLE, 0);
    pub const LABEL: Type = Type::pack(SIMPLE, 1);
    pub const METADATA: Type = Type::pack(SIMPLE, 2);
    pub const TOKEN: Type = Type::pack(SIMPLE, 3);
    pub const X86_AMX: Type = Type::pack(SIMPLE, 4);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const FLOAT: Type = Type::float(FloatKind::Float);
    pub const DOUBLE: Type = Type::float(FloatKind::Double);
    pub const PTR: Type = Type::ptr(0);
    /// LLVM's limit on the width of an integer.
    pub const MAX_INT_BITS: u32 = 1 << 23;
    /// LLVM's limit on the number of an address space.
    pub const MAX_ADDR_SPACE: u32 = (1 << 24) - 1;

    const fn pack(tag: u32, payload: u32) -> Type {
        Type(payload << TAG_BITS | tag)
    }

    #[inline]
    fn payload(self, tag: u32) -> Option<u32> {
        (self.0 & ((1 << TAG_BITS) - 1) == tag).then_some(self.0 >> TAG_BITS)
    }

    /// The integer type of 1 to [`Type::MAX_INT_BITS`] bits.
    pub const fn int(bits: u32) -> Type {
        Type::pack(INT, bits)
    }

    /// A floating-point type.
    pub const fn float(kind: FloatKind) -> Type {
        Type::pack(FLOAT, kind as u32)
    }

    /// The pointer type of an address space.
    pub const fn ptr(addr_space: u32) -> Type {
        Type::pack(PTR, addr_space)
    }

    /// The width, if this is a scalar integer.
    #[inline]
    pub fn int_bits(self) -> Option<u32> {
        self.payload(INT)
    }

    /// The format, if this is a scalar float.
    #[inline]
    pub fn float_kind(self) -> Option<FloatKind> {
        self.payload(FLOAT).map(|index| FloatKind::ALL[index as usize])
    }

    /// The address space, if this is a scalar pointer.
    #[inline]
    pub fn addr_space(self) -> Option<u32> {
        self.payload(PTR)
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub fn is_int(self) -> bool {
        self.int_bits().is_some()
    }

    /// Whether this is a scalar float.
    #[inline]
    pub fn is_float(self) -> bool {
        self.payload(FLOAT).is_some()
    }

    /// Whether this is a scalar pointer.
    #[inline]
    pub fn is_ptr(self) -> bool {
        self.addr_space().is_some()
    }

    /// Whether this is one integer, float or pointer.
    #[inline]
    pub fn is_scalar(self) -> bool {
        self.is_int() || self.is_ptr() || self.is_float()
    }
}

impl Context {
    /// What `ty` is made of.
    #[inline]
    pub fn type_kind(&self, ty: Type) -> TypeKind<'_> {
        let payload = ty.0 >> TAG_BITS;
        match ty.0 & ((1 << TAG_BITS) - 1) {
            SIMPLE => [TypeKind::Void, TypeKind::Label, TypeKind::Metadata, TypeKind::Token, TypeKind::X86Amx]
                [payload as usize],
            INT => TypeKind::Int(payload),
            FLOAT => TypeKind::Float(FloatKind::ALL[payload as usize]),
            PTR => TypeKind::Ptr(payload),
            _ => match self.types.get(payload) {
                &Compound::Array { element, len } => TypeKind::Array { element, len },
                &Compound::Vector { element, len, scalable } => TypeKind::Vector { element, len, scalable },
                Compound::Struct(inner) => TypeKind::Struct(inner),
                Compound::Function(inner) => TypeKind::Function(inner),
                Compound::TargetExt(inner) => TypeKind::TargetExt(inner),
            },
        }
    }

    fn compound(&self, compound: Compound) -> Type {
        Type::pack(COMPOUND, self.types.intern(compound))
    }

    /// `[len x element]`
    pub fn array_type(&self, element: Type, len: u64) -> Type {
        self.compound(Compound::Array { element, len })
    }

    /// `<len x element>` or `<vscale x len x element>`
    pub fn vector_type(&self, element: Type, len: u32, scalable: bool) -> Type {
        self.compound(Compound::Vector { element, len, scalable })
    }

    /// Any structure type.
    pub fn struct_type(&self, description: StructType) -> Type {
        self.compound(Compound::Struct(description))
    }

    /// The literal, unpacked structure `{ fields }`.
    pub fn tuple_type(&self, fields: &[Type]) -> Type {
        self.struct_type(StructType { fields: fields.into(), ..StructType::default() })
    }

    /// `ret (params)` or `ret (params, ...)`
    pub fn function_type(&self, ret: Type, params: &[Type], varargs: bool) -> Type {
        self.compound(Compound::Function(FunctionType { ret, params: params.into(), varargs }))
    }

    /// A `target(...)` type.
    pub fn target_ext_type(&self, description: TargetExtType) -> Type {
        self.compound(Compound::TargetExt(description))
    }

    /// The parts of a type that is known to be a function's.
    pub fn signature(&self, ty: Type) -> &FunctionType {
        match self.type_kind(ty) {
            TypeKind::Function(inner) => inner,
            other => panic!("{other:?} is not a function type"),
        }
    }

    /// The element type of a vector; any other type itself.
    #[inline]
    pub fn scalar_type(&self, ty: Type) -> Type {
        if let TypeKind::Vector { element, .. } = self.type_kind(ty) { element } else { ty }
    }

    /// `scalar`, or a vector of it as long as `shape` if that is a vector.
    pub fn shaped_like(&self, shape: Type, scalar: Type) -> Type {
        match self.type_kind(shape) {
            TypeKind::Vector { len, scalable, .. } => self.vector_type(scalar, len, scalable),
            _ => scalar,
        }
    }

    /// Whether `ty` is a vector.
    pub fn is_vector(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Vector { .. })
    }

    /// Whether `ty` is an array or a structure.
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.type_kind(ty), TypeKind::Array { .. } | TypeKind::Struct(_))
    }

    /// The number of members of an array, structure or fixed-length vector.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.type_kind(ty) {
            TypeKind::Array { len, .. } => Some(len),
            TypeKind::Vector { len, scalable: false, .. } => Some(len.into()),
            TypeKind::Struct(inner) => Some(inner.fields.len() as u64),
            _ => None,
        }
    }

    /// The type of a member. As in `getelementptr`, only a structure's index must be in range.
    pub fn member_type(&self, ty: Type, index: u64) -> Option<Type> {
        match self.type_kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(element),
            TypeKind::Struct(inner) => inner.fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The type that `extractvalue` reaches through `indices`, if they are in range.
    pub fn indexed_type(&self, ty: Type, indices: &[u32]) -> Option<Type> {
        indices.iter().try_fold(ty, |ty, &index| {
            let in_range = self.is_aggregate(ty) && u64::from(index) < self.member_count(ty)?;
            self.member_type(ty, index.into()).filter(|_| in_range)
        })
    }
}
