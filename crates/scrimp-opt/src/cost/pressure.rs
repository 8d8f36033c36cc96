//! Estimates what a function pays for having more live values than registers.

use scrimp_ir::{Block, EntityRef, Function, ModuleView, Op, Value};

use crate::utils::motion::clobbers_registers;

/// How many blocks may be searched for each instruction. Values beyond that count as short-lived.
const STEPS_PER_INST: usize = 48;
/// The registers that a block needs for its own values.
const TEMPORARIES: u32 = 3;
/// Beyond this many uses, a value is sure to be preferred to others for a register.
const MAX_RELOADS: usize = 4;
/// The denominator of the chance that a value is spilled.
const CERTAIN: u32 = 256;

/// What the values that outlive a block or a call ask for.
pub struct Demand {
    pub saved_registers: u64,
    /// The values that are live across a call.
    pub held_values: u64,
    /// The expected stores and reloads.
    pub spills: u64,
}

/// `registers` are those in all, and those that calls preserve.
pub fn measure(func: &Function, module: &ModuleView, [registers, saved]: [u32; 2]) -> Demand {
    let mut calls = vec![false; func.block_capacity()];
    let mut values: Vec<(Value, Block)> = func.args().map(|arg| (arg, func.entry())).collect();
    for block in func.blocks() {
        for inst in func.insts(block) {
            calls[block.index()] |= clobbers_registers(func, module, inst);
            let is_remade = match (func.op(inst), func.operands(inst)) {
                (Op::Gep(_), [_, indices @ ..]) => indices.iter().all(|index| index.is_const()),
                (op, _) => matches!(op, Op::Alloca { .. }),
            };
            if !is_remade && !func.is_unused(inst) {
                values.push((inst.into(), block));
            }
        }
    }

    // The blocks that each value is live into, one value after another, and how many are live into each block.
    let (mut ranges, mut ends) = (Vec::<Block>::new(), Vec::new());
    let (mut live, mut seen) = (vec![0; calls.len()], vec![usize::MAX; calls.len()]);
    for (number, &(value, home)) in values.iter().enumerate() {
        if ranges.len() > STEPS_PER_INST * func.inst_count() {
            break;
        }
        let start = ranges.len();
        let mut enter = |block: Block, ranges: &mut Vec<Block>| {
            if block != home && std::mem::replace(&mut seen[block.index()], number) != number {
                live[block.index()] += 1;
                ranges.push(block);
            }
        };
        func.uses(value).for_each(|found| enter(func.use_block(found), &mut ranges));
        let mut next = start;
        while let Some(&block) = ranges.get(next) {
            func.preds(block).for_each(|pred| enter(pred, &mut ranges));
            next += 1;
        }
        if ranges.len() > start {
            ends.push((value, start..ranges.len()));
        }
    }

    let chance = |(&live, &calls): (&u32, &bool)| {
        let room = if calls { saved } else { registers - TEMPORARIES };
        live.saturating_sub(room) * CERTAIN / live.max(1)
    };
    let chances: Vec<u32> = live.iter().zip(&calls).map(chance).collect();
    let (mut held_values, mut spills) = (0, 0);
    for (value, range) in ends {
        let blocks = ranges[range].iter().map(|block| block.index());
        held_values += u64::from(blocks.clone().any(|block| calls[block]));
        let worst = blocks.map(|block| chances[block]).max().unwrap_or(0);
        spills += u64::from(worst) * (1 + func.uses(value).take(MAX_RELOADS).count() as u64);
    }
    let needed = |(&live, &calls): (&u32, &bool)| {
        if calls { live } else { (live + TEMPORARIES).saturating_sub(registers - saved) }
    };
    let saved_registers = live.iter().zip(&calls).map(needed).max().unwrap_or(0).min(saved).into();
    Demand { saved_registers, held_values, spills: spills / u64::from(CERTAIN) }
}
