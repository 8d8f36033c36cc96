//! The rules for calls, and the signatures of the intrinsics that scrimp knows.

use super::operation::Shape;
use super::{Check, Checker, Fault, require};
use crate::{CallSig, ConstKind, Context, FunctionType, Intrinsic, Op, Type, TypeKind};

/// What may stand in one place of a signature.
#[derive(Clone, Copy)]
enum Slot {
    Exactly(Type),
    /// A constant integer of this type.
    Immediate(Type),
    Any,
    Pointer,
    Pointers,
    Int,
    /// An integer or a vector of them.
    Ints,
    /// A float or a vector of them.
    Floats,
    IntVector,
    FloatVector,
    /// The type of this parameter.
    Like(usize),
    /// The type of a lane of this parameter.
    LaneOf(usize),
    /// As many integers as the first parameter has lanes.
    IntPerLane,
    /// As many `i1` as the first parameter has lanes.
    BoolPerLane,
    /// A structure of the first parameter's type and this.
    Pair(&'static Slot),
}

impl Checker<'_> {
    pub(super) fn call(&mut self, shape: &Shape, sig: CallSig) -> Check {
        let (ctx, info) = (self.ctx, self.ctx.call_info(sig));
        let TypeKind::Function(signature) = ctx.type_kind(info.function_type) else {
            return Err(Fault::Type("a call must have a function type"));
        };
        if !self.signatures.contains(&sig) {
            self.ty(info.function_type)?;
            self.attribute_list(info.attrs, signature)?;
            self.signatures.insert(sig);
        }
        let targets = shape.values.iter().filter(|value| value.as_block().is_some()).count();
        let bundled: usize = info.bundles.iter().map(|&(_, count)| count as usize).sum();
        let fixed = signature.params.len();
        shape.count(shape.types.len() > targets + bundled + fixed)?;
        shape.count(targets > 0 || matches!(shape.op, Op::Call(..)))?;
        let args = &shape.types[1..shape.types.len() - targets - bundled];
        shape.count(signature.varargs || args.len() == fixed)?;
        if let Some(wrong) = args.iter().zip(&signature.params).position(|(arg, param)| arg != param) {
            return Err(Fault::Operand(wrong + 1, "of its parameter's type"));
        }
        for (index, &set) in ctx.attributes(info.attrs).params.iter().enumerate().skip(fixed) {
            shape.count(index < args.len())?;
            self.attribute_set(set, Some(args[index]))?;
        }
        shape.gives(signature.ret, "of the call's result type")?;
        if let Some(ConstKind::InlineAsm(assembly)) = ctx.const_kind(shape.values[0]) {
            let labels = if matches!(shape.op, Op::CallBr(_)) { targets - 1 } else { 0 };
            require(fits_constraints(ctx, ctx.text(assembly.constraints), signature, labels), Fault::Constraints)?;
        }
        shape.pointer(0)?;
        let Some(intrinsic) = self.module.intrinsic(shape.values[0]) else {
            return require(!args.contains(&Type::METADATA), Fault::Type("only intrinsics take metadata"));
        };
        let mismatch = || Fault::IntrinsicSignature(intrinsic.name());
        let Some((result, params)) = slots(intrinsic) else { return Ok(()) };
        let ends_block = shape.op.is_terminator() && intrinsic != Intrinsic::DoNothing;
        require(!ends_block, Fault::Shape("this intrinsic can only be the callee of a `call`"))?;
        require(params.len() == args.len() && !signature.varargs, mismatch())?;
        require(result.accepts(ctx, signature.ret, signature), mismatch())?;
        for (index, (slot, &ty)) in params.iter().zip(args).enumerate() {
            require(slot.accepts(ctx, ty, signature), mismatch())?;
            let known = !matches!(slot, Slot::Immediate(_)) || ctx.as_int(shape.values[index + 1]).is_some();
            require(known, Fault::Operand(index + 1, "a constant integer"))?;
        }
        let whole_pairs = |bits: u32| bits.is_multiple_of(16);
        require(
            intrinsic != Intrinsic::BSwap || ctx.scalar_type(signature.ret).int_bits().is_some_and(whole_pairs),
            mismatch(),
        )
    }
}

/// Whether inline assembly has one constraint for each result, argument and label.
fn fits_constraints(ctx: &Context, constraints: &[u8], signature: &FunctionType, labels: usize) -> bool {
    let (mut results, mut args, mut marked) = (0, 0, 0);
    for constraint in constraints.split(|&letter| letter == b',').filter(|_| !constraints.is_empty()) {
        match constraint {
            [] => return false,
            [b'~', ..] => {}
            [b'!', ..] => marked += 1,
            [b'=', rest @ ..] if !rest.starts_with(b"*") => results += 1,
            _ => args += 1,
        }
    }
    let returned = match ctx.type_kind(signature.ret) {
        TypeKind::Void => results == 0,
        TypeKind::Struct(inner) if results > 1 => inner.fields.len() == results,
        _ => results == 1,
    };
    returned && !signature.varargs && args == signature.params.len() && marked == labels
}

impl Slot {
    fn accepts(self, ctx: &Context, ty: Type, signature: &FunctionType) -> bool {
        let (lane, params) = (ctx.scalar_type(ty), &signature.params);
        match self {
            Slot::Exactly(wanted) | Slot::Immediate(wanted) => ty == wanted,
            Slot::Any => true,
            Slot::Pointer => ty.is_ptr(),
            Slot::Pointers => lane.is_ptr(),
            Slot::Int => ty.is_int(),
            Slot::Ints => lane.is_int(),
            Slot::Floats => lane.is_float(),
            Slot::IntVector => lane.is_int() && lane != ty,
            Slot::FloatVector => lane.is_float() && lane != ty,
            Slot::Like(index) => ty == params[index],
            Slot::LaneOf(index) => ty == ctx.scalar_type(params[index]),
            Slot::IntPerLane => lane.is_int() && ty == ctx.shaped_like(params[0], lane),
            Slot::BoolPerLane => ty == ctx.shaped_like(params[0], Type::I1),
            Slot::Pair(other) => matches!(ctx.type_kind(ty), TypeKind::Struct(inner)
                if matches!(*inner.fields, [first, second] if first == params[0] && other.accepts(ctx, second, signature))),
        }
    }
}

/// The result and parameters of an intrinsic; `None` where anything goes.
fn slots(intrinsic: Intrinsic) -> Option<(Slot, &'static [Slot])> {
    use Intrinsic::*;
    use Slot::*;
    const SAME: Slot = Like(0);
    const VOID: Slot = Exactly(Type::VOID);
    const BOOL: Slot = Exactly(Type::I1);
    const BYTE: Slot = Exactly(Type::I8);
    const WORD: Slot = Exactly(Type::I32);
    const METADATA: Slot = Exactly(Type::METADATA);
    const FLAG: Slot = Immediate(Type::I1);
    const NUMBER: Slot = Immediate(Type::I32);
    const SIZE: Slot = Immediate(Type::I64);
    Some(match intrinsic {
        Abs | Ctlz | Cttz => (SAME, &[Ints, FLAG]),
        SMax | SMin | UMax | UMin | SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat | Expect => {
            (SAME, &[Ints, SAME])
        }
        SCmp | UCmp => (IntPerLane, &[Ints, SAME]),
        BSwap | BitReverse | CtPop => (SAME, &[Ints]),
        FShl | FShr => (SAME, &[Ints, SAME, SAME]),
        SAddWithOverflow | UAddWithOverflow | SSubWithOverflow | USubWithOverflow | SMulWithOverflow
        | UMulWithOverflow => (Pair(&BoolPerLane), &[Ints, SAME]),
        FAbs | Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Sin | Cos | Tan | ASin | ACos
        | ATan | SinH | CosH | TanH | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Canonicalize => (SAME, &[Floats]),
        CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | ATan2 | Pow => {
            (SAME, &[Floats, SAME])
        }
        Fma | FMulAdd => (SAME, &[Floats, SAME, SAME]),
        LRound | LLRound | LRint | LLRint | FpToSiSat | FpToUiSat => (IntPerLane, &[Floats]),
        SinCos | ModF => (Pair(&SAME), &[Floats]),
        PowI => (SAME, &[Floats, Int]),
        LdExp => (SAME, &[Floats, IntPerLane]),
        FrExp => (Pair(&IntPerLane), &[Floats]),
        IsFpClass => (BoolPerLane, &[Floats, NUMBER]),
        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
        | ReduceUMin => (LaneOf(0), &[IntVector]),
        ReduceFAdd | ReduceFMul => (SAME, &[LaneOf(1), FloatVector]),
        ReduceFMax | ReduceFMin => (LaneOf(0), &[FloatVector]),
        PtrMask => (SAME, &[Pointers, IntPerLane]),
        ExpectWithProbability => (SAME, &[Ints, SAME, Exactly(Type::DOUBLE)]),
        IsConstant => (BOOL, &[Any]),
        ObjectSize => (Int, &[Pointer, FLAG, FLAG, FLAG]),
        StripInvariantGroup | LaunderInvariantGroup | ThreadLocalAddress => (SAME, &[Pointer]),
        DoNothing | SideEffect | Trap | DebugTrap => (VOID, &[]),
        MemCpy | MemCpyInline | MemMove => (VOID, &[Pointer, Pointer, Int, FLAG]),
        MemSet | MemSetInline => (VOID, &[Pointer, BYTE, Int, FLAG]),
        LifetimeStart | LifetimeEnd | VaStart | VaEnd | StackRestore => (VOID, &[Pointer]),
        InvariantStart => (Pointer, &[SIZE, Pointer]),
        InvariantEnd => (VOID, &[Pointer, SIZE, Pointer]),
        Assume => (VOID, &[BOOL]),
        NoAliasScopeDecl => (VOID, &[METADATA]),
        Annotation => (SAME, &[Int, Pointer, Pointer, WORD]),
        PtrAnnotation => (SAME, &[Pointer, Pointer, Pointer, WORD, Pointer]),
        VarAnnotation => (VOID, &[Pointer, Pointer, Pointer, WORD, Pointer]),
        VaCopy | ClearCache => (VOID, &[Pointer, Pointer]),
        StackSave | ThreadPointer => (Pointer, &[]),
        FrameAddress | ReturnAddress => (Pointer, &[NUMBER]),
        ReadRegister | ReadVolatileRegister => (Int, &[METADATA]),
        WriteRegister => (VOID, &[METADATA, Int]),
        Prefetch => (VOID, &[Pointer, NUMBER, NUMBER, NUMBER]),
        UbsanTrap => (VOID, &[Immediate(Type::I8)]),
        ReadCycleCounter => (Exactly(Type::I64), &[]),
        LoadRelative => (Pointer, &[Pointer, Int]),
        GetRounding => (WORD, &[]),
        TypeTest | PublicTypeTest => (BOOL, &[Pointer, METADATA]),
        FakeUse | Unknown => return None,
    })
}
