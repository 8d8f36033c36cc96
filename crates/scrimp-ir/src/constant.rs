//! Constants. Each has one spelling, so equal ids mean equal constants.

use crate::{ApInt, Block, Context, Flags, GlobalId, Md, Op, Str, Type, TypeKind, Value};

/// An interned constant. One that mentions a global or metadata has a meaning only within its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const(pub(crate) u32);

/// A constant's type and content.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: Type,
    pub kind: ConstKind,
}

/// The content of a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// A scalar integer, zero included.
    Int(ApInt),
    /// The bits of a scalar float, zero included.
    Float(ApInt),
    /// `null`, `zeroinitializer` or `none`.
    Zero,
    Undef,
    Poison,
    /// An array of `i8` that is not all zero.
    Bytes(Str),
    /// The members of an array, structure or fixed-length vector.
    Aggregate(Box<[Const]>),
    /// A scalable vector with this value in every lane.
    Splat(Const),
    /// The address of a global.
    Global(GlobalId),
    /// The address of a function that [`ModuleView::declare`](crate::ModuleView::declare) has promised.
    Promised {
        name: Str,
        function_type: Type,
    },
    Expr(Box<ConstExpr>),
    BlockAddress {
        function: GlobalId,
        block: Block,
    },
    DsoLocalEquivalent(Const),
    NoCfi(Const),
    PtrAuth(Box<[Const]>),
    /// The callee of a call to inline assembly.
    InlineAsm(Box<InlineAsm>),
    /// Metadata as an argument of an intrinsic.
    Metadata(Md),
}

/// An instruction whose operands are all constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    pub op: Op,
    pub flags: Flags,
    pub operands: Box<[Const]>,
    /// The `inrange` of a `getelementptr`.
    pub in_range: Option<(i64, i64)>,
}

/// A piece of inline assembly. Its type is that of the call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub text: Str,
    pub constraints: Str,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

impl ConstKind {
    /// The constants that this one is built from.
    pub fn operands(&self) -> &[Const] {
        match self {
            Self::Aggregate(members) | Self::PtrAuth(members) => members,
            Self::Expr(expr) => &expr.operands,
            Self::Splat(inner) | Self::DsoLocalEquivalent(inner) | Self::NoCfi(inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// The same constants as [`ConstKind::operands`], for changing.
    pub fn operands_mut(&mut self) -> &mut [Const] {
        match self {
            Self::Aggregate(members) | Self::PtrAuth(members) => members,
            Self::Expr(expr) => &mut expr.operands,
            Self::Splat(inner) | Self::DsoLocalEquivalent(inner) | Self::NoCfi(inner) => std::slice::from_mut(inner),
            _ => &mut [],
        }
    }
}

impl Context {
    /// The type and content of a constant.
    #[inline]
    pub fn constant(&self, id: Const) -> &Constant {
        self.constants.get(id.0)
    }

    /// The content of a value that is constant.
    #[inline]
    pub fn const_kind(&self, value: impl Into<Value>) -> Option<&ConstKind> {
        value.into().as_const().map(|id| &self.constant(id).kind)
    }

    /// Interns a constant in its one spelling: an aggregate of zeros becomes [`ConstKind::Zero`], and so on.
    pub fn make_const(&self, ty: Type, kind: ConstKind) -> Const {
        let kind = match kind {
            ConstKind::Zero => match self.type_kind(ty) {
                TypeKind::Int(bits) => ConstKind::Int(ApInt::zero(bits)),
                TypeKind::Float(format) => ConstKind::Float(ApInt::zero(format.bits())),
                _ => ConstKind::Zero,
            },
            ConstKind::Bytes(bytes) if self.text(bytes).iter().all(|&byte| byte == 0) => ConstKind::Zero,
            ConstKind::Aggregate(members) => {
                self.uniform(&members).or_else(|| self.as_bytes(ty, &members)).unwrap_or(ConstKind::Aggregate(members))
            }
            ConstKind::Splat(lane) => self.uniform(&[lane]).unwrap_or_else(|| match self.member_count(ty) {
                Some(len) => ConstKind::Aggregate(vec![lane; len as usize].into()),
                None => ConstKind::Splat(lane),
            }),
            other => other,
        };
        Const(self.constants.intern(Constant { ty, kind }))
    }

    fn uniform(&self, members: &[Const]) -> Option<ConstKind> {
        if members.iter().all(|&member| self.is_zero(member)) {
            return Some(ConstKind::Zero);
        }
        let all = |kind: &ConstKind| members.iter().all(|&member| self.constant(member).kind == *kind);
        [ConstKind::Poison, ConstKind::Undef].into_iter().find(all)
    }

    fn as_bytes(&self, ty: Type, members: &[Const]) -> Option<ConstKind> {
        let TypeKind::Array { element: Type::I8, .. } = self.type_kind(ty) else { return None };
        let bytes: Option<Vec<u8>> = members.iter().map(|&member| Some(self.as_int(member)?.low_u64() as u8)).collect();
        Some(ConstKind::Bytes(self.intern(bytes?)))
    }

    /// The integer constant of `value`'s width.
    pub fn apint(&self, value: ApInt) -> Const {
        self.make_const(Type::int(value.bits()), ConstKind::Int(value))
    }

    /// `value`, sign-extended or truncated to an integer type, or in every lane of a vector of integers.
    pub fn int(&self, ty: Type, value: i64) -> Const {
        match ty.int_bits() {
            Some(bits) => self.apint(ApInt::signed(bits, value)),
            None => {
                let bits = self.scalar_type(ty).int_bits().expect("the type holds integers");
                self.make_const(ty, ConstKind::Splat(self.apint(ApInt::signed(bits, value))))
            }
        }
    }

    /// `true` or `false`.
    pub fn bool(&self, value: bool) -> Const {
        self.int(Type::I1, value.into())
    }

    /// The value of any type whose bits are all clear.
    pub fn zero(&self, ty: Type) -> Const {
        self.make_const(ty, ConstKind::Zero)
    }

    /// `undef`
    pub fn undef(&self, ty: Type) -> Const {
        self.make_const(ty, ConstKind::Undef)
    }

    /// `poison`
    pub fn poison(&self, ty: Type) -> Const {
        self.make_const(ty, ConstKind::Poison)
    }

    /// An array of `i8`.
    pub fn bytes(&self, bytes: &[u8]) -> Const {
        self.make_const(self.array_type(Type::I8, bytes.len() as u64), ConstKind::Bytes(self.intern(bytes)))
    }

    /// An array, structure or vector of type `ty`.
    pub fn aggregate(&self, ty: Type, members: impl Into<Box<[Const]>>) -> Const {
        self.make_const(ty, ConstKind::Aggregate(members.into()))
    }

    /// A constant expression, as it stands: nothing is folded.
    pub fn expr(&self, op: Op, flags: Flags, ty: Type, operands: &[Const]) -> Const {
        self.make_const(
            ty,
            ConstKind::Expr(Box::new(ConstExpr { op, flags, operands: operands.into(), in_range: None })),
        )
    }

    /// The number, if `value` is a scalar integer constant.
    #[inline]
    pub fn as_int(&self, value: impl Into<Value>) -> Option<&ApInt> {
        if let ConstKind::Int(number) = self.const_kind(value)? { Some(number) } else { None }
    }

    /// The signed number, if `value` is a scalar integer constant that fits.
    #[inline]
    pub fn as_i64(&self, value: impl Into<Value>) -> Option<i64> {
        self.as_int(value)?.to_i64()
    }

    /// The global, if `value` is exactly the address of one.
    #[inline]
    pub fn as_global(&self, value: impl Into<Value>) -> Option<GlobalId> {
        if let ConstKind::Global(global) = self.const_kind(value)? { Some(*global) } else { None }
    }

    /// Whether `value` is a constant whose bits are all clear.
    pub fn is_zero(&self, value: impl Into<Value>) -> bool {
        match self.const_kind(value) {
            Some(ConstKind::Int(bits) | ConstKind::Float(bits)) => bits.is_zero(),
            kind => matches!(kind, Some(ConstKind::Zero)),
        }
    }

    /// Whether `value` is `undef` or `poison`.
    pub fn is_undefined(&self, value: impl Into<Value>) -> bool {
        matches!(self.const_kind(value), Some(ConstKind::Undef | ConstKind::Poison))
    }

    /// A member of a constant array, structure or vector, however it is spelled.
    pub fn member(&self, id: Const, index: u64) -> Option<Const> {
        let Constant { ty, kind } = self.constant(id);
        let member_type = self.member_type(*ty, index).filter(|_| Some(index) < self.member_count(*ty))?;
        match kind {
            ConstKind::Aggregate(members) => members.get(index as usize).copied(),
            ConstKind::Bytes(bytes) => Some(self.int(Type::I8, self.text(*bytes)[index as usize].into())),
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => Some(self.make_const(member_type, kind.clone())),
            _ => None,
        }
    }
}
