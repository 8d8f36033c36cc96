//! Replaces a switch that only chooses constants by a computation of them.
//!
//! ```text
//! switch i32 %x: 0 gives 10, 1 gives 13, 2 gives 16      =>      if %x < 3: 10 + 3 * %x
//! ```
//!
//! Every case leads, at most through an empty block, to the phis of one join. A test of the range guards the
//! computation, and numbers within it that are no case get the default's results.

use rustc_hash::FxHashSet;
use scrimp_ir::{BinOp, Block, Builder, Function, Inst, IntPred, Op, Value};

use super::blocks::jump_target;
use crate::PassContext;
use crate::analysis::range::Range;
use crate::utils::edges;

/// The most numbers that may lie within the range for each case.
const MAX_SPARSENESS: u64 = 16;

/// The results of a switch for each number in the range of its cases.
pub struct Results {
    switch: Inst,
    join: Block,
    range: Range,
    /// For each phi of the join, its value by offset in the range; `None` where the number cannot occur.
    pub columns: Vec<(Inst, Vec<Option<Value>>)>,
    /// How many different ways lead from the switch to the join.
    pub arm_count: usize,
    /// Whether a number outside the range can occur.
    pub needs_guard: bool,
}

/// A column that takes no data to compute.
#[derive(Clone, Copy)]
pub enum Formula {
    Same(Value),
    /// `base + step * offset`, wrapping.
    Linear {
        base: i64,
        step: i64,
    },
}

/// Replaces the switch of `block`, if a [`Formula`] gives each of its results.
pub fn compute(func: &mut Function, cx: &PassContext, block: Block) {
    let Some(results) = Results::of(func, func.terminator(block)) else { return };
    let formulas: Option<Vec<Formula>> = results.columns.iter().map(|(_, column)| Formula::of(func, column)).collect();
    if let Some(formulas) = formulas {
        results.replace_switch(func, cx, |builder, column, phi, offset| formulas[column].emit(builder, phi, offset));
        cx.count("switches made arithmetic", 1);
    }
}

/// The smaller of the signed and the unsigned range of a switch's cases.
pub fn case_range(func: &Function, switch: Inst) -> Option<Range> {
    let bits = Range::of_type(func.ty(func.operand(switch, 0)))?.bits();
    let numbers = func.cases(switch).filter_map(|(case, _)| func.ctx.as_int(case));
    let unsigned = numbers.clone().map(|number| number.low_u64());
    let signed = numbers.filter_map(|number| number.to_i64());
    let unsigned = Range::new(bits, unsigned.clone().min()?, unsigned.max()?);
    let signed = Range::new(bits, signed.clone().min()? as u64, signed.max()? as u64);
    Some(if signed.span() < unsigned.span() { signed } else { unsigned })
}

impl Results {
    /// The results of a switch, if it does nothing but choose them.
    pub fn of(func: &Function, switch: Inst) -> Option<Results> {
        let (block, default) = (func.block_of(switch), func.operand(switch, 1).block());
        // The block from which the join is entered, and the join.
        let way = |target: Block| {
            let is_empty = func.first_inst(target) == func.last_inst(target);
            jump_target(func, target).filter(|_| is_empty).map_or((block, target), |join| (target, join))
        };
        let source = |target: Block, join: Block| {
            if target == join { Some(block) } else { Some(way(target)).filter(|way| way.1 == join).map(|way| way.0) }
        };
        let join = way(func.cases(switch).next()?.1).1;
        let sources: Vec<Block> = func.cases(switch).map(|(_, target)| source(target, join)).collect::<Option<_>>()?;
        let range = case_range(func, switch).filter(|range| range.span() / MAX_SPARSENESS < sources.len() as u64)?;
        let is_exhaustive = edges::is_dead_end(func, default);
        let has_holes = range.span() >= sources.len() as u64;
        let filler = if has_holes && !is_exhaustive { Some(source(default, join)?) } else { None };

        let column = |phi: Inst| {
            let mut values = vec![filler.map(|pred| edges::entry_from(func, phi, pred)); range.span() as usize + 1];
            for ((case, _), &pred) in func.cases(switch).zip(&sources) {
                values[range.offset_of(func.ctx.as_int(case)?.low_u64()) as usize] =
                    Some(edges::entry_from(func, phi, pred));
            }
            Some((phi, values))
        };
        let columns = func.phis(join).map(column).collect::<Option<_>>()?;
        let arm_count = sources.iter().collect::<FxHashSet<_>>().len();
        Some(Results { switch, join, range, columns, arm_count, needs_guard: !is_exhaustive && !range.is_full() })
    }

    /// Replaces the switch. `emit` computes a result from its column's position, its phi and the offset in the range.
    pub fn replace_switch(
        &self,
        func: &mut Function,
        cx: &PassContext,
        mut emit: impl FnMut(&mut Builder, usize, Inst, Value) -> Value,
    ) {
        let block = func.block_of(self.switch);
        let (tested, default) = (func.operand(self.switch, 0), func.operand(self.switch, 1));
        let lookup = func.add_block_after(block);
        let mut builder = Builder::before(func, self.switch);
        let first = self.range.first() as i64;
        let offset = if first == 0 { tested } else { builder.binary_imm(BinOp::Add, tested, first.wrapping_neg()) };
        let count = builder.int(builder.func.ty(tested), self.range.span() as i64 + 1);
        let is_within = self.needs_guard.then(|| builder.icmp(IntPred::Ult, offset, count));

        builder.position = scrimp_ir::Position::End(lookup);
        for (position, &(phi, _)) in self.columns.iter().enumerate() {
            let result = emit(&mut builder, position, phi, offset);
            builder.func.add_incoming(phi, result, lookup);
        }
        builder.br(self.join);
        match is_within {
            Some(condition) => edges::rewrite_branch(func, cx, block, Op::CondBr, &[condition, lookup.into(), default]),
            None => edges::jump_to(func, cx, block, lookup),
        }
    }
}

impl Formula {
    /// The formula behind a column of [`Results`], if there is one.
    pub fn of(func: &Function, column: &[Option<Value>]) -> Option<Formula> {
        let first = column[0]?;
        if column.iter().flatten().all(|&value| value == first) {
            return Some(Formula::Same(first));
        }
        let base = func.ctx.as_i64(first).filter(|_| Range::of_type(func.ty(first)).is_some())?;
        let step = func.ctx.as_i64(column[1]?)?.wrapping_sub(base);
        let expected =
            |offset: i64| Value::from(func.ctx.int(func.ty(first), base.wrapping_add(step.wrapping_mul(offset))));
        let fits = column.iter().zip(0..).all(|(value, offset)| value.is_none_or(|value| value == expected(offset)));
        fits.then_some(Formula::Linear { base, step })
    }

    /// Computes the value of `phi` for an offset.
    pub fn emit(self, builder: &mut Builder, phi: Inst, offset: Value) -> Value {
        let (base, step) = match self {
            Formula::Same(value) => return value,
            Formula::Linear { base, step } => (base, step),
        };
        let offset = builder.resize(offset, builder.func.ty(phi), false);
        let scaled = if step == 1 { offset } else { builder.binary_imm(BinOp::Mul, offset, step) };
        if base == 0 { scaled } else { builder.binary_imm(BinOp::Add, scaled, base) }
    }
}
