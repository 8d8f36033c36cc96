//! Which bits of each integer can affect what a function does.
//!
//! Demand flows backwards from the instructions that are not plain arithmetic. It ignores flags: whoever changes
//! bits that nobody demands must [drop the flags](DemandedBits::release_users) of the users that see the change.

use scrimp_ir::{BinOp, CastOp, Flags, Function, Inst, Op, SecondaryMap, Value};

use super::known_bits::low_mask;

/// The demanded bits of every integer instruction of at most 64 bits.
#[derive(Clone, Debug)]
pub struct DemandedBits {
    masks: SecondaryMap<Inst, u64>,
    released: SecondaryMap<Inst, bool>,
}

impl DemandedBits {
    /// Analyses a function. Each mask only grows, so the work is linear.
    pub fn new(func: &Function) -> Self {
        let mut masks = SecondaryMap::with_capacity(func.inst_capacity());
        let mut queued = SecondaryMap::with_default(true);
        let mut worklist: Vec<Inst> = func.all_insts().collect();
        while let Some(user) = worklist.pop() {
            queued[user] = false;
            let demanded = masks[user];
            for (index, operand) in func.operands(user).iter().enumerate() {
                let Some(inst) = operand.as_inst() else { continue };
                let mask: u64 = masks[inst] | operand_demand(func, user, index, demanded);
                if std::mem::replace(&mut masks[inst], mask) != mask && !std::mem::replace(&mut queued[inst], true) {
                    worklist.push(inst);
                }
            }
        }
        Self { masks, released: SecondaryMap::new() }
    }

    /// The demanded bits of an instruction that has a [`width`].
    pub fn of(&self, inst: Inst) -> u64 {
        self.masks[inst]
    }

    /// Makes it safe to change the undemanded bits of `inst`, by dropping flags as far as the change can spread.
    pub fn release_users(&mut self, func: &mut Function, inst: Inst) {
        let mut changed = vec![inst];
        while let Some(source) = changed.pop() {
            for user in func.users(source).collect::<Vec<_>>() {
                if passes_demand(func, user) && !std::mem::replace(&mut self.released[user], true) {
                    func.set_flags(user, Flags::empty());
                    if Some(self.masks[user]) != width(func, user).map(low_mask) {
                        changed.push(user);
                    }
                }
            }
        }
    }
}

/// The width of an integer whose bits are tracked.
pub fn width(func: &Function, value: impl Into<Value>) -> Option<u32> {
    func.ty(value).int_bits().filter(|&bits| bits <= 64)
}

/// Whether the demand on an instruction's operands depends on the demand on its result.
pub fn passes_demand(func: &Function, inst: Inst) -> bool {
    width(func, inst).is_some()
        && match func.op(inst) {
            Op::Binary(op) => !op.is_division(),
            Op::Cast(op) => matches!(op, CastOp::Trunc | CastOp::ZExt | CastOp::SExt),
            op => matches!(op, Op::Select | Op::Phi),
        }
}

/// The bits of an operand that can affect the `demanded` bits of an instruction's result.
pub fn operand_demand(func: &Function, inst: Inst, index: usize, demanded: u64) -> u64 {
    let Some(width) = width(func, func.operand(inst, index)) else { return u64::MAX };
    let all = low_mask(width);
    if !passes_demand(func, inst) {
        return all;
    }
    let sign = 1 << (width - 1);
    let up_to_highest = low_mask(64 - demanded.leading_zeros());
    let other = || func.ctx.as_int(func.operand(inst, 1 - index)).map(|number| number.low_u64());
    all & match func.op(inst) {
        Op::Binary(BinOp::And) => demanded & other().unwrap_or(all),
        Op::Binary(BinOp::Or) => demanded & !other().unwrap_or(0),
        Op::Binary(BinOp::Add | BinOp::Sub) => up_to_highest,
        Op::Binary(BinOp::Mul) => up_to_highest.unbounded_shr(other().map_or(0, u64::trailing_zeros)),
        // Any bit of an amount may make the result poison.
        Op::Binary(op) if op.is_shift() && index == 1 => all,
        Op::Binary(op) if op.is_shift() => match (op, other().filter(|&amount| amount < width.into())) {
            (BinOp::Shl, Some(amount)) => demanded >> amount,
            (BinOp::Shl, None) => up_to_highest,
            (BinOp::AShr, Some(amount)) if demanded & !(all >> amount) != 0 => demanded << amount | sign,
            (_, Some(amount)) => demanded << amount,
            (_, None) => !low_mask(demanded.trailing_zeros()),
        },
        Op::Cast(CastOp::SExt) if demanded > all => demanded | sign,
        Op::Select if index == 0 => all,
        _ => demanded,
    }
}
