//! Guesses sizes in bytes, for a machine with 2- and 4-byte instructions, where there is no back end to ask.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use scrimp_ir::{Const, ConstKind, Function, Inst, Intrinsic, ModuleView, Op, Value, fold};
use smallvec::SmallVec;

use crate::utils::edges::target_for;
use crate::utils::motion::clobbers_registers;

/// A frame that saves some registers.
const FRAME: i32 = 7;
const RETURN: i32 = 2;
const CALL: i32 = 4;

/// The bytes of a function, its frame and return included.
pub fn function_bytes(func: &Function, module: &ModuleView) -> i32 {
    let is_last = |call| func.next_inst(call).is_some_and(|next| func.op(next) == Op::Ret);
    let has_frame = func.all_insts().any(|inst| clobbers_registers(func, module, inst) && !is_last(inst));
    let body: i32 = func.all_insts().map(|inst| inst_bytes(func, module, inst)).sum();
    body + RETURN + if has_frame { FRAME } else { 0 }
}

/// By how many bytes a caller grows if a call is inlined, given what its constant arguments decide. `None` if by more
/// than `limit`, which also bounds the work.
pub fn growth(func: &Function, call: Inst, callee: &Function, module: &ModuleView, limit: i32) -> Option<i32> {
    let known = callee.args().zip(func.call_args(call)).filter_map(|(param, arg)| Some((param, arg.as_const()?)));
    let saved = inst_bytes(func, module, call);
    folded_bytes(callee, module, known, limit + saved).map(|bytes| bytes - saved)
}

/// The bytes of a body, without frame and return, when some parameters are known. `None` if more than `limit`.
pub fn folded_bytes(
    callee: &Function,
    module: &ModuleView,
    known: impl Iterator<Item = (Value, Const)>,
    limit: i32,
) -> Option<i32> {
    let mut known: FxHashMap<Value, Const> = known.collect();
    let mut bytes = 0;
    // A constant that is folded away costs nothing; one that is used must still be made.
    let mut unpaid: SmallVec<[Value; 8]> = callee.args().filter(|param| known.contains_key(param)).collect();
    let (mut pending, mut seen) = (vec![callee.entry()], FxHashSet::default());
    let mut steps = 4 * limit.max(0) + 64;
    while let Some(block) = pending.pop() {
        for inst in callee.insts(block) {
            steps -= 1;
            if steps < 0 || bytes > limit {
                return None;
            }
            let constant = |value: Value| value.as_const().or_else(|| known.get(&value).copied());
            let (op, operands) = (callee.op(inst), callee.operands(inst));
            let decider = matches!(op, Op::CondBr | Op::Switch).then(|| module.ctx.as_int(constant(operands[0])?));
            if let Some(number) = decider.flatten() {
                pending.extend(Some(target_for(callee, inst, number)).filter(|&target| seen.insert(target)));
                continue;
            }
            let constants: Option<SmallVec<[Const; 4]>> = operands.iter().map(|&operand| constant(operand)).collect();
            let fold = |constants: SmallVec<[Const; 4]>| match op {
                Op::Load(access) if access.is_plain() => fold::load(module, constants[0], callee.ty(inst)),
                _ if op.is_terminator() => None,
                _ => fold::operation(module, op, callee.flags(inst), callee.ty(inst), &constants),
            };
            if let Some(folded) = constants.and_then(fold) {
                known.insert(inst.into(), folded);
                unpaid.push(inst.into());
                continue;
            }
            bytes += inst_bytes(callee, module, inst);
            for operand in operands {
                if let Some(position) = unpaid.iter().position(|value| value == operand) {
                    bytes += constant_bytes(module, known[&unpaid.swap_remove(position)]);
                }
            }
            pending
                .extend(operands.iter().filter_map(|it| it.as_block()).filter(|&it| op != Op::Phi && seen.insert(it)));
        }
    }
    (bytes <= limit).then_some(bytes)
}

/// The bytes of one instruction, with those that make its constants.
pub fn inst_bytes(func: &Function, module: &ModuleView, inst: Inst) -> i32 {
    let operands = func.operands(inst);
    let constants =
        |operands: &[Value]| operands.iter().filter_map(|it| it.as_const()).map(|it| constant_bytes(module, it)).sum();
    let words = |value: Value| {
        let bits = func.ty(value).int_bits().or(func.ty(value).float_kind().map(|kind| kind.bits()));
        bits.map_or(1, |bits| bits.div_ceil(module.layout.pointer_bits(0)).min(16) as i32)
    };
    let own = match func.op(inst) {
        Op::Ret | Op::Unreachable | Op::Alloca { .. } | Op::Freeze | Op::ExtractValue(_) | Op::InsertValue(_) => 0,
        Op::Br | Op::Cast(_) if !func.ty(inst).is_float() => 1,
        Op::Phi => operands.len() as i32 / 2,
        Op::CondBr => 2,
        Op::Switch => 2 * operands.len() as i32,
        Op::Gep(_) if operands[1..].iter().all(|index| index.is_const()) => return 1,
        Op::Gep(_) => 4,
        Op::Select => 4 + 2 * words(inst.into()),
        Op::ICmp(_) => 2 * words(operands[0]).pow(2),
        Op::Load(_) => 3 * words(inst.into()),
        Op::Call(..) | Op::Invoke(_) | Op::CallBr(_) => {
            let args = func.call_args(inst);
            let moves = args.iter().map(|&arg| 2 * words(arg)).sum::<i32>();
            let arguments: i32 = constants(args);
            return match (module.called_intrinsic(func, inst), func.ctx.const_kind(operands[0])) {
                (Some(intrinsic), _) if intrinsic.is_hint() || intrinsic == Intrinsic::VaEnd => 0,
                (_, Some(ConstKind::InlineAsm(assembly))) => {
                    4 * func.ctx.text(assembly.text).lines().flat_map(|line| line.split_str(";")).count() as i32
                }
                _ => CALL + moves + arguments,
            };
        }
        _ if func.ty(inst).is_float() || operands.first().is_some_and(|&it| func.ty(it).is_float()) => 8,
        _ => 3 * operands.first().map_or(1, |&first| words(first)),
    };
    let constants: i32 = constants(operands);
    own + constants
}

/// What a constant costs beyond a register or a small immediate.
pub fn constant_bytes(module: &ModuleView, constant: Const) -> i32 {
    match &module.ctx.constant(constant).kind {
        ConstKind::Int(number) => match number.to_i64() {
            Some(-32..32) => 0,
            Some(-2048..2048) => 1,
            _ => 6,
        },
        ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => 0,
        _ => 5,
    }
}
