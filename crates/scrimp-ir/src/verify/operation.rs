//! The operands, result and flags that each operation allows, as an instruction or in a constant.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Check, Checker, Fault, require};
use crate::{
    Access, AtomicOrdering, BinOp, CastOp, ConstKind, Context, Flags, Function, Op, RmwOp, Type, TypeKind, Value,
};

/// One use of an operation.
pub(super) struct Shape<'a> {
    pub ctx: &'a Context,
    pub op: Op,
    pub result: Type,
    pub values: &'a [Value],
    pub types: &'a [Type],
}

impl Shape<'_> {
    pub fn count(&self, valid: bool) -> Check {
        if valid { Ok(()) } else { Err(Fault::OperandCount(self.op.name(), self.types.len())) }
    }

    fn exactly<const N: usize>(&self) -> Check<[Type; N]> {
        self.types.try_into().map_err(|_| Fault::OperandCount(self.op.name(), self.types.len()))
    }

    pub fn gives(&self, ty: Type, description: &'static str) -> Check {
        require(self.result == ty, Fault::Result(description))
    }

    fn gives_nothing(&self) -> Check {
        self.gives(Type::VOID, "void")
    }

    pub fn pointer(&self, index: usize) -> Check {
        require(self.types[index].is_ptr(), Fault::Operand(index, "a pointer"))
    }

    fn token(&self, index: usize) -> Check {
        require(self.types[index] == Type::TOKEN, Fault::Operand(index, "a token"))
    }

    fn integer(&self, index: usize) -> Check {
        require(self.types[index].is_int(), Fault::Operand(index, "an integer"))
    }

    fn same(&self, index: usize, model: usize) -> Check {
        require(self.types[index] == self.types[model], Fault::Operand(index, "of the same type as its partner"))
    }

    fn vector(&self, index: usize) -> Check<Type> {
        require(self.ctx.is_vector(self.types[index]), Fault::Operand(index, "a vector"))?;
        Ok(self.ctx.scalar_type(self.types[index]))
    }

    fn lanes(&self, ty: Type) -> Option<(u32, bool)> {
        if let TypeKind::Vector { len, scalable, .. } = self.ctx.type_kind(ty) { Some((len, scalable)) } else { None }
    }

    /// Whether the operand at `index` is a branch target or the origin of a phi's entry.
    fn wants_block(&self, index: usize) -> bool {
        match self.op {
            Op::Br => true,
            Op::CondBr | Op::IndirectBr | Op::CatchSwitch { .. } | Op::CatchRet | Op::CleanupRet => index > 0,
            Op::Switch | Op::Phi => index % 2 == 1,
            Op::Invoke(_) => index + 2 >= self.types.len(),
            Op::CallBr(sig) => {
                let info = self.ctx.call_info(sig);
                let bundled: usize = info.bundles.iter().map(|&(_, count)| count as usize).sum();
                matches!(self.ctx.type_kind(info.function_type), TypeKind::Function(inner) if index > inner.params.len() + bundled)
            }
            _ => false,
        }
    }
}

impl Checker<'_> {
    /// `func` is `None` for a constant expression.
    pub(super) fn operation(
        &mut self,
        op: Op,
        flags: Flags,
        result: Type,
        values: &[Value],
        func: Option<&Function>,
    ) -> Check {
        let ctx = self.ctx;
        let type_of = |value: Value| match value.as_const() {
            Some(constant) => ctx.constant(constant).ty,
            None => func.map_or(Type::VOID, |func| func.ty(value)),
        };
        let types: SmallVec<[Type; 8]> = values.iter().map(|&value| type_of(value)).collect();
        let shape = Shape { ctx, op, result, values, types: &types };
        for (index, (value, &ty)) in values.iter().zip(&types).enumerate() {
            if shape.wants_block(index) {
                require(value.as_block().is_some(), Fault::Operand(index, "a block"))?;
            } else {
                let usable = self.is_value_type(ty) || ty == Type::METADATA && op.call_sig().is_some();
                require(usable, Fault::Operand(index, "a value"))?;
            }
        }
        self.ty(result)?;
        require(result == Type::VOID || self.is_value_type(result), Fault::Result("a value or void"))?;
        if !flags.is_empty() {
            let implied = !flags.contains(Flags::INBOUNDS) || flags.contains(Flags::NUSW);
            require(implied && allowed_flags(&shape).contains(flags), Fault::Flags(op.name(), flags))?;
        }
        match op {
            Op::Call(sig, _) | Op::Invoke(sig) | Op::CallBr(sig) => self.call(&shape, sig),
            Op::Gep(source) => self.gep(&shape, source),
            Op::Alloca { .. } | Op::Fence { .. } => self.memory(&shape),
            _ if op.access().is_some() => self.memory(&shape),
            _ if op.is_terminator() => terminator(&shape, func.map_or(Type::VOID, Function::return_type)),
            _ => computation(&shape),
        }
    }

    fn gep(&mut self, shape: &Shape, source: Type) -> Check {
        let ctx = self.ctx;
        shape.count(!shape.types.is_empty())?;
        self.sized(source, "what `getelementptr` steps over")?;
        let pointer = ctx.scalar_type(shape.types[0]);
        require(pointer.is_ptr(), Fault::Operand(0, "a pointer"))?;
        let (mut lanes, mut current) = (shape.lanes(shape.types[0]), source);
        for (index, (&value, &ty)) in shape.values.iter().zip(shape.types).enumerate().skip(1) {
            require(ctx.scalar_type(ty).is_int(), Fault::Operand(index, "an integer"))?;
            if let Some(own) = shape.lanes(ty) {
                require(*lanes.get_or_insert(own) == own, Fault::Operand(index, "as long as the other vectors"))?;
            }
            if index > 1 {
                let field = match ctx.type_kind(current) {
                    TypeKind::Struct(_) => field_number(ctx, value).filter(|_| ctx.scalar_type(ty) == Type::I32),
                    _ => Some(0),
                };
                let member = field.and_then(|field| ctx.member_type(current, field));
                current = member.ok_or(Fault::Operand(index, "the index of a member"))?;
            }
        }
        let valid = ctx.scalar_type(shape.result) == pointer && shape.lanes(shape.result) == lanes;
        require(valid, Fault::Result("a pointer like the base"))
    }

    fn memory(&mut self, shape: &Shape) -> Check {
        use AtomicOrdering::*;
        let ctx = self.ctx;
        let ordered = |valid: bool| require(valid, Fault::Ordering(shape.op.name()));
        let (content, address) = match shape.op {
            Op::Alloca { ty, .. } => {
                shape.exactly::<1>()?;
                shape.integer(0)?;
                require(shape.result.is_ptr(), Fault::Result("a pointer"))?;
                return self.sized(ty, "what is allocated");
            }
            Op::Fence { ordering, .. } => {
                shape.exactly::<0>()?;
                return ordered(ordering >= Acquire).and(shape.gives_nothing());
            }
            Op::Load(Access { ordering, .. }) => {
                shape.exactly::<1>()?;
                ordered(!matches!(ordering, Release | AcqRel))?;
                (shape.result, 0)
            }
            Op::Store(Access { ordering, .. }) => {
                let [content, _] = shape.exactly()?;
                ordered(!matches!(ordering, Acquire | AcqRel)).and(shape.gives_nothing())?;
                (content, 1)
            }
            Op::CmpXchg { access, failure, .. } => {
                let [_, content, _] = shape.exactly()?;
                ordered(access.ordering >= Monotonic && matches!(failure, Monotonic | Acquire | SeqCst))?;
                require(content.is_int() || content.is_ptr(), Fault::Operand(1, "an integer or a pointer"))?;
                shape.same(2, 1).and(shape.gives(ctx.tuple_type(&[content, Type::I1]), "the old value and an `i1`"))?;
                (content, 0)
            }
            Op::AtomicRmw(update, access) => {
                use RmwOp::*;
                let [_, content] = shape.exactly()?;
                ordered(access.ordering >= Monotonic).and(shape.gives(content, "of the operand's type"))?;
                let suitable = match update {
                    Xchg => content.is_scalar(),
                    FAdd | FSub | FMax | FMin | FMaximum | FMinimum => ctx.scalar_type(content).is_float(),
                    _ => content.is_int(),
                };
                require(suitable, Fault::Operand(1, "of a type that suits the update"))?;
                (content, 0)
            }
            _ => unreachable!("the caller picks the operations that touch memory"),
        };
        shape.pointer(address)?;
        self.sized(content, "what is accessed")?;
        if shape.op.access().is_some_and(|access| access.ordering != NotAtomic) {
            let bits = self.module.layout.bits_of(ctx, content);
            let whole = ctx.scalar_type(content).is_scalar() && bits >= 8 && bits.is_power_of_two();
            require(whole, Fault::Type("an atomic access must be of a number or pointer of 2^n bytes"))?;
        }
        Ok(())
    }
}

/// The number in a constant, or in every lane of one.
fn field_number(ctx: &Context, value: Value) -> Option<u64> {
    match ctx.const_kind(value)? {
        ConstKind::Int(number) => number.to_u64(),
        ConstKind::Zero => Some(0),
        ConstKind::Splat(lane) => ctx.as_int(*lane)?.to_u64(),
        ConstKind::Aggregate(lanes) if lanes.iter().all(|&lane| lane == lanes[0]) => ctx.as_int(lanes[0])?.to_u64(),
        _ => None,
    }
}

fn terminator(shape: &Shape, return_type: Type) -> Check {
    let count = shape.types.len();
    match shape.op {
        Op::Ret if return_type == Type::VOID => shape.count(count == 0)?,
        Op::Ret => require(shape.exactly()? == [return_type], Fault::Operand(0, "of the function's result type"))?,
        Op::Br | Op::Resume => shape.count(count == 1)?,
        Op::CondBr => require(shape.exactly::<3>()?[0] == Type::I1, Fault::Operand(0, "an `i1`"))?,
        Op::Switch => {
            shape.count(count >= 2 && count.is_multiple_of(2))?;
            shape.integer(0)?;
            let mut seen = FxHashSet::with_capacity_and_hasher(count / 2, Default::default());
            for index in (2..count).step_by(2) {
                require(shape.ctx.as_int(shape.values[index]).is_some(), Fault::Operand(index, "a constant integer"))?;
                shape.same(index, 0)?;
                require(seen.insert(shape.values[index]), Fault::DuplicateCase)?;
            }
        }
        Op::IndirectBr => shape.count(count >= 1).and_then(|()| shape.pointer(0))?,
        Op::CatchSwitch { has_unwind } => {
            shape.count(count >= 2 + usize::from(has_unwind))?;
            return shape.token(0).and(shape.gives(Type::TOKEN, "a token"));
        }
        Op::CatchRet => shape.count(count == 2).and_then(|()| shape.token(0))?,
        Op::CleanupRet => shape.count(count == 1 || count == 2).and_then(|()| shape.token(0))?,
        _ => shape.count(count == 0)?,
    }
    shape.gives_nothing()
}

fn computation(shape: &Shape) -> Check {
    let ctx = shape.ctx;
    let like_operand = |index: usize| shape.gives(shape.types[index], "of the operand's type");
    let lanes_are = |test: fn(Type) -> bool, description| {
        require(test(ctx.scalar_type(shape.types[0])), Fault::Operand(0, description))
    };
    require(shape.result != Type::VOID, Fault::Result("a value"))?;
    match shape.op {
        Op::Binary(op) => {
            shape.exactly::<2>()?;
            if op.is_float() { lanes_are(Type::is_float, "a float") } else { lanes_are(Type::is_int, "an integer") }?;
            shape.same(1, 0).and(like_operand(0))
        }
        Op::FNeg => shape.exactly::<1>().and_then(|_| lanes_are(Type::is_float, "a float").and(like_operand(0))),
        Op::Freeze => shape.exactly::<1>().and_then(|_| like_operand(0)),
        Op::Cast(op) => require(is_valid_cast(shape, op, shape.exactly::<1>()?[0]), Fault::Cast(op.name())),
        Op::ICmp(_) | Op::FCmp(_) => {
            let [left, _] = shape.exactly()?;
            match shape.op {
                Op::ICmp(_) => lanes_are(|lane| lane.is_int() || lane.is_ptr(), "an integer or a pointer")?,
                _ => lanes_are(Type::is_float, "a float")?,
            }
            shape.same(1, 0).and(shape.gives(ctx.shaped_like(left, Type::I1), "an `i1` for each lane"))
        }
        Op::Select => {
            let [condition, chosen, _] = shape.exactly()?;
            let valid = condition == Type::I1 || condition == ctx.shaped_like(chosen, Type::I1);
            require(valid, Fault::Operand(0, "an `i1`, or one for each lane"))?;
            shape.same(2, 1).and(like_operand(1))
        }
        Op::Phi => {
            shape.count(shape.types.len().is_multiple_of(2))?;
            let mut entries = (0..shape.types.len()).step_by(2);
            entries.try_for_each(|index| {
                require(shape.types[index] == shape.result, Fault::Operand(index, "of the phi's type"))
            })
        }
        Op::VaArg => shape.exactly::<1>().and_then(|_| shape.pointer(0)),
        Op::ExtractValue(indices) | Op::InsertValue(indices) => {
            let inserts = matches!(shape.op, Op::InsertValue(_));
            shape.count(shape.types.len() == 1 + usize::from(inserts))?;
            let path = ctx.path(indices);
            let member = ctx.indexed_type(shape.types[0], path).filter(|_| !path.is_empty());
            let member = member.ok_or(Fault::Operand(0, "an aggregate that has this member"))?;
            if inserts {
                require(shape.types[1] == member, Fault::Operand(1, "of the member's type")).and(like_operand(0))
            } else {
                shape.gives(member, "of the member's type")
            }
        }
        Op::ExtractElement => {
            shape.exactly::<2>()?;
            shape.gives(shape.vector(0)?, "of the lane's type").and(shape.integer(1))
        }
        Op::InsertElement => {
            let [_, lane, _] = shape.exactly()?;
            require(shape.vector(0)? == lane, Fault::Operand(1, "of the lane's type"))?;
            shape.integer(2).and(like_operand(0))
        }
        Op::ShuffleVector => {
            let [input, _, mask] = shape.exactly()?;
            let lane = shape.vector(0)?;
            shape.same(1, 0)?;
            let valid = shape.vector(2)? == Type::I32 && is_valid_mask(shape, input, mask);
            require(valid, Fault::Operand(2, "a constant vector of lane numbers"))?;
            shape.gives(ctx.shaped_like(mask, lane), "as long as the mask")
        }
        Op::LandingPad { .. } => {
            let variable = shape.values.iter().position(|clause| !clause.is_const());
            variable.map_or(Ok(()), |index| Err(Fault::Operand(index, "a constant")))
        }
        Op::CatchPad | Op::CleanupPad => {
            shape.count(!shape.types.is_empty())?;
            shape.token(0).and(shape.gives(Type::TOKEN, "a token"))
        }
        _ => unreachable!("the caller checks calls, terminators and memory"),
    }
}

fn is_valid_mask(shape: &Shape, input: Type, mask: Type) -> bool {
    let (Some((len, scalable)), Some((_, scalable_mask))) = (shape.lanes(input), shape.lanes(mask)) else {
        return false;
    };
    let ctx = shape.ctx;
    let in_range = |lane| ctx.is_undefined(lane) || ctx.as_int(lane).is_some_and(|n| n.low_u64() < 2 * u64::from(len));
    scalable == scalable_mask
        && match ctx.const_kind(shape.values[2]) {
            Some(ConstKind::Aggregate(lanes)) => lanes.iter().all(|&lane| in_range(lane)),
            kind => matches!(kind, Some(ConstKind::Zero | ConstKind::Undef | ConstKind::Poison)),
        }
}

fn is_valid_cast(shape: &Shape, op: CastOp, source: Type) -> bool {
    let (from, to) = (shape.ctx.scalar_type(source), shape.ctx.scalar_type(shape.result));
    let (from_lanes, to_lanes) = (shape.lanes(source), shape.lanes(shape.result));
    let bits = |ty: Type| ty.int_bits().or(ty.float_kind().map(|format| format.bits()));
    let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let lane_is_valid = match op {
        CastOp::Trunc => ints && bits(from) > bits(to),
        CastOp::ZExt | CastOp::SExt => ints && bits(from) < bits(to),
        CastOp::FpTrunc => floats && bits(from) > bits(to),
        CastOp::FpExt => floats && bits(from) < bits(to),
        CastOp::FpToUi | CastOp::FpToSi => from.is_float() && to.is_int(),
        CastOp::UiToFp | CastOp::SiToFp => from.is_int() && to.is_float(),
        CastOp::PtrToInt | CastOp::PtrToAddr => from.is_ptr() && to.is_int(),
        CastOp::IntToPtr => from.is_int() && to.is_ptr(),
        CastOp::AddrSpaceCast => from.is_ptr() && to.is_ptr() && from != to,
        CastOp::BitCast => {
            let [from_lanes, to_lanes] = [from_lanes, to_lanes].map(|lanes| lanes.unwrap_or((1, false)));
            let size = |lane: Type, (len, scalable): (u32, bool)| {
                let lane_bits = if lane == Type::X86_AMX { 8192 } else { bits(lane)? };
                Some((u64::from(lane_bits) * u64::from(len), scalable))
            };
            return match size(from, from_lanes) {
                None => from == to && from_lanes == to_lanes && !shape.ctx.is_aggregate(from),
                known => known == size(to, to_lanes),
            };
        }
    };
    lane_is_valid && from_lanes == to_lanes
}

fn allowed_flags(shape: &Shape) -> Flags {
    use BinOp::*;
    match shape.op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => Flags::NUW | Flags::NSW,
        Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
        Op::Binary(Or) => Flags::DISJOINT,
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => Flags::NNEG,
        Op::ICmp(_) => Flags::SAME_SIGN,
        Op::Gep(_) => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        Op::Binary(op) if op.is_float() => Flags::FAST,
        Op::FNeg | Op::FCmp(_) | Op::Cast(CastOp::FpTrunc | CastOp::FpExt) => Flags::FAST,
        Op::Select | Op::Phi | Op::Call(..) if holds_floats(shape.ctx, shape.result) => Flags::FAST,
        _ => Flags::empty(),
    }
}

fn holds_floats(ctx: &Context, ty: Type) -> bool {
    match ctx.type_kind(ty) {
        TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => holds_floats(ctx, element),
        TypeKind::Struct(inner) => {
            let alike = |&first: &Type| inner.fields.iter().all(|&field| field == first) && holds_floats(ctx, first);
            inner.fields.first().is_some_and(alike)
        }
        _ => ty.is_float(),
    }
}
