//! The intrinsics that scrimp knows by name.

use bstr::{BStr, ByteSlice};

crate::keyword_enum! {
    /// A function named `llvm.*`, without the types that overload it. Those up to `ThreadLocalAddress` are pure.
    Intrinsic {
        Abs "abs", SMax "smax", SMin "smin", UMax "umax", UMin "umin", SCmp "scmp", UCmp "ucmp", BSwap "bswap",
        BitReverse "bitreverse", CtPop "ctpop", Ctlz "ctlz", Cttz "cttz", FShl "fshl", FShr "fshr",
        SAddWithOverflow "sadd.with.overflow", UAddWithOverflow "uadd.with.overflow",
        SSubWithOverflow "ssub.with.overflow", USubWithOverflow "usub.with.overflow",
        SMulWithOverflow "smul.with.overflow", UMulWithOverflow "umul.with.overflow", SAddSat "sadd.sat",
        UAddSat "uadd.sat", SSubSat "ssub.sat", USubSat "usub.sat", SShlSat "sshl.sat", UShlSat "ushl.sat",
        FAbs "fabs", CopySign "copysign", Sqrt "sqrt", Fma "fma", FMulAdd "fmuladd", MinNum "minnum", MaxNum "maxnum",
        Minimum "minimum", Maximum "maximum", MinimumNum "minimumnum", MaximumNum "maximumnum", Floor "floor",
        Ceil "ceil", Trunc "trunc", Rint "rint", NearbyInt "nearbyint", Round "round", RoundEven "roundeven",
        LRound "lround", LLRound "llround", LRint "lrint", LLRint "llrint", Sin "sin", Cos "cos", Tan "tan",
        ASin "asin", ACos "acos", ATan "atan", ATan2 "atan2", SinH "sinh", CosH "cosh", TanH "tanh", SinCos "sincos",
        Exp "exp", Exp2 "exp2", Exp10 "exp10", Log "log", Log2 "log2", Log10 "log10", Pow "pow", PowI "powi",
        LdExp "ldexp", FrExp "frexp", ModF "modf", Canonicalize "canonicalize", IsFpClass "is.fpclass",
        FpToSiSat "fptosi.sat", FpToUiSat "fptoui.sat", ReduceAdd "vector.reduce.add", ReduceMul "vector.reduce.mul",
        ReduceAnd "vector.reduce.and", ReduceOr "vector.reduce.or", ReduceXor "vector.reduce.xor",
        ReduceSMax "vector.reduce.smax", ReduceSMin "vector.reduce.smin", ReduceUMax "vector.reduce.umax",
        ReduceUMin "vector.reduce.umin", ReduceFAdd "vector.reduce.fadd", ReduceFMul "vector.reduce.fmul",
        ReduceFMax "vector.reduce.fmax", ReduceFMin "vector.reduce.fmin", PtrMask "ptrmask", Expect "expect",
        ExpectWithProbability "expect.with.probability", IsConstant "is.constant", ObjectSize "objectsize",
        StripInvariantGroup "strip.invariant.group", DoNothing "donothing", ThreadLocalAddress "threadlocal.address",

        MemCpy "memcpy", MemCpyInline "memcpy.inline", MemMove "memmove", MemSet "memset", MemSetInline "memset.inline",
        LifetimeStart "lifetime.start", LifetimeEnd "lifetime.end", InvariantStart "invariant.start",
        InvariantEnd "invariant.end", LaunderInvariantGroup "launder.invariant.group", Assume "assume",
        NoAliasScopeDecl "experimental.noalias.scope.decl", SideEffect "sideeffect", FakeUse "fake.use",
        Annotation "annotation", PtrAnnotation "ptr.annotation", VarAnnotation "var.annotation", VaStart "va_start",
        VaEnd "va_end", VaCopy "va_copy", StackSave "stacksave", StackRestore "stackrestore",
        FrameAddress "frameaddress", ReturnAddress "returnaddress", ThreadPointer "thread.pointer",
        ReadRegister "read_register", ReadVolatileRegister "read_volatile_register", WriteRegister "write_register",
        Prefetch "prefetch", ClearCache "clear_cache", Trap "trap", DebugTrap "debugtrap", UbsanTrap "ubsantrap",
        ReadCycleCounter "readcyclecounter", LoadRelative "load.relative", GetRounding "get.rounding",
        TypeTest "type.test", PublicTypeTest "public.type.test",
        // Any other intrinsic, of which only its attributes are known.
        Unknown "",
    }
}

impl Intrinsic {
    /// The intrinsic that a function of this name is.
    pub fn of_function(name: &BStr) -> Option<Intrinsic> {
        let mut name = name.strip_prefix(b"llvm.")?.to_str().unwrap_or_default();
        loop {
            if let Some(intrinsic) = Self::from_name(name) {
                return Some(intrinsic);
            }
            match name.rsplit_once('.') {
                Some((shorter, suffix)) if is_type_suffix(suffix) => name = shorter,
                _ => return Some(Self::Unknown),
            }
        }
    }

    /// Whether a call touches no memory, always returns, and may run where it did not before.
    pub fn is_pure(self) -> bool {
        self <= Self::ThreadLocalAddress
    }

    /// Whether a call only informs the optimizer, so that deleting all such calls changes no behaviour.
    pub fn is_hint(self) -> bool {
        matches!(self, Self::LifetimeStart | Self::LifetimeEnd | Self::Assume | Self::NoAliasScopeDecl)
    }
}

/// Tells `i32` or `p0` from a word that makes another intrinsic, as in `llvm.memset.element.unordered.atomic`.
fn is_type_suffix(suffix: &str) -> bool {
    suffix.contains(|letter: char| letter.is_ascii_digit())
}
