//! Folds of phis.

use scrimp_ir::{Block, Builder, CastOp, Inst, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::choices::{MAX_ENTRIES, is_native};
use super::{Change, Combiner};

/// How many instructions a search round a loop, or along a block's phis, looks at.
const MAX_STEPS: usize = 12;

pub(super) fn combine(combiner: &mut Combiner, phi: Inst) -> Option<Change> {
    if combiner.func.incoming(phi).len() > MAX_ENTRIES {
        return None;
    }
    let folds = [dead_cycle, only_source, twin, branch_condition, sink_operation];
    folds.iter().find_map(|fold| fold(combiner, phi)).map(Change::Replace)
}

/// A phi that feeds nothing but itself.
fn dead_cycle(combiner: &mut Combiner, phi: Inst) -> Option<Value> {
    let func = &*combiner.func;
    let mut cycle: SmallVec<[Inst; MAX_STEPS]> = smallvec![phi];
    let mut next = 0;
    while let Some(&member) = cycle.get(next) {
        next += 1;
        for (count, user) in func.users(member).enumerate() {
            let harmless = func.op(user) == Op::Phi || combiner.cx.is_speculatable(func, user);
            if !harmless || count == MAX_STEPS || cycle.len() == MAX_STEPS {
                return None;
            }
            if !cycle.contains(&user) {
                cycle.push(user);
            }
        }
    }
    Some(func.ctx.poison(func.ty(phi)).into())
}

/// Phis that pass one value round among themselves.
fn only_source(combiner: &mut Combiner, phi: Inst) -> Option<Value> {
    let func = &*combiner.func;
    let mut web: SmallVec<[Inst; MAX_STEPS]> = smallvec![phi];
    let (mut next, mut source) = (0, None);
    while let Some(&member) = web.get(next) {
        next += 1;
        for (value, _) in func.incoming(member).take(MAX_ENTRIES + 1) {
            match value.as_inst().filter(|&inst| func.op(inst) == Op::Phi) {
                Some(inst) if web.contains(&inst) => {}
                Some(inst) if web.len() < MAX_STEPS && func.incoming(inst).len() <= MAX_ENTRIES => web.push(inst),
                None if *source.get_or_insert(value) == value => {}
                _ => return None,
            }
        }
    }
    source.filter(|&value| combiner.dominators.is_available_at(func, value, phi))
}

/// An earlier phi with the same entries.
fn twin(combiner: &mut Combiner, phi: Inst) -> Option<Value> {
    let func = &*combiner.func;
    let mut earlier = std::iter::successors(func.prev_inst(phi), |&other| func.prev_inst(other)).take(MAX_STEPS);
    earlier.find(|&other| func.operands(other) == func.operands(phi) && func.flags(other).is_empty()).map(Value::from)
}

/// A phi that says which way the branch above it went.
fn branch_condition(combiner: &mut Combiner, phi: Inst) -> Option<Value> {
    let (func, dominators) = (&*combiner.func, &combiner.dominators);
    let block = func.block_of(phi);
    let above = dominators.idom(block).filter(|_| func.ty(phi) == Type::I1)?;
    let (Op::CondBr, &[condition, if_true, if_false]) = func.def(func.terminator(above).into())? else { return None };
    let mut inverted = None;
    for (value, pred) in func.incoming(phi) {
        let came_by = |target: Value| match pred == above {
            true => target.block() == block,
            false => dominators.is_reachable(pred) && dominators.edge_dominates(func, above, target.block(), pred),
        };
        let taken = (came_by(if_true) != came_by(if_false)).then(|| came_by(if_true))?;
        let differs = func.ctx.as_int(value)?.is_one() != taken;
        if *inverted.get_or_insert(differs) != differs {
            return None;
        }
    }
    let position = func.first_insertion_point(block)?;
    Some(if inverted? { Builder::new(combiner.func, position).not(condition) } else { condition })
}

/// `phi(a + k, b + k)` becomes `phi(a, b) + k`.
fn sink_operation(combiner: &mut Combiner, phi: Inst) -> Option<Value> {
    let func = &*combiner.func;
    let model = combiner.single_use_inst(func.operand(phi, 0))?;
    let (op, block) = (func.op(model), func.block_of(phi));
    let worthwhile = match op {
        // An extension is often free where its operand is loaded, and a narrow phi would need it again.
        Op::Cast(CastOp::ZExt | CastOp::SExt) => is_native(combiner, func.operand(model, 0)),
        Op::Load(access) => {
            let address = func.operand(model, 0);
            let is_last =
                |(value, pred): (Value, Block)| value.as_inst().is_some_and(|load| ends_block(combiner, load, pred));
            access.is_plain() && func.ty(address) == Type::PTR && func.incoming(phi).all(is_last)
        }
        Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg | Op::Gep(_) | Op::InsertValue(_) => true,
        _ => false,
    };
    let position = func.first_insertion_point(block).filter(|_| worthwhile)?;
    let mut operands = SmallVec::<[Value; 4]>::from_slice(func.operands(model));
    let (mut flags, mut differing) = (func.flags(model), SmallVec::<[usize; 2]>::new());
    for (value, _) in func.incoming(phi) {
        let inst = combiner
            .single_use_inst(value)
            .filter(|&inst| func.op(inst) == op && func.operands(inst).len() == operands.len())?;
        flags &= func.flags(inst);
        for (index, (&own, &first)) in func.operands(inst).iter().zip(&operands).enumerate() {
            if own == first
                || differing.contains(&index) && func.ty(own) == func.ty(first) && can_merge(combiner, op, own)
            {
                continue;
            }
            // A second phi would take a second register, except where it stands for part of an aggregate.
            let has_room = differing.is_empty() || matches!(op, Op::InsertValue(_));
            if !has_room
                || func.ty(own) != func.ty(first)
                || !can_merge(combiner, op, own)
                || !can_merge(combiner, op, first)
            {
                return None;
            }
            differing.push(index);
        }
    }
    for index in differing {
        let func = &*combiner.func;
        let entry = |(value, pred): (Value, _)| Some((func.operand(value.as_inst()?, index), pred));
        let entries: SmallVec<[_; 8]> = func.incoming(phi).map(entry).collect::<Option<_>>()?;
        let ty = func.ty(operands[index]);
        operands[index] = combiner.builder(phi).phi(ty, &entries).into();
    }
    let ty = combiner.func.ty(phi);
    Some(Builder::new(combiner.func, position).value(op, flags, ty, &operands))
}

/// Whether a load would read the same after the jump that ends `block`, and is worth moving there.
fn ends_block(combiner: &Combiner, load: Inst, block: Block) -> bool {
    let func = &*combiner.func;
    let mut later = std::iter::successors(func.next_inst(load), |&inst| func.next_inst(inst)).take(MAX_STEPS);
    let first_effect = later.find(|&inst| combiner.cx.has_side_effects(func, inst));
    // A constant offset costs nothing as part of a load, but an instruction in front of a phi.
    let has_offset = func
        .operands(load)
        .first()
        .is_some_and(|&address| matches!(func.def(address), Some((Op::Gep(_), &[_, offset])) if offset.is_const()));
    first_effect == Some(func.terminator(block)) && func.op(func.terminator(block)) == Op::Br && !has_offset
}

/// An immediate would have to be loaded, and a variable's address in a phi keeps the variable in memory.
fn can_merge(combiner: &Combiner, op: Op, operand: Value) -> bool {
    let is_variable = matches!(combiner.func.def(operand), Some((Op::Alloca { .. }, _)));
    matches!(op, Op::InsertValue(_)) || (!operand.is_const() && !is_variable)
}
