//! What instructions do.

use std::cmp::Ordering;

use crate::{Align, ApInt, AttrList, Context, Str, Type, keyword_enum};

/// An operation, with everything that is fixed about it except [`Flags`], its result type and its operands.
/// Each member's comment lists the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[value?]`
    Ret,
    /// `[target]`
    Br,
    /// `[condition, if_true, if_false]`
    CondBr,
    /// `[value, default, (constant, target)*]`
    Switch,
    /// `[address, target*]`
    IndirectBr,
    /// `[]`
    Unreachable,
    /// `[exception]`
    Resume,
    /// `[callee, argument*, bundle_operand*, normal, unwind]`
    Invoke(CallSig),
    /// `[callee, argument*, bundle_operand*, default, indirect*]`
    CallBr(CallSig),
    /// `[parent, handler*, unwind?]`
    CatchSwitch { has_unwind: bool },
    /// `[pad, target]`
    CatchRet,
    /// `[pad, unwind?]`
    CleanupRet,

    /// `[left, right]`
    Binary(BinOp),
    /// `[value]`
    FNeg,
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPred),
    /// `[left, right]`
    FCmp(FloatPred),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[(value, predecessor)*]`, with one entry for each edge.
    Phi,
    /// `[value]`
    Freeze,
    /// `[count]`
    Alloca { ty: Type, align: Align, inalloca: bool, swifterror: bool },
    /// `[address]`
    Load(Access),
    /// `[value, address]`
    Store(Access),
    /// `[base, index*]`; the type is what the first index steps over.
    Gep(Type),
    /// `[]`
    Fence { ordering: AtomicOrdering, scope: Str },
    /// `[address, expected, replacement]`
    CmpXchg { access: Access, failure: AtomicOrdering, weak: bool },
    /// `[address, value]`
    AtomicRmw(RmwOp, Access),
    /// `[callee, argument*, bundle_operand*]`
    Call(CallSig, TailKind),
    /// `[list]`
    VaArg,
    /// `[aggregate]`
    ExtractValue(Indices),
    /// `[aggregate, value]`
    InsertValue(Indices),
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, value, index]`
    InsertElement,
    /// `[left, right, mask]`
    ShuffleVector,
    /// `[clause*]`; a clause of array type is a filter.
    LandingPad { cleanup: bool },
    /// `[catchswitch, argument*]`
    CatchPad,
    /// `[parent, argument*]`
    CleanupPad,
}

impl Op {
    /// Whether the operation ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Ret | Br | CondBr | Switch | IndirectBr | Unreachable | Resume | Invoke(_) | CallBr(_))
            || matches!(self, CatchSwitch { .. } | CatchRet | CleanupRet)
    }

    /// Whether the operation receives an exception, and so must come first in its block after the phis.
    pub fn is_exception_pad(self) -> bool {
        matches!(self, Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. })
    }

    /// Whether the two operands can be swapped.
    pub fn is_commutative(self) -> bool {
        match self {
            Op::Binary(op) => op.is_commutative(),
            Op::ICmp(pred) => pred.swapped() == pred,
            Op::FCmp(pred) => pred.swapped() == pred,
            _ => false,
        }
    }

    /// The signature of any kind of call.
    #[inline]
    pub fn call_sig(self) -> Option<CallSig> {
        if let Op::Call(sig, _) | Op::Invoke(sig) | Op::CallBr(sig) = self { Some(sig) } else { None }
    }

    /// How a load, store or atomic update touches memory.
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::CmpXchg { access, .. } | Op::AtomicRmw(_, access) => {
                Some(access)
            }
            _ => None,
        }
    }

    /// LLVM's name for the operation.
    pub fn name(self) -> &'static str {
        match self {
            Op::Ret => "ret",
            Op::Br | Op::CondBr => "br",
            Op::Switch => "switch",
            Op::IndirectBr => "indirectbr",
            Op::Unreachable => "unreachable",
            Op::Resume => "resume",
            Op::Invoke(_) => "invoke",
            Op::CallBr(_) => "callbr",
            Op::CatchSwitch { .. } => "catchswitch",
            Op::CatchRet => "catchret",
            Op::CleanupRet => "cleanupret",
            Op::Binary(op) => op.name(),
            Op::FNeg => "fneg",
            Op::Cast(op) => op.name(),
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Select => "select",
            Op::Phi => "phi",
            Op::Freeze => "freeze",
            Op::Alloca { .. } => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::Gep(_) => "getelementptr",
            Op::Fence { .. } => "fence",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::Call(..) => "call",
            Op::VaArg => "va_arg",
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector => "shufflevector",
            Op::LandingPad { .. } => "landingpad",
            Op::CatchPad => "catchpad",
            Op::CleanupPad => "cleanuppad",
        }
    }
}

bitflags::bitflags! {
    /// Promises about an instruction's operands. Dropping one is always sound.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAME_SIGN = 1 << 5;
        /// Always comes with `NUSW`, which it implies.
        const INBOUNDS = 1 << 6;
        const NUSW = 1 << 7;
        const NNAN = 1 << 8;
        const NINF = 1 << 9;
        const NSZ = 1 << 10;
        const ARCP = 1 << 11;
        const CONTRACT = 1 << 12;
        const AFN = 1 << 13;
        const REASSOC = 1 << 14;
        /// Every fast-math flag.
        const FAST = 0x7f << 8;
    }
}

keyword_enum! {
    /// An arithmetic or bitwise operation on two values of one type.
    BinOp {
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem", Shl "shl", LShr "lshr",
        AShr "ashr", And "and", Or "or", Xor "xor", FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FRem "frem",
    }
}

impl BinOp {
    /// Whether the operands can be swapped.
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Mul | Self::And | Self::Or | Self::Xor | Self::FAdd | Self::FMul)
    }

    /// Whether this is an integer division or remainder, which is undefined for some operands.
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    /// Whether this is a shift.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    /// Whether the operands are floats.
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }
}

keyword_enum! {
    /// A conversion.
    CastOp {
        Trunc "trunc", ZExt "zext", SExt "sext", FpToUi "fptoui", FpToSi "fptosi", UiToFp "uitofp", SiToFp "sitofp",
        FpTrunc "fptrunc", FpExt "fpext", PtrToInt "ptrtoint", IntToPtr "inttoptr", BitCast "bitcast",
        AddrSpaceCast "addrspacecast", PtrToAddr "ptrtoaddr",
    }
}

keyword_enum! {
    /// An integer or pointer comparison.
    IntPred { Eq "eq", Ne "ne", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Sgt "sgt", Sge "sge", Slt "slt", Sle "sle", }
}

impl IntPred {
    /// The comparison that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        use IntPred::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }

    /// The same comparison with its operands swapped.
    pub fn swapped(self) -> Self {
        use IntPred::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }

    /// The unsigned comparison in the same direction.
    pub fn unsigned(self) -> Self {
        if self.is_signed() { Self::ALL[self as usize - 4] } else { self }
    }

    /// Whether the operands are read as signed numbers.
    pub fn is_signed(self) -> bool {
        self >= Self::Sgt
    }

    /// Whether this is `eq` or `ne`.
    pub fn is_equality(self) -> bool {
        self <= Self::Ne
    }

    /// Whether the comparison holds for operands in this order.
    pub fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Ugt | Self::Sgt => order.is_gt(),
            Self::Uge | Self::Sge => order.is_ge(),
            Self::Ult | Self::Slt => order.is_lt(),
            Self::Ule | Self::Sle => order.is_le(),
        }
    }

    /// Compares two numbers.
    pub fn holds(self, left: &ApInt, right: &ApInt) -> bool {
        self.accepts(if self.is_signed() { left.signed_cmp(right) } else { left.unsigned_cmp(right) })
    }
}

keyword_enum! {
    /// A float comparison. Its number has one bit each for equal, greater, less and unordered.
    FloatPred {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
}

impl FloatPred {
    /// The comparison that holds exactly when this one does not.
    pub fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 15]
    }

    /// The same comparison with its operands swapped.
    pub fn swapped(self) -> Self {
        let bits = self as usize;
        Self::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }

    /// Whether the comparison holds for operands in this order; `None` is unordered.
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        let bit = match order {
            Some(Ordering::Equal) => 1,
            Some(Ordering::Greater) => 2,
            Some(Ordering::Less) => 4,
            None => 8,
        };
        self as u8 & bit != 0
    }
}

keyword_enum! {
    /// How an atomic operation orders memory.
    AtomicOrdering {
        NotAtomic "notatomic", Unordered "unordered", Monotonic "monotonic", Acquire "acquire", Release "release",
        AcqRel "acq_rel", SeqCst "seq_cst",
    }
}

keyword_enum! {
    /// The update that an `atomicrmw` makes.
    RmwOp {
        Xchg "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor", Max "max", Min "min",
        UMax "umax", UMin "umin", FAdd "fadd", FSub "fsub", FMax "fmax", FMin "fmin", UIncWrap "uinc_wrap",
        UDecWrap "udec_wrap", USubCond "usub_cond", USubSat "usub_sat", FMaximum "fmaximum", FMinimum "fminimum",
    }
}

keyword_enum! {
    /// Whether a call may, must or must not reuse its caller's frame.
    TailKind { None "", Tail "tail", MustTail "musttail", NoTail "notail", }
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub volatile: bool,
    pub ordering: AtomicOrdering,
    /// The `syncscope`; empty for the whole system.
    pub scope: Str,
}

impl Access {
    /// An access that is neither volatile nor atomic.
    pub const fn plain(align: Align) -> Access {
        Access { align, volatile: false, ordering: AtomicOrdering::NotAtomic, scope: Str::EMPTY }
    }

    /// Whether the access is neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == AtomicOrdering::NotAtomic
    }
}

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallConv(pub u16);

impl CallConv {
    pub const C: CallConv = CallConv(0);
    pub const FAST: CallConv = CallConv(8);
    pub const COLD: CallConv = CallConv(9);
}

/// An interned [`CallInfo`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSig(u32);

/// What a call site says about itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallInfo {
    pub function_type: Type,
    pub conv: CallConv,
    pub attrs: AttrList,
    /// The tag of each operand bundle, and how many operands it has.
    pub bundles: Box<[(Str, u32)]>,
}

impl CallInfo {
    /// A C call with no attributes.
    pub fn plain(function_type: Type) -> CallInfo {
        CallInfo { function_type, conv: CallConv::C, attrs: AttrList::EMPTY, bundles: Box::default() }
    }
}

/// The interned path of an `extractvalue` or `insertvalue`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indices(u32);

impl Context {
    /// Interns what a call site says about itself.
    pub fn call_sig(&self, info: CallInfo) -> CallSig {
        CallSig(self.signatures.intern(info))
    }

    /// What a call site says about itself.
    #[inline]
    pub fn call_info(&self, sig: CallSig) -> &CallInfo {
        self.signatures.get(sig.0)
    }

    /// Interns a path into an aggregate.
    pub fn indices(&self, path: &[u32]) -> Indices {
        Indices(self.indices.intern_borrowed(path))
    }

    /// A path into an aggregate.
    pub fn path(&self, indices: Indices) -> &[u32] {
        self.indices.get(indices.0)
    }
}
