//! Folds of calls to the C library, whose meaning the standard fixes.

use scrimp_ir::{Align, AttrKind, BinOp, CallInfo, Inst, Intrinsic, Op, TailKind, Type, Value, fold};

use super::memory::{alignment, block_operation};
use super::{Change, Combiner};

/// A longer constant string is not searched.
const MAX_STRING: u64 = 1 << 16;

/// The name of the function that a call names, unless the program may have given it another meaning.
pub(super) fn library_function<'a>(combiner: &Combiner<'a>, call: Inst) -> Option<&'a str> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let callee = func.callee(call).filter(|&id| module[id].is_declaration() && module[id].intrinsic().is_none())?;
    let name = std::str::from_utf8(module.name(callee)).ok().filter(|name| is_known(name))?;
    let forbids = |key: &str| module.ctx.attr_string(module.attributes(func.id).function, key).is_some();
    let plain = matches!(func.op(call), Op::Call(_, tail) if tail != TailKind::MustTail)
        && func.call_info(call)?.function_type == module[callee].value_type
        && !module.call_has_attr(func, call, AttrKind::NoBuiltin);
    (plain && !forbids("no-builtins") && !forbids(&format!("no-builtin-{name}"))).then_some(name)
}

fn is_known(name: &str) -> bool {
    matches!(name, "strlen" | "strcmp" | "strncmp" | "strchr" | "strrchr" | "memchr" | "memcmp" | "bcmp")
        || matches!(name, "memcpy" | "memmove" | "memset" | "malloc" | "calloc" | "free" | "fabs" | "fabsf" | "sqrt")
}

pub(super) fn fold_call(combiner: &mut Combiner, call: Inst) -> Option<Change> {
    let name = library_function(combiner, call)?;
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let (ctx, ty) = (&*module.ctx, func.ty(call));
    let is_ptr = |value: Value| func.ty(value).is_ptr();
    let count = |value: Value| ctx.as_int(value)?.to_u64();
    let value = match (name, func.call_args(call)) {
        ("free", &[pointer]) if ctx.is_zero(pointer) && ty == Type::VOID => return Some(Change::Erase),
        ("strlen", &[text]) if ty.is_int() => ctx.int(ty, string(combiner, text, MAX_STRING)?.len() as i64 - 1).into(),
        ("strcmp", &[left, right]) if ty.is_int() => {
            ctx.int(ty, order(combiner, left, right, MAX_STRING + 1, string)?).into()
        }
        ("strncmp", &[left, right, limit]) if ty.is_int() => {
            ctx.int(ty, order(combiner, left, right, count(limit)?, string)?).into()
        }
        ("memcmp" | "bcmp", &[left, right, size]) if ty.int_bits() > Some(8) && is_ptr(left) && is_ptr(right) => {
            match order(combiner, left, right, count(size)?, bytes) {
                Some(order) => ctx.int(ty, order).into(),
                None if count(size)? == 1 => {
                    let mut builder = combiner.builder(call);
                    let [left, right] = [left, right].map(|side| {
                        let byte = builder.load(Type::I8, side, Align::ONE);
                        builder.resize(byte, ty, false)
                    });
                    builder.binary(BinOp::Sub, left, right)
                }
                None => return None,
            }
        }
        ("strchr" | "strrchr" | "memchr", &[text, wanted, ref size @ ..]) if func.ty(text) == ty && ty.is_ptr() => {
            let content = match size {
                &[size] => bytes(combiner, text, count(size)?)?,
                _ => string(combiner, text, MAX_STRING)?,
            };
            let wanted = ctx.as_int(wanted)?.low_u64() as u8;
            let (mut content, is_wanted) = (content.iter(), |&byte: &u8| byte == wanted);
            match if name == "strrchr" { content.rposition(is_wanted) } else { content.position(is_wanted) } {
                Some(position) => fold::offset_address(module, text.as_const()?, position as i64).into(),
                None => ctx.zero(ty).into(),
            }
        }
        ("memcpy" | "memmove" | "memset", &[target, source, size])
            if func.ty(target) == ty && ty.is_ptr() && func.ty(size).is_int() =>
        {
            if is_ptr(source) == (name == "memset") || func.ty(source).is_float() {
                return None;
            }
            let source = if name == "memset" { combiner.builder(call).resize(source, Type::I8, false) } else { source };
            block_operation(combiner, call, Intrinsic::from_name(name)?, [target, source, size], Align::ONE);
            target
        }
        ("fabs" | "fabsf", &[value]) if func.ty(value) == ty && [Type::FLOAT, Type::DOUBLE].contains(&ty) => {
            let function_type = func.call_info(call)?.function_type;
            let callee = module.declare(&format!("llvm.fabs.f{}", ty.float_kind()?.bits()), function_type);
            combiner.builder(call).call(CallInfo::plain(function_type), callee, &[value]).into()
        }
        _ => return None,
    };
    Some(Change::Replace(value))
}

/// A call whose result is only tested for zero, where a load or two can tell.
pub(super) fn fold_zero_test(combiner: &mut Combiner, test: Inst) -> Option<Change> {
    let (module, func) = (combiner.cx.module, &*combiner.func);
    let (Op::ICmp(pred), &[result, zero]) = (func.op(test), func.operands(test)) else { return None };
    let call = combiner.single_use_inst(result).filter(|_| pred.is_equality() && module.ctx.is_zero(zero))?;
    let (left, right, size) = match (library_function(combiner, call)?, func.call_args(call)) {
        ("strlen", &[text]) => (text, None, 1),
        ("strcmp", &[text, empty]) if string(combiner, empty, 1)? == [0] => (text, None, 1),
        ("memcmp" | "bcmp", &[left, right, size]) => (left, Some(right), module.ctx.as_int(size)?.to_u64()?),
        _ => return None,
    };
    let align = Align::new(size).filter(|_| 8 * size <= module.layout.pointer_bits(0).into())?;
    let ty = Type::int(8 * size as u32);
    let is_cheap = |side: Value| {
        let is_known = || side.as_const().is_some_and(|address| fold::load(module, address, ty).is_some());
        func.ty(side).is_ptr() && (alignment(combiner, side) >= align || is_known())
    };
    if !is_cheap(left) || !right.is_none_or(is_cheap) {
        return None;
    }
    let aligns = [left, right.unwrap_or(left)].map(|side| alignment(combiner, side).min(align));
    let mut builder = combiner.builder(call);
    let left = builder.load(ty, left, aligns[0]);
    let right = right.map_or(module.ctx.zero(ty).into(), |right| builder.load(ty, right, aligns[1]));
    let value = builder.icmp(pred, left, right);
    combiner.erase(call);
    Some(Change::Replace(value))
}

type Reader = fn(&Combiner, Value, u64) -> Option<Vec<u8>>;

fn order(combiner: &Combiner, left: Value, right: Value, limit: u64, read: Reader) -> Option<i64> {
    if left == right || limit == 0 {
        return Some(0);
    }
    Some(read(combiner, left, limit)?.cmp(&read(combiner, right, limit)?) as i64)
}

/// Exactly `size` constant bytes.
fn bytes(combiner: &Combiner, pointer: Value, size: u64) -> Option<Vec<u8>> {
    fold::constant_bytes(combiner.cx, pointer.as_const()?, size.min(MAX_STRING))
        .filter(|bytes| bytes.len() as u64 == size)
}

/// A constant string with its terminator, or its first `limit` bytes if that is fewer than [`MAX_STRING`].
fn string(combiner: &Combiner, pointer: Value, limit: u64) -> Option<Vec<u8>> {
    let mut text = fold::constant_bytes(combiner.cx, pointer.as_const()?, limit.min(MAX_STRING))?;
    match text.iter().position(|&byte| byte == 0) {
        Some(end) => text.truncate(end + 1),
        None if text.len() as u64 == limit && limit < MAX_STRING => {}
        None => return None,
    }
    Some(text)
}
