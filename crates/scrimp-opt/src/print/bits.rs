//! Printers of what is known, and what is demanded, of the bits of each value.

use scrimp_ir::Function;

use super::{FunctionPrinter, global_name};
use crate::PassContext;
use crate::analysis::demanded_bits::{DemandedBits, width};
use crate::analysis::known_bits as known;
use crate::analysis::value_facts::{is_never_poison, is_non_zero};

/// `print<known-bits>`
pub fn known_bits(func: &Function, cx: &PassContext) {
    let printer = FunctionPrinter::new(cx, func);
    let mut text = format!("Known bits for function: {}\n", global_name(cx, func.id));
    for value in func.args().chain(func.all_insts().map(Into::into)) {
        let Some(bits) = known::known_bits(cx, func, value) else { continue };
        text += &format!("  {}: {bits}", printer.operand(value));
        let signs = known::sign_bits(cx, func, value);
        text.extend((signs > 1).then(|| format!(", {signs} sign bits")));
        text.extend(is_non_zero(cx, func, value).then_some(", not zero"));
        text.extend(is_never_poison(cx, func, value).then_some(", not poison"));
        text.push('\n');
    }
    cx.print(text);
}

/// `print<demanded-bits>`
pub fn demanded_bits(func: &Function, cx: &PassContext) {
    let (printer, demanded) = (FunctionPrinter::new(cx, func), DemandedBits::new(func));
    let mut text = format!("Demanded bits for function: {}\n", global_name(cx, func.id));
    for inst in func.all_insts().filter(|&inst| width(func, inst).is_some()) {
        text += &format!("  {:#x} of {}\n", demanded.of(inst), printer.inst(inst));
    }
    cx.print(text);
}
