//! Estimates machine code from a table, for the targets whose back end is not ours.
//!
//! A function is described by counts of [`Feature`]s, such as calls, large constants or values that do not fit in the
//! registers. Its size is the sum of those counts, each times a weight that `cargo xtask bench --fit` has fitted to
//! `llc`. All arithmetic is in whole tenths of a byte, so that it is the same everywhere.

mod features;
mod pressure;
mod weights;

use scrimp_ir::{Function, Inst, ModuleView, Value};

pub use features::Feature;

use crate::{PassContext, SizeOracle};

/// The units of a weight that make one byte.
pub const BYTE: i32 = 10;

/// The estimates for one target.
#[derive(Clone, Copy, Debug)]
pub struct CostTable {
    /// The target's column of the weights.
    column: usize,
    word_bits: u32,
    /// The registers that hold values cheaply, and those that keep them across a call.
    registers: [u32; 2],
    /// Whether the code generator shares repeated sequences of instructions by itself.
    pub outlines: bool,
    /// Whether a cycle with several entries has to be rebuilt around a dispatcher.
    is_structured: bool,
}

impl CostTable {
    /// The table for a module's triple. A target that has none is taken to be like x86-64.
    pub fn new(module: &ModuleView) -> CostTable {
        let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| module.triple.starts_with(prefix));
        let (column, registers, outlines) = match () {
            () if is(&["aarch64", "arm64"]) => (2, [26, 11], true),
            () if is(&["thumb", "arm"]) => (1, [12, 8], true),
            () if is(&["wasm"]) => (3, [128, 128], false),
            () if is(&["riscv"]) => (4, [24, 12], true),
            () => (0, [13, 6], false),
        };
        let is_structured = is(&["wasm"]);
        let word_bits = if is_structured { 64 } else { module.layout.pointer_bits(0) };
        CostTable { column, word_bits, registers, outlines, is_structured }
    }

    /// The tenths of a byte that one occurrence of a feature takes.
    pub fn weight(&self, feature: Feature) -> i32 {
        weights::WEIGHTS[feature as usize][self.column].into()
    }

    /// The tenths of a byte that an instruction takes, apart from jumps and the shortage of registers.
    pub fn inst_cost(&self, func: &Function, module: &ModuleView, inst: Inst) -> i32 {
        let mut total = 0;
        features::of_inst(func, module, self, inst, &mut |feature| total += self.weight(feature));
        total
    }

    /// The tenths of a byte that it takes to put a value in a given register.
    pub fn move_cost(&self, func: &Function, value: Value) -> i32 {
        self.weight(features::of_constant(func, value).unwrap_or(Feature::Move))
    }

    fn counts(&self, func: &Function, module: &ModuleView) -> [u64; Feature::ALL.len()] {
        let mut counts = [0; Feature::ALL.len()];
        features::of_function(func, module, self, &mut |feature| counts[feature as usize] += 1);
        let demand = pressure::measure(func, module, self.registers);
        counts[Feature::SavedRegister as usize] = demand.saved_registers;
        counts[Feature::HeldValue as usize] = demand.held_values;
        counts[Feature::Spill as usize] = demand.spills;
        counts
    }
}

impl SizeOracle for CostTable {
    fn function_size(&self, func: &Function, module: &ModuleView) -> u32 {
        let counts = Feature::ALL.iter().zip(self.counts(func, module));
        let tenths: u64 = counts.map(|(&feature, count)| count * self.weight(feature) as u64).sum();
        u32::try_from(tenths.div_ceil(BYTE as u64)).unwrap_or(u32::MAX)
    }
}

/// The pass `print<cost>`: a function's estimated bytes, its count of each feature, and its name.
pub fn print(func: &Function, cx: &PassContext) {
    let table = CostTable::new(cx);
    let counts = Feature::ALL.iter().zip(table.counts(func, cx));
    let counts: String = counts.map(|(feature, count)| format!(" {}={count}", feature.name())).collect();
    cx.print(format!("{}{counts} @{}\n", table.function_size(func, cx), cx.name(func.id)));
}
