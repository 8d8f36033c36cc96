//! Folds of aggregates in registers, such as the results of the intrinsics that check for overflow.

use scrimp_ir::{ApInt, BinOp, ConstKind, Flags, Inst, IntPred, Op, Value, arith};
use smallvec::SmallVec;

use super::{Change, Combiner};
use crate::analysis::known_bits::known_bits;

/// An aggregate with more members is not searched.
const MAX_MEMBERS: u64 = 8;

pub(super) fn combine(combiner: &mut Combiner, inst: Inst) -> Option<Change> {
    match combiner.func.op(inst) {
        Op::ExtractValue(path) => extract(combiner, inst, combiner.cx.module.ctx.path(path)),
        _ => reassembled(combiner, inst).map(Change::Replace),
    }
}

fn extract(combiner: &mut Combiner, inst: Inst, path: &[u32]) -> Option<Change> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let (ctx, whole) = (&*module.ctx, func.operand(inst, 0).as_inst()?);
    let value = match (func.op(whole), func.operands(whole)) {
        (Op::InsertValue(written), &[before, member]) => match path.strip_prefix(ctx.path(written)) {
            Some(rest) => combiner.builder(inst).extract_value(member, rest),
            None if ctx.path(written).starts_with(path) => return None,
            None => return Some(combiner.set_operand(inst, 0, before)),
        },
        (Op::ExtractValue(outer), &[source]) => {
            combiner.builder(inst).extract_value(source, &[ctx.path(outer), path].concat())
        }
        (Op::Load(access), &[address]) if access.is_plain() && func.has_one_use(whole) => {
            let (offset, ty) = path.iter().try_fold((0, func.ty(whole)), |(offset, ty), &index| {
                Some((offset + module.layout.member_offset(ctx, ty, index.into()), ctx.member_type(ty, index.into())?))
            })?;
            let bytes = ctx.int(module.layout.index_type(func.ty(address)), offset as i64);
            let mut builder = combiner.builder(whole);
            let address = builder.ptr_add(address, bytes.into());
            builder.load(ty, address, access.align.at_offset(offset))
        }
        (Op::Phi, _) => return extract_from_phi(combiner, inst, whole),
        _ => return None,
    };
    Some(Change::Replace(value))
}

/// A member of a phi of aggregates that were just put together is a phi of what was put in.
fn extract_from_phi(combiner: &mut Combiner, inst: Inst, phi: Inst) -> Option<Change> {
    let func = &*combiner.func;
    let only_taken_apart =
        func.users(phi).take(MAX_MEMBERS as usize).all(|user| matches!(func.op(user), Op::ExtractValue(_)));
    let member =
        |(value, pred)| Some((crate::utils::simplify::simplify_with(combiner.cx, func, inst, |_| value)?, pred));
    let entries: SmallVec<[_; 8]> =
        only_taken_apart.then(|| func.incoming(phi).map(member).collect::<Option<_>>())??;
    let ty = func.ty(inst);
    Some(Change::Replace(combiner.builder(phi).phi(ty, &entries).into()))
}

/// The aggregate whose members a chain of `insertvalue` puts back where they were.
fn reassembled(combiner: &Combiner, last: Inst) -> Option<Value> {
    let (func, ctx) = (&*combiner.func, &combiner.cx.ctx);
    let count = ctx.member_count(func.ty(last)).filter(|&count| count <= MAX_MEMBERS)?;
    let (mut current, mut original, mut seen) = (Value::from(last), None, 0u32);
    for _ in 0..count {
        let (Op::InsertValue(path), &[before, member]) = func.def(current)? else { return None };
        let source = func.def(member).filter(|def| def.0 == Op::ExtractValue(path))?.1[0];
        let &[index] = ctx.path(path) else { return None };
        if *original.get_or_insert(source) != source {
            return None;
        }
        (current, seen) = (before, seen | 1 << index);
    }
    original.filter(|&source| u64::from(seen.count_ones()) == count && func.ty(source) == func.ty(last))
}

/// Turns a checked operation into a plain one, if it cannot overflow or only half of its result is read.
pub(super) fn simplify_overflow(combiner: &mut Combiner, call: Inst) -> Option<Change> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let ctx = &*module.ctx;
    let (op, signed) = arith::overflow_operation(module.called_intrinsic(func, call)?)?;
    let &[left, right] = func.call_args(call) else { return None };
    let (pair, ty) = (func.ty(call), func.ty(left));
    let bits = ty.int_bits().filter(|&bits| bits > 1)?;
    let reads_only = |index: u32| func.users(call).all(|user| func.op(user) == Op::ExtractValue(ctx.indices(&[index])));
    let constant = ctx.as_int(right);
    let is_neutral = constant.is_some_and(|number| number.is_zero() || (op == BinOp::Mul && number.is_one()));
    let (flags, test) = if is_neutral || never_overflows(combiner, op, signed, left, right) == Some(true) {
        (if signed { Flags::NSW } else { Flags::NUW }, None)
    } else if reads_only(0) {
        (Flags::empty(), None)
    } else {
        let test = match (op, signed, constant) {
            (BinOp::Sub, false, _) => (IntPred::Ult, right),
            (BinOp::Add, false, Some(number)) => (IntPred::Ugt, ctx.apint(!number).into()),
            (BinOp::Mul, false, Some(number)) => {
                (IntPred::Ugt, ctx.apint(ApInt::all_ones(bits).udiv_rem(number)?.0).into())
            }
            _ => return None,
        };
        (Flags::empty(), Some(test).filter(|_| op != BinOp::Add || reads_only(1)).map(Some)?)
    };
    let mut builder = combiner.builder(call);
    let result = builder.value(Op::Binary(op), flags, ty, &[left, right]);
    let overflow = test.map_or(ctx.bool(false).into(), |(pred, bound)| builder.icmp(pred, left, bound));
    let half = builder.insert_value(ctx.make_const(pair, ConstKind::Poison).into(), result, &[0]);
    Some(Change::Replace(builder.insert_value(half, overflow, &[1])))
}

fn never_overflows(combiner: &Combiner, op: BinOp, signed: bool, left: Value, right: Value) -> Option<bool> {
    let (left, right) = (known_bits(combiner.cx, combiner.func, left)?, known_bits(combiner.cx, combiner.func, right)?);
    let worst = [if op == BinOp::Sub { left.ones } else { left.possible() }, right.possible()]
        .map(|bound| ApInt::new(left.width, bound));
    let positive = left.is_non_negative() && right.is_non_negative();
    Some((positive || !signed) && !arith::overflowing(op, signed, &worst[0], &worst[1]).1)
}
