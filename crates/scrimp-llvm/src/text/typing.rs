//! The flags and result types of the operations that both instructions and constant expressions have.

use scrimp_ir::{BinOp, CastOp, ConstKind, Context, Flags, Op, Type, TypeKind, Value};

/// An operand with its type.
pub type Typed = (Value, Type);

pub fn binary_flags(op: BinOp) -> Flags {
    match op {
        BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl => Flags::NUW | Flags::NSW,
        BinOp::UDiv | BinOp::SDiv | BinOp::LShr | BinOp::AShr => Flags::EXACT,
        BinOp::Or => Flags::DISJOINT,
        _ if op.is_float() => Flags::FAST,
        _ => Flags::empty(),
    }
}

pub fn cast_flags(op: CastOp) -> Flags {
    match op {
        CastOp::Trunc => Flags::NUW | Flags::NSW,
        CastOp::ZExt | CastOp::UiToFp => Flags::NNEG,
        CastOp::FpTrunc | CastOp::FpExt => Flags::FAST,
        _ => Flags::empty(),
    }
}

pub const GEP_FLAGS: Flags = Flags::INBOUNDS.union(Flags::NUSW).union(Flags::NUW);

/// The type of an operation's result, or what is wrong with its operands. Casts have [`is_valid_cast`].
pub fn result_type(ctx: &Context, op: Op, operands: &[Typed]) -> Result<Type, &'static str> {
    let scalar = |ty| ctx.scalar_type(ty);
    let truth = |shape| ctx.shaped_like(shape, Type::I1);
    let (valid, result, rule) = match (op, operands) {
        (Op::Gep(source), [(_, base), indices @ ..]) => return gep_type(ctx, source, *base, indices),
        (Op::Binary(op), &[(_, left), (_, right)]) if op.is_float() => {
            (left == right && scalar(left).is_float(), left, "the operands must be floats of one type")
        }
        (Op::Binary(_), &[(_, left), (_, right)]) => {
            (left == right && scalar(left).is_int(), left, "the operands must be integers of one type")
        }
        (Op::FNeg, &[(_, ty)]) => (scalar(ty).is_float(), ty, "the operand must be a float"),
        (Op::ICmp(_), &[(_, left), (_, right)]) => {
            let valid = left == right && (scalar(left).is_int() || scalar(left).is_ptr());
            (valid, truth(left), "the operands must be integers or pointers of one type")
        }
        (Op::FCmp(_), &[(_, left), (_, right)]) => {
            (left == right && scalar(left).is_float(), truth(left), "the operands must be floats of one type")
        }
        (Op::Select, &[(_, condition), (_, left), (_, right)]) => {
            let valid = left == right && (condition == Type::I1 || condition == truth(left));
            (valid, left, "`select` takes an `i1`, or one for each lane, and two values of one type")
        }
        (Op::ExtractElement, &[(_, vector), (_, index)]) => {
            (ctx.is_vector(vector) && index.is_int(), scalar(vector), "the operands must be a vector and an integer")
        }
        (Op::InsertElement, &[(_, vector), (_, lane), (_, index)]) => {
            let valid = ctx.is_vector(vector) && scalar(vector) == lane && index.is_int();
            (valid, vector, "the operands must be a vector, a value for one lane and an integer")
        }
        (Op::ShuffleVector, &[(_, left), (_, right), (mask, mask_type)]) => {
            let valid_mask = mask.is_const() && ctx.is_vector(mask_type) && scalar(mask_type) == Type::I32;
            let rule = "the operands must be two vectors of one type and a constant vector of `i32`";
            (valid_mask && left == right && ctx.is_vector(left), ctx.shaped_like(mask_type, scalar(left)), rule)
        }
        (Op::ExtractValue(path), &[(_, aggregate)]) => {
            return ctx.indexed_type(aggregate, ctx.path(path)).ok_or("the indices name no member of the operand");
        }
        (Op::InsertValue(path), &[(_, aggregate), (_, member)]) => {
            let valid = ctx.indexed_type(aggregate, ctx.path(path)) == Some(member);
            (valid, aggregate, "the indices name no member of the inserted value's type")
        }
        _ => return Err("this operation has the wrong number of operands"),
    };
    if valid { Ok(result) } else { Err(rule) }
}

fn gep_type(ctx: &Context, source: Type, base: Type, indices: &[Typed]) -> Result<Type, &'static str> {
    if !ctx.scalar_type(base).is_ptr() {
        return Err("the base of a `getelementptr` must be a pointer");
    }
    let (mut result, mut current) = (base, source);
    for (position, &(index, ty)) in indices.iter().enumerate() {
        if !ty.is_int() {
            let spread = ctx.shaped_like(ty, ctx.scalar_type(base));
            if !ctx.scalar_type(ty).is_int() || ctx.is_vector(result) && result != spread {
                return Err("an index must be an integer, or a vector of them as long as the other vectors");
            }
            result = spread;
        }
        if position > 0 {
            let member = match ctx.type_kind(current) {
                TypeKind::Struct(_) => field_number(ctx, index).filter(|_| ctx.scalar_type(ty) == Type::I32),
                _ => Some(0),
            };
            let member = member.ok_or("an index into a structure must be a constant `i32`")?;
            current = ctx.member_type(current, member).ok_or("the indices name no member of the type")?;
        }
    }
    Ok(result)
}

fn field_number(ctx: &Context, index: Value) -> Option<u64> {
    match ctx.const_kind(index)? {
        ConstKind::Int(number) => number.to_u64(),
        ConstKind::Zero => Some(0),
        ConstKind::Splat(lane) => ctx.as_int(*lane)?.to_u64(),
        ConstKind::Aggregate(lanes) if lanes.iter().all(|&lane| lane == lanes[0]) => ctx.as_int(lanes[0])?.to_u64(),
        _ => None,
    }
}

pub fn is_valid_cast(ctx: &Context, op: CastOp, from: Type, to: Type) -> bool {
    let (source, target) = (ctx.scalar_type(from), ctx.scalar_type(to));
    let same_shape = ctx.shaped_like(from, target) == to;
    let ints = source.int_bits().zip(target.int_bits());
    let floats = source.float_kind().zip(target.float_kind()).map(|(source, target)| (source.bits(), target.bits()));
    match op {
        CastOp::BitCast if source.is_ptr() || target.is_ptr() => {
            source == target && (same_shape || ctx.member_count(from).xor(ctx.member_count(to)) == Some(1))
        }
        CastOp::BitCast => plain_bits(ctx, from).is_some_and(|bits| Some(bits) == plain_bits(ctx, to)) || from == to,
        _ if !same_shape => false,
        CastOp::Trunc => ints.is_some_and(|(source, target)| source > target),
        CastOp::ZExt | CastOp::SExt => ints.is_some_and(|(source, target)| source < target),
        CastOp::FpTrunc => floats.is_some_and(|(source, target)| source > target),
        CastOp::FpExt => floats.is_some_and(|(source, target)| source < target),
        CastOp::FpToUi | CastOp::FpToSi => source.is_float() && target.is_int(),
        CastOp::UiToFp | CastOp::SiToFp => source.is_int() && target.is_float(),
        CastOp::PtrToInt | CastOp::PtrToAddr => source.is_ptr() && target.is_int(),
        CastOp::IntToPtr => source.is_int() && target.is_ptr(),
        CastOp::AddrSpaceCast => source.is_ptr() && target.is_ptr() && source != target,
    }
}

/// The width of a type that `bitcast` can reinterpret, and whether it scales.
fn plain_bits(ctx: &Context, ty: Type) -> Option<(u64, bool)> {
    match ctx.type_kind(ty) {
        TypeKind::Int(bits) => Some((bits.into(), false)),
        TypeKind::Float(format) => Some((format.bits().into(), false)),
        TypeKind::X86Amx => Some((8192, false)),
        TypeKind::Vector { element, len, scalable } => Some((plain_bits(ctx, element)?.0 * u64::from(len), scalable)),
        _ => None,
    }
}
