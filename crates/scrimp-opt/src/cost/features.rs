//! What instructions are likely to become, in terms that suit every target.

use scrimp_ir::{BinOp, Block, CastOp, ConstKind, Function, Inst, ModuleView, Op, Type, Use, Value};

use super::CostTable;
use crate::utils::motion::clobbers_registers;

scrimp_ir::keyword_enum! {
    /// Something that takes bytes.
    Feature {
        Function "function", Return "return", Jump "jump", Branch "branch", Test "test", Switch "switch", Case "case",
        SecondEntry "second-entry", Compare "compare", CompareZero "compare-zero", Flag "flag", Select "select",
        Call "call", IndirectCall "indirect-call", Argument "argument", StackArgument "stack-argument",
        Intrinsic "intrinsic", Load "load", Store "store", StoredConstant "stored-constant",
        GlobalAccess "global-access", FarAccess "far-access", Offset "offset", Index "index", OddScale "odd-scale",
        Arithmetic "arithmetic", Immediate "immediate", LargeImmediate "large-immediate", Shift "shift",
        VariableShift "variable-shift", Multiply "multiply", Divide "divide", Extend "extend", Wide "wide",
        Float "float", Double "double", Zero "zero", SmallConstant "small-constant", LargeConstant "large-constant",
        Address "address", FloatConstant "float-constant", Phi "phi", PhiEntry "phi-entry", Move "move",
        SplitEdge "split-edge", SavedRegister "saved-register", HeldValue "held-value", Spill "spill",
    }
}

/// The arguments that most conventions pass in registers.
const REGISTER_ARGUMENTS: usize = 6;

/// Reports all features of a function except those of its registers.
pub fn of_function(func: &Function, module: &ModuleView, table: &CostTable, add: &mut impl FnMut(Feature)) {
    add(Feature::Function);
    for block in func.blocks() {
        func.insts(block).for_each(|inst| of_inst(func, module, table, inst, add));
        of_edges_into(func, block, add);
    }
    if table.is_structured {
        let tree = func.dominators();
        for &block in tree.reverse_postorder() {
            let reenters = |&to: &Block| tree.rpo_number(to) <= tree.rpo_number(block) && !tree.dominates(to, block);
            func.succs(block).filter(reenters).for_each(|_| add(Feature::SecondEntry));
        }
    }
}

/// One predecessor can fall into a block, and the others must jump.
fn of_edges_into(func: &Function, block: Block, add: &mut impl FnMut(Feature)) {
    func.users(block).filter(|&branch| func.op(branch) == Op::Br).skip(1).for_each(|_| add(Feature::Jump));
    let branch = func.terminator(block);
    if func.op(branch) == Op::CondBr && func.succs(block).all(|succ| !func.has_one_use(succ)) {
        add(Feature::SplitEdge);
    }
}

/// How a constant gets into a register. `None` for other values.
pub fn of_constant(func: &Function, value: Value) -> Option<Feature> {
    Some(match func.ctx.const_kind(value)? {
        ConstKind::Int(number) => match number.to_i64() {
            Some(0) => Feature::Zero,
            Some(-128..128) => Feature::SmallConstant,
            _ => Feature::LargeConstant,
        },
        ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => Feature::Zero,
        ConstKind::Global(_) | ConstKind::Expr(_) | ConstKind::Promised { .. } => Feature::Address,
        _ => Feature::FloatConstant,
    })
}

/// Reports the features of one instruction.
pub fn of_inst(func: &Function, module: &ModuleView, table: &CostTable, inst: Inst, add: &mut impl FnMut(Feature)) {
    use Feature::*;
    let (op, operands) = (func.op(inst), func.operands(inst));
    let is_wide = |ty: Type| ty.int_bits().is_some_and(|bits| bits > table.word_bits);
    if op != Op::Phi && (is_wide(func.ty(inst)) || operands.iter().take(1).any(|&first| is_wide(func.ty(first)))) {
        add(Wide);
    }
    match (op, operands) {
        (Op::Br | Op::Unreachable | Op::Alloca { .. } | Op::Freeze | Op::ExtractValue(_), _) => {}
        (Op::Ret, _) => {
            add(Return);
            materialize(func, operands, add);
        }
        (Op::CondBr, &[condition, ..]) => {
            add(Branch);
            test(func, inst, condition, add);
        }
        (Op::Switch, _) => {
            add(Switch);
            func.cases(inst).for_each(|_| add(Case));
        }
        (Op::Select, &[condition, ref choices @ ..]) => {
            add(if func.ty(inst) == Type::I1 { Branch } else { Select });
            test(func, inst, condition, add);
            materialize(func, if func.ty(inst) == Type::I1 { &[] } else { choices }, add);
        }
        (Op::ICmp(_), &[_, right]) => {
            add(if func.ctx.is_zero(right) { CompareZero } else { Compare });
            immediate(func, right, add);
            if func.users(inst).any(|user| !matches!(func.op(user), Op::CondBr | Op::Select)) {
                add(Flag);
            }
        }
        (Op::Phi, _) => of_phi(func, inst, add),
        (Op::Load(_), &[address]) => access(func, Load, address, add),
        (Op::Store(_), &[value, address]) => {
            access(func, Store, address, add);
            if value.is_const() {
                add(StoredConstant);
                immediate(func, value, add);
            }
        }
        (Op::Gep(source), _) => of_gep(func, module, inst, source, add),
        (Op::Call(..) | Op::Invoke(_) | Op::CallBr(_), _) => of_call(func, module, inst, add),
        (_, &[first, ..]) if func.ty(first).is_float() || func.ty(inst).is_float() => {
            add(if func.ty(first) == Type::DOUBLE || func.ty(inst) == Type::DOUBLE { Double } else { Float });
            materialize(func, operands, add);
        }
        (Op::Binary(op), &[left, right]) => {
            add(match op {
                BinOp::Mul => Multiply,
                _ if op.is_division() => Divide,
                _ if op.is_shift() && right.is_const() => Shift,
                _ if op.is_shift() => VariableShift,
                _ if right.is_const() => Immediate,
                _ => Arithmetic,
            });
            materialize(func, &[left], add);
            immediate(func, right, add);
        }
        (Op::Cast(CastOp::ZExt | CastOp::SExt), &[narrow]) => {
            if !matches!(func.def(narrow), Some((Op::Load(_), _))) {
                add(Extend);
            }
        }
        (Op::Cast(_), _) => {}
        _ => add(Arithmetic),
    }
}

fn materialize(func: &Function, values: &[Value], add: &mut impl FnMut(Feature)) {
    values.iter().filter_map(|&value| of_constant(func, value)).for_each(add);
}

fn immediate(func: &Function, value: Value, add: &mut impl FnMut(Feature)) {
    match of_constant(func, value) {
        Some(Feature::LargeConstant) => add(Feature::LargeImmediate),
        Some(Feature::Zero | Feature::SmallConstant) | None => {}
        Some(other) => add(other),
    }
}

/// A condition has to be tested anew unless the same block has just compared.
fn test(func: &Function, user: Inst, condition: Value, add: &mut impl FnMut(Feature)) {
    let is_fresh = |def: Inst| func.block_of(def) == func.block_of(user) && func.op(def) != Op::Phi;
    if !condition.as_inst().is_some_and(is_fresh) {
        add(Feature::Test);
    }
}

fn access(func: &Function, kind: Feature, address: Value, add: &mut impl FnMut(Feature)) {
    add(kind);
    match func.def(address) {
        None if address.is_const() => add(Feature::GlobalAccess),
        Some((Op::Gep(_), &[_, offset])) if of_constant(func, offset) == Some(Feature::LargeConstant) => {
            add(Feature::FarAccess)
        }
        _ => {}
    }
}

fn of_phi(func: &Function, phi: Inst, add: &mut impl FnMut(Feature)) {
    add(Feature::Phi);
    for (value, pred) in func.incoming(phi).filter(|&(value, _)| !func.ctx.is_undefined(value)) {
        // A value that is made for this edge, or for nothing else, can be made in the phi's register.
        let is_in_place = func.has_one_use(value) || value.as_inst().is_some_and(|def| func.block_of(def) == pred);
        add(of_constant(func, value).unwrap_or(if is_in_place { Feature::PhiEntry } else { Feature::Move }));
    }
}

fn of_gep(func: &Function, module: &ModuleView, gep: Inst, source: Type, add: &mut impl FnMut(Feature)) {
    let operands = func.operands(gep);
    let is_access = |found: Use| matches!((func.op(found.inst), found.index), (Op::Load(_), 0) | (Op::Store(_), 1));
    materialize(func, &operands[..1], add);
    for _ in operands[1..].iter().filter(|index| !index.is_const()) {
        add(Feature::Index);
        if operands.len() > 2 || !matches!(module.layout.size_of(&func.ctx, source), 1 | 2 | 4 | 8) {
            add(Feature::OddScale);
        }
    }
    if !func.uses(gep).all(is_access) {
        add(Feature::Offset);
    }
}

fn of_call(func: &Function, module: &ModuleView, call: Inst, add: &mut impl FnMut(Feature)) {
    if !clobbers_registers(func, module, call) {
        if !module.called_intrinsic(func, call).is_some_and(scrimp_ir::Intrinsic::is_hint) {
            add(Feature::Intrinsic);
        }
        return;
    }
    add(if func.operand(call, 0).is_const() { Feature::Call } else { Feature::IndirectCall });
    for (index, &argument) in func.call_args(call).iter().enumerate() {
        let is_in_place = func.has_one_use(argument)
            && argument.as_inst().is_some_and(|def| func.block_of(def) == func.block_of(call));
        match of_constant(func, argument) {
            Some(constant) => add(constant),
            None if is_in_place => {}
            None => add(Feature::Argument),
        }
        if index >= REGISTER_ARGUMENTS {
            add(Feature::StackArgument);
        }
    }
}
