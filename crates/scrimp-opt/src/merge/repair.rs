//! Supplies the operands that differ between the sides of fused code, and restores SSA form.
//!
//! A `select` is a branch on most small machines, so it is the last resort. If each value is set where only its own
//! side runs, the two become one variable, and phis carry it at no cost but a register.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use scrimp_ir::{Block, Builder, Function, Inst, Op, Position, Type, Use, Value};

use crate::utils::edges;
use crate::utils::ssa_updater::SsaUpdater;

/// How many shared blocks are passed in search of a place where the sides meet.
const MAX_CLIMB: usize = 8;

/// Which arms' executions pass through a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    Both,
}

/// An operand that has one value for each side.
pub struct Choice {
    pub operand: Use,
    pub values: [Value; 2],
}

/// Two arms whose blocks and edges are merged, but whose values are not yet in order.
pub struct Fused {
    /// The blocks through which the arms are entered.
    pub heads: [Block; 2],
    /// A condition that was tested on the way to the arms, and the side on which it holds.
    pub condition: Option<(Value, Side)>,
    /// The blocks of the arms, and the `approaches`.
    pub sides: IndexMap<Block, Side, FxBuildHasher>,
    /// The blocks that dominate one arm and not the other.
    pub approaches: FxHashSet<Block>,
    pub choices: Vec<Choice>,
}

impl Fused {
    pub fn repair(&mut self, func: &mut Function) {
        let mut groups: IndexMap<[Value; 2], Vec<Use>, FxBuildHasher> = IndexMap::default();
        std::mem::take(&mut self.choices).iter().for_each(|it| groups.entry(it.values).or_default().push(it.operand));
        let truths = [true, false].map(|truth| Value::from(func.ctx.bool(truth)));
        let mut tests = groups.shift_remove(&truths).unwrap_or_default();
        for (values, operands) in groups {
            let is_variable = values.iter().all(|&value| self.side_of(func, value) != Some(Side::Both));
            if let (&[operand], true) = (&operands[..], is_variable)
                && let Some(phi) = self.phi_at_meeting(func, func.use_block(operand), values)
            {
                func.set_operand(operand.inst, operand.index, phi);
            } else if is_variable {
                self.make_variable(func, values, &operands);
            } else {
                self.choose_locally(func, values, operands, &mut tests);
            }
        }
        self.supply_side(func, truths, tests);
        self.restore_dominance(func);
    }

    /// The side of the block that defines a value, if that is inside the arms.
    fn side_of(&self, func: &Function, value: Value) -> Option<Side> {
        let block = func.block_of(value.as_inst()?);
        self.sides.get(&block).copied().filter(|_| !self.approaches.contains(&block))
    }

    /// Sets one variable to the first value on the left side and to the second on the right, and reads it.
    fn make_variable(&self, func: &mut Function, values: [Value; 2], operands: &[Use]) {
        let ty = func.ty(values[0]);
        let mut variable = SsaUpdater::new(ty);
        for (head, value) in self.heads.into_iter().zip(values) {
            match value.as_inst().filter(|_| self.side_of(func, value).is_some()) {
                Some(inst) => {
                    variable.define(head, func.ctx.poison(ty));
                    variable.define(defining_block(func, inst), value);
                }
                None => variable.define(head, value),
            }
        }
        operands.iter().for_each(|&operand| variable.rewrite_use(func, operand));
    }

    /// A phi in the block where the sides last met before `block`, if both values exist by then.
    fn phi_at_meeting(&self, func: &mut Function, block: Block, values: [Value; 2]) -> Option<Value> {
        let is_shared = |block: &Block| self.sides.get(block) == Some(&Side::Both);
        let defines = |block: Block| {
            let mut defs = values.iter().filter_map(|value| value.as_inst());
            defs.any(|def| func.block_of(def) == block && (func.op(def) != Op::Phi || func.has_one_use(block)))
        };
        let climb = std::iter::successors(Some(block), |&block| func.single_pred(block).filter(is_shared));
        let mut climb = climb.take(MAX_CLIMB).take_while(|&block| !defines(block));
        let meeting = climb.find(|&block| !func.preds(block).any(|pred| is_shared(&pred)))?;
        let entry = |pred| (edges::translate(func, values[self.sides[&pred] as usize], meeting, pred), pred);
        let entries: Vec<(Value, Block)> = func.preds(meeting).map(entry).collect();
        let ty = func.ty(values[0]);
        Some(Builder::new(func, Position::Start(meeting)).phi(ty, &entries).into())
    }

    /// Chooses once in each block that needs it. The conditions of new selects are added to `tests`.
    fn choose_locally(&self, func: &mut Function, values: [Value; 2], operands: Vec<Use>, tests: &mut Vec<Use>) {
        let mut chosen: FxHashMap<Block, Value> = FxHashMap::default();
        for operand in operands {
            let block = func.use_block(operand);
            let user = if func.op(operand.inst) == Op::Phi { func.terminator(block) } else { operand.inst };
            let value = *chosen.entry(block).or_insert_with(|| {
                self.phi_at_meeting(func, block, values).unwrap_or_else(|| {
                    let (ty, unknown) = (func.ty(values[0]), func.ctx.poison(Type::I1).into());
                    let select = Builder::before(func, user).inst(Op::Select, ty, &[unknown, values[0], values[1]]);
                    tests.push(Use { inst: select, index: 0 });
                    select.into()
                })
            });
            func.set_operand(operand.inst, operand.index, value);
        }
    }

    /// Gives operands the value that is true on the left side.
    fn supply_side(&self, func: &mut Function, truths: [Value; 2], mut tests: Vec<Use>) {
        if let Some((condition, side)) = self.condition {
            tests.retain(|&Use { inst, index }| {
                let can_swap = index == 0 && matches!(func.op(inst), Op::CondBr | Op::Select);
                if side == Side::Right && can_swap {
                    let (first, second) = (func.operand(inst, 1), func.operand(inst, 2));
                    func.set_operand(inst, 1, second);
                    func.set_operand(inst, 2, first);
                }
                let is_served = side == Side::Left || can_swap;
                if is_served {
                    func.set_operand(inst, index, condition);
                }
                !is_served
            });
        }
        self.make_variable(func, truths, &tests);
    }

    /// Carries each value to the uses that it no longer dominates. On the ways that only the other side takes, it is
    /// `poison`.
    fn restore_dominance(&self, func: &mut Function) {
        let tree = func.dominators();
        let meets = |block: Block| func.succs(block).any(|succ| self.sides.get(&succ) == Some(&Side::Both));
        let meeting: Vec<(Block, Side)> = self
            .sides
            .iter()
            .map(|(&block, &side)| (block, side))
            .filter(|it| it.1 != Side::Both && meets(it.0))
            .collect();
        let insts = self.sides.iter().flat_map(|(&block, &side)| func.insts(block).map(move |inst| (inst, side)));
        for (inst, side) in insts.collect::<Vec<_>>() {
            let stranded: Vec<Use> =
                func.uses(inst).filter(|&found| !tree.is_available_for(func, inst.into(), found)).collect();
            if stranded.is_empty() {
                continue;
            }
            let (mut variable, poison) = (SsaUpdater::new(func.ty(inst)), func.ctx.poison(func.ty(inst)));
            if self.side_of(func, inst.into()).is_some() {
                self.heads.iter().for_each(|&head| variable.define(head, poison));
            }
            if side != Side::Both {
                meeting.iter().filter(|it| it.1 != side).for_each(|&(block, _)| variable.define(block, poison));
            }
            variable.define(defining_block(func, inst), inst);
            stranded.into_iter().for_each(|operand| variable.rewrite_use(func, operand));
        }
    }
}

/// The first block at whose end an instruction's result exists.
fn defining_block(func: &Function, inst: Inst) -> Block {
    match (func.op(inst), func.operands(inst)) {
        (Op::Invoke(_), [.., normal, _]) => normal.block(),
        _ => func.block_of(inst),
    }
}
